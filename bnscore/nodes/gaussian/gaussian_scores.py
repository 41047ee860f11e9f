"""The scores of linear regressions in standard units, for many groups and sets at once."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.data.moments import NO_VARIANCE, Moments
from bnscore.nodes.criterion import DIRICHLET, HALF_LOG_2PI, LAPLACE_MLE, LIKELIHOOD, log_gamma

LOG_2PI = 2 * HALF_LOG_2PI


class Solved(NamedTuple):
    """Cross-products of the inputs and then the child, after Gaussian elimination."""

    upper: np.ndarray
    pivots: np.ndarray  # the last is the residual sum of squares
    is_sound: np.ndarray  # or else some pivot was nothing, and stands here as 1

    @classmethod
    def of(cls, products: np.ndarray, floor: np.ndarray | float = 0.0) -> Solved:
        upper = products.copy()
        for at in range(upper.shape[-1] - 1):
            pivot, row = upper[..., at, at], upper[..., at, at + 1 :]
            shares = row / np.where(pivot > floor, pivot, np.inf)[..., None]
            upper[..., at + 1 :, at + 1 :] -= shares[..., None] * row[..., None, :]
        pivots = upper.diagonal(axis1=-2, axis2=-1)
        is_real = pivots > np.asarray(floor)[..., None]
        return cls(upper, np.where(is_real, pivots, 1.0), np.asarray(is_real.all(axis=-1)))

    @property
    def weights(self) -> np.ndarray:
        found = self.upper[..., :-1, -1].copy()
        for at in reversed(range(found.shape[-1])):
            found[..., at] /= self.pivots[..., at]
            found[..., :at] -= self.upper[..., :at, at] * found[..., at, None]
        return found


class Curve(NamedTuple):
    """A score as constant − det_power × ln|the inputs' products| − power × ln(the residual)."""

    constant: np.ndarray
    det_power: float
    power: np.ndarray


def least_squares(moments: Moments) -> Solved:
    solved = Solved.of(moments.scatter, NO_VARIANCE * moments.counts)
    return solved._replace(is_sound=solved.is_sound & (moments.counts > moments.means.shape[-1]))


def with_prior(moments: Moments, strength: float) -> np.ndarray:
    """The cross-products under BGe's prior, with the intercept summed out."""
    counts, means, scatter = moments
    pull = (strength * counts / (strength + counts))[:, None, None]
    return np.asarray(
        scatter
        + pull * means[..., None] * means[..., None, :]
        + strength / 2 * np.eye(means.shape[-1])
    )


def curve(form: int, m: np.ndarray, p: int | np.ndarray, strength: float) -> Curve:
    """For m rows and p inputs. Laplace at the MLE has none, and gets that at the MAP."""
    shape, zero = (p + 3) / 2, np.zeros(np.shape(m + p))
    if form == LIKELIHOOD:
        return Curve(zero - m / 2 * (1 + LOG_2PI - np.log(m)), 0.0, zero + m / 2)
    power = shape + m / 2
    stirling = (power - 0.5) * np.log(power) - power + HALF_LOG_2PI
    gamma = log_gamma(power) if form == DIRICHLET else stirling
    constant = _normaliser(p, strength) - np.log(m + strength) / 2 - m * HALF_LOG_2PI
    return Curve(constant + gamma + power * math.log(2), 0.5, power)


def _normaliser(p: int | np.ndarray, strength: float) -> np.ndarray:
    """ln(|Λ|^½ bᵃ / Γ(a)), where Λ = strength × diag(1, ½, …, ½) and b = strength / 4."""
    shape = (p + 3) / 2
    of_weights = (math.log(strength) + p * math.log(strength / 2)) / 2
    return np.asarray(of_weights + shape * math.log(strength / 4) - log_gamma(shape))


def group_scores(form: int, moments: Moments, strength: float) -> np.ndarray:
    """−∞ where a score needs the likelihood's maximum, and there is none."""
    if form == LAPLACE_MLE:
        return np.asarray(sum(laplace_terms(moments, strength).values()))
    solved = (
        least_squares(moments) if form == LIKELIHOOD else Solved.of(with_prior(moments, strength))
    )
    logs = np.log(solved.pivots)
    constant, det_power, power = curve(form, moments.counts, logs.shape[-1] - 1, strength)
    scores = constant - det_power * logs[..., :-1].sum(axis=-1) - power * logs[..., -1]
    return np.where(solved.is_sound, scores, -np.inf)


def laplace_terms(moments: Moments, strength: float) -> dict[str, np.ndarray]:
    """At the least-squares fit, in the coordinates of the weights and the variance."""
    (m, means, _), solved = moments, least_squares(moments)
    weights, variance, p = solved.weights, solved.pivots[..., -1] / m, means.shape[-1] - 1
    intercept = means[..., -1] - (weights * means[..., :-1]).sum(axis=-1)
    spread = strength * (1 + 2 * intercept**2 + (weights**2).sum(axis=-1)) / 4
    log_variance, log_det = np.log(variance), np.log(solved.pivots[..., :-1]).sum(axis=-1)
    prior = _normaliser(p, strength) - (p + 3) * log_variance - (p + 1) * HALF_LOG_2PI
    return {
        "log_likelihood": np.where(solved.is_sound, -m / 2 * (1 + LOG_2PI + log_variance), -np.inf),
        "log_prior": prior - spread / variance,
        "curvature": ((p + 3) * log_variance - log_det - np.log(m**2 / 2)) / 2,
        "constant": np.full(variance.shape, (p + 2) * HALF_LOG_2PI),
    }
