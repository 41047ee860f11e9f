"""The best graph in which each variable has one parent at most, beyond its required ones.

That is Chow and Liu's tree or, with a class required as a parent of all, the tree of TAN. It is a
maximum branching: a directed forest of the largest weight.
"""

from __future__ import annotations

import heapq
import itertools
import math
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.evidence.ties import tolerance
from bnscore.scorer.scorer import Scorer, toggled
from bnscore.search.crossover import find_cycle
from bnscore.search.incumbent import Ending, Incumbent

MAX_BRANCHES = 200  # of the branch and bound, which only unusual required edges need

_Edges = list[tuple[int, int]]  # child, parent


class _Branching(NamedTuple):
    """The best branching that avoids some edges. These sort best first."""

    negative_weight: float
    chosen: list[int]  # [child]: its parent, or itself for none
    barred: _Edges

    @classmethod
    def avoiding(cls, barred: _Edges, weights: np.ndarray) -> _Branching:
        allowed = weights.copy()
        for edge in barred:
            allowed[edge] = -math.inf
        chosen = best_branching(allowed)
        return cls(-weights[np.arange(len(weights)), chosen].sum(), chosen, barred)


def best_tree(scorer: Scorer, incumbent: Incumbent) -> Ending:
    """Offer the best tree to the incumbent.

    The best branching may close a cycle with the required edges. One of the branching's edges on
    that cycle must then go, and a best-first branch and bound tries each.
    """
    required = scorer.constraints.required
    rows = np.array(scorer.neighbours(list(enumerate(required))))
    required_scores = rows.diagonal().tolist()
    required_total = math.fsum(required_scores)
    if not math.isfinite(required_total):
        raise BnscoreError("The score rules out the graph of the required edges alone.")
    incumbent.offer("tree", required, required_scores, required_total)
    # A tiny bonus for having no parent keeps out useless edges, and puts a root at the first name.
    weights = rows + np.diag(tolerance(required_total) * np.linspace(2, 1, scorer.n))

    queue = [_Branching.avoiding([], weights)]
    for n_branches in itertools.count():
        _, chosen, barred = heapq.heappop(queue)
        parents = [
            required[child] if parent == child else toggled(required[child], parent)
            for child, parent in enumerate(chosen)
        ]
        cycle = find_cycle(parents)
        if not cycle:
            break
        scorer.monitor.report("Tree search")
        if n_branches >= MAX_BRANCHES:  # give up the proof, and only descend to some tree
            queue.clear()
        for parent, child in cycle:
            if chosen[child] == parent:
                heapq.heappush(queue, _Branching.avoiding([*barred, (child, parent)], weights))
    scores = rows[np.arange(scorer.n), chosen].tolist()
    incumbent.offer("tree", parents, scores, math.fsum(scores))
    return Ending.PROVEN if n_branches <= MAX_BRANCHES else Ending.BUDGET_SPENT


def best_branching(weights: np.ndarray) -> list[int]:
    """Each child's parent, or itself for none, in the forest with the largest total weight.

    `weights` is [child, parent], and its diagonal is the weight of having no parent. This is Chu,
    Liu and Edmonds's method on a full matrix, in n² steps. networkx's copies the graph for every
    cycle that it contracts.
    """
    n = len(weights)
    entering, merged_into = _contract_cycles(weights)
    parents = list(range(n))
    displaced = set()
    for node in sorted(entering, reverse=True):  # outer cycles first
        if node not in displaced:
            source, head = entering[node]
            parents[head] = source if source < n else head
            # An edge into a cycle displaces the cycle's edge into the same node, at every level.
            inner = head
            while inner != node:
                displaced.add(inner)
                inner = merged_into[inner]
    return parents


def _contract_cycles(weights: np.ndarray) -> tuple[dict[int, tuple[int, int]], dict[int, int]]:
    """Give each node its best entering edge, and contract each cycle that forms into a new node.

    The nodes are the n variables, and then the cycles. An edge is (source, head), both variables;
    the source n is a root above all, and stands for having no parent. Return each node's entering
    edge, and the node that it was merged into.
    """
    n = len(weights)
    sources = np.arange(n + 1)
    # For each node: the weight of the best edge from each source, and the variable at its head.
    edges_into = {v: (np.append(weights[v], weights[v, v]), np.full(n + 1, v)) for v in range(n)}
    node_of = np.append(np.arange(n), -1)  # [source]: the outermost node that holds it
    entering: dict[int, tuple[int, int]] = {}
    merged_into: dict[int, int] = {}
    new_nodes = itertools.count(n)
    waiting = list(range(n))
    while waiting:
        node = waiting.pop()
        gains, heads = edges_into[node]
        gains[node_of == node] = -math.inf
        source = int(gains.argmax())
        gains -= gains[source]  # from now on, relative to the edge that another would displace
        entering[node] = (source, int(heads[source]))

        path = [node]
        above = int(node_of[source])
        while above in entering and above != node:
            path.append(above)
            above = int(node_of[entering[above][0]])
        if above == node:  # the path is a cycle
            merged = next(new_nodes)
            inner_edges = [edges_into.pop(inner) for inner in path]
            all_gains = np.array([gains for gains, _ in inner_edges])
            all_heads = np.array([heads for _, heads in inner_edges])
            best = all_gains.argmax(axis=0)
            edges_into[merged] = (all_gains[best, sources], all_heads[best, sources])
            node_of[np.isin(node_of, path)] = merged
            merged_into |= dict.fromkeys(path, merged)
            waiting.append(merged)
    return entering, merged_into
