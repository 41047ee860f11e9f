"""`Run`: choose a search by what it would cost, and run it to its end or until it is cut short."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bnscore.core.errors import BnscoreError
from bnscore.core.running.monitor import Monitor, TimeUp, off_the_clock
from bnscore.graph.constraints import Parents
from bnscore.search.exact.dynamic_programming import plan_exact
from bnscore.search.incumbent import Ending, Incumbent, Outcome
from bnscore.search.methods import METHODS, Plan, climb, search_over_orders, solve_exactly
from bnscore.structure.problem import Problem
from bnscore.structure.staged_search import staged_search

Graph = Sequence[Parents]

# At an effort of 1, "auto" runs the exact search if its cost is within either of these limits.
# Both are about what the order search would spend in its place.
QUICK_EXACT_WORK = 0.3  # in the scorer's units
QUICK_EXACT_CLIMBS = 8  # times the work of the first hill-climb
MAX_UNSTAGED = 6  # variables; with so few, every costly family can be fitted


@dataclass(frozen=True)
class Run:
    plan: Plan
    monitor: Monitor
    repeats: int = 1  # how many such runs the job has, which may make it worth compiling

    def search(self, problem: Problem, start: Graph) -> Outcome:
        incumbent = Incumbent(self.plan.search, start)
        try:
            return self._chosen_search(problem, incumbent)
        except BnscoreError:
            problem.check_start(start)  # it knows why, if the start is what has no score
            raise
        except TimeUp:
            return incumbent.outcome(Ending.TIME_UP)
        except KeyboardInterrupt:
            if not incumbent.trace:
                raise
            return incumbent.outcome(Ending.INTERRUPTED)

    def _chosen_search(self, problem: Problem, incumbent: Incumbent) -> Outcome:
        plan = self.plan
        n = len(problem.data.variables)
        if problem.model.is_costly and n > MAX_UNSTAGED and plan.search in ("auto", "order"):
            return staged_search(problem, incumbent, plan, self.monitor)
        with off_the_clock():  # packing the rows is no part of the search
            scorer = problem.scorer(self.monitor, self.repeats * plan.max_families(n))
        if plan.search != "auto":
            return METHODS[plan.search](scorer, incumbent, plan)
        incumbent.search = "hc"
        climb(scorer, incumbent, plan)
        budget = plan.effort * max(QUICK_EXACT_WORK, QUICK_EXACT_CLIMBS * scorer.work)
        if listing := plan_exact(scorer, math.inf if scorer.is_small else budget):
            return solve_exactly(scorer, incumbent, listing)
        return search_over_orders(scorer, incumbent, plan)
