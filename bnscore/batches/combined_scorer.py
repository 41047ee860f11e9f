"""A scorer made of others, where children differ in their kind or in the rows that count."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bnscore.batches.scorer import FamilyKey, Scorer
from bnscore.graph.constraints import Parents


class CombinedScorer:
    closed_form = None

    def __init__(self, of_children: Sequence[Scorer]) -> None:
        self._of, first = of_children, of_children[0]
        self._parts = list({id(part): part for part in of_children}.values())
        self.n, self.constraints, self.monitor = first.n, first.constraints, first.monitor
        self.n_samples = max(part.n_samples for part in self._parts)
        self.is_small = all(part.is_small for part in self._parts)

    @property
    def work(self) -> float:
        return sum(part.work for part in self._parts)

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        rows: dict[FamilyKey, np.ndarray] = {}
        for part in self._parts:
            if own := [family for family in families if self._of[family[0]] is part]:
                rows.update(zip(own, part.neighbours(own), strict=True))
        return [rows[family] for family in families]

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        found = {
            id(part): part.parent_sets(
                [m if of is part else m[:0] for m, of in zip(masks, self._of, strict=True)]
            )
            for part in self._parts
        }
        return [found[id(part)][child] for child, part in enumerate(self._of)]

    def ceilings(self, child: int, masks: np.ndarray) -> np.ndarray:
        return self._of[child].ceilings(child, masks)

    def ceiling_above(self, child: int, parents: Parents) -> float:
        return self._of[child].ceiling_above(child, parents)

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        return self._of[child].neighbours_cost(child, parents)

    def neighbours_size(self, child: int, parents: Parents) -> float:
        return self._of[child].neighbours_size(child, parents)

    def parent_sets_cost(self, count: float) -> float:
        shares = (sum(of is part for of in self._of) / self.n for part in self._parts)
        return sum(p.parent_sets_cost(count * s) for p, s in zip(self._parts, shares, strict=True))
