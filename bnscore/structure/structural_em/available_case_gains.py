"""`AvailableCases`: what a change of parents gains on the rows that show all that it touches.

Those rows owe nothing to any filling. Each change has rows of its own, so the gains of several
changes are no differences of one score.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnscore.core.running.monitor import Monitor
from bnscore.fit.missing.available_cases import shares_seen_together
from bnscore.graph.constraints import Parents
from bnscore.scorer.scorer import toggled
from bnscore.structure.problem import Problem
from bnscore.structure.single_moves import (
    ADD,
    REMOVE,
    REVERSE,
    Move,
    allowed_moves,
    allowed_toggle_gains,
    move_gains,
    moved,
)

Families = Mapping[int, Parents]

MIN_GAIN_OF_REVERSAL = 2.0  # the search of the filled rows had more rows to choose a direction by
NEGLIGIBLE = 0.05  # the share of the rows that lack one of a pair
OFTEN_DRAWN = 0.25  # such a share, from which a filling may hide a better direction
HIDDEN_GAIN = 15.0  # nats that a filling may hide where half of the rows do
SELDOM = 0.4  # a share of missing cells


class Change(NamedTuple):
    gain: float  # NaN if no row shows the families
    further_price: float  # what its new parameters cost among all the rows, more than among these


class AvailableCases:
    def __init__(self, problem: Problem, monitor: Monitor, filled: Problem | None = None) -> None:
        """The problem's score has a number for its ess. `filled` has its gaps drawn."""
        self._filled = None if problem.data.lagged else filled
        self._problem = problem
        self._monitor = monitor
        self._changes: dict[object, Change] = {}

    def around(self, graph: Sequence[Parents]) -> np.ndarray:
        """[move, child, parent], with NaN for a move that is not allowed, or not in doubt.

        An edge is added only if it would pay its price among all the rows, and is removed only if
        it does not pay even among these.
        """
        is_allowed = allowed_moves(graph, self._problem.constraints) & self._in_doubt(graph)
        gains = np.full(is_allowed.shape, np.nan)
        moves = list(map(Move._make, np.argwhere(is_allowed).tolist()))
        for done, move in enumerate(moves):
            self._monitor.report("Checking the observed rows", done / len(moves))
            kind, child, parent = move
            after = {child: toggled(graph[child], parent)}
            if kind == REVERSE:
                after[parent] = toggled(graph[parent], child)
            change = self.change({member: graph[member] for member in after}, after)
            hurdles = {ADD: change.further_price, REMOVE: 0, REVERSE: MIN_GAIN_OF_REVERSAL}
            gains[move] = change.gain - hurdles[kind]
        return np.where(np.isfinite(gains), gains, np.nan)

    def _in_doubt(self, graph: Sequence[Parents]) -> np.ndarray:
        """The moves that lose so little on the filled table that its drawn cells may be why."""
        if self._filled is None:
            return np.array(True)
        shares = shares_seen_together(self._problem.data).clip(1e-9)
        is_often_drawn = shares < 1 - NEGLIGIBLE
        if not is_often_drawn.any():
            return np.array(False)
        gains = move_gains(
            allowed_toggle_gains(self._filled.scorer(self._monitor, len(graph) ** 2), graph)
        )
        # A filling leans toward the forms that it was drawn from, which tells where much is drawn.
        gains[REVERSE, shares < 1 - OFTEN_DRAWN] = 0
        return np.asarray(is_often_drawn & ~(gains < -HIDDEN_GAIN * (1 / shares - 1)))

    def after_turning(self, graph: Sequence[Parents]) -> list[list[Parents]]:
        """The graphs that gain, best first, by turning edges toward a seldom seen variable, and
        then giving it a parent, or parting two that it has. No filling shows such a change."""
        data, constraints = self._problem.data, self._problem.constraints
        found = []
        for name, count in data.gap_counts.items():
            seldom = data.index[name]
            for turned in self._turnings(graph, seldom) if count > SELDOM * data.n_samples else ():
                is_tried = np.zeros((3, len(graph), len(graph)), bool)
                is_tried[ADD, seldom] = True
                is_tried[REMOVE][np.ix_(turned[seldom], turned[seldom])] = True
                is_tried &= allowed_moves(turned, constraints)
                for kind, child, parent in np.argwhere(is_tried).tolist():
                    new = moved(turned, Move(kind, child, parent))
                    change = self.change({child: turned[child]}, {child: new[child]})
                    gain = change.gain - max(0, change.further_price)
                    if gain > MIN_GAIN_OF_REVERSAL:
                        found.append((round(gain, 6), new))
        return [new for _, new in sorted(found, reverse=True)]

    def _turnings(self, graph: Sequence[Parents], seldom: int) -> Iterator[list[Parents]]:
        """Each edge out of the variable alone, and then all of them."""

        def turns(of: Sequence[Parents]) -> list[list[Parents]]:
            children = np.flatnonzero(
                allowed_moves(of, self._problem.constraints)[REVERSE, :, seldom]
            )
            return [moved(of, Move(REVERSE, child, seldom)) for child in children.tolist()]

        yield from (turned := turns(graph))
        while turned and (further := turns(turned[0])):
            turned = further
            if not turns(turned[0]):
                yield turned[0]

    def change(self, before: Families, after: Families) -> Change:
        key = (*before.items(), *after.items())
        if key not in self._changes:
            self._changes[key] = self._judged(before, after)
        return self._changes[key]

    def _judged(self, before: Families, after: Families) -> Change:
        data, model, score = self._problem.data, self._problem.model, self._problem.score
        members = sorted(set(before).union(*before.values(), *after.values()))
        rows = data.rows_showing(members)
        if not rows.n_rows:
            return Change(math.nan, 0.0)
        gain = self._problem.price_of(before.values()) - self._problem.price_of(after.values())
        n_added = 0
        for sign, families in ((-1, before), (1, after)):
            for child, parents in families.items():
                fits = model.fits(
                    score, rows, members.index(child), list(map(members.index, parents))
                )
                scores = list(map(score, fits))
                gain += sign * max(scores)
                n_added += sign * fits[np.argmax(scores)].n_parameters
        return Change(gain, n_added / 2 * math.log(data.n_samples / rows.n_samples))
