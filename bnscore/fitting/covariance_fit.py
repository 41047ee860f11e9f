"""`CovarianceFit`: a graph on continuous variables with gaps."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from bnscore.core.errors import warn
from bnscore.data.encoded import Encoded
from bnscore.fitting.graph_fit import GraphFit, Tally
from bnscore.graph.constraints import parent_numbers
from bnscore.graph.dag import DAG
from bnscore.missing.gaussian_steps import MAX_STEPS, Expected, expected_moments, rows_with
from bnscore.nodes.model import LocalModel, local_models
from bnscore.scores.base import Score

FINE, ROUGH = 1e-9, 1e-2  # nats that a step of EM must gain


class CovarianceFit(GraphFit):
    def __init__(self, data: Encoded, graph: DAG, *, is_rough: bool = False) -> None:
        super().__init__(data, graph)
        self._is_rough = is_rough

    @cached_property
    def _expected(self) -> tuple[Expected, Encoded]:
        data, parents = self.data.distinct(), parent_numbers(self.graph, self.data.names)
        found = expected_moments(data, parents, ROUGH if self._is_rough else FINE)
        if found.gain > 1e-5 and not self._is_rough:
            warn(
                f"EM has not converged in {MAX_STEPS:,} steps, so the fit and its score may be off."
            )
        return found, rows_with(data, found)

    @cached_property
    def models(self) -> list[LocalModel]:
        return local_models(self._expected[1], self.graph)

    @property
    def log_likelihood(self) -> float:
        return self._expected[0].log_likelihood

    def tally(self, score: Score) -> Tally:
        return super().tally(score)._replace(rest=self.log_likelihood - super().log_likelihood)

    def filled(self, random: np.random.Generator) -> Encoded:
        return self._expected[1]
