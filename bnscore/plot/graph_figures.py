"""Pictures of graphs: one graph, two graphs' differences, and edges with their probabilities.

Each takes `focus`: a variable to show alone with its parents, its children and their other parents.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnscore.averaging.edge_probabilities import CONFIDENT, EdgeProbabilities
from bnscore.averaging.posterior_result import EdgePosterior
from bnscore.averaging.shaped_directions import CLEAR_DIRECTION, shaped_directions
from bnscore.checking.explain_result import GraphExplanation
from bnscore.core.names import edges_naturally, match_name, naturally
from bnscore.core.phrases import counted
from bnscore.fitting.distance import edge_marks
from bnscore.graph.constraints import Direction
from bnscore.graph.dag import CPDAG, DAG
from bnscore.graph.knowledge import tiers_in
from bnscore.graph.text import Edge
from bnscore.io.graphs.graph_files import GraphLike, load_graph
from bnscore.learning.search_result import SearchResult
from bnscore.plot.graph_bands import Bands
from bnscore.plot.graph_layout import check_size
from bnscore.plot.graph_marks import Drawing, Head, Key, Pen, Stroke
from bnscore.plot.graph_painting import paint
from bnscore.plot.signed_edges import THINNEST_SURE, with_influences
from bnscore.plot.style import BLUE, GREY, INK, ORANGE, RED, Picture

SURE = 0.99  # from this probability up, an edge's width shows its strength
THINNEST = 0.5

PLAIN = Pen("", INK)
SHARED = Pen("in both", GREY, width=0.8)
ONLY_HERE = Pen("only in this graph", BLUE, width=2.2)
ONLY_THERE = Pen("only in the other", RED, (0, (4, 2)), 1.6)
TURNED = Pen("turned, or fixed in only one", ORANGE, (0, (1, 1)), 2.2)
LIKELY = Pen(f"P from {CONFIDENT} to {SURE}", INK, width=1.0)
DOUBTFUL = Pen(f"P under {CONFIDENT}", INK, (0, (5, 2.5)), 0.7)
COSTS = Pen("costs more than it earns", INK, (0, (5, 2.5)), 0.7)

ARROW = Head("")
FIXED = Head("direction fixed")
REVERSIBLE = Head("reversible", is_filled=False)
LEANING = Head("open, whichever way it leans", is_filled=False)
CLEAR = Head(f"direction {CLEAR_DIRECTION:.0%} sure or more")
UNCLEAR = Head("direction in doubt", is_filled=False)
SHAPED = Head("open: may rest on shapes alone", is_filled=False, collar="ring")
BY_DIRECTION = {
    Direction.FIXED: FIXED,
    Direction.REVERSIBLE: REVERSIBLE,
    Direction.IMPOSED: Head("direction imposed by constraints", collar="bar"),
    Direction.MODEL: Head("direction imposed by the model", collar="two bars"),
    Direction.IMPLIED: Head("direction implied by imposed ones", collar="ring"),
    Direction.TIME: Head("direction given by time"),
    Direction.TESTED: Head("direction settled by experiment", collar="arrow"),
}
HEADS = [CLEAR, UNCLEAR, SHAPED, LEANING, *BY_DIRECTION.values()]  # in the legend's order
PENS = [SHARED, ONLY_HERE, ONLY_THERE, TURNED, LIKELY, DOUBTFUL, COSTS]


def graph(
    result: GraphLike, *, against: GraphLike | None = None, focus: str | None = None
) -> Picture:
    """With `against`, the differences from another graph, as `shd` counts them."""
    drawn = load_graph(result)
    if against is not None:
        return paint(_differences(drawn, load_graph(against), focus))
    if focus is None:  # before the directions, which are slow to find in a huge graph
        check_size(len(drawn.nodes), len(_edges(drawn)))
    strokes = [Stroke(edge, PLAIN, head) for edge, head in _heads(result, drawn).items()]
    tiers = result.tiers if isinstance(result, SearchResult) else []
    drawing = _drawing(drawn.nodes, strokes, focus, tiers)
    return paint(with_influences(drawing, result, by_width=_edges(drawn)))


def _heads(result: GraphLike, drawn: DAG | CPDAG) -> Mapping[Edge, Head | None]:
    if isinstance(drawn, CPDAG):
        return {edge: FIXED if edge in drawn.directed else None for edge in _edges(drawn)}
    if isinstance(result, SearchResult):  # a search knows its constraints
        heads = {edge: BY_DIRECTION[kind] for edge, kind in result.directions.items()}
    else:
        fixed = set(drawn.cpdag().directed)
        heads = {edge: FIXED if edge in fixed else REVERSIBLE for edge in drawn.edges}
    if drawn.annotations.model == "tables":
        return heads
    return {edge: LEANING if head == REVERSIBLE else head for edge, head in heads.items()}


def probable_edges(
    result: EdgeProbabilities, *, threshold: float = 0.5, focus: str | None = None
) -> Picture:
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
            head = BY_DIRECTION[forced[edge]]
        elif edge in shaped:
            head = SHAPED
        else:
            head = CLEAR if matrix.loc[edge] / adjacency >= CLEAR_DIRECTION else UNCLEAR
        strokes.append(_probable_stroke(edge, head, round(adjacency, 2)))
    drawing = _drawing(matrix.index.tolist(), strokes, focus, result.tiers)
    caption = f"Links are drawn where their {result.meaning}, P, is above {threshold:g}."
    sure = [stroke.edge for stroke in drawing.strokes if not stroke.label]
    if sure:
        caption += f" Where a full, thick line gives no P, it is {SURE} or more."
    drawing = replace(drawing, captions=[*drawing.captions, caption])
    return paint(with_influences(drawing, result, by_width=sure, threshold=threshold))


def _probable_stroke(edge: Edge, head: Head, probability: float) -> Stroke:
    """A link in doubt is thinner than any surer one, however strong it may be."""
    if probability >= SURE:
        return Stroke(edge, PLAIN._replace(width=THINNEST_SURE), head)
    pen = LIKELY if probability >= CONFIDENT else DOUBTFUL
    width = THINNEST + (LIKELY.width - THINNEST) * probability**2
    return Stroke(edge, pen._replace(width=width), head, f"P {probability:.2f}")


def strengths(result: GraphExplanation, *, focus: str | None = None) -> Picture:
    edges = result.edges
    weights = np.log1p(edges["loss"].clip(0, 1e300))
    strokes = []
    for (a, b, loss), share in zip(edges.to_numpy(), weights / (weights.max() or 1), strict=True):
        pen = PLAIN._replace(width=COSTS.width + 2.8 * share) if loss > 0 else COSTS
        label = f"Δ {loss:.{int(abs(loss) < 100)}f}".replace("-", "−")
        strokes.append(Stroke((a, b), pen, ARROW, label))
    nodes = result.graph.nodes
    drawing = _drawing(nodes, strokes, focus, tiers_in(result.summary().settings, nodes))
    caption = f"Δ and the line's width show what {result.scored.method} loses without the edge."
    if drawing.strokes:
        drawing = replace(drawing, captions=[*drawing.captions, caption])
    return paint(with_influences(drawing, result.scored, by_width=()))


def _edges(drawn: DAG | CPDAG) -> list[Edge]:
    return list(drawn.edges) if isinstance(drawn, DAG) else [*drawn.directed, *drawn.undirected]


def _differences(drawn: DAG | CPDAG, other: DAG | CPDAG, focus: str | None) -> Drawing:
    here = edge_marks(drawn)
    there = edge_marks(other)
    strokes = []
    for edge in _edges(drawn):
        pair = frozenset(edge)
        pen = ONLY_HERE if pair not in there else SHARED if here[pair] == there[pair] else TURNED
        strokes.append(Stroke(edge, pen, ARROW if here[pair] else None))
    for edge in _edges(other):
        if frozenset(edge) not in here:
            strokes.append(Stroke(edge, ONLY_THERE, ARROW if there[frozenset(edge)] else None))
    drawing = _drawing(sorted({*drawn.nodes, *other.nodes}), strokes, focus)
    n_differing = sum(stroke.pen != SHARED for stroke in drawing.strokes)
    caption = (
        f"{n_differing} of {len(drawing.strokes)} edges differ between the equivalence classes"
    )
    return replace(drawing, captions=[*drawing.captions, caption])


def _drawing(
    nodes: Sequence[str],
    strokes: Sequence[Stroke],
    focus: str | None,
    tiers: Sequence[Sequence[str]] = (),
) -> Drawing:
    """What is in focus, in its tiers, with a legend of just that."""
    captions = []
    if focus is not None:
        focus = match_name(focus, nodes, "The focus is")
        shown = _neighbourhood(focus, strokes)
        if n_left_out := len(nodes) - len(shown):
            others = counted(n_left_out, "variable")
            captions.append(f"The neighbourhood of {focus}, without {others} beyond it.")
        nodes = naturally(shown)
        strokes = [stroke for stroke in strokes if shown.issuperset(stroke.edge)]
    check_size(len(nodes), len(strokes))
    bands = Bands.of_tiers(tiers, naturally(nodes))
    return Drawing(nodes, strokes, _keys(strokes), captions, bands=bands, focus=focus)


def _neighbourhood(focus: str, strokes: Sequence[Stroke]) -> set[str]:
    """The variable, with its Markov blanket."""
    arrows = [stroke.edge for stroke in strokes if stroke.head]
    children = {child for parent, child in arrows if parent == focus}
    adjacent = {name for stroke in strokes if focus in stroke.edge for name in stroke.edge}
    return {focus, *adjacent, *(parent for parent, child in arrows if child in children)}


def _keys(strokes: Sequence[Stroke]) -> list[Key]:
    heads = {stroke.head for stroke in strokes}
    meanings = {stroke.pen.meaning for stroke in strokes}
    keys = [Key(head.meaning, PLAIN, head) for head in HEADS if head in heads]
    if None in heads and "" in meanings:
        keys.append(Key(REVERSIBLE.meaning, PLAIN))
    return keys + [Key(pen.meaning, pen) for pen in PENS if pen.meaning in meanings]
