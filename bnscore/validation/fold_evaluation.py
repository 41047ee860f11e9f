"""One fold of a cross-validation: fit each model, and measure it on the rows held out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bnscore.core.context import ROW
from bnscore.core.provenance import recording_provenance
from bnscore.data.encoded import Encoded
from bnscore.data.encoding.measurements import check_measurements
from bnscore.evidence.compare_models import Name
from bnscore.fit.fit_network import fit_network
from bnscore.graph.dag import DAG
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.inference.engine import Nodes
from bnscore.inference.engine_choice import engine_for
from bnscore.inference.forecasts.series_rows import log_density_of_past
from bnscore.inference.gaussian.conditional_normal_engine import TooManyComponents
from bnscore.inference.network import Network
from bnscore.inference.placing import numbered, placed
from bnscore.inference.queries.interventions import set_in_each_row
from bnscore.learning import learn_graph
from bnscore.nodes.row_context import RowContext
from bnscore.scores.base import Prior
from bnscore.scores.dirichlet import BDeu
from bnscore.validation.folds import Folds

Options: TypeAlias = Mapping[str, Any]  # of `learn_graph`

ROUNDING = 1e-13  # two measures of a row that differ by a smaller share are equal
FAR_ROW = -1e6  # a log-likelihood whose rounding begins to show in a difference


class PairedMeans(NamedTuple):
    """Weighted means of one measure over held-out rows, and of each pair of models' difference.

    Differences are taken row by row, and no square is kept. So a small difference keeps its digits
    beside a far worse model, and in any units.
    """

    weight: float
    means: np.ndarray  # [model]
    differences: np.ndarray  # [reference, model]: the mean of the model's less the reference's
    spreads: np.ndarray  # [reference, model]: √Σ (a row's difference − that mean)²

    @classmethod
    @np.errstate(invalid="ignore")  # of squared errors that overflow, which get their own warning
    def of(cls, values: np.ndarray, weights: np.ndarray) -> PairedMeans:
        """`values` is [model, row], with NaN where a row does not show the target, or sets it."""
        is_measured = ~np.isnan(values[0])
        values = values[:, is_measured]
        weights = weights[is_measured]
        shares = weights / weights.sum()
        differences = np.empty((len(values), len(values)))
        spreads = np.empty_like(differences)
        for reference, of_reference in enumerate(values):
            by_row = values - of_reference
            by_row[np.abs(by_row) < ROUNDING * np.abs(of_reference)] = 0
            differences[reference] = by_row @ shares
            deviations = (by_row - differences[reference, :, None]) * np.sqrt(weights)
            spreads[reference] = np.hypot.reduce(deviations, axis=1, initial=0)
        return cls(weights.sum(), values @ shares, differences, spreads)

    @classmethod
    @np.errstate(invalid="ignore")
    def total(cls, parts: Sequence[PairedMeans]) -> PairedMeans:
        """The spread is that within the parts together with that between them."""
        weights, means, differences, within = map(np.array, zip(*parts, strict=True))
        shares = weights / weights.sum()
        overall = np.tensordot(shares, differences, 1)
        between = (differences - overall) * np.sqrt(weights)[:, None, None]
        spreads = np.hypot.reduce(np.hypot(within, between), axis=0)
        return cls(weights.sum(), shares @ means, overall, spreads)

    def standard_errors(self, reference: int) -> np.ndarray:
        """Of each model's mean difference from one of them."""
        return np.asarray(self.spreads[reference] / np.sqrt(self.weight * max(self.weight - 1, 1)))


class FoldOutcome(NamedTuple):
    """The measures are the log-likelihood and, of a target, the log loss and the closeness.

    Closeness is the accuracy for a label, and the squared error for a measurement.
    """

    measures: list[PairedMeans]
    n_edges: list[int]
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class FoldEvaluation:
    """All that a worker needs to evaluate any one fold."""

    folds: Folds
    models: dict[Name, DAG | Options]
    target: str | None
    prior: Prior | None

    def __call__(self, fold: int) -> FoldOutcome:
        training, held_out = self.folds.split(fold)
        check_measurements(training.values, f"The rows outside fold {fold + 1}")
        with recording_provenance(quietly=True) as provenance:
            networks = [self._fit(model, training) for model in self.models.values()]
        try:
            by_model = [self._measure(network, held_out) for network in networks]
        except TooManyComponents as error:  # its place in the fold would mean nothing to the user
            raise TooLarge(f"A row held out in fold {fold + 1} {error.reason}") from None
        by_measure = np.stack(by_model, axis=1)
        return FoldOutcome(
            measures=[PairedMeans.of(values, held_out.row_weights) for values in by_measure],
            n_edges=[len(network.graph.edges) for network in networks],
            warnings=provenance.warnings,
        )

    def _fit(self, model: DAG | Options, training: Encoded) -> Network:
        if isinstance(model, DAG):
            return fit_network(training, model, prior=self.prior or BDeu())
        learned = learn_graph(
            training, **{**model, "n_jobs": 1, "progress": False, "probabilities": False}
        )
        return fit_network(training, learned.graph, prior=self.prior or learned.traits.prior)

    def _measure(self, network: Network, held_out: Encoded) -> np.ndarray:
        """[measure, row]. A variable that a row sets by hand adds nothing to its likelihood."""
        if not held_out.experiments:
            return self._measure_under(network.distributions, held_out)
        measures = np.empty((1 if self.target is None else 3, held_out.n_rows))
        for experiment in np.unique(held_out.experiments.of_rows):
            rows = np.flatnonzero(held_out.experiments.of_rows == experiment)
            nodes = dict(network.distributions)
            for name in held_out.experiments.targets[experiment]:
                nodes[name] = set_in_each_row(nodes[name].variable)
            in_experiment = held_out.take(rows, held_out.row_weights[rows])
            measures[:, rows] = self._measure_under(nodes, in_experiment)
        return measures

    def _measure_under(self, nodes: Nodes, rows: Encoded) -> np.ndarray:
        context = RowContext.of(rows).updated(rows.raw_values)._replace(learns=False)
        nodes = placed(nodes, context._replace(hidden=self.target or ""))
        engine = engine_for(nodes)
        cells = (numbered(rows) if ROW in nodes else rows).cells() | rows.raw_values
        _, of_whole_row = engine.posteriors(cells, rows.n_rows, ())
        of_present = of_whole_row - log_density_of_past(nodes, cells, rows.lagged)
        if self.target is None:
            return np.atleast_2d(of_present)
        if not rows.is_left_alone(self.target).any():
            return np.vstack([of_present, np.full((2, rows.n_rows), np.nan)])
        target = rows.variable(self.target)
        truth = cells.pop(target.name)
        if target.is_discrete:
            probabilities, of_the_rest = engine.posteriors(cells, rows.n_rows, (target.name,))
            closeness = _accuracy(probabilities, truth)
        else:
            predictive, of_the_rest = engine.predictive(cells, rows.n_rows, target.name)
            with np.errstate(over="ignore"):
                closeness = (predictive.mean - truth) ** 2
        log_loss = of_the_rest - of_whole_row
        far = np.flatnonzero(of_whole_row < FAR_ROW)
        if len(far):  # a far measurement elsewhere in the row swallows the target's part
            if target.is_discrete:
                chances = probabilities[far, truth[far]]
            else:
                chances = predictive.at(far).density(truth[far])
            log_loss[far[chances > 0]] = -np.log(chances[chances > 0])
        of_target = np.where(target.is_observed(truth), [log_loss, closeness], np.nan)
        return np.vstack([of_present, of_target])


def _accuracy(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """1 where the true state is the likeliest. States that tie share the credit."""
    is_likeliest = probabilities >= probabilities.max(axis=1, keepdims=True) - 1e-12
    is_right = is_likeliest[np.arange(len(truth)), truth]
    return np.where(is_right, 1 / is_likeliest.sum(axis=1), 0)
