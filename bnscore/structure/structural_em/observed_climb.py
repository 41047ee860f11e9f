"""The last word of structural EM: hill-climbing on the score of the observed rows.

A search that takes filled cells for real ones finds the edges that filled them, and misses those
that its filling lacks. So each promising change of one edge is fitted by EM, until none helps.

A sampled score is too noisy for a close call. There a change must first gain on the rows that show
the whole family. An edge that fails on those goes, unless the fit clearly wants it. In a series
those rows alone decide, since EM knows nothing of how the earlier steps go together.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from bnscore.core.running.monitor import Monitor
from bnscore.structure.alternation import Alternation
from bnscore.structure.problem import Problem
from bnscore.structure.single_moves import REMOVE, REVERSE, Move, allowed_moves, moved
from bnscore.structure.strategy import Graph
from bnscore.structure.structural_em.available_case_gains import AvailableCases
from bnscore.structure.structural_em.gain_estimates import GainEstimates

MARGIN = 2.0  # a change is fitted if its estimated gain is above minus this many nats


def climb_on_observed_rows(
    alternation: Alternation, monitor: Monitor, filled: Problem | None, *, is_tree: bool
) -> None:
    """`filled` has any table whose gaps were drawn. In a tree, a variable keeps to one parent
    beyond its required ones."""
    problem = replace(alternation.problem, score=alternation.score)
    data = problem.data
    goes_by_cases = not data.hidden and (
        bool(data.lagged) or not problem.model.has_exact_e_step(data)
    )
    estimates = (
        AvailableCases(problem, monitor, filled)
        if goes_by_cases
        else GainEstimates(problem, monitor)
    )
    least_gain = 0 if goes_by_cases else -MARGIN
    tried: set[Hashable] = set()

    def take_a_step() -> bool:
        graph = alternation.best
        gains = (
            estimates.around(graph)
            if isinstance(estimates, AvailableCases)
            else estimates.around(alternation.best_fit)
        )
        is_promising = allowed_moves(graph, problem.constraints) & (gains > least_gain)
        best_first = np.argsort(-gains[is_promising].round(6), kind="stable")
        for move in map(Move._make, np.argwhere(is_promising)[best_first].tolist()):
            if is_tree and not _is_tree(moved(graph, move), problem.constraints.required):
                continue
            key = (move, _surroundings(graph, move))
            if key in tried or (problem.score.is_equivalent and _keeps_the_class(graph, move)):
                continue
            tried.add(key)
            monitor.report("Checking the observed rows")
            search = alternation.incumbent.search
            is_favoured = goes_by_cases and (move.kind == REMOVE or bool(data.lagged))
            if alternation.offer(search, moved(graph, move), has_benefit_of_doubt=is_favoured):
                return True
        return False

    def take_several_at_once() -> bool:
        if is_tree or not isinstance(estimates, AvailableCases):
            return False
        for graph in estimates.after_turning(alternation.best):
            if tuple(graph) not in tried:
                tried.add(tuple(graph))
                if alternation.offer(alternation.incumbent.search, graph):
                    return True
        return False

    while take_a_step() or take_several_at_once():
        pass


def _surroundings(graph: Graph, move: Move) -> Hashable:
    """The families that hold either end of the edge. Until one changes, the move fares alike."""
    ends = {move.child, move.parent}
    return frozenset(
        (child, parents) for child, parents in enumerate(graph) if ends & {child, *parents}
    )


def _is_tree(graph: Graph, required: Graph) -> bool:
    return all(len(a) <= len(b) + 1 for a, b in zip(graph, required, strict=True))


def _keeps_the_class(graph: Graph, move: Move) -> bool:
    """Whether it reverses a covered edge, which gives an equivalent graph."""
    return move.kind == REVERSE and {*graph[move.child]} == {*graph[move.parent], move.parent}
