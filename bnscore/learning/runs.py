"""Running a search: once, or in turns with the choice of its prior."""

from __future__ import annotations

from collections.abc import Sequence

from bnscore.graph.constraints import Parents, graph_of
from bnscore.learning.result import SearchResult, result_of
from bnscore.running.monitor import Monitor, TimeUp, off_the_clock
from bnscore.scores.ess import is_auto, with_ess
from bnscore.scoring.graph_score import fit_of
from bnscore.scoring.problem import Problem
from bnscore.search.incumbent import Ending, Incumbent, Outcome
from bnscore.search.methods import METHODS, Plan

# A sparse graph bears out a small ess, and a dense one a large: start from both.
FIRST_ESS = (1.0, 10.0, 100.0)
MOST_TURNS = 8


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a search."""

    def __init__(self, best_so_far: SearchResult) -> None:
        self.best_so_far = best_so_far


def run_search(
    problem: Problem, plan: Plan, start: Sequence[Parents], monitor: Monitor, repeats: int = 1
) -> SearchResult:
    """`repeats` is how many such searches the job has, which may make it worth compiling."""
    if is_auto(problem.score):
        problem, outcome = _with_best_ess(problem, plan, start, monitor, repeats)
    else:
        outcome = _search(problem, plan, start, monitor, repeats)
    found = result_of(problem, outcome, vars(plan))
    if outcome.ending is Ending.INTERRUPTED:
        raise Interrupted(found)
    return found


def _search(
    problem: Problem, plan: Plan, start: Sequence[Parents], monitor: Monitor, repeats: int
) -> Outcome:
    incumbent = Incumbent(plan.search, start)
    try:
        with off_the_clock():  # packing the rows is no part of the search
            scorer = problem.scorer(monitor, repeats * plan.most_families(len(start)))
        return METHODS[plan.search].run(scorer, incumbent, plan)
    except TimeUp:
        return incumbent.outcome(Ending.TIME_UP)
    except KeyboardInterrupt:
        if not incumbent.trace:
            raise
        return incumbent.outcome(Ending.INTERRUPTED)


def _with_best_ess(
    problem: Problem, plan: Plan, start: Sequence[Parents], monitor: Monitor, repeats: int
) -> tuple[Problem, Outcome]:
    """Search, let the graph choose its ess, and search again, until the graph stays."""
    data, score, _ = problem
    judge, best_score = Incumbent(plan.search, start), score
    for turn in range(MOST_TURNS):
        is_first = turn < len(FIRST_ESS)
        trial = problem._replace(score=with_ess(score, FIRST_ESS[turn]) if is_first else best_score)
        found = _search(trial, plan, start if is_first else judge.best.parents, monitor, repeats)
        fit = fit_of(data, graph_of(found.best.parents, data.names))
        tally = fit.tally(own := fit.tuned(score))
        is_better = judge.offer(found.search, found.best.parents, tally.families, tally.total)
        if is_better:
            judge.search, best_score = found.search, own
        if found.is_cut_short or not (is_better or is_first):
            break
    ending = found.ending if found.is_cut_short else Ending.TURNS_ENDED
    return problem._replace(score=best_score), judge.outcome(ending)
