"""Every parent set of every variable, for the methods that visit all subsets of the variables."""

from __future__ import annotations

import math

import numpy as np

from bnscore.scoring.scorer import Scorer, mask_of

MOST_FAMILIES = 25_000_000
MOST_WORK = 3600.0  # estimated seconds


def list_parent_sets(scorer: Scorer, most_work: float, *, prune: bool) -> list[np.ndarray] | None:
    """Each child's parent sets as bit masks, or None if scoring them would be too much work.

    Pruning leaves out the sets that cannot beat the required parents alone. That is right for a
    maximum, and wrong for a sum.
    """
    limits, listed, count = scorer.constraints, [], 0
    for child, required in enumerate(limits.required):
        floor = scorer.neighbours([(child, required)])[0][child] if prune else -math.inf
        masks = np.array([mask_of(required)])
        for parent in np.flatnonzero(limits.optional[child]).tolist():
            larger = masks[np.bitwise_count(masks) < limits.max_parents] | (1 << parent)
            if prune:
                larger = larger[scorer.ceilings(child, larger) > floor]
            so_far = count + len(masks) + len(larger)
            if so_far > MOST_FAMILIES or scorer.parent_sets_cost(so_far) > most_work:
                return None
            masks = np.append(masks, larger)
        listed.append(masks)
        count += len(masks)
    return listed


def without_bit(masks: np.ndarray | int, bit: int) -> np.ndarray:
    """Close the gap at `bit`, to index a table over the subsets of the other variables."""
    return np.asarray(masks >> bit + 1 << bit | masks & (1 << bit) - 1)
