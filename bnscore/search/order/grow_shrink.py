"""Kernels that move variables through an order while their parent sets grow and shrink.

This is the method of FLOP (Wienöbst, Henckel and Weichwald, 2025). It needs no table of parent
sets, and so suits dense graphs.

A variable, the *mover*, passes its neighbours in the order one at a time. Of each such pair, the
one that is now earlier loses the other as a parent, and the one that is now later may gain the
other. Each variable records which others would improve its score, so most pairs need no scoring.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.scorer.closed_form import ClosedForm, Factor, score_toggles

TIE = 1e-6  # nats; far above rounding, so that no choice of units can sway a move
NEGLIGIBLE = 16  # a position is never drawn if it is this many temperatures below the best

# The status of a variable with respect to a parent set: outside it, or in it.
NO_GAIN, WOULD_GAIN, PARENT, REQUIRED_PARENT = range(4)


class SetSlots(NamedTuple):
    """A parent set in each slot. The first n slots are the variables' current sets.

    The last two hold tentative sets: slot n the mover's, and n + 1 that of the variable it passes.
    """

    parents: np.ndarray  # [slot, place]
    sizes: np.ndarray  # [slot]
    scores: np.ndarray  # [slot]
    statuses: np.ndarray  # [slot, variable]

    @classmethod
    def allocate(cls, n: int, max_size: int) -> SetSlots:
        return cls(
            parents=np.empty((n + 2, max_size + 1), int),
            sizes=np.zeros(n + 2, int),
            scores=np.empty(n + 2),
            statuses=np.empty((n + 2, n), np.uint8),
        )


class OrderState(NamedTuple):
    """The order, the constraints, and what the moves keep track of."""

    order: np.ndarray  # [position]
    ranks: np.ndarray  # [variable]: twice its position, so that a mover can stand between two
    needs_move: np.ndarray  # [variable]: whether a family with it has changed since it last moved
    is_optional: np.ndarray  # [child, parent]: as `Constraints.optional`
    max_parents: int
    totals: np.ndarray  # [position]: the gain if the mover goes there
    steps: np.ndarray  # one number: the work of scoring so far, for each variable

    @classmethod
    def allocate(cls, is_optional: np.ndarray, max_parents: int) -> OrderState:
        n = len(is_optional)
        return cls(
            order=np.empty(n, int),
            ranks=np.empty(n, int),
            needs_move=np.empty(n, bool),
            is_optional=is_optional,
            max_parents=max_parents,
            totals=np.empty(n),
            steps=np.zeros(1, int),
        )


@kernel
def optimise_all(
    closed_form: ClosedForm, factor: Factor, sets: SetSlots, state: OrderState
) -> None:
    """Grow and shrink every variable's set. Its parents must already come before it."""
    for child in range(len(state.order)):
        _grow_shrink(closed_form, factor, sets, state, child, child)


@kernel
def move_each(
    closed_form: ClosedForm,
    factor: Factor,
    sets: SetSlots,
    state: OrderState,
    movers: np.ndarray,
    uniforms: np.ndarray,
    temperature: float,
) -> None:
    """Move each mover to a position drawn with weight exp(score / temperature).

    At a temperature of 0 that is one of its best positions, and at ∞ any that is allowed.
    """
    n = len(state.order)
    totals = state.totals
    for move in range(len(movers)):
        mover = movers[move]
        origin = state.ranks[mover] // 2
        state.needs_move[mover] = False
        totals[origin] = 0.0
        last = _walk(closed_form, factor, sets, state, mover, n - 1, False)
        first = _walk(closed_form, factor, sets, state, mover, 0, False)
        target = first + _draw_position(totals[first : last + 1], temperature, uniforms[move])
        if target != origin:
            _walk(closed_form, factor, sets, state, mover, target, True)
            step = 1 if target > origin else -1
            for position in range(origin, target, step):
                state.order[position] = state.order[position + step]
                state.ranks[state.order[position]] = 2 * position
            state.order[target] = mover
        state.ranks[mover] = 2 * target


@helper
def _walk(
    closed_form: ClosedForm,
    factor: Factor,
    sets: SetSlots,
    state: OrderState,
    mover: int,
    goal: int,
    commit: bool,
) -> int:
    """Take the mover toward a position, and fill in `state.totals` on the way.

    Return the position reached, which a required edge may keep short of the goal. The variables'
    sets change only with `commit`, and the order never does.
    """
    n = len(state.order)
    origin = state.ranks[mover] // 2
    is_forward = goal > origin
    step = 1 if is_forward else -1
    mover_slot = mover
    position = origin
    total = 0.0
    while position != goal:
        other = state.order[position + step]
        edge_status = (
            sets.statuses[other, mover] if is_forward else sets.statuses[mover_slot, other]
        )
        if edge_status == REQUIRED_PARENT:
            break
        position += step
        state.ranks[mover] = 2 * position + step
        # Going forward, the mover may gain the other as a parent, and the other loses the mover.
        # Going back, it is the reverse.
        if sets.statuses[mover_slot, other] == (WOULD_GAIN if is_forward else PARENT):
            slot = mover if commit else n
            total += _toggle(closed_form, factor, sets, state, mover, other, mover_slot, slot)
            mover_slot = slot
        if sets.statuses[other, mover] == (PARENT if is_forward else WOULD_GAIN):
            slot = other if commit else n + 1
            total += _toggle(closed_form, factor, sets, state, other, mover, other, slot)
        state.totals[position] = total
    state.ranks[mover] = 2 * origin
    return int(position)


@helper
def _toggle(
    closed_form: ClosedForm,
    factor: Factor,
    sets: SetSlots,
    state: OrderState,
    child: int,
    parent: int,
    source: int,
    slot: int,
) -> float:
    """Copy the set in `source` to `slot`, toggle a parent, and grow and shrink. Return the gain."""
    old_score = sets.scores[source]
    size = sets.sizes[source]
    for place in range(size):
        sets.parents[slot, place] = sets.parents[source, place]
    sets.sizes[slot] = size
    is_committed = slot == child
    if is_committed:
        _mark_family(sets, state, child)
    _add_or_remove(sets, slot, parent)
    _grow_shrink(closed_form, factor, sets, state, child, slot)
    if is_committed:
        _mark_family(sets, state, child)
    return float(sets.scores[slot] - old_score)


@helper
def _mark_family(sets: SetSlots, state: OrderState, child: int) -> None:
    """Note that a child and its parents need to be moved again."""
    state.needs_move[child] = True
    for parent in sets.parents[child, : sets.sizes[child]]:
        state.needs_move[parent] = True


@helper
def _add_or_remove(sets: SetSlots, slot: int, parent: int) -> None:
    parents = sets.parents[slot]
    size = sets.sizes[slot]
    for place in range(size):
        if parents[place] == parent:
            parents[place] = parents[size - 1]
            sets.sizes[slot] = size - 1
            return
    parents[size] = parent
    sets.sizes[slot] = size + 1


@helper
def _grow_shrink(
    closed_form: ClosedForm,
    factor: Factor,
    sets: SetSlots,
    state: OrderState,
    child: int,
    slot: int,
) -> None:
    """Make the best change of one parent, among those before the child, until none gains."""
    scores = factor.scores
    statuses = sets.statuses[slot]
    is_optional = state.is_optional[child]
    while True:
        parents = sets.parents[slot, : sets.sizes[slot]]
        score_toggles(closed_form, factor, child, parents, is_optional, True)
        state.steps[0] += 30 + len(parents) ** 2

        to_beat = scores[child] + TIE
        to_beat_by_adding = to_beat if len(parents) < state.max_parents else math.inf
        for other in range(len(scores)):
            statuses[other] = WOULD_GAIN if scores[other] > to_beat_by_adding else NO_GAIN
        for parent in parents:
            statuses[parent] = PARENT if is_optional[parent] else REQUIRED_PARENT

        best = -1
        for other in range(len(scores)):
            if (
                scores[other] > to_beat
                and statuses[other] != NO_GAIN
                and state.ranks[other] < state.ranks[child]
            ):
                best = other
                to_beat = scores[other] + TIE
        if best < 0:
            sets.scores[slot] = scores[child]
            return
        _add_or_remove(sets, slot, best)


@helper
def _draw_position(totals: np.ndarray, temperature: float, uniform: float) -> int:
    """Draw an index with weight exp(total / temperature). The totals become cumulative weights."""
    peak = -math.inf
    for total in totals:
        peak = total if total > peak else peak
    mass = 0.0
    for position in range(len(totals)):
        drop = peak - totals[position]
        if drop < TIE:
            mass += 1.0
        elif drop < NEGLIGIBLE * temperature:
            mass += math.exp(-drop / temperature)
        totals[position] = mass
    drawn = 0
    while drawn < len(totals) - 1 and totals[drawn] <= mass * uniform:
        drawn += 1
    return drawn
