"""The probabilities that a search gives beside its graph, from a run of bounded work."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bnscore.core.provenance import recording_provenance
from bnscore.posterior.edge_posterior import posterior_result
from bnscore.posterior.filled_posterior import posterior_with_gaps
from bnscore.posterior.graph_posterior import GraphPosterior, PosteriorPlan
from bnscore.posterior.mcmc.sampler import ChainOptions
from bnscore.posterior.posterior_result import EdgePosterior
from bnscore.search.incumbent import Candidate, Ending, Incumbent, Outcome
from bnscore.search.local.hill_climbing import hill_climb
from bnscore.structure.problem import Problem
from bnscore.structure.search_result import SearchResult
from bnscore.structure.single_moves import edge_matrix
from bnscore.structure.strategy import Run
from bnscore.structure.structural_em.iteration import has_many_gaps

WORK_PER_VARIABLE = 0.02  # about what a search spends beside its fits
TIMES_THE_SEARCH = 1.3
N_CHAINS = 4
N_DRAWS = 20
CLEARLY_BETTER = 1.0  # nats


def short_run(problem: Problem, search: Run, result: SearchResult) -> EdgePosterior:
    """`problem` has the ess and the prior on edges that `search` chose."""
    data, graph = problem.data, result.outcome.best.parents
    effort = search.plan.effort
    work = TIMES_THE_SEARCH * (WORK_PER_VARIABLE * len(data.names) * effort + search.work_of_fits)
    options = ChainOptions(effort, N_CHAINS, search.plan.seed, None)
    plan = PosteriorPlan("auto", problem.edge_prior, options, short_work=work)
    if result.outcome.ending is Ending.TABLES_SEARCHED:
        problem = problem.in_closed_form()
    unpriced = replace(problem, edge_prior=None)
    with recording_provenance(quietly=True):  # the search has said what is wrong with the data
        if not data.has_gaps:
            found = plan.run(unpriced, search, graph)
            scored = Candidate.of(graph, plan.as_summed(problem).scorer(search.monitor, len(graph)))
            result = replace(result, outcome=result.outcome._replace(best=scored))
        elif search.kept.filled and not has_many_gaps(data):
            found = _on_one_filling(plan, search.kept.filled, search, result)
        else:
            found = posterior_with_gaps(plan, unpriced, search.monitor, result.outcome)
    if result.outcome.ending is Ending.TABLES_SEARCHED:
        found = found._replace(source=f"{found.source} They are those of full tables alone.")
    return posterior_result(unpriced, plan, found, result)


def _on_one_filling(
    plan: PosteriorPlan, filled: Problem, search: Run, result: SearchResult
) -> GraphPosterior:
    found = plan.run(filled, search, result.outcome.best.parents)
    source = f"{found.source} They are those of one table whose missing values were drawn."
    return found._replace(source=source, tables=(filled.data,))


def likelier_graph(problem: Problem, search: Run, posterior: EdgePosterior) -> Outcome | None:
    """In a dense table the chains may reach a better mode than the search did."""
    outcome = posterior.best.outcome
    is_staged = outcome.ending is Ending.CANDIDATES_SEARCHED and not problem.data.has_gaps
    if not (is_staged and posterior.sampled):
        return None
    random = np.random.default_rng(search.plan.seed)
    graphs = [
        outcome.best.parents,
        *(graph for _, graph in posterior.tables_and_graphs(N_DRAWS, random)),
    ]
    is_drawn = np.any([edge_matrix(graph) for graph in graphs], axis=0)
    scorer = search.staged(problem).scorer_among(problem, is_drawn)
    totals = [math.fsum(scorer.scores_of(list(enumerate(graph)))) for graph in graphs]
    incumbent = Incumbent(outcome.search, graphs[0])
    hill_climb(scorer, graphs[1 + int(np.argmax(np.round(totals[1:], 6)))], incumbent)
    if incumbent.best.total < totals[0] + CLEARLY_BETTER:
        return None
    gain = incumbent.best.total - totals[0]
    last = (outcome.search, outcome.trace[-1][1] + gain)
    return outcome._replace(
        best=incumbent.best._replace(total=last[1]), trace=(*outcome.trace, last)
    )
