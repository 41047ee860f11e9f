"""How results are shown. One `Summary` gives a result's text, notebook view and report."""

from __future__ import annotations

import html
import math
import numbers
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeGuard

import pandas as pd
from rich.cells import cell_len

from bnscore.core import drawing
from bnscore.core.errors import BnscoreError
from bnscore.core.names import naturally
from bnscore.core.phrases import printable
from bnscore.core.provenance import Provenance

if TYPE_CHECKING:
    from bnscore.plot.style import Picture

LINE_WIDTH = 96
MAX_ROWS_IN_REPR = 60


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are already text."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    is_numeric: list[bool]
    notes: tuple[str, ...] = ()  # on how to read it, below it

    @classmethod
    def of(
        cls,
        caption: str,
        header: Sequence[str],
        rows: Iterable[Sequence[object]],
        decimals: int = 3,
    ) -> TextTable:
        rows = list(rows)
        is_numeric = [any(_is_number(row[i]) for row in rows) for i in range(len(header))]
        cells = [[format_cell(cell, decimals) for cell in row] for row in rows]
        return cls(caption, [format_cell(name) for name in header], cells, is_numeric)

    @classmethod
    def of_frame(cls, caption: str, frame: pd.DataFrame, decimals: int = 3) -> TextTable:
        """A table of the frame's index and columns."""
        header = [str(name).replace("_", " ") for name in [frame.index.name or "", *frame.columns]]
        return cls.of(caption, header, frame.itertuples(name=None), decimals)

    @classmethod
    def of_columns(cls, caption: str, frame: pd.DataFrame, decimals: int = 3) -> TextTable:
        """A table of the frame's columns, without its index."""
        return cls.of(caption, list(frame), frame.itertuples(index=False, name=None), decimals)

    @classmethod
    def by_variable(cls, caption: str, frame: pd.DataFrame) -> TextTable:
        """A table of a frame that is indexed by variable, in the natural order of the names."""
        return cls.of_frame(caption, frame.loc[naturally(frame.index.tolist())])

    def text(self, max_rows: int | None) -> str:
        shown = [self.header, *self.rows[:max_rows]]
        widths = [max(cell_len(row[i]) for row in shown) for i in range(len(self.header))]
        lines = [self._line(row, widths) for row in shown]
        lines.insert(1, self._line(["-" * width for width in widths], widths))
        below = [
            self._hidden_rows_note(max_rows),
            *(textwrap.fill(n, LINE_WIDTH) for n in self.notes),
        ]
        return "\n".join(filter(None, [self.caption, *lines, *below]))

    def _line(self, row: list[str], widths: list[int]) -> str:
        cells = []
        for cell, width, is_numeric in zip(row, widths, self.is_numeric, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if is_numeric else cell + padding)
        return "  ".join(cells).rstrip()

    def html(self, max_rows: int | None) -> str:
        def line(tag: str, row: list[str]) -> str:
            cells = []
            for cell, is_numeric in zip(row, self.is_numeric, strict=True):
                alignment = "right" if is_numeric else "left"
                cells.append(f'<{tag} style="text-align:{alignment}">{_escape(cell)}</{tag}>')
            return f"<tr>{''.join(cells)}</tr>"

        caption = " ".join(filter(None, [self.caption, self._hidden_rows_note(max_rows)]))
        notes = "".join(f"<p>{_escape(note)}</p>" for note in self.notes)
        body = "".join(line("td", row) for row in self.rows[:max_rows])
        return (
            f"<table><caption>{_escape(caption)}</caption>"
            f"<thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table>{notes}"
        )

    def _hidden_rows_note(self, max_rows: int | None) -> str:
        hidden = len(self.rows) - len(self.rows[:max_rows])
        return f"({hidden:,} more rows are not shown)" if hidden else ""


@dataclass(frozen=True)
class Summary:
    """A title, the finding in plain words, tables, and notes on how to read them.

    Attributes:
        settings: the options that repeat the result.
        method: how it was found, which only a report tells.
    """

    title: str
    finding: Sequence[str] = ()
    tables: Sequence[TextTable] = ()
    notes: Sequence[str] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    method: Sequence[str] = ()

    def text(self, max_rows: int | None = None) -> str:
        def wrap(paragraph: str) -> str:
            return textwrap.fill(printable(paragraph), LINE_WIDTH, break_on_hyphens=False)

        tables = (table.text(max_rows) for table in self.tables if table.rows)
        return "\n\n".join(
            [wrap(self.title), *map(wrap, self.finding), *tables, *map(wrap, self.notes)]
        )

    def html(self, max_rows: int | None = None) -> str:
        def paragraphs(texts: Sequence[str]) -> str:
            return "".join(f"<p>{_escape(text)}</p>" for text in texts)

        tables = "".join(table.html(max_rows) for table in self.tables if table.rows)
        # These classes keep a notebook from reading $a_1$ as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_escape(self.title)}</b></p>'
            f"{paragraphs(self.finding)}{tables}{paragraphs(self.notes)}</div>"
        )


class Displayed(ABC):
    """A result that prints as tables, shows in a notebook, and draws itself."""

    provenance = Provenance({}, [])

    @abstractmethod
    def summary(self) -> Summary: ...

    def __str__(self) -> str:
        return self.summary().text()

    def __repr__(self) -> str:
        return self.summary().text(MAX_ROWS_IN_REPR)

    def _repr_html_(self) -> str | None:
        return self.summary().html(MAX_ROWS_IN_REPR)

    def _picture_html(self) -> str:
        try:
            return self.plot()._repr_html_()
        except BnscoreError:
            return ""

    def plot(self, kind: str | None = None, **options: object) -> Picture:
        """Draw the result as a Matplotlib figure. `kind` chooses among its figures.

        Args:
            ax: your own axes to draw on.
            labels: the name to show for some variables.
            groups: for a graph, sets of variables to colour alike: `{"mood": ["sad", "calm"]}`.
            layout: another result, or its figure, whose nodes' positions a graph is to take.
        """
        picture: Picture = drawing.draw(self, kind, **options)
        return picture


class Drawn(Displayed):
    """A result that a notebook shows as a picture, unless it is too large to draw."""

    def _repr_html_(self) -> str | None:
        return self._picture_html() or super()._repr_html_()


def format_cell(value: object, decimals: int = 3) -> str:
    if value is None:
        return ""
    if isinstance(value, tuple):
        # Alphabetical names or states are put in natural order. Any other order is deliberate.
        texts = list(map(format_cell, value))
        return ", ".join(naturally(texts) if texts == sorted(texts) else texts)
    return format_number(value, decimals) if _is_number(value) else printable(str(value))


def format_number(value: numbers.Real, decimals: int = 3) -> str:
    if isinstance(value, numbers.Integral) and abs(int(value)) < 10**12:
        return str(value)
    number = float(value)
    if math.isnan(number):
        return ""
    is_plain = number == 0 or 10**-decimals <= abs(number) < 1e12
    return f"{number:z.{decimals}f}" if is_plain else f"{number:.3g}"


def _is_number(value: object) -> TypeGuard[numbers.Real]:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _escape(text: str) -> str:
    return html.escape(printable(text)).replace("$", "<span>$</span>")
