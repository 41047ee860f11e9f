"""Warnings about rows of a file that read without error, but may not be observations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import listing, option
from bnscore.io.tables.column import EMPTY, Column
from bnscore.io.tables.label_warnings import MIN_ROWS
from bnscore.io.tables.numbers import looks_numeric

Columns = Mapping[str, Column]

_SUMMARY_WORD = re.compile(r"(grand )?(totals?|sum|mean|average)\b", re.IGNORECASE)


def warn_of_layout(
    columns: Columns, lines: np.ndarray, source: str, *, has_header: bool, has_sep: bool
) -> None:
    _warn_of_line_breaks(columns, lines, source)
    if not has_sep:
        _warn_of_single_column(columns, source)
    if has_header and _warn_of_header(columns, lines, source):
        return
    for row in (0, len(lines) - 1) if len(lines) >= MIN_ROWS else ():
        if _stands_apart(columns.values(), row):
            cells = (c.labels[c.codes[row]] for c in columns.values() if c.codes[row] != EMPTY)
            warn(
                f"{source}, line {lines[row]} ({listing(cells, 3)}) is unlike the other rows. If "
                "it holds units, totals or names, leave it out with "
                f"{option('skip_lines', [int(lines[row])])}."
            )


def _warn_of_header(columns: Columns, lines: np.ndarray, source: str) -> bool:
    """Speak of a header that is data or that comes again, and say whether it comes again."""
    own_cells = [c.codes == c.labels.index(name) for name, c in columns.items() if name in c.labels]
    is_among_states = len(own_cells) > len(columns) / 2
    if is_among_states:
        repeats = np.logical_and.reduce(own_cells)
        if all(cells.sum() == repeats.sum() for cells in own_cells):
            found = lines[repeats].tolist()
            warn(
                f"{source}, line {found[0]} repeats the header. Leave it out with "
                f"{option('skip_lines', found[:5])}, or, if the first line is data, give "
                f"{option('header', False)}."
            )
            return True
    if is_among_states or (all(map(looks_numeric, columns)) and not all(map(str.isdigit, columns))):
        warn(
            f"{source}: the header ({listing(columns, 3)}) looks like a row of data. "
            f"If the file has no header, give {option('header', False)}."
        )
    return False


def _stands_apart(columns: Iterable[Column], row: int) -> bool:
    """Whether the row's cells occur nowhere else, in columns whose cells otherwise repeat."""
    alone, gaps = [], 0
    for column in columns:
        code, n_rows = column.codes[row], len(column.codes)
        label = column.labels[code] if code != EMPTY else ""
        is_alone = np.count_nonzero(column.codes == code) == 1
        if is_alone and row > 0 and _SUMMARY_WORD.match(label):
            return True
        if len(column.labels) <= n_rows / 2:
            # Among measurements, many a number stands alone.
            is_usual = is_alone and looks_numeric(label) and (column.counts() == 1).sum() > 2
            alone.append(is_alone and not is_usual)
            gaps += is_alone and code == EMPTY
    return bool(sum(alone) >= max(2, 0.75 * len(alone)) and gaps < sum(alone))


def _warn_of_line_breaks(columns: Columns, lines: np.ndarray, source: str) -> None:
    for name, column in columns.items():
        broken = [code for code, label in enumerate(column.labels) if "\n" in label]
        if broken and (is_broken := np.isin(column.codes, broken)).any():
            warn(
                f"{source}, line {lines[is_broken.argmax()]}, column {name!r}: the cell holds a "
                "line break. If two stray quotes have swallowed the rows between them, remove the "
                "quotes."
            )
            return


def _warn_of_single_column(columns: Columns, source: str) -> None:
    (name, column), *others = columns.items()
    marks = [
        mark
        for mark in " :"
        if all(label.count(mark) > (mark not in name) for label in column.labels[:100])
    ]
    if marks and not others:
        warn(f"{source} was read as one column. If it has more, give {option('sep', marks[0])}.")
