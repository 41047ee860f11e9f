"""Figures that set models side by side."""

from __future__ import annotations

import itertools

import numpy as np

from bnscore.evidence.compare_models import ModelComparison
from bnscore.fit.comparison.enumerate_evidence import EvidenceSpread
from bnscore.fit.comparison.score_ranking import ScoreRanking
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
    legend,
)
from bnscore.validation.held_out_result import CLEAR_LEAD, CrossValidation


def ranking(result: ModelComparison) -> Picture:
    """Each model's probability or, where the scores give none, its distance from the best."""
    table = result.table[:MAX_BARS]
    if table["probability"].isna().any():
        values = table["log_evidence"].max() - table["log_evidence"]
        measure = "score below the best"
    else:
        values = table["probability"]
        measure = "posterior probability"
    picture, _ = bar_chart("Models, best first", measure, table.index.tolist(), {"": values})
    return picture


def three_rankings(result: ScoreRanking) -> Picture:
    """Each graph's probability under BIC, Laplace and the exact evidence."""
    table = result.table[:MAX_BARS]
    series = {name: table[f"{name.lower()}_probability"] for name in ("BIC", "Laplace", "exact")}
    is_sampled = any(comparison.exact_error for comparison in result.comparisons.values())
    if is_sampled or "cheeseman_stutz" in table:
        series["sampled"] = series.pop("exact")
    if "cheeseman_stutz" in table:
        series["Cheeseman–Stutz"] = table["cheeseman_stutz_probability"]
    series = {name: values for name, values in series.items() if values.notna().any()}
    picture, axes = bar_chart(
        "Graphs, best first", "posterior probability", table.index.tolist(), series
    )
    axes.set_xlim(0, 1.1)
    return picture


def by_ess(result: ScoreRanking) -> Picture:
    """The best graphs' probabilities against BDeu's equivalent sample size."""
    picture, axes = ess_chart("The leading graphs under other priors", "posterior probability")
    table = result.by_ess[: len(SERIES)]
    lines = []
    for (_, row), style in zip(table.iterrows(), SERIES, strict=False):
        lines += axes.plot(row, **style)
    axes.set_ylim(-0.03, 1.03)
    legend(picture, lines, list(map(label, table.index)), ncols=2)
    return picture


def held_out(result: CrossValidation) -> Picture:
    """Each model's held-out log-likelihood, as a difference from the best one's."""
    table = result.table[:MAX_BARS]
    measure = "gap to the best, with two standard errors"
    picture, axes = chart(
        "Held-out log-likelihood, for each row", measure, height=1.3 + 0.3 * len(table)
    )
    positions = range(len(table))
    margins = CLEAR_LEAD * table["standard_error"]
    axes.errorbar(table["difference"], positions, xerr=margins, fmt="o", color=BLUE, capsize=3)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(positions, list(map(label, table.index)))
    axes.set_ylim(len(table) - 0.5, -0.5)
    return picture


def evidence(result: ModelComparison) -> Picture:
    """The log evidence of the models in the order given, such as by degree."""
    names = list(result.models)
    values = [model.log_evidence for model in result.models.values()]
    picture, axes = chart("The evidence for each model", "model", "log evidence")
    axes.plot(values, **SERIES[0])
    for best in map(names.index, result.leaders):
        axes.annotate("best", (best, values[best]), (0, 6), textcoords="offset points", ha="center")
    axes.margins(y=0.1)
    step = len(names) // MAX_BARS + 1
    labels = list(map(label, names[::step]))
    is_crowded = sum(map(len, labels)) > 60
    axes.set_xticks(range(0, len(names), step), labels, rotation=90 if is_crowded else 0)
    return picture


def spread(result: EvidenceSpread) -> Picture:
    """Each model's cumulative evidence over all possible data sets.

    They are sorted by the Bayes factor of the first model over the last, the largest first.
    """
    table = result.table
    ratios = (table.iloc[:, 0] / table.iloc[:, -1]).to_numpy()
    order = np.argsort(-ratios.round(9), kind="stable")
    first = label(table.columns[0])
    last = label(table.columns[-1])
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
    """The expected log Bayes factor of each model over each other, when the first is true."""
    factors = result.expected_log_bayes_factors
    pairs = list(itertools.permutations(range(len(factors)), 2))[:MAX_BARS]
    names = [f"{factors.index[true]} over {factors.index[other]}" for true, other in pairs]
    values = {"": [factors.iat[pair] for pair in pairs]}
    title = "On average, the evidence favours the true model"
    measure = "expected log Bayes factor of the true model over another"
    picture, _ = bar_chart(title, measure, names, values)
    return picture
