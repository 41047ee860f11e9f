"""`score_graph` and its result."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bnscore.data.dataset import DataLike, encode
from bnscore.data.encoded import Encoded
from bnscore.errors import BnscoreError, counted
from bnscore.evidence.display import Summary, TextTable
from bnscore.evidence.model import Evidence, Footing
from bnscore.formats.graphs import GraphLike, load_graph
from bnscore.graph.dag import CPDAG, DAG, over_variables
from bnscore.journal import journalled
from bnscore.local.models import LocalModel, local_models
from bnscore.network.fitting import fitted
from bnscore.reading.frame import RowsLike
from bnscore.scores.base import Score
from bnscore.scores.ess import AnyScore, doubt_chosen_ess, is_auto, with_best_ess
from bnscore.scores.registry import ScoreLike, as_score
from bnscore.scores.traits import Traits
from bnscore.scoring.doubts import doubt_approximation

WAY_TO_EXPLAIN = (
    "explain_graph (bnscore explain) says what each edge is worth, and what would help."
)


@dataclass(frozen=True, eq=False, repr=False)
class GraphScore(Evidence):
    """A graph, with its score on some data."""

    graph: DAG
    encoded: Encoded
    traits: Traits
    _family_scores: tuple[float, ...]

    @property
    def score(self) -> float:
        """The sum of the families' scores; higher is better."""
        return math.fsum(self._family_scores)

    @property
    def log_evidence(self) -> float:
        return self.score

    @property
    def log_likelihood(self) -> float:
        return math.fsum(model.log_likelihood for model in self._models)

    @property
    def method(self) -> str:
        return self.traits.name

    @property
    def ess(self) -> float | None:
        """The equivalent sample size of the score's prior, if it has one."""
        return self.traits.ess

    @property
    def n_parameters(self) -> int:
        return sum(model.n_parameters for model in self._models)

    @property
    def n_samples(self) -> float:
        return self.encoded.n_samples

    @property
    def families(self) -> pd.DataFrame:
        """One row a variable: its parents, score, log-likelihood and number of parameters."""
        columns = {
            "parents": [self.graph.parents(name) for name in self.graph.nodes],
            "score": self._family_scores,
            "log_likelihood": [model.log_likelihood for model in self._models],
            "n_parameters": [model.n_parameters for model in self._models],
        }
        return pd.DataFrame(columns, pd.Index(self.graph.nodes, name="variable"))

    def predict_proba(self, rows: RowsLike, target: str) -> pd.DataFrame:
        """As `Network.predict_proba`, with tables under the score's own prior, or `BDeu()`."""
        network = fitted(self.encoded, self.graph, self.traits.prior.cell_prior)
        return network.predict_proba(rows, target)

    @cached_property
    def _models(self) -> list[LocalModel]:
        return local_models(self.encoded, self.graph)

    @property
    def footing(self) -> Footing:
        return Footing(
            frozenset([self.encoded.fingerprint]), self.traits.kind, self.traits.estimates_evidence
        )

    @property
    def hypothesis(self) -> object:
        return self.graph.cpdag(), self.method

    def _describe(self) -> str:
        return (
            f"{counted(len(self.graph.edges), 'edge')} among "
            f"{counted(len(self.graph.nodes), 'variable')}, on {counted(self.n_samples, 'row')}"
        )

    def summary(self) -> Summary:
        finding = (
            f"The graph scores {self.score:.3f} under {self.method}: a log-likelihood of "
            f"{self.log_likelihood:.3f}, with {counted(self.n_parameters, 'parameter')}."
        )
        return Summary(
            f"A graph of {self._describe()}",
            [finding],
            [TextTable.by_variable("", self.families)],
            [WAY_TO_EXPLAIN],
            settings={
                "score": self.method,
                "prior": self.traits.prior.name,
                "graph": repr(self.graph),
            },
        )


@journalled
def score_graph(data: DataLike, graph: GraphLike, *, score: ScoreLike = "bic") -> GraphScore:
    """Score a graph of your own. A column that it does not name is a node without edges.

    >>> round(score_graph(bn.load_dataset("coronary"), "Smoking -> Pressure").score, 2)
    -7059.96
    """
    encoded = encode(data)
    dag, chosen = settle(encoded, graph, as_score(score))
    doubt_approximation(encoded, dag, chosen)
    return score_dag(encoded, dag, chosen)


def settle(data: Encoded, graph: GraphLike, score: AnyScore) -> tuple[DAG, AnyScore]:
    """A user's graph as a DAG, and their score with what it leaves to that graph filled in."""
    dag = resolve_graph(graph, data, score)
    chosen = tuned(data, dag, score)
    doubt_chosen_ess(score, Traits.of(chosen).prior)
    return dag, chosen


def tuned(data: Encoded, graph: DAG, score: AnyScore) -> AnyScore:
    """With a number for an `ess` of "auto"."""
    models = local_models(data, graph) if is_auto(score) else []
    return with_best_ess(score, lambda prior: math.fsum(prior(model.family) for model in models))


def score_dag(data: Encoded, graph: DAG, score: Score) -> GraphScore:
    scores = tuple(score(model.family) for model in local_models(data, graph))
    return GraphScore(graph, data, Traits.of(score), scores)


def resolve_graph(graph: GraphLike, data: Encoded, score: Score) -> DAG:
    """Any `graph` argument as a DAG over the data's variables."""
    loaded = load_graph(graph)
    if isinstance(loaded, CPDAG):
        if loaded.undirected and not score.is_equivalent:
            a, b = loaded.undirected[0]
            raise BnscoreError(
                f"The edge {a!r} -- {b!r} has no direction, and under {score.name} the "
                "direction matters. Pick a DAG with to_dag(), or use 'bic', 'bdeu' or 'laplace'."
            )
        loaded = loaded.to_dag()
    return over_variables(loaded, data.names)
