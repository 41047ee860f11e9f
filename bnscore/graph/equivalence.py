"""Markov equivalence: which directions a class of DAGs fixes, and one DAG of a class."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Set

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing
from bnscore.graph.text import Edge


class _PartialGraph:
    """A graph with directed and undirected edges, as sets of each node's neighbours."""

    def __init__(self, directed: Iterable[Edge], undirected: Iterable[Edge]) -> None:
        self.parents: dict[str, set[str]] = defaultdict(set)
        self.children: dict[str, set[str]] = defaultdict(set)
        self.undirected: dict[str, set[str]] = defaultdict(set)
        self.adjacent: dict[str, set[str]] = defaultdict(set)
        directed = list(directed)
        for a, b in [*directed, *undirected]:
            for node, other in ((a, b), (b, a)):
                self.undirected[node].add(other)
                self.adjacent[node].add(other)
        for edge in directed:
            self.orient(*edge)

    def orient(self, a: str, b: str) -> None:
        self.undirected[a].discard(b)
        self.undirected[b].discard(a)
        self.children[a].add(b)
        self.parents[b].add(a)

    def must_point(self, a: str, b: str) -> bool:
        """Whether Meek's rules orient a — b as a → b, to avoid a cycle or a new collider."""
        adjacent_to_b = self.adjacent[b]
        parents_of_b = self.parents[b]
        # Rule 1: c → a, where c and b are not adjacent.
        if self.parents[a] - adjacent_to_b:
            return True
        # Rule 2: a → c → b.
        if self.children[a] & parents_of_b:
            return True
        # Rule 3: a — c → b and a — d → b, where c and d are not adjacent.
        between = self.undirected[a] & parents_of_b
        if any(between - self.adjacent[c] - {c} for c in between):
            return True
        # Rule 4: a — d → c → b, where a and c are adjacent, and d and b are not.
        return any(
            self.parents[c] & (self.undirected[a] - adjacent_to_b - {b})
            for c in parents_of_b & self.adjacent[a]
        )

    def can_be_last(self, node: str) -> bool:
        """Whether the node has no children, and gains no collider if all its edges point to it."""
        near = self.adjacent[node]
        return not self.children[node] and all(
            near - {other} <= self.adjacent[other] for other in self.undirected[node]
        )

    def remove(self, node: str) -> None:
        for other in self.adjacent.pop(node):
            for links in (self.adjacent, self.undirected, self.children):
                links[other].discard(node)


def compelled_edges(edges: Collection[Edge], known: Iterable[Edge] = ()) -> set[Edge]:
    """The edges of a DAG that point the same way in every equivalent DAG with the `known` ones."""
    whole = _PartialGraph(edges, ())
    colliding = [(a, b) for a, b in edges if whole.parents[b] - whole.adjacent[a] - {a}]
    compelled = {*colliding, *known}
    graph = _PartialGraph(compelled, set(edges) - compelled)
    waiting = set(edges) - compelled
    while waiting:
        a, b = waiting.pop()
        if (a, b) not in compelled and graph.must_point(a, b):
            graph.orient(a, b)
            compelled.add((a, b))
            # Only the edges at these nodes can be compelled in consequence.
            for near in {a, b} | graph.children[b]:
                for other in graph.undirected[near]:
                    waiting.add((near, other) if other in whole.children[near] else (other, near))
    return compelled


def split_by(experiments: Collection[Set[str]], edges: Iterable[Edge]) -> set[Edge]:
    """The edges of which some experiment sets just one end (Hauser and Bühlmann, 2012)."""
    return {
        (a, b) for a, b in edges if any((a in targets) != (b in targets) for targets in experiments)
    }


def extend(directed: Collection[Edge], undirected: Collection[Edge]) -> list[Edge]:
    """Direct the undirected edges without a cycle or a new collider (Dor and Tarsi, 1992)."""
    graph = _PartialGraph(directed, undirected)
    edges = list(directed)
    # The last name goes last, so that an edge runs in alphabetical order if it can.
    nodes = sorted(graph.adjacent, reverse=True)
    rank = {node: number for number, node in enumerate(nodes)}
    waiting = list(range(len(nodes)))
    while waiting:
        node = nodes[heapq.heappop(waiting)]
        if node in graph.adjacent and graph.can_be_last(node):
            edges += [(other, node) for other in graph.undirected[node]]
            for other in graph.adjacent[node] - {node}:
                heapq.heappush(waiting, rank[other])
            graph.remove(node)
    if graph.adjacent:
        raise BnscoreError(
            f"No DAG fits the undirected edges among {listing(sorted(graph.adjacent))} without a "
            "cycle or a new collider. Give one of them a direction."
        )
    return edges
