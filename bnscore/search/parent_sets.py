"""`ParentSetTable`: scored parent sets, from which the order search and exact methods build graphs.

With the table, those methods need no further scoring.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.scorer.parent_lists import END, unpadded
from bnscore.scorer.scorer import members
from bnscore.search.incumbent import Candidate


class ParentSetTable(NamedTuple):
    """Scored parent sets, child by child. A set is known by its index in the whole table.

    A mask has the bit p % 64 for each parent p. With few variables it is the set itself. With
    any number it is a quick first test of subsets, and `lists` spells the parents out.
    """

    starts: np.ndarray  # [child]: the index of its first set; the last entry is the number of sets
    scores: np.ndarray  # [set]
    masks: np.ndarray  # [set]
    lists: np.ndarray  # [set, place], with an END in every row; no columns where masks suffice
    is_pruned: bool  # sets that cannot be in the best graph may be absent: wrong for sums

    @classmethod
    def of_masks(
        cls, masks: Sequence[np.ndarray], scores: Sequence[np.ndarray], *, is_pruned: bool
    ) -> ParentSetTable:
        """A table without lists, from each child's masks and scores."""
        starts = np.cumsum([0, *map(len, masks)])
        return cls(
            starts=starts,
            scores=np.concatenate(scores),
            masks=np.concatenate(masks),
            lists=np.empty((starts[-1], 0), np.int32),
            is_pruned=is_pruned,
        )

    @classmethod
    def with_room(cls, n: int, n_sets: int = 0, width: int = 1) -> ParentSetTable:
        """An empty pruned table with lists, whose arrays can hold `n_sets` sets."""
        return cls(
            starts=np.zeros(n + 1, int),
            scores=np.empty(n_sets),
            masks=np.empty(n_sets, int),
            lists=np.full((n_sets, width), END, np.int32),
            is_pruned=True,
        )

    @property
    def n(self) -> int:
        return len(self.starts) - 1

    def of_child(self, child: int) -> tuple[np.ndarray, np.ndarray]:
        """The masks and the scores of one child's sets."""
        indices = slice(self.starts[child], self.starts[child + 1])
        return self.masks[indices], self.scores[indices]

    def best_scores(self) -> np.ndarray:
        """Each child's highest score."""
        return np.maximum.reduceat(self.scores, self.starts[:-1])

    def candidate(self, chosen: np.ndarray) -> Candidate:
        """The graph in which each child has its chosen set."""
        scores = tuple(self.scores[chosen].tolist())
        return Candidate(tuple(self._parents(chosen)), scores, math.fsum(scores))

    def _parents(self, chosen: np.ndarray) -> list[Parents]:
        if not self.lists.shape[1]:
            return list(map(members, self.masks[chosen].tolist()))
        return unpadded(self.lists[chosen])
