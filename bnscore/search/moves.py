"""A DAG, with the gain of every single move from it kept up to date."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bnscore.errors import BnscoreError
from bnscore.graph.constraints import Parents
from bnscore.scoring.scorer import Scorer, toggled
from bnscore.search.incumbent import tolerance
from bnscore.search.reachability import Reachability

# A move is a pair (child, other). It deletes the edge other → child if there is one, reverses the
# edge child → other if there is one, and otherwise adds other → child.
Move = tuple[int, int]

BARRED = -math.inf


class Moves:
    """Gains are ranked after rounding to a grid, so that a tie goes to the first name.

    A move is checked for a cycle only once it is the best; if it has one, it is barred until a
    deletion may have freed it.
    """

    def __init__(self, scorer: Scorer, start: Sequence[Parents]) -> None:
        n = scorer.n
        self.parents = list(start)
        self._scorer = scorer
        self._graph = Reachability(start)
        self._rows = scorer.neighbours(list(enumerate(start)))
        self.scores = [row.item(child) for child, row in enumerate(self._rows)]
        self.total = math.fsum(self.scores)
        if not math.isfinite(self.total):
            raise BnscoreError(
                "The score rules out the graph that the search starts from. Give another start."
            )
        self.tolerance = tolerance(self.total)
        self._per_step = 1 / (100 * self.tolerance)
        self._ranks = [np.empty(n) for _ in range(n)]
        self._best_ranks = np.empty(n)  # of each row
        self._barred = [0] * n  # of each row, as bits: the moves found to close a cycle
        for child in range(n):
            self.refresh(child)

    def best(self, least_gain: float = -math.inf) -> Move | None:
        """The legal move that gains most, if it gains more than `least_gain`."""
        while True:
            child = int(self._best_ranks.argmax())
            ranks = self._ranks[child]
            move = child, other = child, int(ranks.argmax())
            if ranks.item(other) <= least_gain * self._per_step - 1:  # −∞ too
                return None
            if not self._graph.closes_cycle(child, other):
                if self.gain(move) > least_gain:
                    return move
            elif other in self._graph.children[child]:
                self._barred[child] |= 1 << other
            else:
                self._barred[child] |= (beyond := self._graph.beyond_children(child))
                ranks[self._graph.as_mask(beyond)] = BARRED
            self.bar(move)

    def gain(self, move: Move) -> float:
        child, other = move
        gain = self._rows[child].item(other) - self.scores[child]
        if other in self._graph.children[child]:
            gain += self._rows[other].item(child) - self.scores[other]
        return float(gain)

    def is_allowed(self, move: Move) -> bool:
        """Whether the move keeps the constraints, and the graph acyclic."""
        return self.gain(move) > BARRED and not self._graph.closes_cycle(*move)

    def toggles(self, move: Move) -> list[Move]:
        """The pairs of child and parent that the move switches on or off."""
        child, other = move
        return [(other, child), move] if other in self._graph.children[child] else [move]

    def bar(self, move: Move) -> None:
        """Keep `best` from offering a move, until its child's row is refreshed."""
        self._set_rank(move, BARRED)

    def refresh(self, child: int) -> None:
        ranks = self._ranks[child]
        np.rint((self._rows[child] - self.scores[child]) * self._per_step, out=ranks)
        for other in self._graph.children[child]:
            ranks[other] = self._rank((child, other))
        self._barred[child] = 0
        self._set_rank((child, child), BARRED)

    def make(self, move: Move) -> None:
        self.total += self.gain(move)
        toggles, has_deleted = self.toggles(move), False
        for child, parent in toggles:
            if parent in self.parents[child]:
                self._graph.unlink(parent, child)
                has_deleted = True
            else:
                self._graph.link(parent, child)
            self.parents[child] = toggled(self.parents[child], parent)
        families = [(child, self.parents[child]) for child, _ in toggles]
        for (child, _), row in zip(families, self._scorer.neighbours(families), strict=True):
            self._rows[child], self.scores[child] = row, row.item(child)
        for child, parents in families:
            self.refresh(child)
            for parent in parents:  # whose rows hold the reversals of this family's edges
                self._set_rank((parent, child), self._rank((parent, child)))
        if has_deleted:
            self.refresh(move[1])
            for child, barred in enumerate(self._barred):
                if barred and barred & ~self._graph.beyond_children(child):
                    self.refresh(child)

    def _rank(self, move: Move) -> float:
        steps = self.gain(move) * self._per_step
        return round(steps) if math.isfinite(steps) else steps

    def _set_rank(self, move: Move, rank: float) -> None:
        child, other = move
        ranks = self._ranks[child]
        ranks[other] = rank
        self._best_ranks[child] = ranks[ranks.argmax()]
