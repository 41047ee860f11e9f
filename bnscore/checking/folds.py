"""Dealing the observations into folds, whatever the order of the rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bnscore.core.arguments import check_integer
from bnscore.core.errors import BnscoreError
from bnscore.data.encoded import Encoded
from bnscore.preparing.recutting import Cutting

MAX_FOLDS = 1_000
MAX_OBSERVATIONS = 10**9  # NumPy's limit for drawing without replacement


@dataclass(frozen=True, eq=False)
class Folds:
    data: Encoded
    cutting: Cutting
    held: list[tuple[np.ndarray, np.ndarray]]  # for each fold, some rows and their weights in it

    @classmethod
    def deal(cls, data: Encoded, cutting: Cutting, count: int, seed: int) -> Folds:
        """A row with a whole weight is so many observations, which may go to different folds."""
        sizes = np.ones(data.n_rows) if data.is_whole else data.row_weights
        traits = [
            data.row_hashes(),
            *(v.view(np.uint64) for v in (*cutting.numbers.values(), sizes)),
        ]
        _, rows, kinds = np.unique(traits, axis=1, return_index=True, return_inverse=True)
        left = np.bincount(kinds.ravel(), data.weights if data.is_whole else None).astype(int)
        if left.sum() >= MAX_OBSERVATIONS:
            raise BnscoreError(f"Cross-validation takes fewer than {MAX_OBSERVATIONS:,} rows.")
        check_integer("folds", count, 2, min(MAX_FOLDS, left.sum()))
        size = 1 if data.is_whole else sizes[rows]
        distinct = data.take(rows, left * size)
        random, held = np.random.default_rng(check_integer("seed", seed)), []
        for to_go in range(count, 0, -1):
            drawn = random.multivariate_hypergeometric(left, left.sum() // to_go)
            left = left - drawn
            held.append((np.flatnonzero(drawn), (drawn * size)[drawn > 0]))
        return cls(distinct, cutting.of_rows(rows), held)

    def split(self, fold: int) -> tuple[Encoded, Encoded]:
        """The rows to train on and those held out, both cut as the first alone suggest."""
        rows, weights = self.held[fold]
        tested = np.zeros_like(self.data.row_weights)
        tested[rows] = weights
        trained = self.data.row_weights - tested
        data = self.cutting.recut(self.data, trained)
        return data.reweighted(trained), data.reweighted(tested)
