"""From a `Problem` to its best graph, refitting in turns whatever the problem leaves open.

That may be the prior on edges, the missing values, or a prior's equivalent sample size.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from bnscore.core.provenance import recording_provenance
from bnscore.core.running.monitor import TimeUp
from bnscore.scores.ess import is_auto, with_ess
from bnscore.search.incumbent import Ending, Outcome
from bnscore.search.methods import Plan
from bnscore.structure.alternation import MAX_ITERATIONS, Alternation
from bnscore.structure.edge_prior import (
    edge_price,
    likeliest_edge_prior,
    n_optional_edges,
    sparse_edge_prior,
)
from bnscore.structure.problem import Problem
from bnscore.structure.strategy import Graph, Run
from bnscore.structure.structural_em.iteration import (
    has_exact_fillings,
    sampled_structural_em,
    structural_em,
)

MAX_TURNS = 6
SETTLED = 0.1  # nats, in an edge's price
FIRST_ESS = (1.0, 10.0, 100.0)  # a sparse graph bears out a small ess, and a dense one a large


def solve(
    problem: Problem, run: Run, start: Graph, edge_prior: float | Literal["auto"] | None = None
) -> tuple[Problem, Outcome]:
    """The problem comes back with the ess and the prior on edges that were chosen."""
    if problem.data.has_gaps and not has_exact_fillings(problem):

        def solve_filled(filled: Problem, graph: Graph) -> tuple[Problem, Outcome]:
            return solve(filled, run, graph, filled.edge_prior or edge_prior)

        known_prior = None if edge_prior == "auto" else edge_prior
        iterate = functools.partial(sampled_structural_em, solve_filled=solve_filled)
        return _alternate(iterate, replace(problem, edge_prior=known_prior), run, start)
    if edge_prior != "auto":
        return _solve_under_its_prior(replace(problem, edge_prior=edge_prior), run, start)
    p = sparse_edge_prior(problem.constraints)
    # A sketch or a climb comes near the number of edges, where the user's search takes far longer.
    rough = (
        replace(run, only_sketches=True)
        if problem.model.is_costly
        else replace(run, plan=Plan("hc"))
    )
    for one_run in (run,) if problem.data.has_gaps else (rough, run):
        for _ in range(MAX_TURNS):
            priced = replace(problem, edge_prior=p)
            solved, outcome = _solve_under_its_prior(priced, one_run, start)
            if outcome.is_cut_short:
                return solved, outcome
            n_edges = n_optional_edges(outcome.best.parents, problem.constraints)
            before, p = p, likeliest_edge_prior(n_edges, problem.constraints)
            if abs(edge_price(p) - edge_price(before)) < SETTLED:
                break
            if problem.data.has_gaps and problem.model.is_costly:  # each graph costs a run of EM
                start = outcome.best.parents
        if one_run.only_sketches and outcome.ending is not Ending.SKETCHED:
            break  # no sketch was needed
    return solved, outcome


def solve_quietly(
    problem: Problem, run: Run, edge_prior: float | Literal["auto"] | None
) -> tuple[Problem, Outcome]:
    """For a graph that the user will not see."""
    with recording_provenance(quietly=True):
        solved, outcome = solve(problem, run, problem.first_graph(), edge_prior)
    if outcome.ending is Ending.INTERRUPTED:
        raise KeyboardInterrupt
    return solved, outcome


def _solve_under_its_prior(problem: Problem, run: Run, start: Graph) -> tuple[Problem, Outcome]:
    if not problem.data.has_gaps and not is_auto(problem.score):
        return problem, run.search(problem, start)
    return _alternate(structural_em if problem.data.has_gaps else _tune_ess, problem, run, start)


def _alternate(
    iterate: Callable[[Alternation, Run], None], problem: Problem, run: Run, start: Graph
) -> tuple[Problem, Outcome]:
    alternation = Alternation(problem, run.plan.search, start)
    try:
        iterate(alternation, replace(run, repeats=run.repeats * MAX_ITERATIONS // 2))
        ending = Ending.ITERATIONS_ENDED
    except TimeUp:
        ending = Ending.TIME_UP
    except KeyboardInterrupt:
        if not alternation.incumbent.trace and alternation.best == tuple(start):
            raise
        ending = Ending.INTERRUPTED
    problem.data.available_case_forms.update(alternation.problem.data.available_case_forms)
    solved = replace(problem, score=alternation.score, edge_prior=alternation.problem.edge_prior)
    return solved, alternation.incumbent.outcome(ending)


def _tune_ess(alternation: Alternation, run: Run) -> None:
    """Search, let the graph choose its ess, and search again, until the graph stays."""
    problem = alternation.problem
    start = alternation.best
    for ess in FIRST_ESS:
        alternation.search(problem.data, with_ess(problem.score, ess), start, run)
    for _ in range(MAX_ITERATIONS):
        if not alternation.search(problem.data, alternation.score, alternation.best, run):
            return
