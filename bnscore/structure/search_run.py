"""`Run`: one search, to its end or until it is cut short."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from bnscore.core.errors import BnscoreError
from bnscore.core.running.monitor import Monitor, TimeUp, off_the_clock
from bnscore.graph.constraints import Parents
from bnscore.search.incumbent import Ending, Incumbent, Outcome
from bnscore.search.methods import METHODS, Plan
from bnscore.structure.problem import Problem
from bnscore.structure.staged_search import needs_stages, staged_search

Graph = Sequence[Parents]


@dataclass(frozen=True)
class Run:
    plan: Plan
    monitor: Monitor
    repeats: int = 1  # how many such runs the job has, which may make it worth compiling

    def search(self, problem: Problem, start: Graph) -> Outcome:
        plan = self.plan
        incumbent = Incumbent(self.plan.search, start)
        try:
            if needs_stages(problem, plan):
                return staged_search(problem, incumbent, plan, self.monitor)
            with off_the_clock():  # packing the rows is no part of the search
                scorer = problem.scorer(self.monitor, self.repeats * plan.max_families(len(start)))
            return METHODS[plan.search].run(scorer, incumbent, plan)
        except BnscoreError:
            problem.check_start(start)  # it knows why, if the start is what has no score
            raise
        except TimeUp:
            return incumbent.outcome(Ending.TIME_UP)
        except KeyboardInterrupt:
            if not incumbent.trace:
                raise
            return incumbent.outcome(Ending.INTERRUPTED)
