"""`PlainScorer`: scores one family at a time, by any function. The fast scorers build on it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.graph.constraints import Constraints, Parents
from bnscore.scorer.cache import BoundedCache
from bnscore.scorer.closed_form import ClosedForm
from bnscore.scorer.scorer import FamilyKey, may_toggle, members, toggled

MAX_TABLE_CELLS = 10**250  # the scores of a larger table overflow a float
LONG_FIT = 10  # times the work of counting


def family_cost(n_rows: float) -> float:
    """The work of one family, as timed."""
    return 1e-4 + 3e-8 * n_rows


class PlainScorer:
    """`Scorer` describes the methods. This one knows no bound, so it lets no search prune."""

    def __init__(
        self,
        data: Encoded,
        score_family: Callable[[Encoded, int, Parents], float],
        constraints: Constraints,
        monitor: Monitor,
        *,
        is_small: bool = False,
    ) -> None:
        self.n = len(data.variables)
        self.n_samples = data.n_samples
        self.constraints = constraints
        self.monitor = monitor
        self.work = 0.0
        self.is_small = is_small
        self._data = data
        self._sizes = list(map(float, data.sizes))  # their products pass any integer type
        self._score_family = score_family
        self._scores: BoundedCache[float] = BoundedCache()

    @cached_property
    def closed_form(self) -> ClosedForm | None:
        return None

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        scores = np.full((len(families), self.n), np.nan)
        for row, (child, parents) in zip(scores, families, strict=True):
            self._fill_in(row, child, parents)
        return list(scores)

    def scores_of(self, families: Sequence[FamilyKey]) -> list[float]:
        """A subclass may well score a whole row of neighbours in less time than one family."""
        alone = {f: self._score(*f) for f in families if self._is_quicker_alone(*f)}
        others = [family for family in families if family not in alone]
        rows = dict(zip(others, self.neighbours(others) if others else (), strict=True))
        return [alone[f] if f in alone else rows[f].item(f[0]) for f in families]

    def _is_quicker_alone(self, child: int, parents: Parents) -> bool:
        return self._family_cost() <= self.neighbours_cost(child, parents)

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        scores = []
        for child, child_masks in enumerate(masks):
            self.monitor.report("Scoring parent sets", child / self.n)
            parent_sets = map(members, child_masks.tolist())
            scores.append(np.array([self._score(child, parents) for parents in parent_sets]))
        return scores

    def ceilings(self, child: int, masks: np.ndarray) -> np.ndarray:
        return np.full(len(masks), np.inf)

    def ceiling_above(self, child: int, parents: Parents) -> float:
        return math.inf

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        return self.n * self._family_cost()

    def neighbours_size(self, child: int, parents: Parents) -> float:
        return self._joint_size((*parents, child)) * self._n_states

    def parent_sets_cost(self, count: float) -> float:
        return count * self._family_cost()

    def _score(self, child: int, parents: Parents) -> float:
        score = self._scores.get((child, parents))
        if score is None:
            self.monitor.check_time()
            self.work += self._family_cost()
            if self._joint_size((*parents, child)) <= MAX_TABLE_CELLS:
                score = self._score_family(self._distinct, child, parents)
            else:
                score = -math.inf
            self._scores.put((child, parents), score)
        return score

    def _fill_in(self, row: np.ndarray, child: int, parents: Parents) -> None:
        """Work out the entries of a row of `neighbours` that are NaN."""
        row[np.isnan(row) & ~may_toggle(self.constraints, child, parents)] = -math.inf
        for other in np.flatnonzero(np.isnan(row)).tolist():
            row[other] = self._score(child, parents if other == child else toggled(parents, other))

    def _family_cost(self) -> float:
        return family_cost(self._distinct.n_rows)

    @cached_property
    def _distinct(self) -> Encoded:
        return self._data.distinct()

    @cached_property
    def _n_states(self) -> float:
        return sum(self._sizes)

    def _joint_size(self, variables: Parents) -> float:
        return math.prod(map(self._sizes.__getitem__, variables), start=1.0)


class LongScorer(PlainScorer):
    """For a table that keeps its own sample and sums, and so is not copied."""

    @cached_property
    def _distinct(self) -> Encoded:
        return self._data

    def _family_cost(self) -> float:
        return LONG_FIT * family_cost(self._data.n_rows)
