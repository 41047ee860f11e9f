"""The kernels behind `Moves`: which node reaches which, and the best legal move."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel

STALE = math.inf


class MoveGains(NamedTuple):
    rows: np.ndarray  # [child, other]: as `Scorer.neighbours` gives them
    is_edge: np.ndarray  # [parent, child]
    reaches: np.ndarray  # [node, itself or a descendant]
    order: np.ndarray  # of the nodes, each after its parents
    spare: np.ndarray  # room for an order
    is_barred: np.ndarray  # [child, other]
    bounds: np.ndarray  # [child]: no legal move in its row has a higher rank
    precedence: np.ndarray  # [child]: added to the ranks in its row; below 1, it decides only ties

    @classmethod
    def without_edges(cls, rows: np.ndarray, precedence: np.ndarray) -> MoveGains:
        n = len(rows)
        is_edge, is_barred = np.zeros((2, n, n), bool)
        order, reaches = np.arange(n), np.eye(n, dtype=bool)
        bounds = np.full(n, STALE)
        return cls(rows, is_edge, reaches, order, order.copy(), is_barred, bounds, precedence)


@kernel
def best_move(board: MoveGains, least_gain: float, grid: float) -> tuple[int, int]:
    """The legal move of the highest rank, or (−1, −1). A rank is a gain in whole steps of `grid`.

    Only the row with the highest bound is looked at, until a bound proves true.
    """
    bounds = board.bounds
    while True:
        child, bound = -1, -math.inf
        for other in range(len(bounds)):
            if bounds[other] > bound:
                child, bound = other, bounds[other]
        if child < 0:
            return -1, -1
        best, rank, floor = -1, -math.inf, least_gain
        for other in range(len(bounds)):
            found = gain(board, child, other)
            if found > floor and np.rint(found / grid) > rank and is_legal(board, child, other):
                best, rank, floor = other, np.rint(found / grid), found
        rank += board.precedence[child]
        if rank == bound:
            return child, best
        bounds[child] = rank


@helper
def gain(board: MoveGains, child: int, other: int) -> float:
    rows = board.rows
    found: float = rows[child, other] - rows[child, child]
    if board.is_edge[child, other]:
        found += rows[other, child] - rows[other, other]
    return found


@helper
def is_legal(board: MoveGains, child: int, other: int) -> bool:
    """Whether other → child closes no cycle, once any edge child → other is taken away."""
    if board.is_barred[child, other]:
        return False
    if not board.is_edge[child, other]:
        return not board.reaches[child, other]
    for between in range(len(board.order)):
        if board.is_edge[child, between] and between != other and board.reaches[between, other]:
            return False
    return True


@kernel
def toggle(board: MoveGains, child: int, parent: int) -> None:
    """Add or delete an edge. The child's row must be its new one."""
    board.is_edge[parent, child] = not board.is_edge[parent, child]
    for node in range(len(board.order)):  # a parent's row holds the reversal of its edge
        if node in (child, parent) or board.is_edge[node, child]:
            board.bounds[node] = STALE
    if not board.is_edge[parent, child]:
        _retrace_ancestors(board, parent)
    elif not board.reaches[parent, child]:
        _put_last(board, child)
        for node in range(len(board.order)):
            if board.reaches[node, parent] and not board.reaches[node, child]:
                _inherit(board.reaches, node, child)


@helper
def _put_last(board: MoveGains, node: int) -> None:
    """Move a node and its descendants to the end of the order."""
    order, n_kept, n_moved = board.order, 0, 0
    for at in range(len(order)):
        other = order[at]
        order[n_kept] = board.spare[n_moved] = other
        n_moved += int(board.reaches[node, other])
        n_kept = at + 1 - n_moved
    for at in range(n_moved):
        order[n_kept + at] = board.spare[at]


@helper
def _retrace_ancestors(board: MoveGains, lowest: int) -> None:
    """Find anew what a node and its ancestors reach, children first. It may free their moves."""
    n = len(board.order)
    for at in range(n - 1, -1, -1):
        node = board.order[at]
        if board.reaches[node, lowest]:
            board.bounds[node] = STALE
            for other in range(n):
                board.reaches[node, other] = other == node
            for other in range(n):
                if board.is_edge[node, other]:
                    _inherit(board.reaches, node, other)


@helper
def _inherit(reaches: np.ndarray, node: int, below: int) -> None:
    own, theirs = reaches[node], reaches[below]
    for other in range(len(own)):
        own[other] |= theirs[other]
