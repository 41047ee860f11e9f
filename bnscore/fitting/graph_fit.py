"""`GraphFit`: a graph on some data, from which its scores and its network follow."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.data.encoded import Encoded
from bnscore.graph.dag import DAG
from bnscore.graph.equivalence import compelled_edges, split_by
from bnscore.inference.assembly import network_of_models
from bnscore.inference.network import Network
from bnscore.nodes.gaussian.gaussian_family import LinearGaussian
from bnscore.nodes.model import LocalModel, local_models
from bnscore.scores.base import Prior, Score
from bnscore.scores.ess import AnyScore, with_best_ess
from bnscore.scores.traits import Traits
from bnscore.support import suited

WAY_TO_EXPLAIN = (
    "explain_graph (bnscore explain) says what each edge is worth, and what would help."
)


class NoMaximum(BnscoreError):
    """A regression has too few rows, or fits them exactly."""


class Tally(NamedTuple):
    families: tuple[float, ...]
    rest: float = 0.0  # with gaps, the part that belongs to no one family

    @property
    def total(self) -> float:
        return math.fsum((*self.families, self.rest))


class GraphFit:
    """On complete rows, every score is a sum over the families."""

    def __init__(self, data: Encoded, graph: DAG) -> None:
        self.data, self.graph = data, graph

    @cached_property
    def models(self) -> list[LocalModel]:
        return local_models(self.data, self.graph)

    @property
    def log_likelihood(self) -> float:
        return math.fsum(model.log_likelihood for model in self.models)

    @property
    def hypothesis(self) -> object:
        """Equal for two graphs that these data cannot tell apart."""
        data, edges = self.data, self.graph.edges
        tested = split_by(data.experiments.targets, edges) if data.experiments else ()
        sizes = tuple(data.sizes) if data.hidden else ()
        return self.graph.cpdag(), frozenset(compelled_edges(edges, tested)), sizes

    def tally(self, score: Score) -> Tally:
        scores = tuple(score(model.family) for model in self.models)
        for model, value in zip(self.models, scores, strict=True):
            if value == -math.inf and isinstance(model, LinearGaussian) and model.fault:
                raise NoMaximum(
                    f"{model.fault} So the likelihood has no maximum, and {score.name} no value. "
                    "Give it fewer parents, or use the score 'bge'."
                )
        return Tally(scores)

    def traits(self, score: Score) -> Traits:
        traits = Traits.of(score)
        return traits._replace(prior=suited(traits.prior, self.data))

    def filled(self, random: np.random.Generator) -> Encoded:
        """Rows without gaps, whose statistics are about those that this graph expects."""
        return self.data

    def tuned(self, score: AnyScore) -> AnyScore:
        """With a number for an `ess` of "auto"."""
        return with_best_ess(score, lambda prior: self.tally(prior).total)

    def network(self, prior: Prior) -> Network:
        return network_of_models(self.graph, self.models, prior.cell_prior, self.data.cuts)
