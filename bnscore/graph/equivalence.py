"""Markov equivalence: which directions a class of DAGs fixes, and one DAG of a class."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Set

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing
from bnscore.graph.text import Edge


class _PartialGraph:
    def __init__(self, directed: Iterable[Edge], undirected: Iterable[Edge]) -> None:
        self.parents: dict[str, set[str]] = defaultdict(set)
        self.children: dict[str, set[str]] = defaultdict(set)
        self.open: dict[str, set[str]] = defaultdict(set)
        self.adjacent: dict[str, set[str]] = defaultdict(set)
        directed = list(directed)
        for a, b in [*directed, *undirected]:
            for node, other in ((a, b), (b, a)):
                self.open[node].add(other)
                self.adjacent[node].add(other)
        for edge in directed:
            self.orient(*edge)

    def orient(self, a: str, b: str) -> None:
        self.open[a].discard(b)
        self.open[b].discard(a)
        self.children[a].add(b)
        self.parents[b].add(a)

    def must_point(self, a: str, b: str) -> bool:
        """Meek's four rules: whether b → a would bring a cycle or a new collider."""
        near_b, into_b = self.adjacent[b], self.parents[b]
        if self.parents[a] - near_b or self.children[a] & into_b:
            return True
        between = self.open[a] & into_b
        if any(between - self.adjacent[c] - {c} for c in between):
            return True
        return any(self.parents[c] & self.open[a] - near_b - {b} for c in into_b & self.adjacent[a])

    def can_be_last(self, node: str) -> bool:
        near = self.adjacent[node]
        return not self.children[node] and all(
            near - {other} <= self.adjacent[other] for other in self.open[node]
        )

    def remove(self, node: str) -> None:
        for other in self.adjacent.pop(node):
            for links in (self.adjacent, self.open, self.children):
                links[other].discard(node)


def compelled_edges(edges: Collection[Edge], known: Iterable[Edge] = ()) -> set[Edge]:
    """The edges of a DAG that point the same way in every equivalent DAG with the `known` ones."""
    whole = _PartialGraph(edges, ())
    colliding = [(a, b) for a, b in edges if whole.parents[b] - whole.adjacent[a] - {a}]
    compelled = {*colliding, *known}
    graph = _PartialGraph(compelled, set(edges) - compelled)
    waiting = set(edges) - compelled
    while waiting:
        a, b = edge = waiting.pop()
        if edge not in compelled and graph.must_point(a, b):
            graph.orient(a, b)
            compelled.add(edge)
            for near in {a, b} | graph.children[b]:  # only edges here can gain by it
                for other in graph.open[near]:
                    waiting.add((near, other) if other in whole.children[near] else (other, near))
    return compelled


def split_by(experiments: Collection[Set[str]], edges: Iterable[Edge]) -> set[Edge]:
    """The edges of which some experiment sets just one end (Hauser and Bühlmann, 2012)."""
    return {(a, b) for a, b in edges if any((a in own) != (b in own) for own in experiments)}


def extend(directed: Collection[Edge], undirected: Collection[Edge]) -> list[Edge]:
    """Direct the undirected edges without a cycle or a new collider (Dor and Tarsi, 1992)."""
    graph = _PartialGraph(directed, undirected)
    edges = list(directed)
    # The last name goes last, so that an open edge runs in the order of the alphabet if it can.
    nodes = sorted(graph.adjacent, reverse=True)
    rank = {node: number for number, node in enumerate(nodes)}
    waiting = list(range(len(nodes)))
    while waiting:
        node = nodes[heapq.heappop(waiting)]
        if node in graph.adjacent and graph.can_be_last(node):
            edges += [(other, node) for other in graph.open[node]]
            for other in graph.adjacent[node] - {node}:
                heapq.heappush(waiting, rank[other])
            graph.remove(node)
    if graph.adjacent:
        raise BnscoreError(
            f"No DAG fits the undirected edges among {listing(sorted(graph.adjacent))} without a "
            "cycle or a new collider. Give one of them a direction."
        )
    return edges
