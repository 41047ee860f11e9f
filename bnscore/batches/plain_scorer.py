"""The scorer for any score: it counts one family at a time, in NumPy, and asks the score."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bnscore.batches.cache import BoundedCache
from bnscore.batches.closed_form import ClosedForm
from bnscore.batches.scorer import FamilyKey, members, toggled
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import LARGEST_TABLE, Encoded
from bnscore.graph.constraints import Constraints, Parents
from bnscore.scores.base import CountScore, Score

_BITS_PER_LOOKUP = 12


def family_cost(n_rows: float) -> float:
    """The work of one family, as timed."""
    return 1e-4 + 3e-8 * n_rows


class PlainScorer:
    def __init__(
        self,
        data: Encoded,
        score: Score,
        constraints: Constraints,
        monitor: Monitor,
        *,
        is_small: bool = False,
    ) -> None:
        self.n = len(data.names)
        self.n_samples = data.n_samples
        self.constraints = constraints
        self.monitor = monitor
        self.work = 0.0
        self.is_small = is_small
        self._data = data
        self._sizes = list(map(float, data.sizes))  # their products pass any integer type
        self._score = score
        self._families: BoundedCache[float] = BoundedCache()

    @cached_property
    def closed_form(self) -> ClosedForm | None:
        return None

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        scores = np.full((len(families), self.n), np.nan)
        for row, family in zip(scores, families, strict=True):
            self._complete(row, *family)
        return list(scores)

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        scores = []
        for child, own in enumerate(masks):
            self.monitor.report("Scoring parent sets", child / self.n)
            scores.append(np.array([self._family(child, members(mask)) for mask in own.tolist()]))
        return scores

    def ceilings(self, child: int, masks: np.ndarray) -> np.ndarray:
        return self._ceilings(child, self._joint_sizes(masks))

    def ceiling_above(self, child: int, parents: Parents) -> float:
        # A further parent that makes any difference has two states or more.
        return float(self._ceilings(child, np.array(2 * self._joint_size(parents))))

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        return self.n * self._family_cost()

    def neighbours_size(self, child: int, parents: Parents) -> float:
        return self._joint_size((*parents, child)) * self._n_states

    def parent_sets_cost(self, count: float) -> float:
        return count * self._family_cost()

    def _family(self, child: int, parents: Parents) -> float:
        value = self._families.get((child, parents))
        if value is None:
            self.monitor.check_time()
            self.work += self._family_cost()
            fits = self._joint_size((*parents, child)) <= LARGEST_TABLE
            value = self._score(self._distinct.family(child, parents)) if fits else -math.inf
            self._families.put((child, parents), value)
        return value

    def _complete(self, row: np.ndarray, child: int, parents: Parents) -> None:
        """Work out the entries of a row of `neighbours` that are NaN."""
        limits = self.constraints
        has_room = len(parents) < limits.max_parents
        for other in np.flatnonzero(np.isnan(row)).tolist():
            if other == child:
                row[other] = self._family(child, parents)
            elif limits.optional[child, other] and (has_room or other in parents):
                row[other] = self._family(child, toggled(parents, other))
            else:
                row[other] = -math.inf

    def _ceilings(self, child: int, q: np.ndarray) -> np.ndarray:
        score = self._score
        if not isinstance(score, CountScore):
            return np.full(np.shape(q), np.inf)
        return np.asarray(
            score.formula.ceiling - score.charge(q, self._data.sizes[child], self.n_samples)
        )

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

    def _joint_sizes(self, masks: np.ndarray) -> np.ndarray:
        """The number of joint states of each set of variables."""
        product = np.ones(len(masks))
        for first, table in self._size_tables.items():
            product *= table[(masks >> first) & (len(table) - 1)]
        return product

    @cached_property
    def _size_tables(self) -> dict[int, np.ndarray]:
        """For each run of variables, by its first: the joint size of every subset of the run."""
        tables = {}
        for first in range(0, self.n, _BITS_PER_LOOKUP):
            table = np.ones(1)
            for size in self._sizes[first : first + _BITS_PER_LOOKUP]:
                table = np.append(table, table * size)
            tables[first] = table
        return tables
