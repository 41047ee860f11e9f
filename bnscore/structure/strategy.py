"""`Run`: choose a search by what it would cost, and run it to its end or until it is cut short."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bnscore.core.errors import BnscoreError
from bnscore.core.running.monitor import Monitor, TimeUp, off_the_clock
from bnscore.graph.constraints import Parents
from bnscore.search.exact.dynamic_programming import plan_exact, unpruned_work
from bnscore.search.incumbent import Ending, Incumbent, Outcome
from bnscore.search.methods import METHODS, Plan, climb, search_over_orders, solve_exactly
from bnscore.structure.problem import Problem
from bnscore.structure.staged_search import staged_search

Graph = Sequence[Parents]

# At an effort of 1, "auto" runs the exact search if its cost is within either of these limits.
# Both are about what the order search would spend in its place.
QUICK_EXACT_WORK = 0.3  # in the scorer's units
QUICK_EXACT_CLIMBS = 8  # times the work of the first hill-climb
# Costly families are all fitted if that is no more work than this, or if there are so few variables
# that screening would fit as many.
PROOF_WORK = 1.5
FEW_VARIABLES = 6
FIRST_GRAPH_EFFORT = 0.5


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
            if not incumbent.trace and incumbent.best.parents == tuple(start):
                raise
            return incumbent.outcome(Ending.INTERRUPTED)

    def _chosen_search(self, problem: Problem, incumbent: Incumbent) -> Outcome:
        plan = self.plan
        is_costly = problem.model.is_costly
        repeats = 1 if is_costly else self.repeats  # beside fits, compiled counting saves little
        with off_the_clock():  # packing the rows is no part of the search
            scorer = problem.scorer(
                self.monitor, repeats * plan.max_families(len(problem.data.names))
            )
        can_fit_all = scorer.n <= FEW_VARIABLES or unpruned_work(scorer) <= plan.effort * PROOF_WORK
        if is_costly and not can_fit_all and plan.search in ("auto", "order"):
            self._start_from_closed_forms(problem, incumbent)
            return staged_search(problem, incumbent, plan, self.monitor)
        if plan.search != "auto":
            return METHODS[plan.search](scorer, incumbent, plan)
        incumbent.search = "hc"
        climb(scorer, incumbent, plan)
        budget = plan.effort * max(QUICK_EXACT_WORK, QUICK_EXACT_CLIMBS * scorer.work)
        if listing := plan_exact(scorer, math.inf if scorer.is_small or is_costly else budget):
            return solve_exactly(scorer, incumbent, listing)
        return search_over_orders(scorer, incumbent, plan)

    def _start_from_closed_forms(self, problem: Problem, incumbent: Incumbent) -> None:
        """Labels alone, or measurements alone, have a compiled search. It gives a first graph."""
        closed = replace(problem, model=problem.model.with_only(lambda form: not form.is_costly))
        start = list(incumbent.best.parents)
        if (
            start != problem.constraints.required
            or problem.data.lagged  # those forms know of no changes, season or trend
            or not closed.model.possible_edges(problem.data).all()
        ):
            return
        plan = replace(self.plan, search="auto", effort=self.plan.effort * FIRST_GRAPH_EFFORT)
        with contextlib.suppress(BnscoreError):  # a required family has no score in those forms
            outcome = replace(self, plan=plan).search(closed, start)
            incumbent.restart("order", outcome.best.parents)
            raise_if_cut_short(outcome)


def raise_if_cut_short(outcome: Outcome) -> None:
    if outcome.is_cut_short:
        raise TimeUp if outcome.ending is Ending.TIME_UP else KeyboardInterrupt
