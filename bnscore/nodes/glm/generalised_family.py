"""`GeneralisedFamily`: the regression of a label, an ordered label or a count.

A weight of level ℓ has the prior N(0, (2.5 / 2^ℓ)²), and every other parameter N(0, 5²). The
evidence has no closed form. With θ the posterior's mode, and A the curvature there,

    Laplace = l(θ) + ln p(θ) − ½ ln|A| + (d/2) ln 2π

Separated classes leave the likelihood no maximum, so both of our Laplace scores expand at the
mode. Its supremum is still finite, and BIC takes that.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bnscore.core.special import HALF_LOG_2PI
from bnscore.data.joint_states import representatives
from bnscore.glm.likelihoods.likelihood import Derivatives, Likelihood
from bnscore.glm.newton import Maximum, maximise
from bnscore.nodes.criterion import Hyperparameters, Method
from bnscore.nodes.glm.design import row_blocks
from bnscore.nodes.glm.regression_family import RegressionFamily
from bnscore.nodes.glm.regression_node import RegressionNode, likelihood_of

WEIGHT_SD = 2.5
OTHER_SD = 5.0
FLAT = 1e-9  # a precision that leaves the likelihood's supremum alone, and its Hessian invertible

# A curve is fitted unless one Newton step promises less than this share of what its columns cost.
MIN_PROMISE = 0.5


class FamilyRows(NamedTuple):
    """The rows of one family. Those that agree on all its members are merged."""

    numbers: np.ndarray | None  # None for all the table's
    y: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class GeneralisedFamily(RegressionFamily):
    start: np.ndarray | None = None  # a θ near the mode, if one is known

    @cached_property
    def likelihood(self) -> Likelihood:
        return likelihood_of(self.variable)

    @property
    def n_parameters(self) -> int:
        return self.likelihood.n_others + self.likelihood.width * len(self.places)

    @cached_property
    def _rows(self) -> FamilyRows:
        table = self.columns.rows
        y = table.column(self.child)
        weights = self.columns.weights_for(self.child_number)
        if not all(member.is_discrete for member in (self.variable, *self.parent_variables)):
            return FamilyRows(None, y, weights)
        cells = table.ranks([*self.parent_numbers, self.child_number])
        numbers = representatives(cells)
        return FamilyRows(numbers, y[numbers], np.bincount(cells, weights))

    @cached_property
    def _blocks(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """x, y and the weights, for some rows at a time."""
        numbers, y, weights = self._rows
        blocks = []
        for block in row_blocks(len(y)):
            rows = block if numbers is None else numbers[block]
            x = self.columns.of_variables(self.parent_numbers, self.levels, rows)
            blocks.append((x, y[block], weights[block]))
        return blocks

    @cached_property
    def precisions(self) -> np.ndarray:
        of_weights = (2.0 ** np.array(self.column_levels) / WEIGHT_SD) ** 2
        of_others = np.full(self.likelihood.n_others, OTHER_SD**-2)
        return np.append(of_others, of_weights.repeat(self.likelihood.width))

    def derivatives(self, theta: np.ndarray) -> Derivatives:
        parts = [self.likelihood.derivatives(theta, *block) for block in self._blocks]
        return (
            parts[0] if len(parts) == 1 else Derivatives._make(map(sum, zip(*parts, strict=True)))
        )

    def log_posterior(self, theta: np.ndarray) -> float:
        """ln p(rows | θ) + ln p(θ)"""
        log_densities = self.likelihood.log_densities
        of_rows = sum(log_densities(theta, x, y) @ weights for x, y, weights in self._blocks)
        return float(of_rows) + self._log_prior(theta)

    def _log_prior(self, theta: np.ndarray) -> float:
        log_densities = (np.log(self.precisions) - self.precisions * theta**2) / 2 - HALF_LOG_2PI
        return float(log_densities.sum())

    @cached_property
    def mode(self) -> Maximum:
        if not self.n_parameters:  # a label with one state
            return Maximum(np.empty(0), 0.0, np.empty((0, 0)))
        start = self.start
        if start is None:
            start = np.zeros(self.n_parameters)
            start[: self.likelihood.n_others] = self.likelihood.start(*self._rows[1:])
        return maximise(self.derivatives, self.precisions, start)

    @cached_property
    def log_likelihood(self) -> float:
        if not self.n_parameters or not self.n_samples:
            return 0.0
        flat = np.full(self.n_parameters, FLAT)
        return maximise(self.derivatives, flat, self.mode.theta).log_likelihood

    def log_fit(self, method: Method, prior: Hyperparameters) -> float:
        if method is Method.LIKELIHOOD:
            return self.log_likelihood
        return math.fsum(self.laplace_terms(prior).values())

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        theta, log_likelihood, curvature = self.mode
        return {
            "log_likelihood": log_likelihood,
            "log_prior": self._log_prior(theta),
            "curvature": -float(np.linalg.slogdet(curvature)[1]) / 2,
            "constant": len(theta) * HALF_LOG_2PI,
            "boundary": 0.0,
        }

    def distribution(self, prior: Hyperparameters) -> RegressionNode:
        theta, _, curvature = self.mode
        covariance = np.linalg.inv(curvature)
        return RegressionNode(
            self.variable,
            self.parent_variables,
            self.terms,
            theta,
            covariance,
            prior_precisions=self.precisions,
        )

    def with_levels(self, levels: tuple[int, ...]) -> Self:
        """It starts from this family's mode, with the new weights at 0."""
        places = self.columns.places_of(self.parent_numbers, levels)
        start = np.zeros(self.likelihood.n_others + self.likelihood.width * len(places))
        start[self._has_parameter(places)] = self.mode.theta
        return replace(self, levels=levels, start=start)

    def _has_parameter(self, places: list[int]) -> np.ndarray:
        """For each parameter of the family with those columns, whether this one has it too."""
        mine = set(self.places)
        has_column = np.array([place in mine for place in places], bool)
        has_others = np.ones(self.likelihood.n_others, bool)
        return np.append(has_others, has_column.repeat(self.likelihood.width))

    def levels_worth_trying(self, place: int, levels: list[int], score: float) -> list[int]:
        """One look at the rows gives the first Newton step toward every level, and so its gain.

        A level's new parameters cost about what the family's own do on average, or their Occam
        factor under their narrower prior if that is less.
        """
        if not self.n_parameters:
            return []
        freest = self.with_levels((*self.levels[:place], levels[-1], *self.levels[place + 1 :]))
        assert freest.start is not None
        _, gradient, curvature = freest.derivatives(freest.start)
        gradient = gradient - freest.precisions * freest.start
        curvature = curvature + np.diag(freest.precisions)
        # With the old parameters first, the factor's later rows are those of each level in turn.
        is_old = self._has_parameter(freest.places)
        order = np.argsort(~is_old, kind="stable")
        try:
            root = np.linalg.cholesky(curvature[np.ix_(order, order)])
        except np.linalg.LinAlgError:
            return levels
        n_old = self.n_parameters
        gains = (np.linalg.solve(root, gradient[order])[n_old:] ** 2 / 2).cumsum()
        occam = np.log(root.diagonal()[n_old:] / np.sqrt(freest.precisions[~is_old]))
        prices = np.minimum(occam, (self.mode.log_likelihood - score) / n_old).cumsum()
        parent = self.parent_numbers[place]
        worth_trying = []
        to_beat = 0.0
        for level in levels:
            n_new = self.likelihood.width * (len(self.columns.places(parent, level)) - 1)
            promise = gains[n_new - 1] - MIN_PROMISE * prices[n_new - 1]
            if promise > to_beat:
                worth_trying.append(level)
                to_beat = promise
        return worth_trying
