from __future__ import annotations

from bnscore.cli.output import CsvFile, check_outputs, write_csv
from bnscore.cli.reading import Data, DiscreteOptions, FileOptions


def discretize(
    data: Data, *, output: CsvFile = None, discrete: DiscreteOptions, file: FileOptions
) -> None:
    """Cut continuous columns into bins, and write the table.

    Without --discretize or --cuts, it cuts every column that looks continuous.

    Example: bnscore discretize data.csv --bins 4 --save-cuts cuts.json -o binned.csv
    """
    check_outputs([output, discrete.save_cuts], [data, discrete.cuts])
    if not discrete.discretize and not discrete.cuts:
        discrete.discretize = ["auto"]
    table = discrete.cut(file.read(data, also=[discrete.weights]))
    write_csv(table.settle_missing(discrete.missing).frame, output)
