"""`score_graph` and its result."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from bnscore.data.dataset import DataLike, encode
from bnscore.data.encoded import Encoded
from bnscore.data.family import Family
from bnscore.errors import BnscoreError, counted
from bnscore.evidence.display import Summary, TextTable
from bnscore.evidence.model import Evidence, Footing
from bnscore.formats.graphs import load_graph
from bnscore.graph.constraints import parent_numbers
from bnscore.graph.dag import CPDAG, DAG, over_variables
from bnscore.local.formula import log_likelihood
from bnscore.scores.base import BDeu, Score, ScoreLike, Traits, as_score


@dataclass(frozen=True, eq=False, repr=False)
class GraphScore(Evidence):
    """A graph, with its score on some data."""

    graph: DAG
    _data: Encoded
    _traits: Traits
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
        return math.fsum(self._log_likelihoods)

    @property
    def method(self) -> str:
        return self._traits.name

    @property
    def n_parameters(self) -> int:
        return sum(self._parameter_counts())

    @property
    def n_samples(self) -> int:
        return self._data.n_samples

    @property
    def families(self) -> pd.DataFrame:
        """One row a variable: its parents, score, log-likelihood and number of parameters."""
        columns = {
            "parents": [self.graph.parents(name) for name in self.graph.nodes],
            "score": self._family_scores,
            "log_likelihood": self._log_likelihoods,
            "n_parameters": self._parameter_counts(),
        }
        return pd.DataFrame(columns, pd.Index(self.graph.nodes, name="variable"))

    def predict_proba(self, rows: Any, target: str) -> pd.DataFrame:
        """As `Network.predict_proba`, with tables under the score's own prior, or `BDeu()`."""
        from bnscore.scoring.fitting import fit_tables

        network = fit_tables(self._data, self.graph, self._traits.prior or BDeu())
        return network.predict_proba(rows, target)

    @cached_property
    def _log_likelihoods(self) -> list[float]:
        return [log_likelihood(family) for family in count_families(self._data, self.graph)]

    def _parameter_counts(self) -> list[int]:
        sizes = self._data.sizes
        return [
            math.prod(sizes[parent] for parent in parents) * (r - 1)
            for r, parents in zip(sizes, parent_numbers(self.graph, self._data.names), strict=True)
        ]

    @property
    def _footing(self) -> Footing:
        return Footing(self._data.fingerprint, self._traits.kind, self._traits.estimates_evidence)

    @property
    def _equivalence_class(self) -> object:
        return self.graph.cpdag(), self.method

    def _describe(self) -> str:
        return (
            f"{counted(len(self.graph.edges), 'edge')} among "
            f"{counted(len(self.graph.nodes), 'variable')}, on {counted(self.n_samples, 'row')}"
        )

    def _summary(self) -> Summary:
        finding = (
            f"The graph scores {self.score:.3f} under {self.method}: a log-likelihood of "
            f"{self.log_likelihood:.3f}, with {counted(self.n_parameters, 'parameter')}."
        )
        return Summary(
            f"A graph of {self._describe()}",
            [finding],
            [TextTable.of_frame("", self.families)],
            settings={"score": self.method},
        )


def score_graph(data: DataLike, graph: Any, *, score: ScoreLike = "bic") -> GraphScore:
    """Score a graph of your own. A column that it does not name is a node without edges.

    >>> round(score_graph(bn.load_dataset("coronary"), "Smoking -> Pressure").score, 2)
    -7059.96
    """
    chosen, encoded = as_score(score), encode(data)
    return score_dag(encoded, resolve_graph(graph, encoded, chosen), chosen)


def score_dag(data: Encoded, graph: DAG, score: Score) -> GraphScore:
    return GraphScore(graph, data, score._traits, tuple(map(score, count_families(data, graph))))


def count_families(data: Encoded, graph: DAG) -> Iterator[Family]:
    for child, parents in enumerate(parent_numbers(graph, data.names)):
        yield data.family(child, parents)


def resolve_graph(graph: Any, data: Encoded, score: Score) -> DAG:
    """Any `graph` argument as a DAG over the data's variables."""
    loaded = load_graph(graph)
    if isinstance(loaded, CPDAG):
        if loaded.undirected and not score._traits.is_equivalent:
            a, b = loaded.undirected[0]
            raise BnscoreError(
                f"The edge {a!r} -- {b!r} has no direction, and under {score._traits.name} the "
                "direction matters. Pick a DAG with to_dag(), or use 'bic', 'bdeu' or 'laplace'."
            )
        loaded = loaded.to_dag()
    return over_variables(loaded, data.names)
