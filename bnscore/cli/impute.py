from __future__ import annotations

from bnscore.cli.fitted import FitOptions, Model, Rows
from bnscore.cli.output import AsJson, CsvFile, check_outputs, write_rows
from bnscore.cli.reading import DiscreteOptions, FileOptions


def impute(
    model: Model,
    rows: Rows,
    *,
    output: CsvFile = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    discrete: DiscreteOptions,
) -> None:
    """Fill each row's empty cells with their likeliest joint states.

    A variable that has no column gets one. A cut variable is filled with its bin.

    Example: bnscore impute network.json gaps.csv -o filled.csv
    """
    check_outputs([output, discrete.save_cuts], [model, rows, fit.data, discrete.cuts])
    network = fit.network(model, file, discrete)
    write_rows(network.impute(fit.new_rows(rows, file)), output, json)
