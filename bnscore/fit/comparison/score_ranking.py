"""Ranking several graphs by each approximation and by the evidence, for `compare_scores`.

The result says whether the approximations, or another prior, would put them in another order.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
import scipy

from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.phrases import counted, listing
from bnscore.data.notes import data_notes
from bnscore.evidence.compare_models import Name, warn_of_equivalents
from bnscore.evidence.ties import best_first, is_tied
from bnscore.fit.comparison.sampled_comparison import SampledComparison
from bnscore.fit.comparison.score_comparison import USUAL_ESS, ScoreComparison

# Each method's attribute of `ScoreComparison`, and its name in words. The least trusted is first.
METHODS = {
    "bic": "BIC",
    "cheeseman_stutz": "Cheeseman–Stutz",
    "laplace": "Laplace",
    "exact": "the exact evidence",
}


@dataclass(frozen=True, eq=False, repr=False)
class ScoreRanking(Displayed):
    """Several graphs, ranked under BIC, the Laplace approximation and the exact evidence."""

    _comparisons: dict[Name, ScoreComparison]
    _table: pd.DataFrame
    _methods: dict[str, str]
    _deciding_method: str  # the most trusted method that ranks them all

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
        return not self._disagreeing_methods()

    @property
    def by_ess(self) -> pd.DataFrame:
        """Each graph's exact probability, under BDeu with each of the usual `ess`."""
        exact = self._exact_by_ess()
        return pd.DataFrame(scipy.special.softmax(exact, axis=0), exact.index, exact.columns)

    @property
    def depends_on_ess(self) -> bool:
        """Whether one of the usual `ess` would put the graphs in another order."""
        return bool(self._other_orders())

    @property
    def has_tables(self) -> bool:
        return any(comparison.has_tables for comparison in self._comparisons.values())

    def _exact_by_ess(self) -> pd.DataFrame:
        """The exact log evidence, with a row for each graph and a column for each ess."""
        rows = [self._comparisons[name].by_ess["exact"] for name in self._table.index]
        return pd.DataFrame(rows).set_axis(self._table.index)

    def _other_orders(self) -> dict[float, list[Name]]:
        """The graphs' order under each ess that changes it."""
        orders = {}
        for ess, exact in self._exact_by_ess().items():
            if any(a < b and not is_tied(a, b) for a, b in itertools.pairwise(exact)):
                orders[ess] = exact.sort_values(ascending=False, kind="stable").index.tolist()
        return orders

    def _ranks_by(self, method: str) -> pd.Series:
        """The ranks of those graphs that a method could rank."""
        return self._table[f"{method}_rank"].dropna()

    def _disagreeing_methods(self) -> list[str]:
        """The methods that order the graphs they rank otherwise than the deciding method does."""
        deciding_ranks = self._ranks_by(self._deciding_method)
        disagreeing = []
        for method in self._methods:
            ranks = self._ranks_by(method)
            if not ranks.rank().equals(deciding_ranks[ranks.index].rank()):
                disagreeing.append(method)
        return disagreeing

    def _describe_winner(self) -> str:
        method = self._deciding_method
        words = self._methods[method]
        subject = words[0].upper() + words[1:]
        ranks = self._ranks_by(method)
        leaders = ranks.index[ranks == 1].tolist()
        probability = self._table[f"{method}_probability"].iloc[0]
        if len(leaders) == 1:
            finding = f"{subject} favours {leaders[0]!r}, with probability {probability:.3f}."
        else:
            finding = f"{subject} ties {listing(leaders)}, with probability {probability:.3f} each."
        if method != "exact":
            return f"The evidence could not be sampled well enough to rank by. {finding}"
        if len(leaders) == 1 and self._is_lead_within_error():
            return f"{finding} But its lead is within the sampler's error."
        return finding

    def _is_lead_within_error(self) -> bool:
        """Whether the first graph leads the second by less than two standard errors."""
        if len(self._table) < 2:
            return False
        first, second = (self._comparisons[name] for name in self._table.index[:2])
        return first.exact - second.exact < 2 * math.hypot(first.exact_error, second.exact_error)

    def _describe_agreement(self) -> str:
        orders = []
        for method in self._disagreeing_methods():
            names = self._ranks_by(method).sort_values(kind="stable").index.tolist()
            orders.append(f"{self._methods[method]} puts them in the order {listing(names)}")
        if orders:
            return f"The rankings disagree: {'; '.join(orders)}."
        others = [
            words
            for method, words in self._methods.items()
            if method != self._deciding_method and not self._ranks_by(method).empty
        ]
        verb = "rank" if len(others) > 1 else "ranks"
        return f"{' and '.join(others)} {verb} the graphs in the same order."

    def _describe_dependence_on_ess(self) -> str:
        orders = self._other_orders()
        if not orders:
            return (
                f"The order is the same under BDeu with ess from {USUAL_ESS[0]} to {USUAL_ESS[-1]}."
            )
        # An ess that changes the winner is the better example.
        with_new_winner = [ess for ess, order in orders.items() if order[0] != self._table.index[0]]
        ess = with_new_winner[0] if with_new_winner else next(iter(orders))
        return f"This depends on the prior: at ess={ess}, the order is {listing(orders[ess])}."

    def _notes(self) -> list[str]:
        comparisons = self._comparisons
        notes = []
        if len({comparison.ess for comparison in comparisons.values()}) > 1:
            each = (
                f"{comparison.ess:.4g} for {name!r}" for name, comparison in comparisons.items()
            )
            notes.append(f"Each graph has its own best ess: {'; '.join(each)}.")
        models = {name: comparison.fit.model.name for name, comparison in comparisons.items()}
        if len(set(models.values())) > 1:
            each = (f"{model!r} for {name!r}" for name, model in models.items())
            notes.append(f"Each graph has the model that it was scored under: {'; '.join(each)}.")
        else:
            notes.append(f"All take the model {next(iter(models.values()))!r}.")
        for name, comparison in comparisons.items():
            notes.append(f"{name}: {comparison.verdict} {comparison.emptiness()}")
        first = next(iter(comparisons.values()))
        notes += data_notes(first.fit.data)
        notes.append(self._what_to_report())
        return notes

    def _what_to_report(self) -> str:
        method = self._deciding_method
        values = self._table[method]
        if len(values) < 2:
            return next(iter(self._comparisons.values())).what_to_report()
        first, second = values.index[:2]
        return (
            f"Report the log Bayes factor by {self._methods[method]}: "
            f"{values.iloc[0] - values.iloc[1]:z,.2f} for {first!r} over {second!r}."
        )

    def summary(self) -> Summary:
        header = ["graph", "rank", "log evidence", "probability"]
        tables = []
        for method, words in self._methods.items():
            columns = self._table[[f"{method}_rank", method, f"{method}_probability"]]
            tables.append(TextTable.of(f"By {words}", header, columns.itertuples(name=None)))
        findings = [f"{self._describe_winner()} {self._describe_agreement()}"]
        if self.has_tables:
            findings.append(self._describe_dependence_on_ess())
            by_ess = self.by_ess.add_prefix("ess=")
            tables.append(TextTable.of_frame("Probabilities under BDeu", by_ess))
        n_ways = "three" if len(self._methods) == 3 else "four"
        return Summary(
            title=f"{counted(len(self._table), 'graph')}, ranked {n_ways} ways",
            finding=findings,
            tables=tables,
            notes=self._notes(),
            settings={
                f"graph {name!r}": repr(comparison.graph)
                for name, comparison in self._comparisons.items()
            },
        )


def rank_comparisons(comparisons: dict[Name, ScoreComparison]) -> ScoreRanking:
    """Rank the graphs by each method, and list them by the most trusted that ranks them all."""
    methods = _methods_for(comparisons)
    columns: dict[str, Mapping[Name, float]] = {}
    for method in methods:
        values = {name: getattr(comparison, method) for name, comparison in comparisons.items()}
        usable = _usable_values(method, values, comparisons)
        ranks = _ranks(usable)
        columns[method] = values
        columns[f"{method}_probability"] = _probabilities(usable)
        columns[f"{method}_rank"] = ranks
        if len(usable) == len(comparisons):
            deciding_method = method
            order = list(ranks)
    warn_of_equivalents(
        {name: comparison.fit.hypothesis for name, comparison in comparisons.items()}
    )
    table = pd.DataFrame(
        {key: [column.get(name, math.nan) for name in order] for key, column in columns.items()},
        index=pd.Index(order, name="graph", tupleize_cols=False),
    )
    return ScoreRanking(comparisons, table, methods, deciding_method)


def _methods_for(comparisons: dict[Name, ScoreComparison]) -> dict[str, str]:
    """The methods that apply. Only data with gaps has Cheeseman–Stutz."""
    methods = dict(METHODS)
    if any(isinstance(comparison, SampledComparison) for comparison in comparisons.values()):
        methods["exact"] = "the sampled evidence"
    if not any(comparison.fit.data.has_gaps for comparison in comparisons.values()):
        del methods["cheeseman_stutz"]
    return methods


def _usable_values(
    method: str, values: dict[Name, float], comparisons: dict[Name, ScoreComparison]
) -> dict[Name, float]:
    """The values to rank: none that is NaN, and no evidence if the sampler is unsure of any."""
    if method == "exact" and not all(comparison.is_sure for comparison in comparisons.values()):
        return {}
    return {name: value for name, value in values.items() if not math.isnan(value)}


def _probabilities(log_evidences: dict[Name, float]) -> dict[Name, float]:
    """The posterior probabilities, under an equal prior on the graphs."""
    if not log_evidences:
        return {}
    probabilities = scipy.special.softmax(list(log_evidences.values()))
    return dict(zip(log_evidences, probabilities, strict=True))


def _ranks(values: dict[Name, float]) -> dict[Name, int]:
    """The ranks, best first. Tied values share one, as in 1, 2, 2, 4."""
    ranks: dict[Name, int] = {}
    for group in best_first(values):
        ranks |= dict.fromkeys(group, len(ranks) + 1)
    return ranks
