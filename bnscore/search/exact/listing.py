"""Lists every parent set of every variable, for the exact search and the exact posterior."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.scorer.scorer import Scorer, mask_of
from bnscore.search.parent_sets import ParentSetTable

MAX_FAMILIES = 25_000_000
MAX_WORK = 3600.0  # estimated seconds


class Listing(NamedTuple):
    """Each child's parent sets as masks, its required parents first, yet to be scored."""

    masks: list[np.ndarray]
    is_pruned: bool

    def scored_by(self, scorer: Scorer) -> ParentSetTable:
        scorer.monitor.expect("scoring", scorer.parent_sets_cost(sum(map(len, self.masks))))
        scores = scorer.parent_sets(self.masks)
        return ParentSetTable.of_masks(self.masks, scores, is_pruned=self.is_pruned)


def all_families(n: int) -> float:
    """The number of families on n variables, or ∞ where a float would overflow."""
    return n * 2.0 ** (n - 1) if n < 1000 else math.inf


def list_parent_sets(scorer: Scorer, max_work: float, *, prune: bool) -> Listing | None:
    """The sets that keep the constraints, or None if scoring them would be too much work.

    Pruning leaves out a set if neither it nor a superset can beat the required parents alone.
    """
    limits = scorer.constraints
    listed = []
    n_listed = 0
    for child, required in enumerate(limits.required):
        required_score = scorer.neighbours([(child, required)])[0][child] if prune else None
        masks = np.array([mask_of(required)])
        for parent in np.flatnonzero(limits.optional[child]).tolist():
            extendable = masks[np.bitwise_count(masks) < limits.max_parents]
            larger = extendable | (1 << parent)
            if prune:
                larger = larger[scorer.ceilings(child, larger) > required_score]
            so_far = n_listed + len(masks) + len(larger)
            if so_far > MAX_FAMILIES or scorer.parent_sets_cost(so_far) > max_work:
                return None
            masks = np.append(masks, larger)
        listed.append(masks)
        n_listed += len(masks)
    return Listing(listed, prune)
