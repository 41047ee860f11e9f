"""Warnings about a file that reads without error, but whose layout only its owner can settle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import listing, option
from bnscore.tables.column import Column
from bnscore.tables.numbers import looks_numeric, parse_numbers

Columns = Mapping[str, Column]


def warn_of_layout(
    columns: Columns, lines: np.ndarray, source: str, *, has_header: bool, is_sep_given: bool
) -> None:
    """Warn of signs that the separator, the quotes or the header were misread."""
    _warn_of_line_breaks(columns, lines, source)
    if not is_sep_given:
        _warn_of_single_column(columns, source)
    if has_header:
        _warn_of_header(columns, source)


def _is_among_states(names: Sequence[str], columns: Sequence[Column]) -> bool:
    """Whether most names are among their columns' cells, and not as a header that is repeated."""
    pairs = zip(names, columns, strict=True)
    holds_name = [c.codes == c.labels.index(name) for name, c in pairs if name in c.labels]
    if len(holds_name) <= len(columns) / 2:
        return False
    return len(columns) == 1 or bool((holds_name != holds_name[0]).any())


def lacks_header(names: Sequence[str], columns: Sequence[Column]) -> bool:
    """Whether the first row is surely data. Names may be states, but no number names its own."""
    pairs = list(zip(names, columns, strict=True))
    numeric = [(name, column) for name, column in pairs if looks_numeric(name)]
    if not numeric:
        return False
    if len(numeric) == len(names):
        steps = np.diff(parse_numbers(names, "."))  # wavelengths or years would be in order
        if not ((steps > 0).any() and (steps < 0).any()):
            return False
        if "." in "".join(names):
            return True
    are_states = all(looks_numeric(name) or name in column.labels for name, column in pairs)
    return _is_among_states(names, columns) or (are_states and all(_fits(*p) for p in numeric))


def _fits(number: str, column: Column) -> bool:
    """Whether it could be one more of the column's numbers."""
    values = parse_numbers([number, *column.labels[:: len(column.labels) // 1000 + 1]], ".")
    others = values[1:][np.isfinite(values[1:])]
    return len(others) > 1 and bool(abs(values[0] - others.mean()) <= np.ptp(others))


def _warn_of_header(columns: Columns, source: str) -> None:
    is_measured = all(map(looks_numeric, columns)) and not all(map(str.isdigit, columns))
    if is_measured or _is_among_states(list(columns), list(columns.values())):
        warn(
            f"{source}: the header ({listing(columns, 3)}) looks like a row of data. "
            f"If the file has no header, give {option('header', False)}."
        )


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
