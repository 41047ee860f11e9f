"""Deciding which parent sets are worth scoring, and keeping the good ones in a table."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence

import numpy as np

from bnscore.batches.scorer import FamilyKey, Scorer, toggled
from bnscore.graph.constraints import Parents
from bnscore.search.order.ranked_sets import FoundSets, merged
from bnscore.search.parent_sets import END, ParentSetTable, padded

# The trades below were settled as `order_search` says.
# Scoring all pairs of parents finds an XOR, and takes work from the rest of the search. It is done
# if it takes this share of the budget at most, or if all the pairs' tables are this small.
SHARE_FOR_PAIRS, FEW_STATISTICS = 0.3, 3_000_000
# Extensions of one set that may be extended in turn, though they gain nothing. More find parents
# that help only together, and cost time in Python.
LEADS_KEPT = 3
MIN_GAIN = 1e-7  # of an extension that is kept; less is rounding
WORK_PER_SET = 2e-5  # in Python, to extend one
SCORES_PER_BATCH = 1 << 21  # bounds the memory of one call to the scorer


class GrowingTable:
    """To *extend* a set is to score it with every further parent, and keep those that beat it."""

    def __init__(self, scorer: Scorer) -> None:
        self.table = ParentSetTable.with_room(scorer.n)
        self.work = 0.0  # in the scorer's units
        self._scorer = scorer
        self._extended: set[FamilyKey] = set()
        self._surrounded: set[FamilyKey] = set()
        self._leads: list[list[tuple[float, Parents, int]]] = [[] for _ in range(scorer.n)]
        self.extend(enumerate(scorer.constraints.required))

    def around(self, families: Iterable[FamilyKey]) -> list[FamilyKey]:
        """The families, and each of them with one parent fewer, unless that was asked before."""
        new = [family for family in families if family not in self._surrounded]
        self._surrounded.update(new)
        required = self._scorer.constraints.required
        return new + [
            (child, toggled(parents, parent))
            for child, parents in new
            for parent in parents
            if parent not in required[child]
        ]

    def cheap_pairs(self, budget: float) -> list[FamilyKey]:
        """The single parents, if extending them all is cheap: some pairs help only together."""
        scorer, limits = self._scorer, self._scorer.constraints
        singles, cost, size = [], 0.0, 0.0
        for child, required in enumerate(limits.required):
            has_room = len(required) + 2 <= limits.max_parents
            for parent in np.flatnonzero(limits.optional[child] & has_room).tolist():
                singles.append((child, toggled(required, parent)))
                cost += scorer.neighbours_cost(*singles[-1]) + WORK_PER_SET
                size += scorer.neighbours_size(*singles[-1])
            if cost > SHARE_FOR_PAIRS * budget and size > FEW_STATISTICS:
                return []
        return singles

    def take_leads(self, count: int) -> list[FamilyKey]:
        """For each variable, its best few sets that were never extended."""
        taken: list[FamilyKey] = []
        for child, leads in enumerate(self._leads):
            own: dict[FamilyKey, None] = {}
            while leads and len(own) < count:
                loss, base, parent = heapq.heappop(leads)
                family = child, toggled(base, parent)
                if family not in self._extended and self._may_gain(family, -loss):
                    own[family] = None
            taken += own
        return taken

    def _may_gain(self, family: FamilyKey, score: float) -> bool:
        """Whether the score's ceiling leaves room for a superset to enter the tables."""
        child, parents = family
        bare = self.table.scores[self.table.starts[child + 1] - 1]
        return bool(self._scorer.ceiling_above(child, parents) > max(score, bare))

    def extend(self, families: Iterable[FamilyKey]) -> bool:
        """Extend those that are new, and say whether any was."""
        new = [family for family in dict.fromkeys(families) if family not in self._extended]
        self._extended.update(new)
        size = SCORES_PER_BATCH // self._scorer.n
        for start in range(0, len(new), size):
            batch = new[start : start + size]
            found = self._sift(batch, np.array(self._scorer.neighbours(batch)))
            self.table = merged(self.table, found)
            n, n_sets = self._scorer.n, len(self.table.scores)
            merging = 40 * n_sets + 2 * n * n + len(found.scores) * (200 + n_sets / n / 2)
            self.work += 3e-4 + WORK_PER_SET * len(batch) + 1e-9 * merging
        return bool(new)

    def _sift(self, families: Sequence[FamilyKey], rows: np.ndarray) -> FoundSets:
        """The families and their best extensions; also note the leads among those."""
        jobs = np.arange(len(families))
        children = np.array([child for child, _ in families])
        lengths = np.array([len(parents) for _, parents in families])
        bases = padded([parents for _, parents in families], 2)
        is_member = bases != END
        own = rows[jobs, children]
        rows[jobs, children] = rows[jobs.repeat(lengths), bases[is_member]] = -np.inf

        has_room = (lengths + 1 < self._scorer.constraints.max_parents).tolist()
        rest = rows.copy()
        for _ in range(LEADS_KEPT):
            best = rest.argmax(axis=1)
            leads = zip(families, has_room, best.tolist(), rest[jobs, best].tolist(), strict=True)
            for (child, base), is_open, parent, score in leads:
                if is_open and score > -np.inf:
                    heapq.heappush(self._leads[child], (-score, base, parent))
            rest[jobs, best] = -np.inf

        job, parent = np.nonzero(rows > own[:, None] + MIN_GAIN)
        extensions = bases[job]
        extensions[np.arange(len(job)), lengths[job]] = parent
        is_scored = own > -np.inf
        return FoundSets(
            np.concatenate([children[is_scored], children[job]]),
            np.concatenate([own[is_scored], rows[job, parent]]),
            np.concatenate([bases[is_scored], extensions]),
        )
