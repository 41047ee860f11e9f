"""`Moves`: the state of a local search. After a move, only the changed families are scored anew."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.jit import Stopgap
from bnscore.evidence.ties import TOLERANCES_PER_STEP, tolerance
from bnscore.graph.constraints import Parents
from bnscore.scorer.scorer import Scorer, toggled
from bnscore.search.local import move_kernels

# A move is a pair (child, other). It deletes the edge other → child if there is one, reverses the
# edge child → other if there is one, and otherwise adds other → child.
Move = tuple[int, int]
# A generator breaks ties between equal moves at random. Without one, they go by the names.
Ties = np.random.Generator | None

_STOPGAP = Stopgap(move_kernels.best_move, move_kernels.toggle, seconds=1.0)


class Moves:
    """A DAG, with the gain of every single move from it kept up to date."""

    def __init__(self, scorer: Scorer, start: Sequence[Parents], ties: Ties = None) -> None:
        rows = np.array(scorer.neighbours(list(enumerate(start))))
        self.parents = list(start)
        self.scores: list[float] = rows.diagonal().tolist()
        self.total = math.fsum(self.scores)
        if not math.isfinite(self.total):
            raise BnscoreError(
                "The score rules out the graph that the search starts from. Give another start."
            )
        self.tolerance = tolerance(self.total)
        self._scorer = scorer
        self._min_gain = 2 * self.tolerance
        precedence = ties.random(len(rows)) if ties else np.zeros(len(rows))
        self._gains = move_kernels.MoveGains.without_edges(rows, precedence)
        self._best_move = _STOPGAP.for_job(
            move_kernels.best_move, self._gains, 0.0, 0.0, is_small=scorer.is_small
        )
        self._toggle = _STOPGAP.for_job(
            move_kernels.toggle, self._gains, 0, 0, is_small=scorer.is_small
        )
        for child, parents in enumerate(start):
            for parent in parents:
                self._toggle(self._gains, child, parent)

    def best(self) -> Move | None:
        """The legal move that gains most, if any gains."""
        grid = TOLERANCES_PER_STEP * self.tolerance
        move = self._best_move(self._gains, self._min_gain, grid)
        return move if move[0] >= 0 else None

    def allow_losses(self) -> None:
        """From now on, `best` may offer a move downhill."""
        self._min_gain = -math.inf
        self._gains.bounds[:] = move_kernels.STALE

    def is_allowed(self, move: Move) -> bool:
        """Whether the move keeps the constraints, and the graph acyclic."""
        keeps_constraints = move_kernels.gain(self._gains, *move) > -math.inf
        return keeps_constraints and move_kernels.is_legal(self._gains, *move)

    def toggles(self, move: Move) -> list[Move]:
        """The pairs of child and parent that the move switches off or on, in that order."""
        child, other = move
        return [(other, child), move] if child in self.parents[other] else [move]

    def set_barred(self, move: Move, is_barred: bool) -> None:
        """Bar a move, so that `best` passes over it, or lift the bar."""
        self._gains.is_barred[move] = is_barred
        self._gains.bounds[move[0]] = move_kernels.STALE

    def make(self, move: Move) -> None:
        gain = 0.0
        for child, parent in self.toggles(move):
            parents = toggled(self.parents[child], parent)
            (row,) = self._scorer.neighbours([(child, parents)])
            score = row.item(child)
            gain += score - self.scores[child]
            self.parents[child] = parents
            self.scores[child] = score
            self._gains.rows[child] = row
            self._toggle(self._gains, child, parent)
        self.total += gain
