"""The order in which exact inference sums out the unobserved variables."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from bnscore.inference.elimination_kernels import MAX_AXES, MAX_CELLS

# Each further order takes about as long to find as this many cells take to sum, for each variable.
CELLS_PER_TRY, MAX_TRIES = 100_000, 8


class Order(NamedTuple):
    names: list[str]
    n_cells: float  # in all steps together, for a usual row


def elimination_order(
    families: Iterable[Collection[str]], sizes: Mapping[str, float], n_rows: float
) -> Order:
    """`sizes` has, for each variable with a gap, the mean number of states open to a row."""
    scopes = [sizes.keys() & family for family in families]
    best = _greedy_order(scopes, sizes, 0)
    for attempt in range(1, MAX_TRIES):
        if best.n_cells * n_rows > CELLS_PER_TRY * len(sizes) * attempt:
            best = min(best, _greedy_order(scopes, sizes, attempt), key=lambda found: found.n_cells)
    return best


def _greedy_order(scopes: list[set[str]], sizes: Mapping[str, float], attempt: int) -> Order:
    """Each time, the variable that joins the fewest strangers. A later attempt adds noise."""
    near: dict[str, set[str]] = {name: set() for name in sizes}
    for scope in scopes:
        for name in scope:
            near[name] |= scope - {name}
    draws = np.random.default_rng(attempt).random(len(sizes)) * bool(attempt)
    noise = dict(zip(sorted(sizes), (1 + draws / 2).tolist(), strict=True))

    def cost(name: str) -> tuple[float, float, str]:
        if len(near[name]) > MAX_AXES:
            return math.inf, len(near[name]), name
        others = sorted(near[name])  # so that the hash seed cannot sway the rounding
        pairs = itertools.combinations(others, 2)
        joined = sum(sizes[a] * sizes[b] for a, b in pairs if b not in near[a])
        return joined * noise[name], math.prod(sizes[v] for v in (name, *others)), name

    costs = {name: cost(name) for name in sizes}
    waiting, n_cells = sorted(costs.values()), 0.0
    order: list[str] = []
    while costs:
        joined, cells, name = entry = heapq.heappop(waiting)
        if costs.get(name) != entry:
            continue
        if joined == math.inf:  # a row with few gaps may still fit, in any order
            return Order(order + sorted(costs, key=costs.__getitem__), n_cells + MAX_CELLS)
        order.append(name)
        n_cells += cells
        del costs[name]
        touched = set(near[name])
        for other in near[name]:
            if strangers := near[name] - near[other] - {other}:
                touched |= near[other] & set().union(*(near[v] for v in strangers))
            near[other] = (near[other] | strangers) - {name}
        for other in touched - {name}:
            costs[other] = cost(other)
            heapq.heappush(waiting, costs[other])
    return Order(order, n_cells)
