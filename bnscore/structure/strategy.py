"""`Run`: choose a search by what it would cost, and run it to its end or until it is cut short."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bnscore.core.errors import BnscoreError
from bnscore.core.running.monitor import Monitor, TimeUp, off_the_clock
from bnscore.graph.constraints import Parents
from bnscore.nodes.glm.regression_scorer import expect_fits
from bnscore.scorer.scorer import Scorer
from bnscore.search.exact import guided
from bnscore.search.exact.dynamic_programming import plan_exact, unpruned_work
from bnscore.search.incumbent import Ending, Incumbent, Outcome
from bnscore.search.methods import METHODS, Plan, climb, search_over_orders, solve_exactly
from bnscore.structure.long_search import LongSearch
from bnscore.structure.problem import Problem
from bnscore.structure.single_moves import edge_matrix
from bnscore.structure.staged_search import StagedSearch, fits_budget

Graph = Sequence[Parents]

# At an effort of 1, "auto" runs the exact search if its cost is within either of these limits.
# Both are about what the order search would spend in its place.
QUICK_EXACT_WORK = 0.3  # in the scorer's units
QUICK_EXACT_CLIMBS = 8  # times the work of the first hill-climb
# Costly families are all fitted if that is no more work than this, or if there are so few variables
# that screening would fit as many.
PROOF_WORK = 0.4
WORK_OF_TERMS = 4  # times as much, where NumPy still tries the scales and curves of numbers
FEW_VARIABLES = 6
FITS_PER_VARIABLE = 100  # about, in a staged search and its short run
CLIMBS_PER_SEARCH = 10  # the work of a staged search, against one look at a graph's neighbours
FIRST_GRAPH_EFFORT = 0.5


@dataclass
class Kept:
    """What one turn of a run leaves for the next, and for whatever follows the search."""

    staged: StagedSearch | None = None
    filled: Problem | None = None  # the last table whose gaps were drawn


@dataclass(frozen=True)
class Run:
    plan: Plan
    monitor: Monitor
    repeats: int = 1  # how many such runs the job has, which may make it worth compiling
    only_sketches: bool = False  # whether a staged search may stop at its first graph
    kept: Kept = field(default_factory=Kept)  # copies of a run share it

    def staged(self, problem: Problem) -> StagedSearch:
        """It goes on from any earlier turn on the same table."""
        if self.kept.staged is None or not self.kept.staged.serves(problem):
            kind = LongSearch if problem.data.sample else StagedSearch
            self.kept.staged = kind(problem, self.monitor)
        return self.kept.staged

    @property
    def work_of_fits(self) -> float:
        return self.kept.staged.known.work if self.kept.staged else 0.0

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
        is_few = scorer.n <= FEW_VARIABLES and not problem.model.chooses_on_sample(problem.data)
        proof_work = PROOF_WORK / WORK_OF_TERMS if problem.data.continuous else PROOF_WORK
        can_fit_all = is_few or unpruned_work(scorer) <= plan.effort * proof_work
        if is_costly and not can_fit_all and plan.search in ("auto", "order"):
            staged = self.staged(problem)
            if not staged.has_started:
                self._expect(scorer, is_bounded=staged.refines_tables)
                if outcome := self._start_from_closed_forms(problem, incumbent, scorer):
                    return outcome
            return staged.run(problem, incumbent, plan, only_sketches=self.only_sketches)
        if plan.search != "auto":
            return METHODS[plan.search](scorer, incumbent, plan)
        incumbent.search = "hc"
        climb(scorer, incumbent, plan)
        budget = plan.effort * max(QUICK_EXACT_WORK, QUICK_EXACT_CLIMBS * scorer.work)
        if listing := plan_exact(scorer, math.inf if scorer.is_small or is_costly else budget):
            return solve_exactly(scorer, incumbent, listing)
        return search_over_orders(scorer, incumbent, plan)

    def _expect(self, scorer: Scorer, *, is_bounded: bool) -> None:
        work = scorer.parent_sets_cost(FITS_PER_VARIABLE * scorer.n)
        work = min(work, fits_budget(scorer, self.plan)) if is_bounded else work
        self.monitor.expect("the search", work)
        if scorer.n > guided.MAX_VARIABLES:
            expect_fits(work)

    def _start_from_closed_forms(
        self, problem: Problem, incumbent: Incumbent, scorer: Scorer
    ) -> Outcome | None:
        """Labels alone, or measurements alone, have a compiled search. It gives a first graph.

        That is also the last, with this outcome, if the regressions of labels would take too long.
        """
        closed, start = problem.in_closed_form(), list(incumbent.best.parents)
        if (
            start != problem.constraints.required
            or problem.data.lagged  # those forms know of no changes, season or trend
            or not closed.model.possible_edges(problem.data).all()
        ):
            return None
        plan = replace(self.plan, search="auto", effort=self.plan.effort * FIRST_GRAPH_EFFORT)
        try:
            outcome = replace(self, plan=plan).search(closed, start)
        except BnscoreError:  # a required family has no score in those forms
            return None
        graph = outcome.best.parents
        incumbent.restart("order", graph)
        raise_if_cut_short(outcome)
        if problem.data.continuous or problem.data.n_subjects:
            return None
        among = replace(problem, constraints=problem.constraints.among(edge_matrix(graph)))
        climb = sum(itertools.starmap(among.scorer(self.monitor).neighbours_cost, enumerate(graph)))
        if CLIMBS_PER_SEARCH * climb < fits_budget(scorer, self.plan):
            return None
        if self.only_sketches:
            return outcome._replace(ending=Ending.SKETCHED)
        outcome = replace(self, plan=replace(plan, effort=self.plan.effort)).search(closed, graph)
        return outcome if outcome.is_cut_short else outcome._replace(ending=Ending.TABLES_SEARCHED)


def raise_if_cut_short(outcome: Outcome) -> None:
    if outcome.is_cut_short:
        raise TimeUp if outcome.ending is Ending.TIME_UP else KeyboardInterrupt
