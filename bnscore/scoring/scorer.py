"""The seam between scores and searches, in plain Python, for any score."""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from bnscore.data.encoded import LARGEST_TABLE, Encoded
from bnscore.graph.constraints import Constraints, Parents
from bnscore.progress import Monitor
from bnscore.scores.base import Score

Value = TypeVar("Value")
FamilyKey = tuple[int, Parents]  # child, parents

CACHE_BYTES = 256 << 20
_ENTRY_BYTES = 300  # a key, a value and their slot, as Python objects


class BoundedCache(Generic[Value]):
    """Forgets what was used longest ago, once it holds `capacity` values."""

    def __init__(self, value_bytes: int = 0) -> None:
        self.capacity = CACHE_BYTES // (_ENTRY_BYTES + value_bytes)
        self._values: OrderedDict[Hashable, Value] = OrderedDict()

    def get(self, key: Hashable) -> Value | None:
        if key in self._values:
            self._values.move_to_end(key)
        return self._values.get(key)

    def put(self, key: Hashable, value: Value) -> None:
        self._values[key] = value
        if len(self._values) > self.capacity:
            self._values.popitem(last=False)


class Scorer:
    """Scores families by number, for a search that need not know which score it maximises.

    `work` estimates the seconds spent so far from the sizes of the jobs alone, so that a search
    that stops by it stops at the same point on every machine.
    """

    def __init__(
        self, data: Encoded, score: Score, constraints: Constraints, monitor: Monitor
    ) -> None:
        self.n = len(data.names)
        self.n_samples = data.n_samples
        self.sizes = data.sizes
        self.constraints = constraints
        self.monitor = monitor
        self.work = 0.0
        self._data = data
        self._score = score
        self._families: BoundedCache[float] = BoundedCache()

    @cached_property
    def _distinct(self) -> Encoded:
        return self._data.distinct()

    def family(self, child: int, parents: Parents) -> float:
        value = self._families.get((child, parents))
        if value is None:
            self.monitor.check_time()
            self.work += self._plain_family_cost()
            fits = self._table_size(child, parents) <= LARGEST_TABLE
            value = self._score(self._distinct.family(child, parents)) if fits else -math.inf
            self._families.put((child, parents), value)
        return value

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        """For each family, a row of the scores that it has with one parent more or fewer.

        Entry x toggles the parent x, or is −∞ where the constraints forbid that. The child's own
        entry is the score of the family as it is.
        """
        scores = np.full((len(families), self.n), np.nan)
        for row, family in zip(scores, families, strict=True):
            self._complete(row, *family)
        return list(scores)

    def _complete(self, row: np.ndarray, child: int, parents: Parents) -> None:
        """Work out the entries that are NaN."""
        limits = self.constraints
        has_room = len(parents) < limits.max_parents
        for other in np.flatnonzero(np.isnan(row)).tolist():
            if other == child:
                row[other] = self.family(child, parents)
            elif limits.optional[child, other] and (has_room or other in parents):
                row[other] = self.family(child, toggled(parents, other))
            else:
                row[other] = -math.inf

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each child, the scores of the parent sets given as bit masks."""
        scores = []
        for child, own in enumerate(masks):
            self.monitor.report("Scoring parent sets", child / self.n)
            scores.append(np.array([self.family(child, members(mask)) for mask in own.tolist()]))
        return scores

    def ceiling(self, child: int, q: np.ndarray) -> np.ndarray:
        """What the child cannot score above, given parents with q joint states or more."""
        return self._score._ceiling(q * (self.sizes[child] - 1), self.n_samples)

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        return self.n * self._plain_family_cost()

    def parent_sets_cost(self, count: float) -> float:
        return count * self._plain_family_cost()

    def _plain_family_cost(self) -> float:
        return 1e-4 + 3e-8 * self._distinct.codes.shape[1]

    def _table_size(self, child: int, parents: Parents) -> int:
        return self.sizes[child] * math.prod([self.sizes[parent] for parent in parents])


def toggled(parents: Parents, other: int) -> Parents:
    return tuple(sorted({*parents} ^ {other}))


def members(mask: int) -> Parents:
    return tuple(bit for bit in range(mask.bit_length()) if mask >> bit & 1)


def joint_sizes(masks: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    """The number of joint states of each set of variables, as floats."""
    product = np.ones(len(masks))
    for start in range(0, len(sizes), 12):  # a table for each twelve bits
        table = np.ones(1)
        for size in sizes[start : start + 12]:
            table = np.append(table, table * size)
        product *= table[masks >> start & 0xFFF]
    return product
