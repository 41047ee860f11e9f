"""The default search where every family costs a fit, as a regression does.

With few variables, a cheap stand-in for the score guides the exact search. The rest is for more.

The stand-in is searched first, and the pairs that it links are the candidates.
The order search then runs on the true scores among those. Whatever else the stand-in would add to
a family of that graph becomes a candidate too, and the search goes on. A wide table has many such
proposals, nearly all false, so there only those that a climb takes become candidates.

Where all is discrete, the compiled search of full tables has already found a good graph. The
stand-in is then only climbed, and the fits stop wherever their budget ends.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bnscore.core.running.monitor import Monitor
from bnscore.graph.constraints import Parents, both_ways
from bnscore.nodes.glm.residual_screen import ResidualScreen
from bnscore.nodes.glm.stand_in_scorer import StandInScorer
from bnscore.scorer.scorer import Scorer
from bnscore.scorer.sharing_scorer import KnownGains, SharingScorer
from bnscore.search.exact import guided
from bnscore.search.exact.dynamic_programming import best_graph, plan_exact
from bnscore.search.incumbent import Candidate, Ending, Incumbent, Outcome
from bnscore.search.local.hill_climbing import hill_climb
from bnscore.search.methods import Plan
from bnscore.search.order.order_search import OrderSearch, default_budget
from bnscore.structure.problem import Problem
from bnscore.structure.single_moves import allowed_toggle_gains, edge_matrix

MAX_NARROW = 12  # variables
MAX_ROUNDS = 3
SKETCH_LEVEL = 1  # of the curves in the first graph; a line alone misses a U-shaped effect
MAX_STAND_IN_LEVEL = 2  # of the curves that propose edges
STAND_IN_EFFORT = 0.5
QUICK_WORK = 0.1
STAND_IN_MARGIN = 4.0  # nats; an edge that loses more has a probability under about 0.01
TRUE_MARGIN = 6.0  # the same for the true score, which also sees what the stand-in cannot
MAX_SCREENING_WORK = 1.0
SAMPLER_DOUBT = 4.0  # nats, of the score of a set that has not been drawn yet
LEAST_BUDGET = 4.0  # in the scorer's units of work
ROUND_EFFORT = 0.05  # few families are in reach, so a round needs less than a whole search


class StagedSearch:
    """That of one table, model, score and set of constraints. The prior on edges may change.

    Attributes:
        is_candidate: [child, parent]
    """

    def __init__(self, problem: Problem, monitor: Monitor) -> None:
        self.problem = replace(problem, edge_prior=None)
        self._monitor = monitor
        self.is_candidate = np.zeros_like(problem.constraints.allowed)
        self._graph: Sequence[Parents] | None = None
        self._is_searched = False
        self.refines_tables = not problem.data.continuous and not problem.data.context
        self._max_work = math.inf  # of the fits, while the search itself runs

    def serves(self, problem: Problem) -> bool:
        parts = ("data", "model", "score", "constraints")
        return all(getattr(problem, part) is getattr(self.problem, part) for part in parts)

    @property
    def has_started(self) -> bool:
        return self._graph is not None

    @cached_property
    def _stand_ins(self) -> list[StandInScorer]:
        data, constraints = self.problem.data, self.problem.constraints
        levels = range(MAX_STAND_IN_LEVEL + 1 if self.problem.model.has_curves else 1)
        return [StandInScorer(data, level, constraints, self._monitor) for level in levels]

    @cached_property
    def known(self) -> KnownGains:
        data, constraints = self.problem.data, self.problem.constraints
        level = MAX_STAND_IN_LEVEL if self.problem.model.has_curves else 0
        return KnownGains(StandInScorer(data, level, constraints, self._monitor, is_guide=True))

    @cached_property
    def _screen(self) -> ResidualScreen:
        return ResidualScreen(self.problem.data, self.problem.constraints)

    def run(
        self, problem: Problem, incumbent: Incumbent, plan: Plan, *, only_sketches: bool = False
    ) -> Outcome:
        """After one whole search, another prior on edges needs only a climb."""
        incumbent.search = "order"
        if self._has_few_variables and not only_sketches:
            return self._search_few_variables(problem, incumbent, plan)
        self._max_work = fits_budget(self.known.guide, plan) if self.refines_tables else math.inf
        if self._graph is None:
            self._start(problem, incumbent, plan)
        else:
            self.is_candidate |= both_ways(edge_matrix(incumbent.best.parents))
            hill_climb(self.scorer_among(problem, self.is_candidate), self._graph, incumbent)
        if not only_sketches and not self._is_searched:
            self._search_in_rounds(problem, incumbent, plan)
            self._is_searched = True
        self._graph = incumbent.best.parents
        is_spent, self._max_work = self.known.work >= self._max_work, math.inf
        ending = Ending.BUDGET_SPENT if is_spent else Ending.CANDIDATES_SEARCHED
        return incumbent.outcome(Ending.SKETCHED if only_sketches else ending)

    @property
    def _has_few_variables(self) -> bool:
        return len(self.is_candidate) <= guided.MAX_VARIABLES

    def _start(self, problem: Problem, incumbent: Incumbent, plan: Plan) -> None:
        sketches = Incumbent("order", problem.constraints.required)
        sketcher = self._stand_ins[min(SKETCH_LEVEL, len(self._stand_ins) - 1)]
        if self._has_few_variables or self.refines_tables:
            hill_climb(sketcher, sketches.best.parents, sketches)
        else:
            _search_orders(sketcher, sketches, plan.seed, plan.effort * STAND_IN_EFFORT)
        is_edge = edge_matrix(sketches.best.parents) | edge_matrix(incumbent.best.parents)
        self.is_candidate = both_ways(is_edge)
        _offer_start_and_sketch(
            self.scorer_among(problem, self.is_candidate), incumbent, sketches.best
        )

    def _search_few_variables(self, problem: Problem, incumbent: Incumbent, plan: Plan) -> Outcome:
        scorer = problem.scorer(self._monitor, 1)  # beside fits, compiled counting saves little
        guided.GuidedSearch(scorer, self.known.guide, incumbent, plan.effort).run()
        hill_climb(scorer, incumbent.best.parents, incumbent)
        self.known.work += scorer.work
        return incumbent.outcome(Ending.CANDIDATES_SEARCHED)

    def _search_in_rounds(self, problem: Problem, incumbent: Incumbent, plan: Plan) -> None:
        for _ in range(MAX_ROUNDS):
            if self.known.work < fits_budget(self.known.guide, plan):
                scorer = self.scorer_among(problem, self.is_candidate)
                _search_orders(scorer, incumbent, plan.seed, plan.effort * ROUND_EFFORT)
            is_proposed = self._stand_in_gains(incumbent.best.parents) > 0
            if len(is_proposed) > MAX_NARROW:
                scorer = self.scorer_among(problem, self.is_candidate | is_proposed)
                hill_climb(scorer, incumbent.best.parents, incumbent)
                is_proposed = edge_matrix(incumbent.best.parents)
            if problem.data.shapes:  # a pair may help only together, which no climb would find
                is_proposed |= self._found_in_residuals(problem, incumbent.best.parents)
            is_new = is_proposed & ~self.is_candidate
            if not is_new.any():
                break
            self.is_candidate |= both_ways(is_new)

    def _found_in_residuals(self, problem: Problem, graph: Sequence[Parents]) -> np.ndarray:
        """The screen's proposals, but for those that a fit shows to lose clearly."""
        is_found = np.zeros_like(self.is_candidate)
        if self.known.work >= self._max_work:
            return is_found
        screen = self._screen
        by_child = self._monitor.map(lambda family: screen.proposals(*family), enumerate(graph))
        trials = [
            (child, added)
            for child, proposals in enumerate(by_child)
            for added in proposals
            if not self.is_candidate[child, added].all()
        ]
        if not trials:  # a scorer of tables would pack the rows for nothing
            return is_found
        scorer = self.scorer_among(problem, problem.constraints.allowed)
        own = scorer.scores_of(list(enumerate(graph)))
        families = [(child, tuple(sorted({*graph[child], *added}))) for child, added in trials]
        for (child, added), score in zip(trials, scorer.scores_of(families), strict=True):
            is_found[child, added] |= score > own[child] - TRUE_MARGIN
        return is_found

    def _stand_in_gains(self, graph: Sequence[Parents]) -> np.ndarray:
        return np.asarray(np.max([allowed_toggle_gains(s, graph) for s in self._stand_ins], axis=0))

    def scorer_among(self, problem: Problem, is_candidate: np.ndarray) -> Scorer:
        return problem.priced(self._sharing(problem, is_candidate, 0.0))

    def _sharing(self, problem: Problem, is_candidate: np.ndarray, max_doubt: float) -> Scorer:
        narrowed = problem.constraints.among(is_candidate)
        is_narrow = len(is_candidate) <= MAX_NARROW
        n_families = np.exp2(narrowed.optional.sum(axis=1)).sum() if is_narrow else math.inf
        among = replace(self.problem, constraints=narrowed).scorer(self._monitor, n_families)
        return SharingScorer(among, self.known, problem.edge_prices, max_doubt, self._max_work)

    def scorer_around(self, problem: Problem, graph: Sequence[Parents]) -> Scorer:
        """For a sampler, without prices: among the pairs that a graph nearly as good may join.

        To turn an edge round, one of its ends must take on the other's parents.
        """
        is_edge = edge_matrix(graph).astype(np.float32)
        has_a_turn = (is_edge @ is_edge + is_edge.T @ is_edge) > 0
        is_near = self._stand_in_gains(graph) > -STAND_IN_MARGIN
        scorer = self.scorer_among(problem, problem.constraints.allowed)
        if sum(itertools.starmap(scorer.neighbours_cost, enumerate(graph))) < MAX_SCREENING_WORK:
            is_near |= allowed_toggle_gains(scorer, graph) > -TRUE_MARGIN
        is_candidate = both_ways(self.is_candidate | (is_edge > 0) | has_a_turn | is_near)
        return self._sharing(problem, is_candidate | (len(graph) <= MAX_NARROW), SAMPLER_DOUBT)


def fits_budget(scorer: Scorer, plan: Plan) -> float:
    """Once the fits have taken this much work, the rounds only climb, or stop."""
    return plan.effort * (LEAST_BUDGET + default_budget(scorer))


def _search_orders(scorer: Scorer, incumbent: Incumbent, seed: int, effort: float) -> None:
    """A small job tries them all, and so never waits for the annealing to be compiled."""
    hill_climb(scorer, incumbent.best.parents, incumbent)
    if scorer.is_small and (listing := plan_exact(scorer, QUICK_WORK)):
        incumbent.offer("order", *best_graph(listing.scored_by(scorer), scorer.monitor))
    else:
        OrderSearch(scorer, incumbent, seed=seed, effort=effort).run()


def _offer_start_and_sketch(scorer: Scorer, incumbent: Incumbent, sketch: Candidate) -> None:
    """A family of the sketch that has no true score keeps only its required parents."""
    start = incumbent.best.parents
    required = scorer.constraints.required
    if list(start) != required:
        hill_climb(scorer, start, incumbent)
    scores = scorer.scores_of(list(enumerate(sketch.parents)))
    families = zip(sketch.parents, required, np.isfinite(scores), strict=True)
    hill_climb(
        scorer, [full if has_score else bare for full, bare, has_score in families], incumbent
    )
