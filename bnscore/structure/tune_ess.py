"""Learning a graph and its prior's equivalent sample size together."""

from __future__ import annotations

from bnscore.scores.ess import with_ess
from bnscore.structure.alternation import MAX_ITERATIONS, Alternation
from bnscore.structure.search_run import Run

FIRST_ESS = (1.0, 10.0, 100.0)  # a sparse graph bears out a small ess, and a dense one a large


def tune_ess(alternation: Alternation, run: Run) -> None:
    """Search, let the graph choose its ess, and search again, until the graph stays."""
    problem = alternation.problem
    start = alternation.best
    for ess in FIRST_ESS:
        alternation.search(problem.data, with_ess(problem.score, ess), start, run)
    for _ in range(MAX_ITERATIONS):
        if not alternation.search(problem.data, alternation.score, alternation.best, run):
            return
