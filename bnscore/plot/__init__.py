"""Lists the figures of each kind of result, and draws the one that `.plot()` asks for.

Importing this package loads Matplotlib, so a result imports it only when it draws.

A graph's picture is a `Drawing`: `graph_figures` fills it, `graph_layout` places it, and
`graph_painting` paints it.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bnscore.core.arguments import check_choice
from bnscore.core.display import Displayed
from bnscore.core.errors import BnscoreError
from bnscore.diagnostics.check_graph import GraphCheck
from bnscore.effects.effect_ranking import EffectRanking
from bnscore.effects.effect_result import Effect
from bnscore.evidence.compare_models import ModelComparison
from bnscore.evidence.predictive import Predictive
from bnscore.evidence.survival_curve import SurvivalCurve
from bnscore.fit.comparison.enumerate_evidence import EvidenceSpread
from bnscore.fit.comparison.sampled_comparison import SampledComparison
from bnscore.fit.comparison.score_comparison import ScoreComparison
from bnscore.fit.comparison.score_ranking import ScoreRanking
from bnscore.fit.score_graph import GraphScore
from bnscore.formats.graph_files import load_graph
from bnscore.graph.dag import CPDAG, DAG
from bnscore.groups.group_comparison import GroupComparison
from bnscore.inference.network import Network
from bnscore.plot import (
    coefficient_figures,
    effect_figures,
    forecast_figures,
    graph_figures,
    group_figures,
    ranking_figures,
    regression_figures,
    residual_figures,
    score_figures,
)
from bnscore.plot.look import Groups, Look
from bnscore.plot.style import Picture, house_style
from bnscore.posterior.edge_probabilities import EdgeProbabilities
from bnscore.regression.regression_result import RegressionFit
from bnscore.regression.select_inputs import InputSelection
from bnscore.structure.search_result import SearchResult
from bnscore.validation.explain_result import GraphExplanation
from bnscore.validation.held_out_result import CrossValidation

Painter = Callable[..., Picture]

# The figures of each kind of result, the usual one first. A subclass stands before its base.
FIGURES: dict[type, dict[str, Painter]] = {
    DAG: {"graph": graph_figures.graph},
    CPDAG: {"graph": graph_figures.graph},
    Network: {
        "graph": graph_figures.graph,
        "coefficients": coefficient_figures.of_network,
        "forecast": forecast_figures.forecast,
    },
    SearchResult: {"graph": graph_figures.graph, "progress": score_figures.progress},
    GraphScore: {"graph": graph_figures.graph},
    SampledComparison: {
        "errors": score_figures.total_errors,
        "growth": score_figures.growth,
        "ess": score_figures.by_ess,
        "graph": graph_figures.graph,
    },
    ScoreComparison: {
        "errors": score_figures.errors,
        "growth": score_figures.growth,
        "ess": score_figures.by_ess,
        "graph": graph_figures.graph,
    },
    ScoreRanking: {"ranking": ranking_figures.three_rankings, "ess": ranking_figures.by_ess},
    GraphExplanation: {"graph": graph_figures.strengths, "moves": score_figures.moves},
    CrossValidation: {"ranking": ranking_figures.held_out},
    GraphCheck: {"worst": residual_figures.worst},
    EdgeProbabilities: {"graph": graph_figures.probable_edges},
    Effect: {
        "effect": effect_figures.effect,
        "response": effect_figures.response,
        "posterior": effect_figures.posterior,
    },
    EffectRanking: {"ranking": effect_figures.ranking},
    GroupComparison: {"graph": group_figures.side_by_side},
    ModelComparison: {
        "ranking": ranking_figures.ranking,
        "evidence": ranking_figures.evidence,
        "fit": regression_figures.fit,
    },
    RegressionFit: {
        "fit": regression_figures.fit,
        "coefficients": coefficient_figures.of_regression,
        "alpha": regression_figures.alpha,
        "gamma": regression_figures.gamma,
        "weights": regression_figures.weights,
    },
    InputSelection: {"inclusion": regression_figures.inclusion},
    SurvivalCurve: {"survival": effect_figures.survival_curve},
    Predictive: {"density": regression_figures.density},
    EvidenceSpread: {
        "spread": ranking_figures.spread,
        "bayes-factors": ranking_figures.bayes_factors,
    },
}


def draw(
    result: object,
    kind: str | None = None,
    *,
    ax: Axes | None = None,
    labels: Mapping[str, str] | None = None,
    groups: Groups | None = None,
    layout: object = None,
    **options: object,
) -> Figure:
    result_type = next((listed for listed in FIGURES if isinstance(result, listed)), None)
    if result_type is None:
        raise BnscoreError(f"A {type(result).__name__} has no figure.")
    painters = FIGURES[result_type]
    if kind is None:
        kind = next(iter(painters))
    painter = painters[check_choice("kind", kind, painters)]
    try:
        inspect.signature(painter).bind(result, **options)
    except TypeError as error:
        raise BnscoreError(f"This figure {error}.") from None
    if kind != "graph" and (groups or layout is not None):
        raise BnscoreError(f"groups and layout are for a graph, and not for the figure {kind!r}.")
    centres = None if layout is None else _centres_of(layout, labels)
    with house_style(), Look(ax, labels or {}, groups or {}, centres).in_force():
        picture = painter(result, **options)
    return picture if ax is None else cast(Figure, ax.get_figure(root=True))


def _centres_of(layout: Any, labels: Mapping[str, str] | None) -> Mapping[str, Any]:
    """Of the nodes in a figure of ours, or in that of a result or a graph."""
    if not isinstance(layout, Figure):
        drawable = layout if isinstance(layout, Displayed) else load_graph(layout)
        layout = draw(drawable, "graph", labels=labels)
    if not isinstance(layout, Picture) or layout.centres is None:
        raise BnscoreError("layout takes a result that has a graph, or its figure.")
    return layout.centres
