"""Telling a table separated by spaces from one column whose cells have several words."""

from __future__ import annotations

import re
from collections import Counter

from bnscore.io.tables.numbers import looks_numeric
from bnscore.io.tables.records import Record

_OTHER_SEPARATOR = re.compile(r"[;\t|]|(?<!\d),|,(?!\d)")  # a comma between digits is a decimal one


def is_spaced(records: list[Record], text: str) -> bool:
    """Given the first records as spaces would split them. In doubt, a file stays one column."""
    if len(records) < 2:
        return False
    width = Counter(len(record.cells) for record in records[::-1]).most_common(1)[0][0]
    # Titles may come first, and R gives the header no cell for its row labels.
    top = next(at for at, record in enumerate(records) if len(record.cells) in (width, width - 1))
    rows = [record for record in records[top + 1 :] if len(record.cells) == width]
    if width < 2 or not rows or len(rows) < 0.8 * (len(records) - top - 1):
        return False
    lines = [
        text[text.rfind("\n", 0, r.end - 1) + 1 : r.end].strip() for r in [records[top], *rows]
    ]
    bare = [re.sub(r'"[^"]*"', '""', line) for line in lines]
    if "," in bare[0] or any(map(_OTHER_SEPARATOR.search, bare)):
        return False
    if len(records[top].cells) == 1 and '""' not in bare[0]:  # `date` above `2026-01-02 09:30`
        return False
    is_quoted = all('""' in line for line in bare)
    is_aligned = sum("  " in s for s in bare) > len(bare) / 2
    return is_quoted or is_aligned or _are_variables([row.cells for row in rows])


def _are_variables(rows: list[list[str]]) -> bool:
    """Whether words that single spaces separate behave as columns do, and not as a phrase."""
    columns = [set(cells) for cells in zip(*rows, strict=True)]
    varying = [states for states in columns if len(states) > 1]
    if sum(all(map(looks_numeric, states - {"NA"})) for states in columns) >= 2:
        return True
    if len(columns) == 2:  # `very high` and `fairly low` cross as two columns would
        return len(varying) == 2 and columns[0] == columns[1]
    repeating = [at for at, states in enumerate(columns) if len(states) < len(rows)]  # no labels
    combinations = {tuple(row[at] for at in repeating) for row in rows}
    combine_freely = len(combinations) > max((len(columns[at]) for at in repeating), default=1)
    return len(columns) > 4 or (len(varying) >= 2 and combine_freely)
