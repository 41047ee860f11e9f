"""`Annotations`: what a graph remembers beside its nodes and edges."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from bnscore.graph.text import Edge


@dataclass(frozen=True)
class Annotations:
    """They are no part of a graph's equality.

    Attributes:
        settled: the edges whose direction the constraints set; None if the graph was not learned.
        hidden: the nodes that no row shows.
    """

    settled: tuple[Edge, ...] | None = None
    hidden: tuple[str, ...] = ()

    def within(self, nodes: Collection[str], edges: Collection[Edge]) -> Annotations:
        """Those of some nodes and edges, sorted."""
        settled = self.settled
        if settled is not None:
            settled = tuple(sorted(set(settled).intersection(edges)))
        hidden = tuple(sorted(set(self.hidden).intersection(nodes)))
        return replace(self, settled=settled, hidden=hidden)

    def renamed(self, name_of: Mapping[str, str]) -> Annotations:
        settled = self.settled
        if settled is not None:
            settled = tuple((name_of[a], name_of[b]) for a, b in settled)
        return replace(self, settled=settled, hidden=tuple(name_of[node] for node in self.hidden))
