"""`NormalFamily`: a measurement's regression, scored in closed form from one Gram matrix."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np
import scipy

from bnscore.core.errors import warn
from bnscore.core.phrases import listing
from bnscore.data.moments import NO_VARIANCE
from bnscore.glm import conjugate
from bnscore.glm.bases import Spline
from bnscore.glm.cross_products import LeastSquares
from bnscore.glm.likelihoods.normal import Normal
from bnscore.glm.terms.curve import Curve
from bnscore.nodes.criterion import Hyperparameters, Method
from bnscore.nodes.gaussian.gaussian_scores import score_coefficients, strength_of
from bnscore.nodes.glm.design import Block
from bnscore.nodes.glm.gram import Gram
from bnscore.nodes.glm.regression_family import RegressionFamily
from bnscore.nodes.glm.regression_node import RegressionNode

_STIFFNESS = conjugate.stiffness_of(np.arange(8)).tolist()


@functools.lru_cache(maxsize=4096)
def _coefficients(method: Method, m: float, p: int, strength: float) -> tuple[float, float]:
    constant, _, power = score_coefficients(method, np.array(m), p, strength)
    return float(constant), float(power)


@dataclass(frozen=True, eq=False, repr=False)
class NormalFamily(RegressionFamily):
    """All is on the child's `scale`, and in the rows that are in none of its heaps."""

    gram: Gram
    target: Block  # the child's own line, whose last column is the child in standard units

    @property
    def n_parameters(self) -> int:
        return len(self.levels) + 2

    def with_term(self, new: Block) -> Self:
        return type(self)(
            self.variable,
            self.parent_variables,
            self.n_samples,
            self.design,
            self.child_number,
            self.blocks_with(new),
            self.gram,
            self.target,
        )

    @property
    def _standardisation(self) -> Spline:
        return cast(Curve, self.target.term).spline

    @cached_property
    def _products(self) -> np.ndarray:
        """Of the constant, the parents' columns, and last the child in standard units."""
        products = self.gram.products((*self.blocks, self.target))
        if len(self.target.levels) == 1:
            return products
        kept = np.array([*range(len(self.levels) + 1), -1])
        return np.asarray(products[kept[:, None], kept])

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
        levels, strength = self.levels, strength_of(prior)
        p = levels.count(0)
        constant, power = _coefficients(method, self.n_samples, p, strength)
        constant -= self.n_samples * math.log(self._standardisation.scale)
        if method is Method.LIKELIHOOD:
            return constant - power * math.log(self._least_squares.residual)
        _, *roots, of_residual = self._posterior_root(strength).diagonal().tolist()
        constant += conjugate.of_higher_levels(len(levels) - p, sum(levels), strength)
        of_data = -sum(map(math.log, roots)) - 2 * power * math.log(of_residual)
        return constant + of_data + self.log_prior_of_terms

    def _precisions(self, strength: float) -> np.ndarray:
        """Λ, and last 2b."""
        return np.asarray(strength * np.array([1, *map(_STIFFNESS.__getitem__, self.levels), 0.5]))

    def _posterior_root(self, strength: float) -> np.ndarray:
        """The Cholesky factor of the products plus the prior's. Its last entry is √(2B)."""
        posterior = self._products.copy()
        posterior.reshape(-1)[:: len(posterior) + 1] += self._precisions(strength)
        return np.asarray(scipy.linalg.lapack.dpotrf(posterior.T, lower=1, overwrite_a=1)[0])

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        """At the least-squares fit. Collinear columns leave that no curvature, and then the rest
        of the expansion at the MAP stands as the `boundary`."""
        terms = dict.fromkeys(["log_prior", "curvature", "constant", "boundary"], 0.0)
        upper, pivots, is_full_rank = self._least_squares
        if is_full_rank:
            m = self.n_samples
            centred = LeastSquares(upper[1:, 1:], pivots[1:], is_full_rank)
            found = conjugate.laplace_terms(
                np.array(m), upper[0, 1:] / m, centred, np.array(self.levels), strength_of(prior)
            )
            terms |= {name: float(term) for name, term in found.items()}
            terms["log_prior"] += self.log_prior_of_terms
        else:
            terms["boundary"] = self.log_fit(Method.LAPLACE_MAP, prior) - self.log_likelihood
        return terms | {"log_likelihood": self.log_likelihood}

    def distribution(self, prior: Hyperparameters) -> RegressionNode:
        """The posterior's mode: of the weights, and of the log of the noise, at σ² = B / a."""
        if self.fault:
            warn(f"{self.fault} Its noise rests on the prior.")
        strength = strength_of(prior)
        root = self._posterior_root(strength)
        inverse = np.linalg.inv(root[:-1, :-1])
        coefficients = inverse.T @ root[-1, :-1]
        prior_shape = conjugate.prior_shape(self.levels.count(0))
        shape = prior_shape + self.n_samples / 2
        variance = root[-1, -1] ** 2 / 2 / shape

        centre, scale = self._standardisation.centre, self._standardisation.scale
        theta = np.insert(coefficients * scale, 1, math.log(scale) + math.log(variance) / 2)
        theta[0] += centre
        covariance = np.zeros((len(theta), len(theta)))
        of_weights = np.delete(np.arange(len(theta)), 1)
        covariance[np.ix_(of_weights, of_weights)] = variance * inverse.T @ inverse
        covariance[1, 1] = 1 / (4 * shape)
        of_prior = np.insert(self._precisions(strength)[:-1] / variance, 1, 4 * prior_shape)
        return RegressionNode(
            self.variable,
            self.parent_variables,
            Normal(scale),
            self.terms,
            theta,
            covariance,
            of_prior,
        )
