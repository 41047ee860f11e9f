"""Telling a table separated by spaces from one column whose cells have several words."""

from __future__ import annotations

import re
from collections import Counter

from bnscore.tables.numbers import looks_numeric
from bnscore.tables.records import Record

_OTHER_SEPARATOR = re.compile(r"[;\t|]|(?<!\d),|,(?!\d)")  # a comma between digits is a decimal one


def is_spaced(records: list[Record], text: str) -> bool:
    """Whether spaces separate the cells, given the first records as spaces would split them.

    If that is unclear, the answer is no, and the file stays one column.
    """
    if len(records) < 2:
        return False
    width = Counter(len(record.cells) for record in records[::-1]).most_common(1)[0][0]
    # Titles may come first, and R gives the header no cell for its row labels.
    top = next(i for i, record in enumerate(records) if len(record.cells) in (width, width - 1))
    header, *below = records[top:]
    rows = [record for record in below if len(record.cells) == width]
    if width < 2 or not rows or len(rows) < 0.8 * len(below):
        return False
    lines = [_line_with_empty_quotes(record, text) for record in [header, *rows]]
    if "," in lines[0] or any(map(_OTHER_SEPARATOR.search, lines)):
        return False
    if len(header.cells) == 1 and '""' not in lines[0]:  # `date` above `2026-01-02 09:30`
        return False
    is_quoted = all('""' in line for line in lines)
    is_aligned = sum(1 for line in lines if "  " in line) > len(lines) / 2
    return is_quoted or is_aligned or _are_variables([row.cells for row in rows])


def _line_with_empty_quotes(record: Record, text: str) -> str:
    """The record's last line, with all text inside quotes removed."""
    start = text.rfind("\n", 0, record.end - 1) + 1
    return re.sub(r'"[^"]*"', '""', text[start : record.end].strip())


def _are_variables(rows: list[list[str]]) -> bool:
    """Whether words that single spaces separate behave as columns do, and not as a phrase."""
    columns = [set(cells) for cells in zip(*rows, strict=True)]
    varying = [states for states in columns if len(states) > 1]
    numeric = [states for states in columns if all(map(looks_numeric, states - {"NA"}))]
    if len(numeric) >= 2:
        return True
    if len(columns) == 2:
        # Phrases such as `very high` and `fairly low` also combine freely, so ask for more.
        return len(varying) == 2 and columns[0] == columns[1]
    repeating = [i for i, states in enumerate(columns) if len(states) < len(rows)]  # not row labels
    combinations = {tuple(row[i] for i in repeating) for row in rows}
    combine_freely = len(combinations) > max((len(columns[i]) for i in repeating), default=1)
    return len(columns) > 4 or (len(varying) >= 2 and combine_freely)
