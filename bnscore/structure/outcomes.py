"""From what a search leaves to the graph and the result that a user gets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from bnscore.core.errors import warn
from bnscore.fit.graph_fit import ScoreParts
from bnscore.fit.missing.lost_information import NoCurvature
from bnscore.graph.constraints import Constraints, Parents, graph_of
from bnscore.graph.dag import DAG
from bnscore.graph.equivalence import split_by
from bnscore.scores.traits import Traits
from bnscore.search.incumbent import Ending, Outcome
from bnscore.structure.problem import Problem
from bnscore.structure.search_result import SearchResult
from bnscore.structure.skipped_families import warn_of_skipped_edges


def learned_graph(parents: Sequence[Parents], constraints: Constraints) -> DAG:
    graph = graph_of(parents, constraints.names)
    return graph.as_learned(
        constraints.one_way(graph.edges) | split_by(constraints.experiments, graph.edges)
    )


def result_of(problem: Problem, outcome: Outcome, settings: Mapping[str, object]) -> SearchResult:
    score = problem.score
    constraints = problem.constraints
    graph = learned_graph(outcome.best.parents, constraints)
    is_interrupted = outcome.ending is Ending.INTERRUPTED
    fit = problem.fit(graph, is_rough=is_interrupted)  # after Ctrl-C, nobody waits for fine digits
    has_climbed = outcome.search != "tree"
    if not is_interrupted and warn_of_skipped_edges(problem, graph, has_climbed=has_climbed):
        outcome = outcome._replace(has_skipped_edges=True)
    has_scores = bool(outcome.best.scores) and not problem.data.has_gaps
    # A scorer knows nothing of the user's units, and counts any prior on edges and earlier steps.
    is_partial = problem.data.before_logs or outcome.ending is Ending.TABLES_SEARCHED
    if has_scores and (is_partial or problem.data.lagged or problem.edge_prior):
        score_parts = fit.score_parts(score)
        offset = score_parts.total - outcome.best.total
        trace = tuple((search, total + offset) for search, total in outcome.trace)
        outcome = outcome._replace(trace=trace)
    elif has_scores:
        score_parts = ScoreParts(outcome.best.scores)
    else:  # the search has only rough scores, or had no time for any
        try:
            score_parts = fit.score_parts(score)
        except NoCurvature as error:
            warn(f"{error} The graph's score is given by Cheeseman–Stutz.")
            score = Traits.of(score).prior  # on expected counts, that is Cheeseman–Stutz
            score_parts = fit.score_parts(score)
        outcome = outcome._replace(trace=(*outcome.trace[:-1], (outcome.search, score_parts.total)))
    traits = fit.traits(score)
    settings = {
        "score": score.name,
        "prior": traits.prior.name,
        **settings,
        **constraints.given,
    }
    return SearchResult(
        fit, traits, score_parts, outcome, constraints, settings, problem.edge_prior
    )
