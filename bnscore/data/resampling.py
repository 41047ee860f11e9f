"""What a resample, a subsample or a fold draws: observations, whole subjects, or blocks of time."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bnscore.core.context import BREAK, STEP, SUBJECT
from bnscore.data.encoded import Encoded

MAX_WITHOUT_REPLACEMENT = 10**9  # observations; NumPy's limit


def bootstrap_sample(data: Encoded, random: np.random.Generator) -> Encoded:
    """One series is drawn in blocks that wrap round its end (Politis and Romano, 1992)."""
    if data.subjects is None:
        return resample(data, data.n_samples, random)
    subjects = np.unique(data.subjects, return_inverse=True)[1]
    if subjects.any():
        n_subjects = subjects.max() + 1
        times = np.bincount(random.integers(n_subjects, size=n_subjects), minlength=n_subjects)
        if not data.n_subjects:
            return data.reweighted(data.row_weights * times[subjects])
        # A subject that is drawn twice is two subjects, each with an intercept.
        rows = np.arange(data.n_rows).repeat(times[subjects])
        copies = np.arange(len(rows)) - np.searchsorted(rows, rows)
        drawn = data.take(rows, data.row_weights[rows])
        numbers = times.cumsum()[subjects[rows]] - 1 - copies
        context = {**drawn.context, SUBJECT: numbers}
        if STEP in context:
            context[STEP] = context[STEP] + copies * (context[STEP].max() + BREAK)
        return replace(drawn, context=context)
    n = data.n_rows
    length = math.ceil(n ** (1 / 3)) + _depth(data)
    rows = random.integers(n, size=(math.ceil(n / length), 1)) + np.arange(length)
    return data.reweighted(np.bincount(rows.ravel()[:n] % n, minlength=n))


def n_units(data: Encoded) -> int:
    """Of rows that are not independent: how many subjects there are, or else how many steps."""
    assert data.subjects is not None
    n_subjects = len(np.unique(data.subjects))
    return n_subjects if n_subjects > 1 else data.n_rows


def split_dependent_rows(
    data: Encoded, n_folds: int, random: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each fold's rows, and the others that share a cell with those, and must not be fitted."""
    assert data.subjects is not None
    subjects = np.unique(data.subjects, return_inverse=True)[1]
    if subjects.any():
        fold_of = (random.permutation(subjects.max() + 1) % n_folds)[subjects]
        return [(np.flatnonzero(fold_of == fold), np.empty(0, int)) for fold in range(n_folds)]
    rows = np.arange(data.n_rows)
    return [
        (
            block,
            np.setdiff1d(
                rows[max(0, block[0] - _depth(data)) : block[-1] + 1 + _depth(data)], block
            ),
        )
        for block in np.array_split(rows, n_folds)
    ]


def _depth(data: Encoded) -> int:
    return data.series.depth if data.series else 0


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
