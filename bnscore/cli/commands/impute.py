"""`bnscore impute`: fill a table's missing cells from a network."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions
from bnscore.cli.options.fit_options import FitOptions, NetworkFile, Rows
from bnscore.cli.options.model_options import Seed
from bnscore.cli.output import AsJson, CsvFile, check_outputs, write_rows

if TYPE_CHECKING:
    import pandas as pd

Draws = Annotated[
    int | None,
    Option(metavar="N", help="Fill the rows N times at random, for multiple imputation."),
]


def impute(
    model: NetworkFile,
    rows: Rows,
    *,
    draws: Draws = None,
    seed: Seed = 0,
    output: CsvFile = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Fill missing values with their likeliest values, or by multiple imputation.

    To analyse the result, give --draws. The tables then stand one below another, and the first
    column numbers them.

    A variable that has no column gets one. A cut variable is filled with its bin.

    Example: bnscore impute network.json gaps.csv --draws 20 -o filled.csv
    """
    check_outputs(
        [output, dataset_options.save_cuts], [model, rows, fit.data, dataset_options.cuts]
    )
    network = fit.network(model, file, dataset_options)
    new_rows = fit.new_rows(rows, file)
    if draws is not None:
        write_rows(_long_table(network.impute(new_rows, draws, seed=seed)), output, json)
        return
    write_rows(network.impute(new_rows), output, json)
    print(
        "These are likeliest values, and not for analysis: they would bias its estimates and "
        "shrink its errors. For multiple imputation, give --draws 20.",
        file=sys.stderr,
    )


def _long_table(tables: list[pd.DataFrame]) -> pd.DataFrame:
    import pandas as pd  # not above, so that --help is quick

    taken = {str(column).lower() for column in tables[0].columns}
    name = "draw"
    while name in taken:
        name += "_"
    long = pd.concat(tables, keys=range(1, len(tables) + 1), names=[name])
    return long.reset_index(level=0).reset_index(drop=True)
