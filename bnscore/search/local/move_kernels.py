"""The kernels behind `Moves`: they find the best legal move, and track which node reaches which.

A move is a pair (child, other), as `moves` defines it. Its *rank* is its gain rounded to a grid, so
that moves which differ only by rounding are tied. Each child keeps an upper bound on the ranks of
its moves, so that most children need not be scanned again after a move.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel

STALE = math.inf  # the bound of a child whose moves must be scanned again


class MoveGains(NamedTuple):
    """A DAG, and the scores from which the gain of each move follows."""

    rows: np.ndarray  # [child, other]: as `Scorer.neighbours` gives them
    is_edge: np.ndarray  # [parent, child]
    reaches: np.ndarray  # [node, other]: whether the other is the node or a descendant of it
    order: np.ndarray  # topological
    spare_order: np.ndarray  # workspace
    is_barred: np.ndarray  # [child, other]
    bounds: np.ndarray  # [child]: no legal move in its row has a higher rank
    precedence: np.ndarray  # [child]: added to the ranks in its row; below 1, it decides only ties

    @classmethod
    def without_edges(cls, rows: np.ndarray, precedence: np.ndarray) -> MoveGains:
        n = len(rows)
        return cls(
            rows=rows,
            is_edge=np.zeros((n, n), bool),
            reaches=np.eye(n, dtype=bool),
            order=np.arange(n),
            spare_order=np.arange(n),
            is_barred=np.zeros((n, n), bool),
            bounds=np.full(n, STALE),
            precedence=precedence,
        )


@kernel
def best_move(gains: MoveGains, min_gain: float, grid: float) -> tuple[int, int]:
    """The legal move of the highest rank among those that gain more than `min_gain`, or (−1, −1).

    It scans the child with the highest bound and tightens that bound, until a bound is attained.
    """
    bounds = gains.bounds
    while True:
        child = -1
        bound = -math.inf
        for node in range(len(bounds)):
            if bounds[node] > bound:
                child = node
                bound = bounds[node]
        if child < 0:
            return -1, -1

        best_other = -1
        best_rank = -math.inf
        best_gain = min_gain
        for other in range(len(bounds)):
            move_gain = gain(gains, child, other)
            if move_gain > best_gain:
                rank = np.rint(move_gain / grid)
                if rank > best_rank and is_legal(gains, child, other):
                    best_other = other
                    best_rank = rank
                    best_gain = move_gain
        best_rank += gains.precedence[child]
        if best_rank == bound:
            return child, best_other
        bounds[child] = best_rank


@helper
def gain(gains: MoveGains, child: int, other: int) -> float:
    """The change in the graph's score. A reversal changes both families."""
    rows = gains.rows
    change: float = rows[child, other] - rows[child, child]
    if gains.is_edge[child, other]:
        change += rows[other, child] - rows[other, other]
    return change


@helper
def is_legal(gains: MoveGains, child: int, other: int) -> bool:
    """Whether the move is not barred, and closes no cycle."""
    if gains.is_barred[child, other]:
        return False
    if not gains.is_edge[child, other]:
        return not gains.reaches[child, other]
    for between in range(len(gains.order)):  # a reversal needs there to be no second path
        if gains.is_edge[child, between] and between != other and gains.reaches[between, other]:
            return False
    return True


@kernel
def toggle(gains: MoveGains, child: int, parent: int) -> None:
    """Add or delete an edge. The child's row must already be its new one."""
    gains.is_edge[parent, child] = not gains.is_edge[parent, child]
    for node in range(len(gains.order)):  # a parent's row holds the reversal of its edge
        if node in (child, parent) or gains.is_edge[node, child]:
            gains.bounds[node] = STALE
    if not gains.is_edge[parent, child]:
        _retrace_ancestors(gains, parent)
    elif not gains.reaches[parent, child]:
        _put_last(gains, child)
        for node in range(len(gains.order)):
            if gains.reaches[node, parent] and not gains.reaches[node, child]:
                _add_descendants(gains.reaches, node, child)


@helper
def _put_last(gains: MoveGains, node: int) -> None:
    """Move a node and its descendants to the end of the order."""
    order = gains.order
    n_kept = 0
    n_moved = 0
    for position in range(len(order)):
        other = order[position]
        if gains.reaches[node, other]:
            gains.spare_order[n_moved] = other
            n_moved += 1
        else:
            order[n_kept] = other
            n_kept += 1
    for position in range(n_moved):
        order[n_kept + position] = gains.spare_order[position]


@helper
def _retrace_ancestors(gains: MoveGains, lowest: int) -> None:
    """Recompute what a node and its ancestors reach, children first, after it has lost a child.

    Some of their moves may have become legal, so their bounds go stale.
    """
    n = len(gains.order)
    for position in range(n - 1, -1, -1):
        node = gains.order[position]
        if gains.reaches[node, lowest]:
            gains.bounds[node] = STALE
            for other in range(n):
                gains.reaches[node, other] = other == node
            for other in range(n):
                if gains.is_edge[node, other]:
                    _add_descendants(gains.reaches, node, other)


@helper
def _add_descendants(reaches: np.ndarray, node: int, descendant: int) -> None:
    """Let a node reach all that one of its descendants reaches."""
    node_row = reaches[node]
    descendant_row = reaches[descendant]
    for other in range(len(node_row)):
        node_row[other] |= descendant_row[other]
