"""The best DAG, by dynamic programming over subsets (Silander and Myllymäki, 2006)."""

from __future__ import annotations

import math

import numpy as np

from bnscore.batches.scorer import Scorer, members
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option
from bnscore.core.running.monitor import Monitor
from bnscore.evidence.ties import tolerance
from bnscore.search.exact.listing import (
    MAX_FAMILIES,
    MAX_WORK,
    Listing,
    all_families,
    list_parent_sets,
)
from bnscore.search.incumbent import Candidate
from bnscore.search.parent_sets import ParentSetTable

MAX_VARIABLES = 25
WORK_PER_ENTRY = 5e-8  # of the n × 2 ** (n − 1) in the tables, as timed
_SUBSETS_PER_STEP = 1 << 15  # few enough that their arrays stay in the processor's cache


def plan_exact(scorer: Scorer, budget: float) -> Listing | None:
    """The parent sets that an exact search has to score, if it takes no more than `budget`."""
    if scorer.n > MAX_VARIABLES:
        return None
    left = budget - _solving_work(scorer.n)
    return list_parent_sets(scorer, left, prune=True) if left > 0 else None


def most_work(scorer: Scorer) -> float:
    """What an exact search would take if it could prune nothing; ∞ if it would refuse."""
    if scorer.n > MAX_VARIABLES:
        return math.inf
    limits = scorer.constraints
    n_sets = sum(
        math.comb(int(optional.sum()), size)
        for optional, required in zip(limits.optional, limits.required, strict=True)
        for size in range(limits.max_parents - len(required) + 1)
    )
    work = _solving_work(scorer.n) + scorer.parent_sets_cost(n_sets)
    return work if n_sets <= MAX_FAMILIES else math.inf


def _solving_work(n: int) -> float:
    return WORK_PER_ENTRY * all_families(n)


def plan_or_refuse(scorer: Scorer) -> Listing:
    if listing := plan_exact(scorer, MAX_WORK):
        return listing
    order_search = option("search", "order")
    if scorer.n > MAX_VARIABLES:
        raise BnscoreError(
            f"An exact search takes at most {MAX_VARIABLES} variables, whatever max_parents is, "
            f"and here are {scorer.n:,}. Use {order_search}."
        )
    raise BnscoreError(
        f"An exact search would score more than {MAX_FAMILIES:,} parent sets, or take more than "
        f"an hour. Set or lower {option('max_parents')}, or use {order_search}."
    )


class _BestSets:
    """One child's best parent set within each subset of the other variables."""

    def __init__(self, table: ParentSetTable, child: int, edge_cost: float) -> None:
        masks, scores = table.of_child(child)
        # A token cost on each edge keeps out those that change the score by rounding alone.
        merits = scores - edge_cost * np.bitwise_count(masks)
        useful = np.flatnonzero(merits >= merits[0])  # the first set is a subset of all
        ranked = useful[np.argsort(-merits[useful], kind="stable")]
        self.indices = table.starts[child] + ranked
        self.merits = np.append(merits[ranked], -math.inf)
        self._child = child
        self._ranks = np.full(2 ** (table.n - 1), len(ranked), np.min_scalar_type(len(ranked)))
        self._ranks[self._among_others(masks[ranked])] = np.arange(len(ranked))
        for bit in range(table.n - 1):
            # The middle axis is that bit: a subset with it is at least as good as without.
            pairs = self._ranks.reshape(-1, 2, 2**bit)
            # NumPy is slow along a short last axis, so the low bits go column by column.
            for part in pairs.transpose(2, 0, 1) if bit < 4 else [pairs]:
                np.minimum(part[:, 0], part[:, 1], out=part[:, 1])
        # Most sets lose to a subset. Without them, a byte or two holds each rank.
        is_kept = np.append(self.rank_within(masks[ranked]) == np.arange(len(ranked)), True)
        new_ranks = np.cumsum(is_kept) - 1
        self._ranks = new_ranks.astype(np.min_scalar_type(new_ranks[-1]))[self._ranks]
        self.indices, self.merits = self.indices[is_kept[:-1]], self.merits[is_kept]

    def rank_within(self, subsets: np.ndarray | int) -> np.ndarray:
        return self._ranks.take(self._among_others(subsets))

    def _among_others(self, masks: np.ndarray | int) -> np.ndarray:
        """Take the child's own bit out of each mask, and close the gap."""
        below = masks & ((1 << self._child) - 1)
        above = masks >> (self._child + 1)
        return np.asarray((above << self._child) | below)


def best_graph(table: ParentSetTable, monitor: Monitor) -> Candidate:
    """The best DAG, from a table in which each child's required parents come first."""
    n = table.n
    slack = tolerance(table.best_scores().sum())
    best_sets = []
    for child in range(n):
        monitor.report("Finding the best parents", child / n)
        best_sets.append(_BestSets(table, child, slack))
    totals = _best_totals(best_sets, monitor)

    chosen, left = np.empty(n, int), (1 << n) - 1
    while left:  # take off a sink of the best graph: among ties, the last by name
        for sink in reversed(members(left)):
            rank, rest = best_sets[sink].rank_within(left), left ^ (1 << sink)
            if totals[rest] + best_sets[sink].merits[rank] >= totals[left] - slack / 2:
                break
        chosen[sink], left = best_sets[sink].indices[rank], rest
    return table.candidate(chosen)


def _best_totals(best_sets: list[_BestSets], monitor: Monitor) -> np.ndarray:
    """The score of the best DAG on each subset, from those on the subsets one smaller."""
    n = len(best_sets)
    sizes = np.zeros(1, np.uint8)
    for _ in range(n):
        sizes = np.append(sizes, sizes + 1)
    totals = np.full(1 << n, -math.inf)
    totals[0] = 0
    for size in range(n):
        layer = np.flatnonzero(sizes == size)
        for start in range(0, len(layer), _SUBSETS_PER_STEP):
            monitor.report("Finding the best order", size / n)
            part = layer[start : start + _SUBSETS_PER_STEP]
            for sink, sets in enumerate(best_sets):
                rest = part[(part & (1 << sink)) == 0]
                grown = rest | (1 << sink)
                found = totals[rest] + sets.merits[sets.rank_within(rest)]
                totals[grown] = np.maximum(totals[grown], found)
    return totals
