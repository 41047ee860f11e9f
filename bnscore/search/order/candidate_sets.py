"""`GrowingTable`: decides which parent sets the order search scores, and keeps the good ones.

There are too many parent sets to score them all, so the table grows from those that it has. To
*extend* a set is to score it with each further parent, and keep the extensions that beat it. The
best few extensions also join the child's *frontier*: a queue of sets to extend later.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.scorer.parent_lists import END, padded
from bnscore.scorer.scorer import FamilyKey, Scorer, toggled
from bnscore.search.order.ranked_sets import ScoredSets, merged
from bnscore.search.parent_sets import ParentSetTable

# These constants were tuned as `order_search` says.
# Scoring all pairs of parents finds an XOR, but takes work from the rest of the search. It is done
# if it is within either of these limits.
MAX_SHARE_FOR_PAIRS = 0.3  # of the budget
MAX_STATISTICS_FOR_PAIRS = 3_000_000  # in all the pairs' tables
# How many of a set's extensions join the frontier, even if they gain nothing. More find parents
# that help only together, and cost time in Python.
FRONTIER_PER_SET = 3
MIN_GAIN = 1e-7  # of an extension that is kept; less is rounding
WORK_PER_SET = 2e-5  # in Python, to extend one
SCORES_PER_BATCH = 1 << 21  # bounds the memory of one call to the scorer


class GrowingTable:
    """A ranked table of parent sets. It starts with the required parents and their extensions."""

    def __init__(self, scorer: Scorer) -> None:
        self.table = ParentSetTable.with_room(scorer.n)
        self.work = 0.0  # in the scorer's units
        self._scorer = scorer
        self._extended: set[FamilyKey] = set()
        self._seen_by_around: set[FamilyKey] = set()
        # For each child, a heap of (−score, the set that was extended, the added parent).
        self._frontiers: list[list[tuple[float, Parents, int]]] = [[] for _ in range(scorer.n)]
        self.extend(enumerate(scorer.constraints.required))

    def around(self, families: Iterable[FamilyKey]) -> list[FamilyKey]:
        """The families not given here before, and each of those with one parent fewer."""
        new = [family for family in families if family not in self._seen_by_around]
        self._seen_by_around.update(new)
        required = self._scorer.constraints.required
        return new + [
            (child, toggled(parents, parent))
            for child, parents in new
            for parent in parents
            if parent not in required[child]
        ]

    def singles_if_cheap(self, budget: float) -> list[FamilyKey]:
        """The families with one optional parent, or none if extending them all costs too much.

        Extending them scores every pair of parents, and some pairs help only together.
        """
        scorer = self._scorer
        limits = scorer.constraints
        singles = []
        cost = 0.0
        n_statistics = 0.0
        for child, required in enumerate(limits.required):
            if len(required) + 2 > limits.max_parents:
                continue
            for parent in np.flatnonzero(limits.optional[child]).tolist():
                parents = toggled(required, parent)
                singles.append((child, parents))
                cost += scorer.neighbours_cost(child, parents) + WORK_PER_SET
                n_statistics += scorer.neighbours_size(child, parents)
            if cost > MAX_SHARE_FOR_PAIRS * budget and n_statistics > MAX_STATISTICS_FOR_PAIRS:
                return []
        return singles

    def pop_frontiers(self, count: int) -> list[FamilyKey]:
        """Take from each child's frontier its best `count` sets that are worth extending."""
        families: list[FamilyKey] = []
        for child, frontier in enumerate(self._frontiers):
            taken: list[FamilyKey] = []
            while frontier and len(taken) < count:
                negative_score, base, parent = heapq.heappop(frontier)
                family = (child, toggled(base, parent))
                is_new = family not in self._extended and family not in taken
                if is_new and self._may_gain(family, -negative_score):
                    taken.append(family)
            families += taken
        return families

    def _may_gain(self, family: FamilyKey, score: float) -> bool:
        """Whether the score's upper bound allows a superset to enter the table."""
        child, parents = family
        required_score = self.table.scores[self.table.starts[child + 1] - 1]
        return bool(self._scorer.ceiling_above(child, parents) > max(score, required_score))

    def extend(self, families: Iterable[FamilyKey]) -> bool:
        """Extend the families that were never extended, and return whether there were any."""
        new = [family for family in dict.fromkeys(families) if family not in self._extended]
        self._extended.update(new)
        batch_size = SCORES_PER_BATCH // self._scorer.n
        for start in range(0, len(new), batch_size):
            batch = new[start : start + batch_size]
            additions = self._score_extensions(batch)
            self.table = merged(self.table, additions)
            self.work += self._work_of_batch(len(batch), len(additions.scores))
        return bool(new)

    def _score_extensions(self, families: Sequence[FamilyKey]) -> ScoredSets:
        """Return the families and the extensions that beat them, and add to the frontiers."""
        scores = np.array(self._scorer.neighbours(families))  # [family, toggled parent]
        every_row = np.arange(len(families))
        children = np.array([child for child, _ in families])
        sizes = np.array([len(parents) for _, parents in families])
        bases = padded([parents for _, parents in families], 2)
        base_scores = scores[every_row, children]
        # Blank out the families themselves and the removals, to leave only the extensions.
        scores[every_row, children] = -np.inf
        scores[every_row.repeat(sizes), bases[bases != END]] = -np.inf
        self._push_frontiers(families, scores)

        rows, added = np.nonzero(scores > base_scores[:, None] + MIN_GAIN)
        extensions = bases[rows]
        extensions[np.arange(len(rows)), sizes[rows]] = added
        is_allowed = base_scores > -np.inf
        return ScoredSets(
            children=np.concatenate([children[is_allowed], children[rows]]),
            scores=np.concatenate([base_scores[is_allowed], scores[rows, added]]),
            lists=np.concatenate([bases[is_allowed], extensions]),
        )

    def _push_frontiers(self, families: Sequence[FamilyKey], extension_scores: np.ndarray) -> None:
        """Queue each family's best few extensions, if those could take yet another parent."""
        max_parents = self._scorer.constraints.max_parents
        every_row = np.arange(len(families))
        remaining = extension_scores.copy()
        for _ in range(FRONTIER_PER_SET):
            best = remaining.argmax(axis=1)
            best_scores = remaining[every_row, best].tolist()
            extensions = zip(families, best.tolist(), best_scores, strict=True)
            for (child, base), parent, score in extensions:
                if len(base) + 1 < max_parents and score > -np.inf:
                    heapq.heappush(self._frontiers[child], (-score, base, parent))
            remaining[every_row, best] = -np.inf

    def _work_of_batch(self, n_families: int, n_additions: int) -> float:
        """The work of extending a batch, apart from the scoring. The numbers are from timings."""
        n = self._scorer.n
        n_sets = len(self.table.scores)
        merging_steps = 40 * n_sets + 2 * n * n + n_additions * (200 + n_sets / n / 2)
        return 3e-4 + WORK_PER_SET * n_families + 1e-9 * merging_steps
