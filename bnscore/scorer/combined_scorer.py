"""`CombinedScorer`: several scorers as one, where families differ in their form or their rows.

Each child has one part for each form that it may take. A family's score is the highest among the
parts that take all its parents, and so is any bound on it.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnscore.graph.constraints import Constraints, Parents
from bnscore.scorer.scorer import FamilyKey, Scorer, mask_of, toggled


class Part(NamedTuple):
    scorer: Scorer
    takes_parent: np.ndarray  # [variable]

    def refused(self, parents: Parents) -> list[int]:
        return [parent for parent in parents if not self.takes_parent[parent]]

    def takes_sets(self, masks: np.ndarray) -> np.ndarray:
        refused = mask_of(tuple(np.flatnonzero(~self.takes_parent).tolist()))
        return np.asarray((masks & refused) == 0)


class CombinedScorer:
    closed_form = None

    def __init__(self, parts: Sequence[Sequence[Part]], constraints: Constraints) -> None:
        self._parts = parts  # of each child
        self._n_children = Counter(part.scorer for of_child in parts for part in of_child)
        self._scorers = list(self._n_children)
        self.n = len(parts)
        self.constraints = constraints
        self.monitor = self._scorers[0].monitor
        self.n_samples = max(scorer.n_samples for scorer in self._scorers)
        self.is_small = all(scorer.is_small for scorer in self._scorers)

    @classmethod
    def of(cls, parts: Sequence[Sequence[Part]], constraints: Constraints) -> Scorer:
        """A scorer that serves every family is handed back as it is."""
        scorers = {part.scorer for of_child in parts for part in of_child}
        if len(scorers) == 1 and parts[0][0].takes_parent.all():
            return scorers.pop()
        return cls(parts, constraints)

    @property
    def work(self) -> float:
        return sum(scorer.work for scorer in self._scorers)

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        rows = np.full((len(families), self.n), -math.inf)
        batches: dict[Scorer, list[int]] = defaultdict(list)
        for number, (child, parents) in enumerate(families):
            for part in self._parts[child]:
                refused = part.refused(parents)
                if not refused:
                    batches[part.scorer].append(number)
                elif len(refused) == 1 and self.constraints.optional[child, refused[0]]:
                    # The part serves just one neighbour: the family without that parent.
                    (row,) = part.scorer.neighbours([(child, toggled(parents, refused[0]))])
                    rows[number, refused[0]] = max(rows[number, refused[0]], row[child])
        for scorer, numbers in batches.items():
            scored = scorer.neighbours([families[number] for number in numbers])
            rows[numbers] = np.maximum(rows[numbers], scored)
        return list(rows)

    def scores_of(self, families: Sequence[FamilyKey]) -> list[float]:
        batches: dict[Scorer, list[int]] = defaultdict(list)
        for number, family in enumerate(families):
            for scorer in self._serving(*family):
                batches[scorer].append(number)
        scores = np.full(len(families), -math.inf)
        for scorer, numbers in batches.items():
            scored = scorer.scores_of([families[number] for number in numbers])
            scores[numbers] = np.maximum(scores[numbers], scored)
        return list(scores.tolist())

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        scores = [np.full(len(child_masks), -math.inf) for child_masks in masks]
        for scorer in self._scorers:
            taken = [self._sets_for(scorer, child, masks[child]) for child in range(self.n)]
            scored = scorer.parent_sets([masks[child][taken[child]] for child in range(self.n)])
            for best, is_taken, new in zip(scores, taken, scored, strict=True):
                best[is_taken] = np.maximum(best[is_taken], new)
        return scores

    def _sets_for(self, scorer: Scorer, child: int, masks: np.ndarray) -> np.ndarray:
        for part in self._parts[child]:
            if part.scorer is scorer:
                return part.takes_sets(masks)
        return np.zeros(len(masks), bool)

    def ceilings(self, child: int, masks: np.ndarray) -> np.ndarray:
        ceilings = [
            np.where(part.takes_sets(masks), part.scorer.ceilings(child, masks), -math.inf)
            for part in self._parts[child]
        ]
        return np.asarray(np.max(ceilings, axis=0))

    def ceiling_above(self, child: int, parents: Parents) -> float:
        scorers = self._serving(child, parents)
        return max((scorer.ceiling_above(child, parents) for scorer in scorers), default=-math.inf)

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        scorers = self._serving(child, parents)
        return sum(scorer.neighbours_cost(child, parents) for scorer in scorers)

    def neighbours_size(self, child: int, parents: Parents) -> float:
        scorers = self._serving(child, parents)
        return sum(scorer.neighbours_size(child, parents) for scorer in scorers)

    def parent_sets_cost(self, count: float) -> float:
        return sum(
            scorer.parent_sets_cost(count * (n_children / self.n))
            for scorer, n_children in self._n_children.items()
        )

    def _serving(self, child: int, parents: Parents) -> list[Scorer]:
        return [part.scorer for part in self._parts[child] if not part.refused(parents)]
