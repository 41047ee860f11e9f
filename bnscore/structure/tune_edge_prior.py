"""Learning a graph and the prior probability of an edge together."""

from __future__ import annotations

from dataclasses import replace

from bnscore.search.incumbent import Outcome
from bnscore.search.methods import Plan
from bnscore.structure.edge_prior import (
    EdgePriorLike,
    edge_price,
    likeliest_edge_prior,
    n_optional_edges,
)
from bnscore.structure.problem import Problem
from bnscore.structure.search_run import Graph, Run
from bnscore.structure.solve import solve

MAX_TURNS = 6
SETTLED = 0.1  # nats, in an edge's price


def solve_under_prior(
    problem: Problem, edge_prior: EdgePriorLike, run: Run, start: Graph
) -> tuple[Problem, Outcome]:
    """As `solve`. The problem comes back with the probability that was chosen, if one was."""
    if edge_prior != "auto":
        return solve(replace(problem, edge_prior=edge_prior), run, start)
    n_children = len(start) - len(problem.constraints.lagged)
    p = likeliest_edge_prior(n_children, problem.constraints)
    # Hill-climbing comes near the number of edges, where the user's search takes far longer.
    has_quick_climbs = not problem.data.has_gaps and not problem.model.is_costly
    runs = [replace(run, plan=Plan("hc"))] if has_quick_climbs else []
    for one_run in (*runs, run):
        for _ in range(MAX_TURNS):
            solved, outcome = solve(replace(problem, edge_prior=p), one_run, start)
            if outcome.is_cut_short:
                return solved, outcome
            n_edges = n_optional_edges(outcome.best.parents, problem.constraints)
            before, p = p, likeliest_edge_prior(n_edges, problem.constraints)
            if abs(edge_price(p) - edge_price(before)) < SETTLED:
                break
    return solved, outcome
