"""Figures of scores: the errors of BIC and Laplace, and a search's progress."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bnscore.core.errors import BnscoreError
from bnscore.fit.comparison.compare_scores import errors_by_size
from bnscore.fit.comparison.sampled_comparison import SampledComparison
from bnscore.fit.comparison.score_comparison import USUAL_ESS, ScoreComparison
from bnscore.plot.style import GREY, SERIES, Picture, bar_chart, chart, legend, plain_numbers
from bnscore.search.methods import TITLES
from bnscore.structure.search_result import SearchResult
from bnscore.validation.explain_result import MOVES_SHOWN, GraphExplanation

MAX_VARIABLES = 20
ERROR_AXIS = "approximation − exact log evidence (nats)"


def errors(result: ScoreComparison) -> Picture:
    """The errors of BIC and Laplace, for the variables where BIC's is largest."""
    families = result.families
    ranked = families.sort_values("bic_error", key=abs, ascending=False, kind="stable")
    worst = ranked[:MAX_VARIABLES]
    title = "Error by variable"
    if len(worst) < len(families):
        title += f": the largest {len(worst)} of {len(families):,}"
    series = {"BIC": worst["bic_error"], "Laplace": worst["laplace_error"]}
    picture, axes = bar_chart(title, ERROR_AXIS, worst.index.tolist(), series)
    axes.axvline(0, color=GREY, linewidth=0.8)
    return picture


def total_errors(result: SampledComparison) -> Picture:
    """The errors for the whole graph. With gaps, they do not split by variable."""
    if not result.is_sure:
        raise BnscoreError("The evidence could not be sampled well enough to draw errors against.")
    totals = {name: error for name, error in result.errors.items() if not np.isnan(error)}
    title = f"Error against the evidence, sampled to within {result.exact_error:.2g}"
    picture, axes = bar_chart(title, ERROR_AXIS, list(totals), {"": list(totals.values())})
    axes.axvline(0, color=GREY, linewidth=0.8)
    return picture


def growth(result: ScoreComparison) -> Picture:
    """The approximations' errors against the number of rows."""
    table = errors_by_size(result)
    picture, axes = chart("Error as the rows grow", "rows", "approximation − exact (nats)")
    axes.set_xscale("log")
    axes.set_yscale("symlog", linthresh=0.1)
    for (name, values), style in zip(table.items(), SERIES, strict=False):
        axes.plot(values, label=name, **style)
    axes.axhline(0, color=GREY, linewidth=0.8)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(plain_numbers())
    axes.tick_params(which="minor", labelbottom=False)
    legend(picture, ncols=2)
    return picture


def by_ess(result: ScoreComparison) -> Picture:
    """BIC's error against BDeu's equivalent sample size."""
    picture, axes = ess_chart("BIC's error depends on the prior", "BIC − exact log evidence (nats)")
    axes.plot(result.by_ess["bic_error"], **SERIES[0])
    axes.axhline(0, color=GREY, linewidth=0.8)
    return picture


def ess_chart(title: str, measure: str) -> tuple[Picture, Axes]:
    picture, axes = chart(title, "BDeu's equivalent sample size", measure)
    axes.set_xscale("log")
    axes.set_xticks(USUAL_ESS, list(map(str, USUAL_ESS)))
    axes.minorticks_off()
    return picture, axes


def moves(result: GraphExplanation) -> Picture:
    """The gain in score from the best changes of one edge."""
    best = result.moves[:MOVES_SHOWN]
    if best.empty:
        raise BnscoreError("The constraints allow no change to draw.")
    names = [f"{move} {a} → {b}" for move, a, b, _ in best.to_numpy()]
    measure = f"gain in {result.scored.method}"
    picture, axes = bar_chart("The best changes of one edge", measure, names, {"": best["gain"]})
    axes.axvline(0, color=GREY, linewidth=0.8)
    return picture


def progress(result: SearchResult) -> Picture:
    """How far below its final score the search was after each improvement."""
    picture, axes = chart(
        "The search's progress", "improvements", f"nats below the final {result.method} score"
    )
    shortfalls = result.trace[-1] - np.array(result.trace)
    searches = np.array([search for search, _ in result.outcome.trace])
    axes.plot(shortfalls, color=GREY, linewidth=0.8)
    for search, style in zip(dict.fromkeys(searches), SERIES, strict=False):
        steps = np.flatnonzero(searches == search)
        axes.plot(
            steps,
            shortfalls[steps],
            style["marker"],
            color=style["color"],
            label=TITLES[search],
            clip_on=False,
        )
    axes.set_yscale("symlog", linthresh=1)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(plain_numbers())
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return picture
