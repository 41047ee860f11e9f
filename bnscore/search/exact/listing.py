"""Every parent set of every variable, for the methods that visit all subsets of the variables."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.batches.scorer import Scorer, mask_of
from bnscore.search.parent_sets import ParentSetTable

MAX_FAMILIES = 25_000_000
MAX_WORK = 3600.0  # estimated seconds


class Listing(NamedTuple):
    """Each child's parent sets as masks, its required parents first, yet to be scored."""

    masks: list[np.ndarray]
    is_pruned: bool

    def scored_by(self, scorer: Scorer) -> ParentSetTable:
        scores = scorer.parent_sets(self.masks)
        return ParentSetTable.of_masks(self.masks, scores, is_pruned=self.is_pruned)


def all_families(n: int) -> float:
    return n * 2.0 ** (n - 1) if n < 1000 else math.inf


def list_parent_sets(scorer: Scorer, most_work: float, *, prune: bool) -> Listing | None:
    """The sets that keep the constraints, or None if scoring them would be too much work.

    Pruning leaves out those whose ceiling is no higher than the required parents' own score.
    """
    limits, listed, count = scorer.constraints, [], 0
    for child, required in enumerate(limits.required):
        bare_score = scorer.neighbours([(child, required)])[0][child] if prune else None
        masks = np.array([mask_of(required)])
        for parent in np.flatnonzero(limits.optional[child]).tolist():
            with_room = masks[np.bitwise_count(masks) < limits.max_parents]
            larger = with_room | (1 << parent)
            if prune:
                larger = larger[scorer.ceilings(child, larger) > bare_score]
            so_far = count + len(masks) + len(larger)
            if so_far > MAX_FAMILIES or scorer.parent_sets_cost(so_far) > most_work:
                return None
            masks = np.append(masks, larger)
        listed.append(masks)
        count += len(masks)
    return Listing(listed, prune)
