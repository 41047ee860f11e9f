"""`bnscore impute`: fill a table's missing cells from a network."""

from __future__ import annotations

from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions
from bnscore.cli.options.fit_options import FitOptions, NetworkFile, Rows
from bnscore.cli.output import AsJson, CsvFile, check_outputs, write_rows


def impute(
    model: NetworkFile,
    rows: Rows,
    *,
    output: CsvFile = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Fill each row's empty cells with their likeliest joint states.

    A variable that has no column gets one. A cut variable is filled with its bin.

    Example: bnscore impute network.json gaps.csv -o filled.csv
    """
    check_outputs(
        [output, dataset_options.save_cuts], [model, rows, fit.data, dataset_options.cuts]
    )
    network = fit.network(model, file, dataset_options)
    write_rows(network.impute(fit.new_rows(rows, file)), output, json)
