"""The scores of separate lines in standard units, for many groups and parent sets at once."""

from __future__ import annotations

import math

import numpy as np

from bnscore.data.moments import NO_VARIANCE, Moments
from bnscore.glm import conjugate
from bnscore.glm.cross_products import LeastSquares
from bnscore.nodes.criterion import Hyperparameters, Method

DEFAULT_STRENGTH = 1.0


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
) -> conjugate.ScoreCoefficients:
    """Laplace at the MLE is not of this shape, and is given the coefficients of that at the MAP."""
    if method is Method.LIKELIHOOD:
        return conjugate.likelihood_coefficients(m + np.zeros(np.shape(p)))
    return conjugate.evidence_coefficients(m, p, strength, is_exact=method is Method.EXACT)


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
    lines = np.zeros(moments.means.shape[-1] - 1, int)
    solved = least_squares(moments)
    return conjugate.laplace_terms(moments.counts, moments.means, solved, lines, strength)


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
