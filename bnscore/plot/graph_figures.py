"""Pictures of graphs: one graph, two graphs' differences, and edges with their probabilities."""

from __future__ import annotations

import math
import textwrap
import warnings
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from bnscore.averaging.edge_probabilities import EdgeProbabilities
from bnscore.averaging.posterior_result import EdgePosterior
from bnscore.averaging.shaped_directions import CLEAR_DIRECTION, shaped_directions
from bnscore.checking.explain_result import GraphExplanation
from bnscore.core.names import edges_naturally, naturally
from bnscore.core.phrases import printable
from bnscore.data.variable import Kind, Variable
from bnscore.fitting.distance import edge_marks
from bnscore.fitting.score_comparison import ScoreComparison
from bnscore.fitting.score_graph import GraphScore
from bnscore.graph.constraints import Direction
from bnscore.graph.dag import CPDAG, DAG
from bnscore.graph.text import Edge
from bnscore.inference.network import Network
from bnscore.io.graphs.graph_files import GraphLike, load_graph
from bnscore.learning.search_result import SearchResult
from bnscore.plot.graph_layout import Route, check_size, lay_out
from bnscore.plot.style import BLUE, GREEN, GREY, INK, ORANGE, PALE, RED, Picture

FONT_SIZE = 10
MARGIN = 10  # points


class Pen(NamedTuple):
    meaning: str
    color: str
    dashes: Any = "-"
    width: float = 1.2


class Stroke(NamedTuple):
    edge: Edge
    pen: Pen
    has_head: bool = True
    label: str = ""  # written beside the edge


FIXED = Pen("direction fixed", INK)
REVERSIBLE = Pen("reversible", BLUE, (0, (4, 2)))
IMPOSED = Pen("direction imposed by constraints", GREEN, (0, (6, 1.5, 1, 1.5)))
TESTED = Pen("direction settled by experiment", ORANGE, width=2.2)
BY_DIRECTION = {
    Direction.FIXED: FIXED,
    Direction.REVERSIBLE: REVERSIBLE,
    Direction.IMPOSED: IMPOSED,
    Direction.MODEL: Pen("direction imposed by the model", GREY, (0, (6, 1.5, 1, 1.5, 1, 1.5))),
    Direction.IMPLIED: Pen("direction implied by imposed ones", GREEN, (0, (1, 1.2))),
    Direction.TESTED: TESTED,
}
SHARED = Pen("in both", GREY, width=0.8)
ONLY_HERE = Pen("only in this graph", BLUE, width=2.2)
ONLY_THERE = Pen("only in the other", RED, (0, (4, 2)), 1.6)
TURNED = Pen("turned, or fixed in only one", ORANGE, (0, (1, 1)), 2.2)
CLEAR = FIXED._replace(meaning=f"direction {CLEAR_DIRECTION:.0%} sure or more")
UNCLEAR = REVERSIBLE._replace(meaning="direction in doubt")
SHAPED = Pen("open: may rest on shapes alone", BLUE, (0, (1, 1.2)))
LEANING = REVERSIBLE._replace(meaning="open, whichever way it leans")
EARNS = FIXED._replace(meaning="earns its place")
COSTS = Pen("costs more than it earns", RED, (0, (2, 2)))


def graph(result: GraphLike, *, against: GraphLike | None = None) -> Picture:
    """With `against`, the differences from another graph, as `shd` counts them."""
    drawn = load_graph(result)
    if against is not None:
        return _differences(drawn, load_graph(against))
    check_size(len(drawn.nodes), len(_edges(drawn)))
    if isinstance(result, SearchResult):  # a search knows its constraints
        pens = {edge: BY_DIRECTION[kind] for edge, kind in result.directions.items()}
    else:
        fixed = set((drawn if isinstance(drawn, CPDAG) else drawn.cpdag()).directed)
        pens = {edge: REVERSIBLE for edge in _edges(drawn) if edge not in fixed}
    legend = [pen for pen in BY_DIRECTION.values() if pen != FIXED and pen in pens.values()]
    if isinstance(drawn, DAG) and drawn.annotations.model != "tables":
        legend = [LEANING if pen == REVERSIBLE else pen for pen in legend]
    strokes = [
        Stroke(e, pens.get(e, FIXED), isinstance(drawn, DAG) or e not in pens)
        for e in _edges(drawn)
    ]
    numeric = [variable for variable in _variables(result) if not variable.is_discrete]
    kinds = {"counts" if variable.kind is Kind.COUNT else "continuous" for variable in numeric}
    is_mixed = 0 < len(numeric) < len(drawn.nodes)
    title = f"White nodes are {' or '.join(sorted(kinds))}" if is_mixed else ""
    legend = [FIXED, *legend] if legend or title else []
    return _paint(drawn.nodes, strokes, legend, title, white=[v.name for v in numeric])


def _variables(result: object) -> Collection[Variable]:
    if isinstance(result, GraphScore | ScoreComparison):
        return result.fit.data.variables
    return result.variables.values() if isinstance(result, Network) else ()


def probable_edges(result: EdgeProbabilities, *, threshold: float = 0.5) -> Picture:
    """The consensus graph, so that the picture has no cycle and agrees with what `-o` writes."""
    matrix = result.matrix
    forced = result.forced_directions(result.table)
    shaped = []
    if isinstance(result, EdgePosterior):
        shaped = shaped_directions(result, result.best.fit, threshold)
    strokes = []
    for edge in edges_naturally(result.consensus(threshold).edges):
        adjacency = min(1.0, matrix.loc[edge] + matrix.loc[edge[::-1]])
        if edge in forced:
            pen = BY_DIRECTION[forced[edge]]
        elif edge in shaped:
            pen = SHAPED
        else:
            pen = CLEAR if matrix.loc[edge] / adjacency >= CLEAR_DIRECTION else UNCLEAR
        strokes.append(_weighted(edge, pen, adjacency**2, f"{adjacency:.2f}"))
    reasons = {forced.get(stroke.edge) for stroke in strokes}
    legend = [CLEAR, UNCLEAR, *(pen for reason, pen in BY_DIRECTION.items() if reason in reasons)]
    if shaped:
        legend.append(SHAPED)
    title = f"Numbers: the {result.meaning} of a link, where above {threshold:g}"
    return _paint(result.matrix.index.tolist(), strokes, legend, title)


def strengths(result: GraphExplanation) -> Picture:
    edges = result.edges
    weights = np.log1p(edges["loss"].clip(0, 1e300))
    strokes = [
        _weighted(
            (a, b), EARNS if loss > 0 else COSTS, 2 * share, f"{loss:.{int(abs(loss) < 100)}f}"
        )
        for (a, b, loss), share in zip(
            edges.to_numpy(), weights / (weights.max() or 1), strict=True
        )
    ]
    title = f"Numbers: what {result.scored.method} loses without the edge"
    return _paint(result.graph.nodes, strokes, [EARNS, COSTS], title)


def _weighted(edge: Edge, pen: Pen, weight: float, label: str) -> Stroke:
    return Stroke(edge, pen._replace(width=0.5 + 1.4 * weight), label=label)


def _edges(drawn: DAG | CPDAG) -> list[Edge]:
    return list(drawn.edges) if isinstance(drawn, DAG) else [*drawn.directed, *drawn.undirected]


def _differences(drawn: DAG | CPDAG, other: DAG | CPDAG) -> Picture:
    here = edge_marks(drawn)
    there = edge_marks(other)
    strokes = []
    for edge in _edges(drawn):
        pair = frozenset(edge)
        pen = ONLY_HERE if pair not in there else SHARED if here[pair] == there[pair] else TURNED
        strokes.append(Stroke(edge, pen, bool(here[pair])))
    lacking = (edge for edge in _edges(other) if frozenset(edge) not in here)
    strokes += [Stroke(edge, ONLY_THERE, bool(there[frozenset(edge)])) for edge in lacking]
    title = f"{sum(stroke.pen != SHARED for stroke in strokes)} of {len(strokes)} edges differ"
    title += " between the equivalence classes"
    return _paint(
        sorted({*drawn.nodes, *other.nodes}),
        strokes,
        [SHARED, ONLY_HERE, ONLY_THERE, TURNED],
        title,
    )


def _paint(
    nodes: Sequence[str],
    strokes: list[Stroke],
    legend: list[Pen],
    title: str = "",
    white: Collection[str] = (),
) -> Picture:
    check_size(len(nodes), len(strokes))
    texts = {
        name: textwrap.wrap(printable(name), 24, max_lines=4, placeholder="…") or [""]
        for name in naturally(nodes)
    }
    boxes = {name: _box(lines) for name, lines in texts.items()}
    layout = lay_out(boxes, [s.edge for s in strokes], any(s.label for s in strokes))

    footer = 16 * math.ceil(len(legend) / 2)  # the legend has two columns
    if title:
        footer += 18
    width = max(layout.width, 300 if footer else 0) + 2 * MARGIN
    height = layout.top - layout.bottom + footer + 2 * MARGIN
    picture = Picture((width / 72, height / 72))
    axes = picture.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    left = (layout.width - width) / 2
    bottom = layout.bottom - footer - MARGIN
    axes.set(xlim=(left, left + width), ylim=(bottom, bottom + height))
    for stroke, route in zip(strokes, layout.routes, strict=True):
        _paint_edge(axes, stroke, route)
    for name, (x, y) in layout.centres.items():
        w, h = boxes[name]
        shape = "round,pad=0,rounding_size=5"
        axes.add_artist(
            FancyBboxPatch(
                (x - w / 2, y - h / 2),
                w,
                h,
                shape,
                fc="white" if name in white else PALE,
                ec=GREY,
                lw=0.8,
                zorder=2,
            )
        )
        axes.text(
            x,
            y,
            "\n".join(texts[name]),
            size=FONT_SIZE,
            ha="center",
            va="center_baseline" if len(texts[name]) == 1 else "center",
        )
    if legend:
        keys = [
            Line2D([], [], color=p.color, ls=p.dashes, lw=p.width, label=p.meaning) for p in legend
        ]
        picture.legend(
            handles=keys, loc="lower center", ncols=2, title=title, fontsize=8, title_fontsize=8
        )
    return picture


def _box(lines: list[str]) -> tuple[float, float]:
    font = FontProperties(size=FONT_SIZE)
    with warnings.catch_warnings(action="ignore"):  # a missing glyph is reported on saving
        width = max(
            text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines
        )
    return max(26, width + 14), 10 + 1.25 * FONT_SIZE * len(lines)


def _paint_edge(axes: Axes, stroke: Stroke, route: Route) -> None:
    pen = stroke.pen
    (curve, tip, label_at) = route
    codes = [Path.MOVETO] + [Path.CURVE4] * (len(curve) - 1)
    line = Path(curve, codes) if stroke.has_head else Path([*curve, tip], [*codes, Path.LINETO])
    axes.add_artist(PathPatch(line, fill=False, ec=pen.color, ls=pen.dashes, lw=pen.width))
    if stroke.has_head:
        across = (tip - curve[-1])[::-1] * np.array([0.4, -0.4])
        is_open = pen.meaning in (REVERSIBLE.meaning, UNCLEAR.meaning, SHAPED.meaning)
        fill = "white" if is_open else pen.color
        head = [curve[-1] + across, tip, curve[-1] - across]
        axes.add_artist(Polygon(head, fc=fill, ec=pen.color, lw=0.9))
    if label_at is not None:
        axes.text(label_at[0], label_at[1], stroke.label, size=8, ha="center", va="center")
