"""Moving variables through an order while their parent sets grow and shrink, as FLOP does
(Wienöbst, Henckel and Weichwald, 2025). It needs no table, and so suits dense graphs.

Each variable remembers which others it would gain by. Passing one that it neither has nor wants
then costs nothing.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.batches.closed_form import ClosedForm, Factor, score_toggles
from bnscore.core.jit import helper, kernel

TIE = 1e-6  # nats; far above rounding, so that no choice of units can sway a move
UNWANTED, WANTED, HELD, REQUIRED = range(4)


class Sets(NamedTuple):
    """A parent set in each slot: one for each variable, and then two for trials."""

    parents: np.ndarray  # [slot, place]
    sizes: np.ndarray
    scores: np.ndarray
    stances: np.ndarray  # [slot, variable]


class State(NamedTuple):
    order: np.ndarray
    ranks: np.ndarray  # [variable]: twice its place, so that a mover can stand between two
    is_restless: np.ndarray  # [variable]: whether its family has changed since it last moved
    is_open: np.ndarray  # [child, parent]: as `Constraints.optional`
    most_parents: int
    totals: np.ndarray  # [place]: the gain if the mover goes there
    work: np.ndarray  # one number: how many rows were scored, by the square of their parents


@kernel
def start(linear: ClosedForm, factor: Factor, sets: Sets, state: State) -> None:
    """Settle every variable, from parents that come before it."""
    for child in range(len(state.order)):
        _settle(linear, factor, sets, state, child, child)


@kernel
def move_each(
    linear: ClosedForm,
    factor: Factor,
    sets: Sets,
    state: State,
    movers: np.ndarray,
    draws: np.ndarray,
    heat: float,
) -> None:
    """Each goes to a place drawn with weight exp(score / heat): without heat, one of the best."""
    n, totals = len(state.order), state.totals
    for turn in range(len(movers)):
        mover = movers[turn]
        origin = state.ranks[mover] // 2
        state.is_restless[mover], totals[origin] = False, 0.0
        last = _walk(linear, factor, sets, state, mover, n - 1, False)
        first = _walk(linear, factor, sets, state, mover, 0, False)
        target = first + _draw(totals[first : last + 1], heat, draws[turn])
        if target != origin:
            _walk(linear, factor, sets, state, mover, target, True)
            step = 1 if target > origin else -1
            for place in range(origin, target, step):
                state.order[place] = state.order[place + step]
                state.ranks[state.order[place]] = 2 * place
            state.order[target] = mover
        state.ranks[mover] = 2 * target


@helper
def _walk(
    linear: ClosedForm,
    factor: Factor,
    sets: Sets,
    state: State,
    mover: int,
    goal: int,
    is_real: bool,
) -> int:
    """Take the mover toward a place, on trial or for real. Return how far it may go."""
    n, origin = len(state.order), state.ranks[mover] // 2
    step, own, place, total = 1 if goal > origin else -1, mover, origin, 0.0
    while place != goal:
        other = state.order[place + step]
        if (sets.stances[other, mover] if step > 0 else sets.stances[own, other]) == REQUIRED:
            break
        place += step
        state.ranks[mover] = 2 * place + step
        if sets.stances[own, other] == (WANTED if step > 0 else HELD):
            slot = mover if is_real else n
            total += _toggle(linear, factor, sets, state, mover, other, own, slot)
            own = slot
        if sets.stances[other, mover] == (HELD if step > 0 else WANTED):
            slot = other if is_real else n + 1
            total += _toggle(linear, factor, sets, state, other, mover, other, slot)
        state.totals[place] = total
    state.ranks[mover] = 2 * origin
    return int(place)


@helper
def _toggle(
    linear: ClosedForm,
    factor: Factor,
    sets: Sets,
    state: State,
    child: int,
    parent: int,
    source: int,
    slot: int,
) -> float:
    """Add or remove a parent, and settle the set in a slot. Return the gain."""
    before, size = sets.scores[source], sets.sizes[source]
    for place in range(size):
        sets.parents[slot, place] = sets.parents[source, place]
    sets.sizes[slot] = size
    if slot == child:
        _stir(sets, state, child)
    _flip(sets, slot, parent)
    _settle(linear, factor, sets, state, child, slot)
    if slot == child:
        _stir(sets, state, child)
    return float(sets.scores[slot] - before)


@helper
def _stir(sets: Sets, state: State, child: int) -> None:
    state.is_restless[child] = True
    for parent in sets.parents[child, : sets.sizes[child]]:
        state.is_restless[parent] = True


@helper
def _flip(sets: Sets, slot: int, parent: int) -> None:
    own, size = sets.parents[slot], sets.sizes[slot]
    for place in range(size):
        if own[place] == parent:
            own[place], sets.sizes[slot] = own[size - 1], size - 1
            return
    own[size], sets.sizes[slot] = parent, size + 1


@helper
def _settle(
    linear: ClosedForm, factor: Factor, sets: Sets, state: State, child: int, slot: int
) -> None:
    """Make the best change of one parent, among those before the child, until none gains."""
    scores, stances, is_open = factor.scores, sets.stances[slot], state.is_open[child]
    while True:
        parents = sets.parents[slot, : sets.sizes[slot]]
        score_toggles(linear, factor, child, parents, is_open, True)
        state.work[0] += 30 + len(parents) ** 2
        bar = scores[child] + TIE
        least = bar if len(parents) < state.most_parents else math.inf
        for other in range(len(scores)):
            stances[other] = WANTED if scores[other] > least else UNWANTED
        for parent in parents:
            stances[parent] = HELD if is_open[parent] else REQUIRED
        best = -1
        for other in range(len(scores)):
            if (
                scores[other] > bar
                and stances[other] != UNWANTED
                and state.ranks[other] < state.ranks[child]
            ):
                best, bar = other, scores[other] + TIE
        if best < 0:
            sets.scores[slot] = scores[child]
            return
        _flip(sets, slot, best)


@helper
def _draw(totals: np.ndarray, heat: float, draw: float) -> int:
    peak, mass = -math.inf, 0.0
    for total in totals:
        peak = total if total > peak else peak
    for at in range(len(totals)):
        drop = peak - totals[at]
        mass += 1.0 if drop < TIE else math.exp(-drop / heat) if drop < 16 * heat else 0.0
        totals[at] = mass
    drawn = 0
    while drawn < len(totals) - 1 and totals[drawn] <= mass * draw:
        drawn += 1
    return drawn
