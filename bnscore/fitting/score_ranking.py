"""`ScoreRanking`: several graphs, ranked by each approximation and by the evidence."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import pandas as pd
import scipy

from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.phrases import counted, listing
from bnscore.data.notes import data_notes
from bnscore.evidence.compare_models import Name, warn_of_equivalents
from bnscore.evidence.ties import best_first, is_tied
from bnscore.fitting.score_comparison import USUAL_ESS, ScoreComparison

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

    @property
    def has_tables(self) -> bool:
        return any(one.has_tables for one in self._comparisons.values())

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
        if self.has_tables:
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
    is_sure = all(one.is_sure for one in comparisons.values())
    for method in methods:
        columns[method] = values = {name: getattr(one, method) for name, one in comparisons.items()}
        is_ranked = is_sure or method != "exact"
        known = {k: value for k, value in values.items() if is_ranked and not math.isnan(value)}
        ranks = _ranks(known)
        chances = scipy.special.softmax(list(known.values())) if known else ()
        columns[f"{method}_probability"] = dict(zip(known, chances, strict=True))
        columns[f"{method}_rank"] = ranks
        if len(known) == len(comparisons):
            judge, order = method, list(ranks)
    warn_of_equivalents({name: one.fit.hypothesis for name, one in comparisons.items()})
    table = {key: [own.get(name, math.nan) for name in order] for key, own in columns.items()}
    index = pd.Index(order, name="graph", tupleize_cols=False)
    return ScoreRanking(comparisons, pd.DataFrame(table, index), methods, judge)


def _ranks(values: dict[Name, float]) -> dict[Name, int]:
    """Best first: 1, 2, 2, 4, since tied values share a rank."""
    ranks: dict[Name, int] = {}
    for group in best_first(values):
        ranks |= dict.fromkeys(group, len(ranks) + 1)
    return ranks
