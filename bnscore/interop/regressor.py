"""Wraps `fit_regression` as a scikit-learn estimator, for pipelines and cross-validation."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bnscore.core.choices import Intercept, Solver
from bnscore.core.errors import warn
from bnscore.regression.bases import BasisLike, LinearBasis
from bnscore.regression.fit_regression import fit_regression
from bnscore.regression.solvers import NoiseFree

ROUNDING_NOISE = 1e-12  # as a fraction of the largest target


class EvidenceRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`fit_regression` with the same arguments; `basis=None` is `LinearBasis()`.

    Attributes:
        fit_: the whole `RegressionFit`.
        alpha_, beta_: the precisions of the weights and of the noise. `BayesianRidge` calls them
            `lambda_` and `alpha_`.
    """

    def __init__(
        self,
        basis: BasisLike | None = None,
        *,
        intercept: Intercept = "free",
        alpha: float | None = None,
        beta: float | None = None,
        solver: Solver = "global",
    ) -> None:
        self.basis = basis
        self.intercept = intercept
        self.alpha = alpha
        self.beta = beta
        self.solver = solver

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        options = self.get_params(deep=False) | {"basis": self.basis or LinearBasis()}
        try:
            fit = fit_regression(X, y, **options)
        except NoiseFree:  # one such fold should not stop a whole cross-validation
            warn("The target is fitted exactly, so the noise is set at the level of rounding.")
            noise = ROUNDING_NOISE * (np.abs(y).max() or 1.0)
            fit = fit_regression(X, y, **options | {"beta": noise**-2})
        self.fit_ = fit
        self.coef_ = fit.coefficients
        self.intercept_ = fit.intercept
        self.alpha_ = fit.alpha
        self.beta_ = fit.beta
        self.log_evidence_ = fit.log_evidence
        return self

    def predict(
        self, X: ArrayLike, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        predicted = self.fit_.predict(validate_data(self, X, reset=False, dtype=np.float64))
        return (predicted.mean, predicted.std) if return_std else predicted.mean
