"""Annealing over orders of the variables. It sees a table of parent sets, and nothing else.

Given an order, the best DAG takes each variable's best set among those before it. A move takes one
variable out, works out the total score at every position, and puts it back at a position drawn
with weight exp(score / temperature).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.search.parent_sets import END, ParentSetTable

NEGLIGIBLE = 16.0  # temperatures below the best, a position is never drawn


class IndexedSets(NamedTuple):
    """A ranked table, with the sets that hold each parent: by parent, by child, best first."""

    starts: np.ndarray
    scores: np.ndarray
    lists: np.ndarray
    holders: np.ndarray
    holder_starts: np.ndarray  # [parent * n + child], and then their number

    @classmethod
    def of(cls, table: ParentSetTable) -> IndexedSets:
        holders = np.empty(np.count_nonzero(table.lists != END), np.int32)
        holder_starts = np.zeros(table.n**2 + 1, np.int32)
        menu = cls(table.starts, table.scores, table.lists, holders, holder_starts)
        _list_holders(menu)
        return menu


class Order(NamedTuple):
    variables: np.ndarray  # [position]
    positions: np.ndarray  # [variable]
    chosen: np.ndarray  # [variable]: its best set among those before it


class Schedule(NamedTuple):
    movers: np.ndarray
    temperatures: np.ndarray
    draws: np.ndarray  # uniform, from 0 to 1


class Prospects(NamedTuple):
    """What each position would bring, while one variable is out of the order."""

    with_mover: np.ndarray  # the best set of the variable there, if the mover comes before it,
    without_mover: np.ndarray  # and if not
    own: np.ndarray  # the mover's best set, if it goes there
    totals: np.ndarray  # the graph's score if it goes there, up to a constant


class Chain:
    """An order that can be annealed, with the best set of each variable under it."""

    def __init__(self, order: np.ndarray, heat: float, random: np.random.Generator) -> None:
        self.heat = heat  # the temperature that it starts from
        self.order = Order(order.copy(), np.argsort(order), np.empty(len(order), int))
        self.random = random

    def anneal(self, menu: IndexedSets, temperatures: np.ndarray) -> int:
        """Move every variable once at each temperature. Return the number of steps of work."""
        n = len(self.order.variables)
        movers = self.random.permuted(np.tile(np.arange(n), (len(temperatures), 1)), axis=1)
        schedule = Schedule(movers.ravel(), temperatures.repeat(n), self.random.random(movers.size))
        prospects = Prospects(np.empty(n, int), np.empty(n, int), np.empty(n, int), np.empty(n))
        return _anneal(menu, self.order, schedule, prospects)


@kernel
def _anneal(menu: IndexedSets, order: Order, schedule: Schedule, prospects: Prospects) -> int:
    n, steps = len(order.variables), 0
    for child in range(n):
        order.chosen[child] = _first_fitting(menu, order, child, menu.starts[child])
    for move in range(len(schedule.movers)):
        mover, temperature = schedule.movers[move], schedule.temperatures[move]
        origin = order.positions[mover]
        for at in range(origin, n - 1):
            _place(order, order.variables[at + 1], at)

        last, others_steps = _weigh_others(menu, order, mover, origin, prospects)
        totals = prospects.totals
        # No set below this could make up for it, even where the others gain most.
        floor = menu.scores[order.chosen[mover]] + totals[origin] - totals[0]
        floor -= NEGLIGIBLE * temperature
        first, own_steps = _weigh_mover(menu, order, (mover, last), floor, prospects)
        target = first + _draw(totals[first : last + 1], temperature, schedule.draws[move])
        steps += others_steps + own_steps + 2 * n

        for at in range(min(origin, target), max(origin, target)):  # those that the mover passes
            best = prospects.with_mover[at] if at >= target else prospects.without_mover[at]
            order.chosen[order.variables[at]] = best
        for at in range(n - 1, target, -1):
            _place(order, order.variables[at - 1], at)
        _place(order, mover, target)
        order.chosen[mover] = prospects.own[target]
    return steps


@helper
def _weigh_others(
    menu: IndexedSets, order: Order, mover: int, origin: int, prospects: Prospects
) -> tuple[int, int]:
    """Total, at each position, what the variables from there on gain by following the mover.

    Return the last position open to it, which is before those that require it, and the steps.
    """
    n, totals = len(order.variables), prospects.totals
    last, steps, totals[n - 1] = n - 1, 0, 0.0
    for at in range(n - 2, -1, -1):
        child = order.variables[at]
        with_it = without_it = order.chosen[child]
        first = menu.holder_starts[mover * n + child]
        end = menu.holder_starts[mover * n + child + 1]
        if first < end and at < origin:  # a better set may hold the mover
            order.positions[mover] = -1
            while first < end and menu.holders[first] < without_it:
                steps += 1
                if _fits(menu, order, menu.holders[first], at):
                    with_it = menu.holders[first]
                    break
                first += 1
        elif first < end:  # the chosen set may hold it
            order.positions[mover] = n
            without_it = _first_fitting(menu, order, child, with_it)
            steps += without_it - with_it
            if without_it == menu.starts[child + 1]:
                last, without_it = at, with_it
        prospects.with_mover[at], prospects.without_mover[at] = with_it, without_it
        totals[at] = totals[at + 1] + (menu.scores[with_it] - menu.scores[without_it])
    return last, steps


@helper
def _weigh_mover(
    menu: IndexedSets,
    order: Order,
    mover_and_last: tuple[int, int],
    floor: float,
    prospects: Prospects,
) -> tuple[int, int]:
    """Add the mover's own best set to the totals, from the last position back.

    Return the first position at which a set above the floor fits, and the steps.
    """
    mover, last = mover_and_last
    first, index = last + 1, menu.starts[mover]
    while first > 0 and index < menu.starts[mover + 1] and menu.scores[index] >= floor - 1e-6:
        while first > 0 and _fits(menu, order, index, first - 1):
            first -= 1
            prospects.own[first] = index
            prospects.totals[first] += menu.scores[index]
        index += 1
    return first, index - menu.starts[mover]


@helper
def _draw(totals: np.ndarray, temperature: float, draw: float) -> int:
    """An index, with weight exp(total / temperature). The totals become the running weights."""
    peak = -math.inf
    for total in totals:
        peak = total if total > peak else peak
    mass, weight, previous = 0.0, 0.0, math.inf
    for at in range(len(totals)):
        if totals[at] != previous:  # long runs are level, and exp is slow
            previous, drop = totals[at], (peak - totals[at]) / temperature
            weight = math.exp(-drop) if drop < NEGLIGIBLE else 0.0
        mass += weight
        totals[at] = mass
    drawn = 0
    while drawn < len(totals) - 1 and totals[drawn] <= mass * draw:
        drawn += 1
    return drawn


@helper
def _first_fitting(menu: IndexedSets, order: Order, child: int, index: int) -> int:
    """The child's best set, from `index` on, that stands before it; or the end of its sets."""
    while index < menu.starts[child + 1] and not _fits(menu, order, index, order.positions[child]):
        index += 1
    return index


@helper
def _fits(menu: IndexedSets, order: Order, index: int, before: int) -> bool:
    """Whether all of a set stand before a position. Unsigned indices spare a test for wrapping."""
    row, place = np.uint64(index), np.uint64(0)
    while menu.lists[row, place] != END:
        if order.positions[np.uint64(menu.lists[row, place])] >= before:
            return False
        place += np.uint64(1)
    return True


@helper
def _place(order: Order, variable: int, at: int) -> None:
    order.variables[np.uint64(at)], order.positions[np.uint64(variable)] = variable, at


@kernel
def _list_holders(menu: IndexedSets) -> None:
    """A counting sort: count each group, find where it ends, and fill it from the back."""
    n, ends = len(menu.starts) - 1, menu.holder_starts
    for child in range(n):
        for index in range(menu.starts[child], menu.starts[child + 1]):
            for parent in menu.lists[index]:
                if parent != END:
                    ends[parent * n + child] += 1
    for group in range(1, len(ends)):
        ends[group] += ends[group - 1]
    for child in range(n):
        for index in range(menu.starts[child + 1] - 1, menu.starts[child] - 1, -1):
            for parent in menu.lists[index]:
                if parent != END:
                    ends[parent * n + child] -= 1
                    menu.holders[ends[parent * n + child]] = index
