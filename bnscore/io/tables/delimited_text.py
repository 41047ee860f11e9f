"""Reading delimited text into columns, a piece at a time, so that the text is never held whole.

pyarrow reads a regular piece at speed. At any sign of trouble, which it may not notice itself, the
piece is read again record by record, which mends what is harmless and names the line of the rest.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import counted, option
from bnscore.io.tables.column import GrowingColumn, RawTable
from bnscore.io.tables.labels import clean_labels
from bnscore.io.tables.records import OpenQuote, Record, split_records
from bnscore.io.tables.table_layout import Layout, find_layout

MAX_COLUMNS = 20_000
CHARACTERS_PER_PIECE = 1 << 24
LONGEST_RECORD = 1 << 22  # characters; past this, a quote that is still open never closes

_TEXT = pa.dictionary(pa.int32(), pa.string())
_CELLS_PER_BATCH = 1_000_000


class TextOptions(NamedTuple):
    sep: str | None
    header: bool
    skip_lines: Collection[int]
    keep_empty_rows: bool
    may_be_spaced: bool = False


def read_delimited(pieces: Iterator[str], source: str, options: TextOptions) -> RawTable:
    """The layout is found from the first piece."""
    head = next(pieces, "")
    layout = find_layout(
        head,
        source,
        options.sep,
        options.header,
        options.skip_lines,
        may_be_spaced=options.may_be_spaced,
    )
    check_width(layout.width, source)
    reader, head = _Reader(layout, source, options), head[layout.start :]
    for following in pieces:
        head = reader.read(head, is_last=False) + following
    reader.read(head, is_last=True)
    names = None if layout.names is None else clean_labels(layout.names)
    lines = np.concatenate([np.empty(0, np.uint32), *reader.lines])
    return RawTable(names, [column.finish() for column in reader.columns], lines, layout.sep)


def check_width(width: int, source: str) -> None:
    if width > MAX_COLUMNS:
        raise BnscoreError(f"{source} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")


class _Reader:
    def __init__(self, layout: Layout, source: str, options: TextOptions) -> None:
        self.columns = [GrowingColumn() for _ in range(layout.width)]
        self.lines: list[np.ndarray] = []
        self._layout, self._source, self._options = layout, source, options
        self._line = layout.line

    def read(self, piece: str, *, is_last: bool) -> str:
        """Take in a piece, and return what is left of it: a record that the next piece ends."""
        if (n_rows := self._read_regular(piece)) is not None:
            self._line += n_rows
            return ""
        end = self._read_by_record(piece, is_last)
        self._line += piece.count("\n", 0, end)
        return piece[end:]

    def _read_regular(self, piece: str) -> int | None:
        layout, first = self._layout, self._line
        if layout.sep == " " or not layout.sep.isascii() or not piece:
            return None
        if self._options.keep_empty_rows and "\n\n" in f"\n{piece}":  # a blank line is no row
            return None
        table = _parse_piece(piece, layout)
        if table is None or any(0 <= n - first < len(table) for n in self._options.skip_lines):
            return None
        parts = [
            [(c.dictionary.to_pylist(), c.indices.to_numpy()) for c in column.chunks]
            for column in table.columns
        ]
        labels = "".join(label for part in parts for labels, _ in part for label in labels)
        if '"' in labels or "\n" in labels:
            return None
        for column, part in zip(self.columns, parts, strict=True):
            for chunk in part:
                column.extend(*chunk)
        self.lines.append(np.arange(first, first + len(table), dtype=np.uint32))
        return len(table)

    def _read_by_record(self, piece: str, is_last: bool) -> int:
        end = len(piece)

        def records() -> Iterator[Record]:
            nonlocal end
            try:
                yield from split_records(
                    piece,
                    self._layout.sep,
                    self._source,
                    0,
                    self._line,
                    keep_empty=self._options.keep_empty_rows,
                )
            except OpenQuote as error:
                if is_last or len(piece) - error.start > LONGEST_RECORD:
                    raise
                end = error.start

        kept = (
            (r.line, self._cells(r)) for r in records() if r.line not in self._options.skip_lines
        )
        while batch := list(itertools.islice(kept, _CELLS_PER_BATCH // len(self.columns) + 1)):
            lines, rows = zip(*batch, strict=True)
            self.lines.append(np.array(lines, np.uint32))
            for column, cells in zip(self.columns, zip(*rows, strict=True), strict=True):
                encoded = pa.array(cells, pa.string()).dictionary_encode()
                column.extend(encoded.dictionary.to_pylist(), encoded.indices.to_numpy())
        return end

    def _cells(self, record: Record) -> list[str]:
        found, width, needed = len(record.cells), self._layout.width, self._layout.needed_width
        if record.filled_width and (found < needed or record.filled_width > width):
            raise BnscoreError(
                f"{self._source}, line {record.line}: {counted(found, 'cell')} where the table has "
                f"{needed}. Mend the line, or leave it out with "
                f"{option('skip_lines', [record.line])}."
            )
        return record.cells[:width] + [""] * (width - found)


def _parse_piece(piece: str, layout: Layout) -> pa.Table | None:
    # In Arrow's own memory: if one of its threads is the last to let go of Python's, while the
    # program is ending, the process aborts.
    whole = pa.array([piece], pa.large_string())
    if '"' in piece and (piece.count('"') % 2 or _has_inner_quote(whole, layout.sep)):
        return None
    try:
        return pa.csv.read_csv(
            whole.buffers()[2],
            pa.csv.ReadOptions(column_names=[*map(str, range(layout.width))], block_size=1 << 22),
            pa.csv.ParseOptions(
                delimiter=layout.sep, newlines_in_values=True, ignore_empty_lines=False
            ),
            pa.csv.ConvertOptions(default_column_type=_TEXT, check_utf8=False),
        )
    except pa.ArrowException:
        return None


def _has_inner_quote(whole: pa.Array, sep: str) -> bool:
    """Whether a quote stands in the middle of a cell, where pyarrow would drop it in silence."""
    inside = rf'[^\x{ord(sep):02x}"\n]'
    return bool(pa.compute.match_substring_regex(whole, f'{inside}"{inside}')[0].as_py())
