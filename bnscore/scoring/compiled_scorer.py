"""The seam between scores and searches, on the compiled kernels, for the built-in scores."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.graph.constraints import Constraints, Parents
from bnscore.progress import Monitor
from bnscore.scoring import kernels
from bnscore.local.formula import Formula
from bnscore.counting.packing import pack
from bnscore.scoring.scorer import BoundedCache, FamilyKey, Scorer, joint_sizes, members
from bnscore.scores.base import BuiltInScore

MOST_LOGS = 1 << 18
# Estimated seconds of one call: less is not worth a thread, and more would keep Ctrl-C waiting.
SHORTEST_CALL, LONGEST_CALL = 1e-3, 0.03


class CompiledScorer(Scorer):
    def __init__(
        self, data: Encoded, score: BuiltInScore, constraints: Constraints, monitor: Monitor
    ) -> None:
        super().__init__(data, score, constraints, monitor)
        self._packed = pack(data)
        self._formula = score._formula(data.n_samples)
        self._logs = np.arange(min(data.n_samples, MOST_LOGS) + 1.0)
        np.log(self._logs[1:], out=self._logs[1:])
        self._rows: BoundedCache[np.ndarray] = BoundedCache(8 * self.n)
        limits = constraints.optional, constraints.max_parents
        self._arguments = self._packed, self._formula, self._logs, *limits

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        if len(families) <= 2:  # one move's worth, where Python's overhead counts most
            return [self._neighbours_of(family) for family in families]
        rows = {family: self._rows.get(family) for family in families}
        new = [family for family, row in rows.items() if row is None]
        scores = np.empty((len(new), self.n))

        def count(part: slice) -> bool:
            listed = [v for child, parents in new[part] for v in (len(parents), *parents, child)]
            return kernels.score_neighbours(*self._arguments, np.array(listed), scores[part])

        cost = sum(itertools.starmap(self.neighbours_cost, new))
        self.work += cost
        is_complete = all(list(self.monitor.map(count, self._split(len(new), cost))))
        for family, row in zip(new, scores, strict=True):
            if not is_complete:
                self._complete(row, *family)
            rows[family] = row
            self._rows.put(family, row)
        return [rows[family] for family in families]  # type: ignore[misc]

    def _neighbours_of(self, family: FamilyKey) -> np.ndarray:
        row = self._rows.get(family)
        if row is None:
            child, parents = family
            scores, listed = np.empty((1, self.n)), np.array((len(parents), *parents, child))
            row = scores[0]
            if not kernels.score_neighbours(*self._arguments, listed, scores):
                self._complete(row, child, parents)
            self.work += self.neighbours_cost(child, parents)
            self._rows.put(family, row)
        return row

    def _split(self, count: int, cost: float) -> list[slice]:
        for_threads = min(4 * self.monitor.threads, cost / SHORTEST_CALL)
        size = max(1, -(-count // int(max(1, for_threads, cost / LONGEST_CALL))))
        return [slice(start, start + size) for start in range(0, count, size)]

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each score is F(parents and child) − F(parents) − penalty, and families share the Fs."""
        formula = self._formula
        # Under a pseudocount, the parents' term has r times as much of it.
        for_parents = [formula._replace(pseudocount=formula.pseudocount * r) for r in self.sizes]
        requests = [(formula, own | 1 << child) for child, own in enumerate(masks)]
        sums = self._sum_over_sets([*requests, *zip(for_parents, masks, strict=True)])
        scores = []
        for child, own in enumerate(masks):
            parameters = joint_sizes(own, self.sizes) * (self.sizes[child] - 1)
            found = sums[child] - sums[self.n + child] - formula.penalty * parameters
            for index in np.flatnonzero(np.isnan(found)):
                found[index] = self.family(child, members(int(own[index])))
            scores.append(found)
        return scores

    def _sum_over_sets(self, requests: list[tuple[Formula, np.ndarray]]) -> list[np.ndarray]:
        answers: dict[int, np.ndarray] = {}
        for formula in dict.fromkeys(formula for formula, _ in requests):
            own = {i: sets for i, (other, sets) in enumerate(requests) if other == formula}
            is_needed = np.zeros(1 << self.n, bool)
            for sets in own.values():
                is_needed[sets] = True
            needed = np.flatnonzero(is_needed)
            by_mask = np.empty(1 << self.n)
            by_mask[needed] = self._sum_each(formula, needed)
            answers |= {i: by_mask[sets] for i, sets in own.items()}
        return [answers[i] for i in range(len(requests))]

    def _sum_each(self, formula: Formula, sets: np.ndarray) -> np.ndarray:
        sums = np.empty(len(sets))

        def count(part: slice) -> float:
            kernels.sum_over_sets(self._packed, formula, self._logs, sets[part], sums[part])
            return part.start / len(sets)

        cost = len(sets) * self._set_cost()
        self.work += cost
        for fraction in self.monitor.map(count, self._split(len(sets), cost)):
            self.monitor.report("Scoring parent sets", fraction)
        return sums

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        rows, words = self._packed.row_bits.shape
        n_cells = self._table_size(child, parents)
        passes = min(n_cells / kernels.MOST_MASKED_CELLS, 1)
        counting = rows * (1.5 + 1.5 * words) * passes
        return 1e-9 * (8_000 + counting + 5 * min(n_cells, rows) ** 0.88 * (32 * words + self.n))

    def parent_sets_cost(self, count: float) -> float:
        return min(2 * count, 2.0**self.n) * self._set_cost() + 1e-7 * count

    def _set_cost(self) -> float:
        return 1e-9 * (300 + 4 * len(self._packed.weights))
