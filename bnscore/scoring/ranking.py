"""`ScoreRanking`: several graphs, ranked by each approximation and by the evidence."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import pandas as pd
import scipy

from bnscore.data.notes import data_notes
from bnscore.errors import counted, listing
from bnscore.evidence.comparison import Name, rank_models, warn_of_equivalents
from bnscore.evidence.display import Displayed, Summary, TextTable
from bnscore.evidence.ties import is_tied
from bnscore.scores.penalised import BIC
from bnscore.scores.traits import Traits
from bnscore.scoring.comparison import (
    USUAL_ESS,
    ScoreComparison,
)
from bnscore.scoring.graph_fit import Tally
from bnscore.scoring.graph_score import GraphScore

# The least trusted first.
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
    _judge: str  # the most trusted method that ranks them all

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
        ranks = {method: self._table[f"{method}_rank"].dropna() for method in self._methods}
        judged = ranks[self._judge]
        return [m for m, own in ranks.items() if not own.rank().equals(judged[own.index].rank())]

    def _finding(self) -> str:
        table, judge = self._table, self._methods[self._judge]
        leaders = table.index[table[f"{self._judge}_rank"] == 1].tolist()
        chance = f"with probability {table[f'{self._judge}_probability'].iloc[0]:.3f}"
        outcome = f"favours {leaders[0]!r}, {chance}"
        outcome = outcome if len(leaders) == 1 else f"ties {listing(leaders)}, {chance} each"
        finding = f"{judge[0].upper()}{judge[1:]} {outcome}."
        if self._judge != "exact":
            finding = f"The evidence could not be sampled well enough to rank by. {finding}"
        elif len(table) > 1:
            first, second = (self._comparisons[name] for name in table.index[:2])
            if first.exact - second.exact < 2 * math.hypot(first.exact_error, second.exact_error):
                finding += (
                    " But its lead is within the sampler's error." if len(leaders) == 1 else ""
                )
        if self.agree:
            others = [
                w for m, w in self._methods.items() if m != self._judge and table[f"{m}_rank"].any()
            ]
            verb = "rank" if len(others) > 1 else "ranks"
            return f"{finding} {' and '.join(others)} {verb} the graphs in the same order."
        orders = (
            f"{self._methods[method]} puts them in the order "
            f"{listing(table[f'{method}_rank'].dropna().sort_values(kind='stable').index.tolist())}"
            for method in self._dissenters()
        )
        return f"{finding} The rankings disagree: {'; '.join(orders)}."

    def summary(self) -> Summary:
        table = self._table
        grids = [
            TextTable.of(
                f"By {words}",
                ["graph", "rank", "log evidence", "probability"],
                table[[f"{method}_rank", method, f"{method}_probability"]].itertuples(name=None),
            )
            for method, words in self._methods.items()
        ]
        findings, first = [self._finding()], next(iter(self._comparisons.values()))
        if first.has_tables:
            findings.append(self._on_the_prior())
            by_ess = self.by_ess.add_prefix("ess=")
            grids.append(TextTable.of_frame("Probabilities under BDeu", by_ess))
        notes = [f"{name}: {c.verdict} {c.emptiness()}" for name, c in self._comparisons.items()]
        if len({c.ess for c in self._comparisons.values()}) > 1:
            own = "; ".join(f"{c.ess:.4g} for {name!r}" for name, c in self._comparisons.items())
            notes.insert(0, f"Each graph has its own best ess: {own}.")
        return Summary(
            f"{counted(len(table), 'graph')}, ranked "
            f"{'three' if len(self._methods) == 3 else 'four'} ways",
            findings,
            grids,
            [
                *notes,
                *data_notes(first.fit.data),
                "explain_graph with against= (bnscore explain --against) says what makes a gap.",
            ],
            {f"graph {name!r}": repr(c.graph) for name, c in self._comparisons.items()},
        )


def rank_comparisons(comparisons: dict[Name, ScoreComparison]) -> ScoreRanking:
    """A value that is missing, or that the sampler is unsure of, gets no rank."""
    methods, columns = dict(METHODS), {}
    if any(one.fit.data.has_gaps for one in comparisons.values()):
        methods["exact"] = "the sampled evidence"
    else:
        del methods["cheeseman_stutz"]
    is_sure, traits = all(one.is_sure for one in comparisons.values()), Traits.of(BIC())
    for method in methods:
        values = {name: getattr(one, method) for name, one in comparisons.items()}
        models = {
            name: GraphScore(comparisons[name].fit, traits, Tally((), value))
            for name, value in values.items()
            if not math.isnan(value) and (is_sure or method != "exact")
        }
        ranked = (
            rank_models(models).table
            if models
            else pd.DataFrame(columns=["log_evidence", "probability"])
        )
        columns[method] = values
        columns[f"{method}_probability"] = ranked["probability"].to_dict()
        ranks = _ranks(ranked["log_evidence"].tolist())
        columns[f"{method}_rank"] = dict(zip(ranked.index.tolist(), ranks, strict=True))
        if len(models) == len(comparisons):
            judge, judged, order = method, models, ranked.index.rename("graph")
    warn_of_equivalents(judged)
    table = {
        key: [own.get(name, math.nan) for name in order.tolist()] for key, own in columns.items()
    }
    return ScoreRanking(comparisons, pd.DataFrame(table, order), methods, judge)


def _ranks(descending: list[float]) -> list[int]:
    """1, 2, 2, 4: tied values share a rank."""
    ranks: list[int] = []
    for place, value in enumerate(descending):
        ranks.append(ranks[-1] if place and is_tied(value, descending[place - 1]) else place + 1)
    return ranks
