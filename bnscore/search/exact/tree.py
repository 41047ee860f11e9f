"""The best graph in which each variable has one parent at most, beyond its required ones."""

from __future__ import annotations

import graphlib
import heapq
import itertools
import math

import numpy as np

from bnscore.batches.scorer import Scorer, toggled
from bnscore.core.errors import BnscoreError
from bnscore.evidence.ties import tolerance
from bnscore.search.crossover import topological_order
from bnscore.search.incumbent import Ending, Incumbent
from bnscore.search.local.moves import Move

MAX_BRANCHES = 200  # of the proof, which only required edges in odd places need


def best_tree(scorer: Scorer, incumbent: Incumbent) -> Ending:
    """Chow and Liu's tree or, with a class required as every parent, the tree of TAN.

    The best branching may close a cycle with required edges. One of its own edges on that cycle
    must then go, and each is tried, the most promising first.
    """
    required = scorer.constraints.required
    rows = np.array(scorer.neighbours(list(enumerate(required))))
    bare = rows.diagonal().tolist()
    if not math.isfinite(total := math.fsum(bare)):
        raise BnscoreError("The score rules out the graph of the required edges alone.")
    incumbent.offer("tree", required, bare, total)
    # A token gain for having no parent keeps out idle edges, and puts a root at the first name.
    merits = rows + np.diag(tolerance(total) * np.linspace(2, 1, scorer.n))
    children = np.arange(scorer.n)

    def branch(barred: list[Move]) -> tuple[float, list[int], list[Move]]:
        left = merits.copy()
        for edge in barred:
            left[edge] = -math.inf
        chosen = best_branching(left)
        return -merits[children, chosen].sum(), chosen, barred

    waiting = [branch([])]
    for count in itertools.count():
        _, chosen, barred = heapq.heappop(waiting)
        parents = [
            own if chosen[v] == v else toggled(own, chosen[v]) for v, own in enumerate(required)
        ]
        try:
            topological_order(parents)
            break
        except graphlib.CycleError as error:
            cycle = [(b, a) for a, b in itertools.pairwise(error.args[1]) if chosen[b] == a]
        scorer.monitor.report("Tree search")
        if count >= MAX_BRANCHES:  # from here, only go on down to some tree
            waiting.clear()
        for edge in cycle:
            heapq.heappush(waiting, branch([*barred, edge]))
    scores = rows[children, chosen].tolist()
    incumbent.offer("tree", parents, scores, math.fsum(scores))
    return Ending.PROVEN if count <= MAX_BRANCHES else Ending.BUDGET_SPENT


def best_branching(merits: np.ndarray) -> list[int]:
    """Each child's parent, or itself for none, in the forest whose [child, parent] sum most.

    Chu, Liu and Edmonds's method on a full matrix, in n² steps. networkx's copies the graph for
    every cycle that it merges.
    """
    n = len(merits)
    sources = np.arange(n + 1)  # the last is a root above all
    # For each node, plain or merged: the best edge from each source, and the variable at its head.
    offers = {v: (np.append(merits[v], merits[v, v]), np.full(n + 1, v)) for v in range(n)}
    node_of, waiting = sources.copy(), list(range(n))
    node_of[n] = -1
    entering: dict[int, tuple[int, int]] = {}
    merged_into: dict[int, int] = {}
    new_nodes = itertools.count(n)
    while waiting:
        gains, heads = offers[node := waiting.pop()]
        gains[node_of == node] = -math.inf
        source = int(gains.argmax())
        gains -= gains[source]
        entering[node], cycle = (source, int(heads[source])), [node]
        while (above := int(node_of[entering[cycle[-1]][0]])) in entering and above != node:
            cycle.append(above)
        if above == node:
            gains, heads = map(np.array, zip(*map(offers.pop, cycle), strict=True))
            best, new = (gains.argmax(axis=0), sources), next(new_nodes)
            offers[new], node_of[np.isin(node_of, cycle)] = (gains[best], heads[best]), new
            merged_into |= dict.fromkeys(cycle, new)
            waiting.append(new)

    parents, entered = list(range(n)), set()
    for node in sorted(entering, reverse=True):  # an edge into a cycle displaces one of its own
        if node not in entered:
            source, inner = entering[node]
            parents[inner] = source if source < n else inner
            while inner != node:
                entered.add(inner)
                inner = merged_into[inner]
    return parents
