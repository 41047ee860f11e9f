"""The survival curve if the cause were set: that of a hazard regression, averaged over the rows.

Each draw takes the regression's parameters from their posterior, and the rows' weights from the
Bayesian bootstrap.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.diagnostics.residual_tests import Statistic, changing_hazard_ratio, columns_of
from bnscore.effects.contrast import Contrast
from bnscore.effects.doubly_robust import Means
from bnscore.effects.mean_regression import fitted_target
from bnscore.effects.sample import Sample
from bnscore.glm.likelihoods.hazard import ProportionalHazards
from bnscore.nodes.glm.design import TermTypes
from bnscore.nodes.glm.regression_form import RegressionForm
from bnscore.nodes.row_context import RowContext

N_LEVELS = 96  # of η. The rows are shared out among them, so that a curve costs no more for many


class Hazards:
    """For one filled table, and one set of confounders."""

    form: RegressionForm

    def __init__(
        self,
        sample: Sample,
        contrast: Contrast,
        table: Encoded,
        confounders: Sequence[str],
        values: np.ndarray,
        is_informative: np.ndarray,
        terms: TermTypes | Hazards,
    ) -> None:
        """`values` are on the scale of the model. `terms` may be those that another has chosen."""
        self._sample, self._table, self._times = sample, table, contrast.times
        self._cells = np.where(is_informative, sample.rows.column(contrast.outcome.name), np.nan)
        self._node, self.form = fitted_target(
            table,
            contrast.outcome,
            self._cells,
            [sample.cause, *confounders],
            terms.form if isinstance(terms, Hazards) else terms,
            is_within_subjects=bool(table.n_subjects),
        )
        self._likelihood = cast(ProportionalHazards, self._node.likelihood)
        cells = RowContext.of(table).cells

        def columns(setting: np.ndarray) -> np.ndarray:
            if_set = {**cells, sample.cause: setting}
            terms = self._node.terms
            return np.vstack([t.columns(cells if t.needs_context else if_set) for t in terms])

        self._as_seen = columns(cells[sample.cause])
        self._if_set = [columns(np.full(table.n_rows, value)) for value in values]

    def means(self, groups: Sequence[np.ndarray], n: int, random: np.random.Generator) -> Means:
        """Both have a last axis for the times."""
        units, node = self._sample.units, self._node
        members = np.array(groups) & self._sample.is_typical
        # A hazard's posterior is a gamma, whose logarithm lies half its variance below the mode.
        skews = (
            node.covariance.diagonal()
            / 2
            * (np.arange(len(node.theta)) < self._likelihood.n_others)
        )
        draws = [
            self._curves(
                node.redrawn(random).theta - skews, members * units.drawn_weights(1, random)
            )
            for _ in range(n)
        ]
        return Means(np.array(draws), self._curves(node.theta, members * units.weights))

    def _curves(self, theta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """[group, value, time], from the weights of each group's rows."""
        likelihood = self._likelihood
        etas = np.array([theta[likelihood.n_others :] @ x for x in self._if_set])
        levels = np.linspace(etas.min(), etas.max() + 1e-9, N_LEVELS)
        below, above = np.divmod((etas - levels[0]) / (levels[1] - levels[0]), 1)
        shares = [
            [
                np.bincount(places, w * (1 - rest), N_LEVELS)
                + np.bincount(places + 1, w * rest, N_LEVELS)
                for places, rest in zip(
                    below.astype(int).clip(max=N_LEVELS - 2), above, strict=True
                )
            ]
            for w in weights / weights.sum(axis=1, keepdims=True)
        ]
        baseline = likelihood.cumulative_baseline(theta, self._times)
        spread = self._node.subject_std
        points, chances = likelihood.normal_points if spread else (np.zeros((1, 1)), np.ones(1))
        risks = np.exp((levels + spread * points).clip(max=300))
        return np.asarray(shares @ np.tensordot(chances, np.exp(-risks[..., None] * baseline), 1))

    def change_of_ratio(self) -> Statistic:
        """Whether the cause's hazard ratio changes with time."""
        eta = self._node.theta[self._likelihood.n_others :] @ self._as_seen
        columns = columns_of(self._table, self._sample.cause, level=0)
        return changing_hazard_ratio(self._cells, np.exp(eta), columns, self._sample.units.weights)[
            0
        ]
