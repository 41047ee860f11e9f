"""`Draws`: the graphs that the sampler drew, and what they say of the posterior."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.search.parent_sets import END, unpadded

MAX_KEPT = 1_000_000  # parent sets, over all the graphs that a result keeps
BYTES_PER_BATCH = 1 << 22


def edge_shares(lists: np.ndarray, graphs: np.ndarray) -> np.ndarray:
    """[parent, child], over graphs that give each variable the index of its set."""
    n, counts = graphs.shape[1], np.bincount(graphs.ravel())
    children = np.empty(len(counts), int)
    children[graphs] = np.arange(n)
    drawn = np.flatnonzero(counts)
    row, place = np.nonzero(lists[drawn] != END)
    cells = lists[drawn[row], place] * n + children[drawn[row]]
    return np.bincount(cells, counts[drawn[row]], n * n).reshape(n, n) / len(graphs)


class Draws:
    """The edges are counted in all the graphs. For other questions, evenly spaced ones are kept."""

    def __init__(self, lists: np.ndarray, graphs: np.ndarray) -> None:
        """`graphs` is [chain, sweep, variable]."""
        self.chains, self.sweeps, n = graphs.shape
        each = np.array([edge_shares(lists, own) for own in graphs])
        self.edges = each.mean(axis=0)
        self.errors = _standard_error(each)
        self.pair_errors = _standard_error(each + each.transpose(0, 2, 1))
        kept = graphs[:, :: math.ceil(graphs.size / MAX_KEPT)].reshape(-1, n)
        is_used = np.bincount(kept.ravel()) > 0
        self._lists = lists[np.flatnonzero(is_used)]
        self._graphs = (np.cumsum(is_used, dtype=np.int32) - 1)[kept]

    def sample(self, count: int, random: np.random.Generator) -> list[tuple[Parents, ...]]:
        chosen = self._graphs[random.integers(len(self._graphs), size=count)]
        sets = unpadded(self._lists)
        return [tuple(map(sets.__getitem__, graph)) for graph in chosen.tolist()]

    def share_of(self, graph: Sequence[Parents]) -> float:
        sets, is_it = unpadded(self._lists), np.ones(len(self._graphs), bool)
        for child, parents in enumerate(graph):
            drawn = self._graphs[:, child]
            is_it &= np.isin(drawn, [i for i in np.unique(drawn).tolist() if sets[i] == parents])
        return float(is_it.mean())

    @cached_property
    def ancestors(self) -> np.ndarray:
        """[ancestor, descendant]. Each variable takes its parents' bits, until none gains any."""
        count, n = self._graphs.shape
        own, total = np.packbits(np.eye(n + 1, n, dtype=bool), axis=1), np.zeros((n, n))
        size = math.ceil(BYTES_PER_BATCH / own.size / self._lists.shape[1])
        for start in range(0, count, size):
            parents = self._lists[self._graphs[start : start + size]]
            above, graph = np.tile(own, (len(parents), 1, 1)), np.arange(len(parents))[:, None]
            before = np.zeros_like(above)
            while not np.array_equal(above, before):
                before = above.copy()
                for place in range(parents.shape[2] - 1):
                    above[:, :n] |= above[graph, parents[:, :, place]]
            total += np.unpackbits(above[:, :n], axis=2, count=n).sum(axis=0).T
        return np.asarray(total / count - np.eye(n))


def _standard_error(of_chains: np.ndarray) -> np.ndarray:
    return np.asarray(of_chains.std(axis=0, ddof=1) / math.sqrt(len(of_chains)))
