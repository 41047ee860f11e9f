"""The scores of linear regressions in standard units, for many groups and parent sets at once.

A regression has m rows, p inputs and the weights w, which begin with the intercept. BGe's prior of
strength s is

    σ² ~ InvGamma(a, b),  a = (p + 3)/2,  b = s/4
    w | σ² ~ N(0, σ² Λ⁻¹),  Λ = s diag(1, ½, …, ½)
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.special import HALF_LOG_2PI, log_gamma
from bnscore.data.moments import NO_VARIANCE, Moments
from bnscore.glm.cross_products import LeastSquares
from bnscore.nodes.criterion import Hyperparameters, Method

LOG_2PI = 2 * HALF_LOG_2PI
DEFAULT_STRENGTH = 1.0


class ScoreCoefficients(NamedTuple):
    """A score as constant − det_power × ln|the inputs' products| − power × ln(the residual)."""

    constant: np.ndarray
    det_power: float
    power: np.ndarray


def strength_of(prior: Hyperparameters) -> float:
    return DEFAULT_STRENGTH if prior.strength is None else prior.strength


def least_squares(moments: Moments) -> LeastSquares:
    """A group has full rank only if its rows outnumber the weights, and leave a residual."""
    solved = LeastSquares.above(moments.scatter, moments.floors)
    has_enough_rows = moments.counts > moments.means.shape[-1]
    return solved._replace(is_full_rank=solved.is_full_rank & has_enough_rows)


def products_with_prior(moments: Moments, strength: float) -> np.ndarray:
    """The posterior's cross-products, with the intercept integrated out.

    They are scatter + (s m / (s + m)) mean meanᵀ + (s/2) I.
    """
    counts, means, scatter = moments
    shrinkage = (strength * counts / (strength + counts))[:, None, None]
    of_means = shrinkage * means[..., None] * means[..., None, :]
    return np.asarray(scatter + of_means + strength / 2 * np.eye(means.shape[-1]))


def score_coefficients(
    method: Method, m: np.ndarray, p: int | np.ndarray, strength: float
) -> ScoreCoefficients:
    """With P = XᵀX + Λ, and B half the posterior's residual, the scores are

        likelihood   −(m/2) (1 + ln(2π RSS/m))
        exact        ½ ln(|Λ|/|P|) − (m/2) ln 2π + a ln b − lnΓ(a) + lnΓ(a + m/2) − (a + m/2) ln B

    Laplace at the MAP has Stirling's formula for lnΓ(a + m/2). Laplace at the MLE is not of this
    shape, and is given the coefficients of that at the MAP.
    """
    zeros = np.zeros(np.shape(m + p))
    if method is Method.LIKELIHOOD:
        return ScoreCoefficients(zeros - m / 2 * (1 + LOG_2PI - np.log(m)), 0.0, zeros + m / 2)
    power = (p + 3) / 2 + m / 2
    if method is Method.EXACT:
        gamma = log_gamma(power)
    else:
        gamma = (power - 0.5) * np.log(power) - power + HALF_LOG_2PI
    constant = _prior_normaliser(p, strength) - np.log(m + strength) / 2 - m * HALF_LOG_2PI
    return ScoreCoefficients(constant + gamma + power * math.log(2), 0.5, power)


def _prior_normaliser(p: int | np.ndarray, strength: float) -> np.ndarray:
    """ln(|Λ|^½ bᵃ / Γ(a))"""
    a = (p + 3) / 2
    of_weights = (math.log(strength) + p * math.log(strength / 2)) / 2
    return np.asarray(of_weights + a * math.log(strength / 4) - log_gamma(a))


def group_scores(method: Method, moments: Moments, strength: float) -> np.ndarray:
    """Each group's fit, or −∞ where the method needs a maximum that the likelihood lacks."""
    if method is Method.LAPLACE_MLE:
        return np.asarray(sum(laplace_terms(moments, strength).values()))
    if method is Method.LIKELIHOOD:
        solved = least_squares(moments)
    else:
        solved = LeastSquares.solve(products_with_prior(moments, strength))
    p = moments.means.shape[-1] - 1
    constant, det_power, power = score_coefficients(method, moments.counts, p, strength)
    scores = constant - det_power * solved.log_determinant - power * np.log(solved.pivots[..., -1])
    return np.where(solved.is_full_rank, scores, -np.inf)


def laplace_terms(moments: Moments, strength: float) -> dict[str, np.ndarray]:
    """The terms at the least-squares fit, where the curvature is diag(XᵀX/σ², m/2σ⁴)."""
    m = moments.counts
    p = moments.means.shape[-1] - 1
    solved = least_squares(moments)
    slopes = solved.slopes
    intercept = moments.means[..., -1] - (slopes * moments.means[..., :-1]).sum(axis=-1)
    variance = solved.pivots[..., -1] / m
    log_variance = np.log(variance)

    log_likelihood = -m / 2 * (1 + LOG_2PI + log_variance)
    prior_scale = _prior_normaliser(p, strength) - (p + 3) * log_variance - (p + 1) * HALF_LOG_2PI
    prior_squares = strength * (1 + 2 * intercept**2 + (slopes**2).sum(axis=-1)) / 4  # b + wᵀΛw/2
    return {
        "log_likelihood": np.where(solved.is_full_rank, log_likelihood, -np.inf),
        "log_prior": prior_scale - prior_squares / variance,
        "curvature": ((p + 3) * log_variance - solved.log_determinant - np.log(m**2 / 2)) / 2,
        "constant": np.full(variance.shape, (p + 2) * HALF_LOG_2PI),
    }


def integrated_evidence(scatter: np.ndarray, n_samples: float) -> float:
    """The evidence of `fit_regression(solver="integrate")`, for one group.

    The inputs are scaled to unit variance in the group's own rows. The intercept uses up one row.
    """
    from bnscore.regression.integral import Integral  # these load SciPy
    from bnscore.regression.spectrum import Spectrum

    (floors,) = Moments(np.array([n_samples]), np.zeros((1, len(scatter))), scatter[None]).floors
    squares = scatter.diagonal()[:-1]
    scales = np.sqrt(np.where(squares > floors[:-1], squares / n_samples, np.inf))
    eigenvalues, eigenvectors = np.linalg.eigh(scatter[:-1, :-1] / np.outer(scales, scales))
    is_real = eigenvalues > NO_VARIANCE * n_samples
    singular_values = np.sqrt(eigenvalues[is_real])
    directions = eigenvectors.T[is_real]
    projections = directions @ (scatter[:-1, -1] / scales) / singular_values
    residual = max(0.0, float(LeastSquares.above(scatter, floors).residual))
    spectrum = Spectrum(n_samples - 1, singular_values, projections, directions, residual)
    if residual < floors[-1] and spectrum.n_spare > 0:  # the evidence has no upper bound
        return -math.inf
    return float(Integral.of(spectrum).log_evidence)
