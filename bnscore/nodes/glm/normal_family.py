"""`NormalFamily`: a measurement's regression, scored in closed form from one Gram matrix."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np
import scipy

from bnscore.core.errors import warn
from bnscore.core.phrases import listing
from bnscore.data.moments import NO_VARIANCE
from bnscore.glm import conjugate
from bnscore.glm.cross_products import LeastSquares
from bnscore.glm.likelihoods.normal import Normal
from bnscore.glm.terms.curve import Curve
from bnscore.nodes.criterion import Hyperparameters, Method
from bnscore.nodes.gaussian.gaussian_scores import score_coefficients, strength_of
from bnscore.nodes.glm.compiled.batch import MAX_PARENTS
from bnscore.nodes.glm.design import Block
from bnscore.nodes.glm.gram import Gram
from bnscore.nodes.glm.regression_family import RegressionFamily
from bnscore.nodes.glm.regression_node import RegressionNode

TELLING_SCORE = 2.0  # standard errors
KNOWN = 1e-24  # the variance of a weight that is fixed
_STIFFNESS = conjugate.stiffness_of(np.arange(8)).tolist()


@functools.lru_cache(maxsize=4096)
def _coefficients(method: Method, m: float, p: int, strength: float) -> tuple[float, float]:
    constant, _, power = score_coefficients(method, np.array(m), p, strength)
    return float(constant), float(power)


class Target(NamedTuple):
    """What a regression explains, in standard units: the child, or its change since a step ago."""

    blocks: tuple[Block, ...]  # the line of any such step, and then the child's own
    mixing: np.ndarray | None  # of the constant and those columns; None for the last one alone
    centre: float
    scale: float

    @classmethod
    def level(cls, own: Block) -> Target:
        spline = cast(Curve, own.term).spline
        n_columns = len(own.levels) + 1  # any heaps have the first of them
        mixing = None if n_columns == 2 else np.eye(n_columns)[-1]
        return cls((own,), mixing, spline.centre, spline.scale)

    @classmethod
    def change(cls, gram: Gram, before: Block, own: Block) -> Target:
        old, new = (cast(Curve, block.term).spline for block in (before, own))
        mixing = np.array([0, -old.scale / new.scale, 1])
        moments = gram.products((before, own)) / (gram.n_samples or 1)
        mixing[0] = -moments[0] @ mixing
        std = math.sqrt(max(mixing @ moments @ mixing, NO_VARIANCE))
        centre = new.centre - old.centre - mixing[0] * new.scale
        return cls((before, own), mixing / std, centre, std * new.scale)


@dataclass(frozen=True, eq=False, repr=False)
class NormalFamily(RegressionFamily):
    """All is on the child's `scale`, and in the rows that are in none of its heaps."""

    gram: Gram
    target: Target

    @property
    def n_parameters(self) -> int:
        return len(self.levels) + 2

    def with_blocks(self, blocks: tuple[Block, ...]) -> Self:
        return type(self)(
            self.variable,
            self.parent_variables,
            self.n_samples,
            self.design,
            self.child_number,
            blocks,
            self.gram,
            self.target,
        )

    def promises(self, offers: Sequence[Block], score: float) -> Iterable[tuple[float, Block]]:
        """Among many parents, a pair is fitted only if its columns bear on the residuals."""
        # The kernels try every pair of as many parents as they take, and the twins must agree.
        if len(self.parent_variables) <= MAX_PARENTS or len(offers[0].choice.parents) == 1:
            return super().promises(offers, score)
        promises = []
        for block in offers:
            columns = self.design.columns([block], slice(None))[1:] * self.gram.roots
            sizes = np.vecdot(columns, columns).clip(np.finfo(float).tiny)
            is_telling = ((columns @ self._residuals) ** 2 / sizes).max() > TELLING_SCORE**2
            promises.append((math.inf if is_telling else 0.0, block))
        return sorted(promises, key=lambda promise: -promise[0])

    def target_column(self) -> np.ndarray:
        columns = self.design.columns((*self.blocks, *self.target.blocks), slice(None))
        return self.with_target(columns.T)[:, -1]

    @cached_property
    def _residuals(self) -> np.ndarray:
        """In their own standard deviations, times the roots of the rows' weights."""
        columns = self.with_target(
            self.design.columns((*self.blocks, *self.target.blocks), slice(None)).T
        )
        root = self._posterior_root(1.0)
        weights = scipy.linalg.solve_triangular(root[:-1, :-1].T, root[-1, :-1])
        residuals = (columns[:, -1] - columns[:, :-1] @ weights) * self.gram.roots
        return np.asarray(residuals / root[-1, -1] * math.sqrt(self.n_samples))

    @cached_property
    def _products(self) -> np.ndarray:
        """Of the constant, the parents' columns, and last the child in standard units."""
        products = self.gram.products((*self.blocks, *self.target.blocks))
        return self.with_target(self.with_target(products).T)

    def with_target(self, of_columns: np.ndarray) -> np.ndarray:
        """Along the last axis, the target takes the place of the columns that it is made of."""
        mixing, k = self.target.mixing, len(self.levels) + 1
        if mixing is None:
            return of_columns
        target = of_columns[:, 0] * mixing[0] + of_columns[:, k:] @ mixing[1:]
        return np.column_stack([of_columns[:, :k], target])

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
        strength = strength_of(prior)
        constant, power = self.coefficients(method, strength)
        if method is Method.LIKELIHOOD:
            return constant - power * math.log(self._least_squares.residual)
        _, *roots, of_residual = self._posterior_root(strength).diagonal().tolist()
        return constant - sum(map(math.log, roots)) - 2 * power * math.log(of_residual)

    def coefficients(self, method: Method, strength: float) -> tuple[float, float]:
        """The constant and the power of `conjugate.ScoreCoefficients`, in the user's units."""
        levels = self.levels
        p = levels.count(0)
        constant, power = _coefficients(method, self.n_samples, p, strength)
        if method is not Method.LIKELIHOOD:
            constant += conjugate.of_higher_levels(len(levels) - p, sum(levels), strength)
            constant += self.log_prior_of_terms
        return constant - self.n_samples * math.log(self.target.scale), power

    def precisions(self, strength: float) -> np.ndarray:
        """Λ, and last 2b."""
        return np.asarray(strength * np.array([1, *map(_STIFFNESS.__getitem__, self.levels), 0.5]))

    def _posterior_root(self, strength: float) -> np.ndarray:
        """The Cholesky factor of the products plus the prior's. Its last entry is √(2B)."""
        posterior = self._products.copy()
        posterior.reshape(-1)[:: len(posterior) + 1] += self.precisions(strength)
        return np.asarray(scipy.linalg.lapack.dpotrf(posterior.T, lower=1, overwrite_a=1)[0])

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        """At the least-squares fit, unless collinear columns leave that no curvature."""
        upper, pivots, is_full_rank = self._least_squares
        if not is_full_rank:
            return self.laplace_terms_at_map(prior)
        m = self.n_samples
        centred = LeastSquares(upper[1:, 1:], pivots[1:], is_full_rank)
        found = conjugate.laplace_terms(
            np.array(m), upper[0, 1:] / m, centred, np.array(self.levels), strength_of(prior)
        )
        terms = {name: float(term) for name, term in found.items()}
        terms["log_prior"] += self.log_prior_of_terms
        return terms | {"boundary": 0.0, "log_likelihood": self.log_likelihood}

    def laplace_terms_at_map(self, prior: Hyperparameters) -> dict[str, float]:
        """All that the expansion there adds to the likelihood stands as the `boundary`."""
        terms = dict.fromkeys(["log_prior", "curvature", "constant"], 0.0)
        boundary = self.log_fit(Method.LAPLACE_MAP, prior) - self.log_likelihood
        return terms | {"boundary": boundary, "log_likelihood": self.log_likelihood}

    def distribution(self, prior: Hyperparameters) -> RegressionNode:
        strength = strength_of(prior)
        return self.averaged_node(self._posterior_root(strength)[None], np.ones(1), strength)

    def averaged_node(
        self, roots: np.ndarray, shares: np.ndarray, strength: float
    ) -> RegressionNode:
        """Of a mixture of posteriors. Each has its mode, in which the noise has σ² = B / a."""
        if self.fault:
            warn(f"{self.fault} Its noise rests on the prior.")
        inverses = np.linalg.inv(roots[:, :-1, :-1])
        modes = (roots[:, -1:, :-1] @ inverses)[:, 0]
        prior_shape = conjugate.prior_shape(self.levels.count(0))
        shape = prior_shape + self.n_samples / 2
        variances = roots[:, -1, -1] ** 2 / 2 / shape
        weights, variance = shares @ modes, shares @ variances
        within = np.tensordot(shares * variances, inverses.swapaxes(1, 2) @ inverses, 1)
        between = (modes - weights).T * shares @ (modes - weights)

        scale = self.target.scale
        theta = np.insert(weights * scale, 1, math.log(scale) + math.log(variance) / 2)
        theta[0] += self.target.centre
        node = RegressionNode(
            self.variable,
            self.parent_variables,
            Normal(scale),
            self.terms,
            theta,
            _with_parameter(within + between, 1, 1 / (4 * shape)),
            np.insert(self.precisions(strength)[:-1] / variance, 1, 4 * prior_shape),
            context_std=self.context_std(theta[2:]),
        )
        return node if len(self.target.blocks) == 1 else self._from_step_before(node)

    def _from_step_before(self, of_change: RegressionNode) -> RegressionNode:
        """That step is then a parent whose slope is known to be 1."""
        before = cast(Curve, self.target.blocks[0].term)
        place = self.parents.index(before.variables[0].name)
        first = 2 + sum(len(block.levels) for block in self.blocks[:place])
        theta = np.insert(of_change.theta, first, before.spline.scale)
        theta[0] += before.spline.centre
        assert of_change.prior_precisions is not None
        return replace(
            of_change,
            terms=(*self.terms[:place], before, *self.terms[place:]),
            theta=theta,
            covariance=_with_parameter(of_change.covariance, first, KNOWN),
            prior_precisions=np.insert(of_change.prior_precisions, first, 1 / KNOWN),
        )


def _with_parameter(covariance: np.ndarray, place: int, variance: float) -> np.ndarray:
    """One that is independent of the others."""
    wider = np.insert(np.insert(covariance, place, 0, axis=0), place, 0, axis=1)
    wider[place, place] = variance
    return wider
