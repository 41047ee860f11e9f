"""The order in which exact inference sums out the unobserved variables.

The order decides how large the intermediate tables grow. It is chosen greedily, by weighted
min-fill: next comes the variable whose elimination joins the fewest pairs of its neighbours.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from bnscore.inference.elimination.elimination_steps import MAX_AXES, MAX_CELLS

# Each further order takes about as long to find as this many cells take to sum, for each variable.
CELLS_PER_ATTEMPT = 100_000
MAX_ATTEMPTS = 8

Neighbours = dict[str, set[str]]


class EliminationOrder(NamedTuple):
    names: list[str]
    n_cells: float  # in all steps together, for a typical row


def elimination_order(
    families: Iterable[Collection[str]], sizes: Mapping[str, float], n_rows: float
) -> EliminationOrder:
    """The best of as many greedy orders as are worth finding for `n_rows` rows.

    `sizes` has, for each variable with a gap, the mean number of states open to a row.
    """
    scopes = [sizes.keys() & family for family in families]
    best = _greedy_order(scopes, sizes, attempt=0)
    for attempt in range(1, MAX_ATTEMPTS):
        if best.n_cells * n_rows > CELLS_PER_ATTEMPT * len(sizes) * attempt:
            candidate = _greedy_order(scopes, sizes, attempt)
            if candidate.n_cells < best.n_cells:
                best = candidate
    return best


def _greedy_order(
    scopes: list[set[str]], sizes: Mapping[str, float], attempt: int
) -> EliminationOrder:
    neighbours = _moral_graph(scopes, sizes)
    noise = _noise(sizes, attempt)

    def cost(name: str) -> tuple[float, float, str]:
        """The weighted fill-in; then, to break ties, the step's cells and the name."""
        if len(neighbours[name]) > MAX_AXES:
            return math.inf, len(neighbours[name]), name
        others = sorted(neighbours[name])  # so that the hash seed cannot change the rounding
        pairs = itertools.combinations(others, 2)
        fill_in = sum(sizes[a] * sizes[b] for a, b in pairs if b not in neighbours[a])
        return fill_in * noise[name], math.prod(sizes[v] for v in (name, *others)), name

    costs = {name: cost(name) for name in sizes}
    heap = sorted(costs.values())
    order: list[str] = []
    n_cells = 0.0
    while costs:
        entry = heapq.heappop(heap)
        fill_in, step_cells, name = entry
        if costs.get(name) != entry:  # it is out of date
            continue
        if fill_in == math.inf:  # a row with few gaps may still fit, in any order
            remaining = sorted(costs, key=costs.__getitem__)
            return EliminationOrder(order + remaining, n_cells + MAX_CELLS)
        order.append(name)
        n_cells += step_cells
        del costs[name]
        for other in _eliminate(neighbours, name):
            costs[other] = cost(other)
            heapq.heappush(heap, costs[other])
    return EliminationOrder(order, n_cells)


def _moral_graph(scopes: list[set[str]], names: Iterable[str]) -> Neighbours:
    """The graph in which two variables are neighbours if they share a family."""
    neighbours: Neighbours = {name: set() for name in names}
    for scope in scopes:
        for name in scope:
            neighbours[name] |= scope - {name}
    return neighbours


def _noise(names: Collection[str], attempt: int) -> dict[str, float]:
    """A factor on each variable's fill-in, so that later attempts find other orders."""
    if attempt == 0:
        return dict.fromkeys(names, 1.0)
    factors = 1 + np.random.default_rng(attempt).random(len(names)) / 2
    return dict(zip(sorted(names), factors.tolist(), strict=True))


def _eliminate(neighbours: Neighbours, name: str) -> set[str]:
    """Join a variable's neighbours and remove it. Return the variables whose cost may change."""
    affected = set(neighbours[name])
    for other in neighbours[name]:
        joined = neighbours[name] - neighbours[other] - {other}
        if joined:  # a new edge lowers the fill-in of whatever is next to both its ends
            affected |= neighbours[other] & set().union(*(neighbours[v] for v in joined))
        neighbours[other] = (neighbours[other] | joined) - {name}
    return affected - {name}
