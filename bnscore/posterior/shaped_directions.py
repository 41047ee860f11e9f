"""Directions that a posterior is sure of, though no independence or experiment settles them.

With regressions, equivalent graphs do not tie, so the forms' shapes can give one direction all the
probability. The bootstrap needs no such care: it splits an open edge's vote between its directions.
"""

from __future__ import annotations

from bnscore.core.errors import warn
from bnscore.core.names import edges_naturally
from bnscore.core.phrases import first_few
from bnscore.data.variable import Kind
from bnscore.fit.graph_fit import GraphFit
from bnscore.graph.dag import SHAPES_MISLEAD
from bnscore.graph.text import Edge, arrow
from bnscore.posterior.edge_probabilities import EdgeProbabilities

CLEAR_DIRECTION = 0.8  # the share of a pair's probability
MAX_NAMED = 6


def shaped_directions(
    result: EdgeProbabilities, fit: GraphFit, threshold: float = 0.5
) -> list[Edge]:
    """The edges of the consensus that have a clear direction, but are open in it or in the best
    graph, whose `fit` is given. Two doubtful directions can form a collider in the consensus."""
    if not _has_shapes(fit):
        return []
    best = fit.graph
    forced = result.forced_directions(result.table)
    consensus = result.consensus(threshold).as_learned([*forced, *(best.settled_edges or ())])
    open_pairs = set(map(frozenset, [*consensus.open_edges, *best.open_edges]))
    matrix = result.matrix
    return edges_naturally(
        (a, b)
        for a, b in consensus.edges
        if frozenset((a, b)) in open_pairs
        and matrix.loc[a, b] >= CLEAR_DIRECTION * (matrix.loc[a, b] + matrix.loc[b, a])
    )


def _has_shapes(fit: GraphFit) -> bool:
    """Lines among measurements alone are one normal distribution, whichever way they point."""
    is_normal = all(variable.kind is Kind.MEASUREMENT for variable in fit.data.variables)
    return not fit.model.keeps_ties and (fit.model.has_curves or not is_normal)


def warn_of_shaped_directions(shaped: list[Edge]) -> None:
    if not shaped:
        return
    edges = first_few([arrow(*edge) for edge in shaped], MAX_NAMED)
    warn(
        "These directions have a high probability, but no independence or experiment settles "
        f"them: {edges}. {SHAPES_MISLEAD} Report the pairs, and take their directions as open, or "
        "settle them by tiers or required edges."
    )
