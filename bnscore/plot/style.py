"""The colours, fonts and basic charts that give every figure one look.

Line style or shape carries each meaning, and colour only repeats it.
"""

from __future__ import annotations

import base64
import functools
import io
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from numpy.typing import ArrayLike

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import plain_number, printable
from bnscore.plot import look

INK = "#1f2933"
GREY = "#7b8794"
PALE = "#eef3f8"
# From Okabe and Ito's palette for colour-blind readers.
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
SERIES: list[dict[str, Any]] = [
    {"color": BLUE, "linestyle": "-", "marker": "o"},
    {"color": ORANGE, "linestyle": "--", "marker": "s"},
    {"color": GREEN, "linestyle": ":", "marker": "^"},
    {"color": INK, "linestyle": "-.", "marker": "D"},
]
LINES: list[dict[str, Any]] = [style | {"marker": ""} for style in SERIES]
BARS: list[dict[str, Any]] = [
    {"color": BLUE},
    {"color": ORANGE, "hatch": "////", "edgecolor": "white", "linewidth": 0},
    {"color": INK, "hatch": "....", "edgecolor": "white", "linewidth": 0},
    {"color": GREEN, "hatch": "xxxx", "edgecolor": "white", "linewidth": 0},
]

WIDTH = 6.4  # inches
MAX_LABEL_LENGTH = 32  # characters
MAX_BARS = 30
MAX_PIXELS = 4_500  # along a side

_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Microsoft YaHei",
    "Arial Unicode MS",
)
_NO_METADATA = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}


@functools.cache
def _fonts() -> list[str]:
    installed = font_manager.get_font_names()
    return ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed), "sans-serif"]


def house_style() -> AbstractContextManager[None]:
    settings: dict[Any, Any] = {
        "font.family": _fonts(),
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "bnscore",
        "pdf.fonttype": 42,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "axes.titleweight": "bold",
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-5, 9),
        "text.color": INK,
        "axes.labelcolor": INK,
        "legend.frameon": False,
        "lines.markersize": 4,
    }
    return matplotlib.rc_context(settings)


class Picture(Figure):
    """A figure that keeps the house style when it is saved, and shows without pyplot."""

    centres: Mapping[str, Any] | None = None  # of a graph's nodes, in points

    def savefig(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("dpi", min(200, MAX_PIXELS / max(self.get_size_inches())))
        with house_style():
            super().savefig(*arguments, **options)

    def render(self, format: str) -> bytes:
        """The file's content, the same on every run."""
        content = io.BytesIO()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.savefig(content, format=format, metadata=_NO_METADATA.get(format))
        if format != "svg" and any("Glyph" in str(warning.message) for warning in caught):
            warn("No installed font has some letters of the names, which show as boxes. Use SVG.")
        return content.getvalue()

    def _repr_html_(self) -> str:
        encoded = base64.b64encode(self.render("svg")).decode()
        return (
            f'<img style="max-width:100%" alt="figure" src="data:image/svg+xml;base64,{encoded}">'
        )


def canvas(size: tuple[float, float], **settings: Any) -> tuple[Picture, Axes]:
    """A figure of one panel. On the user's axes, the figure stays empty."""
    picture = Picture(size, layout="constrained")
    axes = look.current.get().ax or picture.add_subplot()
    axes.set(**settings)
    return picture, axes


def of_panels(size: tuple[float, float]) -> Picture:
    if look.current.get().ax:
        raise BnscoreError("This figure has several panels, so it takes no ax.")
    return Picture(size, layout="constrained")


def chart(title: str, x: str = "", y: str = "", height: float = 3.6) -> tuple[Picture, Axes]:
    return canvas((WIDTH, height), title=title, xlabel=x, ylabel=y)


def legend(picture: Picture, *entries: Any, loc: Any = "outside lower center", **more: Any) -> None:
    """Outside our own axes, and inside the user's."""
    if axes := look.current.get().ax:
        axes.legend(*entries)
    else:
        picture.legend(*entries, loc=loc, **more)


def bar_chart(
    title: str, x: str, names: Sequence[object], series: Mapping[str, ArrayLike]
) -> tuple[Picture, Axes]:
    """Horizontal bars with their values, a group for each name, the first at the top."""
    picture, axes = chart(title, x, height=1.3 + len(names) * (0.1 + 0.11 * len(series)))
    thickness = 0.8 / len(series)
    for number, (name, values) in enumerate(series.items()):
        positions = [row - 0.4 + thickness * (number + 0.5) for row in range(len(names))]
        bars = axes.barh(positions, values, thickness, label=name, **BARS[number])
        axes.bar_label(
            bars,
            fmt=lambda value: plain_number(value, 3),
            padding=2,
            fontsize=9 if len(series) == 1 else 7,
        )
    axes.set_yticks(range(len(names)), list(map(label, names)))
    axes.margins(x=0.12)
    axes.set_ylim(len(names) - 0.4, -0.6)
    if len(series) > 1:
        legend(picture, ncols=len(series))
    return picture, axes


def plain_numbers() -> FuncFormatter:
    """A formatter for logarithmic axes, whose default labels need mathtext, which is turned off."""
    return FuncFormatter(lambda value, _: f"{value:,.10g}".replace("-", "−"))


def label(name: object) -> str:
    """A name as the user has it shown, as printable text, cut short if it is long."""
    text = printable(look.current.get().shown(str(name)))
    return text if len(text) <= MAX_LABEL_LENGTH else f"{text[: MAX_LABEL_LENGTH - 1]}…"
