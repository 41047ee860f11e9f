"""Uniform draws from a graph's equivalence class.

An edge is *covered* if its child's other parents are just its parent's parents. Turning one round
gives an equivalent graph, and such turns link any two, with no edge turned twice (Chickering,
1995). So a random walk by them reaches every member that keeps the settled edges.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.scorer.scorer import members

STEPS = (100, 20_000)  # the fewest and the most


def equivalent_graph(
    graph: Sequence[Parents], open_edges: Sequence[tuple[int, int]], random: np.random.Generator
) -> tuple[Parents, ...]:
    """Only the `open_edges`, which are pairs of parent and child, are ever turned."""
    if not open_edges:
        return tuple(graph)
    masks = [sum(1 << parent for parent in parents) for parents in graph]
    edges = list(open_edges)
    # A chain of k edges mixes slowest, in about k³/10 steps. Half of the steps stay in place.
    n_steps = random.binomial(np.clip(len(edges) ** 3, *STEPS), 0.5)
    for place in random.integers(len(edges), size=n_steps).tolist():
        parent, child = edges[place]
        if masks[child] == masks[parent] | 1 << parent:
            masks[child] ^= 1 << parent
            masks[parent] |= 1 << child
            edges[place] = child, parent
    return tuple(map(members, masks))
