"""`LabelSplitter`: a family's moments with each further label as a factor, by matrix products.

Within a group of rows, the states' indicators times the rows' products of measurements give the
sums for every state of every label at once. A *cell* is a state that occurs within a group.
"""

from __future__ import annotations

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.data.moments import NO_DEVIATION, ROUNDING, Moments
from bnscore.graph.constraints import Parents

MAX_STATES = 32  # each state costs a pass over the rows, so a label with more is quicker alone
MAX_SUMS = 1 << 22
NUMBERS_PER_PRODUCT = 1 << 16
# A cell's scatter is a difference. Below this share of its terms, it has lost too many digits.
MIN_SCATTER_SHARE = 1e-4


class LabelSplitter:
    def __init__(self, data: Encoded) -> None:
        """`data` has the distinct rows."""
        self._data = data
        self._standard = data.moments.standard
        sizes = {data.index[name]: data.sizes[data.index[name]] for name in data.discrete}
        states = [(v, code) for v, r in sizes.items() if r <= MAX_STATES for code in range(r)]
        self._labels, codes = np.array(states, int).reshape(-1, 2).T  # of each state
        self._codes = codes.astype(data.codes.dtype)[:, None]

    def has_room(self, n_groups: float, n_columns: int) -> bool:
        return 0 < n_groups * len(self._labels) * (n_columns + 1) ** 2 <= MAX_SUMS

    def split(self, child: int, factors: Parents, columns: list[int]) -> tuple[Moments, np.ndarray]:
        """Each cell's moments of some columns, in the rows that count for the child, and its label.

        A label is left out if its moments would be inaccurate this way, as if a cell barely varies.
        """
        data = self._data
        rows = np.flatnonzero(data.is_left_alone(data.names[child]))
        groups = data.ranks(factors)[rows]
        order = np.argsort(groups, kind="stable")
        parts = np.split(rows[order], np.flatnonzero(np.diff(groups[order])) + 1)
        values = self._standard.values[columns]
        centres, sums = map(np.array, zip(*(self._sums(values, p) for p in parts), strict=True))

        group_of_cell, state_of_cell = np.nonzero(sums[..., 0, 0])
        sums = sums[group_of_cell, state_of_cell]
        counts, squares = sums[:, 0, 0], sums[:, 1:, 1:]
        shifts = sums[:, 0, 1:] / counts[:, None]
        scatter = squares - sums[:, 1:, :1] * shifts[:, None, :]

        rounding = NO_DEVIATION**2 + (2 * ROUNDING * self._standard.zeros[columns]) ** 2
        floors = MIN_SCATTER_SHARE * squares.diagonal(0, 1, 2) + counts[:, None] * rounding
        is_inaccurate = (scatter.diagonal(0, 1, 2) <= floors).any(axis=1)
        is_inaccurate &= counts > len(columns)  # with fewer rows, only a prior gives it a score
        labels = self._labels[state_of_cell]
        kept = ~np.isin(labels, labels[is_inaccurate])
        means = centres[group_of_cell] + shifts
        return Moments(counts[kept], means[kept], scatter[kept]), labels[kept]

    def _sums(self, values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A group's means, and by state the cross-products of 1 and the deviations from those."""
        data = self._data
        weights = data.row_weights[rows]
        values = values.take(rows, axis=1)
        centre = values @ weights / weights.sum()
        width = len(values) + 1
        terms = np.ones((width, len(rows)))
        terms[1:] = values - centre[:, None]
        sums = np.zeros((len(self._labels), width**2))
        step = NUMBERS_PER_PRODUCT // max(sums.shape) + 1
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            products = terms[:, None, part] * (terms[:, part] * weights[part])
            is_in_state = data.codes.take(rows[part], axis=1)[self._labels] == self._codes
            sums += is_in_state.astype(float) @ products.reshape(width**2, -1).T
        return centre, sums.reshape(-1, width, width)
