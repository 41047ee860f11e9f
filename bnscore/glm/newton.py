"""The one fitting loop: Newton's method on a log-likelihood and independent normal priors."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from bnscore.glm.likelihoods.likelihood import Derivatives

MAX_ITERATIONS = 200
MAX_HALVINGS = 40
MAX_STEP = 10.0  # in any one parameter
MIN_GAIN = 1e-7  # nats; the climb ends where a step promises no more
MAX_GAIN_LEFT = 1e-3  # where it has to end sooner, and yet counts as converged
FIRST_DAMPING = 0.01
MORE_DAMPING = 4.0
MAX_DAMPINGS = 60


class Maximum(NamedTuple):
    theta: np.ndarray
    log_likelihood: float
    curvature: np.ndarray  # of the log of likelihood times prior
    converged: bool = True


def maximise(
    derivatives: Callable[[np.ndarray], Derivatives],
    precisions: np.ndarray,
    start: np.ndarray,
    min_gain: float = MIN_GAIN,
) -> Maximum:
    """Maximise l(θ) − ½ Σ precision × θ². A step that loses is halved until it gains."""

    def height(theta: np.ndarray, at_theta: Derivatives) -> float:
        return at_theta.value - float(precisions @ theta**2) / 2

    theta = start
    here = derivatives(theta)
    promise = math.inf
    for _ in range(MAX_ITERATIONS):
        gradient = here.gradient - precisions * theta
        step = _uphill_step(here.curvature + np.diag(precisions), gradient)
        promise = gradient @ step / 2
        if promise < min_gain:
            break
        step *= min(1, MAX_STEP / np.abs(step).max())
        for _ in range(MAX_HALVINGS):
            there = derivatives(theta + step)
            if height(theta + step, there) > height(theta, here):
                break
            step /= 2
        else:
            break  # only rounding is left
        theta = theta + step
        here = there
    curvature = here.curvature + np.diag(precisions)
    return Maximum(theta, here.value, curvature, converged=bool(promise < MAX_GAIN_LEFT))


def _uphill_step(curvature: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Newton's step. Where the surface is not concave, Marquardt's damping makes it so."""
    damped, damping = curvature, 0.0
    for _ in range(MAX_DAMPINGS):
        _, step, failure = scipy.linalg.lapack.dposv(damped, gradient)
        if not failure:
            break
        damping = max(FIRST_DAMPING, damping * MORE_DAMPING)
        damped = curvature + np.diag(damping * np.abs(curvature.diagonal()))
    return np.asarray(step)
