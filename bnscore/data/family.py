"""The counts of one variable given its parents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError

MOST_DENSE_COUNTS = 100_000_000


class OccupiedCells(NamedTuple):
    """The cells of a family's table in which some row falls, by row and then by column."""

    counts: np.ndarray
    rows: np.ndarray  # numbered among the rows that are occupied
    columns: np.ndarray
    parent_codes: np.ndarray  # [parent, occupied row]

    @property
    def row_counts(self) -> np.ndarray:
        return np.bincount(self.rows, self.counts)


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
        if shape[0] * shape[1] > MOST_DENSE_COUNTS:
            raise BnscoreError(
                f"The counts of {self.child!r} would fill {shape[0]:,} × {shape[1]:,} cells; "
                f"the limit is {MOST_DENSE_COUNTS:,}."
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


def joint_ranks(codes: Sequence[np.ndarray], sizes: Sequence[int], n_rows: int) -> np.ndarray:
    """Number each row by its joint state: 0, 1, … in lexicographic order, without gaps."""
    keys, span = np.zeros(n_rows, np.int64), 1
    for column, size in zip(codes, sizes, strict=True):
        if span * size >= 2**62:
            keys, span = _close_gaps(keys, span), n_rows
        keys = keys * size + column
        span *= size
    return _close_gaps(keys, span)


def _close_gaps(keys: np.ndarray, span: int) -> np.ndarray:
    if span > 4 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    is_used = np.zeros(span, bool)
    is_used[keys] = True
    return np.asarray((np.cumsum(is_used) - 1)[keys])


def representatives(ranks: np.ndarray) -> np.ndarray:
    """One row for each rank."""
    rows = np.empty(ranks.max(initial=-1) + 1, np.intp)
    rows[ranks] = np.arange(len(ranks))
    return rows
