"""`GeneralisedFamily`: a regression without a closed form, as of a label or a count.

A weight of level ℓ has the prior N(0, (2.5 / 2^ℓ)²), and every other parameter N(0, 5²). With θ the
posterior's mode, and A the curvature there,

    Laplace = l(θ) + ln p(θ) − ½ ln|A| + (d/2) ln 2π

Separated classes leave the likelihood no maximum, so both of our Laplace scores expand at the
mode. Its supremum is still finite, and BIC takes that.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.jit import helper
from bnscore.core.special import HALF_LOG_2PI
from bnscore.data.joint_states import representatives
from bnscore.glm.likelihoods.likelihood import Derivatives, NewtonLikelihood
from bnscore.glm.newton import Maximum, maximise
from bnscore.glm.quadratic import Quadratic
from bnscore.nodes.criterion import Hyperparameters, Method
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.glm.design import Block, Design, RowChoice, row_blocks
from bnscore.nodes.glm.regression_family import RegressionFamily
from bnscore.nodes.glm.regression_node import RegressionNode

WEIGHT_SD = 2.5
OTHER_SD = 5.0
FLAT = 1e-9  # a precision that leaves the likelihood's supremum alone, and its Hessian invertible

# A term is fitted if one Newton step promises all that its columns cost, less this share of it.
DOUBT_SHARE = 0.5
MAX_DOUBT = 4.0  # nats
MAX_WEIGHTS = 1_000  # of one term; a fit takes time as their square


class FamilyRows(NamedTuple):
    """Some rows of one family, as they are chosen from the design's."""

    numbers: RowChoice
    y: np.ndarray
    weights: np.ndarray


def rows_of_family(
    design: Design, child: int, parents: Sequence[int], y: np.ndarray
) -> list[FamilyRows]:
    """In blocks. Rows that agree on a discrete family, and have no context, are merged."""
    table, weights = design.table, design.weights_for(child)
    if design.has_intercepts(child):
        numbers = design.by_subject[weights[design.by_subject] > 0]
        return [FamilyRows(numbers, y[numbers], weights[numbers])]
    if table.context or not all(table.variables[v].is_discrete for v in (child, *parents)):
        return [FamilyRows(rows, y[rows], weights[rows]) for rows in row_blocks(len(y))]
    cells = table.ranks([*parents, child])
    numbers, weights = representatives(cells), np.bincount(cells, weights)
    return [FamilyRows(numbers[b], y[numbers[b]], weights[b]) for b in row_blocks(len(numbers))]


@helper
def hopes_for(gain: float, price: float, width: int, n_samples: float) -> tuple[float, float]:
    """For a term whose first Newton step gains so much: as its parent's likeliest, and otherwise.

    With one predictor the steps toward all of them err alike, and the less the shorter they are.
    """
    hope = gain - price + min(max(0, DOUBT_SHARE * price), MAX_DOUBT)
    if width > 1:
        hope += MAX_DOUBT * (hope > 0)
        return hope, hope
    error = min(abs(gain) * math.sqrt(abs(gain) / n_samples), 2 * MAX_DOUBT)
    return hope, min(gain - price + error, hope)


def _precisions_of(levels: Sequence[int]) -> np.ndarray:
    return np.asarray(4.0 ** np.array(levels) / WEIGHT_SD**2)


@dataclass(frozen=True, eq=False, repr=False)
class GeneralisedFamily(RegressionFamily):
    likelihood: NewtonLikelihood
    y: np.ndarray  # in each of the design's rows
    rows: list[FamilyRows]
    start: np.ndarray  # a θ, as near the mode as is known

    @property
    def n_parameters(self) -> int:
        return len(self.start)

    @cached_property
    def _columns(self) -> list[np.ndarray]:
        """For each block of rows, with the constant first."""
        return [self.design.columns(self.blocks, rows.numbers) for rows in self.rows]

    @cached_property
    def data(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        return [(x[1:], *rows[1:]) for x, rows in zip(self._columns, self.rows, strict=True)]

    @cached_property
    def precisions(self) -> np.ndarray:
        of_others = np.full(self.likelihood.n_others, OTHER_SD**-2)
        return np.append(of_others, _precisions_of(self.levels).repeat(self.likelihood.width))

    def derivatives(self, theta: np.ndarray) -> Derivatives:
        parts = [self.likelihood.derivatives(theta, *block) for block in self.data]
        return (
            parts[0] if len(parts) == 1 else Derivatives._make(map(sum, zip(*parts, strict=True)))
        )

    def log_posterior(self, theta: np.ndarray) -> float:
        """ln p(rows | θ) + ln p(θ)"""
        return self.log_likelihood_at(theta) + self._log_prior(theta)

    def log_likelihood_at(self, theta: np.ndarray) -> float:
        log_densities = self.likelihood.log_densities
        return float(sum(log_densities(theta, x, y) @ weights for x, y, weights in self.data))

    def starting_from(self, earlier: Distribution) -> Self:
        has_climbed = self.design.has_intercepts(self.child_number)  # to see if it needs them
        if has_climbed or not isinstance(earlier, RegressionNode):
            return self
        return replace(self, start=earlier.theta) if len(earlier.theta) == len(self.start) else self

    def with_any_intercepts(self) -> GeneralisedFamily:
        """For each subject, if the rows have subjects and the evidence favours that."""
        return self

    @property
    def has_intercepts(self) -> bool:
        return self.n_parameters > len(self.start)

    def _log_prior(self, theta: np.ndarray) -> float:
        log_densities = (np.log(self.precisions) - self.precisions * theta**2) / 2 - HALF_LOG_2PI
        return float(log_densities.sum()) + self.log_prior_of_terms

    @cached_property
    def mode(self) -> Maximum:
        if not self.n_parameters:  # a label with one state
            return Maximum(np.empty(0), 0.0, np.empty((0, 0)))
        return maximise(self.derivatives, self.precisions, self.start)

    @cached_property
    def _log_determinant(self) -> float:
        """Of A, or ∞ where the climb ended at no peak."""
        try:
            return 2 * float(np.log(np.linalg.cholesky(self.mode.curvature).diagonal()).sum())
        except np.linalg.LinAlgError:
            return math.inf

    @property
    def fault(self) -> str:
        if self.mode.converged and math.isfinite(self._log_determinant):
            return ""
        return f"The {self.likelihood.in_words} regression of {self.child!r} did not converge."

    @cached_property
    def log_likelihood(self) -> float:
        if not self.n_parameters or not self.n_samples:
            return 0.0
        flat = np.full(len(self.start), FLAT)
        return maximise(self.derivatives, flat, self.mode.theta).log_likelihood

    def log_fit(self, method: Method, prior: Hyperparameters) -> float:
        if method is Method.LIKELIHOOD:
            return self.log_likelihood
        return -math.inf if self.fault else math.fsum(self.laplace_terms(prior).values())

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        theta = self.mode.theta
        return {
            "log_likelihood": self.mode.log_likelihood,
            "log_prior": self._log_prior(theta),
            "curvature": -self._log_determinant / 2,
            "constant": len(theta) * HALF_LOG_2PI,
            "boundary": 0.0,
        }

    def distribution(self, prior: Hyperparameters) -> RegressionNode:
        if self.fault:
            warn(f"{self.fault} Its coefficients and their intervals are unreliable.")
        return RegressionNode(
            self.variable,
            self.parent_variables,
            self.likelihood,
            self.terms,
            self.mode.theta,
            np.linalg.inv(self.mode.curvature),
            self.precisions,
            context_std=self.context_std(self.mode.theta[self.likelihood.n_others :]),
        )

    @cached_property
    def _places(self) -> dict[tuple[str, ...], range]:
        """The numbers of the columns of each term, by its parents. The constant is 0."""
        places, end = {}, 1
        for block in self.blocks:
            places[block.choice.parents] = range(end, end := end + len(block.levels))
        return places

    @property
    def _weights(self) -> np.ndarray:
        """[column, predictor], at the mode, with 0 for the constant."""
        n_others, width = self.likelihood.n_others, self.likelihood.width
        return np.append(np.zeros(width), self.mode.theta[n_others:]).reshape(-1, width)

    def with_blocks(self, blocks: tuple[Block, ...]) -> Self:
        """It starts from this family's mode, with any new weights at 0."""
        present = self._weights
        bases = {block.basis for block in self.blocks}
        start = [self.mode.theta[: self.likelihood.n_others]]
        for block in blocks:
            weights = np.zeros((len(block.levels), self.likelihood.width))
            if block.basis in bases:
                places = self._places[block.choice.parents][: len(weights)]
                weights[: len(places)] = present[places]
            start.append(weights.ravel())
        return replace(self, blocks=blocks, start=np.concatenate(start))

    @cached_property
    def _quadratic(self) -> Quadratic:
        by_row = [self.likelihood.in_predictor(self.mode.theta, x, y) for x, y, _ in self.data]
        weights = [rows.weights for rows in self.rows]
        return Quadratic(self._columns, weights, by_row, self._weights)

    def promises(self, offers: Sequence[Block], score: float) -> list[tuple[float, Block]]:
        """One look at the rows gives the first Newton step toward every offer, and so its gain.

        New parameters cost their Occam factor, or what the family's own do on average if less.
        """
        offers = [new for new in offers if self.likelihood.width * len(new.levels) <= MAX_WEIGHTS]
        if not self.n_parameters or not offers:
            return []
        widest = list({block.basis: block for block in offers}.values())
        columns = [self.design.columns(widest, rows.numbers)[1:] for rows in self.rows]
        evidence = self._quadratic.with_columns(columns)
        own = range(len(self.levels) + 1)
        starts, end = {}, len(own)
        for block in widest:
            starts[block.basis], end = end, end + len(block.levels)
        precisions = np.append(FLAT, _precisions_of(self.levels))
        fit, occam = evidence(own, precisions)
        replaced = self._places.get(offers[0].choice.parents, ())
        kept = [place for place in own if place not in replaced]
        usual_price = (self.mode.log_likelihood - score) / self.n_parameters
        promises, hopes = [], []
        for block in offers:
            new = range(starts[block.basis], starts[block.basis] + len(block.levels))
            new_fit, new_occam = evidence(
                [*kept, *new], np.append(precisions[kept], _precisions_of(block.levels))
            )
            n_more = self.likelihood.width * (len(new) - len(replaced))
            price = new_occam - occam - block.term.log_prior
            if n_more > 0:
                price = min(price, n_more * usual_price)
            hope, promise = hopes_for(new_fit - fit, price, self.likelihood.width, self.n_samples)
            promises.append((promise, block))
            hopes.append(hope)
        most_hopeful = hopes.index(max(hopes))
        promises[most_hopeful] = max(hopes), offers[most_hopeful]
        return sorted(promises, key=lambda promise: -promise[0])
