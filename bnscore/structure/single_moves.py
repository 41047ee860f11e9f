"""The changes of one edge to a graph: which are allowed, and what each gains.

Every array here is [move, child, parent], with the moves ADD, REMOVE and REVERSE.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnscore.core.running.monitor import Monitor
from bnscore.graph.constraints import Constraints, Parents
from bnscore.graph.knowledge import Knowledge
from bnscore.scorer.scorer import Scorer, toggled
from bnscore.search.crossover import topological_order
from bnscore.structure.problem import NO_FORM, Problem

MOVES = ("add", "remove", "reverse")
ADD, REMOVE, REVERSE = range(3)


class Move(NamedTuple):
    """A reversal names the edge as it stands."""

    kind: int
    child: int
    parent: int


def edge_matrix(graph: Sequence[Parents]) -> np.ndarray:
    """[child, parent]"""
    is_edge = np.zeros((len(graph), len(graph)), bool)
    for child, parents in enumerate(graph):
        is_edge[child, list(parents)] = True
    return is_edge


def allowed_moves(graph: Sequence[Parents], constraints: Constraints) -> np.ndarray:
    """The moves that close no cycle, and break no further constraint."""
    is_edge = edge_matrix(graph)
    is_ancestor = np.zeros_like(is_edge)
    is_ancestor_of_parent = np.zeros_like(is_edge)
    for child in topological_order(graph):
        is_ancestor_of_parent[child] = is_ancestor[list(graph[child])].any(axis=0)
        is_ancestor[child] = is_ancestor_of_parent[child] | is_edge[child]
    has_room = is_edge.sum(axis=1) < constraints.max_parents
    can_gain = constraints.allowed & has_room[:, None]
    can_add = can_gain & ~is_edge & ~is_ancestor.T
    can_remove = is_edge & (constraints.optional | ~constraints.allowed)
    can_reverse = can_remove & can_gain.T & ~is_ancestor_of_parent
    return np.array([can_add, can_remove, can_reverse])


def moved(graph: Sequence[Parents], move: Move) -> list[Parents]:
    changed = list(graph)
    changed[move.child] = toggled(graph[move.child], move.parent)
    if move.kind == REVERSE:
        changed[move.parent] = toggled(graph[move.parent], move.child)
    return changed


def toggle_gains(problem: Problem, graph: Sequence[Parents], monitor: Monitor) -> np.ndarray:
    """[child, parent]: on complete rows, the gain from adding or removing that one parent.

    The user's constraints are set aside.
    """
    data = problem.data
    impossible = {NO_FORM: ~problem.model.possible_edges(data)}
    unconstrained = Constraints.build(data.names, Knowledge(), (), impossible)
    scorer = replace(problem, constraints=unconstrained).scorer(monitor, len(graph) ** 2)
    return allowed_toggle_gains(scorer, graph)


def allowed_toggle_gains(scorer: Scorer, graph: Sequence[Parents]) -> np.ndarray:
    """The same, with −∞ for what the scorer's constraints rule out."""
    rows = np.array(scorer.neighbours(list(enumerate(graph))))
    with np.errstate(invalid="ignore"):  # a family without a score has NaN for its gains
        return np.asarray(rows - rows.diagonal()[:, None])


def move_gains(toggles: np.ndarray) -> np.ndarray:
    """A reversal toggles a parent at each end of its edge."""
    return np.array([toggles, toggles, toggles + toggles.T])
