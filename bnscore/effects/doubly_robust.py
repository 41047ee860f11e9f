"""The mean outcome if the cause were set, by the one-step posterior of Yiu et al. (2023).

With μ(x, z) the outcome's regression and w the Bayesian bootstrap's weights, it is

    Σ w μ(x, z) / Σ w + T(x)ᵀ δ,   where   Σ w R (y − μ − Tᵀ δ) = 0

over the rows; `propensity.py` has T and R. Each draw takes w and μ anew. The answer
is right if either regression is, and in a plain trial it is each arm's own mean.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnscore.core.context import SUBJECT
from bnscore.core.scales import OWN_UNITS
from bnscore.data.encoded import Encoded
from bnscore.effects.few_units import widened
from bnscore.effects.mean_regression import MeanRegression
from bnscore.effects.propensity import Propensity
from bnscore.effects.sample import Sample
from bnscore.nodes.glm.design import TermTypes
from bnscore.nodes.row_context import RowContext

NUMBERS_PER_BATCH = 1 << 21
JEFFREYS = 0.5  # rows of each outcome in each arm, so that an arm without events is not sure


class Means(NamedTuple):
    draws: np.ndarray  # [draw, group, value]
    estimates: np.ndarray  # [group, value]


class DoublyRobust:
    """For one filled table, and one set of confounders."""

    def __init__(
        self,
        sample: Sample,
        table: Encoded,
        confounders: Sequence[str],
        values: np.ndarray,
        is_informative: np.ndarray,
        terms: TermTypes | DoublyRobust,
    ) -> None:
        """`values` are on the scale of the model. `terms` may be those that another has chosen."""
        self.sample, self.table, self.confounders = sample, table, confounders
        self.is_informative = is_informative
        self._is_within = bool(table.n_subjects) and sample.cause not in table.between
        self._terms = terms
        self.regressions: list[MeanRegression] = []
        outcomes = np.where(is_informative, sample.outcomes, np.nan)
        self.outcome = self._regressed(outcomes, [sample.cause, *confounders], self._is_within)
        self._is_moved, moved = self.outcome.moved_by(sample.cause)
        cause = moved[0].variables[0]
        cause = cause.on(OWN_UNITS) if cause.heaps else cause  # no scale reaches a heap
        cells = RowContext.of(table).cells

        def regress(numbers: np.ndarray) -> np.ndarray:
            fitted = self._regressed(
                numbers, confounders, self._is_within and not cause.is_discrete
            )
            return fitted.means(fitted.weights @ fitted.columns(cells, table.n_rows))

        self.has_arms = cause.is_discrete
        of_cause = Propensity.of_states if self.has_arms else Propensity.of_numbers
        self.propensity = of_cause(table, cause, values, is_informative, regress)
        self._columns = self.outcome.columns(cells, table.n_rows)
        settings = ({**cells, cause.name: np.full(table.n_rows, value)} for value in values)
        self._changes = [
            np.vstack([term.columns(one) for term in moved]) - self._columns[self._is_moved]
            for one in settings
        ]

    def _regressed(
        self, numbers: np.ndarray, parents: Sequence[str], is_within: bool
    ) -> MeanRegression:
        """Another table's estimator has made the same regressions, in the same order."""
        other = self._terms
        terms = (
            other.regressions[len(self.regressions)] if isinstance(other, DoublyRobust) else other
        )
        self.regressions.append(
            MeanRegression.fitted(self.table, numbers, parents, terms, is_within)
        )
        return self.regressions[-1]

    def means(self, groups: Sequence[np.ndarray], n: int, random: np.random.Generator) -> Means:
        """Each group says which rows are in it."""
        units, outcome = self.sample.units, self.outcome
        parts = [(group, self._instruments_in(group)) for group in groups]
        at_mode = (units.weights[None], outcome.weights[None])
        estimates = np.array([self._corrected(*at_mode, *part, None)[0] for part in parts])
        draws = np.empty((n, *estimates.shape))
        size = max(1, NUMBERS_PER_BATCH // self.table.n_rows)
        for batch in np.split(draws, range(size, n, size)):
            drawn = (
                units.drawn_weights(len(batch), random),
                outcome.drawn_weights(len(batch), random),
            )
            for place, part in enumerate(parts):
                batch[:, place] = self._corrected(*drawn, *part, random)
        for place, (_, instruments) in enumerate(parts):
            draws[:, place] = self._widened(draws[:, place], estimates[place], instruments, random)
        return Means(draws, estimates)

    def _widened(
        self,
        draws: np.ndarray,
        estimates: np.ndarray,
        instruments: np.ndarray,
        random: np.random.Generator,
    ) -> np.ndarray:
        units, outcome, propensity = self.sample.units, self.outcome, self.propensity
        system = instruments * units.weights @ propensity.features.T
        bearings = propensity.at_values @ np.linalg.pinv(system) @ instruments * units.row_weights
        weights = units.weights * self.is_informative
        residuals = np.nan_to_num(self.sample.outcomes) - outcome.means(
            outcome.weights @ self._columns
        )
        std = np.hypot.reduce(residuals * np.sqrt(weights / weights.sum()))
        of_fitting = np.sqrt(weights.sum() / max(weights.sum() - len(self._columns) + 2, 1))
        wide = estimates + of_fitting * widened(draws - estimates, bearings, units, std, random)
        return np.asarray(
            wide.clip(draws / 3, 1 - (1 - draws) / 3) if outcome.is_logistic else wide
        )

    def _corrected(
        self,
        weights: np.ndarray,
        theta: np.ndarray,
        group: np.ndarray,
        instruments: np.ndarray,
        random: np.random.Generator | None,
    ) -> np.ndarray:
        """[draw, value]"""
        outcome, propensity = self.outcome, self.propensity
        predictors = theta @ self._columns
        shares = weights * (group & self.sample.is_typical)
        shares /= shares.sum(axis=1, keepdims=True)
        if_set = (outcome.means(predictors + theta[:, self._is_moved] @ c) for c in self._changes)
        modelled = np.column_stack([np.vecdot(shares, means) for means in if_set])
        residuals = np.nan_to_num(self.sample.outcomes) - outcome.means(predictors)
        sums = weights * residuals @ instruments.T
        system = np.stack([weights @ (r * propensity.features).T for r in instruments], axis=1)
        if random and outcome.is_logistic and self.has_arms:
            arms, units = np.arange(modelled.shape[1]), self.sample.units
            pulls = instruments[arms] * units.weights
            of_one_row = (pulls * instruments[arms]) @ units.row_weights / pulls.sum(axis=1)
            zeros, ones = random.standard_gamma(JEFFREYS, (2, *modelled.shape)) * of_one_row
            system[:, arms, arms] += zeros + ones
            sums[:, arms] += ones - (zeros + ones) * modelled
        shifts = (np.linalg.pinv(system) @ sums[..., None])[..., 0]
        means = modelled + shifts @ propensity.at_values.T
        return np.asarray(means.clip(0, 1) if outcome.is_logistic else means)

    def _instruments_in(self, group: np.ndarray) -> np.ndarray:
        """Where subjects have levels of their own, only comparisons within each one count."""
        instruments, is_counted = self.propensity.instruments, group & self.is_informative
        if self.outcome.has_levels:
            subjects, weights = self.table.context[SUBJECT], self.sample.units.weights * is_counted
            sizes = np.bincount(subjects, weights).clip(np.finfo(float).tiny)
            means = np.array([np.bincount(subjects, weights * r) / sizes for r in instruments])
            instruments = instruments - means[:, subjects] + (means @ sizes / sizes.sum())[:, None]
        return np.asarray(instruments * is_counted)
