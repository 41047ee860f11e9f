"""Reading delimited text into columns, a piece at a time, so that the text is never held whole.

pyarrow reads a regular piece quickly, but accepts some faults in silence. So a piece with any sign
of trouble is read again record by record, which mends harmless faults and names the line of others.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import counted, option
from bnscore.tables.column import DeclaredKind, GrowingColumn, RawTable
from bnscore.tables.labels import clean_labels
from bnscore.tables.numbers import looks_numeric
from bnscore.tables.records import OpenQuote, Record, split_records
from bnscore.tables.table_layout import TableLayout, find_layout

MAX_COLUMNS = 20_000
CHARACTERS_PER_PIECE = 1 << 24
MAX_RECORD_LENGTH = 1 << 22  # in characters; a quote that stays open longer is an error

_TEXT = pa.dictionary(pa.int32(), pa.string())
_HEAD_CHARACTERS = 20_000
_CELLS_PER_BATCH = 1_000_000


class TextOptions(NamedTuple):
    sep: str | None
    header: bool
    skip_lines: Collection[int]
    keep_empty_rows: bool
    may_be_spaced: bool = False


def read_delimited(pieces: Iterator[str], source: str, options: TextOptions) -> RawTable:
    """Read the pieces of a text as one table. The layout is found from the first piece."""
    unread = next(pieces, "")
    layout = find_layout(
        unread,
        source,
        sep=options.sep,
        header=options.header,
        skip_lines=options.skip_lines,
        may_be_spaced=options.may_be_spaced,
    )
    check_width(layout.width, source)
    reader = _Reader(layout, source, options)
    unread = unread[layout.start :]
    factors = _quoted_numbers(unread, layout.sep, source)
    kinds: dict[int, DeclaredKind] = dict.fromkeys(factors, "label")
    for following in pieces:
        unread = reader.read(unread, is_last=False) + following
    reader.read(unread, is_last=True)
    names = None if layout.names is None else clean_labels(layout.names)
    lines = np.concatenate([np.empty(0, np.uint32), *reader.lines])
    return RawTable(names, [column.finish() for column in reader.columns], lines, layout.sep, kinds)


def _quoted_numbers(text: str, sep: str, source: str) -> list[int]:
    """The columns whose whole numbers are quoted, as R does a factor's, where others' are bare."""
    head = text[: text.rfind("\n", 0, _HEAD_CHARACTERS) + 1]
    if '"' not in head:
        return []
    marked = re.sub(r'"(\d+)"', r"\0\1", head)  # no text that we read holds a NUL
    try:
        rows = [record.cells for record in split_records(marked, sep, source)]
    except OpenQuote:
        return []
    columns = [
        [cell.strip() for cell in cells] for cells in itertools.zip_longest(*rows, fillvalue="")
    ]
    has_bare = [any(map(looks_numeric, cells)) for cells in columns]
    quoted = [k for k, cells in enumerate(columns) if any(c.startswith("\0") for c in cells)]
    is_telling = any(has_bare) and re.search(rf"(^|{re.escape(sep)}) *[-\d]", head, re.MULTILINE)
    return [k for k in quoted if not has_bare[k]] if is_telling else []


def check_width(width: int, source: str) -> None:
    if width > MAX_COLUMNS:
        raise BnscoreError(f"{source} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")


class _Reader:
    def __init__(self, layout: TableLayout, source: str, options: TextOptions) -> None:
        self.columns = [GrowingColumn() for _ in range(layout.width)]
        self.lines: list[np.ndarray] = []
        self._layout = layout
        self._source = source
        self._options = options
        self._line = layout.line

    def read(self, piece: str, *, is_last: bool) -> str:
        """Read a piece. Return the start of any record that only the next piece completes."""
        n_rows = self._read_with_arrow(piece)
        if n_rows is not None:
            self._line += n_rows
            return ""
        end = self._read_by_record(piece, is_last)
        self._line += piece.count("\n", 0, end)
        return piece[end:]

    def _read_with_arrow(self, piece: str) -> int | None:
        """Read a regular piece, and return its number of rows. For any other, return None."""
        layout = self._layout
        if layout.sep == " " or not layout.sep.isascii() or not piece:
            return None
        if self._options.keep_empty_rows and "\n\n" in f"\n{piece}":  # a blank line is no row
            return None
        table = _parse_piece(piece, layout)
        if table is None:
            return None
        end_line = self._line + len(table)
        if any(self._line <= line < end_line for line in self._options.skip_lines):
            return None
        chunks_by_column = [
            [(chunk.dictionary.to_pylist(), chunk.indices.to_numpy()) for chunk in column.chunks]
            for column in table.columns
        ]
        all_labels = "".join(
            label for chunks in chunks_by_column for labels, _ in chunks for label in labels
        )
        if '"' in all_labels or "\n" in all_labels:
            return None
        for column, chunks in zip(self.columns, chunks_by_column, strict=True):
            for labels, indices in chunks:
                column.extend(labels, indices)
        self.lines.append(np.arange(self._line, end_line, dtype=np.uint32))
        return len(table)

    def _read_by_record(self, piece: str, is_last: bool) -> int:
        """Read a piece the slow way, and return the offset up to which it was read."""
        end = len(piece)

        def records() -> Iterator[Record]:
            nonlocal end
            try:
                yield from split_records(
                    piece,
                    self._layout.sep,
                    self._source,
                    line=self._line,
                    keep_empty=self._options.keep_empty_rows,
                )
            except OpenQuote as error:
                if is_last or len(piece) - error.start > MAX_RECORD_LENGTH:
                    raise
                end = error.start

        kept = (
            (r.line, self._cells(r)) for r in records() if r.line not in self._options.skip_lines
        )
        rows_per_batch = _CELLS_PER_BATCH // len(self.columns) + 1
        while batch := list(itertools.islice(kept, rows_per_batch)):
            lines, rows = zip(*batch, strict=True)
            self.lines.append(np.array(lines, np.uint32))
            for column, cells in zip(self.columns, zip(*rows, strict=True), strict=True):
                encoded = pa.array(cells, pa.string()).dictionary_encode()
                column.extend(encoded.dictionary.to_pylist(), encoded.indices.to_numpy())
        return end

    def _cells(self, record: Record) -> list[str]:
        """The record's cells, padded or cut to the table's width. Only empty ones may be cut."""
        n_cells = len(record.cells)
        width = self._layout.width
        needed = self._layout.needed_width
        if record.filled_width and (n_cells < needed or record.filled_width > width):
            raise BnscoreError(
                f"{self._source}, line {record.line}: {counted(n_cells, 'cell')} where the table "
                f"has {needed}. Mend the line, or leave it out with "
                f"{option('skip_lines', [record.line])}."
            )
        return record.cells[:width] + [""] * (width - n_cells)


def _parse_piece(piece: str, layout: TableLayout) -> pa.Table | None:
    # Copy the text into Arrow's memory. If an Arrow thread frees a Python buffer while the
    # interpreter is exiting, the process aborts.
    whole = pa.array([piece], pa.large_string())
    if '"' in piece and not _has_plain_quotes(whole, layout.sep):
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


def _has_plain_quotes(whole: pa.Array, sep: str) -> bool:
    """Whether every quote opens or closes a whole cell. pyarrow drops others in silence."""
    ends = rf"\x{ord(sep):02x}\n"
    cell = f'(?:"[^"]*"|[^"{ends}]*)'
    return bool(pa.compute.match_substring_regex(whole, f"^(?:{cell}[{ends}])*{cell}$")[0].as_py())
