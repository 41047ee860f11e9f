"""Scores that follow from one matrix of cross-products, in a form that compiled code can use.

Let S be the matrix, c a child, and P its p parents. The family's score is

    constants[c, p] − det_power × ln|S_PP| − powers[c, p] × ln r

where r = S_cc − S_cP S_PP⁻¹ S_Pc is the residual of the regression of c on P. One Cholesky factor
of S_PP gives the scores of all the sets with one parent more or fewer:

    adding x      r falls by cov(x, c | P)² / var(x | P),  and |S_PP| is multiplied by var(x | P)
    removing j    r rises by w_j² / (S_PP⁻¹)_jj,           and |S_PP| is multiplied by (S_PP⁻¹)_jj

Here w_j is j's regression coefficient, and var and cov are what is left of S after regressing on P.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel


class ClosedForm(NamedTuple):
    """The terms of the score. Under experiments, each child has the S of the rows that count."""

    products: np.ndarray  # [set of rows, variable, variable]: S
    rows_of: np.ndarray  # [child]: its set of rows
    constants: np.ndarray  # [child, p]: −∞ for too many parents
    powers: np.ndarray  # [child, p]
    det_power: float
    floors: np.ndarray  # [set of rows, variable]: a variance no larger than this counts as zero


class Factor(NamedTuple):
    """Workspace for the Cholesky factor L of S_PP, and for the scores that follow from it."""

    rows: np.ndarray  # [parent, variable]: L⁻¹ times the parents' rows of S
    variances: np.ndarray  # [variable]: var(x | P)
    covariances: np.ndarray  # [variable]: cov(x, c | P)
    column: np.ndarray  # [parent]: one column of L⁻¹
    scores: np.ndarray  # [variable]: the family's score, with that one added or removed

    @classmethod
    def for_scores(cls, closed_form: ClosedForm) -> Factor:
        n, n_sizes = closed_form.constants.shape
        return cls(
            rows=np.empty((n_sizes, n)),
            variances=np.empty(n),
            covariances=np.empty(n),
            column=np.empty(n_sizes),
            scores=np.empty(n),
        )


@kernel
def neighbours(
    closed_form: ClosedForm, factor: Factor, child: int, parents: np.ndarray, may_toggle: np.ndarray
) -> None:
    """Fill `factor.scores` with a row of `Scorer.neighbours`."""
    score_toggles(closed_form, factor, child, parents, may_toggle, False)


@helper
def score_toggles(
    closed_form: ClosedForm,
    factor: Factor,
    child: int,
    parents: np.ndarray,
    may_toggle: np.ndarray,
    only_gains: bool,
) -> None:
    """Do as `neighbours`. With `only_gains`, an addition that cannot gain may be left at −∞."""
    p = len(parents)
    scores = factor.scores
    log_det = _factorise(closed_form, factor, child, parents)
    residual = factor.variances[child]
    floors = closed_form.floors[closed_form.rows_of[child]]
    for other in range(len(scores)):
        scores[other] = -math.inf
    if log_det == -math.inf or residual <= floors[child]:
        return
    scores[child] = _score(closed_form, child, p, log_det, residual)

    # Additions. One gains only if it lowers the residual enough to pay for its parameter.
    min_reduction = 0.0
    if only_gains and closed_form.det_power == 0:
        step = closed_form.constants[child, p + 1] - closed_form.constants[child, p]
        min_reduction = residual * (1 - math.exp(step / closed_form.powers[child, p]))
    for other in range(len(scores)):
        squared_covariance = factor.covariances[other] ** 2
        variance = factor.variances[other]
        if (
            squared_covariance >= min_reduction * variance
            and may_toggle[other]
            and variance > floors[other]
        ):
            new_residual = residual - squared_covariance / variance
            if new_residual > floors[child]:
                new_log_det = log_det + (math.log(variance) if closed_form.det_power else 0.0)
                scores[other] = _score(closed_form, child, p + 1, new_log_det, new_residual)

    # Removals.
    for place in range(p):
        parent = parents[place]
        scores[parent] = -math.inf
        if may_toggle[parent]:
            precision, coefficient = _precision_and_coefficient(factor, child, parents, place)
            new_log_det = log_det + (math.log(precision) if closed_form.det_power else 0.0)
            new_residual = residual + coefficient**2 / precision
            scores[parent] = _score(closed_form, child, p - 1, new_log_det, new_residual)


@helper
def _score(closed_form: ClosedForm, child: int, p: int, log_det: float, residual: float) -> float:
    fit = closed_form.det_power * log_det + closed_form.powers[child, p] * math.log(residual)
    return float(closed_form.constants[child, p] - fit)


@helper
def _factorise(closed_form: ClosedForm, factor: Factor, child: int, parents: np.ndarray) -> float:
    """Fill in the factor, one parent at a time.

    Return ln|S_PP|, or 0 if the score has no use for it, or −∞ if the parents are collinear.
    """
    products = closed_form.products[closed_form.rows_of[child]]
    n = len(products)
    variances = factor.variances
    covariances = factor.covariances
    for other in range(n):
        variances[other] = products[other, other]
        covariances[other] = products[child, other]
    log_det = 0.0
    for place in range(len(parents)):
        parent = parents[place]
        pivot = variances[parent]
        if pivot <= closed_form.floors[closed_form.rows_of[child], parent]:
            return -math.inf
        if closed_form.det_power:
            log_det += math.log(pivot)

        row = factor.rows[place]
        parent_products = products[parent]
        for other in range(n):
            row[other] = parent_products[other]
        for before in range(place):
            earlier_row = factor.rows[before]
            parent_loading = earlier_row[parent]
            for other in range(n):
                row[other] -= parent_loading * earlier_row[other]

        scale = 1 / math.sqrt(pivot)
        child_loading = row[child] * scale
        for other in range(n):
            row[other] *= scale
            variances[other] -= row[other] ** 2
            covariances[other] -= child_loading * row[other]
    return log_det


@helper
def _precision_and_coefficient(
    factor: Factor, child: int, parents: np.ndarray, place: int
) -> tuple[float, float]:
    """(S_PP⁻¹)_jj and w_j for the parent j at a place, by forward substitution for its column."""
    rows = factor.rows
    column = factor.column
    precision = 0.0
    coefficient = 0.0
    for later in range(place, len(parents)):
        total = 1.0 if later == place else 0.0
        for between in range(place, later):
            total -= rows[between, parents[later]] * column[between]
        column[later] = total / rows[later, parents[later]]
        precision += column[later] ** 2
        coefficient += column[later] * rows[later, child]
    return precision, coefficient
