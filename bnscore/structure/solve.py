"""From a `Problem` to the outcome of its search, by way of whatever its score leaves open."""

from __future__ import annotations

from dataclasses import replace

from bnscore.core.running.monitor import TimeUp
from bnscore.scores.ess import is_auto
from bnscore.search.incumbent import Ending, Outcome
from bnscore.structure.alternation import MAX_ITERATIONS, Alternation
from bnscore.structure.problem import Problem
from bnscore.structure.search_run import Graph, Run
from bnscore.structure.structural_em.iteration import structural_em
from bnscore.structure.tune_ess import tune_ess


def solve(problem: Problem, run: Run, start: Graph) -> tuple[Problem, Outcome]:
    """The problem comes back with the ess that was chosen, if one was."""
    if not problem.data.has_gaps and not is_auto(problem.score):
        return problem, run.search(problem, start)
    alternation = Alternation(problem, run.plan.search, start)
    iterate = structural_em if problem.data.has_gaps else tune_ess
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
