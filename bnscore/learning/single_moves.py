"""The changes of one edge to a graph: which are allowed, and what each gains.

Every array here is [move, child, parent], with the moves ADD, REMOVE and REVERSE.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnscore.core.running.monitor import Monitor
from bnscore.fitting.graph_fit import GraphFit
from bnscore.graph.constraints import Constraints, Parents, parent_numbers
from bnscore.graph.dag import DAG
from bnscore.graph.knowledge import Knowledge
from bnscore.inference.elimination_plan import TooLarge
from bnscore.learning.problem import NO_FORM, Problem
from bnscore.missing.lost_information import NoCurvature
from bnscore.search.crossover import topological_order

MOVES = ("add", "remove", "reverse")
ADD, REMOVE, REVERSE = range(3)
MAX_REFITS = 30  # with gaps, of additions and of reversals: each takes a run of EM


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


def gains_on_complete_rows(
    problem: Problem, graph: Sequence[Parents], monitor: Monitor
) -> np.ndarray:
    """The gain of every move, whatever the user's constraints."""
    data = problem.data
    impossible = {NO_FORM: ~problem.model.possible_edges(data)}
    unconstrained = Constraints.build(data.names, Knowledge(), (), impossible)
    scorer = replace(problem, constraints=unconstrained).scorer(monitor, len(graph) ** 2)
    rows = np.array(scorer.neighbours(list(enumerate(graph))))
    toggles = rows - rows.diagonal()[:, None]
    return np.array([toggles, toggles, toggles + toggles.T])


def gains_with_gaps(
    problem: Problem, fit: GraphFit, is_allowed: np.ndarray, monitor: Monitor
) -> np.ndarray:
    """The gains of every removal, and of the other moves that look best on a filled-in table.

    The rest are NaN.
    """
    names = fit.data.names
    graph = parent_numbers(fit.graph, names)
    filled = replace(problem, data=fit.filled(np.random.default_rng(0)))
    guesses = gains_on_complete_rows(filled, graph, monitor)
    moves = [(REMOVE, *edge) for edge in np.argwhere(edge_matrix(graph))]
    for move in (ADD, REVERSE):
        best = np.argsort(-guesses[move][is_allowed[move]], kind="stable")[:MAX_REFITS]
        moves += [(move, *edge) for edge in np.argwhere(is_allowed[move])[best]]

    gains = np.full(is_allowed.shape, np.nan)
    before = fit.score_parts(problem.score).total
    for done, (move, child, parent) in enumerate(moves):
        monitor.report("Fitting each change", done / len(moves))
        edge = (names[parent], names[child])
        toggled_edges = {edge, edge[::-1]} if move == REVERSE else {edge}
        changed = DAG(set(fit.graph.edges) ^ toggled_edges, names)
        with contextlib.suppress(NoCurvature, TooLarge):  # such a graph has no score
            gains[move, child, parent] = (
                problem.fit(changed).score_parts(problem.score).total - before
            )
    return gains
