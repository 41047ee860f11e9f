"""Warnings about rows of a file that read without error, but may not be observations."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from bnscore.errors import listing, option, warn
from bnscore.reading.frame import SourcedFrame
from bnscore.reading.label_doubts import FEWEST_ROWS
from bnscore.reading.labels import state_counts
from bnscore.reading.numbers import looks_numeric

_SUMMARY_WORD = re.compile(r"(grand )?(totals?|sum|mean|average)\b", re.IGNORECASE)


def doubt_rows(table: SourcedFrame, has_header: bool) -> None:
    """Rows that are not observations, and an observation taken for the header."""
    frame = table.frame
    columns = {name: values.array for name, values in frame.items()}
    if has_header:
        own_codes = {name: c.categories.get_indexer([name])[0] for name, c in columns.items()}
        among_states = [name for name, code in own_codes.items() if code >= 0]
        if len(among_states) > len(columns) / 2:
            repeats = np.logical_and.reduce(
                [columns[n].codes == own_codes[n] for n in among_states]
            )
            if all((columns[n].codes == own_codes[n]).sum() == repeats.sum() for n in among_states):
                lines = _lines(table, np.flatnonzero(repeats))
                return warn(
                    f"{table.source}, {table.row_name(int(repeats.argmax()))} repeats the header. "
                    f"Leave it out with {option('skip_lines', lines[:5])}, or, if the first line "
                    f"is data, give {option('header', False)}."
                )
        if len(among_states) > len(columns) / 2 or _are_measurements(table.names):
            warn(
                f"{table.source}: the header ({listing(table.names, 3)}) looks like a row of data. "
                f"If the file has no header, give {option('header', False)}."
            )
    if len(frame) < FEWEST_ROWS:
        return None
    for row in (0, len(frame) - 1):
        if _stands_apart(table, row):
            warn(
                f"{table.source}, {table.row_name(row)} ({listing(frame.iloc[row].dropna(), 3)}) "
                "is unlike the other rows. If it holds units, totals or names, leave it out with "
                f"{option('skip_lines', _lines(table, [row]))}."
            )
    return None


def _lines(table: SourcedFrame, rows: Sequence[int] | np.ndarray) -> list[int]:
    assert table.lines is not None
    return list(table.lines[rows].tolist())


def _are_measurements(names: list[str]) -> bool:
    return all(map(looks_numeric, names)) and not all(map(str.isdigit, names))


def _stands_apart(table: SourcedFrame, row: int) -> bool:
    """Whether the row's cells occur nowhere else, in columns whose cells otherwise repeat."""
    alone, gaps, is_summary = [], 0, False
    for _, values in table.frame.items():
        column = values.array
        code = column.codes[row]
        is_alone = np.count_nonzero(column.codes == code) == 1
        if len(column.categories) <= len(column) / 2:
            alone.append(is_alone)
            gaps += is_alone and code < 0
        if is_alone and code >= 0 and row > 0:
            is_summary |= bool(_SUMMARY_WORD.match(column.categories[code]))
    return is_summary or (sum(alone) >= max(2, 0.75 * len(alone)) and gaps < sum(alone))


def doubt_line_breaks(table: SourcedFrame) -> None:
    for name, values in table.frame.items():
        broken = [code for code, s in enumerate(values.array.categories.tolist()) if "\n" in s]
        if broken and state_counts(values.array)[broken].any():
            row = int(np.isin(values.array.codes, broken).argmax())
            return warn(
                f"{table.place(row, name)}: the cell holds a line break. If two stray quotes "
                "have swallowed the rows between them, remove the quotes."
            )
    return None


def doubt_single_column(table: SourcedFrame, sep: str | None) -> None:
    name, *others = table.names
    if not others and sep is None:
        labels = [name, *table.frame[name].array.categories[:100].tolist()]
        if marks := [mark for mark in " :" if all(mark in label for label in labels)]:
            warn(
                f"{table.source} was read as one column. If it has more, give "
                f"{option('sep', marks[0])}."
            )
