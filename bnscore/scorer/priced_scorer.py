"""`PricedScorer`: a scorer less a price for each edge, which is how a search counts a prior."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.scorer.closed_form import ClosedForm
from bnscore.scorer.scorer import FamilyKey, Scorer


class PricedScorer:
    def __init__(self, scorer: Scorer, prices: np.ndarray, fees: np.ndarray | None = None) -> None:
        """`prices` has that of an edge from each variable, and `fees` that of each child."""
        self._fees = np.zeros(scorer.n) if fees is None else fees
        self._scorer = scorer
        self._prices = prices
        self._has_bounds = prices.min() >= 0  # or a larger set might earn a reward
        self.n = scorer.n
        self.n_samples = scorer.n_samples
        self.constraints = scorer.constraints
        self.monitor = scorer.monitor
        self.is_small = scorer.is_small

    @property
    def work(self) -> float:
        return self._scorer.work

    @cached_property
    def closed_form(self) -> ClosedForm | None:
        """It knows only the number of parents, so every edge has the mean price there."""
        plain = self._scorer.closed_form
        if plain is None:
            return None
        sizes = np.arange(plain.constants.shape[1])
        prices = sizes * self._prices.mean() + self._fees[:, None]
        return plain._replace(constants=plain.constants - prices)

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        rows = []
        for (child, parents), row in zip(families, self._scorer.neighbours(families), strict=True):
            changes = self._prices.copy()
            changes[list(parents)] *= -1
            changes[child] = 0
            rows.append(row - self._of_set(child, parents) - changes)
        return rows

    def scores_of(self, families: Sequence[FamilyKey]) -> list[float]:
        pairs = zip(families, self._scorer.scores_of(families), strict=True)
        return [score - self._of_set(*family) for family, score in pairs]

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        by_child = enumerate(self._scorer.parent_sets(masks))
        return [scores - self._of_masks(child, masks[child]) for child, scores in by_child]

    def ceilings(self, child: int, masks: np.ndarray) -> np.ndarray:
        if not self._has_bounds:
            return np.full(len(masks), math.inf)
        return np.asarray(self._scorer.ceilings(child, masks) - self._of_masks(child, masks))

    def ceiling_above(self, child: int, parents: Parents) -> float:
        if not self._has_bounds:
            return math.inf
        return self._scorer.ceiling_above(child, parents) - self._of_set(child, parents)

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        return self._scorer.neighbours_cost(child, parents)

    def neighbours_size(self, child: int, parents: Parents) -> float:
        return self._scorer.neighbours_size(child, parents)

    def parent_sets_cost(self, count: float) -> float:
        return self._scorer.parent_sets_cost(count)

    def _of_set(self, child: int, parents: Parents) -> float:
        return float(self._prices[list(parents)].sum() + self._fees[child])

    def _of_masks(self, child: int, masks: np.ndarray) -> np.ndarray:
        of_edges = sum(price * (masks >> v & 1) for v, price in enumerate(self._prices))
        return np.asarray(of_edges + self._fees[child])
