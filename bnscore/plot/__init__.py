"""Figures of results. Importing this loads Matplotlib, so results do so only to draw."""

from __future__ import annotations

import inspect
from collections.abc import Callable

from bnscore.averaging.result import EdgeProbabilities
from bnscore.checking.explanation import GraphExplanation
from bnscore.checking.validation import CrossValidation
from bnscore.errors import BnscoreError, check_choice
from bnscore.evidence.comparison import ModelComparison
from bnscore.evidence.predictive import Predictive
from bnscore.graph.dag import CPDAG, DAG
from bnscore.learning.result import SearchResult
from bnscore.network.model import Network
from bnscore.plot import graphs, rankings, regressions, scores
from bnscore.plot.style import Picture, house_style
from bnscore.regression.result import RegressionFit
from bnscore.regression.selection import InputSelection
from bnscore.scoring.comparison import ScoreComparison
from bnscore.scoring.enumeration import EvidenceSpread
from bnscore.scoring.gappy_comparison import GappyComparison
from bnscore.scoring.graph_score import GraphScore
from bnscore.scoring.ranking import ScoreRanking

Painter = Callable[..., Picture]

# The figures of each kind of result, the usual one first. A subclass stands before its base.
FIGURES: dict[type, dict[str, Painter]] = {
    DAG: {"graph": graphs.graph},
    CPDAG: {"graph": graphs.graph},
    Network: {"graph": graphs.graph},
    SearchResult: {"graph": graphs.graph, "progress": scores.progress},
    GraphScore: {"graph": graphs.graph},
    GappyComparison: {
        "errors": scores.total_errors,
        "growth": scores.growth,
        "ess": scores.by_ess,
        "graph": graphs.graph,
    },
    ScoreComparison: {
        "errors": scores.errors,
        "growth": scores.growth,
        "ess": scores.by_ess,
        "graph": graphs.graph,
    },
    ScoreRanking: {"ranking": rankings.three_rankings, "ess": rankings.by_ess},
    GraphExplanation: {"graph": graphs.strengths, "moves": scores.moves},
    CrossValidation: {"ranking": rankings.held_out},
    EdgeProbabilities: {"graph": graphs.probable_edges},
    ModelComparison: {
        "ranking": rankings.ranking,
        "evidence": rankings.evidence,
        "fit": regressions.fit,
    },
    RegressionFit: {
        "fit": regressions.fit,
        "coefficients": regressions.coefficients,
        "alpha": regressions.alpha,
        "gamma": regressions.gamma,
        "weights": regressions.weights,
    },
    InputSelection: {"inclusion": regressions.inclusion},
    Predictive: {"density": regressions.density},
    EvidenceSpread: {"spread": rankings.spread, "bayes-factors": rankings.bayes_factors},
}


def draw(result: object, kind: str | None = None, **options: object) -> Picture:
    painters = next(found for owner, found in FIGURES.items() if isinstance(result, owner))
    painter = painters[
        next(iter(painters)) if kind is None else check_choice("kind", kind, painters)
    ]
    try:
        inspect.signature(painter).bind(result, **options)
    except TypeError as error:
        raise BnscoreError(f"This figure {error}.") from None
    with house_style():
        return painter(result, **options)
