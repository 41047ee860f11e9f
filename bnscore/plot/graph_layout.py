"""Where a graph's nodes and edges go, by the Graphviz that pygraphviz carries. Units are points."""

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

MAX_NODES, MAX_EDGES = 500, 1_000
MAX_LAYER_CROSSINGS = 4_000  # past this, a layered layout is too slow, and springs take over;
WIDEST_LAYER = 60  # past this, it is a thin strip
ARROW_SIZE = 0.7
GAP = 8
# Room for "0.00". Real text would have Graphviz look for fonts.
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
    """The linked nodes, and under them the others in rows, at negative heights."""
    linked = {node for edge in edges for node in edge}
    layout = Layout(0, 0, 0, {}, [])
    if edges:
        layout = _arrange({name: boxes[name] for name in boxes if name in linked}, edges, labelled)
    lone = {name: box for name, box in boxes.items() if name not in linked}
    room = max(layout.width, 300, math.sqrt(3 * sum(w * h for w, h in lone.values())))
    x, y, width, bottom = 0.0, -2.0 * GAP * bool(edges), layout.width, 0.0
    for name, (w, h) in lone.items():
        if x and x + w > room:
            x, y = 0, bottom - GAP
        layout.centres[name] = np.array([x + w / 2, y - h / 2])
        x, width, bottom = x + w + GAP, max(width, x + w), min(bottom, y - h)
    return layout._replace(width=width, bottom=bottom)


def _arrange(boxes: Boxes, edges: Sequence[Edge], labelled: bool) -> Layout:
    """Graphviz sees numbers and box sizes only, so no name can be taken for markup."""
    number = {name: f"n{index}" for index, name in enumerate(boxes)}
    graph = pygraphviz.AGraph(directed=True, strict=False, nodesep=0.16, nslimit=20)
    graph.graph_attr.update(ranksep=0.2 if labelled else 0.38)
    graph.node_attr.update(shape="box", fixedsize="true", label="")
    for name, (width, height) in boxes.items():
        graph.add_node(number[name], width=width / 72, height=height / 72)
    room_for_label = {"label": _BLANK_LABEL} if labelled else {}
    for key, (a, b) in enumerate(edges):
        graph.add_edge(number[a], number[b], key=str(key), arrowsize=ARROW_SIZE, **room_for_label)
    if _suits_layers(edges, labelled):
        graph.layout("dot")
    else:
        graph.graph_attr.update(overlap="vpsc", sep="+14")
        graph.edge_attr.update(len=3)
        graph.layout("neato")

    origin, corner = _points(graph.graph_attr["bb"]).reshape(2, 2)
    centres = {v: _points(graph.get_node(number[v]).attr["pos"])[0] - origin for v in boxes}
    routes = []
    for key, (a, b) in enumerate(edges):
        placed = graph.get_edge(number[a], number[b], key=str(key)).attr
        points = _points(placed["pos"].removeprefix("e,")) - origin
        label_at = _points(placed["lp"])[0] - origin if placed.get("lp") else None
        routes.append(Route(points[1:], points[0], label_at))
    width, top = corner - origin
    return Layout(width, 0, top, centres, routes)


def _points(text: str) -> np.ndarray:
    return np.array([point.split(",") for point in text.replace("\\\n", "").split()], float)


def _suits_layers(edges: Sequence[Edge], labelled: bool) -> bool:
    """Guess the layers. The layout pays for each that an edge passes, and labels add some."""
    graph = networkx.DiGraph(edges)
    finished = {node: rank for rank, node in enumerate(networkx.dfs_postorder_nodes(graph))}
    acyclic = networkx.DiGraph((a, b) if finished[a] > finished[b] else (b, a) for a, b in edges)
    layer = {
        v: k for k, nodes in enumerate(networkx.topological_generations(acyclic)) for v in nodes
    }
    for node in sorted(layer, key=layer.__getitem__, reverse=True):  # a root sinks to its children
        if acyclic.out_degree(node) > acyclic.in_degree(node):
            layer[node] = min(layer[child] for child in acyclic[node]) - 1
    crossings = sum(abs(layer[a] - layer[b]) for a, b in edges) * (1 + labelled)
    widest = max(Counter(layer.values()).values())
    return crossings <= MAX_LAYER_CROSSINGS and widest <= WIDEST_LAYER
