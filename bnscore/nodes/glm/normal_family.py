"""`NormalFamily`: a measurement's regression, scored in closed form from one Gram matrix.

In standard units, the prior is BGe's, but with Λ = s 4^ℓ / 2 for a column of level ℓ, and with p
counting only the columns of level 0. So with lines on measurements alone, it is BGe.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import listing
from bnscore.core.special import HALF_LOG_2PI
from bnscore.data.moments import NO_VARIANCE
from bnscore.glm.bases import Spline
from bnscore.glm.cross_products import LeastSquares
from bnscore.nodes.criterion import Hyperparameters, Method
from bnscore.nodes.gaussian.gaussian_scores import strength_of
from bnscore.nodes.glm.regression_family import RegressionFamily
from bnscore.nodes.glm.regression_node import RegressionNode


@dataclass(frozen=True, eq=False, repr=False)
class NormalFamily(RegressionFamily):
    @property
    def n_parameters(self) -> int:
        return len(self.places) + 2

    def with_levels(self, levels: tuple[int, ...]) -> Self:
        return replace(self, levels=levels)

    @property
    def _standardisation(self) -> Spline:
        return cast(Spline, self.columns.terms[self.child_number])

    @cached_property
    def _products(self) -> np.ndarray:
        """Of the constant, the parents' columns, and last the child in standard units."""
        places = np.array([0, *self.places, self.columns.places(self.child_number, 0)[0]])
        return self.columns.products_for(self.child_number).take(places, 0).take(places, 1)

    @cached_property
    def _least_squares(self) -> LeastSquares:
        """A column that the others already span is passed over."""
        return LeastSquares.solve(self._products, NO_VARIANCE * self.n_samples)

    @cached_property
    def fault(self) -> str:
        if not self.n_samples or self._least_squares.residual > NO_VARIANCE * self.n_samples:
            return ""
        if not self.parents:
            return f"There is no variation in {self.child!r}."
        return f"A regression on {listing(self.parents, 12)} fits {self.child!r} exactly."

    @cached_property
    def log_likelihood(self) -> float:
        """∞ where it has no maximum."""
        return math.inf if self.fault else self.log_fit(Method.LIKELIHOOD, Hyperparameters())

    def log_fit(self, method: Method, prior: Hyperparameters) -> float:
        if not self.n_samples:
            return 0.0
        if method in (Method.LIKELIHOOD, Method.LAPLACE_MLE) and self.fault:
            return -math.inf
        if method is Method.LAPLACE_MLE:
            return math.fsum(self.laplace_terms(prior).values())
        m = self.n_samples
        if method is Method.LIKELIHOOD:
            variance = float(self._least_squares.residual) / m
            standard = -m * (0.5 + HALF_LOG_2PI + math.log(variance) / 2)
        else:
            standard = self._evidence(strength_of(prior), is_exact=method is Method.EXACT)
        return standard + self._of_units

    @property
    def _of_units(self) -> float:
        return -self.n_samples * math.log(self._standardisation.scale)

    @cached_property
    def _stiffness(self) -> np.ndarray:
        """Λ / s: of the constant, and of the parents' columns."""
        return np.array([1.0, *(4.0**level / 2 for level in self.column_levels)])

    @cached_property
    def _prior_shape(self) -> float:
        return (self.column_levels.count(0) + 3) / 2

    def _prior_normaliser(self, strength: float) -> float:
        """ln(|Λ|^½ bᵃ / Γ(a))"""
        a = self._prior_shape
        of_weights = sum(map(math.log, (strength * self._stiffness).tolist())) / 2
        return of_weights + a * math.log(strength / 4) - math.lgamma(a)

    def _posterior_root(self, strength: float) -> np.ndarray:
        """The Cholesky factor of the products plus the prior's. Its last entry is √(2B)."""
        posterior = self._products.copy()
        diagonal = posterior.reshape(-1)[:: len(posterior) + 1]
        diagonal[:-1] += strength * self._stiffness
        diagonal[-1] += strength / 2
        return np.linalg.cholesky(posterior)

    def _evidence(self, strength: float, *, is_exact: bool) -> float:
        """As in `gaussian_scores`. Laplace at the MAP has Stirling's formula for the last lnΓ."""
        log_pivots = np.log(self._posterior_root(strength).diagonal()).tolist()
        shape = self._prior_shape + self.n_samples / 2
        stirling = (shape - 0.5) * math.log(shape) - shape + HALF_LOG_2PI
        log_scale = 2 * log_pivots[-1] - math.log(2)
        of_variance = (math.lgamma(shape) if is_exact else stirling) - shape * log_scale
        of_rows = self.n_samples * HALF_LOG_2PI
        return float(
            self._prior_normaliser(strength) - sum(log_pivots[:-1]) - of_rows + of_variance
        )

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        """At the least-squares fit. Collinear columns leave that no curvature, and then the rest
        of the expansion at the MAP stands as the `boundary`."""
        strength = strength_of(prior)
        terms = dict.fromkeys(["log_prior", "curvature", "constant", "boundary"], 0.0)
        terms["log_likelihood"] = self.log_likelihood
        fit = self._least_squares
        if not fit.is_full_rank:
            at_map = self.log_fit(Method.LAPLACE_MAP, prior)
            return terms | {"boundary": at_map - self.log_likelihood}
        m = self.n_samples
        k = len(self.places) + 1
        variance = float(fit.residual) / m
        squares = strength / 4 + strength * float(self._stiffness @ fit.slopes**2) / 2
        of_variance = (self._prior_shape + 1 + k / 2) * math.log(variance) + squares / variance
        log_curvature = float(fit.log_determinant) + math.log(m / 2) - (k + 2) * math.log(variance)
        return terms | {
            "log_prior": self._prior_normaliser(strength) - k * HALF_LOG_2PI - of_variance,
            "curvature": -log_curvature / 2,
            "constant": (k + 1) * HALF_LOG_2PI,
        }

    def distribution(self, prior: Hyperparameters) -> RegressionNode:
        """The posterior's mode: of the weights, and of the log of the noise, at σ² = B / a."""
        if self.fault:
            warn(f"{self.fault} Its noise rests on the prior.")
        root = self._posterior_root(strength_of(prior))
        inverse = np.linalg.inv(root[:-1, :-1])
        coefficients = inverse.T @ root[-1, :-1]
        shape = self._prior_shape + self.n_samples / 2
        variance = root[-1, -1] ** 2 / 2 / shape

        centre, scale = self._standardisation.centre, self._standardisation.scale
        theta = np.insert(coefficients * scale, 1, math.log(scale) + math.log(variance) / 2)
        theta[0] += centre
        covariance = np.zeros((len(theta), len(theta)))
        of_weights = np.delete(np.arange(len(theta)), 1)
        covariance[np.ix_(of_weights, of_weights)] = variance * inverse.T @ inverse
        covariance[1, 1] = 1 / (4 * shape)
        of_prior = np.insert(
            strength_of(prior) * self._stiffness / variance, 1, 4 * self._prior_shape
        )
        return RegressionNode(
            self.variable, self.parent_variables, self.terms, theta, covariance, scale, of_prior
        )
