"""From a `Problem` to its best graph, refitting in turns whatever the problem leaves open.

That may be the prior on edges, the missing values, or a prior's equivalent sample size.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from bnscore.core.provenance import recording_provenance
from bnscore.core.running.monitor import Monitor, TimeUp
from bnscore.scores.ess import is_auto, with_ess
from bnscore.search.incumbent import Ending, Outcome
from bnscore.search.methods import Plan
from bnscore.structure.alternation import MAX_ITERATIONS, Alternation
from bnscore.structure.edge_prior import edge_price, likeliest_edge_prior, n_optional_edges
from bnscore.structure.problem import Problem
from bnscore.structure.strategy import Graph, Run
from bnscore.structure.structural_em.iteration import structural_em

MAX_TURNS = 6
SETTLED = 0.1  # nats, in an edge's price
FIRST_ESS = (1.0, 10.0, 100.0)  # a sparse graph bears out a small ess, and a dense one a large


def solve(
    problem: Problem, run: Run, start: Graph, edge_prior: float | Literal["auto"] | None = None
) -> tuple[Problem, Outcome]:
    """The problem comes back with the ess and the prior on edges that were chosen."""
    if edge_prior != "auto":
        return _solve_under_its_prior(replace(problem, edge_prior=edge_prior), run, start)
    n_children = len(start) - len(problem.constraints.lagged)
    p = likeliest_edge_prior(n_children, problem.constraints)
    # Hill-climbing comes near the number of edges, where the user's search takes far longer.
    has_quick_climbs = not problem.data.has_gaps and not problem.model.is_costly
    runs = [replace(run, plan=Plan("hc"))] if has_quick_climbs else []
    for one_run in (*runs, run):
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
    return solved, outcome


def estimated_edge_prior(problem: Problem, seed: int, monitor: Monitor) -> float | None:
    with recording_provenance(quietly=True):  # this graph is not the one that the user will see
        solved, outcome = solve(
            problem, Run(Plan("auto", seed), monitor), problem.first_graph(), "auto"
        )
    if outcome.ending is Ending.INTERRUPTED:
        raise KeyboardInterrupt
    return solved.edge_prior


def _solve_under_its_prior(problem: Problem, run: Run, start: Graph) -> tuple[Problem, Outcome]:
    if not problem.data.has_gaps and not is_auto(problem.score):
        return problem, run.search(problem, start)
    alternation = Alternation(problem, run.plan.search, start)
    iterate = structural_em if problem.data.has_gaps else _tune_ess
    try:
        iterate(alternation, replace(run, repeats=run.repeats * MAX_ITERATIONS // 2))
        ending = Ending.ITERATIONS_ENDED
    except TimeUp:
        ending = Ending.TIME_UP
    except KeyboardInterrupt:
        if not alternation.incumbent.trace:
            raise
        ending = Ending.INTERRUPTED
    return replace(problem, score=alternation.score), alternation.incumbent.outcome(ending)


def _tune_ess(alternation: Alternation, run: Run) -> None:
    """Search, let the graph choose its ess, and search again, until the graph stays."""
    problem = alternation.problem
    start = alternation.best
    for ess in FIRST_ESS:
        alternation.search(problem.data, with_ess(problem.score, ess), start, run)
    for _ in range(MAX_ITERATIONS):
        if not alternation.search(problem.data, alternation.score, alternation.best, run):
            return
