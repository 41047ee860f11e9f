"""Searching in turns with what a score leaves open: its ess, or the gaps in its rows."""

from __future__ import annotations

import contextlib
from dataclasses import replace

import numpy as np

from bnscore.core.running.monitor import TimeUp
from bnscore.data.encoded import Encoded
from bnscore.fitting.resolve import fit_of
from bnscore.graph.constraints import graph_of
from bnscore.inference.elimination_plan import TooLarge
from bnscore.learning.problem import Problem
from bnscore.learning.search_run import Graph, Run
from bnscore.scores.base import Score
from bnscore.scores.ess import is_auto, with_ess
from bnscore.scores.laplace import Laplace
from bnscore.scores.penalised import AIC
from bnscore.search.incumbent import Ending, Incumbent, Outcome
from bnscore.search.methods import Plan

MAX_TURNS = 8
FIRST_ESS = (1.0, 10.0, 100.0)  # a sparse graph bears out a small ess, and a dense one a large
RICH_TURNS, EFFORT_PER_TURN = 3, 0.3  # of structural EM


def solve(problem: Problem, run: Run, start: Graph) -> tuple[Problem, Outcome]:
    """The problem comes back with the ess that was chosen, if one was."""
    if not problem.data.has_gaps and not is_auto(problem.score):
        return problem, run.search(problem, start)
    turns = StructuralEM(problem, replace(run, repeats=run.repeats * MAX_TURNS // 2), start)
    take_turns = turns.fill_and_search if problem.data.has_gaps else turns.choose_ess
    try:
        take_turns()
        ending = Ending.TURNS_ENDED
    except TimeUp:
        ending = Ending.TIME_UP
    except KeyboardInterrupt:
        if not turns.judge.trace:
            raise
        ending = Ending.INTERRUPTED
    return problem._replace(score=turns.score), turns.judge.outcome(ending)


class StructuralEM:
    """Each turn searches a simpler problem. What it finds is judged by the real one."""

    def __init__(self, problem: Problem, run: Run, start: Graph) -> None:
        self._problem, self._run = problem._replace(data=problem.data.distinct()), run
        self._random = np.random.default_rng(run.plan.seed)
        self.judge = Incumbent(run.plan.search, start)
        self.score = with_ess(problem.score, 1) if is_auto(problem.score) else problem.score

    def choose_ess(self) -> None:
        """Search, let the graph choose its ess, and search again, until the graph stays."""
        (data, score, _), start = self._problem, self.judge.best.parents
        for ess in FIRST_ESS:
            self._take(data, with_ess(score, ess), start, self._run)
        for _ in range(MAX_TURNS):
            if not self._take(data, self.score, self.judge.best.parents, self._run):
                return

    def fill_and_search(self) -> None:
        """Structural EM (Friedman, 1998).

        Filled cells echo the graph that filled them, and so hide the edges that it lacks. The first
        turns therefore fill them from a graph with too many edges, as AIC gives.
        """
        plan, is_rich = self._run.plan, not self._problem.data.hidden
        filled = self._filled(self.judge.best.parents)
        filled = self._enriched(filled) if is_rich else filled
        for turn in range(MAX_TURNS):
            filled = self._enriched(filled) if is_rich and turn < RICH_TURNS else filled
            seed, effort = int(self._random.integers(2**32)), plan.effort * EFFORT_PER_TURN
            run = replace(self._run, plan=replace(plan, seed=seed, effort=effort))
            is_better = self._take(filled, self.score, self.judge.best.parents, run)
            if not is_better and turn >= RICH_TURNS:
                return
            filled = self._filled(self.judge.best.parents)

    def _enriched(self, filled: Encoded) -> Encoded:
        rich = Problem(filled, AIC(), self._problem.constraints)
        found = replace(self._run, plan=Plan("hc")).search(rich, self.judge.best.parents)
        _raise_if_cut_short(found)
        with contextlib.suppress(TooLarge):  # then the sparser graph's filling has to do
            return self._filled(found.best.parents)
        return filled

    def _filled(self, parents: Graph) -> Encoded:
        self._run.monitor.report("Filling the gaps")
        fit = fit_of(self._problem.data, graph_of(parents, self._problem.data.names), is_rough=True)
        return fit.filled(self._random)

    def _take(self, data: Encoded, score: Score, start: Graph, run: Run) -> bool:
        """Whether the turn found a better graph."""
        real, asked, limits = self._problem
        found = run.search(Problem(data, score, limits), start)
        graph = graph_of(found.best.parents, real.names)
        fit = fit_of(real, graph, is_rough=True)
        own = fit.tuned(asked)
        # Laplace's own term is costly, and one graph on the way may have none.
        tally = fit.tally(own.prior if real.has_gaps and isinstance(own, Laplace) else own)
        is_better = self.judge.offer(found.search, found.best.parents, tally.families, tally.total)
        if is_better:
            self.judge.search, self.score = found.search, own
        _raise_if_cut_short(found)
        return is_better


def _raise_if_cut_short(found: Outcome) -> None:
    if found.is_cut_short:
        raise TimeUp if found.ending is Ending.TIME_UP else KeyboardInterrupt
