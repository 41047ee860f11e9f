"""What its context adds to each row's linear predictor: a season, a trend, a subject's level."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bnscore.core.context import SUBJECT, WEIGHT
from bnscore.nodes.row_context import RowContext

MAX_STEPS = 30

# From what is added to the predictors in some rows, to their slopes and curvatures.
InPredictor = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Offsets(NamedTuple):
    means: np.ndarray  # [predictor, row]
    stds: np.ndarray  # [row]


def subject_offsets(
    context: RowContext, shown: np.ndarray, in_predictor: InPredictor, width: int, spread: float
) -> Offsets:
    """The posterior of each row's intercept, by Laplace's method. The `shown` rows tell it."""
    subjects, weights = context.cells[SUBJECT], context.cells[WEIGHT][shown]
    intercepts = np.zeros((width, subjects.max(initial=0) + 1))

    def by_subject(terms: np.ndarray) -> np.ndarray:
        return np.bincount(subjects[shown], terms, intercepts.shape[1]).astype(float)

    # All is in units of the spread, so that no square of the user's units is taken.
    for number in range(MAX_STEPS):
        slopes, bends = in_predictor(spread * intercepts[:, subjects[shown]])
        slopes, bends = slopes * spread * weights, bends * spread * spread * weights
        sharpness = by_subject(bends) + 1
        steps = (np.array(list(map(by_subject, slopes))) - intercepts) / sharpness
        if np.abs(steps).max(initial=0) < 1e-4:
            break
        intercepts += steps.clip(-3 * 0.8**number, 3 * 0.8**number)
    if context.random is not None:
        intercepts += context.random.standard_normal(intercepts.shape) / np.sqrt(sharpness)
        return Offsets(spread * intercepts[:, subjects], np.zeros(len(subjects)))
    means, sharpness = intercepts[:, subjects], sharpness[subjects]
    own_shares = 1 / np.maximum(weights, 1)  # a row that stands for several leaves out one of them
    sharpness[shown] -= bends * own_shares
    means[:, shown] -= slopes * own_shares / sharpness[shown]
    return Offsets(spread * means, spread / np.sqrt(sharpness))
