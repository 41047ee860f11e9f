"""The counts of one variable given its parents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.data.joint_states import OccupiedCells

MAX_DENSE_COUNTS = 100_000_000


@dataclass(frozen=True, eq=False)
class Family:
    """The counts m_ijk of `child` given `parents`. Only occupied cells are stored.

    Attributes:
        r: the number of the child's states.
        q: the number of the parents' joint states, those that never occur included.
        n_samples: the number of rows of data.
    """

    child: str
    parents: tuple[str, ...]
    r: int
    q: int
    n_samples: float
    occupied: OccupiedCells = field(repr=False)
    labels: tuple[tuple[str, ...], ...] = field(repr=False)  # of each parent, then of the child

    @classmethod
    def of_table(
        cls, names: Sequence[str], labels: tuple[tuple[str, ...], ...], table: np.ndarray, n: float
    ) -> Family:
        """From q × r counts. The child is the last of the `names`, and of their `labels`."""
        rows, columns = np.nonzero(table)
        seen, ranks = np.unique(rows, return_inverse=True)
        codes = np.array(np.unravel_index(seen, [*map(len, labels[:-1]), 1])[:-1], int)
        cells = OccupiedCells(table[rows, columns], ranks, columns, codes.reshape(-1, len(seen)))
        return cls(names[-1], tuple(names[:-1]), table.shape[1], len(table), n, cells, labels)

    @cached_property
    def counts(self) -> np.ndarray:
        """A read-only array with r columns, and a row for each of `parent_states`."""
        cells = self.occupied
        shape = (cells.parent_codes.shape[1], self.r)
        if shape[0] * shape[1] > MAX_DENSE_COUNTS:
            raise BnscoreError(
                f"The counts of {self.child!r} would fill {shape[0]:,} × {shape[1]:,} cells; "
                f"the limit is {MAX_DENSE_COUNTS:,}."
            )
        counts = np.zeros(shape, cells.counts.dtype)
        counts[cells.rows, cells.columns] = cells.counts
        counts.flags.writeable = False
        return counts

    @cached_property
    def parent_states(self) -> tuple[tuple[str, ...], ...]:
        """The parents' joint states that occur."""
        return tuple(
            tuple(labels[code] for labels, code in zip(self.labels[:-1], codes, strict=True))
            for codes in self.occupied.parent_codes.T.tolist()
        )
