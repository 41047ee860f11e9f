"""Regressions with an intercept for each subject: exact for a normal child, and else by Laplace."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from bnscore.core.context import SUBJECT
from bnscore.data.moments import NO_VARIANCE
from bnscore.glm.cross_products import LeastSquares
from bnscore.glm.intercepts import SPREAD_PRECISION, USUAL_SPREAD, InterceptFit, Signals, Spreads
from bnscore.glm.likelihoods.likelihood import Derivatives
from bnscore.glm.newton import Maximum, maximise
from bnscore.glm.quadratic import Quadratic, Subjects
from bnscore.nodes.criterion import Hyperparameters, Method
from bnscore.nodes.gaussian.gaussian_scores import strength_of
from bnscore.nodes.glm.design import Block
from bnscore.nodes.glm.generalised_family import FLAT, GeneralisedFamily
from bnscore.nodes.glm.normal_family import NormalFamily
from bnscore.nodes.glm.regression_node import RegressionNode

FINE_STEPS = 6  # for each octave of τ, in a fitted node
MIN_GAIN = 1e-5  # nats; Newton's method has only part of the curvature in τ, and so ends slowly
ROUGH_GAIN = 0.02
WIDE_SPREAD = 0.5  # from here, a single Newton step understates the evidence
MAX_FIRST_SPREAD = 2.0
LEAST_SPREAD = 1e-4  # it stands for 0
NEGLIGIBLE = 6.0  # nats under the likeliest τ


@dataclass(frozen=True, eq=False, repr=False)
class MixedNormalFamily(NormalFamily):
    """With n rows and the column sums c in a subject, the products lose c cᵀ τ² / (1 + τ² n), and
    the evidence ½ ln(1 + τ² n)."""

    @cached_property
    def _by_spread(self) -> tuple[Spreads, np.ndarray, np.ndarray]:
        return self._under(Spreads.of(self.design.table.n_subjects))

    def _under(self, spreads: Spreads) -> tuple[Spreads, np.ndarray, np.ndarray]:
        """With the products and the loss under each."""
        sums = self.with_target(self.gram.subject_sums((*self.blocks, *self.target.blocks)))
        sizes, counts, groups = self.gram.subjects_by_size
        of_sizes = np.array([(sums[group].T @ sums[group]).ravel() for group in groups])
        variances = spreads.values[:, None] ** 2
        taken = (variances / (1 + variances * sizes) @ of_sizes).reshape(-1, *self._products.shape)
        return spreads, self._products - taken, np.log1p(variances * sizes) @ counts / 2

    def _posteriors(
        self, method: Method, strength: float, under: tuple[Spreads, np.ndarray, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each τ: the Cholesky factor, and ln p(rows, τ)."""
        spreads, products, losses = under
        roots = np.linalg.cholesky(products + np.diag(self.precisions(strength)))
        log_pivots = np.log(roots.diagonal(axis1=1, axis2=2))
        constant, power = self.coefficients(method, strength)
        constant += math.log(self.n_samples + strength) / 2  # the intercept's pivot is now τ's own
        of_data = -log_pivots[:, :-1].sum(axis=1) - 2 * power * log_pivots[:, -1]
        return roots, constant + of_data - losses + spreads.log_priors

    @cached_property
    def _log_joints(self) -> np.ndarray:
        return self._posteriors(Method.EXACT, strength_of(Hyperparameters()), self._by_spread)[1]

    @cached_property
    def has_intercepts(self) -> bool:
        """Whether the evidence favours them."""
        return (
            bool(self.n_samples) and np.logaddexp.reduce(self._log_joints[1:]) > self._log_joints[0]
        )

    @property
    def n_parameters(self) -> int:
        return super().n_parameters + int(self.has_intercepts)

    def log_fit(self, method: Method, prior: Hyperparameters) -> float:
        if not self.n_samples or (method in (Method.LIKELIHOOD, Method.LAPLACE_MLE) and self.fault):
            return super().log_fit(method, prior)
        if method is Method.LIKELIHOOD:
            return (
                self._highest_likelihood()
                if self.has_intercepts
                else super().log_fit(method, prior)
            )
        strength = strength_of(prior)
        if method is Method.EXACT and strength == strength_of(Hyperparameters()):
            return float(np.logaddexp.reduce(self._log_joints))
        return float(np.logaddexp.reduce(self._posteriors(method, strength, self._by_spread)[1]))

    def _highest_likelihood(self) -> float:
        _, products, losses = self._under(Spreads.of(self.design.table.n_subjects, FINE_STEPS))
        floor = NO_VARIANCE * self.n_samples
        constant, power = self.coefficients(Method.LIKELIHOOD, 1.0)
        residuals = LeastSquares.solve(products, floor).residual.clip(floor)
        return float(np.max(constant - power * np.log(residuals) - losses))

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        return self.laplace_terms_at_map(prior)

    def distribution(self, prior: Hyperparameters) -> RegressionNode:
        """Averaged over τ, so that intervals allow for the doubt about it."""
        if not self.n_samples:
            return super().distribution(prior)
        strength = strength_of(prior)
        under = self._under(Spreads.of(self.design.table.n_subjects, FINE_STEPS))
        roots, log_joints = self._posteriors(Method.EXACT, strength, under)
        is_likely = log_joints > log_joints.max() - 8
        shares = scipy.special.softmax(log_joints[is_likely])
        node = self.averaged_node(roots[is_likely], shares, strength)
        spread = shares @ under[0].values[is_likely] * math.exp(node.theta[1])
        return replace(node, subject_std=float(spread) * self.has_intercepts)


@dataclass(frozen=True, eq=False, repr=False)
class SubjectlessFamily(GeneralisedFamily):
    """Its rows are of subjects, who seem alike. A Newton step says how likely that is."""

    @cached_property
    def subjects(self) -> np.ndarray:
        of_rows = self.design.table.context[SUBJECT][self.rows[0].numbers]
        return np.asarray(np.unique(of_rows, return_inverse=True)[1])

    @cached_property
    def _first_step(self) -> tuple[Signals, Spreads, np.ndarray]:
        ((x, y, weights),) = self.data
        slopes, bends = self.likelihood.in_predictor(self.mode.theta, x, y)
        *pulls, sharpness = (np.bincount(self.subjects, row * weights) for row in (*slopes, bends))
        signals = Signals(np.ravel(pulls), np.tile(sharpness, len(pulls)))
        spreads = Spreads.of(len(sharpness))
        return signals, spreads, signals.log_ratios(spreads.values) + spreads.log_priors

    @property
    def log_prior_of_terms(self) -> float:
        return super().log_prior_of_terms + float(np.logaddexp.reduce(self._first_step[2]))

    def with_any_intercepts(self) -> GeneralisedFamily:
        signals, spreads, log_joints = self._first_step
        is_promising = (log_joints > spreads.log_priors) & (spreads.values >= WIDE_SPREAD)
        if np.logaddexp.reduce(log_joints[1:]) <= log_joints[0] and not is_promising.any():
            return self
        spread = min(spreads.values[1 + log_joints[1:].argmax()], MAX_FIRST_SPREAD)
        intercepts = (signals.slopes / (signals.bends + spread**-2)).clip(-3, 3)
        same: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(self)}
        same["start"] = self.mode.theta
        return MixedFamily(
            **same,
            subjects=self.subjects,
            first_intercepts=intercepts.reshape(self.likelihood.width, -1).T,
            first_spread=spread,
        )


@dataclass(frozen=True, eq=False, repr=False)
class MixedFamily(GeneralisedFamily):
    """θ is at its mode under the best τ. The evidence sums over a fit under each likely τ."""

    subjects: np.ndarray
    first_intercepts: np.ndarray
    first_spread: float

    @property
    def n_parameters(self) -> int:
        return len(self.start) + 1

    @cached_property
    def _fit(self) -> InterceptFit:
        return InterceptFit(self.likelihood, self.data[0], self.subjects, self.first_intercepts)

    @cached_property
    def _peak(self) -> Maximum:
        start = np.append(self.start, math.log(self.first_spread / USUAL_SPREAD))
        precisions = np.append(self.precisions, SPREAD_PRECISION)
        return maximise(self._fit.derivatives, precisions, start, MIN_GAIN)

    @cached_property
    def spread(self) -> float:
        return USUAL_SPREAD * math.exp(self._peak.theta[-1])

    @cached_property
    def _correction(self) -> float:
        theta, rough = self._peak.theta[:-1], self._peak.log_likelihood
        return self._fit.corrected(theta, self.spread, rough) - rough

    @cached_property
    def mode(self) -> Maximum:
        theta, log_likelihood, curvature, converged = self._peak
        return Maximum(
            theta[:-1], log_likelihood + self._correction, curvature[:-1, :-1], converged
        )

    @cached_property
    def log_prior_of_terms(self) -> float:
        """With what the other values of τ add: those below the best, and then those above."""
        values, log_priors = Spreads.of(len(self.first_intercepts))
        above = int(values.searchsorted(self.spread))
        log_joints, of_best = [-math.inf], self._evidence(self.mode)
        for places in (range(above - 1, -1, -1), range(above, len(values))):
            fit = InterceptFit(self.likelihood, self.data[0], self.subjects, self._fit.intercepts)
            theta = self.mode.theta
            for place in places:
                mode = self._mode_at(fit, theta, max(values[place], LEAST_SPREAD))
                theta = mode.theta
                log_joints.append(self._evidence(mode) - of_best + log_priors[place])
                if log_joints[-1] < max(log_joints) - NEGLIGIBLE:
                    break
        return super().log_prior_of_terms + float(np.logaddexp.reduce(log_joints))

    def _evidence(self, mode: Maximum) -> float:
        """Under one τ, and up to what all share."""
        log_determinant = np.linalg.slogdet(mode.curvature)[1]
        return float(mode.log_likelihood - (self.precisions @ mode.theta**2 + log_determinant) / 2)

    def _mode_at(self, fit: InterceptFit, start: np.ndarray, spread: float) -> Maximum:
        def derivatives(theta: np.ndarray) -> Derivatives:
            value, slopes, bends = fit.derivatives(
                np.append(theta, math.log(spread / USUAL_SPREAD))
            )
            return Derivatives(value, slopes[:-1], bends[:-1, :-1])

        mode = maximise(derivatives, self.precisions, start, ROUGH_GAIN)
        return mode._replace(log_likelihood=fit.corrected(mode.theta, spread, mode.log_likelihood))

    @cached_property
    def log_likelihood(self) -> float:
        flat = np.full(self.n_parameters, FLAT)
        fit = InterceptFit(self.likelihood, self.data[0], self.subjects, self._fit.intercepts)
        return maximise(fit.derivatives, flat, self._peak.theta, MIN_GAIN)[1] + self._correction

    def log_likelihood_at(self, theta: np.ndarray) -> float:
        return self._fit.log_likelihood(theta, self.spread)

    def with_blocks(self, blocks: tuple[Block, ...]) -> Self:
        started = super().with_blocks(blocks)
        return replace(started, first_intercepts=self._fit.intercepts, first_spread=self.spread)

    @cached_property
    def _quadratic(self) -> Quadratic:
        by_row = [self._fit.in_predictor(self.mode.theta)]
        subjects = Subjects(self.subjects, self._fit.intercepts, self.spread)
        return Quadratic(self._columns, [self.rows[0].weights], by_row, self._weights, subjects)

    def distribution(self, prior: Hyperparameters) -> RegressionNode:
        return replace(super().distribution(prior), subject_std=self.spread)
