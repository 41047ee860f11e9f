"""`Folds`: the observations, shared out whatever the rows' order, units and names of states."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnscore.core.arguments import check_integer
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option
from bnscore.data.encoded import Encoded
from bnscore.data.encoding.recutting import Cutting
from bnscore.data.resampling import (
    MAX_WITHOUT_REPLACEMENT,
    n_units,
    split_dependent_rows,
    split_into_folds,
)
from bnscore.data.row_hashes import hash_rows, neutral_order

MAX_FOLDS = 1_000


@dataclass(frozen=True, eq=False)
class Folds:
    data: Encoded
    cutting: Cutting
    held_out: list[tuple[np.ndarray, np.ndarray]]  # each fold's rows, and their weights in it
    beside: Sequence[np.ndarray] = ()  # in a series: the rows that each fold keeps from the fit too

    @classmethod
    def draw(cls, data: Encoded, cutting: Cutting, n_folds: int, seed: int) -> Folds:
        """A row with a whole weight is so many observations, which may go to different folds.

        A row with a fractional weight is one observation, and keeps its weight.
        """
        random = np.random.default_rng(check_integer("seed", seed))
        if data.subjects is not None:
            return cls._of_dependent_rows(data, cutting, n_folds, random)
        is_whole = data.has_whole_weights
        unit_weights = np.ones(data.n_rows, int) if is_whole else data.row_weights
        numbers = [*cutting.numbers.values(), unit_weights.astype(float)]
        keys = [hash_rows(data), *(column.view(np.uint64) for column in numbers)]
        _, rows, distinct_row = np.unique(keys, axis=1, return_index=True, return_inverse=True)
        counts = np.bincount(distinct_row.ravel(), data.weights if is_whole else None).astype(int)
        if counts.sum() >= MAX_WITHOUT_REPLACEMENT:
            raise BnscoreError(
                f"Cross-validation takes fewer than {MAX_WITHOUT_REPLACEMENT:,} rows."
            )
        check_integer("folds", n_folds, 2, min(MAX_FOLDS, counts.sum()))
        cut_numbers = (cutting.numbers[name][rows] for name in sorted(cutting.numbers))
        order = neutral_order(data.take(rows, counts), [*cut_numbers, unit_weights[rows]])
        rows = rows[order]
        counts = counts[order]
        unit_weights = unit_weights[rows]
        held_out = [
            (in_fold, fold_counts * unit_weights[in_fold])
            for in_fold, fold_counts in split_into_folds(counts, n_folds, random)
        ]
        return cls(data.take(rows, counts * unit_weights), cutting.of_rows(rows), held_out)

    @classmethod
    def _of_dependent_rows(
        cls, data: Encoded, cutting: Cutting, n_folds: int, random: np.random.Generator
    ) -> Folds:
        if check_integer("folds", n_folds, 2, MAX_FOLDS) > (most := n_units(data)):
            raise BnscoreError(
                f"A fold takes whole subjects, or steps of one series, and here are {most}. Give "
                f"{option('folds', most)} at most."
            )
        rows, beside = zip(*split_dependent_rows(data, n_folds, random), strict=True)
        return cls(data, cutting, [(own, data.row_weights[own]) for own in rows], beside)

    def split(self, fold: int) -> tuple[Encoded, Encoded]:
        """The training rows and those held out. The training rows choose cuts and scales."""
        rows, weights = self.held_out[fold]
        held_out_weights = np.zeros_like(self.data.row_weights)
        held_out_weights[rows] = weights
        training_weights = self.data.row_weights - held_out_weights
        if self.beside:
            training_weights[self.beside[fold]] = 0
        data = self.cutting.recut(self.data, training_weights)
        training = data.reweighted(training_weights)
        if training.shapes is not None:
            training = training.with_shapes_refitted()
        return training, data.reweighted(held_out_weights)
