"""What a resample, a subsample or a fold draws: single observations, taken as independent."""

from __future__ import annotations

import numpy as np

from bnscore.data.encoded import Encoded

MAX_WITHOUT_REPLACEMENT = 10**9  # observations; NumPy's limit


def resample(data: Encoded, size: float, random: np.random.Generator) -> Encoded:
    """So many observations, drawn with replacement."""
    return data.reweighted(random.multinomial(round(size), data.row_weights / data.n_samples))


def subsample(data: Encoded, size: int, random: np.random.Generator) -> Encoded:
    """So many observations: without replacement, unless the weights do not allow that."""
    if data.has_whole_weights and data.n_samples < MAX_WITHOUT_REPLACEMENT:
        return data.reweighted(random.multivariate_hypergeometric(data.row_weights, size))
    return resample(data, size, random) if size < data.n_samples else data


def split_into_folds(
    counts: np.ndarray, n_folds: int, random: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Share out the observations of each row. Return each fold's rows, and their counts in it."""
    folds = []
    for folds_left in range(n_folds, 0, -1):
        drawn = random.multivariate_hypergeometric(counts, counts.sum() // folds_left)
        counts = counts - drawn
        rows = np.flatnonzero(drawn)
        folds.append((rows, drawn[rows]))
    return folds
