"""Telling a covariance matrix, such as Tetrad saves, from a table of observations."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bnscore.core.errors import BnscoreError
from bnscore.tables.numbers import looks_numeric

_LINE = re.compile(r"^(?!/)[^\n]*\S", re.MULTILINE)  # Tetrad's comments and titles start with /
_CELL = re.compile(r'"[^",;]+"|[^\s,;"]+')


def refuse_covariances(text: str, source: str) -> None:
    lines = (_CELL.findall(match[0]) for match in _LINE.finditer(text))
    names = next(lines, [])
    has_sample_size = len(names) == 1 and names[0].isdecimal()
    if has_sample_size:
        names = next(lines, [])
    rows = _matrix(names, lines)
    if has_sample_size and len(rows) > 1:
        kind = "a covariance file, as Tetrad writes them"
    elif len(rows) > 2 and any("." in cell for cell in rows[-1]):
        kind = "a matrix of covariances or correlations"
    else:
        return
    raise BnscoreError(
        f"Cannot read {source}, which is {kind}. Give the rows of data that it was computed from."
    )


def _matrix(names: list[str], lines: Iterator[list[str]]) -> list[list[str]]:
    """The rows of a lower triangle or a symmetric square, one for each name. Otherwise none."""
    rows: list[list[str]] = []
    for place, name in enumerate(names):
        row = next(lines, [])
        if row[:1] == [name] and not looks_numeric(name):
            del row[0]
        is_triangle = len(row) == place + 1 and (not rows or len(rows[0]) == 1)
        is_square = len(row) == len(names) and all(
            above[place : place + 1] == [cell] for above, cell in zip(rows, row, strict=False)
        )
        if not (is_triangle or is_square) or not all(map(looks_numeric, row)):
            return []
        rows.append(row)
    return rows if next(lines, None) is None else []
