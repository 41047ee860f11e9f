"""The closed form of a normal regression in standard units, for any number of them at once.

A regression has m rows and the weights w, which begin with the intercept. Each further column has a
level ℓ, and p of them have level 0. The prior of strength s, which on lines alone is BGe's, is

    σ² ~ InvGamma(a, b),  a = (p + 3)/2,  b = s/4
    w | σ² ~ N(0, σ² Λ⁻¹),  Λ = s diag(1, 4^ℓ/2, …)
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.special import HALF_LOG_2PI, log_gamma
from bnscore.glm.cross_products import LeastSquares


def stiffness_of(levels: np.ndarray) -> np.ndarray:
    """Λ / s, for columns of these levels."""
    return np.asarray(4.0**levels / 2)


def prior_shape(p: int | np.ndarray) -> float | np.ndarray:
    return (p + 3) / 2


def of_higher_levels(n_columns: int, sum_of_levels: int, strength: float) -> float:
    """What columns above level 0 add to ln |Λ|^½."""
    return n_columns * math.log(strength / 2) / 2 + sum_of_levels * math.log(2)


class ScoreCoefficients(NamedTuple):
    """A score as constant − det_power × ln|the inputs' products| − power × ln(the residual).

    The intercept is integrated out of both.
    """

    constant: np.ndarray
    det_power: float
    power: np.ndarray


def likelihood_coefficients(m: np.ndarray) -> ScoreCoefficients:
    """−(m/2) (1 + ln(2π RSS/m))"""
    return ScoreCoefficients(-m * (0.5 + HALF_LOG_2PI - np.log(m) / 2), 0.0, m / 2)


def evidence_coefficients(
    m: np.ndarray, p: int | np.ndarray, strength: float, *, is_exact: bool
) -> ScoreCoefficients:
    """With P = XᵀX + Λ, and B half the posterior's residual, the evidence is

        ½ ln(|Λ|/|P|) − (m/2) ln 2π + a ln b − lnΓ(a) + lnΓ(a + m/2) − (a + m/2) ln B

    Laplace at the MAP has Stirling's formula for lnΓ(a + m/2). Add `of_higher_levels` to either.
    """
    power = prior_shape(p) + m / 2
    gamma = log_gamma(power) if is_exact else (power - 0.5) * np.log(power) - power + HALF_LOG_2PI
    constant = _prior_normaliser(p, strength) - np.log(m + strength) / 2 - m * HALF_LOG_2PI
    return ScoreCoefficients(constant + gamma + power * math.log(2), 0.5, power)


def _prior_normaliser(p: int | np.ndarray, strength: float) -> np.ndarray:
    """ln(|Λ|^½ bᵃ / Γ(a)), with columns of level 0 alone."""
    a = prior_shape(p)
    of_weights = (math.log(strength) + p * math.log(strength / 2)) / 2
    return np.asarray(of_weights + a * math.log(strength / 4) - log_gamma(a))


def laplace_terms(
    m: np.ndarray, means: np.ndarray, solved: LeastSquares, levels: np.ndarray, strength: float
) -> dict[str, np.ndarray]:
    """The terms at the least-squares fit, where the curvature is diag(XᵀX/σ², m/2σ⁴).

    `means` are those of the inputs and then the target, and `solved` is from their scatter.
    """
    p, k = int(np.count_nonzero(levels == 0)), len(levels) + 1
    slopes = solved.slopes
    intercept = means[..., -1] - (slopes * means[..., :-1]).sum(axis=-1)
    variance = solved.pivots[..., -1] / m
    log_variance = np.log(variance)

    normaliser = _prior_normaliser(p, strength) + of_higher_levels(
        k - 1 - p, levels.sum(), strength
    )
    squares = strength * (0.5 + intercept**2 + slopes**2 @ stiffness_of(levels)) / 2  # b + wᵀΛw/2
    of_variance = (prior_shape(p) + 1 + k / 2) * log_variance + squares / variance
    log_likelihood = -m * (0.5 + HALF_LOG_2PI + log_variance / 2)
    return {
        "log_likelihood": np.where(solved.is_full_rank, log_likelihood, -np.inf),
        "log_prior": normaliser - k * HALF_LOG_2PI - of_variance,
        "curvature": ((k + 2) * log_variance - solved.log_determinant - np.log(m**2 / 2)) / 2,
        "constant": np.full(variance.shape, (k + 1) * HALF_LOG_2PI),
    }
