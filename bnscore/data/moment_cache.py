"""`MomentCache`: the moments of a table's measurements, within the states of some labels."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnscore.data.joint_states import representatives
from bnscore.data.moments import Moments, Standardised

if TYPE_CHECKING:
    from bnscore.data.encoded import Encoded

MAX_CACHED_NUMBERS = 30_000_000
# Up to this many numbers, the moments of all measurements are found at once, and are cached.
FEW_NUMBERS = 200_000


class GroupMoments(NamedTuple):
    moments: Moments
    factor_codes: np.ndarray  # [factor, group]: the joint states that occur


class MomentCache:
    """Each grouping is worked out once, since a search asks for it with many parents.

    Attributes:
        rows: the distinct ones.
        columns: the place of each measurement among the measurements, by its variable number.
        standard: the measurements in standard units.
    """

    def __init__(self, data: Encoded) -> None:
        """`data` has distinct rows, so that their given order cannot sway the rounding."""
        self.rows = data
        self._weights = data.row_weights.astype(float)
        self.columns = {data.index[name]: place for place, name in enumerate(data.values)}
        self.standard = Standardised.of(np.array(list(data.values.values())), self._weights)
        self._zeros = self.standard.zeros
        self._cached: dict[object, GroupMoments] = {}
        self._n_cached = 0

    @cached_property
    def wide_codes(self) -> np.ndarray:
        """In two bytes, so that one kernel serves every table."""
        return self.rows.codes.astype(np.uint16)

    def by_group(self, child: int, factors: tuple[int, ...], columns: np.ndarray) -> GroupMoments:
        """The moments of some columns, by the factors' state, in the rows that count for a child.

        `columns` is [place], or [set, place] for several sets at once.
        """
        data = self.rows
        values = self.standard.values
        key = (factors, data.rows_key(child))
        if key not in self._cached:
            rows = np.flatnonzero(data.is_left_alone(data.names[child]))
            groups = np.unique(data.ranks(factors)[rows], return_inverse=True)[1]
            codes = data.codes[list(factors)][:, rows[representatives(groups)]]
            size = codes.shape[1] * len(values) ** 2
            if factors and size > FEW_NUMBERS:
                needed, places = np.unique(columns, return_inverse=True)
                moments = Moments.of(
                    values[needed][:, rows], self._weights[rows], groups, self._zeros[needed]
                )
                return GroupMoments(moments.of_variables(places.reshape(columns.shape)), codes)
            moments = Moments.of(
                values.take(rows, axis=1), self._weights[rows], groups, self._zeros
            )
            self._keep(key, GroupMoments(moments, codes))
        moments, codes = self._cached[key]
        return GroupMoments(moments.of_variables(columns), codes)

    def products(self) -> tuple[np.ndarray, int]:
        """The cross-products of all measurements in all rows, and the number of distinct rows."""
        values = self.standard.values
        return values @ values.T, self.rows.n_rows

    def prefetch(self, groupings: Iterable[tuple[int, ...]]) -> None:
        """Announce the factors of calls of `by_group`. A cluster then sums all in one trip."""

    def _keep(self, key: object, grouped: GroupMoments) -> None:
        size = grouped.moments.scatter.size
        if self._n_cached + size > MAX_CACHED_NUMBERS:
            self._cached.clear()
            self._n_cached = 0
        self._cached[key] = grouped
        self._n_cached += size
