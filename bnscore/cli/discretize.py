from __future__ import annotations

from bnscore.cli.dataset import DatasetOptions
from bnscore.cli.output import CsvFile, check_outputs, write_csv
from bnscore.cli.reading import Data, FileOptions


def discretize(
    data: Data, *, output: CsvFile = None, kinds: DatasetOptions, file: FileOptions
) -> None:
    """Cut continuous columns into bins, and write the table.

    Without --discretize or --cuts, it cuts every column that looks continuous.

    Example: bnscore discretize data.csv --bins 4 --save-cuts cuts.json -o binned.csv
    """
    check_outputs([output, kinds.save_cuts], [data, kinds.cuts])
    if not kinds.discretize and not kinds.cuts:
        kinds.discretize = ["auto"]
    table = kinds.cut(file.read(data, also=[kinds.weights]))
    write_csv(table.settle_missing(kinds.missing).frame, output)
