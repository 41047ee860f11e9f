"""The best DAG, by dynamic programming over subsets (Silander and Myllymäki, 2006)."""

from __future__ import annotations

import math

import numpy as np

from bnscore.errors import BnscoreError, option
from bnscore.progress import Monitor
from bnscore.scoring.scorer import Scorer, members
from bnscore.search.incumbent import Candidate, tolerance
from bnscore.search.subsets import MOST_FAMILIES, MOST_WORK, list_parent_sets, without_bit

MOST_VARIABLES = 25
WORK_PER_ENTRY = 5e-8  # of the n × 2 ** (n − 1) in the tables


def plan_exact(scorer: Scorer, most_work: float) -> list[np.ndarray] | None:
    """The parent sets that an exact search has to score, if it takes no more than `most_work`."""
    if scorer.n > MOST_VARIABLES:
        return None
    left = most_work - WORK_PER_ENTRY * scorer.n * 2 ** (scorer.n - 1)
    return list_parent_sets(scorer, left, prune=True) if left > 0 else None


def plan_or_refuse(scorer: Scorer) -> list[np.ndarray]:
    if masks := plan_exact(scorer, MOST_WORK):
        return masks
    order_search = option("search", "order")
    if scorer.n > MOST_VARIABLES:
        raise BnscoreError(
            f"An exact search takes at most {MOST_VARIABLES} variables, whatever max_parents is, "
            f"and here are {scorer.n:,}. Use {order_search}."
        )
    raise BnscoreError(
        f"An exact search would score more than {MOST_FAMILIES:,} parent sets, or take more than "
        f"an hour. Set or lower {option('max_parents')}, or use {order_search}."
    )


class _BestSets:
    """One child's best parent set within each subset of the other variables."""

    def __init__(
        self, child: int, n: int, masks: np.ndarray, scores: np.ndarray, edge_cost: float
    ) -> None:
        # A token cost on each edge keeps out those that change the score by rounding alone.
        merits = scores - edge_cost * np.bitwise_count(masks)
        useful = np.flatnonzero(merits >= merits[0])  # the first set is a subset of all
        ranked = useful[np.argsort(-merits[useful], kind="stable")]
        self.masks, self.scores = masks[ranked], scores[ranked]
        self.merits = np.append(merits[ranked], -math.inf)
        self._child = child
        self._ranks = np.full(1 << n - 1, len(ranked), np.min_scalar_type(len(ranked)))
        self._ranks[without_bit(self.masks, child)] = np.arange(len(ranked))
        for bit in range(n - 1):
            pairs = self._ranks.reshape(-1, 2, 1 << bit)
            # NumPy is slow along a short last axis, so the low bits go column by column.
            for part in pairs.transpose(2, 0, 1) if bit < 4 else [pairs]:
                np.minimum(part[:, 0], part[:, 1], out=part[:, 1])

    def rank_within(self, subsets: np.ndarray | int) -> np.ndarray:
        return self._ranks[without_bit(subsets, self._child)]


def best_graph(masks: list[np.ndarray], scores: list[np.ndarray], monitor: Monitor) -> Candidate:
    """The best DAG, given each child's parent sets, the smallest first, and their scores."""
    n, slack = len(masks), tolerance(sum(own.max() for own in scores))
    best_sets = []
    for child in range(n):
        monitor.report("Finding the best parents", child / n)
        best_sets.append(_BestSets(child, n, masks[child], scores[child], slack))
    totals = _best_totals(best_sets, monitor)

    ranks, left = [0] * n, (1 << n) - 1
    while left:  # take off a sink of the best graph: among ties, the last by name
        for sink in reversed(members(left)):
            ranks[sink], rest = int(best_sets[sink].rank_within(left)), left ^ 1 << sink
            if totals[rest] + best_sets[sink].merits[ranks[sink]] >= totals[left] - slack / 2:
                break
        left = rest
    parents = [members(int(sets.masks[rank])) for sets, rank in zip(best_sets, ranks, strict=True)]
    found = [float(sets.scores[rank]) for sets, rank in zip(best_sets, ranks, strict=True)]
    return Candidate(tuple(parents), tuple(found), math.fsum(found))


def _best_totals(best_sets: list[_BestSets], monitor: Monitor) -> np.ndarray:
    """The score of the best DAG on each subset, from those on the subsets one smaller."""
    n = len(best_sets)
    sizes = np.bitwise_count(np.arange(1 << n, dtype=np.uint32))
    totals = np.full(1 << n, -math.inf)
    totals[0] = 0
    for size in range(n):
        layer = np.flatnonzero(sizes == size)
        for sink, sets in enumerate(best_sets):
            monitor.report("Finding the best order", size / n)
            rest = layer[layer & 1 << sink == 0]
            grown = rest | 1 << sink
            totals[grown] = np.maximum(
                totals[grown], totals[rest] + sets.merits[sets.rank_within(rest)]
            )
    return totals
