"""One fold of a cross-validation: fit each model, and measure it on the rows held out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bnscore.checking.folds import Folds
from bnscore.core.provenance import recording_provenance
from bnscore.data.encoded import Encoded
from bnscore.evidence.compare_models import Name
from bnscore.fitting.fit_network import fit_network
from bnscore.graph.dag import DAG
from bnscore.inference import conditional_normal_engine
from bnscore.inference.network import Network
from bnscore.learning.learn_graph import learn_graph
from bnscore.preparing.column_kinds import check_measurements
from bnscore.scores.base import Prior
from bnscore.scores.dirichlet import BDeu

Options: TypeAlias = Mapping[str, Any]  # of `learn_graph`


class FoldOutcome(NamedTuple):
    """Sums over the held-out rows. With a leading 1, one product holds all that errors need."""

    moments: np.ndarray  # [measure, a, b]: of (1, the first model's value, each one's gap to that)
    n_edges: list[int]
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class FoldEvaluation:
    """All that a worker needs."""

    folds: Folds
    models: dict[Name, DAG | Options]
    target: str | None
    prior: Prior | None

    def __call__(self, fold: int) -> FoldOutcome:
        trained, tested = self.folds.split(fold)
        check_measurements(trained.measured, f"The rows outside fold {fold + 1}")
        with recording_provenance(quietly=True) as provenance:
            networks = [self._fit(model, trained) for model in self.models.values()]
        moments = []
        for values in np.stack([self._measure(network, tested) for network in networks], axis=1):
            terms = np.vstack([np.ones(tested.n_rows), values[0], values - values[0]])
            terms[:, np.isnan(values[0])] = 0  # the row does not show the target, or sets it
            moments.append((terms * tested.row_weights) @ terms.T)
        n_edges = [len(network.graph.edges) for network in networks]
        return FoldOutcome(np.array(moments), n_edges, provenance.warnings)

    def _fit(self, model: DAG | Options, trained: Encoded) -> Network:
        if isinstance(model, DAG):
            return fit_network(trained, model, prior=self.prior or BDeu())
        found = learn_graph(trained, **{**model, "n_jobs": 1, "progress": False})
        return fit_network(trained, found.graph, prior=self.prior or found.traits.prior)

    def _measure(self, network: Network, tested: Encoded) -> np.ndarray:
        """[measure, row]: the log-likelihood and, of a target, the log loss and one more."""
        if not tested.experiments:
            return self._measure_alike(network.distributions, tested)
        found = np.empty((1 if self.target is None else 3, tested.n_rows))
        for number in np.unique(tested.experiments.of_rows):
            rows = np.flatnonzero(tested.experiments.of_rows == number)
            by_hand = tested.experiments.targets[number]
            nodes = {
                v: own.cut_off() if v in by_hand else own
                for v, own in network.distributions.items()
            }
            found[:, rows] = self._measure_alike(nodes, tested.take(rows, tested.row_weights[rows]))
        return found

    def _measure_alike(
        self, nodes: conditional_normal_engine.Distributions, tested: Encoded
    ) -> np.ndarray:
        n_rows = tested.n_rows
        cells = {**tested.signed(), **tested.measured}
        logs = conditional_normal_engine.log_probabilities(nodes, cells, n_rows)
        if self.target is None:
            return logs[None]
        if not tested.is_left_alone(self.target).any():
            return np.vstack([logs, np.full((2, n_rows), np.nan)])
        truth = cells.pop(self.target)
        if self.target in tested.measured:
            predicted, of_the_rest = conditional_normal_engine.predictive(
                nodes, cells, n_rows, self.target
            )
            closeness = (predicted.mean - truth) ** 2
        else:
            chances, of_the_rest = conditional_normal_engine.posteriors(
                nodes, cells, n_rows, (self.target,)
            )
            # A tie shares the credit.
            is_guess = chances >= chances.max(axis=1, keepdims=True) - 1e-12
            closeness = is_guess[np.arange(n_rows), truth] / is_guess.sum(axis=1)
        is_asked = conditional_normal_engine.is_seen(truth)
        return np.vstack([logs, np.where(is_asked, [of_the_rest - logs, closeness], np.nan)])
