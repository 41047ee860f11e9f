"""Searches that move one edge at a time: hill-climbing, tabu search, and random restarts."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.scorer.scorer import Scorer
from bnscore.search.incumbent import Incumbent
from bnscore.search.local.moves import Move, Moves, Ties

# A longer memory crosses wider plateaus of equivalent graphs, and more patience deeper valleys;
# both cost moves. Measure them by the scores of `search="tabu"` on the tables of the benchmarks.
TABU_MEMORY = 100  # graphs
TABU_PATIENCE = 100  # moves without a new best graph, at an effort of 1
# The share of a restart's changes that reverse an edge. The rest delete one, which the climb more
# often undoes.
REVERSAL_SHARE = 0.7

# Tabu search knows a graph by the edges in which it differs from the top of the climb.
Changes = frozenset[Move]


def hill_climb(
    scorer: Scorer, start: Sequence[Parents], incumbent: Incumbent, ties: Ties = None
) -> None:
    """Make the best move until none improves the score."""
    _climb(Moves(scorer, start, ties), scorer, incumbent)


def _climb(moves: Moves, scorer: Scorer, incumbent: Incumbent) -> None:
    incumbent.offer("hc", moves.parents, moves.scores, moves.total)
    while move := moves.best():
        moves.make(move)
        incumbent.offer("hc", moves.parents, moves.scores, moves.total)
        scorer.monitor.report("Hill-climbing")


def tabu_search(
    scorer: Scorer,
    start: Sequence[Parents],
    incumbent: Incumbent,
    *,
    effort: float,
    ties: Ties = None,
) -> None:
    """From the top of a climb, make the best move, even downhill, that revisits no recent graph."""
    moves = Moves(scorer, start, ties)
    _climb(moves, scorer, incumbent)
    moves.allow_losses()
    changes: Changes = frozenset()
    recent = deque([changes], TABU_MEMORY)
    peak = moves.total
    moves_since_peak = 0
    # A new peak is always followed to its top, however little the patience.
    while moves_since_peak < max(1, TABU_PATIENCE * effort):
        move = _best_move_not_tabu(moves, changes, recent)
        if move is None:
            return
        changes = changes.symmetric_difference(moves.toggles(move))
        recent.append(changes)
        moves.make(move)
        if moves.total > peak + moves.tolerance:
            peak = moves.total
            moves_since_peak = 0
        else:
            moves_since_peak += 1
        incumbent.offer("tabu", moves.parents, moves.scores, moves.total)
        scorer.monitor.report("Tabu search")


def _best_move_not_tabu(moves: Moves, changes: Changes, recent: deque[Changes]) -> Move | None:
    """The best move that leads to none of the recent graphs."""
    barred = []
    while move := moves.best():
        if changes.symmetric_difference(moves.toggles(move)) not in recent:
            break
        moves.set_barred(move, True)
        barred.append(move)
    for tabu_move in barred:
        moves.set_barred(tabu_move, False)
    return move


def restart_points(
    scorer: Scorer, incumbent: Incumbent, restarts: int, seed: int
) -> Iterator[Sequence[Parents]]:
    """Yield the incumbent's graph, and then random perturbations of the best graph so far."""
    yield incumbent.best.parents
    random = np.random.default_rng(seed)
    for _ in range(restarts):
        yield _perturbed(Moves(scorer, incumbent.best.parents), random)


def _perturbed(moves: Moves, random: np.random.Generator) -> list[Parents]:
    """Delete or reverse some edges. The climb would undo a random addition at once."""
    edges = [(parent, child) for child, parents in enumerate(moves.parents) for parent in parents]
    count = random.integers(1, len(edges) // 2 + 2)
    for index in random.permutation(len(edges))[:count]:
        parent, child = edges[index]
        reversal = (parent, child)
        deletion = (child, parent)
        if random.random() < REVERSAL_SHARE and moves.is_allowed(reversal):
            moves.make(reversal)
        elif moves.is_allowed(deletion):
            moves.make(deletion)
    return moves.parents
