"""`read_csv`: from a file as its owner saved it to a table of categories."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pandas as pd

from bnscore import files
from bnscore.errors import BnscoreError, check_choice, check_integer, listing, option, warn
from bnscore.files import PathLike
from bnscore.names import as_names
from bnscore.reading import workbooks
from bnscore.reading.cells import read_cells
from bnscore.reading.frame import Missing, SourcedFrame, check_distinct
from bnscore.reading.label_doubts import doubt_labels
from bnscore.reading.labels import as_text, clean_labels, relabel, tidy
from bnscore.reading.layout import find_layout
from bnscore.reading.numbers import MARKS, Mark, proven_marks
from bnscore.reading.row_doubts import doubt_line_breaks, doubt_rows, doubt_single_column

MOST_COLUMNS = 20_000
_WORKBOOKS = (".xlsx", ".xlsm")


def read_csv(
    path: PathLike,
    *,
    sep: str | None = None,
    encoding: str = "utf-8",
    header: bool = True,
    na: Iterable[str] = (),
    columns: Iterable[str] | None = None,
    drop: Iterable[str] = (),
    missing: Missing = "error",
    ignore_case: bool = False,
    skip_lines: Iterable[int] = (),
    decimal: Mark | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a table into a DataFrame of categoricals whose labels are text.

    Args:
        path: delimited text, which may be gzipped; a `.parquet` or `.xlsx` file; or `"-"` for
            standard input.
        sep: the separator. Commas, semicolons, tabs and bars are found without it.
        encoding: the text's encoding.
        header: whether the first row names the columns. If not, they are V1, V2, ….
        na: labels that mean missing, besides the empty cell.
        columns, drop: the columns to keep, and to leave out.
        missing: what a missing cell brings: an `"error"`, `"drop"` for its row, a `"state"` of its
            own, or `"keep"` for NaN.
        ignore_case: put all states in lower case.
        skip_lines: lines to leave out, counted from 1.
        decimal: `"."` or `","`, where a column read as numbers is ambiguous, as `1,234` is.
        sheet: the sheet of an Excel file; by default the first.
    """
    check_choice("missing", missing, get_args(Missing))
    options = ReadOptions(sep, encoding, header, na, ignore_case, skip_lines, decimal, sheet)
    table = read_table(path, options).select(columns, drop).settle_missing(missing)
    vetted = doubt_labels(table.states(), table.source, len(table.frame))
    return replace(table, vetted=vetted).to_frame().reset_index(drop=True)


@dataclass(frozen=True)
class ReadOptions:
    """Those arguments of `read_csv` that turn a file into cells."""

    sep: str | None = None
    encoding: str = "utf-8"
    header: bool = True
    na: Iterable[str] = ()
    ignore_case: bool = False
    skip_lines: Iterable[int] = ()
    decimal: Mark | None = None
    sheet: str | None = None


def as_sourced(data: object) -> SourcedFrame:
    """A DataFrame or a path as a table, with its missing cells still in it."""
    if isinstance(data, SourcedFrame):
        return data
    if isinstance(data, pd.DataFrame):
        return SourcedFrame.of_frame(data)
    if isinstance(data, str | os.PathLike):
        return read_table(data, ReadOptions())
    raise BnscoreError(f"Expected a DataFrame or the path of a file, not {type(data).__name__}.")


def read_table(path: PathLike, options: ReadOptions) -> SourcedFrame:
    source = files.describe(path)
    if not isinstance(options.header, bool):  # to pandas, header=0 means the first row
        raise BnscoreError(f"header must be True or False, not {options.header!r}.")
    if options.sheet is not None and files.suffix(path) not in _WORKBOOKS:
        raise BnscoreError(f"{source} is no Excel workbook, so it has no sheet to choose.")
    if options.decimal is not None:
        check_choice("decimal", options.decimal, MARKS)
    if files.suffix(path) in (".xls", ".ods"):
        raise BnscoreError(f"Cannot read {source}. Save it as .xlsx or as CSV.")
    names: list[str] | None
    if files.suffix(path) in (".parquet", ".pq"):
        stored = SourcedFrame.of_frame(workbooks.read_parquet(path), source)
        names, sep, lines = stored.names, "", None
        columns = [as_text(values) for _, values in stored.frame.items()]
    else:
        names, sep, columns, lines = _read_delimited(path, options)

    columns = [_clean(column, options.ignore_case) for column in columns]
    named = _name_columns(names, columns, source)
    table = SourcedFrame(pd.DataFrame(named, copy=False), source, lines)
    is_filled = np.logical_or.reduce([column.codes >= 0 for column in named.values()])
    if not np.any(is_filled):
        raise BnscoreError(f"{source} has no rows of data.")
    table = table.keep_rows(is_filled)
    table = replace(table, frame=table.frame.reset_index(drop=True))
    if lines is not None:
        doubt_line_breaks(table)
        doubt_rows(table, options.header)
        doubt_single_column(table, options.sep)
    table = _mark_missing(table, options)
    return replace(table, decimal=options.decimal, likely_decimal=_find_decimal_mark(table, sep))


def _read_delimited(
    path: PathLike, options: ReadOptions
) -> tuple[list[str] | None, str, list[pd.Categorical], np.ndarray]:
    source = files.describe(path)
    given = options.skip_lines
    lines = given if isinstance(given, Iterable) else [given]
    skipped = {check_integer("a line in skip_lines", line, 1) for line in lines}
    sep = options.sep
    if files.suffix(path) in _WORKBOOKS:
        text, sep = workbooks.read_sheet(path, options.sheet), ","
    else:
        text = files.read_text(path, options.encoding)
    layout = find_layout(text, source, sep, options.header, skipped)
    if layout.width > MOST_COLUMNS:
        raise BnscoreError(f"{source} has {layout.width:,} columns; the limit is {MOST_COLUMNS:,}.")
    names = None if layout.names is None else clean_labels(layout.names)
    return names, layout.sep, *read_cells(text, layout, source, skipped)


def _clean(column: pd.Categorical, ignore_case: bool) -> pd.Categorical:
    labels = clean_labels(column.categories.tolist())
    if ignore_case:
        labels = [label.lower() for label in labels]
    return relabel(column, (label or None for label in labels))


def _mark_missing(table: SourcedFrame, options: ReadOptions) -> SourcedFrame:
    markers = {tidy(na).lower() if options.ignore_case else tidy(na) for na in as_names(options.na)}
    if not markers:
        return table
    return table.with_columns(
        {
            name: relabel(v.array, (None if s in markers else s for s in v.array.categories))
            for name, v in table.frame.items()
        }
    )


def _name_columns(
    names: list[str] | None, columns: list[pd.Categorical], source: str
) -> dict[str, pd.Categorical]:
    """Pair names with columns, without empty margins and row labels."""
    if names is None:
        filled = [index for index, column in enumerate(columns) if len(column.categories)]
        kept = columns[filled[0] : filled[-1] + 1] if filled else []
        return {f"V{number}": column for number, column in enumerate(kept, 1)}
    pairs = [(n, c) for n, c in zip(names, columns, strict=True) if n or len(c.categories)]
    if len(pairs) > 1 and pairs[0][0] in ("", "Unnamed: 0") and _are_row_labels(pairs[0][1]):
        warn(f"{source}: left out the first column, which has no name and holds row labels.")
        del pairs[0]
    names = [name or f"V{number}" for number, (name, _) in enumerate(pairs, 1)]
    no_header = f"If the file has no header, give {option('header', False)}."
    check_distinct(names, source, f" {no_header}")
    if made_up := [new for new, (old, _) in zip(names, pairs, strict=True) if not old]:
        warn(f"{source}: called the columns without a name {listing(made_up)}. {no_header}")
    return {name: column for name, (_, column) in zip(names, pairs, strict=True)}


def _are_row_labels(column: pd.Categorical) -> bool:
    labels = column.categories.tolist()
    return len(labels) == np.count_nonzero(column.codes >= 0) or all(map(str.isdigit, labels))


def _find_decimal_mark(table: SourcedFrame, sep: str) -> Mark | None:
    """What the file as a whole says of `1,234`, for the columns that do not say it themselves."""
    samples = (values.array.categories[:20].tolist() for _, values in table.frame.items())
    proven = proven_marks(label for sample in samples for label in sample)
    if len(proven) == 1:
        return proven.pop()
    return "," if sep == ";" and not proven else None
