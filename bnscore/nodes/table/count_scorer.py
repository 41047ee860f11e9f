"""The scorer for the built-in scores of counts, on the compiled kernels."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from bnscore.batches.cache import BoundedCache
from bnscore.batches.plain_scorer import PlainScorer
from bnscore.batches.scorer import FamilyKey
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.graph.constraints import Constraints, Parents
from bnscore.nodes.criterion import OCCUPANCY
from bnscore.nodes.table.counting import family_counts, score_sums
from bnscore.nodes.table.counting.buffers import CellCounts, family_matrix
from bnscore.nodes.table.counting.counter import Counter
from bnscore.nodes.table.counting.packing import first_lanes
from bnscore.scores.base import CountScore

# The work of one call: less is not worth a thread, and more would keep Ctrl-C waiting.
SHORTEST_CALL, LONGEST_CALL = 1e-3, 0.03


class _Shape(NamedTuple):
    """What all families with the same q and r have in common."""

    charges: np.ndarray
    cost: float


class _Tools(threading.local):
    """Each thread's own room for summing the counts that it has `found`."""

    found: CellCounts | None = None
    space: score_sums.Workspace
    score: Callable[..., bool]


class CountScorer(PlainScorer):
    """The rare table that is too large for the kernels goes back to the plain scorer."""

    _score: CountScore

    def __init__(
        self, data: Encoded, score: CountScore, constraints: Constraints, monitor: Monitor
    ) -> None:
        super().__init__(data, score, constraints, monitor)
        self._size_array = np.array(data.sizes)
        self._factors, self._divisors = np.ones((2, 1, 3, self.n))  # of q, under each change
        self._factors[0, score_sums.ADDED] = self._divisors[0, score_sums.REMOVED] = data.sizes
        self._terms = score_sums.Terms.of(score.formula, data.n_samples, is_whole=data.is_whole)
        self._rows: BoundedCache[np.ndarray] = BoundedCache(8 * self.n)
        self._shapes: dict[tuple[float, int], _Shape] = {}
        self._variables = score_sums.Variables(
            self._size_array,
            first_lanes(self._size_array),
            constraints.optional,
            constraints.max_parents,
        )
        self._words = -(-int(self._variables.first_lane[-1]) // 32)
        self._tools = _Tools()
        self._n_rows = self._start_counting()

    def _start_counting(self) -> int:
        """Return the number of distinct rows."""
        self._counter = Counter(self._data)
        return self._counter.n_rows

    def _count(self, families: np.ndarray) -> tuple[int, CellCounts]:
        return self._counter.count_families(families)

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        if len(families) == 1:  # as for a move, where Python's overhead counts most
            return [self._neighbours_of(families[0])]
        rows = {family: self._rows.get(family) for family in families}
        if new := [family for family, row in rows.items() if row is None]:
            charges, costs = zip(*[self._shape(*family) for family in new], strict=True)
            request = score_sums.Request(
                family_matrix(new), np.concatenate(charges), np.empty((len(new), self.n))
            )
            self.work += sum(costs)
            parts = map(request.part, self._split(len(new), sum(costs)))
            is_complete = all(self.monitor.map(self._answer, parts))
            for family, row in zip(new, request.scores, strict=True):
                rows[family] = self._keep(family, row, is_complete)
        return cast(list[np.ndarray], [rows[family] for family in families])

    def _neighbours_of(self, family: FamilyKey) -> np.ndarray:
        if (row := self._rows.get(family)) is not None:
            return row
        child, parents = family
        (charges, cost), scores = self._shape(child, parents), np.empty((1, self.n))
        self.work += cost
        is_complete = self._answer(
            score_sums.Request(np.array([(*parents, child)]), charges, scores)
        )
        return self._keep(family, scores[0], is_complete)

    def _keep(self, family: FamilyKey, row: np.ndarray, is_complete: bool) -> np.ndarray:
        if not is_complete:
            self._complete(row, *family)
        self._rows.put(family, row)
        return row

    def _answer(self, request: score_sums.Request) -> bool:
        """Fill in the scores, and say whether all could be counted."""
        is_complete, tools = True, self._tools
        while True:
            done, found = self._count(request.families)
            is_last = done == len(request.families)
            counted = request if is_last else request.part(slice(done))
            if tools.found is not found:
                tools.found, tools.space = found, score_sums.Workspace.beside(found)
                tools.score = score_sums.score_neighbours.fixed_to(
                    self._terms, self._variables, counted, found, tools.space
                )
            is_complete &= tools.score(self._terms, self._variables, counted, found, tools.space)
            if is_last:
                return is_complete
            request = request.part(slice(done, None))

    def _shape(self, child: int, parents: Parents) -> _Shape:
        q, r = shape = self._joint_size(parents), self._data.sizes[child]
        if shape not in self._shapes:
            charges = self._score.charge(q * self._factors / self._divisors, r, self.n_samples)
            self._shapes[shape] = _Shape(charges, self._table_cost(q * r))
        return self._shapes[shape]

    def _split(self, count: int, cost: float) -> list[slice]:
        for_threads = min(4 * self.monitor.threads, cost / SHORTEST_CALL)
        size = max(1, -(-count // int(max(1, for_threads, cost / LONGEST_CALL))))
        return [slice(start, start + size) for start in range(0, count, size)]

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        prior = self._score.formula.prior
        scores = self._fit_apart(masks) if prior.skips_empty_rows else self._fit_shared(masks)
        for child, (own, found) in enumerate(zip(masks, scores, strict=True)):
            q, r = self._joint_sizes(own), self._data.sizes[child]
            found -= self._score.charge(q, r, self.n_samples)
        return scores

    def _fit_shared(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each fit is F(parents and child) − F(parents), and families share the Fs."""
        prior = self._score.formula.prior
        # Under a pseudocount, the parents' term has r times as much of it.
        of_rows = [prior._replace(pseudocount=prior.pseudocount * r) for r in self._data.sizes]
        scores = [np.zeros(len(own)) for own in masks]
        for shared in dict.fromkeys([prior, *of_rows]):
            uses = [(child, 1 << child, 1) for child in range(self.n) if shared == prior]
            uses += [(child, 0, -1) for child in range(self.n) if shared == of_rows[child]]
            is_needed = np.zeros(1 << self.n, bool)
            for child, bit, _ in uses:
                is_needed[masks[child] | bit] = True
            needed, by_mask = np.flatnonzero(is_needed), np.empty(1 << self.n)
            a = shared.per_cell(self._joint_sizes(needed))
            by_mask[needed] = self._sum_sets(self._terms.form, needed, a)
            for child, bit, sign in uses:
                scores[child] += sign * by_mask[masks[child] | bit]
        return scores

    def _fit_apart(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Where the prior depends on which of the parents' states occur, no F serves twice."""
        form, prior = self._score.formula
        scores = []
        for child, (own, r) in enumerate(zip(masks, self._data.sizes, strict=True)):
            a = prior.per_cell(r * self._sum_sets(OCCUPANCY, own, np.zeros(len(own))))
            in_cells = self._sum_sets(form, own | (1 << child), a)
            scores.append(in_cells - self._sum_sets(form, own, a * r))
        return scores

    def _sum_sets(self, form: int, masks: np.ndarray, a: np.ndarray) -> np.ndarray:
        sums = np.empty(len(masks))

        def count(part: slice) -> None:
            for done, found in self._counter.count_sets(masks[part]):
                score_sums.sum_sets(form, self._terms.logs, found, a[part][done], sums[part][done])

        cost = len(masks) * self._set_cost()
        self.work += cost
        self.monitor.map(count, self._split(len(masks), cost), "Scoring parent sets")
        return sums

    # The costs are fits to timings of the kernels, in nanoseconds. They set how much a search does
    # for its budget, and so which graph it finds: fit them anew only with the budget itself.

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        return self._table_cost(self._joint_size((*parents, child)))

    def _table_cost(self, n_cells: float) -> float:
        rows, words = self._n_rows, self._words
        passes = min(n_cells / family_counts.MAX_MASKED_CELLS, 1)
        counting = rows * (1.5 + 1.5 * words) * passes
        return float(
            1e-9 * (8_000 + counting + 5 * min(n_cells, rows) ** 0.88 * (32 * words + self.n))
        )

    def parent_sets_cost(self, count: float) -> float:
        is_shared = not self._score.formula.prior.skips_empty_rows
        n_sets = min(2 * count, 2.0**self.n) if is_shared else 3 * count
        return n_sets * self._set_cost() + 1e-7 * count

    def _set_cost(self) -> float:
        return 1e-9 * (300 + 4 * self._n_rows)
