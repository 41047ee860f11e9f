"""Parent sets as the rows of one array, which is how compiled code takes them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bnscore.graph.constraints import Parents

END = -1  # follows the last parent in a list


def padded(sets: Sequence[Sequence[int]], spare: int = 0) -> np.ndarray:
    """[set, place], with `spare` ENDs after the longest."""
    width = max(map(len, sets), default=0) + spare
    rows = [(*parents, *(END,) * (width - len(parents))) for parents in sets]
    return np.array(rows, np.int32).reshape(len(sets), width)


def unpadded(lists: np.ndarray) -> list[Parents]:
    """The sets as sorted tuples. Every row must have an END."""
    return [tuple(sorted(row[: row.index(END)])) for row in lists.tolist()]
