"""Reading the rows under a header into columns of raw text.

pyarrow reads a regular file at speed. At any sign of trouble, which it may not notice itself, the
rows are read again record by record, which mends what is harmless and names the line of the rest.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from bnscore.errors import BnscoreError, counted, option
from bnscore.reading.labels import labels_of
from bnscore.reading.layout import Layout
from bnscore.reading.records import end_of_line, split_records

_TEXT = pa.dictionary(pa.int32(), pa.string())
_CELLS_PER_BATCH = 1_000_000
_CHARACTERS_PER_PIECE = 1 << 25


class Cells(NamedTuple):
    columns: list[pd.Categorical]
    lines: np.ndarray  # the line on which each row starts


def read_cells(text: str, layout: Layout, source: str, skip_lines: Collection[int]) -> Cells:
    quick = None if skip_lines else _read_regular(text, layout)
    return quick or _read_by_record(text, layout, source, skip_lines)


def _read_regular(text: str, layout: Layout) -> Cells | None:
    if layout.sep == " " or not layout.sep.isascii() or layout.start == len(text):
        return None
    parts, start = [], layout.start
    while start < len(text):  # in pieces, so that the text is never held twice
        end = end_of_line(text, start + _CHARACTERS_PER_PIECE)
        parts.append(_parse_piece(text[start:end].encode(), layout))
        if parts[-1] is None:
            return None
        start = end
    table = pa.concat_tables(parts)
    columns = [_as_categorical(column) for column in table.columns]
    labels = (label for column in columns for label in labels_of(column))
    if any('"' in label or "\n" in label for label in labels):
        return None
    return Cells(columns, layout.line + np.arange(table.num_rows))


def _parse_piece(piece: bytes, layout: Layout) -> pa.Table | None:
    quotes, body = piece.count(b'"'), pa.py_buffer(piece)
    if quotes and (quotes % 2 or _has_inner_quote(body, layout.sep)):
        return None
    try:
        return pa.csv.read_csv(
            body,
            pa.csv.ReadOptions(column_names=[*map(str, range(layout.width))], block_size=1 << 22),
            pa.csv.ParseOptions(
                delimiter=layout.sep, newlines_in_values=True, ignore_empty_lines=False
            ),
            pa.csv.ConvertOptions(default_column_type=_TEXT, check_utf8=False),
        )
    except pa.ArrowException:
        return None


def _has_inner_quote(body: pa.Buffer, sep: str) -> bool:
    """Whether a quote stands in the middle of a cell, where pyarrow would drop it in silence."""
    inside = rf'[^\x{ord(sep):02x}"\n]'
    offsets = pa.py_buffer(np.array([0, body.size], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
    return bool(pa.compute.match_substring_regex(whole, f'{inside}"{inside}')[0].as_py())


def _read_by_record(text: str, layout: Layout, source: str, skip_lines: Collection[int]) -> Cells:
    lines: list[int] = []

    def rows() -> Iterator[list[str]]:
        for record in split_records(text, layout.sep, source, layout.start, layout.line):
            if record.line in skip_lines:
                continue
            found = len(record.cells)
            if found < needed or record.filled_width > layout.width:
                raise BnscoreError(
                    f"{source}, line {record.line}: {counted(found, 'cell')} where the table has "
                    f"{needed}. Mend the line, or leave it out with "
                    f"{option('skip_lines', [record.line])}."
                )
            lines.append(record.line)
            yield record.cells[: layout.width] + [""] * (layout.width - found)

    needed = layout.needed_width
    chunks: list[list[pa.Array]] = [[] for _ in range(layout.width)]
    remaining = rows()
    while batch := list(itertools.islice(remaining, _CELLS_PER_BATCH // layout.width + 1)):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()).dictionary_encode())
    columns = [_as_categorical(pa.chunked_array(column, _TEXT)) for column in chunks]
    return Cells(columns, np.array(lines, int))


def _as_categorical(column: pa.ChunkedArray) -> pd.Categorical:
    return column.to_pandas().array
