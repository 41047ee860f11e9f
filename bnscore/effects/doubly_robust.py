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
import scipy

from bnscore.core.context import SUBJECT
from bnscore.core.scales import OWN_UNITS
from bnscore.data.encoded import Encoded
from bnscore.effects.mean_regression import MeanRegression
from bnscore.effects.propensity import Propensity
from bnscore.effects.sample import Sample
from bnscore.nodes.glm.design import TermTypes
from bnscore.nodes.row_context import RowContext

NUMBERS_PER_BATCH = 1 << 21
RAREST_SPREAD = 0.005  # of its draws; rarer ones would sway only the standard deviation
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

    def path_probability(self) -> float:
        """That the outcome's regression needs the cause, from even odds."""
        outcomes = np.where(self.is_informative, self.sample.outcomes, np.nan)
        without = MeanRegression.fitted(
            self.table, outcomes, self.confounders, self.outcome, self._is_within
        )
        return float(scipy.special.expit(self.outcome.log_evidence - without.log_evidence))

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
        # Few units tell their own spread poorly, so the draws are widened as Student's t is.
        freedom = np.array([self._freedom(instruments) for _, instruments in parts])
        tails = random.uniform(0, 1 - RAREST_SPREAD, (n, len(groups)))
        widening = (freedom + 3) / scipy.special.chdtri(freedom, tails)
        n_rows = units.weights @ self.is_informative
        widening *= n_rows / max(n_rows - len(self._columns) + 2, 1)
        return Means(estimates + (draws - estimates) * np.sqrt(widening)[..., None], estimates)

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

    def _freedom(self, instruments: np.ndarray) -> float:
        """Satterthwaite's degrees of freedom, from how evenly the units bear on the answer."""
        units, propensity = self.sample.units, self.propensity
        system = instruments * units.weights @ propensity.features.T
        contrasts = propensity.at_values - propensity.at_values.mean(axis=0)
        bearings = contrasts @ np.linalg.pinv(system) @ instruments * units.row_weights
        squares = np.bincount(units.of_rows, (bearings**2).sum(axis=0), len(units.copies))
        squares = squares / (squares.max() or 1)
        n_effective = (squares @ units.copies) ** 2 / (squares**2 @ units.copies or 1)
        return max(1.0, float(n_effective) - 1)
