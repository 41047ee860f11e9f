"""Numbering the joint states of several discrete variables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class OccupiedCells(NamedTuple):
    """The cells of a family's table in which some row falls, by row and then by column."""

    counts: np.ndarray
    rows: np.ndarray  # numbered among the rows that are occupied
    columns: np.ndarray
    parent_codes: np.ndarray  # [parent, occupied row]

    @property
    def row_counts(self) -> np.ndarray:
        return np.bincount(self.rows, self.counts)


def joint_ranks(codes: Sequence[np.ndarray], sizes: Sequence[int], n_rows: int) -> np.ndarray:
    """Number each row by its joint state: 0, 1, … in lexicographic order, without gaps."""
    keys = np.zeros(n_rows, np.int64)
    span = 1
    for column, size in zip(codes, sizes, strict=True):
        if span * size >= 2**62:
            keys = _renumbered(keys, span)
            span = n_rows
        keys = keys * size + column
        span *= size
    return _renumbered(keys, span)


def _renumbered(keys: np.ndarray, span: int) -> np.ndarray:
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


def row_numbers(
    codes: Sequence[np.ndarray] | np.ndarray, sizes: Sequence[int], n: int
) -> np.ndarray:
    """The place of each of `n` joint states in a table whose last variable varies fastest."""
    numbers = np.zeros(n, np.int64)
    for column, size in zip(codes, sizes, strict=True):
        numbers = numbers * size + column
    return numbers
