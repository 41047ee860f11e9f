"""`score_graph` and its result."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from bnscore.core.choices import ModelName
from bnscore.core.display import Summary, TextTable
from bnscore.core.phrases import counted
from bnscore.core.provenance import with_provenance
from bnscore.data.notes import data_notes
from bnscore.dataset import DataLike
from bnscore.evidence.scored_model import Comparability, Evidence
from bnscore.fit.comparison.score_comparison import ScoreComparison, comparison_beside
from bnscore.fit.fit_warnings import warn_of_approximation
from bnscore.fit.graph_fit import GraphFit, ScoreParts
from bnscore.fit.resolve import fit_and_tune, set_up_graph
from bnscore.fit.score_support import check_score
from bnscore.formats.graph_files import GraphLike
from bnscore.graph.dag import DAG
from bnscore.scores.base import Score
from bnscore.scores.registry import ScoreLike
from bnscore.scores.traits import Traits
from bnscore.tables.sourced_frame import RowsLike


@dataclass(frozen=True, eq=False, repr=False)
class GraphScore(Evidence):
    """A graph, with its score on some data."""

    fit: GraphFit
    traits: Traits
    score_parts: ScoreParts

    @property
    def graph(self) -> DAG:
        return self.fit.graph

    @property
    def score(self) -> float:
        """Higher is better."""
        return self.score_parts.total

    @property
    def score_error(self) -> float:
        """The standard error of `score`: 0, unless gaps make it a sampled estimate."""
        return self.score_parts.error

    @property
    def log_evidence(self) -> float:
        """The score, even one that does not estimate the evidence; `comparability` says so."""
        return self.score

    @property
    def log_likelihood(self) -> float:
        return self.fit.log_likelihood

    @property
    def method(self) -> str:
        return self.traits.name

    @property
    def ess(self) -> float | None:
        """The equivalent sample size of the score's prior, if it has one."""
        return self.traits.ess

    @property
    def n_parameters(self) -> int:
        return sum(family.n_parameters for family in self.fit.families)

    @property
    def n_samples(self) -> float:
        return self.fit.data.n_samples

    @property
    def families(self) -> pd.DataFrame:
        """One row a variable: its parents, score, log-likelihood and number of parameters."""
        columns = {
            "parents": [self.graph.parents(name) for name in self.graph.nodes],
            "score": self.score_parts.families,
            "log_likelihood": self.fit.family_log_likelihoods,
            "n_parameters": [family.n_parameters for family in self.fit.families],
        }
        table = pd.DataFrame(columns, pd.Index(self.graph.nodes, name="variable"))
        return table.drop(list(self.fit.data.lagged))

    @property
    def forms(self) -> dict[str, str]:
        """How each variable depends on its parents, in words."""
        forms = self.fit.forms_in_words
        return {name: words for name, words in forms.items() if name not in self.fit.data.lagged}

    def predict_proba(self, rows: RowsLike, target: str) -> pd.DataFrame:
        """As `Network.predict_proba`, with tables under the score's own prior, or `BDeu()`."""
        return self.fit.network(self.traits.prior).predict_proba(rows, target)

    @cached_property
    def comparison(self) -> ScoreComparison | None:
        return comparison_beside(self.fit, self.traits.prior)

    @property
    def comparability(self) -> Comparability:
        return Comparability(
            frozenset([self.fit.data.fingerprint]), self.traits.kind, self.traits.estimates_evidence
        )

    @property
    def hypothesis(self) -> object:
        """Equal for equivalent graphs under one score, which `compare_models` warns of."""
        return self.fit.hypothesis, self.method

    def _describe(self) -> str:
        n_variables = len(self.graph.nodes) - len(self.fit.data.lagged)
        return (
            f"{counted(len(self.graph.edges), 'edge')} among "
            f"{counted(n_variables, 'variable')}, on {counted(self.n_samples, 'row')}"
        )

    def _score_in_words(self) -> str:
        error = f" ± {max(self.score_error, 0.001):.2g}" if self.score_error else ""
        model = self.fit.model
        is_usual = model.is_full_tables or (model.name == "auto" and "evidence" in self.method)
        under = self.method if is_usual else f"{self.method} and the model {model.name!r}"
        return f"{self.score:.3f}{error} under {under}"

    def _on_estimated_score(self) -> list[str]:
        notes = []
        if self.traits.stands_in_for:
            notes.append(
                f"With these missing values, the score {self.traits.stands_in_for!r} has no total. "
                f"The observed rows score {self._score_in_words()}."
            )
        if self.score_error:
            notes.append("Missing values are sampled, and ± gives the Monte Carlo standard error.")
        return notes

    def _variable_table(self) -> TextTable:
        """Each variable's family. Under full tables, its kind says what its form is."""
        table = self.families
        if not self.fit.model.is_full_tables:
            table["form"] = pd.Series(self.forms)
        return TextTable.by_variable("", table)

    def _score_tables(self) -> list[TextTable]:
        if self.comparison is None:
            return []
        comparison = self.comparison
        caption = "" if comparison.fit is self.fit else "With full tables"
        totals = replace(comparison.totals(), caption=caption)
        error = abs(comparison.laplace - comparison.exact)
        if error <= max(abs(comparison.bic - comparison.exact), self.fit.data.n_samples):
            return [totals]
        why = "Laplace's approximation is left out: some tables have too few rows for it."
        return [replace(totals, rows=totals.rows[::2], notes=(why,))]

    def _rest_note(self) -> list[str]:
        if not self.fit.data.has_gaps:
            return []
        note = (
            "Each variable's numbers are computed from EM's expected sufficient statistics. The "
            f"uncertainty of the missing cells adds {self.score_parts.rest:.3f} to their sum."
        )
        return [note]

    def summary(self) -> Summary:
        finding = (
            f"The graph scores {self._score_in_words()}: a log-likelihood of "
            f"{self.log_likelihood:.3f}, with {counted(self.n_parameters, 'parameter')}."
        )
        return Summary(
            f"A graph of {self._describe()}",
            [finding],
            [self._variable_table(), *self._score_tables()],
            [
                *data_notes(self.fit.data, self.fit.model.name),
                *self._on_estimated_score(),
                *self._rest_note(),
            ],
            settings={
                "score": self.method,
                "model": self.fit.model.name,
                "prior": self.traits.prior.name,
                "graph": repr(self.graph),
            },
        )


@with_provenance
def score_graph(
    data: DataLike,
    graph: GraphLike,
    *,
    score: ScoreLike | None = None,
    model: ModelName | None = None,
) -> GraphScore:
    """Score a graph of your own. A column that it does not name is a node without edges.

    A prior with `ess="auto"` takes the value that gives this graph its highest evidence. `score`
    and `model` are as in `learn_graph`, but a graph that was scored before keeps its model.

    >>> round(score_graph(bn.load_dataset("coronary"), "Smoking -> Pressure", score="bic").score, 2)
    -7059.96
    """
    (encoded, forms, chosen, *_), dag = set_up_graph(data, graph, score, model)
    fit, chosen = fit_and_tune(encoded, dag, forms, check_score(chosen, encoded, forms))
    warn_of_approximation(fit, chosen)
    return scored(fit, chosen)


def scored(fit: GraphFit, score: Score) -> GraphScore:
    return GraphScore(fit, fit.traits(score), fit.score_parts(score))
