"""Places a graph's nodes and edges, with the Graphviz that pygraphviz carries. Units are points."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import networkx
import numpy as np
import pygraphviz

from bnscore.core.errors import BnscoreError
from bnscore.graph.text import Edge

MAX_NODES = 500
MAX_EDGES = 1_000
# Past either of these limits, a spring layout replaces the layered one.
MAX_LAYER_CROSSINGS = 4_000  # it would be too slow
MAX_LAYER_WIDTH = 60  # it would be a thin strip
ARROW_SIZE = 0.7
SPACING = 8  # between nodes that have no edges
POINTS_PER_INCH = 72
# Reserves space for "0.00". Real text would have Graphviz look for fonts.
_BLANK_LABEL = '<<table width="26" height="11" cellspacing="0"><tr><td></td></tr></table>>'

Boxes = Mapping[str, tuple[float, float]]  # the width and height of each node


class Route(NamedTuple):
    curve: np.ndarray  # the control points of cubic Béziers
    tip: np.ndarray  # of the arrowhead, just past the curve's end
    label_at: np.ndarray | None


class Layout(NamedTuple):
    width: float
    bottom: float
    top: float
    centres: dict[str, np.ndarray]
    routes: list[Route]


def check_size(n_nodes: int, n_edges: int) -> None:
    if n_nodes > MAX_NODES or n_edges > MAX_EDGES:
        raise BnscoreError(
            f"A graph of {n_nodes:,} nodes and {n_edges:,} edges is too large to draw; the limits "
            f"are {MAX_NODES:,} and {MAX_EDGES:,}. Write it as GraphML for a graph viewer."
        )


def lay_out(boxes: Boxes, edges: Sequence[Edge], labelled: bool) -> Layout:
    """Place the nodes that have edges, and below them the isolated ones."""
    endpoints = {node for edge in edges for node in edge}
    linked = {name: box for name, box in boxes.items() if name in endpoints}
    isolated = {name: box for name, box in boxes.items() if name not in endpoints}
    if edges:
        return _add_rows(_arrange(linked, edges, labelled), isolated, row_top=-2.0 * SPACING)
    empty = Layout(width=0, bottom=0, top=0, centres={}, routes=[])
    return _add_rows(empty, isolated, row_top=0.0)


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


def _arrange(boxes: Boxes, edges: Sequence[Edge], labelled: bool) -> Layout:
    """Lay out nodes that all have edges. Graphviz gets numbers, as a name could pass for markup."""
    ids = {name: f"n{index}" for index, name in enumerate(boxes)}
    graph = pygraphviz.AGraph(directed=True, strict=False, nodesep=0.16, nslimit=20)
    graph.graph_attr.update(ranksep=0.2 if labelled else 0.38)
    graph.node_attr.update(shape="box", fixedsize="true", label="")
    for name, (width, height) in boxes.items():
        graph.add_node(ids[name], width=width / POINTS_PER_INCH, height=height / POINTS_PER_INCH)
    label = {"label": _BLANK_LABEL} if labelled else {}
    for key, (tail, head) in enumerate(edges):
        graph.add_edge(ids[tail], ids[head], key=str(key), arrowsize=ARROW_SIZE, **label)
    if _suits_layers(edges, labelled):
        graph.layout("dot")
    else:
        graph.graph_attr.update(overlap="vpsc", sep="+14")
        graph.edge_attr.update(len=3)
        graph.layout("neato")
    return _read_layout(graph, ids, edges)


def _read_layout(graph: pygraphviz.AGraph, ids: Mapping[str, str], edges: Sequence[Edge]) -> Layout:
    """The positions that Graphviz chose, measured from the lower left corner."""
    origin, corner = _points(graph.graph_attr["bb"]).reshape(2, 2)
    centres = {name: _points(graph.get_node(ids[name]).attr["pos"])[0] - origin for name in ids}
    routes = []
    for key, (tail, head) in enumerate(edges):
        placed = graph.get_edge(ids[tail], ids[head], key=str(key)).attr
        points = _points(placed["pos"].removeprefix("e,")) - origin
        label_at = _points(placed["lp"])[0] - origin if placed.get("lp") else None
        routes.append(Route(curve=points[1:], tip=points[0], label_at=label_at))
    width, top = corner - origin
    return Layout(width=width, bottom=0, top=top, centres=centres, routes=routes)


def _points(text: str) -> np.ndarray:
    return np.array([point.split(",") for point in text.replace("\\\n", "").split()], float)


def _suits_layers(edges: Sequence[Edge], labelled: bool) -> bool:
    """Whether a layered layout would be quick and not too wide.

    Its time grows with the number of layers that the edges cross.
    """
    layer = _estimate_layers(edges)
    crossings = sum(abs(layer[tail] - layer[head]) for tail, head in edges)
    if labelled:  # labels get layers of their own
        crossings *= 2
    widest = max(Counter(layer.values()).values())
    return crossings <= MAX_LAYER_CROSSINGS and widest <= MAX_LAYER_WIDTH


def _estimate_layers(edges: Sequence[Edge]) -> dict[str, int]:
    """Roughly the layer that Graphviz would give each node."""
    # Reversing the back edges of a depth-first search breaks every cycle.
    postorder = networkx.dfs_postorder_nodes(networkx.DiGraph(edges))
    finished = {node: rank for rank, node in enumerate(postorder)}
    acyclic = networkx.DiGraph((a, b) if finished[a] > finished[b] else (b, a) for a, b in edges)
    generations = networkx.topological_generations(acyclic)
    layer = {node: depth for depth, nodes in enumerate(generations) for node in nodes}
    # A node with more children than parents moves down to just above its children.
    for node in sorted(layer, key=layer.__getitem__, reverse=True):
        if acyclic.out_degree(node) > acyclic.in_degree(node):
            layer[node] = min(layer[child] for child in acyclic[node]) - 1
    return layer
