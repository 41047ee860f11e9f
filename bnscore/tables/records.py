"""Splitting delimited text into records, with the line on which each starts.

The standard library's reader either accepts a stray quote in silence or, when strict, also rejects
the harmless space in `"a" , "b"`. This one takes the space and names the stray quote.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option

_QUOTED_THEN_SPACED = re.compile(r'"[^"\n]*" +[^\s,;|]')


class Record(NamedTuple):
    line: int
    end: int  # the offset in the text just past this record
    cells: list[str]

    @property
    def filled_width(self) -> int:
        """The number of cells, without the empty ones at the end."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width


class OpenQuote(BnscoreError):
    """A quote is not closed at the end of its cell."""

    def __init__(self, message: str, start: int = 0) -> None:
        super().__init__(message)
        self.start = start  # the offset of the record that holds the quote


def split_records(
    text: str, sep: str, source: str, start: int = 0, line: int = 1, *, keep_empty: bool = False
) -> Iterator[Record]:
    """Yield the records that are not empty, from offset `start`, which is on line `line`.

    With `keep_empty`, only blank lines are passed over, and not a row of empty cells.
    """
    cell = _cell_pattern(sep)
    while start < len(text):
        end = end_of_line(text, start)
        first_line = text[start:end].removesuffix("\n")
        if '"' in first_line:
            cells, end = _split_quoted(text, start, cell, f"{source}, line {line}")
        else:
            cells = first_line.split(None if sep == " " else sep)
        if "".join(cells).strip() or (keep_empty and (len(cells) > 1 or first_line == '""')):
            yield Record(line, end, cells)
        line += text.count("\n", start, end)
        start = end


def end_of_line(text: str, start: int) -> int:
    """The offset just past the line that holds `start`."""
    return text.find("\n", start) + 1 or len(text)


def _cell_pattern(sep: str) -> re.Pattern[str]:
    """The pattern of one cell and its ending. The group `more` matches if another cell follows."""
    padding = "[ ]*" if sep == "\t" else "[ \t]*"
    mark = re.escape(sep)
    ending = r"[ ]*(?:\n|\Z)|(?P<more>[ ]+)" if sep == " " else rf"\n|\Z|(?P<more>{mark})"
    quoted = rf'"(?P<quoted>(?:[^"]++|"")*+)"{padding}?'
    return re.compile(rf'{padding}+(?:{quoted}|(?!")(?P<bare>[^{mark}\n]*+))(?:{ending})')


def _split_quoted(
    text: str, start: int, cell: re.Pattern[str], place: str
) -> tuple[list[str], int]:
    """The cells of a record that holds quotes, and the offset just past it."""
    cells: list[str] = []
    end = start
    while match := cell.match(text, end):
        quoted = match["quoted"]
        cells.append(match["bare"] if quoted is None else quoted.replace('""', '"'))
        end = match.end()
        if not match["more"]:
            return cells, end
    message = (
        f"{place}: cell {len(cells) + 1} opens a quote that is not closed at the cell's end. "
        'Close it or remove it; inside quotes, write a quote twice ("").'
    )
    if _QUOTED_THEN_SPACED.match(text, end):
        message += f" If spaces separate the cells, give {option('sep', ' ')}."
    raise OpenQuote(message, start)
