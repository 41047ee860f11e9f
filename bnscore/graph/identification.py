"""Whether the observed variables' distribution fixes the effect of an intervention.

This is the test by c-components of Tian and Pearl, as Shpitser and Pearl extend it to conditional
effects. It is sound and complete. It assumes nothing of the hidden variables, not even their sizes.
"""

from __future__ import annotations

from collections.abc import Set
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import networkx


def is_identified(
    graph: networkx.DiGraph, hidden: Set[str], targets: Set[str], do: Set[str], given: Set[str]
) -> bool:
    """Whether P(targets | do, given) is the same in all models that fit the rows alike."""
    import networkx

    targets = targets - do - given
    cut = graph.copy()
    cut.remove_edges_from(list(graph.in_edges(do)))
    do = do & _ancestral(cut, targets | given)
    if not targets or not do:
        return True
    if hidden & (targets | do):
        return False

    # Rule 2 of the do-calculus: with no back door to the targets, seeing is the same as setting.
    for name in sorted(given - hidden):
        back_doors = networkx.restricted_view(cut, [], list(cut.out_edges(name)))
        if networkx.is_d_separator(back_doors, name, set(targets), set(do | given) - {name}):
            return is_identified(graph, hidden, targets, do | {name}, given - {name})
    if hidden & given:  # no row shows them, so they must make no difference
        shown = given - hidden
        is_idle = networkx.is_d_separator(cut, set(hidden & given), set(targets), set(do | shown))
        return is_idle and is_identified(graph, hidden, targets, do, shown)

    causes = _ancestral(graph.subgraph(graph.nodes - do), targets | given) - hidden
    return all(
        _is_factor_identified(graph, hidden, component)
        for component in _c_components(graph, hidden, causes)
    )


def _is_factor_identified(graph: networkx.DiGraph, hidden: Set[str], component: set[str]) -> bool:
    """Whether P(component | do(all else)) is. Each pass narrows a set for which that is known."""
    known = graph.nodes - hidden
    while True:
        known = next(c for c in _c_components(graph, hidden, known) if component <= c)
        ancestors = _ancestral(graph.subgraph(known | hidden), component) - hidden
        if ancestors == component:
            return True
        if ancestors == known:
            return False
        known = ancestors


def _c_components(graph: networkx.DiGraph, hidden: Set[str], observed: set[str]) -> list[set[str]]:
    """Split some observed nodes into the groups that hidden common causes join."""
    import networkx

    members = _ancestral(graph.subgraph(observed | hidden), observed)
    links = networkx.Graph()
    links.add_nodes_from(observed)
    links.add_edges_from((a, b) for a, b in graph.subgraph(members).edges if a in hidden)
    return [group - hidden for group in networkx.connected_components(links)]


def _ancestral(graph: networkx.DiGraph, nodes: Set[str]) -> set[str]:
    """Some nodes and their ancestors."""
    import networkx

    layers = networkx.bfs_layers(graph.reverse(copy=False), list(nodes))
    return {node for layer in layers for node in layer}
