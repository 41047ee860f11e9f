"""Annealing over orders of the variables. It sees tables of parent sets, and nothing else.

Given an order, the best DAG takes each variable's best set among those before it. A move takes one
variable out, works out the total score at every position, and puts it back at a position drawn
with weight exp(score / temperature).
"""

from __future__ import annotations

import math

import numpy as np

from bnscore.jit import kernel
from bnscore.search.parent_sets import END, Tables

NEGLIGIBLE = 16.0  # temperatures below the best, a position is never drawn


class Chain:
    """An order that can be annealed, with the best set of each variable under it."""

    def __init__(self, order: np.ndarray, heat: float, random: np.random.Generator) -> None:
        self.heat = heat  # the temperature that it starts from
        self.order = order.copy()
        self.chosen = np.empty(len(order), int)
        self.random = random

    def anneal(self, tables: Tables, temperatures: np.ndarray) -> int:
        """Move every variable once at each temperature. Return the number of steps of work."""
        n = len(self.order)
        movers = self.random.permuted(np.tile(np.arange(n), (len(temperatures), 1)), axis=1)
        moves = temperatures.repeat(n), movers.ravel(), self.random.random(movers.size)
        scratch = np.empty((4, n), int), np.empty(n + 1)
        return _anneal(tables, self.order, self.chosen, *moves, *scratch)


@kernel
def _anneal(
    tables: Tables,
    order: np.ndarray,
    chosen: np.ndarray,
    temperatures: np.ndarray,
    variables: np.ndarray,
    draws: np.ndarray,
    scratch: np.ndarray,
    totals: np.ndarray,
) -> int:
    starts, scores, members, _, holders, holder_starts = tables
    position, with_mover, without_mover, own = scratch[0], scratch[1], scratch[2], scratch[3]
    n, steps = len(order), 0

    def fits(index: int, before: int) -> bool:
        """Whether all of a set stand before a position."""
        row, place = np.uint64(index), np.uint64(0)
        while members[row, place] != END:
            if position[np.uint64(members[row, place])] >= before:
                return False
            place += np.uint64(1)
        return True

    for at in range(n):
        position[order[at]] = at
    for child in range(n):
        chosen[child] = starts[child]
        while not fits(chosen[child], position[child]):
            chosen[child] += 1

    for move in range(len(variables)):
        mover, temperature = variables[move], temperatures[move]
        origin = position[mover]
        for at in range(origin, n - 1):
            order[at] = order[at + 1]
            position[order[at]] = at

        # What each other variable gains if the mover comes before it.
        last, totals[n - 1] = n - 1, 0.0
        for at in range(n - 2, -1, -1):
            child = order[at]
            with_it = without_it = chosen[child]
            first, end = holder_starts[mover * n + child], holder_starts[mover * n + child + 1]
            if first < end and at < origin:
                position[mover] = -1
                while first < end and holders[first] < without_it:
                    steps += 1
                    if fits(holders[first], at):
                        with_it = holders[first]
                        break
                    first += 1
            elif first < end:
                position[mover] = n
                while without_it < starts[child + 1] and not fits(without_it, at):
                    without_it += 1
                steps += without_it - with_it
                if without_it == starts[child + 1]:  # the mover is a required parent
                    last, without_it = at, with_it
            with_mover[at], without_mover[at] = with_it, without_it
            totals[at] = totals[at + 1] + (scores[with_it] - scores[without_it])

        # The mover's own best set at each position, as far down its table as could matter.
        floor = scores[chosen[mover]] + totals[origin] - totals[0] - NEGLIGIBLE * temperature
        first, index, peak = last + 1, starts[mover], -math.inf
        while first > 0 and index < starts[mover + 1] and scores[index] >= floor - 1e-6:
            while first > 0 and fits(index, first - 1):
                first -= 1
                own[first] = index
                totals[first] += scores[index]
                peak = max(peak, totals[first])
            index += 1
        steps += index - starts[mover] + 2 * n

        mass, weight, previous = 0.0, 0.0, math.inf
        for at in range(first, last + 1):
            if totals[at] != previous:
                previous, drop = totals[at], (peak - totals[at]) / temperature
                weight = math.exp(-drop) if drop < NEGLIGIBLE else 0.0
            mass += weight
            totals[at] = mass
        target = first
        while target < last and totals[target] <= mass * draws[move]:
            target += 1

        for at in range(min(origin, target), max(origin, target)):
            chosen[order[at]] = with_mover[at] if at >= target else without_mover[at]
        for at in range(n - 1, target, -1):
            order[at] = order[at - 1]
            position[order[at]] = at
        order[target], position[mover], chosen[mover] = mover, target, own[target]
    return steps
