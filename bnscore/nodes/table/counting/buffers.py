"""The arrays that go into the counting kernels, and those that they fill for `score_sums`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

PADDING = -1  # pads a family that has fewer parents than the largest
MAX_COUNTERS = 1 << 25  # of one table; a larger one is left to NumPy, which stores no empty cell
# Counts are returned in rounds of about this many. More would leave the processor's cache, and
# fewer would spend the time in Python.
ROUND_COUNTERS = 1 << 16


class CellCounts(NamedTuple):
    """The counts of several families.

    Each lists its occupied cells in order, and perhaps some empty ones. A family that was too large
    to count lists no cells.
    """

    starts: np.ndarray  # of each family's cells, and then their number
    cells: np.ndarray  # each one's place in the family's full table, where the child varies fastest
    counts: np.ndarray  # [cell, lane]


class SetCounts(NamedTuple):
    """The nonzero counts of each of several sets of variables."""

    starts: np.ndarray  # of each set's counts, and then their number
    counts: np.ndarray  # [cell, 1]: a table with lane 0 alone


def family_matrix(families: Sequence[tuple[int, tuple[int, ...]]]) -> np.ndarray:
    """A row for each family: `PADDING` as padding, then its parents, and last its child."""
    width = max([len(parents) for _, parents in families])
    return np.array(
        [(*[PADDING] * (width - len(parents)), *parents, child) for child, parents in families]
    )
