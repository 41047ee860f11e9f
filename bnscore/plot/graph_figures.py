"""Pictures of graphs: one graph, two graphs' differences, and edges with their probabilities.

Each takes `focus`: a variable to show alone with its parents, its children and their other parents.
In a series it is shown with just its own edges, and `fold` chooses between a band for each step and
one graph with the lags on its edges.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.names import edges_naturally, match_name, naturally
from bnscore.core.phrases import counted, listing, option
from bnscore.core.series import Series
from bnscore.fit.distance import edge_marks
from bnscore.formats.graph_files import GraphLike, load_graph
from bnscore.graph.constraints import CONFIDENT, Direction
from bnscore.graph.dag import CPDAG, DAG
from bnscore.graph.equivalence import compelled_edges
from bnscore.graph.knowledge import tiers_in
from bnscore.graph.text import Edge
from bnscore.plot.graph_bands import Bands
from bnscore.plot.graph_layout import check_size
from bnscore.plot.graph_marks import Drawing, Head, Key, Pen, Stroke
from bnscore.plot.graph_painting import paint
from bnscore.plot.signed_edges import THINNEST_SURE, with_influences
from bnscore.plot.style import BLUE, GREY, INK, ORANGE, RED, Picture
from bnscore.posterior.edge_probabilities import EdgeProbabilities
from bnscore.posterior.posterior_result import EdgePosterior
from bnscore.posterior.shaped_directions import CLEAR_DIRECTION, shaped_directions
from bnscore.structure.search_result import SearchResult
from bnscore.validation.explain_result import GraphExplanation

SURE = 0.99  # from this probability up, an edge's width shows its strength
THINNEST = 0.5
# Past either of these, a series is folded unless the user says otherwise.
MAX_UNFOLDED_EDGES = 20
MAX_UNFOLDED_COLUMNS = 5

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
LEANING = Head("direction not identified", is_filled=False)
CLEAR = Head(f"direction {CLEAR_DIRECTION:.0%} sure or more")
UNCLEAR = Head("direction in doubt", is_filled=False)
SHAPED = Head("may rest on functional form alone", is_filled=False, collar="ring")
TIME = Head("direction given by time")
BY_DIRECTION = {
    Direction.FIXED: FIXED,
    Direction.UNSURE: UNCLEAR,
    Direction.REVERSIBLE: REVERSIBLE,
    Direction.IMPOSED: Head("direction imposed by constraints", collar="bar"),
    Direction.MODEL: Head("direction imposed by the model", collar="two bars"),
    Direction.IMPLIED: Head("direction implied by imposed ones", collar="ring"),
    Direction.TIME: TIME,
    Direction.TESTED: Head("direction settled by experiment", collar="arrow"),
}
HEADS = list(
    dict.fromkeys([CLEAR, UNCLEAR, SHAPED, LEANING, *BY_DIRECTION.values()])
)  # in the legend's order
PENS = [SHARED, ONLY_HERE, ONLY_THERE, TURNED, LIKELY, DOUBTFUL, COSTS]


def graph(
    result: GraphLike,
    *,
    against: GraphLike | None = None,
    focus: str | None = None,
    fold: bool | None = None,
) -> Picture:
    """With `against`, the differences from another graph, as `shd` counts them."""
    drawn = load_graph(result)
    if against is not None:
        if fold:
            raise BnscoreError(
                f"Differences are drawn step by step. Give no {option('fold', True)}."
            )
        return paint(_differences(drawn, load_graph(against), focus))
    series = _series_of(drawn)
    if focus is None:  # before the directions, which are slow to find in a huge graph
        check_size(len(drawn.nodes) - len(series.lagged(drawn.nodes)), len(_edges(drawn)))
    heads = _heads(result, drawn)
    strokes = [Stroke(edge, PLAIN, head) for edge, head in heads.items()]
    posterior = result.probabilities if isinstance(result, SearchResult) else None
    if posterior is not None:  # only an edge in doubt has its probability written on it
        adjacency = (posterior.matrix + posterior.matrix.T).round(2)
        strokes = [
            s
            if adjacency.loc[s.edge] >= CONFIDENT
            else _probable_stroke(s.edge, s.head, adjacency.loc[s.edge])
            for s in strokes
        ]
    tiers = result.tiers if isinstance(result, SearchResult) else []
    drawing = _drawing(drawn.nodes, strokes, focus, tiers, series, fold)
    if posterior is not None and not posterior.converged:
        caption = "The run was too short to tell the probabilities well."
        drawing = replace(drawing, captions=[*drawing.captions, caption])
    sure = [stroke.edge for stroke in drawing.strokes if not stroke.label]
    return paint(with_influences(drawing, result, by_width=sure))


def _heads(result: GraphLike, drawn: DAG | CPDAG) -> Mapping[Edge, Head | None]:
    if isinstance(drawn, CPDAG):
        return {edge: FIXED if edge in drawn.directed else None for edge in _edges(drawn)}
    if isinstance(result, SearchResult):  # a search knows its constraints
        heads = {edge: BY_DIRECTION[kind] for edge, kind in result.directions.items()}
    else:
        series = _series_of(drawn)
        by_time = [edge for edge in drawn.edges if series.split(edge[0]).lag]
        fixed = compelled_edges(drawn.edges, by_time)
        heads = {edge: FIXED if edge in fixed else REVERSIBLE for edge in drawn.edges}
        heads |= dict.fromkeys(by_time, TIME)
    if not drawn.annotations.favours_directions:
        return heads
    return {edge: LEANING if head == REVERSIBLE else head for edge, head in heads.items()}


def probable_edges(
    result: EdgeProbabilities,
    *,
    threshold: float = 0.5,
    focus: str | None = None,
    fold: bool | None = None,
) -> Picture:
    """The consensus graph, so that the picture has no cycle and agrees with what `-o` writes."""
    matrix = result.matrix
    forced = result.forced_directions(result.table)
    shaped = []
    if isinstance(result, EdgePosterior):
        shaped = shaped_directions(result, result.best.fit, threshold)
    strokes = []
    consensus = result.consensus(threshold)
    for edge in edges_naturally(consensus.edges):
        adjacency = min(1.0, matrix.loc[edge] + matrix.loc[edge[::-1]])
        if edge in forced:
            head = BY_DIRECTION[forced[edge]]
        elif edge in shaped:
            head = SHAPED
        else:
            head = CLEAR if matrix.loc[edge] / adjacency >= CLEAR_DIRECTION else UNCLEAR
        strokes.append(_probable_stroke(edge, head, round(adjacency, 2)))
    series = _series_of(consensus)
    drawing = _drawing(matrix.index.tolist(), strokes, focus, result.tiers, series, fold)
    caption = f"Links are drawn where their {result.meaning}, P, is above {threshold:g}."
    sure = [stroke.edge for stroke in drawing.strokes if not stroke.label]
    if sure and drawing.shows_lags:
        caption += f" A full, thick line has a P of {SURE} or more."
    elif sure:
        caption += f" Where a full, thick line gives no P, it is {SURE} or more."
    drawing = replace(drawing, captions=[*drawing.captions, caption])
    return paint(with_influences(drawing, result, by_width=sure, threshold=threshold))


def _probable_stroke(edge: Edge, head: Head | None, probability: float) -> Stroke:
    """A link in doubt is thinner than any surer one, however strong it may be."""
    if probability >= SURE:
        return Stroke(edge, PLAIN._replace(width=THINNEST_SURE), head)
    pen = LIKELY if probability >= CONFIDENT else DOUBTFUL
    width = THINNEST + (LIKELY.width - THINNEST) * probability**2
    return Stroke(edge, pen._replace(width=width), head, f"P {probability:.2f}")


def strengths(
    result: GraphExplanation, *, focus: str | None = None, fold: bool | None = None
) -> Picture:
    edges = result.edges
    weights = np.log1p(edges["loss"].clip(0, 1e300))
    strokes = []
    for (a, b, loss), share in zip(edges.to_numpy(), weights / (weights.max() or 1), strict=True):
        pen = PLAIN._replace(width=COSTS.width + 2.8 * share) if loss > 0 else COSTS
        label = f"Δ {loss:.{int(abs(loss) < 100)}f}".replace("-", "−")
        strokes.append(Stroke((a, b), pen, ARROW, label))
    nodes = result.graph.nodes
    tiers = tiers_in(result.summary().settings, nodes)
    drawing = _drawing(nodes, strokes, focus, tiers, _series_of(result.scored.graph), fold)
    marks = "Widths" if drawing.shows_lags else "Δ and the line's width"
    caption = f"{marks} show what {result.scored.method} loses without the edge."
    if drawing.strokes:
        drawing = replace(drawing, captions=[*drawing.captions, caption])
    return paint(with_influences(drawing, result.scored, by_width=()))


def _series_of(drawn: DAG | CPDAG) -> Series:
    return (drawn.annotations.series if isinstance(drawn, DAG) else None) or Series()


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
    series = _series_of(drawn)
    drawing = _drawing(sorted({*drawn.nodes, *other.nodes}), strokes, focus, (), series, fold=False)
    n_differing = sum(stroke.pen != SHARED for stroke in drawing.strokes)
    caption = (
        f"{n_differing} of {len(drawing.strokes)} edges differ between the equivalence classes. "
        "The differences are untested: graphs that are learned apart differ by chance too. To "
        "test them, use compare_groups."
    )
    return replace(drawing, captions=[*drawing.captions, caption])


def _drawing(
    nodes: Sequence[str],
    strokes: Sequence[Stroke],
    focus: str | None,
    tiers: Sequence[Sequence[str]],
    series: Series,
    fold: bool | None,
) -> Drawing:
    """What is in focus, in its tiers or its steps, with a legend of just that."""
    if fold and not series.lags:
        raise BnscoreError(
            f"{option('fold', True)} is for a graph that was fitted with {option('lags')}."
        )
    captions: list[str] = []
    every_node = set(nodes)
    if focus is not None:
        focus = match_name(focus, nodes, "The focus is")
        nodes, strokes, captions = _in_focus(focus, nodes, strokes, series)
    in_use = {focus, *(name for stroke in strokes for name in stroke.edge)}
    nodes = [name for name in nodes if name in in_use or not series.split(name).lag]
    check_size(len(nodes), len(strokes))
    variables = _variables(nodes, series)
    captions += _on_changes(variables, series)
    if fold is None:
        fold = bool(series.lags) and _outgrows_page(strokes)
    has_steps = series.lags and not fold
    bands = Bands.of_steps(naturally(nodes)) if has_steps else Bands.of_tiers(tiers, variables)
    keys = _keys(strokes)
    return Drawing(
        nodes,
        strokes,
        keys,
        captions,
        bands=bands,
        focus=focus,
        shows_lags=fold,
        left_out=every_node - set(nodes),
    )


def _in_focus(
    focus: str, nodes: Sequence[str], strokes: Sequence[Stroke], series: Series
) -> tuple[list[str], list[Stroke], list[str]]:
    """The nodes and strokes that are left, and any caption on the rest."""
    if series.lags:  # the blankets of all its steps would take in nearly everything
        variable = series.split(focus).variable
        own = [stroke for stroke in strokes if variable in _variables(stroke.edge, series)]
        shown = {focus, *(name for stroke in own for name in stroke.edge)}
        return naturally(shown), own, [f"Only the edges to and from {variable} are drawn."]
    shown = _neighbourhood(focus, strokes)
    captions = []
    if n_left_out := len(nodes) - len(shown):
        others = counted(n_left_out, "variable")
        captions.append(f"The neighbourhood of {focus}, without {others} beyond it.")
    among = [stroke for stroke in strokes if shown.issuperset(stroke.edge)]
    return naturally(shown), among, captions


def _variables(nodes: Iterable[str], series: Series) -> list[str]:
    """Each once, however many of its steps are nodes."""
    return naturally({series.split(name).variable for name in nodes})


def _on_changes(variables: Sequence[str], series: Series) -> list[str]:
    changes = [name for name in variables if name in series.differences]
    levels = [name for name in variables if name not in series.differences]
    if not changes:
        return []
    if len(changes) <= len(levels):
        return [f"These are changes since the step before: {listing(changes, 12)}."]
    but = f" but {listing(levels, 12)}" if levels else ""
    return [f"All variables{but} are changes since the step before."]


def _outgrows_page(strokes: Sequence[Stroke]) -> bool:
    if len(strokes) > MAX_UNFOLDED_EDGES:
        return True
    boxes = {name: (0.0, 0.0) for stroke in strokes for name in stroke.edge}
    columns = Bands.of_steps(list(boxes)).ranks(boxes, [stroke.edge for stroke in strokes])
    return len(set(columns.values())) > MAX_UNFOLDED_COLUMNS


def _neighbourhood(focus: str, strokes: Sequence[Stroke]) -> set[str]:
    """The variable, with its Markov blanket."""
    arrows = [stroke.edge for stroke in strokes if stroke.head]
    children = {child for parent, child in arrows if parent == focus}
    adjacent = {name for stroke in strokes if focus in stroke.edge for name in stroke.edge}
    return {focus, *adjacent, *(parent for parent, child in arrows if child in children)}


def _keys(strokes: Sequence[Stroke]) -> list[Key]:
    heads = {stroke.head for stroke in strokes}
    meanings = {stroke.pen.meaning for stroke in strokes}
    drawn = [head for head in HEADS if head in heads]
    if TIME in heads and (alike := {CLEAR, FIXED} & heads):  # one mark has one key
        drawn.remove(TIME)
        drawn = [h._replace(meaning=f"{h.meaning}, or by time") if h in alike else h for h in drawn]
    if UNCLEAR in heads and (alike := {LEANING, REVERSIBLE} & heads):
        drawn.remove(UNCLEAR)
        drawn = [
            h._replace(meaning=f"{h.meaning}, or in doubt") if h in alike else h for h in drawn
        ]
    keys = [Key(head.meaning, PLAIN, head) for head in drawn]
    if None in heads and "" in meanings:
        keys.append(Key(REVERSIBLE.meaning, PLAIN))
    return keys + [Key(pen.meaning, pen) for pen in PENS if pen.meaning in meanings]
