"""A prior on graphs: each pair that may be joined is so with one probability p.

An edge within a step points either way with p/2, so it costs ln(2 (1 − p) / p). One from an earlier
step has only one way, and costs ln((1 − p) / p).
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bnscore.graph.constraints import Constraints, Parents

UNIFORM = 2 / 3  # under which all graphs within a step are equally likely


def edge_price(p: float) -> float:
    """Of an edge within a step."""
    return math.log(2 * (1 - p)) - math.log(p)


def edge_prices(p: float, constraints: Constraints) -> np.ndarray:
    """Of an edge from each variable."""
    return np.asarray(edge_price(p) - math.log(2) * np.isin(constraints.names, constraints.lagged))


def likeliest_edge_prior(n_edges: int, constraints: Constraints) -> float:
    """The posterior mean of p, given so many edges beyond the required ones.

    It never rewards an edge. Each new one would raise the reward, until the graph was complete.
    """
    return min((n_edges + 1) / (_n_candidates(constraints) + 2), UNIFORM)


def sparse_edge_prior(constraints: Constraints) -> float:
    """A first guess: an edge for each variable."""
    return likeliest_edge_prior(len(constraints.names) - len(constraints.lagged), constraints)


def n_optional_edges(graph: Sequence[Parents], constraints: Constraints) -> int:
    return sum(map(len, graph)) - sum(map(len, constraints.required))


def log_prior(graph: Sequence[Parents], p: float, constraints: Constraints) -> float:
    """Before cycles are ruled out."""
    prices = edge_prices(p, constraints)
    optional = (
        set(own) - set(given) for own, given in zip(graph, constraints.required, strict=True)
    )
    of_edges = math.fsum(prices[parent] for parents in optional for parent in parents)
    return _n_candidates(constraints) * math.log1p(-p) - of_edges


def _n_candidates(constraints: Constraints) -> int:
    return int(np.count_nonzero(constraints.optional | constraints.optional.T)) // 2
