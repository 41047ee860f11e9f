"""Scores that follow from one matrix of cross-products, in a form that compiled code can use."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel


class ClosedForm(NamedTuple):
    """With p parents, a child scores constants[child, p] − det_power × ln|the parents' products|
    − powers[child, p] × ln(its residual)."""

    products: np.ndarray  # [set of rows, variable, variable]
    rows_of: np.ndarray  # [child]
    constants: np.ndarray  # −∞ for too many parents
    powers: np.ndarray
    det_power: float
    floor: float  # a pivot no larger is nothing


class Factor(NamedTuple):
    """Room for the Cholesky factor of some parents, carried on through every other variable."""

    rows: np.ndarray  # [parent, variable]
    variances: np.ndarray  # [variable]: what the parents leave of it,
    covariances: np.ndarray  # and of its product with the child
    column: np.ndarray
    scores: np.ndarray  # [variable]: the family's, with that one added or taken away

    @classmethod
    def for_scores(cls, linear: ClosedForm) -> Factor:
        n, most = linear.constants.shape
        variances, covariances, scores = np.empty((3, n))
        return cls(np.empty((most, n)), variances, covariances, np.empty(most), scores)


@kernel
def neighbours(
    linear: ClosedForm, factor: Factor, child: int, parents: np.ndarray, is_open: np.ndarray
) -> None:
    score_toggles(linear, factor, child, parents, is_open, False)


@helper
def score_toggles(
    linear: ClosedForm,
    factor: Factor,
    child: int,
    parents: np.ndarray,
    is_open: np.ndarray,
    only_gains: bool,
) -> None:
    """A row of `Scorer.neighbours`. With `only_gains`, an addition that cannot gain may be −∞."""
    p, scores, variances = len(parents), factor.scores, factor.variances
    log_det = _eliminate(linear, factor, child, parents)
    residual = variances[child]
    for other in range(len(scores)):
        scores[other] = -math.inf
    if log_det == -math.inf or residual <= linear.floor:
        return
    scores[child] = _score(linear, child, p, log_det, residual)
    least = 0.0  # of the residual, that an input must explain
    if only_gains and linear.det_power == 0:
        step = linear.constants[child, p + 1] - linear.constants[child, p]
        least = residual * (1 - math.exp(step / linear.powers[child, p]))
    for other in range(len(scores)):
        explained, variance = factor.covariances[other] ** 2, variances[other]
        if explained >= least * variance and is_open[other] and variance > linear.floor:
            left = residual - explained / variance
            if left > linear.floor:
                grown = log_det + (math.log(variance) if linear.det_power else 0.0)
                scores[other] = _score(linear, child, p + 1, grown, left)
    for at in range(p):
        scores[parents[at]] = -math.inf
        if is_open[parents[at]]:
            precision, weight = _of_parent(factor, child, parents, at)
            shrunk = log_det + (math.log(precision) if linear.det_power else 0.0)
            left = residual + weight**2 / precision
            scores[parents[at]] = _score(linear, child, p - 1, shrunk, left)


@helper
def _score(linear: ClosedForm, child: int, p: int, log_det: float, residual: float) -> float:
    fit = linear.det_power * log_det + linear.powers[child, p] * math.log(residual)
    return float(linear.constants[child, p] - fit)


@helper
def _eliminate(linear: ClosedForm, factor: Factor, child: int, parents: np.ndarray) -> float:
    """Grow the factor one parent at a time. Return ln|their products|, or −∞ for none."""
    products, log_det = linear.products[linear.rows_of[child]], 0.0
    variances, covariances, n = factor.variances, factor.covariances, len(products)
    for other in range(n):
        variances[other], covariances[other] = products[other, other], products[child, other]
    for at in range(len(parents)):
        parent, row = parents[at], factor.rows[at]
        pivot, own = variances[parent], products[parent]
        if pivot <= linear.floor:
            return -math.inf
        log_det += math.log(pivot) if linear.det_power else 0.0
        for other in range(n):
            row[other] = own[other]
        for before in range(at):
            earlier = factor.rows[before]
            share = earlier[parent]
            for other in range(n):
                row[other] -= share * earlier[other]
        scale = 1 / math.sqrt(pivot)
        share = row[child] * scale
        for other in range(n):
            row[other] *= scale
            variances[other] -= row[other] ** 2
            covariances[other] -= share * row[other]
    return log_det


@helper
def _of_parent(factor: Factor, child: int, parents: np.ndarray, at: int) -> tuple[float, float]:
    """Its entry on the diagonal of the inverse, and its weight: from one column of L⁻¹."""
    rows, column, precision, weight = factor.rows, factor.column, 0.0, 0.0
    for later in range(at, len(parents)):
        total = 1.0 if later == at else 0.0
        for between in range(at, later):
            total -= rows[between, parents[later]] * column[between]
        column[later] = total / rows[later, parents[later]]
        precision += column[later] ** 2
        weight += column[later] * rows[later, child]
    return precision, weight
