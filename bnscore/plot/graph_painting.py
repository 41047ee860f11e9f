"""Paints a `Drawing`: its bands, edges, nodes, legend and captions. Units are points."""

from __future__ import annotations

import math
import textwrap
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from bnscore.core.names import naturally
from bnscore.core.phrases import printable
from bnscore.plot import look
from bnscore.plot.crowded_graphs import N_NUMBERED, thinned_out
from bnscore.plot.edge_labels import SIGN_SIZE, Place, place_labels
from bnscore.plot.folded_lags import folded
from bnscore.plot.graph_layout import (
    BAND_PADDING,
    HEAD_LENGTH,
    Boxes,
    LabelSizes,
    Layout,
    Route,
    lay_out,
    lay_out_at,
)
from bnscore.plot.graph_marks import Drawing, Head, Key, Pen, Stroke
from bnscore.plot.node_fills import fills_of
from bnscore.plot.proportions import KeepsProportions
from bnscore.plot.style import GREY, INK, Picture, label

FONT_SIZE = 10
SMALL = 8  # the font of all but the nodes' names
LINE_HEIGHT = 1.25  # in font sizes
MARGIN = 10
MIN_FOOTER_WIDTH = 360
KEY_HEIGHT = 14
KEY_LENGTH = 30
BAND_MARGIN = 22  # for a band's label
MAX_LABELS = 70  # with more edges than this, numbers are clutter
MAX_ABREAST = 3  # panels


def paint(drawing: Drawing) -> Picture:
    if drawing.shows_lags:
        drawing = folded(drawing)
    boxes = {name: _node_size(name, drawing) for name in naturally(drawing.nodes)}
    layout = _layout_of(drawing, boxes)
    is_crowded = layout.has_springs or len(drawing.strokes) > MAX_LABELS
    if is_crowded and not drawing.shows_lags:
        drawing = thinned_out(drawing)
    sizes = [_label_size(stroke.label) if stroke.label else None for stroke in drawing.strokes]
    places = place_labels(layout, boxes, sizes, drawing.strokes, keeps_all=drawing.shows_lags)
    fills, keys = fills_of(drawing)
    captions = [*drawing.captions, *_omissions(drawing, layout, places)]

    start, end = _extent(layout, boxes, places, sizes)
    if layout.bands and layout.direction == "down":
        start -= BAND_MARGIN
    has_titles = drawing.panels or (layout.bands and layout.direction == "right")
    top = layout.top + (BAND_MARGIN if has_titles else 0)
    panels = drawing.panels or {"": drawing}
    n_columns = math.ceil(math.sqrt(len(panels))) if len(panels) > MAX_ABREAST else len(panels)
    steps = np.array([end - start + BAND_MARGIN, layout.bottom - top - BAND_MARGIN])
    shifts = [steps * divmod(number, n_columns)[::-1] for number in range(len(panels))]
    end, lowest = end + (n_columns - 1) * steps[0], layout.bottom + shifts[-1][1]
    width = max(end - start, MIN_FOOTER_WIDTH if keys or captions else 0)
    left = (start + end - width) / 2
    footer = _Footer(keys, captions, width)

    picture, axes = _sheet(left, lowest - footer.height, width, top)
    picture.centres = layout.centres
    _paint_bands(axes, layout, left, width, top)
    for (title, panel), shift in zip(panels.items(), shifts, strict=True):
        shifted = layout.shifted(shift)
        for number in np.argsort([stroke.strength for stroke in panel.strokes], kind="stable"):
            stroke = panel.strokes[number]
            _paint_edge(axes, shifted.routes[number], stroke.pen, stroke.head)
        for number, place in places.items():
            _paint_label(axes, panel.strokes[number], place._replace(at=place.at + shift))
        _paint_nodes(axes, panel, shifted, boxes, fills)
        if title:
            x, y = np.add(shift, (start + BAND_PADDING, top - FONT_SIZE))
            axes.text(x, y, title, size=FONT_SIZE, weight="bold")
    footer.paint(axes, left, lowest)
    if look.current.get().ax:
        axes.add_artist(KeepsProportions(axes))
    return picture


def _layout_of(drawing: Drawing, boxes: Boxes) -> Layout:
    strokes = drawing.strokes
    edges = [stroke.edge for stroke in strokes]
    if centres := look.current.get().centres:
        return lay_out_at(centres, boxes, edges)
    has_room = drawing.shows_lags or len(strokes) <= MAX_LABELS
    sizes = [_label_size(s.label) if s.label and has_room else None for s in strokes]
    return lay_out(boxes, edges, sizes, drawing.bands, [stroke.strength for stroke in strokes])


def _sheet(left: float, bottom: float, width: float, top: float) -> tuple[Picture, Axes]:
    """Axes in whose units a point is a point, unless they are the user's."""
    picture = Picture(((width + 2 * MARGIN) / 72, (top - bottom + 2 * MARGIN) / 72))
    axes = look.current.get().ax or picture.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.set(xlim=(left - MARGIN, left + width + MARGIN), ylim=(bottom - MARGIN, top + MARGIN))
    axes.set_aspect("equal")
    return picture, axes


def _extent(
    layout: Layout, boxes: Boxes, places: Mapping[int, Place], sizes: LabelSizes
) -> tuple[float, float]:
    """That of the nodes, edges and labels, from left to right."""
    spans = [(layout.centres[name][0], width) for name, (width, _) in boxes.items()]
    spans += [(x, 0) for route in layout.routes for x in route.trace()[:, 0]]
    spans += [(place.at[0], (sizes[number] or SIGN_SIZE)[0]) for number, place in places.items()]
    start = min((x - width / 2 for x, width in spans), default=0)
    end = max((x + width / 2 for x, width in spans), default=0)
    return start - BAND_PADDING, end + BAND_PADDING


def _omissions(drawing: Drawing, layout: Layout, places: Mapping[int, Place]) -> list[str]:
    omissions = []
    lacks_room = (drawing.strokes[k].label and not place.fits_label for k, place in places.items())
    if any(lacks_room) and not (layout.has_springs and len(drawing.strokes) > N_NUMBERED):
        omissions.append("Numbers that have no clear place are left out.")
    if drawing.bands and not layout.bands and not look.current.get().centres:
        omissions.append("The graph is too large to lay out in bands.")
    return omissions


def _text_width(lines: Sequence[str], size: float, weight: str = "normal") -> float:
    font = FontProperties(size=size, weight=weight)
    with warnings.catch_warnings(action="ignore"):  # a missing glyph is reported on saving
        return max(
            text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines
        )


def _name_lines(name: str) -> list[str]:
    return textwrap.wrap(
        printable(look.current.get().shown(name)), 26, max_lines=4, placeholder="…"
    ) or [""]


def _small_lines(name: str, drawing: Drawing) -> list[str]:
    """Those under the name."""
    state = [f"({label(drawing.states[name])})"] if name in drawing.states else []
    return [*state, drawing.loops[name]] if name in drawing.loops else state


def _weight(name: str, drawing: Drawing) -> str:
    return "bold" if name in (drawing.focus, *drawing.marked) else "normal"


def _node_size(name: str, drawing: Drawing) -> tuple[float, float]:
    lines = _name_lines(name)
    width = _text_width(lines, FONT_SIZE, _weight(name, drawing))
    height = LINE_HEIGHT * FONT_SIZE * len(lines)
    if small := _small_lines(name, drawing):
        width = max(width, _text_width(small, SMALL))
        height += (SMALL + 2) * len(small) - 2
    return max(26, width + 14), height + 10


def _label_size(text: str) -> tuple[float, float]:
    lines = text.splitlines()
    return _text_width(lines, SMALL) + 3, LINE_HEIGHT * SMALL * len(lines) + 1


def _rounded(centre: np.ndarray, size: tuple[float, float], radius: float) -> FancyBboxPatch:
    corner = (centre[0] - size[0] / 2, centre[1] - size[1] / 2)
    return FancyBboxPatch(corner, *size, f"round,pad=0,rounding_size={radius}", zorder=2)


def _paint_nodes(
    axes: Axes, drawing: Drawing, layout: Layout, boxes: Boxes, fills: Mapping[str, str]
) -> None:
    for name, centre in layout.centres.items():
        is_focus = _weight(name, drawing) == "bold"
        box = _rounded(centre, boxes[name], 5)
        box.set(facecolor=fills[name])
        box.set(edgecolor=INK if is_focus else GREY, linewidth=1.8 if is_focus else 0.8)
        axes.add_artist(box)
        x, y = centre
        lowest = y - boxes[name][1] / 2 + 4.5
        for number, line in enumerate(reversed(_small_lines(name, drawing))):
            axes.text(x, lowest + (SMALL + 2) * number, line, size=SMALL, ha="center")
            y += SMALL / 2 + 1
        lines = _name_lines(name)
        axes.text(
            x,
            y,
            "\n".join(lines),
            size=FONT_SIZE,
            weight=_weight(name, drawing),
            ha="center",
            va="center_baseline" if len(lines) == 1 else "center",
        )


def _paint_bands(axes: Axes, layout: Layout, left: float, width: float, top: float) -> None:
    for text, low, high in layout.bands:
        if layout.direction == "down":
            band = Rectangle((left, low), width, high - low)
            x, y, rotation = left + BAND_MARGIN / 2, (low + high) / 2, 90
        else:
            band = Rectangle((low, layout.bottom), high - low, top - layout.bottom)
            x, y, rotation = (low + high) / 2, top - BAND_MARGIN / 2, 0
        band.set(facecolor="#fafafa", edgecolor="#cbd2d9", linewidth=0.6, zorder=0)
        axes.add_artist(band)
        axes.text(x, y, label(text), size=SMALL, rotation=rotation, ha="center", va="center")


def _paint_edge(axes: Axes, route: Route, pen: Pen, head: Head | None) -> None:
    curve = route.curve
    codes = [Path.MOVETO] + [Path.CURVE4] * (len(curve) - 1)
    line = Path(curve, codes) if head else Path([*curve, route.tip], [*codes, Path.LINETO])
    axes.add_artist(PathPatch(line, fill=False, ec=pen.color, ls=pen.dashes, lw=pen.width))
    if head:
        _paint_head(axes, curve[-1], route.tip, pen, head)


def _paint_head(axes: Axes, base: np.ndarray, tip: np.ndarray, pen: Pen, head: Head) -> None:
    along = (tip - base) / (math.hypot(*(tip - base)) or 1)
    across = np.array([along[1], -along[0]]) * (2.2 + 0.65 * pen.width)
    triangle = np.array([base + across, tip - along / 2, base - across])
    fill = pen.color if head.is_filled else "white"
    shapes: list[Polygon | Circle] = [Polygon(triangle, fc=fill)]
    if head.collar == "arrow":
        shapes.append(Polygon(triangle - 6 * along, fc=fill))
    elif head.collar == "ring":
        x, y = base - 3 * along
        shapes.append(Circle((x, y), 1.7 + pen.width / 4, fc="white"))
    for distance in {"bar": [2.5], "two bars": [2.5, 5]}.get(head.collar, []):
        middle = base - distance * along
        shapes.append(Polygon([middle + across, middle - across], closed=False))
    for shape in shapes:
        shape.set(edgecolor=pen.color, linewidth=0.9, zorder=1.5)
        axes.add_artist(shape)


def _paint_label(axes: Axes, stroke: Stroke, place: Place) -> None:
    if place.fits_label and stroke.label:
        backing = _rounded(place.at, _label_size(stroke.label), 3)
        backing.set(facecolor="white", edgecolor=stroke.pen.color, linewidth=0.4)
        axes.add_artist(backing)
        x, y = place.at
        axes.text(x, y - 0.6, stroke.label, size=SMALL - 0.5, ha="center", va="center")
    elif stroke.sign and place.is_off_nodes:
        _paint_sign(axes, place.at, stroke.sign, stroke.pen)


def _paint_sign(axes: Axes, at: np.ndarray, sign: str, pen: Pen) -> None:
    x, y = at
    axes.add_artist(Circle((x, y), SIGN_SIZE[0] / 2, fc="white", ec=pen.color, lw=0.5, zorder=2))
    axes.text(x, y - 2.5, sign, size=SMALL, weight="bold", ha="center")


class _Footer:
    """The legend, in as many columns as fit, and then the captions."""

    def __init__(self, keys: Sequence[Key], captions: Sequence[str], width: float) -> None:
        self._keys = keys
        widest = _text_width(["", *(key.meaning for key in keys)], SMALL)
        self._column_width = KEY_LENGTH + widest + 20
        n_columns = max(1, int((width + 14) // self._column_width))
        self._n_rows = math.ceil(len(keys) / n_columns)
        text = " ".join(map(printable, captions))
        letter = _text_width([text], SMALL) / len(text) if text else 1
        self._lines = textwrap.wrap(text, max(1, int(0.95 * width / letter)))
        self.height = self._n_rows * KEY_HEIGHT + len(self._lines) * LINE_HEIGHT * SMALL
        if self.height:
            self.height += MARGIN + 4

    def paint(self, axes: Axes, left: float, top: float) -> None:
        top -= MARGIN
        for number, key in enumerate(self._keys):
            column, row = divmod(number, self._n_rows)
            start = np.array([left + column * self._column_width, top - (row + 0.5) * KEY_HEIGHT])
            tip = start + np.array([KEY_LENGTH, 0])
            curve = np.linspace(start, tip - np.array([HEAD_LENGTH, 0]), 4)
            if key.fill:
                box = _rounded((start + tip) / 2, (KEY_LENGTH - 8, KEY_HEIGHT - 4), 3)
                box.set(facecolor=key.fill, edgecolor=GREY, linewidth=0.8)
                axes.add_artist(box)
            else:
                _paint_edge(axes, Route(curve, tip), key.pen, key.head)
            if key.sign:
                _paint_sign(axes, (start + tip) / 2, key.sign, key.pen)
            axes.text(tip[0] + 6, tip[1], key.meaning, size=SMALL, va="center_baseline")
        top -= self._n_rows * KEY_HEIGHT + 4
        for number, line in enumerate(self._lines, 1):
            axes.text(left, top - number * LINE_HEIGHT * SMALL, line, size=SMALL)
