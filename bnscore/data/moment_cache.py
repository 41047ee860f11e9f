"""`MomentCache`: the moments of a table's continuous variables, within its discrete ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bnscore.data.joint_states import representatives
from bnscore.data.moments import MeasuredFamily, Moments, Standardised

if TYPE_CHECKING:
    from bnscore.data.encoded import Encoded

MAX_KEPT = 30_000_000  # numbers, in all the moments that are remembered
FEW_NUMBERS = 200_000  # the moments of all variables in all groups are then found at once


class MomentCache:
    def __init__(self, data: Encoded) -> None:
        """`data` has distinct rows, so that their given order cannot sway the rounding."""
        self._data, self._weights = data, data.row_weights.astype(float)
        self.columns = {data.index[name]: at for at, name in enumerate(data.measured)}
        self.standard = Standardised.of(np.array(list(data.measured.values())), self._weights)
        self._kept: dict[object, tuple[Moments, np.ndarray]] = {}
        self._n_kept = 0

    def moments(
        self, child: int, factors: tuple[int, ...], columns: np.ndarray
    ) -> tuple[Moments, np.ndarray]:
        """In the rows that count for a child, by state of the factors; and those states' codes."""
        data, values, name = self._data, self.standard.values, self._data.names[child]
        key = factors, data.rows_key(child)
        if key not in self._kept:
            rows = np.flatnonzero(data.is_left_alone(name))
            groups = np.unique(data.ranks(factors)[rows], return_inverse=True)[1]
            codes = data.codes[list(factors)][:, rows[representatives(groups)]]
            size = codes.shape[1] * len(values) ** 2
            if factors and size > FEW_NUMBERS:
                needed, places = np.unique(columns, return_inverse=True)
                found = Moments.of(values[needed][:, rows], self._weights[rows], groups)
                return found.of_variables(places.reshape(columns.shape)), codes
            if (n_kept := self._n_kept + size) > MAX_KEPT:
                self._kept, n_kept = {}, size
            found = Moments.of(values.take(rows, axis=1), self._weights[rows], groups)
            self._kept[key], self._n_kept = (found, codes), n_kept
        found, codes = self._kept[key]
        return found.of_variables(columns), codes

    def family(self, child: int, parents: Sequence[int]) -> MeasuredFamily:
        data, inputs = self._data, [parent for parent in parents if parent in self.columns]
        factors = tuple(parent for parent in parents if parent not in self.columns)
        columns = np.array([self.columns[member] for member in (*inputs, child)])
        moments, codes = self.moments(child, factors, columns)
        return MeasuredFamily(
            data.names[child],
            tuple(data.names[v] for v in inputs),
            tuple(data.names[v] for v in factors),
            math.prod(data.sizes[v] for v in factors),
            float(moments.counts.sum()),
            moments,
            codes,
            tuple(data.states[v] for v in factors),
            self.standard.centres[columns],
            self.standard.scales[columns],
        )
