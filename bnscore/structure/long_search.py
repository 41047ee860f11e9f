"""The default search of a long table, where each fit is dear and even a slight misfit significant.

The graph is that of a sample. All the rows then only climb from it: they add the edges that were
too weak for the sample to show, and judge those of which it was not sure.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bnscore.graph.constraints import Parents, both_ways
from bnscore.nodes.glm.stand_in_scorer import StandInScorer
from bnscore.scorer.scorer import Scorer
from bnscore.search.incumbent import Candidate, Ending, Incumbent, Outcome
from bnscore.search.local.hill_climbing import hill_climb
from bnscore.search.methods import Plan
from bnscore.structure.problem import Problem
from bnscore.structure.single_moves import allowed_toggle_gains, edge_matrix
from bnscore.structure.staged_search import MAX_ROUNDS, MAX_STAND_IN_LEVEL, StagedSearch

SURE_GAIN = 10.0  # nats, in the sample


class LongSearch(StagedSearch):
    @cached_property
    def _of_sample(self) -> StagedSearch:
        assert self.problem.data.sample is not None
        return StagedSearch(replace(self.problem, data=self.problem.data.sample), self._monitor)

    @property
    def has_started(self) -> bool:
        """Only tables of counts are quick enough to give a first graph of all the rows."""
        return self.problem.model.chooses_on_sample(self.problem.data)

    def run(
        self, problem: Problem, incumbent: Incumbent, plan: Plan, *, only_sketches: bool = False
    ) -> Outcome:
        incumbent.search = "order"
        start = incumbent.best.parents
        if problem.model.chooses_on_sample(problem.data):
            self._monitor.expect(
                "the search", problem.scorer(self._monitor).parent_sets_cost(3 * len(start))
            )
        of_sample = replace(problem, data=self._of_sample.problem.data)
        sketches = Incumbent("order", start)
        try:
            outcome = self._of_sample.run(of_sample, sketches, plan, only_sketches=only_sketches)
        finally:
            incumbent.restart("order", sketches.best.parents)  # in case the time is up
        if only_sketches:
            return outcome
        graph = outcome.best.parents
        is_sure = self._sure_edges(of_sample, graph)
        if list(start) != problem.constraints.required:
            incumbent.offer(
                "order", *Candidate.of(start, problem.scorer(self._monitor, len(start)))
            )
        for _ in range(MAX_ROUNDS):
            is_tried = edge_matrix(graph) | self._proposals(graph)
            self.is_candidate |= both_ways(is_tried)
            climbed = Incumbent("order", graph)
            hill_climb(self._keeping(problem, is_sure, is_tried), graph, climbed)
            incumbent.offer("order", *climbed.best)
            if climbed.best.parents == tuple(graph):
                break
            graph = climbed.best.parents
        return incumbent.outcome(Ending.CANDIDATES_SEARCHED)

    def _sure_edges(self, of_sample: Problem, graph: Sequence[Parents]) -> np.ndarray:
        """Those that the sample would neither remove nor turn. Counts are cheap enough to ask."""
        is_edge = edge_matrix(graph)
        if not self.problem.model.chooses_on_sample(self.problem.data):
            return np.zeros_like(is_edge)
        gains = allowed_toggle_gains(
            self._of_sample.scorer_among(of_sample, both_ways(is_edge)), graph
        )
        return np.asarray(is_edge & (np.maximum(gains, gains + gains.T) < -SURE_GAIN))

    def _proposals(self, graph: Sequence[Parents]) -> np.ndarray:
        """What the stand-in would add even in the sample is its own error, as the search found."""
        of_all, of_sample = (allowed_toggle_gains(scorer, graph) for scorer in self._proposers)
        return np.asarray((of_all > 0) & ~(of_sample > 0))

    @cached_property
    def _proposers(self) -> list[Scorer]:
        problem = self.problem
        level = MAX_STAND_IN_LEVEL - 1 if problem.model.has_curves else 0
        tables = (problem.data, self._of_sample.problem.data)
        return [StandInScorer(rows, level, problem.constraints, self._monitor) for rows in tables]

    def _keeping(self, problem: Problem, is_sure: np.ndarray, is_tried: np.ndarray) -> Scorer:
        limits = problem.constraints
        is_required = is_sure | edge_matrix(limits.required)
        narrowed = replace(
            limits,
            allowed=limits.allowed & both_ways(is_tried) & ~is_required.T,
            required=[tuple(np.flatnonzero(row).tolist()) for row in is_required],
        )
        return replace(problem, constraints=narrowed).scorer(self._monitor)
