"""The fitted graph behind a result, from which its figure and its report describe the data."""

from __future__ import annotations

from bnscore.core.choices import FULL_TABLES
from bnscore.data.encoded import Encoded
from bnscore.fit.comparison.score_comparison import ScoreComparison
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.resolve import fit_graph
from bnscore.fit.score_graph import GraphScore
from bnscore.fit.score_support import prior_for
from bnscore.inference.network import Network
from bnscore.nodes.model import model_named
from bnscore.posterior.edge_probabilities import EdgeProbabilities
from bnscore.posterior.posterior_result import EdgePosterior
from bnscore.scores.dirichlet import BDeu


def fit_behind(result: object) -> GraphFit | None:
    """A fit that holds the result's data and model. Any result with a `fit` has one."""
    if isinstance(result, EdgePosterior):
        return result.best.fit
    if isinstance(result, EdgeProbabilities):
        return None if result.resampled is None else _consensus_fit(result, result.resampled)
    fit = getattr(result, "fit", None)
    return fit if isinstance(fit, GraphFit) else None


def network_behind(result: object, threshold: float = 0.5) -> Network | None:
    """That of the graph which the result draws, under any prior of its own. None without data."""
    if isinstance(result, Network):
        return result
    if isinstance(result, GraphScore):
        return result.fit.network(result.traits.prior)
    if isinstance(result, ScoreComparison):
        return result.fit.network(result.prior)
    if not isinstance(result, EdgeProbabilities):
        return None
    data = result.best.fit.data if isinstance(result, EdgePosterior) else result.resampled
    if data is None:
        return None
    return _consensus_fit(result, data, threshold).network(prior_for(data, BDeu()))


def _consensus_fit(result: EdgeProbabilities, data: Encoded, threshold: float = 0.5) -> GraphFit:
    """Its forms are chosen by the evidence, as `fit_network` would choose them."""
    graph = result.consensus(threshold)
    model = model_named(graph.annotations.model or FULL_TABLES)
    return fit_graph(data, graph, model, prior_for(data, BDeu()), is_rough=True)
