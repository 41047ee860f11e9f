"""Warnings about rows of a file that read without error, but may not be observations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import listing, option
from bnscore.tables.column import EMPTY, Column
from bnscore.tables.numbers import looks_numeric

Columns = Mapping[str, Column]

MIN_ROWS = 8
_SUMMARY_WORD = re.compile(r"(grand )?(totals?|sum|mean|average)\b", re.IGNORECASE)


def warn_of_layout(
    columns: Columns, lines: np.ndarray, source: str, *, has_header: bool, is_sep_given: bool
) -> None:
    """Warn of signs that the separator, the header, or the first or last row was misread."""
    _warn_of_line_breaks(columns, lines, source)
    if not is_sep_given:
        _warn_of_single_column(columns, source)
    is_header_repeated = has_header and _warn_of_header(columns, lines, source)
    if not is_header_repeated and len(lines) >= MIN_ROWS:
        _warn_of_end_rows(columns, lines, source)


def _warn_of_end_rows(columns: Columns, lines: np.ndarray, source: str) -> None:
    for row in (0, len(lines) - 1):
        if _stands_apart(columns.values(), row):
            cells = (c.labels[c.codes[row]] for c in columns.values() if c.codes[row] != EMPTY)
            warn(
                f"{source}, line {lines[row]} ({listing(cells, 3)}) is unlike the other rows. If "
                "it holds units, totals or names, leave it out with "
                f"{option('skip_lines', [int(lines[row])])}."
            )


def _warn_of_header(columns: Columns, lines: np.ndarray, source: str) -> bool:
    """Warn of a header that looks like data, or is repeated. Return whether it is repeated."""
    # For each column whose name is among its labels, the cells that hold that name.
    holds_name = [
        column.codes == column.labels.index(name)
        for name, column in columns.items()
        if name in column.labels
    ]
    is_among_states = len(holds_name) > len(columns) / 2
    if is_among_states:
        is_repeat = np.logical_and.reduce(holds_name)
        if all(cells.sum() == is_repeat.sum() for cells in holds_name):
            repeats = lines[is_repeat].tolist()
            warn(
                f"{source}, line {repeats[0]} repeats the header. Leave it out with "
                f"{option('skip_lines', repeats)}, or, if the first line is data, give "
                f"{option('header', False)}."
            )
            return True
    is_measured = all(map(looks_numeric, columns)) and not all(map(str.isdigit, columns))
    if is_among_states or is_measured:
        warn(
            f"{source}: the header ({listing(columns, 3)}) looks like a row of data. "
            f"If the file has no header, give {option('header', False)}."
        )
    return False


def _stands_apart(columns: Iterable[Column], row: int) -> bool:
    """Whether the row's cells occur nowhere else, in columns whose cells otherwise repeat.

    A word such as "Total" there settles it. Otherwise most of those columns must show it.
    """
    n_repeating_columns = 0
    unique_codes = []
    for column in columns:
        code = column.codes[row]
        label = column.labels[code] if code != EMPTY else ""
        is_unique = np.count_nonzero(column.codes == code) == 1
        if is_unique and row > 0 and _SUMMARY_WORD.match(label):
            return True
        if len(column.labels) <= len(column.codes) / 2:
            n_repeating_columns += 1
            if is_unique and not _is_rare_measurement(label, column):
                unique_codes.append(code)
    has_enough = len(unique_codes) >= max(2, 0.75 * n_repeating_columns)
    return has_enough and any(code != EMPTY for code in unique_codes)


def _is_rare_measurement(label: str, column: Column) -> bool:
    """Whether the label is a number, in a column where several values occur only once."""
    return looks_numeric(label) and bool(np.count_nonzero(column.counts() == 1) > 2)


def _warn_of_line_breaks(columns: Columns, lines: np.ndarray, source: str) -> None:
    for name, column in columns.items():
        broken = [code for code, label in enumerate(column.labels) if "\n" in label]
        if not broken:
            continue
        is_broken = np.isin(column.codes, broken)
        if is_broken.any():
            warn(
                f"{source}, line {lines[is_broken.argmax()]}, column {name!r}: the cell holds a "
                "line break. If two stray quotes have swallowed the rows between them, remove the "
                "quotes."
            )
            return


def _warn_of_single_column(columns: Columns, source: str) -> None:
    """Warn of a lone column whose cells all hold what may be a separator."""
    if len(columns) > 1:
        return
    name, column = next(iter(columns.items()))
    for sep in (" ", ":"):
        # One space or colon in a cell is common. It counts only if the header has one too.
        min_count = 1 if sep in name else 2
        if all(label.count(sep) >= min_count for label in column.labels[:100]):
            warn(f"{source} was read as one column. If it has more, give {option('sep', sep)}.")
            return
