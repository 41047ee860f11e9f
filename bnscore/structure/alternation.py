"""`Alternation`: a series of searches of simpler problems, each judged by the real one.

A search needs a score that is a sum over families. With gaps, or with an ess that is chosen for the
whole graph, the real score is not. So a search gets filled-in rows, or a fixed ess, in its place.
"""

from __future__ import annotations

import math
from dataclasses import replace

from bnscore.data.encoded import Encoded
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.missing.em_fit import check_enough_complete_rows
from bnscore.graph.constraints import graph_of
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.nodes.form import NoMaximum
from bnscore.scores.base import Score
from bnscore.scores.ess import with_provisional_ess
from bnscore.scores.laplace import Laplace
from bnscore.search.incumbent import Incumbent, Outcome
from bnscore.structure.problem import Problem
from bnscore.structure.strategy import Graph, Run, raise_if_cut_short

MAX_ITERATIONS = 8
CLEAR_ERRORS = 2  # the standard errors by which a sampled score must fall, to reject a graph


class Alternation:
    """`incumbent` has the best graph so far, and `score` has the ess that goes with it."""

    def __init__(self, problem: Problem, search: str, start: Graph) -> None:
        self.problem = replace(problem, data=problem.data.distinct())
        self.incumbent = Incumbent(search, start)
        self.score = with_provisional_ess(problem.score)
        self.best_fit = self.rough_fit(start)
        self.why_skipped: list[str] = []  # for each graph that was offered, and had no score

    @property
    def best(self) -> Graph:
        return self.incumbent.best.parents

    def rough_fit(self, graph: Graph) -> GraphFit:
        return self.problem.fit(graph_of(graph, self.problem.data.names), is_rough=True)

    def search(self, data: Encoded, score: Score, start: Graph, run: Run) -> bool:
        """Search under a stand-in for the data or the score. Say if that gave a better graph."""
        outcome = run.search(replace(self.problem, data=data, score=score), start)
        is_better = self.offer(outcome.search, outcome.best.parents)
        if is_better or self.incumbent.search == "auto":
            self.incumbent.search = outcome.search
        raise_if_cut_short(outcome)
        return is_better

    def score_the_start(self) -> None:
        self._judge(self.incumbent.search, self.best, self.best_fit)

    def adopt(self, outcome: Outcome) -> bool:
        """Take a graph without the cost of its real score, unless it can have none."""
        fit = self.rough_fit(outcome.best.parents)
        try:
            check_enough_complete_rows(fit)
        except NoMaximum:
            return False
        self.incumbent.restart(outcome.search, outcome.best.parents)
        self.best_fit = fit
        raise_if_cut_short(outcome)
        return True

    def offer(self, search: str, graph: Graph, *, has_benefit_of_doubt: bool = False) -> bool:
        """Keep the graph if the real score prefers it, and say so.

        A graph that `has_benefit_of_doubt` is kept unless a sampled score clearly rejects it.
        """
        if not self.incumbent.trace and self.problem.data.has_gaps:
            if tuple(graph) == tuple(self.best):
                return False
            self.score_the_start()
        if self.incumbent.trace and tuple(graph) == tuple(self.best):
            return False
        fit = self.rough_fit(graph)
        try:
            check_enough_complete_rows(fit)
            return self._judge(search, graph, fit, has_benefit_of_doubt=has_benefit_of_doubt)
        except (NoMaximum, TooLarge) as error:
            self.why_skipped.append(str(error))
            return False

    def _judge(
        self, search: str, graph: Graph, fit: GraphFit, *, has_benefit_of_doubt: bool = False
    ) -> bool:
        score = fit.tuned(self.problem.score)
        # With gaps, Laplace's own term is costly, and a graph on the way may have none.
        is_costly = fit.data.has_gaps and isinstance(score, Laplace)
        parts = fit.score_parts(fit.traits(score).prior if is_costly else score)
        doubt = math.inf if fit.data.lagged else CLEAR_ERRORS * parts.error
        slack = doubt if has_benefit_of_doubt else 0.0
        total = parts.total - self.problem.price_of(graph)
        is_better = self.incumbent.offer(search, graph, parts.families, total, slack)
        if is_better:
            self.score = score
            self.best_fit = fit
        return is_better
