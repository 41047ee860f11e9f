"""The compiled twins of `SubjectlessFamily` and `MixedFamily`: the evidence, summed over τ."""

from __future__ import annotations

import math

import numpy as np

from bnscore.core.jit import helper, routine
from bnscore.glm import newton
from bnscore.glm.intercepts import SPREAD_PRECISION, USUAL_SPREAD
from bnscore.nodes.glm.compiled.derivatives import GeneralisedChild, Rows, mean_bends
from bnscore.nodes.glm.compiled.intercepts import (
    BEST,
    FITTED,
    ORIGIN,
    Subjects,
    by_subject,
    correction,
    integrated,
)
from bnscore.nodes.glm.compiled.newton import Climb, laplace
from bnscore.nodes.glm.compiled.vector_math import copy_first, log
from bnscore.nodes.glm.mixed_families import (
    LEAST_SPREAD,
    MAX_FIRST_SPREAD,
    MIN_GAIN,
    NEGLIGIBLE,
    ROUGH_GAIN,
    WIDE_SPREAD,
)

PINNED = 1e20  # a precision that keeps a parameter at 0


@helper
def laplace_with_subjects(
    child: GeneralisedChild,
    rows: Rows,
    climb: Climb,
    subjects: Subjects,
    x: np.ndarray,
    n_slots: int,
    may_add_intercepts: bool,
) -> tuple[float, float]:
    """As `laplace`, with intercepts if the best regression has them, or if they may be added."""
    spread = subjects.spreads_in_hand[BEST]
    if not spread:
        evidence, of_rows = laplace(
            child, rows, climb, None, x, n_slots, subjects.starts[-1], newton.MIN_GAIN
        )
        of_spreads, spread = _first_step(child, rows, subjects)
        if not (spread and may_add_intercepts):
            subjects.spreads_in_hand[FITTED] = 0
            return evidence + of_spreads, of_rows
        for p in range(child.width):
            for subject in range(len(subjects.doubts)):
                subjects.modes[p, subject] = 0
    return _with_intercepts(child, rows, climb, subjects, x, n_slots, spread)


@routine
def _first_step(child: GeneralisedChild, rows: Rows, subjects: Subjects) -> tuple[float, float]:
    """What the intercepts would add to the evidence, and a first τ, or 0 if none is worth a fit."""
    (values, log_priors), starts, bends = subjects.spreads, subjects.starts, subjects.notes[0]
    mean_bends(child, rows, subjects.bends, starts[-1])
    by_subject(bends, starts, subjects.bends, rows.ones)
    for p in range(child.width):
        by_subject(subjects.slopes[p], starts, rows.weights, rows.slopes[p])
    total, highest, likeliest, is_promising = -math.inf, -math.inf, 0.0, False
    for place in range(1, len(values)):
        variance, log_ratio = values[place] ** 2, 0.0
        for slopes in subjects.slopes:
            for subject in range(len(bends)):
                widening = 1 + variance * bends[subject]
                log_ratio += (slopes[subject] ** 2 * variance / widening - log(widening)) / 2
        is_promising |= log_ratio > 0 and values[place] >= WIDE_SPREAD
        total = np.logaddexp(total, log_ratio + log_priors[place])
        if log_ratio + log_priors[place] > highest:
            highest, likeliest = log_ratio + log_priors[place], values[place]
    is_promising |= total > log_priors[0]
    return np.logaddexp(total, log_priors[0]), min(likeliest, MAX_FIRST_SPREAD) * is_promising


@routine
def _with_intercepts(
    child: GeneralisedChild,
    rows: Rows,
    climb: Climb,
    subjects: Subjects,
    x: np.ndarray,
    n_slots: int,
    first_spread: float,
) -> tuple[float, float]:
    """It leaves `climb` and `rows` at the peak."""
    theta, peak, in_hand = climb.theta, subjects.peak, subjects.spreads_in_hand
    n = subjects.starts[-1]
    (values, log_priors), d = subjects.spreads, child.n_extras + n_slots * child.width
    in_hand[ORIGIN] = USUAL_SPREAD
    theta[d], climb.precisions[d] = math.log(first_spread / USUAL_SPREAD), SPREAD_PRECISION
    evidence, of_rows = laplace(child, rows, climb, subjects, x, n_slots, n, MIN_GAIN)
    if evidence == -math.inf:
        return math.nan, math.nan
    spread = in_hand[FITTED] = USUAL_SPREAD * math.exp(theta[d])
    of_rows += correction(child, rows, subjects, theta, spread)
    copy_first(peak, theta, d)
    peak[d], climb.precisions[d] = 0, PINNED
    above = 0
    while above < len(values) and values[above] < spread:
        above += 1
    total = highest = -math.inf
    for start, stop, direction in ((above - 1, -1, -1), (above, len(values), 1)):
        copy_first(theta, peak, d + 1)
        for place in range(start, stop, direction):
            in_hand[ORIGIN] = max(values[place], LEAST_SPREAD)
            evidence = laplace(child, rows, climb, subjects, x, n_slots, n, ROUGH_GAIN)[0]
            if evidence == -math.inf:
                return math.nan, math.nan
            evidence += (
                correction(child, rows, subjects, theta, in_hand[ORIGIN]) + log_priors[place]
            )
            total, highest = np.logaddexp(total, evidence), max(highest, evidence)
            if evidence < highest - NEGLIGIBLE:
                break
    copy_first(theta, peak, d + 1)
    in_hand[ORIGIN] = spread
    integrated(child, rows, subjects, theta, x, n_slots)
    return total, of_rows
