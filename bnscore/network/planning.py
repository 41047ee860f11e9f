"""The plan of an exact inference: the order in which variables are summed out, and its cost."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from bnscore.errors import BnscoreError, option
from bnscore.local.table import ProbabilityTable

Tables = Mapping[str, ProbabilityTable]  # in topological order
Scope = tuple[str, ...]  # in the order of elimination

MOST_CELLS = 1 << 25  # in all steps together, for one row: 256 MB, and as much again to work in
MOST_AXES = 60  # NumPy's limit is 64
# Each further order takes about as long to find as this many cells take to sum, for each variable.
CELLS_PER_TRY, MOST_TRIES = 1_000_000, 8


class TooLarge(BnscoreError):
    """Exact inference would not fit in memory."""


class Step(NamedTuple):
    """Multiply some tables and earlier steps' sums, and sum out the first variable of the scope."""

    scope: Scope
    tables: list[str]
    senders: list[int]


class Plan(NamedTuple):
    steps: list[Step]
    last: Step  # its scope is the targets, and nothing is summed out
    n_cells: int


def ancestral(tables: Tables, names: Collection[str]) -> Tables:
    """Any other variable has nothing of interest below it, and sums to 1."""
    needed = set(names)
    for name in reversed(list(tables)):
        needed.update(tables[name].parents if name in needed else ())
    return {name: table for name, table in tables.items() if name in needed}


def make_plan(tables: Tables, fixed: Collection[str], targets: Scope, n_rows: int) -> Plan:
    """`fixed` variables have one known state in each row, and so need no axis."""
    scopes = {name: {v for v in (*t.parents, name) if v not in fixed} for name, t in tables.items()}
    sizes = {name: len(table.states) for name, table in tables.items() if name not in fixed}
    best = _plan_for(_greedy_order(scopes, sizes, targets, 0), scopes, sizes, targets)
    for attempt in range(1, MOST_TRIES):
        if (
            best.n_cells * n_rows > CELLS_PER_TRY * len(sizes) * attempt
            or best.n_cells > MOST_CELLS
        ):
            other = _plan_for(
                _greedy_order(scopes, sizes, targets, attempt), scopes, sizes, targets
            )
            best = min(best, other, key=lambda plan: plan.n_cells)
    return best


def _greedy_order(
    scopes: Mapping[str, set[str]], sizes: Mapping[str, int], targets: Scope, attempt: int
) -> list[str] | None:
    """Each time, the variable that joins the fewest strangers. None if a step gets too large."""
    near: dict[str, set[str]] = {name: set() for name in sizes}
    for scope in [*scopes.values(), set(targets)]:
        for name in scope:
            near[name] |= scope - {name}
    noise = dict(
        zip(sizes, np.random.default_rng(attempt).random(len(sizes)).tolist(), strict=True)
    )

    def cost(name: str) -> tuple[float, float, str]:
        cells = math.prod(sizes[v] for v in (name, *near[name]))
        if cells > MOST_CELLS or len(near[name]) > MOST_AXES:
            return math.inf, math.inf, name
        pairs = itertools.combinations(near[name], 2)
        joined = sum(sizes[a] * sizes[b] for a, b in pairs if b not in near[a])
        return joined * (1 + noise[name] * bool(attempt) / 2), cells, name

    costs = {name: cost(name) for name in sizes if name not in targets}
    waiting, order = sorted(costs.values()), []
    while costs:
        entry = heapq.heappop(waiting)
        if costs.get(name := entry[-1]) != entry:
            continue
        if entry[0] == math.inf:
            return None
        order.append(name)
        del costs[name]
        touched = set(near[name])
        for other in near[name]:
            if strangers := near[name] - near[other] - {other}:
                touched |= near[other] & set().union(*(near[v] for v in strangers))
            near[other] = (near[other] | strangers) - {name}
        for other in touched & costs.keys():
            costs[other] = cost(other)
            heapq.heappush(waiting, costs[other])
    return order


def _plan_for(
    order: list[str] | None,
    scopes: Mapping[str, set[str]],
    sizes: Mapping[str, int],
    targets: Scope,
) -> Plan:
    if order is None:
        return Plan([], Step(targets, [], []), MOST_CELLS + 1)
    rank, end = {name: at for at, name in enumerate([*order, *targets])}, len(order)
    members: list[set[str]] = [*({name} for name in order), set(targets)]
    steps = [Step((), [], []) for _ in members]

    def receiver(scope: set[str]) -> Step:
        at = min([end, *map(rank.__getitem__, scope)])
        members[at] |= scope
        return steps[at]

    for name, scope in scopes.items():
        receiver(scope).tables.append(name)
    for at, name in enumerate(order):
        receiver(members[at] - {name}).senders.append(at)
    steps = [
        s._replace(scope=tuple(sorted(m, key=rank.__getitem__)))
        for s, m in zip(steps, members, strict=True)
    ]
    return Plan(steps[:-1], steps[-1], sum(math.prod(sizes[v] for v in m) for m in members))


def refuse_if_large(plan: Plan) -> Plan:
    if plan.n_cells > MOST_CELLS:
        raise TooLarge(
            f"Exact inference here needs tables of more than {MOST_CELLS:,} cells, which is the "
            "limit. A query can sample instead, with its standard error: "
            f"{option('samples', 100_000)}. Or observe more variables, or learn the graph with "
            "fewer parents."
        )
    return plan
