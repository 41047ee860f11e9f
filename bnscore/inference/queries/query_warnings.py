"""Warnings about a query whose answer rests on more than the data."""

from __future__ import annotations

from collections.abc import Collection

from bnscore.core.errors import warn
from bnscore.core.phrases import listing
from bnscore.graph.dag import DAG, left_open
from bnscore.graph.identification import is_identified
from bnscore.inference.engine import ancestral
from bnscore.inference.queries.query import Query


def warn_of_query(query: Query, graph: DAG, targets: Collection[str]) -> None:
    _warn_of_directions(query, graph, targets)
    _warn_of_confounding(query, graph, targets)
    _warn_of_open_past(query, graph, targets)


def _warn_of_open_past(query: Query, graph: DAG, targets: Collection[str]) -> None:
    if graph.annotations.series is None:
        return
    relevant = ancestral(query.nodes, [*targets, *query.given.names])
    lagged = graph.annotations.series.lagged(relevant)
    if unknown := [name for name in lagged if name not in query.known]:
        warn(
            f"The answer rests on {listing(unknown)}, and the network takes the earlier steps as "
            "unrelated to each other. Give their values too, or use forecast or effect."
        )


def _warn_of_confounding(query: Query, graph: DAG, targets: Collection[str]) -> None:
    if not query.do.names or not graph.hidden:
        return
    # A variable of one state is known without being seen.
    hidden = {name for name in graph.hidden if len(query.nodes[name].variable.states) != 1}
    asked = set(targets)
    if asked.issuperset(graph.nodes):  # whole rows are judged by the columns that the data have
        asked -= hidden
    # The answer mixes over what is left open, so it needs the weights of that mixture too.
    asked |= set(query.given.names if query.do.soft else query.given.soft)
    seen = set() if query.do.soft else set(query.given.cells)
    if not is_identified(graph.to_networkx(), hidden, asked, set(query.do.names), seen):
        warn(
            f"With {listing(sorted(hidden))} latent, the rows do not identify the effect of "
            f"setting {listing(query.do.names)}. Networks that fit them as well can answer "
            "differently, however many rows there are. Measure what is latent, or run the "
            "experiment."
        )


def _warn_of_directions(query: Query, graph: DAG, targets: Collection[str]) -> None:
    """An effect rests on a direction that the data left open if a path that may be causal starts
    from the cause along such an edge (Perković et al., 2018)."""
    causes = query.do.names
    if not causes or not graph.open_edges:
        return
    import networkx

    possibly_causal = graph.to_networkx()
    possibly_causal.add_edges_from((b, a) for a, b in graph.open_edges)
    possibly_causal.remove_nodes_from(causes)
    for a, b in graph.open_edges:
        cause, first_step = (a, b) if a in causes else (b, a)
        if cause not in causes or first_step in causes:
            continue
        reached = {first_step, *networkx.descendants(possibly_causal, first_step)}
        if not reached.isdisjoint([*targets, *query.given.names]):
            opening = left_open(graph, f"{a!r} -> {b!r}")
            warn(
                f"{opening} Equivalent graphs answer differently on setting {cause!r}. Settle that "
                "direction with what you know, by tiers or a required edge."
            )
            return
