"""`Draws`: the graphs that the sampler drew, and the posterior probabilities that they estimate.

A graph is stored as the index of each variable's parent set. `lists[index]` has the parents.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.scorer.parent_lists import END, padded, unpadded

MAX_KEPT = 1_000_000  # parent sets, over all the graphs that a result keeps
BYTES_PER_BATCH = 1 << 22
MAX_LIKENESS = 0.8


def edge_shares(lists: np.ndarray, graphs: np.ndarray) -> np.ndarray:
    """The share of the graphs that have each edge, as [parent, child]."""
    n = graphs.shape[1]
    set_counts = np.bincount(graphs.ravel())
    child_of_set = np.empty(len(set_counts), int)
    child_of_set[graphs] = np.arange(n)
    drawn = np.flatnonzero(set_counts)
    rows, places = np.nonzero(lists[drawn] != END)
    sets = drawn[rows]  # each set, once for each of its parents
    edges = lists[sets, places] * n + child_of_set[sets]
    return np.bincount(edges, set_counts[sets], n * n).reshape(n, n) / len(graphs)


class Draws:
    """The edges are counted in all the graphs. For other questions, a thinned sample is kept."""

    def __init__(self, lists: np.ndarray, graphs: np.ndarray, *, is_series: bool = False) -> None:
        """`graphs` is [chain, sweep, variable]. In a series, each chain resembles the last."""
        self.chains, self.sweeps, n = graphs.shape
        by_chain = np.array([edge_shares(lists, chain) for chain in graphs])
        self.edges = by_chain.mean(axis=0)
        self.errors = _standard_error(by_chain, is_series)
        self.pair_errors = _standard_error(by_chain + by_chain.transpose(0, 2, 1), is_series)

        thinning = math.ceil(graphs.size / MAX_KEPT)
        kept = graphs[:, ::thinning].reshape(-1, n)
        is_used = np.bincount(kept.ravel()) > 0
        new_indices = np.cumsum(is_used, dtype=np.int32) - 1
        self._lists = lists[np.flatnonzero(is_used)]
        self._graphs = new_indices[kept]

    @classmethod
    def of_series(cls, chains: Sequence[Sequence[Sequence[Parents]]]) -> Draws:
        """From equally many graphs of each chain."""
        index: dict[tuple[int, Parents], int] = {}
        graphs = [
            [[index.setdefault(family, len(index)) for family in enumerate(g)] for g in chain]
            for chain in chains
        ]
        return cls(padded([parents for _, parents in index], 1), np.array(graphs), is_series=True)

    def sample(self, count: int, random: np.random.Generator) -> list[tuple[Parents, ...]]:
        """Draw from the kept graphs, with replacement."""
        return [graph for _, graph in self.sample_with_chains(count, random)]

    def sample_with_chains(
        self, count: int, random: np.random.Generator
    ) -> list[tuple[int, tuple[Parents, ...]]]:
        """The same, each after the number of its chain."""
        places = random.integers(len(self._graphs), size=count)
        sets = unpadded(self._lists)
        graphs = (tuple(map(sets.__getitem__, graph)) for graph in self._graphs[places].tolist())
        chains = places * self.chains // len(self._graphs)
        return list(zip(chains.tolist(), graphs, strict=True))

    def share_of(self, graph: Sequence[Parents]) -> float:
        """The share of the kept graphs that equal this one."""
        sets = unpadded(self._lists)
        is_equal = np.ones(len(self._graphs), bool)
        for child, parents in enumerate(graph):
            drawn = self._graphs[:, child]
            matches = [index for index in np.unique(drawn).tolist() if sets[index] == parents]
            is_equal &= np.isin(drawn, matches)
        return float(is_equal.mean())

    @cached_property
    def ancestors(self) -> np.ndarray:
        """The share of the kept graphs with a directed path, as [ancestor, descendant]."""
        n_graphs, n = self._graphs.shape
        bytes_per_graph = (n + 1) * math.ceil(n / 8)
        batch_size = math.ceil(BYTES_PER_BATCH / bytes_per_graph / self._lists.shape[1])
        counts = np.zeros((n, n))
        for start in range(0, n_graphs, batch_size):
            counts += _count_paths(self._lists[self._graphs[start : start + batch_size]])
        return np.asarray(counts / n_graphs - np.eye(n))


def _count_paths(parents: np.ndarray) -> np.ndarray:
    """Count the graphs in which one variable is another or its ancestor: [ancestor, descendant].

    `parents` is [graph, variable, place]. Each variable has a bit for itself, and takes on its
    parents' bits until nothing changes.
    """
    n_graphs, n, width = parents.shape
    identity = np.packbits(np.eye(n + 1, n, dtype=bool), axis=1)  # END indexes the empty last row
    bits = np.tile(identity, (n_graphs, 1, 1))
    graphs = np.arange(n_graphs)[:, None]
    previous = np.zeros_like(bits)
    while not np.array_equal(bits, previous):
        previous = bits.copy()
        for place in range(width - 1):
            bits[:, :n] |= bits[graphs, parents[:, :, place]]
    return np.asarray(np.unpackbits(bits[:, :n], axis=2, count=n).sum(axis=0).T)


def _standard_error(by_chain: np.ndarray, is_series: bool) -> np.ndarray:
    """The Monte Carlo standard error of the mean, from the spread between the chains."""
    errors = by_chain.std(axis=0, ddof=1) / math.sqrt(len(by_chain))
    if is_series:  # as for an autoregression of the first order
        centred = by_chain - by_chain.mean(axis=0)
        likeness = (centred[1:] * centred[:-1]).sum(axis=0) / (centred**2).sum(axis=0).clip(1e-12)
        likeness = likeness.clip(0, MAX_LIKENESS)
        errors *= np.sqrt((1 + likeness) / (1 - likeness))
    return np.asarray(errors)
