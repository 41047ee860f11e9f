"""Which nodes of a changing DAG reach which, so that a cycle test is one look-up."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

import numpy as np

from bnscore.graph.constraints import Parents


class Reachability:
    """Sets of nodes are the bits of Python integers."""

    def __init__(self, start: Sequence[Parents]) -> None:
        self.children: list[set[int]] = [set() for _ in start]
        self._parents: list[set[int]] = [set() for _ in start]
        self._descendants = [0] * len(start)
        self._beyond = [0] * len(start)
        for child, parents in enumerate(start):
            for parent in parents:
                self.link(parent, child)

    def beyond_children(self, node: int) -> int:
        """The nodes at the end of a path of two edges or more."""
        return self._beyond[node]

    def closes_cycle(self, child: int, other: int) -> bool:
        """Whether other → child would, once any edge child → other is taken away."""
        return bool(self._beyond[child] >> other & 1)

    def as_mask(self, nodes: int) -> np.ndarray:
        packed = np.frombuffer(nodes.to_bytes(len(self.children) // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=len(self.children), bitorder="little").view(bool)

    def link(self, parent: int, child: int) -> None:
        self.children[parent].add(child)
        self._parents[child].add(parent)
        self._beyond[parent] |= self._descendants[child]
        gained, waiting = self._descendants[child] | 1 << child, [parent]
        while waiting:
            node = waiting.pop()
            if gained & ~self._descendants[node]:
                self._descendants[node] |= gained
                for above in self._parents[node]:
                    self._beyond[above] |= gained
                    waiting.append(above)

    def unlink(self, parent: int, child: int) -> None:
        self.children[parent].remove(child)
        self._parents[child].remove(parent)
        # A node has fewer descendants than its parents, so this order settles children first.
        waiting, seen = [(0, parent)], {parent}
        while waiting:
            node, beyond, children = heapq.heappop(waiting)[1], 0, 0
            for below in self.children[node]:
                beyond |= self._descendants[below]
                children |= 1 << below
            self._beyond[node] = beyond
            if self._descendants[node] != beyond | children:
                self._descendants[node] = beyond | children
                for above in self._parents[node] - seen:
                    heapq.heappush(waiting, (self._descendants[above].bit_count(), above))
                seen |= self._parents[node]
