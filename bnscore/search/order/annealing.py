"""Simulated annealing over orders of the variables. It sees only a ranked table of parent sets.

A set *fits* a position if all its parents come earlier. Given an order, the best DAG takes each
variable's first fitting set. A move takes one variable, the *mover*, out of the order, works out
the graph's score with it at every position, and puts it back at a position drawn with weight
exp(score / temperature).

Indices in the inner loops are unsigned, which spares Numba's test for negative ones.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.scorer.parent_lists import END
from bnscore.search.parent_sets import ParentSetTable

NEGLIGIBLE = 16.0  # a position is never drawn if it is this many temperatures below the best


class IndexedSets(NamedTuple):
    """A ranked table, with an index of each parent's *holders*: the sets that contain it."""

    starts: np.ndarray
    scores: np.ndarray
    lists: np.ndarray
    holders: np.ndarray  # indices of sets: by parent, then by child, then best first
    holder_starts: np.ndarray  # [parent * n + child]; the last entry is the length of `holders`

    @classmethod
    def of(cls, table: ParentSetTable) -> IndexedSets:
        sets = cls(
            starts=table.starts,
            scores=table.scores,
            lists=table.lists,
            holders=np.empty(np.count_nonzero(table.lists != END), np.int32),
            holder_starts=np.zeros(table.n**2 + 1, np.int32),
        )
        _list_holders(sets)
        return sets


class VariableOrder(NamedTuple):
    """An order, and the best DAG that it allows."""

    variables: np.ndarray  # [position]
    positions: np.ndarray  # [variable]
    chosen: np.ndarray  # [variable]: the index of its best fitting set


class Schedule(NamedTuple):
    """The moves to make, with one entry for each."""

    movers: np.ndarray
    temperatures: np.ndarray
    uniforms: np.ndarray


class Insertions(NamedTuple):
    """Workspace for one move, indexed by position while the mover is out of the order."""

    with_mover: np.ndarray  # the best set of the variable there, if the mover comes before it
    without_mover: np.ndarray  # its best set if the mover comes after it
    mover_sets: np.ndarray  # the mover's best set, if it goes there
    totals: np.ndarray  # the graph's score if the mover goes there, up to a constant


class Chain:
    """An order that can be annealed, with the best set of each variable under it."""

    def __init__(
        self, order: np.ndarray, start_temperature: float, random: np.random.Generator
    ) -> None:
        self.start_temperature = start_temperature
        self.order = VariableOrder(order.copy(), np.argsort(order), np.empty(len(order), int))
        self.random = random

    def anneal(self, sets: IndexedSets, temperatures: np.ndarray) -> int:
        """Move every variable once at each temperature. Return the number of steps of work."""
        n = len(self.order.variables)
        movers = self.random.permuted(np.tile(np.arange(n), (len(temperatures), 1)), axis=1)
        schedule = Schedule(movers.ravel(), temperatures.repeat(n), self.random.random(movers.size))
        insertions = Insertions(
            with_mover=np.empty(n, int),
            without_mover=np.empty(n, int),
            mover_sets=np.empty(n, int),
            totals=np.empty(n),
        )
        return _anneal(sets, self.order, schedule, insertions)


@kernel
def _anneal(
    sets: IndexedSets, order: VariableOrder, schedule: Schedule, insertions: Insertions
) -> int:
    n = len(order.variables)
    totals = insertions.totals
    for child in range(n):
        order.chosen[child] = _first_fitting(sets, order, child, sets.starts[child])
    steps = 0
    for move in range(len(schedule.movers)):
        mover = schedule.movers[move]
        temperature = schedule.temperatures[move]
        origin = order.positions[mover]
        for position in range(origin, n - 1):
            _place(order, order.variables[position + 1], position)

        last, others_steps = _score_others(sets, order, mover, origin, insertions)
        # With a set below this floor the mover is never drawn, even at position 0, where the
        # others gain most.
        floor = sets.scores[order.chosen[mover]] + totals[origin] - totals[0]
        floor -= NEGLIGIBLE * temperature
        first, mover_steps = _score_mover(sets, order, mover, last, floor, insertions)
        steps += others_steps + mover_steps + 2 * n

        uniform = schedule.uniforms[move]
        target = first + _draw_position(totals[first : last + 1], temperature, uniform)
        _insert(order, mover, origin, target, insertions)
    return steps


@helper
def _score_others(
    sets: IndexedSets, order: VariableOrder, mover: int, origin: int, insertions: Insertions
) -> tuple[int, int]:
    """Set each position's total to what the variables from there on gain by following the mover.

    Return the last position open to it, which is before those that require it, and the steps.
    """
    n = len(order.variables)
    totals = insertions.totals
    totals[n - 1] = 0.0
    last = n - 1
    steps = 0
    for position in range(n - 2, -1, -1):
        child = order.variables[position]
        with_mover = order.chosen[child]
        without_mover = with_mover
        holder = sets.holder_starts[mover * n + child]
        end = sets.holder_starts[mover * n + child + 1]
        if holder < end and position < origin:  # a better set may hold the mover
            order.positions[mover] = -1  # as if it came first
            while holder < end and sets.holders[holder] < without_mover:
                steps += 1
                if _fits(sets, order, sets.holders[holder], position):
                    with_mover = sets.holders[holder]
                    break
                holder += 1
        elif holder < end:  # the chosen set may hold the mover
            order.positions[mover] = n  # as if it came last
            without_mover = _first_fitting(sets, order, child, with_mover)
            steps += without_mover - with_mover
            if without_mover == sets.starts[child + 1]:  # the mover is a required parent
                last = position
                without_mover = with_mover
        insertions.with_mover[position] = with_mover
        insertions.without_mover[position] = without_mover
        gain = sets.scores[with_mover] - sets.scores[without_mover]
        totals[position] = totals[position + 1] + gain
    return last, steps


@helper
def _score_mover(
    sets: IndexedSets,
    order: VariableOrder,
    mover: int,
    last: int,
    floor: float,
    insertions: Insertions,
) -> tuple[int, int]:
    """Add the score of the mover's best fitting set to each total, from the last position back.

    Return the first position at which a set above the floor fits, and the steps.
    """
    first = last + 1
    index = sets.starts[mover]
    while first > 0 and index < sets.starts[mover + 1] and sets.scores[index] >= floor - 1e-6:
        while first > 0 and _fits(sets, order, index, first - 1):
            first -= 1
            insertions.mover_sets[first] = index
            insertions.totals[first] += sets.scores[index]
        index += 1
    return first, index - sets.starts[mover]


@helper
def _draw_position(totals: np.ndarray, temperature: float, uniform: float) -> int:
    """Draw an index with weight exp(total / temperature). The totals become cumulative weights."""
    peak = -math.inf
    for total in totals:
        peak = total if total > peak else peak
    mass = 0.0
    weight = 0.0
    previous = math.inf
    for position in range(len(totals)):
        if totals[position] != previous:  # long runs are level, and exp is slow
            previous = totals[position]
            drop = (peak - previous) / temperature
            weight = math.exp(-drop) if drop < NEGLIGIBLE else 0.0
        mass += weight
        totals[position] = mass
    drawn = 0
    while drawn < len(totals) - 1 and totals[drawn] <= mass * uniform:
        drawn += 1
    return drawn


@helper
def _insert(
    order: VariableOrder, mover: int, origin: int, target: int, insertions: Insertions
) -> None:
    """Put the mover back at the target, and update the sets of the variables that it has passed."""
    for position in range(target, origin):
        order.chosen[order.variables[position]] = insertions.with_mover[position]
    for position in range(origin, target):
        order.chosen[order.variables[position]] = insertions.without_mover[position]
    for position in range(len(order.variables) - 1, target, -1):
        _place(order, order.variables[position - 1], position)
    _place(order, mover, target)
    order.chosen[mover] = insertions.mover_sets[target]


@helper
def _first_fitting(sets: IndexedSets, order: VariableOrder, child: int, index: int) -> int:
    """The child's best fitting set from `index` on, or the end of its sets if none fits."""
    while index < sets.starts[child + 1] and not _fits(sets, order, index, order.positions[child]):
        index += 1
    return index


@helper
def _fits(sets: IndexedSets, order: VariableOrder, index: int, position: int) -> bool:
    """Whether all the parents in a set come before a position."""
    row = np.uint64(index)
    place = np.uint64(0)
    while sets.lists[row, place] != END:
        if order.positions[np.uint64(sets.lists[row, place])] >= position:
            return False
        place += np.uint64(1)
    return True


@helper
def _place(order: VariableOrder, variable: int, position: int) -> None:
    order.variables[np.uint64(position)] = variable
    order.positions[np.uint64(variable)] = position


@kernel
def _list_holders(sets: IndexedSets) -> None:
    """Build the index by a counting sort: count each group, find its end, and fill it backwards."""
    n = len(sets.starts) - 1
    ends = sets.holder_starts  # each has become its group's start once the group is filled
    for child in range(n):
        for index in range(sets.starts[child], sets.starts[child + 1]):
            for parent in sets.lists[index]:
                if parent != END:
                    ends[parent * n + child] += 1
    for group in range(1, len(ends)):
        ends[group] += ends[group - 1]
    for child in range(n):
        for index in range(sets.starts[child + 1] - 1, sets.starts[child] - 1, -1):
            for parent in sets.lists[index]:
                if parent != END:
                    ends[parent * n + child] -= 1
                    sets.holders[ends[parent * n + child]] = index
