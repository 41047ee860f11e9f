"""The compiled twin of `glm/newton.py`, with Laplace's approximation at the peak."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, routine
from bnscore.glm.newton import (
    FIRST_DAMPING,
    MAX_DAMPINGS,
    MAX_GAIN_LEFT,
    MAX_HALVINGS,
    MAX_ITERATIONS,
    MAX_STEP,
    MORE_DAMPING,
)
from bnscore.nodes.glm.compiled.derivatives import (
    MAX_PARAMETERS,
    GeneralisedChild,
    Rows,
    derivatives,
)
from bnscore.nodes.glm.compiled.intercepts import Subjects, integrated
from bnscore.nodes.glm.compiled.vector_math import copy_first, factor_row, substitute


class Climb(NamedTuple):
    theta: np.ndarray
    precisions: np.ndarray
    step: np.ndarray
    ahead: np.ndarray  # θ plus the step
    root: np.ndarray

    @classmethod
    def allocate(cls) -> Climb:
        theta, precisions, step, ahead = np.zeros((4, MAX_PARAMETERS))
        return cls(theta, precisions, step, ahead, np.zeros((MAX_PARAMETERS, MAX_PARAMETERS)))


@routine
def laplace(
    child: GeneralisedChild,
    rows: Rows,
    climb: Climb,
    subjects: Subjects | None,
    x: np.ndarray,
    n_slots: int,
    n: int,
    min_gain: float,
) -> tuple[float, float]:
    """From `climb.theta` to the mode: the evidence, or −∞ at no peak, and the log-likelihood."""
    theta, step, ahead = climb.theta, climb.step, climb.ahead
    d = child.n_extras + n_slots * child.width + (subjects is not None)
    log_likelihood, height, promise, is_peak = -math.inf, -math.inf, math.inf, False
    n_steps = n_halvings = 0
    for i in range(d):
        step[i] = 0
    while n_steps <= MAX_ITERATIONS and n_halvings < MAX_HALVINGS:
        penalty = 0.0
        for i in range(d):
            ahead[i] = theta[i] + step[i]
            penalty += climb.precisions[i] * ahead[i] ** 2 / 2
            step[i] /= 2
        if subjects is None:
            value = derivatives(child, rows, ahead, x, n_slots, n)
        else:
            value = integrated(child, rows, subjects, ahead, x, n_slots)
        if not value - penalty > height:
            n_halvings += 1
            continue
        log_likelihood, height, n_steps, n_halvings = value, value - penalty, n_steps + 1, 0
        copy_first(theta, ahead, d)
        promise, is_peak = _uphill_step(rows, climb, d)
        if promise < min_gain:
            break
    if not (is_peak and promise < max(min_gain, MAX_GAIN_LEFT)):
        return -math.inf, log_likelihood
    for i in range(d):
        height -= math.log(climb.root[i, i] ** 2 / climb.precisions[i]) / 2
    return height, log_likelihood


@helper
def _uphill_step(rows: Rows, climb: Climb, d: int) -> tuple[float, bool]:
    """What it promises, and whether the surface is concave."""
    root, step, damping = climb.root, climb.step, 0.0
    for _ in range(MAX_DAMPINGS):
        for i in range(d):
            for j in range(i):
                root[i, j] = rows.curvature[i, j]
            bend = rows.curvature[i, i] + climb.precisions[i]
            root[i, i] = bend + damping * abs(bend)
            factor_row(root, i)
        if not math.isnan(root[d - 1, d - 1]):
            break
        damping = max(FIRST_DAMPING, damping * MORE_DAMPING)
    for i in range(d):
        step[i] = rows.gradient[i] - climb.precisions[i] * climb.theta[i]
    substitute(root, step, 0, d)
    promise = longest = 0.0
    for i in range(d):
        promise += step[i] ** 2 / 2
    for i in range(d - 1, -1, -1):
        step[i] /= root[i, i]
        longest = max(longest, abs(step[i]))
        for j in range(i):
            step[j] -= root[i, j] * step[i]
    for i in range(d):
        step[i] *= min(1, MAX_STEP / longest)
    return promise, damping == 0
