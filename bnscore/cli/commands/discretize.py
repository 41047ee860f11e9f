"""`bnscore discretize`: cut a table's continuous columns into bins."""

from __future__ import annotations

from bnscore import lazy
from bnscore.cli.options.cut_options import CutOptions
from bnscore.cli.options.file_options import Data, FileOptions
from bnscore.cli.output import CsvFile, check_outputs, write_csv


def discretize(
    data: Data, *, output: CsvFile = None, cutting: CutOptions, file: FileOptions
) -> None:
    """Cut continuous columns into bins, and write the table.

    Without --discretize or --cuts, it cuts every column that looks continuous.

    Example: bnscore discretize data.csv --bins 4 --save-cuts cuts.json -o binned.csv
    """
    check_outputs([output, cutting.save_cuts], [data, cutting.cuts])
    if not cutting.discretize and not cutting.cuts:
        cutting.discretize = ["auto"]
    table = cutting.cut(file.read_mended(data, also=[cutting.weights]))
    write_csv(
        table.handle_missing(lazy.checked_missing(cutting.missing, auto=file.auto)).frame, output
    )
