"""`Batch`: how a scorer calls a kernel."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from bnscore.scorer.parent_lists import END, padded

MAX_PARENTS = 20  # where every pair of them is fitted
MAX_SCREENED_PARENTS = 48  # where only the promising pairs are
NONE = END  # of terms and places too

# The scores of some of one child's parent sets, or NaN for those that are left to NumPy. Any
# thread may call it.
Batch = Callable[[Sequence[Sequence[int]]], np.ndarray]


def as_batch(
    run: Callable[[np.ndarray, np.ndarray], object], max_parents: int = MAX_PARENTS
) -> Batch:
    """`run` takes the sets, `padded`, and fills in their scores."""

    def batch(sets: Sequence[Sequence[int]]) -> np.ndarray:
        is_served = [len(parents) <= max_parents for parents in sets]
        served = list(itertools.compress(sets, is_served))
        found, scores = np.empty(len(served)), np.full(len(sets), np.nan)
        run(padded(served), found)
        scores[is_served] = found
        return scores

    return batch
