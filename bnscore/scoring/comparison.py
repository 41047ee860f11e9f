"""`ScoreComparison`: BIC beside the Laplace approximation beside the exact evidence."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bnscore.data.encoded import Encoded
from bnscore.errors import counted
from bnscore.evidence.display import Displayed, Summary, TextTable
from bnscore.graph.dag import DAG
from bnscore.local.models import LocalModel, local_models
from bnscore.scores.base import Prior, Score
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.laplace import Laplace
from bnscore.scores.penalised import BIC
from bnscore.scoring.doubts import LARGE_ERROR, SMALL_ERROR
from bnscore.scoring.graph_score import GraphScore

METHODS = {"bic": "BIC", "laplace": "Laplace", "exact": "the exact evidence"}

# The equivalent sample sizes that users try. The verdict gives BIC's error over them.
USUAL_ESS = (1, 2, 5, 10, 20, 50)


@dataclass(frozen=True, eq=False, repr=False)
class ScoreComparison(Displayed):
    """One graph under BIC, the Laplace approximation and the exact evidence."""

    graph: DAG
    encoded: Encoded
    prior: Prior
    _families: pd.DataFrame
    _terms: dict[str, float]
    _models: list[LocalModel]

    @property
    def bic(self) -> float:
        return math.fsum(self._families["bic"])

    @property
    def laplace(self) -> float:
        return math.fsum(self._families["laplace"])

    @property
    def exact(self) -> float:
        return math.fsum(self._families["exact"])

    @property
    def families(self) -> pd.DataFrame:
        """One row a variable: the three scores, two errors, and its table's empty cells."""
        return self._families.copy()

    @property
    def terms(self) -> dict[str, float]:
        """The five terms that add up to `laplace`."""
        return dict(self._terms)

    @property
    def n_cells(self) -> int:
        """The number of cells in all the graph's tables."""
        return sum(self._families["cells"].tolist())

    @property
    def n_empty_cells(self) -> int:
        """The number of those cells in which no row falls."""
        return sum(self._families["empty_cells"].tolist())

    @property
    def verdict(self) -> str:
        """A sentence on whether BIC can be trusted here."""
        errors = self._families["bic_error"].abs()
        gap = f"BIC is {gap_in_words(self.bic - self.exact)} the exact evidence"
        # Errors of opposite sign cancel in the total, but not between two graphs.
        worst = max(abs(self.bic - self.exact), errors.max())
        if worst < SMALL_ERROR:
            return f"BIC can be trusted here: {gap}, too little to change a conclusion."
        culprit = (
            f"its largest error on one variable is {errors.max():,.2f}, on {errors.idxmax()!r}"
        )
        if errors.max() < LARGE_ERROR:
            return (
                f"BIC can be trusted here for clear differences, but not for close calls: {gap}, "
                f"and {culprit}."
            )
        return (
            f"BIC cannot be trusted as the evidence here: {gap}, and {culprit}, which is enough to "
            "reverse a strong preference between graphs. Compare graphs by the exact evidence, "
            f"as the score 'bdeu' does. {self._leaning}"
        )

    @cached_property
    def _leaning(self) -> str:
        """How much of BIC's error is the choice of a prior."""
        errors = {
            ess: self.bic - math.fsum(BDeu(ess)(model.family) for model in self._models)
            for ess in USUAL_ESS
        }
        ends = sorted(pick(errors, key=errors.__getitem__) for pick in (min, max))
        turns = (
            "changes sign with" if min(errors.values()) < 0 < max(errors.values()) else "depends on"
        )
        values = " and ".join(f"{errors[ess]:+,.2f} at ess={ess}" for ess in ends)
        return f"But that rests on a prior: BIC's error {turns} it, {values}. Try several."

    def totals(self) -> TextTable:
        rows = [
            ("BIC", self.bic, self.bic - self.exact),
            ("Laplace", self.laplace, self.laplace - self.exact),
            (f"exact, {self.prior.name}", self.exact, None),
        ]
        return TextTable.of("", ["method", "log evidence", "error"], rows)

    def emptiness(self) -> str:
        return f"{self.n_empty_cells:,} of the tables' {self.n_cells:,} cells are empty."

    def summary(self) -> Summary:
        edges = counted(len(self.graph.edges), "edge")
        terms = [(name.replace("_", " "), value) for name, value in self._terms.items()]
        return Summary(
            f"BIC, Laplace and the exact evidence for a graph of "
            f"{edges}, on {counted(self.encoded.n_samples, 'row')}",
            [f"{self.verdict} {self.emptiness()}"],
            [
                self.totals(),
                TextTable.by_variable("By variable", self._families.drop(columns="parents")),
                TextTable.of("The terms of Laplace", ["term", "value"], terms),
            ],
            settings={"prior": self.prior.name, "graph": repr(self.graph)},
        )


def three_scores(prior: Prior) -> dict[str, Score]:
    return {"bic": BIC(), "laplace": Laplace(prior), "exact": prior}


def compare_scored(scored: GraphScore) -> ScoreComparison:
    """The comparison for a graph that has a score already, under that score's own prior."""
    return compare_on(scored.encoded, scored.graph, scored.traits.prior)


def compare_on(data: Encoded, graph: DAG, prior: Prior) -> ScoreComparison:
    scores, rows, terms = three_scores(prior), [], []
    models = local_models(data, graph)
    for model in models:
        values = {method: score(model.family) for method, score in scores.items()}
        errors = {
            f"{method}_error": values[method] - values["exact"] for method in ("bic", "laplace")
        }
        sizes = {"cells": model.n_cells, "empty_cells": model.n_empty_cells}
        rows.append({"parents": model.family.parents, **values, **errors, **sizes})
        terms.append(model.laplace_terms(prior.cell_prior))
    families = pd.DataFrame(rows, pd.Index(graph.nodes, name="variable"))
    totals = {key: math.fsum(term[key] for term in terms) for key in terms[0]}
    return ScoreComparison(graph, data, prior, families, totals, models)


def gap_in_words(difference: float) -> str:
    return f"{abs(difference):,.2f} nats {'above' if difference > 0 else 'below'}"
