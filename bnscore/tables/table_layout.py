"""Finding a table in a text file: its separator, its header, and the titles above it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from bnscore.core.errors import BnscoreError, notify
from bnscore.core.phrases import listing, option, shorten
from bnscore.tables.numbers import looks_numeric
from bnscore.tables.records import Record, end_of_line, split_records
from bnscore.tables.spaces import is_spaced

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # for a file of one column
SAMPLED_RECORDS = 200
MAX_TITLE_LINES = 30

_EXCEL_SEPARATOR = re.compile(r'\s*"?sep=([^\n])"?[,;\t ]*\n', re.IGNORECASE)
_COMMA_OUTSIDE_A_NUMBER = re.compile(r"(?<!\d),|,(?!\d)")


@dataclass(frozen=True)
class TableLayout:
    sep: str
    names: list[str] | None  # None without a header; a name may be empty
    width: int
    needed_width: int  # without the columns that only trailing separators make
    start: int  # the first row's offset in the text
    line: int  # the first row's line


def find_layout(
    text: str,
    source: str,
    sep: str | None,
    header: bool,
    skip_lines: Collection[int] = (),
    *,
    may_be_spaced: bool = False,
) -> TableLayout:
    """Find the layout from the first records of the text."""
    start = 0
    if declared := _EXCEL_SEPARATOR.match(text):
        sep = sep or declared[1]
        start = declared.end()
    if sep is not None:
        sep = _check_separator(sep)
    elif may_be_spaced and is_spaced(_sample_or_empty(text, " ", source, skip_lines), text):
        sep = " "
    else:
        sep = _find_separator(text, source, skip_lines)
    records = _sample(text, sep, source, start, skip_lines)
    if not records:
        raise BnscoreError(f"{source} is empty.")
    n_titles = _count_titles(records, header)
    if n_titles:
        first = records[0]
        notify(
            f"{source}: left out the title above the table, from line {first.line} "
            f"({shorten(sep.join(first.cells[: first.filled_width]))}). "
            f"The table starts on line {records[n_titles].line}."
        )
    if header:
        return _layout_with_header(text, sep, records[n_titles:])
    return _layout_without_header(text, sep, records[n_titles:])


def _layout_with_header(text: str, sep: str, records: list[Record]) -> TableLayout:
    header, *rows = records
    names = header.cells
    needed_width = header.filled_width
    if _has_unnamed_row_labels(header, rows):
        names = ["", *names]
        needed_width += 1
    return TableLayout(
        sep=sep,
        names=names,
        width=len(names),
        needed_width=needed_width,
        start=header.end,
        line=text.count("\n", 0, header.end) + 1,
    )


def _layout_without_header(text: str, sep: str, rows: list[Record]) -> TableLayout:
    first = rows[0]
    filled_width = max(row.filled_width for row in rows)
    return TableLayout(
        sep=sep,
        names=None,
        width=len(first.cells),
        needed_width=min(filled_width, len(first.cells)),
        start=_start_of_line(text, first.line),
        line=first.line,
    )


def _start_of_line(text: str, line: int) -> int:
    start = 0
    for _ in range(line - 1):
        start = end_of_line(text, start)
    return start


def _check_separator(sep: str) -> str:
    sep = "\t" if sep in ("\\t", "tab") else sep
    if not isinstance(sep, str) or len(sep) != 1 or sep in '"\n\r':
        raise BnscoreError(f"sep must be one character, or 'tab', not {shorten(sep)}.")
    return sep


def _sample(
    text: str, sep: str, source: str, start: int, skip_lines: Collection[int]
) -> list[Record]:
    """The first records, up to any broken one, which is reported when the rows are read."""
    records: list[Record] = []
    try:
        for record in split_records(text, sep, source, start, text.count("\n", 0, start) + 1):
            if record.line not in skip_lines:
                records.append(record)
            if len(records) == SAMPLED_RECORDS:
                break
    except BnscoreError:
        if not records:
            raise
    return records


def _sample_or_empty(text: str, sep: str, source: str, skip_lines: Collection[int]) -> list[Record]:
    try:
        return _sample(text, sep, source, 0, skip_lines)
    except BnscoreError:
        return []


def _find_separator(text: str, source: str, skip_lines: Collection[int]) -> str:
    """The separator that cuts most of the first records into one number of cells."""
    samples = {sep: _sample_or_empty(text, sep, source, skip_lines) for sep in SEPARATORS}
    votes = {sep: _count_regular(records) for sep, records in samples.items()}
    max_votes = max(votes.values())
    leaders = [sep for sep in SEPARATORS if votes[sep] == max_votes]
    if max_votes == 0 or _is_one_column(samples[leaders[0]]):
        return NO_SEPARATOR
    if "\t" in leaders:
        return "\t"
    if len(leaders) == 1:
        return leaders[0]
    if leaders == [",", ";"]:
        cells = (cell for record in samples[";"][1:] for cell in record.cells)
        if not any(map(_COMMA_OUTSIDE_A_NUMBER.search, cells)):
            return ";"  # the commas are decimal marks
    offers = " or ".join(option("sep", sep) for sep in leaders)
    raise BnscoreError(
        f"{source}: the separator could be any of {listing(leaders)}. Give {offers}."
    )


def _count_regular(records: list[Record]) -> int:
    """How many records have the most common number of cells, among those with several."""
    widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    return max(widths.values(), default=0)


def _is_one_column(records: list[Record]) -> bool:
    """Whether the separator occurs in only a few cells, as a comma does in a list of names."""
    n_unsplit = sum(1 for record in records if len(record.cells) == 1)
    return len(records[0].cells) == len(records[-1].cells) == 1 and n_unsplit > len(records) / 2


def _count_titles(records: list[Record], header: bool) -> int:
    """How many records at the top are titles or notes, and not the table."""
    width = Counter(record.filled_width for record in records[::-1]).most_common(1)[0][0]
    if width < 2:
        return 0
    for count, record in enumerate(records[:-1][:MAX_TITLE_LINES]):
        n_filled = sum(1 for cell in record.cells if cell.strip())
        if header and record.filled_width >= width and n_filled > 1:
            # A line of several cells above this one may be a short header, and not a title.
            lone_cells = all(title.filled_width == 1 for title in records[:count])
            return count if lone_cells or _looks_like_header(record, records[count + 1 :]) else 0
        if not header and record.filled_width > 1:
            return count
    return 0


def _looks_like_header(record: Record, rows: list[Record]) -> bool:
    names = [cell.strip() for cell in record.cells[: record.filled_width]]
    recurs = any(
        name and name == cell.strip()
        for row in rows
        for name, cell in zip(names, row.cells, strict=False)
    )
    return not recurs and not any(map(looks_numeric, names))


def _has_unnamed_row_labels(top: Record, rows: list[Record]) -> bool:
    """Whether each row, but not the header, starts with a label, as from R's `write.table`."""
    return (
        len(rows) > 1
        and all(len(row.cells) == len(top.cells) + 1 for row in rows)
        and any(row.cells[-1].strip() for row in rows)
        and len({row.cells[0] for row in rows}) == len(rows)
    )
