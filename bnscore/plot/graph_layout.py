"""Places a graph's nodes and edges, with the Graphviz that pygraphviz carries. Units are points."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import networkx
import numpy as np
import pygraphviz
from matplotlib.bezier import BezierSegment

from bnscore.core.errors import BnscoreError
from bnscore.graph.text import Edge
from bnscore.plot.graph_bands import Bands, estimate_layers

MAX_NODES = 500
MAX_EDGES = 1_000
PAGE = (470.0, 600.0)  # the width and the height that a paper has for a figure
# Past any of these limits, springs replace the layers.
MIN_ZOOM = 0.6  # at which layers would fit the page
MAX_EDGES_PER_NODE = 2.2  # in more than FEW_NODES; the layers would be a tangle
FEW_NODES = 12
MAX_LAYER_CROSSINGS = 4_000  # it would be too slow
MAX_LAYER_WIDTH = 60  # it would be a thin strip
SPRINGS_PER_NODE = 1.8
MAX_ROUTED = 300  # edges that are led round the nodes; more are straight
ROOM_PER_NODE = 3.0  # among springs, times its box, if a page has no more
TALLNESS = 1.15
HEAD_LENGTH = 8
BAND_PADDING = 7
TRACE_STEP = 2  # between the points that stand for a curve
SPACING = 8  # between nodes that have no edges
POINTS_PER_INCH = 72

Boxes = Mapping[str, tuple[float, float]]  # the width and height of each node
LabelSizes = Sequence[tuple[float, float] | None]  # those of each edge's label, if it has one


class Route(NamedTuple):
    curve: np.ndarray  # the control points of cubic Béziers
    tip: np.ndarray  # of the arrowhead, just past the curve's end

    def trace(self) -> np.ndarray:
        """Points all along the curve."""
        pieces = []
        for start in range(0, len(self.curve) - 1, 3):
            controls = self.curve[start : start + 4]
            length = np.hypot(*np.diff(controls, axis=0).T).sum()
            shares = np.linspace(0, 1, 2 + int(length / TRACE_STEP))
            pieces.append(BezierSegment(controls)(shares))
        return np.vstack(pieces)


class Band(NamedTuple):
    label: str
    low: float  # along the layout's direction
    high: float


class Layout(NamedTuple):
    width: float
    bottom: float
    top: float
    centres: dict[str, np.ndarray]
    routes: list[Route]
    bands: Sequence[Band] = ()
    direction: str = "down"
    has_springs: bool = False

    def shifted(self, by: np.ndarray) -> Layout:
        return self._replace(
            centres={name: centre + by for name, centre in self.centres.items()},
            routes=[Route(route.curve + by, route.tip + by) for route in self.routes],
        )


def check_size(n_nodes: int, n_edges: int) -> None:
    if n_nodes > MAX_NODES or n_edges > MAX_EDGES:
        raise BnscoreError(
            f"A graph of {n_nodes:,} nodes and {n_edges:,} edges is too large to draw; the limits "
            f"are {MAX_NODES:,} and {MAX_EDGES:,}. Write it as GraphML for a graph viewer."
        )


def lay_out(
    boxes: Boxes,
    edges: Sequence[Edge],
    labels: LabelSizes,
    bands: Bands | None = None,
    strengths: Sequence[float] | None = None,
) -> Layout:
    """Place the nodes in their bands, or else those that have edges above the isolated ones."""
    if bands:
        ranks = bands.ranks(boxes, edges)
        if _suits_layers(ranks, edges, labels):
            return _with_bands(
                _in_layers(boxes, edges, labels, ranks, bands.direction), boxes, bands
            )
    endpoints = {node for edge in edges for node in edge}
    linked = {name: box for name, box in boxes.items() if name in endpoints}
    isolated = {name: box for name, box in boxes.items() if name not in endpoints}
    if not edges:
        return _add_rows(Layout(width=0, bottom=0, top=0, centres={}, routes=[]), isolated, 0.0)
    is_dense = len(linked) > FEW_NODES and len(edges) > MAX_EDGES_PER_NODE * len(linked)
    layouts = []
    if not is_dense and _suits_layers(estimate_layers(edges), edges, labels):
        layouts.append(_in_layers(linked, edges, labels))
    if not layouts or _zoom(layouts[0]) < MIN_ZOOM:
        layouts.append(_by_springs(linked, edges, strengths or [1.0] * len(edges)))
    return _add_rows(max(layouts, key=_zoom), isolated, row_top=-2.0 * SPACING)


def lay_out_at(centres: Mapping[str, np.ndarray], boxes: Boxes, edges: Sequence[Edge]) -> Layout:
    """Nodes that have no place there stand in rows below the others."""
    known = {name: centres[name] for name in boxes if name in centres}
    if not known:
        raise BnscoreError("The graph given as layout has none of these variables.")
    left, bottom = np.min([centre - boxes[name] for name, centre in known.items()], axis=0)
    given = Layout(0, 0, 0, {name: at - (left, bottom) for name, at in known.items()}, [])
    others = {name: box for name, box in boxes.items() if name not in known}
    return _routed(_add_rows(given, others, row_top=-2.0 * SPACING).centres, boxes, edges)


def _zoom(layout: Layout) -> float:
    """That at which it fits a page."""
    return min(PAGE[0] / layout.width, PAGE[1] / (layout.top - layout.bottom))


def _by_springs(boxes: Boxes, edges: Sequence[Edge], strengths: Sequence[float]) -> Layout:
    """Strong edges are short, so that clusters show. The nodes are then spread over a page."""
    graph, ids = _graph_of(boxes)
    strongest = max(strengths) or 1
    for (tail, head), strength in _backbone(edges, strengths).items():
        graph.add_edge(ids[tail], ids[head], len=(0.25 + strength / strongest) ** -1.5)
    graph.graph_attr.update(pack="true")
    graph.layout("neato")
    places = np.array([_points(graph.get_node(ids[name]).attr["pos"])[0] for name in boxes])
    places -= places.mean(axis=0)
    places = places @ np.linalg.eigh(places.T @ places)[1].round(6)  # its long side is upright
    # Half-way to even spacing, since springs leave crowds and voids.
    evenly = (places.argsort(axis=0, kind="stable").argsort(axis=0) / len(places)) - 0.5
    shares = (places / np.ptp(places, axis=0).clip(1e-9) + evenly) / 2
    area = sum((width + SPACING) * (height + SPACING) for width, height in boxes.values())
    side = max(0.9 * PAGE[0], math.sqrt(ROOM_PER_NODE * area / TALLNESS))
    centres = dict(zip(boxes, shares * (side, TALLNESS * side), strict=True))
    return _routed(centres, boxes, edges, may_move=True)._replace(has_springs=True)


def _backbone(edges: Sequence[Edge], strengths: Sequence[float]) -> dict[Edge, float]:
    """The strongest, and those that hold the graph together. The rest would blur its clusters."""
    of_edges = dict(zip(edges, strengths, strict=True))
    whole = networkx.Graph([(*edge, {"weight": strength}) for edge, strength in of_edges.items()])
    least = sorted(strengths, reverse=True)[: int(SPRINGS_PER_NODE * len(whole))][-1]
    tree = networkx.maximum_spanning_tree(whole)
    return {edge: s for edge, s in of_edges.items() if s >= least or tree.has_edge(*edge)}


def _routed(
    centres: Mapping[str, np.ndarray],
    boxes: Boxes,
    edges: Sequence[Edge],
    *,
    may_move: bool = False,
) -> Layout:
    """Lead the edges between nodes that have their places. With `may_move`, none overlap."""
    graph, ids = _graph_of(boxes)
    for name, (x, y) in centres.items():
        graph.get_node(ids[name]).attr["pos"] = f"{x:.2f},{y:.2f}"
    for key, (tail, head) in enumerate(edges):
        graph.add_edge(ids[tail], ids[head], key=str(key))
    graph.graph_attr.update(overlap="vpsc" if may_move else "true", sep="+10", esep="+3")
    graph.graph_attr.update(splines="true" if len(edges) <= MAX_ROUTED else "line")
    with warnings.catch_warnings(action="ignore"):  # where nodes touch, edges are just straight
        graph.layout("nop")
    return _read_layout(graph, ids, len(edges))


def _with_bands(layout: Layout, boxes: Boxes, bands: Bands) -> Layout:
    """Each band reaches a little past its nodes."""
    along = 1 if bands.direction == "down" else 0
    placed = []
    for label, members in bands.members.items():
        middles = np.array([layout.centres[name][along] for name in members])
        reaches = np.array([boxes[name][along] / 2 + BAND_PADDING for name in members])
        placed.append(Band(label, (middles - reaches).min(), (middles + reaches).max()))
    # Graphviz's own bounds take in the chain that is not drawn.
    heights = [
        layout.centres[n][1] + side * box[1] / 2 for n, box in boxes.items() for side in (-1, 1)
    ]
    for route in layout.routes:
        trace = route.trace()[:, 1]
        heights += [trace.min() - BAND_PADDING, trace.max() + BAND_PADDING]
    return layout._replace(
        bottom=min(heights) - BAND_PADDING,
        top=max(heights) + BAND_PADDING,
        bands=placed,
        direction=bands.direction,
    )


def _add_rows(layout: Layout, boxes: Boxes, row_top: float) -> Layout:
    """Add the boxes from left to right, in rows that run down from the height `row_top`."""
    area = sum(box_width * box_height for box_width, box_height in boxes.values())
    max_row_width = max(layout.width, 300, math.sqrt(3 * area))
    centres = dict(layout.centres)
    width = layout.width
    bottom = 0.0
    left = 0.0
    for name, (box_width, box_height) in boxes.items():
        if left > 0 and left + box_width > max_row_width:
            left = 0
            row_top = bottom - SPACING
        centres[name] = np.array([left + box_width / 2, row_top - box_height / 2])
        width = max(width, left + box_width)
        bottom = min(bottom, row_top - box_height)
        left = left + box_width + SPACING
    return layout._replace(width=width, bottom=bottom, centres=centres)


def _graph_of(boxes: Boxes) -> tuple[pygraphviz.AGraph, dict[str, str]]:
    """With each node's id. Graphviz gets numbers, as a name could pass for markup."""
    ids = {name: f"n{index}" for index, name in enumerate(boxes)}
    graph = pygraphviz.AGraph(directed=True, strict=False)
    graph.node_attr.update(shape="box", fixedsize="true", label="")
    graph.edge_attr.update(arrowsize=HEAD_LENGTH / 10)
    for name, (width, height) in boxes.items():
        graph.add_node(ids[name], width=width / POINTS_PER_INCH, height=height / POINTS_PER_INCH)
    return graph, ids


def _in_layers(
    boxes: Boxes,
    edges: Sequence[Edge],
    labels: LabelSizes,
    ranks: Mapping[str, int] | None = None,
    direction: str = "down",
) -> Layout:
    graph, ids = _graph_of(boxes)
    graph.graph_attr.update(nodesep=0.2, nslimit=20, ranksep=0.38 if any(labels) else 0.5)
    graph.graph_attr.update(rankdir="TB" if direction == "down" else "LR")
    for key, ((tail, head), size) in enumerate(zip(edges, labels, strict=True)):
        room = {"label": _blank_label(size)} if size else {}
        if ranks and ranks[tail] > ranks[head]:  # it must not pull its ends out of their ranks
            graph.add_edge(ids[head], ids[tail], key=str(key), dir="back", **room)
        else:
            graph.add_edge(ids[tail], ids[head], key=str(key), **room)
    if ranks:
        _pin_ranks(graph, {ids[name]: rank for name, rank in ranks.items()})
    graph.layout("dot")
    return _read_layout(graph, ids, len(edges))


def _blank_label(size: tuple[float, float]) -> str:
    """Reserves space. Real text would have Graphviz look for fonts."""
    width, height = map(round, size)
    return f'<<table width="{width}" height="{height}" cellspacing="0"><tr><td></td></tr></table>>'


def _pin_ranks(graph: pygraphviz.AGraph, ranks: Mapping[str, int]) -> None:
    """Tie each rank's nodes to one link of a chain that is not drawn."""
    used = sorted(set(ranks.values()))
    for rank in used:
        graph.add_node(f"rank{rank}", width=0.01, height=0.01)
        members = [node for node in ranks if ranks[node] == rank]
        graph.add_subgraph([f"rank{rank}", *members], name=f"same{rank}", rank="same")
    for earlier, later in pairwise(used):
        graph.add_edge(f"rank{earlier}", f"rank{later}", key=f"chain{later}")


def _read_layout(graph: pygraphviz.AGraph, ids: Mapping[str, str], n_edges: int) -> Layout:
    """The positions that Graphviz chose, measured from the lower left corner."""
    origin, corner = _points(graph.graph_attr["bb"]).reshape(2, 2)
    centres = {name: _points(graph.get_node(ids[name]).attr["pos"])[0] - origin for name in ids}
    by_key = {edge.name: edge.attr for edge in graph.edges()}
    routes = []
    for key in range(n_edges):
        placed = by_key[str(key)]
        end, _, text = placed["pos"].partition(",")  # "e" or "s": the end that has the head
        points = _points(text) - origin
        curve = points[1:] if end == "e" else points[:0:-1]
        routes.append(Route(curve=curve, tip=points[0]))
    width, top = corner - origin
    return Layout(width=width, bottom=0, top=top, centres=centres, routes=routes)


def _points(text: str) -> np.ndarray:
    return np.array([point.split(",") for point in text.replace("\\\n", "").split()], float)


def _suits_layers(layer: Mapping[str, int], edges: Sequence[Edge], labels: LabelSizes) -> bool:
    """Whether a layered layout would be quick and not too wide.

    Its time grows with the number of layers that the edges cross.
    """
    crossings = sum(abs(layer[tail] - layer[head]) for tail, head in edges)
    if any(labels):  # labels get layers of their own
        crossings *= 2
    widest = max(Counter(layer.values()).values())
    return crossings <= MAX_LAYER_CROSSINGS and widest <= MAX_LAYER_WIDTH
