"""A sheet of an Excel workbook as comma-separated text, so that its table is found as any other."""

from __future__ import annotations

import csv
import datetime
import io
import itertools
import warnings
from typing import TYPE_CHECKING

from bnscore.core.choices import Mark
from bnscore.core.errors import BnscoreError, notify
from bnscore.core.phrases import listing, option, suggestion
from bnscore.tables.labels import label_of
from bnscore.tables.numbers import proven_marks

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.cell import Cell
    from openpyxl.worksheet.worksheet import Worksheet

ENDINGS = (".xlsx", ".xlsm")


def read_sheet(content: bytes, source: str, sheet: str | None, mark: Mark | None) -> str:
    """The sheet as CSV text, with a line for each row."""
    title, with_formulas = _choose_sheet(_load(content, source, read_only=True), source, sheet)
    worksheet = _load(content, source, data_only=True)[title]
    _refuse_unsaved_formulas(worksheet, with_formulas, source)
    rows = _values(worksheet, source)
    _fill_merged_cells(worksheet, rows)
    text = io.StringIO()
    columns = [_texts(cells, mark) for cells in zip(*rows, strict=True)]
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue()


def _load(content: bytes, source: str, **options: bool) -> Workbook:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # it warns of styles that it drops
            return openpyxl.load_workbook(io.BytesIO(content), keep_links=False, **options)
    except Exception as error:  # openpyxl passes on whatever zip and XML raise
        raise BnscoreError(f"Cannot read {source} as an Excel workbook: {error}") from None


def _choose_sheet(book: Workbook, source: str, sheet: str | None) -> tuple[str, Worksheet]:
    """The title and contents of `sheet`, or of the first that is visible and holds something."""
    worksheets = {worksheet.title: worksheet for worksheet in book.worksheets}
    for worksheet in worksheets.values():
        worksheet.reset_dimensions()  # some writers record a wrong size
    if sheet is not None:
        if sheet not in worksheets:
            hint = suggestion(str(sheet), worksheets)
            raise BnscoreError(f"{source} has no sheet {sheet!r}. {hint}")
        return sheet, worksheets[sheet]
    filled = [name for name, worksheet in worksheets.items() if any(map(any, worksheet.values))]
    chosen, *others = sorted(
        filled or worksheets, key=lambda name: worksheets[name].sheet_state != "visible"
    )
    if others and filled:
        notify(
            f"{source}: read the sheet {chosen!r} and left out {listing(others)}. "
            f"Choose one with {option('sheet')}."
        )
    return chosen, worksheets[chosen]


def _refuse_unsaved_formulas(worksheet: Worksheet, with_formulas: Worksheet, source: str) -> None:
    for cell in itertools.chain.from_iterable(with_formulas.iter_rows()):
        if cell.data_type == "f":
            saved = worksheet.cell(cell.row, cell.column)
            if saved.value is None and saved.data_type == "n":  # an empty text is a value
                raise BnscoreError(
                    f"{source}: the cell {cell.coordinate} holds a formula whose value was never "
                    "saved. Open the file in a spreadsheet program, and save it again."
                )


def _values(worksheet: Worksheet, source: str) -> list[list[object]]:
    """The cells' values, row by row. An error, such as #DIV/0!, is a missing cell."""
    filled = [cell for cell in _stored_cells(worksheet) if cell.value is not None]
    last_row = max((cell.row for cell in filled), default=1)
    last_column = max((cell.column for cell in filled), default=1)
    rows: list[list[object]] = [[None] * last_column for _ in range(last_row)]
    for cell in filled:
        rows[cell.row - 1][cell.column - 1] = None if cell.data_type == "e" else cell.value
    if errors := [f"{cell.value} in {cell.coordinate}" for cell in filled if cell.data_type == "e"]:
        notify(f"{source}: cells that hold an error count as missing: {listing(errors, 3)}.")
    return rows


def _stored_cells(worksheet: Worksheet) -> list[Cell]:
    # Iterating over the sheet would create every empty cell up to the last formatted one.
    return list(worksheet._cells.values())  # noqa: SLF001 (openpyxl has no public way)


def _fill_merged_cells(worksheet: Worksheet, rows: list[list[object]]) -> None:
    """Copy a merged cell's value to all that it covers, unless it is a title across the table."""
    for area in worksheet.merged_cells.ranges:
        covered = rows[area.min_row - 1 : area.max_row]
        across = slice(area.min_col - 1, area.max_col)
        filled = [cell for row in covered for cell in row if cell is not None]
        if covered and covered[0][across] and (len(filled) > 1 or area.min_col == area.max_col):
            value = covered[0][across][0]
            for row in covered:
                row[across] = [value] * len(row[across])


def _texts(cells: tuple[object, ...], mark: Mark | None) -> list[str]:
    """A column's cells as text. Numbers get the decimal mark that it will be read with."""
    if mark is None and proven_marks({cell for cell in cells if isinstance(cell, str)}) == {","}:
        mark = ","
    has_times = any(isinstance(c, datetime.datetime) and c.time() != datetime.time() for c in cells)
    return ["" if cell is None else label_of(cell, mark, has_times=has_times) for cell in cells]
