"""The best DAG, by dynamic programming over subsets (Silander and Myllymäki, 2006).

Every DAG has a sink. So with best_j(U) the score of j's best parent set within U, the best DAG on
the variables S scores

    total(S) = max over j in S of total(S − j) + best_j(S − j)

Sets of variables are bit masks.
"""

from __future__ import annotations

import math

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option
from bnscore.core.running.monitor import Monitor
from bnscore.evidence.ties import tolerance
from bnscore.scorer.scorer import Scorer, members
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
# Work and budgets are in estimated seconds. The tables have n × 2 ** (n − 1) entries.
WORK_PER_ENTRY = 5e-8
_SUBSETS_PER_STEP = 1 << 15  # few enough that their arrays stay in the processor's cache


def plan_exact(scorer: Scorer, budget: float) -> Listing | None:
    """The parent sets that an exact search has to score, if it takes no more than `budget`."""
    if scorer.n > MAX_VARIABLES:
        return None
    scoring_budget = budget - _solving_work(scorer.n)
    return list_parent_sets(scorer, scoring_budget, prune=True) if scoring_budget > 0 else None


def unpruned_work(scorer: Scorer) -> float:
    """What an exact search would take if it could prune nothing; ∞ if it would refuse."""
    if scorer.n > MAX_VARIABLES:
        return math.inf
    limits = scorer.constraints
    n_optionals = limits.optional.sum(axis=1).tolist()
    n_sets = sum(
        math.comb(n_optional, size)
        for n_optional, required in zip(n_optionals, limits.required, strict=True)
        for size in range(limits.max_parents - len(required) + 1)
    )
    work = _solving_work(scorer.n) + scorer.parent_sets_cost(n_sets)
    return work if n_sets <= MAX_FAMILIES else math.inf


def _solving_work(n: int) -> float:
    return WORK_PER_ENTRY * all_families(n)


def plan_or_refuse(scorer: Scorer) -> Listing:
    """The parent sets for an exact search that the user asked for, or an error with advice."""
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
    """One child's best parent set within each subset of the other variables.

    The sets are ranked, best first, and each subset stores the rank of its best set. A last rank,
    whose score is −∞, is for the subsets that hold no allowed set.
    """

    def __init__(self, table: ParentSetTable, child: int, edge_penalty: float) -> None:
        masks, scores = table.of_child(child)
        # A tiny penalty on each edge keeps out those that change the score by rounding alone.
        penalised = scores - edge_penalty * np.bitwise_count(masks)
        useful = np.flatnonzero(penalised >= penalised[0])  # the first set is a subset of all
        ranked = useful[np.argsort(-penalised[useful], kind="stable")]
        self.indices = table.starts[child] + ranked  # [rank]: the set's index in the table
        self.scores = np.append(penalised[ranked], -math.inf)  # [rank]
        self._child = child
        self._ranks = self._best_ranks(masks[ranked], n_others=table.n - 1)
        self._drop_dominated(masks[ranked])

    def rank_within(self, subsets: np.ndarray | int) -> np.ndarray:
        return self._ranks.take(self._without_child(subsets))

    def _best_ranks(self, ranked_masks: np.ndarray, n_others: int) -> np.ndarray:
        """For each subset, the lowest rank among the sets within it."""
        n_sets = len(ranked_masks)
        ranks = np.full(2**n_others, n_sets, np.min_scalar_type(n_sets))
        ranks[self._without_child(ranked_masks)] = np.arange(n_sets)
        for bit in range(n_others):
            # The middle axis is that bit: a subset with it is at least as good as without.
            pairs = ranks.reshape(-1, 2, 2**bit)
            # NumPy is slow along a short last axis, so the low bits go column by column.
            parts = pairs.transpose(2, 0, 1) if bit < 4 else [pairs]
            for part in parts:
                np.minimum(part[:, 0], part[:, 1], out=part[:, 1])
        return ranks

    def _drop_dominated(self, ranked_masks: np.ndarray) -> None:
        """Drop the sets that lose to a subset. Most do, and a byte or two then holds each rank."""
        beats_subsets = self.rank_within(ranked_masks) == np.arange(len(ranked_masks))
        is_kept = np.append(beats_subsets, True)
        new_ranks = np.cumsum(is_kept) - 1
        self._ranks = new_ranks.astype(np.min_scalar_type(new_ranks[-1]))[self._ranks]
        self.indices = self.indices[beats_subsets]
        self.scores = self.scores[is_kept]

    def _without_child(self, masks: np.ndarray | int) -> np.ndarray:
        """Take the child's bit out of each mask, and shift the higher bits down."""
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
        best_sets.append(_BestSets(table, child, edge_penalty=slack))
    totals = _best_totals(best_sets, monitor)

    chosen = np.empty(n, int)
    remaining = (1 << n) - 1
    while remaining:  # take off a sink of the best graph: among ties, the last by name
        for sink in reversed(members(remaining)):
            rank = best_sets[sink].rank_within(remaining)
            rest = remaining ^ (1 << sink)
            if totals[rest] + best_sets[sink].scores[rank] >= totals[remaining] - slack / 2:
                break
        chosen[sink] = best_sets[sink].indices[rank]
        remaining = rest
    return table.candidate(chosen)


def _best_totals(best_sets: list[_BestSets], monitor: Monitor) -> np.ndarray:
    """The score of the best DAG on each subset, from those on the subsets one smaller."""
    n = len(best_sets)
    sizes = np.zeros(1, np.uint8)  # [subset]
    for _ in range(n):
        sizes = np.append(sizes, sizes + 1)
    totals = np.full(1 << n, -math.inf)
    totals[0] = 0
    for size in range(n):
        layer = np.flatnonzero(sizes == size)
        for start in range(0, len(layer), _SUBSETS_PER_STEP):
            monitor.report("Finding the best order", size / n)
            subsets = layer[start : start + _SUBSETS_PER_STEP]
            for sink, sets in enumerate(best_sets):
                rest = subsets[(subsets & (1 << sink)) == 0]
                with_sink = rest | (1 << sink)
                new_totals = totals[rest] + sets.scores[sets.rank_within(rest)]
                totals[with_sink] = np.maximum(totals[with_sink], new_totals)
    return totals
