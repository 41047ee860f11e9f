"""Parquet and Excel files, each through its library."""

from __future__ import annotations

import csv
import datetime
import io

import pandas as pd

from bnscore.errors import BnscoreError, listing, option, suggestion, warn
from bnscore.files import PathLike, read_bytes
from bnscore.reading.labels import label_of


def read_parquet(path: PathLike) -> pd.DataFrame:
    content = io.BytesIO(read_bytes(path))
    try:
        return pd.read_parquet(content, dtype_backend="numpy_nullable").reset_index(drop=True)
    except (OSError, ValueError, NotImplementedError) as error:
        raise BnscoreError(f"Cannot read {path} as Parquet: {error}") from None


def read_sheet(path: PathLike, sheet: str | None) -> str:
    """One sheet as comma-separated text, a line a row, so that its table is found as any other."""
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    try:
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
        pages = {page.title: page for page in book.worksheets}
        for page in pages.values():
            page.reset_dimensions()  # some writers record a wrong size
        filled = [name for name, page in pages.items() if any(map(any, page.values))]
        chosen = sheet if sheet is not None else next(iter(filled or pages))
        rows = list(pages[chosen].values) if chosen in pages else None
    except Exception as error:  # openpyxl passes on whatever zip and XML raise
        raise BnscoreError(f"Cannot read {path} as an Excel workbook: {error}") from None
    if rows is None:
        raise BnscoreError(f"{path} has no sheet {sheet!r}. {suggestion(str(sheet), pages)}")
    if sheet is None and len(filled) > 1:
        warn(
            f"{path}: read the sheet {chosen!r} and left out {listing(filled[1:])}. "
            f"Choose one with {option('sheet')}."
        )
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_cell_text(cell) for cell in row] + [""] * (width - len(row)) for row in rows
    )
    return text.getvalue()


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return "" if cell is None else label_of(cell)
