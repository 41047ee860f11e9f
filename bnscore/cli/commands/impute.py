"""`bnscore impute`: fill a table's missing cells from a network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option

from bnscore import lazy
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions
from bnscore.cli.options.fit_options import FitOptions, NetworkFile, Rows
from bnscore.cli.options.model_options import Seed
from bnscore.cli.output import AsJson, CsvFile, check_outputs, write_rows
from bnscore.core.errors import BnscoreError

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
    likeliest: Annotated[
        bool, Option("--likeliest", help="Take each row's likeliest values. Not for analysis.")
    ] = False,
    seed: Seed = 0,
    output: CsvFile = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Fill missing values with random draws, given the rest of each row.

    For errors that allow for the filling, give --draws. The tables then stand one below another,
    and the first column numbers them.

    A variable that has no column gets one. A cut variable is filled with its bin.

    Example: bnscore impute network.json gaps.csv --draws 20 -o filled.csv
    """
    check_outputs(
        [output, dataset_options.save_cuts], [model, rows, fit.data, dataset_options.cuts]
    )
    network = fit.network(model, file, dataset_options)
    new_rows = fit.new_rows(rows, file)
    if draws is None:
        tables = [network.impute(new_rows, seed=seed, likeliest=likeliest)]
    elif likeliest:
        raise BnscoreError("Give --draws or --likeliest, not both.")
    else:
        tables = network.impute(new_rows, draws, seed=seed)
    if not json:
        tables = [_as_written(table, new_rows.frame) for table in tables]
    write_rows(tables[0] if draws is None else _long_table(tables), output, json)


def _as_written(filled: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """An observed 70, 1.50 or 66 kg stays as it is."""
    import pandas as pd

    filled = filled.copy()
    for name in filled.select_dtypes("number").columns.intersection(rows.columns):
        written = rows[name].astype(object).map(str, na_action="ignore")
        bare = lazy.Quantities.of(written.fillna("").tolist()).numbers
        is_same = pd.to_numeric(bare, errors="coerce") == filled[name]
        filled[name] = written.where(is_same, filled[name])
    return filled


def _long_table(tables: list[pd.DataFrame]) -> pd.DataFrame:
    import pandas as pd  # not above, so that --help is quick

    taken = {str(column).lower() for column in tables[0].columns}
    name = "draw"
    while name in taken:
        name += "_"
    long = pd.concat(tables, keys=range(1, len(tables) + 1), names=[name])
    return long.reset_index(level=0).reset_index(drop=True)
