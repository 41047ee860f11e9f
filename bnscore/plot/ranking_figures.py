"""Figures that set models side by side."""

from __future__ import annotations

import itertools

import numpy as np

from bnscore.checking.held_out_result import CLEAR_LEAD, CrossValidation
from bnscore.evidence.compare_models import ModelComparison
from bnscore.fitting.enumerate_evidence import EvidenceSpread
from bnscore.fitting.score_ranking import ScoreRanking
from bnscore.plot.score_figures import ess_chart
from bnscore.plot.style import (
    BLUE,
    GREY,
    LINES,
    MAX_BARS,
    SERIES,
    Picture,
    bar_chart,
    chart,
    label,
)


def ranking(result: ModelComparison) -> Picture:
    table = result.table[:MAX_BARS]
    values, measure = table["probability"], "posterior probability"
    if values.isna().any():
        values = table["log_evidence"].max() - table["log_evidence"]
        measure = "score below the best"
    return bar_chart("Models, best first", measure, table.index.tolist(), {"": values})[0]


def three_rankings(result: ScoreRanking) -> Picture:
    table = result.table[:MAX_BARS]
    series = {name: table[f"{name.lower()}_probability"] for name in ("BIC", "Laplace", "exact")}
    if "cheeseman_stutz" in table:
        series["sampled"] = series.pop("exact")
        series["Cheeseman–Stutz"] = table["cheeseman_stutz_probability"]
    series = {name: values for name, values in series.items() if values.notna().any()}
    picture, axes = bar_chart(
        "Graphs, best first", "posterior probability", table.index.tolist(), series
    )
    axes.set_xlim(0, 1.1)
    return picture


def by_ess(result: ScoreRanking) -> Picture:
    picture, axes = ess_chart("The leading graphs under other priors", "posterior probability")
    table = result.by_ess[: len(SERIES)]
    lines = [axes.plot(row, **s)[0] for (_, row), s in zip(table.iterrows(), SERIES, strict=False)]
    axes.set_ylim(-0.03, 1.03)
    picture.legend(lines, list(map(label, table.index)), loc="outside lower center", ncols=2)
    return picture


def held_out(result: CrossValidation) -> Picture:
    table = result.table[:MAX_BARS]
    measure = "gap to the best, with two standard errors"
    picture, axes = chart(
        "Held-out log-likelihood, for each row", measure, height=1.3 + 0.3 * len(table)
    )
    places, reach = range(len(table)), CLEAR_LEAD * table["standard_error"]
    axes.errorbar(table["difference"], places, xerr=reach, fmt="o", color=BLUE, capsize=3)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(places, list(map(label, table.index)))
    axes.set_ylim(len(table) - 0.5, -0.5)
    return picture


def evidence(result: ModelComparison) -> Picture:
    """The models in the order given, such as by degree."""
    names, values = list(result.models), [model.log_evidence for model in result.models.values()]
    picture, axes = chart("The evidence for each model", "model", "log evidence")
    axes.plot(values, **SERIES[0])
    for best in map(names.index, result.leaders):
        axes.annotate("best", (best, values[best]), (0, 6), textcoords="offset points", ha="center")
    axes.margins(y=0.1)
    step, labels = len(names) // MAX_BARS + 1, list(map(label, names))
    is_crowded = sum(map(len, labels[::step])) > 60
    axes.set_xticks(range(0, len(names), step), labels[::step], rotation=90 * is_crowded)
    return picture


def spread(result: EvidenceSpread) -> Picture:
    """Data sets run from those that the first model favours most over the last, to the reverse."""
    table = result.table
    order = np.argsort(-(table.iloc[:, 0] / table.iloc[:, -1]).to_numpy().round(9), kind="stable")
    first, last = label(table.columns[0]), label(table.columns[-1])
    picture, axes = chart(
        "Each model has the same evidence to spread",
        f"all tables of counts, from those that favour “{first}” to those that favour “{last}”",
        "evidence so far",
    )
    lines = [
        axes.plot(np.append(0, values.to_numpy()[order].cumsum()), **style)[0]
        for (_, values), style in zip(table.items(), itertools.cycle(LINES))
    ]
    axes.legend(lines, list(map(label, table.columns)))
    return picture


def bayes_factors(result: EvidenceSpread) -> Picture:
    factors = result.expected_log_bayes_factors
    pairs = list(itertools.permutations(range(len(factors)), 2))[:MAX_BARS]
    names = [f"{factors.index[true]} over {factors.index[other]}" for true, other in pairs]
    values = {"": [factors.iat[pair] for pair in pairs]}
    title = "On average, the evidence favours the true model"
    return bar_chart(
        title, "expected log Bayes factor of the true model over another", names, values
    )[0]
