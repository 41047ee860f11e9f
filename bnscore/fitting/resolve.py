"""From a user's graph and score to a `GraphFit`."""

from __future__ import annotations

from bnscore.core.errors import BnscoreError
from bnscore.data.encoded import Encoded
from bnscore.fitting.covariance_fit import CovarianceFit
from bnscore.fitting.em_fit import EMFit
from bnscore.fitting.graph_fit import GraphFit
from bnscore.graph.dag import CPDAG, DAG, over_variables
from bnscore.io.graphs.graph_files import GraphLike, load_graph
from bnscore.scores.base import Score
from bnscore.scores.ess import AnyScore, warn_of_chosen_ess
from bnscore.scores.traits import Traits


def settle(data: Encoded, graph: GraphLike, score: AnyScore) -> tuple[GraphFit, AnyScore]:
    """A user's graph on the data, and their score with what it leaves to that graph filled in."""
    fit = fit_of(data, resolve_graph(graph, data, score))
    chosen = fit.tuned(score)
    warn_of_chosen_ess(score, Traits.of(chosen).prior, data.n_samples)
    return fit, chosen


def fit_of(data: Encoded, graph: DAG, *, is_rough: bool = False) -> GraphFit:
    """A rough fit to gaps is good to a small part of a nat, which does to choose a graph."""
    if not data.has_gaps:
        return GraphFit(data, graph)
    return (CovarianceFit if data.measured else EMFit)(data, graph, is_rough=is_rough)


def resolve_graph(graph: GraphLike, data: Encoded, score: Score) -> DAG:
    """Any `graph` argument as a DAG over the data's variables."""
    loaded = load_graph(graph)
    if isinstance(loaded, CPDAG):
        if loaded.undirected and (data.set_by_hand or not score.is_equivalent):
            (a, b), why = loaded.undirected[0], "interventions" if data.set_by_hand else score.name
            raise BnscoreError(
                f"The edge {a!r} -- {b!r} has no direction, and under {why} the direction matters. "
                "Pick a DAG with to_dag()."
            )
        loaded = loaded.to_dag()
    return over_variables(loaded, data.names)
