"""`read_csv`: a file as a DataFrame of categories, with its cells mended."""

from __future__ import annotations

from collections.abc import Iterable
from typing import get_args

import pandas as pd

from bnscore.core.arguments import check_choice
from bnscore.core.choices import Mark, Missing
from bnscore.core.files import PathLike
from bnscore.core.provenance import recording_provenance
from bnscore.schema.mending import mended
from bnscore.tables.labels import as_text
from bnscore.tables.read_table import Markers, ReadOptions, read_table


def read_csv(
    path: PathLike,
    *,
    sep: str | None = None,
    encoding: str = "utf-8",
    header: bool = True,
    na: Markers = (),
    columns: Iterable[str] | None = None,
    drop: Iterable[str] = (),
    missing: Missing | None = None,
    ignore_case: bool = False,
    skip_lines: Iterable[int] = (),
    decimal: Mark | None = None,
    sheet: str | None = None,
    auto: bool = True,
) -> pd.DataFrame:
    """Read a table into a DataFrame of categoricals whose labels are text.

    Args:
        path: delimited text; an Excel, Parquet, Stata, SPSS or ARFF file; any of those as a `.gz`,
            or alone in a `.zip`; a folder of CSV or Parquet files; or `"-"` for standard input.
        sep: the separator. Commas, semicolons, tabs and bars are found without it, and outside
            a `.csv` file, spaces.
        encoding: the text's encoding.
        header: whether the first row names the columns. If not, they are V1, V2, ….
        na: labels that mean missing, besides the empty cell; or a list for some columns, as in
            `{"sleep": [98, 99]}`. In those columns, no other label is guessed to mean missing.
        columns, drop: the columns to keep, and to leave out.
        missing: what to do with a missing value: raise an `"error"`, `"drop"` its row, make it a
            `"state"` (category) of its own, or `"keep"` it as NaN, which is the default.
        ignore_case: put all states in lower case.
        skip_lines: lines to leave out, counted from 1.
        decimal: `"."` or `","`, where a column read as numbers is ambiguous, as `1,234` is.
        sheet: the sheet of an Excel file; by default the first that is visible.
        auto: whether to take `NA`, `?` and the like as missing. If not, a missing value is by
            default an error, and every call takes the table as `Dataset(auto=False)` does.
    """
    missing = checked_missing(missing, auto=auto)
    options = ReadOptions(
        sep=sep,
        encoding=encoding,
        header=header,
        na=na,
        ignore_case=ignore_case,
        skip_lines=skip_lines,
        decimal=decimal,
        sheet=sheet,
        auto=auto,
    )
    with recording_provenance() as provenance:
        table = mended(read_table(path, options).select(columns, drop)).handle_missing(missing)
    numbers = {name: as_text(cells) for name, cells in table.frame.select_dtypes(float).items()}
    return table.replacing(numbers).to_frame(provenance).reset_index(drop=True)


def checked_missing(missing: Missing | None, *, auto: bool) -> Missing:
    if missing is None:
        return "keep" if auto else "error"
    check_choice("missing", missing, get_args(Missing))
    return missing
