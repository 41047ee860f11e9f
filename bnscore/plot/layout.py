"""Where a graph's nodes and edges go, by the Graphviz that pygraphviz carries. Units are points."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import networkx
import numpy as np
import pygraphviz

from bnscore.errors import BnscoreError
from bnscore.graph.text import Edge

MOST_NODES, MOST_EDGES = 500, 1_000
MOST_LAYER_CROSSINGS = 3_000  # past this, a layered layout takes minutes, and springs take over
ARROW_SIZE = 0.7


class Route(NamedTuple):
    curve: np.ndarray  # the control points of cubic Béziers
    tip: np.ndarray  # of the arrowhead, just past the curve's end
    label_at: np.ndarray | None


class Layout(NamedTuple):
    size: np.ndarray
    centres: dict[str, np.ndarray]
    routes: list[Route]


def check_size(n_nodes: int, n_edges: int) -> None:
    if n_nodes > MOST_NODES or n_edges > MOST_EDGES:
        raise BnscoreError(
            f"A graph of {n_nodes:,} nodes and {n_edges:,} edges is too large to draw; the limits "
            f"are {MOST_NODES:,} and {MOST_EDGES:,}. Write it as GraphML for a graph viewer."
        )


def lay_out(
    boxes: Mapping[str, tuple[float, float]], edges: Sequence[Edge], labelled: bool
) -> Layout:
    """Graphviz sees numbers and box sizes only, so no name can be taken for markup."""
    number = {name: f"n{index}" for index, name in enumerate(boxes)}
    is_layered = _layer_crossings(edges) * (1 + labelled) <= MOST_LAYER_CROSSINGS
    graph = pygraphviz.AGraph(directed=True, strict=False, pack=12, nodesep=0.16)
    graph.graph_attr.update(
        ranksep=0.2 if labelled else 0.38, nslimit=20, overlap="false", sep="+8"
    )
    graph.node_attr.update(shape="box", fixedsize="true", label="")
    graph.edge_attr.update(
        arrowsize=ARROW_SIZE, fontsize=10, **({"label": " 0.00"} if labelled else {})
    )
    for name, (width, height) in boxes.items():
        graph.add_node(number[name], width=width / 72, height=height / 72)
    for key, (a, b) in enumerate(edges):
        graph.add_edge(number[a], number[b], key=str(key))
    graph.layout("dot" if is_layered else "sfdp")

    left, bottom, right, top = _points(graph.graph_attr["bb"])[0]
    origin = np.array([left, bottom])
    centres = {
        name: _points(graph.get_node(number[name]).attr["pos"])[0] - origin for name in boxes
    }
    routes = []
    for key, (a, b) in enumerate(edges):
        placed = graph.get_edge(number[a], number[b], key=str(key)).attr
        points = _points(placed["pos"].removeprefix("e,")) - origin
        label_at = _points(placed["lp"])[0] - origin if labelled else None
        routes.append(Route(points[1:], points[0], label_at))
    return Layout(np.array([right, top]) - origin, centres, routes)


def _points(text: str) -> np.ndarray:
    return np.array([point.split(",") for point in text.replace("\\\n", "").split()], float)


def _layer_crossings(edges: Sequence[Edge]) -> int:
    """About how many layers the edges pass in all, which is what a layered layout pays for."""
    graph = networkx.DiGraph(edges)
    finished = {node: rank for rank, node in enumerate(networkx.dfs_postorder_nodes(graph))}
    acyclic = networkx.DiGraph((a, b) if finished[a] > finished[b] else (b, a) for a, b in edges)
    layer = {
        v: k for k, nodes in enumerate(networkx.topological_generations(acyclic)) for v in nodes
    }
    return sum(abs(layer[a] - layer[b]) for a, b in edges)
