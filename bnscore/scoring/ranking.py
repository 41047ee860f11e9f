"""`compare_scores`: one graph's comparison, or several graphs ranked three ways."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import overload

import pandas as pd
import scipy

from bnscore.data.dataset import DataLike, encode
from bnscore.errors import BnscoreError, counted, listing, warn
from bnscore.evidence.comparison import Name, is_tied, rank_models, warn_of_equivalents
from bnscore.evidence.display import Displayed, Summary, TextTable
from bnscore.formats.graphs import GraphLike
from bnscore.journal import journalled, record
from bnscore.scores.base import Prior
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.laplace import Laplace
from bnscore.scores.registry import as_prior
from bnscore.scores.traits import Traits
from bnscore.scoring.comparison import (
    METHODS,
    USUAL_ESS,
    ScoreComparison,
    compare_on,
    gap_in_words,
    three_scores,
)
from bnscore.scoring.doubts import LARGE_ERROR
from bnscore.scoring.graph_fit import Tally
from bnscore.scoring.graph_score import GraphScore, settle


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

    @property
    def by_ess(self) -> pd.DataFrame:
        """Each graph's exact probability, under BDeu with each of the usual `ess`."""
        exact = self._exact_by_ess()
        return pd.DataFrame(scipy.special.softmax(exact, axis=0), exact.index, exact.columns)

    @property
    def depends_on_ess(self) -> bool:
        """Whether one of the usual `ess` would put the graphs in another order."""
        return bool(self._other_orders())

    def _exact_by_ess(self) -> pd.DataFrame:
        rows = [self._comparisons[name].by_ess["exact"] for name in self._table.index]
        return pd.DataFrame(rows).set_axis(self._table.index)

    def _other_orders(self) -> dict[float, list[Name]]:
        orders = {}
        for ess, exact in self._exact_by_ess().items():
            if any(a < b and not is_tied(a, b) for a, b in itertools.pairwise(exact)):
                orders[ess] = exact.sort_values(ascending=False, kind="stable").index.tolist()
        return orders

    def _on_the_prior(self) -> str:
        if not (orders := self._other_orders()):
            return (
                f"The order is the same under BDeu with ess from {USUAL_ESS[0]} to {USUAL_ESS[-1]}."
            )
        ess = min(orders, key=lambda ess: orders[ess][0] == self._table.index[0])
        return f"This depends on the prior: at ess={ess}, the order is {listing(orders[ess])}."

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
        by_ess = self.by_ess.add_prefix("ess=")
        grids.append(TextTable.of_frame("Probabilities by the exact evidence under BDeu", by_ess))
        notes = [f"{name}: {c.verdict} {c.emptiness()}" for name, c in self._comparisons.items()]
        if len({c.ess for c in self._comparisons.values()}) > 1:
            own = "; ".join(f"{c.ess:.4g} for {name!r}" for name, c in self._comparisons.items())
            notes.insert(0, f"Each graph has its own best ess: {own}.")
        return Summary(
            f"{counted(len(table), 'graph')}, ranked three ways",
            [finding, self._on_the_prior()],
            grids,
            [
                *notes,
                "explain_graph with against= (bnscore explain --against) says what makes a gap.",
            ],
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
        comparison = compare_on(*settle(encoded, graph, chosen))
        _doubt_laplace(comparison)
        return comparison
    if not graph:
        raise BnscoreError("Give at least one graph to rank.")
    comparisons = {name: compare_on(*settle(encoded, one, chosen)) for name, one in graph.items()}
    _doubt_laplace(max(comparisons.values(), key=lambda c: abs(c.laplace - c.exact)))
    return _rank(comparisons)


def _doubt_laplace(comparison: ScoreComparison) -> None:
    """Warn where the expansion at the MLE fails, and the one at the MAP would not."""
    gap = comparison.laplace - comparison.exact
    if abs(gap) < LARGE_ERROR:
        return
    at_map = Laplace(comparison.prior, at="map")
    map_gap = comparison.fit.tally(at_map).total - comparison.exact
    if abs(map_gap) < abs(gap) / 2:
        warn(
            f"Laplace at the MLE is {gap_in_words(gap)} the exact evidence, because the prior is "
            f"not weak beside the counts. At the MAP it is {gap_in_words(map_gap)}: use "
            "Laplace(prior, at='map') (--score laplace-map)."
        )


def _rank(comparisons: dict[Name, ScoreComparison]) -> ScoreRanking:
    columns = {}
    for method in METHODS:
        models = {
            name: GraphScore(
                c.fit, Traits.of(three_scores(c.prior)[method]), Tally((), getattr(c, method))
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
