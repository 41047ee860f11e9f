"""The order search of a wide table of labels and measurements, in two halves.

Under the model `tables` a label has no measured parent, so no cycle holds both kinds, and the best
parents of one kind do not depend on those of the other. Apart, each half stops once its own
restarts agree, and the labels do not wait for the measurements' dearer scores.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bnscore.core.running.monitor import Monitor, off_the_clock
from bnscore.search.incumbent import Ending, Incumbent, Outcome
from bnscore.search.local.hill_climbing import hill_climb
from bnscore.search.methods import Plan
from bnscore.search.order.order_search import OrderSearch
from bnscore.structure.problem import Problem

# Up to here, two searches were no quicker than one on simulated tables, and found worse graphs.
MAX_UNSPLIT = 80


def splits_by_kind(problem: Problem, plan: Plan) -> bool:
    data = problem.data
    is_mixed = bool(data.discrete and data.continuous) and not problem.model.has_regressions
    is_wide = len(data.variables) > MAX_UNSPLIT
    return is_mixed and is_wide and plan.search in ("auto", "order")


def split_search(problem: Problem, incumbent: Incumbent, plan: Plan, monitor: Monitor) -> Outcome:
    with off_the_clock():
        scorer = problem.scorer(monitor)
    hill_climb(scorer, incumbent.best.parents, incumbent, plan.ties)
    incumbent.search = "order"
    is_label = np.array([variable.is_discrete for variable in problem.data.variables])
    endings = {
        _search_half(problem, is_child, incumbent, plan, monitor)
        for is_child in (is_label, ~is_label)
    }
    return incumbent.outcome(Ending.AGREED if endings == {Ending.AGREED} else Ending.BUDGET_SPENT)


def _search_half(
    problem: Problem, is_child: np.ndarray, incumbent: Incumbent, plan: Plan, monitor: Monitor
) -> Ending:
    """Improve some children's families. Meanwhile, the others have only their required parents."""
    limits = replace(problem.constraints, allowed=problem.constraints.allowed & is_child[:, None])
    with off_the_clock():
        scorer = replace(problem, constraints=limits).scorer(monitor)
    children = np.flatnonzero(is_child).tolist()
    parents, scores = list(incumbent.best.parents), list(incumbent.best.scores)
    start = [parents[v] if is_child[v] else limits.required[v] for v in range(scorer.n)]
    half = Incumbent("order", start)
    hill_climb(scorer, start, half)
    try:
        return OrderSearch(scorer, half, seed=plan.seed, effort=plan.effort).run()
    finally:  # also when the search is cut short
        for child in children:
            parents[child], scores[child] = half.best.parents[child], half.best.scores[child]
        incumbent.offer("order", parents, scores, math.fsum(scores))
