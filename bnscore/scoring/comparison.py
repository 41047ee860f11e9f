"""`compare_scores`: BIC beside the Laplace approximation beside the exact evidence."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import overload

import pandas as pd

from bnscore.data.dataset import DataLike, encode
from bnscore.data.encoded import Encoded
from bnscore.errors import BnscoreError, counted, listing, warn
from bnscore.evidence.comparison import Name, is_tied, rank_models, warn_of_equivalents
from bnscore.evidence.display import Displayed, Summary, TextTable
from bnscore.formats.graphs import GraphLike
from bnscore.graph.dag import DAG
from bnscore.journal import journalled, record
from bnscore.local.models import LocalModel, local_models
from bnscore.scores.base import Prior, Score
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.laplace import Laplace
from bnscore.scores.penalised import BIC
from bnscore.scores.registry import as_prior
from bnscore.scores.traits import Traits
from bnscore.scoring.doubts import LARGE_ERROR, SMALL_ERROR
from bnscore.scoring.graph_score import GraphScore, score_dag, settle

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
        gap = f"BIC is {_gap(self.bic - self.exact)} the exact evidence"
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


@dataclass(frozen=True, eq=False, repr=False)
class ScoreRanking(Displayed):
    """Several graphs, ranked under BIC, the Laplace approximation and the exact evidence."""

    _comparisons: dict[Name, ScoreComparison]
    _table: pd.DataFrame

    @property
    def comparisons(self) -> dict[Name, ScoreComparison]:
        """Each graph's own comparison."""
        return dict(self._comparisons)

    @property
    def table(self) -> pd.DataFrame:
        """One row a graph, best exact evidence first: each score, its probability and its rank."""
        return self._table.copy()

    @property
    def agree(self) -> bool:
        """Whether all three put the graphs in one order."""
        return not self._dissenters()

    def _dissenters(self) -> list[str]:
        exact = self._table["exact_rank"]
        return [method for method in METHODS if not self._table[f"{method}_rank"].equals(exact)]

    def summary(self) -> Summary:
        table = self._table
        leaders, chance = (
            table.index[table["exact_rank"] == 1].tolist(),
            table["exact_probability"].iloc[0],
        )
        finding = f"The exact evidence favours {leaders[0]!r}, with probability {chance:.3f}."
        if len(leaders) > 1:
            finding = (
                f"The exact evidence ties {listing(leaders)}, with probability {chance:.3f} each."
            )
        if self.agree:
            finding += " BIC and Laplace rank the graphs in the same order."
        else:
            orders = (
                f"{METHODS[method]} puts them in the order "
                f"{listing(table.sort_values(f'{method}_rank', kind='stable').index.tolist())}"
                for method in self._dissenters()
            )
            finding += f" The rankings disagree: {'; '.join(orders)}."
        grids = [
            TextTable.of(
                f"By {words}",
                ["graph", "rank", "log evidence", "probability"],
                table[[f"{method}_rank", method, f"{method}_probability"]].itertuples(name=None),
            )
            for method, words in METHODS.items()
        ]
        notes = [f"{name}: {c.verdict} {c.emptiness()}" for name, c in self._comparisons.items()]
        return Summary(
            f"{counted(len(table), 'graph')}, ranked three ways",
            [finding],
            grids,
            notes,
            {f"graph {name!r}": repr(c.graph) for name, c in self._comparisons.items()},
        )


@overload
def compare_scores(
    data: DataLike, graph: dict[Name, GraphLike], *, prior: Prior | str = ...
) -> ScoreRanking: ...
@overload
def compare_scores(
    data: DataLike, graph: GraphLike, *, prior: Prior | str = ...
) -> ScoreComparison: ...
@journalled
def compare_scores(
    data: DataLike, graph: GraphLike | Mapping[Name, GraphLike], *, prior: Prior | str = BDeu()
) -> ScoreComparison | ScoreRanking:
    """Set BIC and the Laplace approximation beside the exact evidence under `prior`.

    Given a mapping from name to graph, rank the graphs under each of the three.

    >>> both = compare_scores(bn.load_dataset("coronary"), "Smoking -> Pressure")
    >>> round(both.bic - both.exact, 2), round(both.laplace - both.exact, 2)
    (1.9, 0.0)
    """
    chosen, encoded = as_prior(prior), encode(data)
    record({"prior": chosen.name})
    if not isinstance(graph, Mapping):
        comparison = compare_on(encoded, *settle(encoded, graph, chosen))
        _doubt_laplace(comparison)
        return comparison
    if not graph:
        raise BnscoreError("Give at least one graph to rank.")
    comparisons = {
        name: compare_on(encoded, *settle(encoded, one, chosen)) for name, one in graph.items()
    }
    _doubt_laplace(max(comparisons.values(), key=lambda c: abs(c.laplace - c.exact)))
    return _rank(comparisons)


def _three_scores(prior: Prior) -> dict[str, Score]:
    return {"bic": BIC(), "laplace": Laplace(prior), "exact": prior}


def compare_scored(scored: GraphScore) -> ScoreComparison:
    """The comparison for a graph that has a score already, under that score's own prior."""
    return compare_on(scored.encoded, scored.graph, scored.traits.prior)


def compare_on(data: Encoded, graph: DAG, prior: Prior) -> ScoreComparison:
    scores, rows, terms = _three_scores(prior), [], []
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


def _doubt_laplace(comparison: ScoreComparison) -> None:
    """Warn where the expansion at the MLE fails, and the one at the MAP would not."""
    gap = comparison.laplace - comparison.exact
    if abs(gap) < LARGE_ERROR:
        return
    at_map = Laplace(comparison.prior, at="map")
    map_gap = score_dag(comparison.encoded, comparison.graph, at_map).score - comparison.exact
    if abs(map_gap) < abs(gap) / 2:
        warn(
            f"Laplace at the MLE is {_gap(gap)} the exact evidence, because the prior is not weak "
            f"beside the counts. At the MAP it is {_gap(map_gap)}: use Laplace(prior, at='map') "
            "(--score laplace-map)."
        )


def _gap(difference: float) -> str:
    return f"{abs(difference):,.2f} nats {'above' if difference > 0 else 'below'}"


def _rank(comparisons: dict[Name, ScoreComparison]) -> ScoreRanking:
    columns = {}
    for method in METHODS:
        models = {
            name: GraphScore(
                c.graph,
                c.encoded,
                Traits.of(_three_scores(c.prior)[method]),
                tuple(c.families[method]),
            )
            for name, c in comparisons.items()
        }
        ranked = rank_models(models).table
        values = ranked["log_evidence"]
        columns[method] = values
        columns[f"{method}_probability"] = ranked["probability"]
        columns[f"{method}_rank"] = pd.Series(_ranks(values.tolist()), ranked.index)
    warn_of_equivalents(models)
    return ScoreRanking(comparisons, pd.DataFrame(columns, ranked.index.rename("graph")))


def _ranks(descending: list[float]) -> list[int]:
    """1, 2, 2, 4: tied values share a rank."""
    ranks: list[int] = []
    for place, value in enumerate(descending):
        ranks.append(ranks[-1] if place and is_tied(value, descending[place - 1]) else place + 1)
    return ranks
