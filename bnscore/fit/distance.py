"""The distance between two graphs, taken on their CPDAGs so that equivalent graphs are at 0."""

from __future__ import annotations

from bnscore.formats.graph_files import GraphLike, load_graph
from bnscore.graph.dag import CPDAG


def shd(a: GraphLike, b: GraphLike) -> int:
    """The structural Hamming distance: the pairs of nodes on which two graphs' CPDAGs differ.

    >>> shd("A -> B -> C", "C -> B -> A"), shd("A -> B -> C", "A -> B; C -> B")
    (0, 2)
    """
    first = edge_marks(a)
    second = edge_marks(b)
    pairs = first.keys() | second.keys()
    return len([pair for pair in pairs if first.get(pair) != second.get(pair)])


def edge_marks(graph: GraphLike) -> dict[frozenset[str], str]:
    """The head of each edge of the graph's CPDAG, or "" where the edge is undirected."""
    loaded = load_graph(graph)
    cpdag = loaded if isinstance(loaded, CPDAG) else loaded.cpdag()
    heads = {frozenset(edge): edge[1] for edge in cpdag.directed}
    return heads | {frozenset(edge): "" for edge in cpdag.undirected}
