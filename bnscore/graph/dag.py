"""`DAG` and `CPDAG`: a directed acyclic graph, and the class of graphs equivalent to one."""

from __future__ import annotations

import graphlib
import shlex
from collections.abc import Collection, Hashable, Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from bnscore.core.display import Drawn, Summary, TextTable
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import as_names, edges_naturally, loosely, match_names, naturally
from bnscore.core.phrases import counted, listing, option, shorten, suggestion
from bnscore.graph.annotations import Annotations
from bnscore.graph.equivalence import compelled_edges, extend
from bnscore.graph.identification import is_identified
from bnscore.graph.knowledge import Matcher
from bnscore.graph.text import Edge, arrow, parse_text, quote

if TYPE_CHECKING:
    import networkx


Names: TypeAlias = str | Iterable[str]

SHAPES_MISLEAD = (
    "Only the regressions' functional forms can favour one direction, and on real data they often "
    "favour the wrong one."
)


class HasEdges(Protocol):
    """A graph of ours, of networkx or of pgmpy."""

    @property
    def nodes(self) -> Iterable[Hashable]: ...

    @property
    def edges(self) -> Iterable[Iterable[Hashable]]: ...


@dataclass(frozen=True, init=False, repr=False)
class DAG(Drawn):
    """An immutable directed acyclic graph.

    Args:
        edges: pairs of parent and child, text such as `"A -> B -> C; D -> C"`, a bnlearn model
            string, or a networkx or pgmpy graph.
        nodes: further nodes, which need no edge.

    >>> DAG("A -> B -> C; D -> C").parents("C")
    ('B', 'D')
    """

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...]
    annotations: Annotations = field(default=Annotations(), compare=False)

    def __init__(self, edges: EdgesLike = (), nodes: Iterable[str] = ()) -> None:
        named, pairs = nodes_and_edges(edges)
        _set_fields(self, [*named, *as_names(nodes)], edges=pairs)
        self.topological_order()  # refuses a cycle
        hidden = edges.hidden if isinstance(edges, DAG) else getattr(edges, "latents", ())  # pgmpy
        self._annotate(Annotations(hidden=tuple(as_names(hidden))))

    def _annotate(self, annotations: Annotations) -> None:
        object.__setattr__(self, "annotations", annotations.within(self.nodes, self.edges))

    def annotated(self, annotations: Annotations) -> DAG:
        """An equal graph, with these annotations in place of those that it has."""
        graph = DAG.__new__(DAG)  # its edges need no second check
        vars(graph).update(nodes=self.nodes, edges=self.edges)
        DAG._annotate(graph, annotations)
        return graph

    @property
    def hidden(self) -> tuple[str, ...]:
        """The nodes that no row shows."""
        return self.annotations.hidden

    def with_hidden(self, hidden: Iterable[str]) -> DAG:
        """An equal graph, in which just those nodes are `hidden`."""
        names = tuple(map(self._known, as_names(hidden)))
        return self.annotated(replace(self.annotations, hidden=names))

    @cached_property
    def open_edges(self) -> tuple[Edge, ...]:
        """The edges of a learned graph whose direction neither the data nor the user chose.

        The data choose by independences and experiments. The shapes of the forms do not count.
        """
        settled = self.settled_edges
        fixed = set(self.edges) if settled is None else compelled_edges(self.edges, settled)
        return tuple(edge for edge in self.edges if edge not in fixed)

    @property
    def settled_edges(self) -> tuple[Edge, ...] | None:
        """The edges whose direction the constraints set, or None if the graph was not learned."""
        return self.annotations.settled

    def as_learned(self, settled: Iterable[Edge]) -> DAG:
        """An equal graph, with those `settled_edges`."""
        return self.annotated(replace(self.annotations, settled=tuple(settled)))

    @cached_property
    def _parents(self) -> dict[str, tuple[str, ...]]:
        parents: dict[str, list[str]] = {node: [] for node in self.nodes}
        for parent, child in self.edges:
            parents[child].append(parent)
        return {node: tuple(names) for node, names in parents.items()}

    def parents(self, node: str) -> tuple[str, ...]:
        """The node's parents, sorted."""
        return self._parents[self._known(node)]

    def children(self, node: str) -> tuple[str, ...]:
        """The node's children, sorted."""
        name = self._known(node)
        return tuple(child for parent, child in self.edges if parent == name)

    def markov_blanket(self, node: str) -> tuple[str, ...]:
        """Its parents, children and children's parents, given which no other node tells of it."""
        name = self._known(node)
        blanket = set(self.parents(name))
        for child in self.children(name):
            blanket |= {child, *self.parents(child)}
        return tuple(sorted(blanket - {name}))

    def d_separated(self, a: Names, b: Names, given: Names = ()) -> bool:
        """Whether the graph makes `a` independent of `b`, once `given` is known.

        >>> graph = DAG("A -> C; B -> C")
        >>> graph.d_separated("A", "B"), graph.d_separated("A", "B", given="C")
        (True, False)
        """
        import networkx

        sets = [set(map(self._known, as_names(names))) for names in (a, b, given)]
        if len(set().union(*sets)) < sum(map(len, sets)):
            raise BnscoreError("No node may be in two of a, b and given.")
        return bool(networkx.is_d_separator(self.to_networkx(), *sets))

    def adjustment_set(self, cause: str, effect: str) -> tuple[str, ...]:
        """A minimal set to adjust for: it blocks every back-door path, and none of it is hidden."""
        import networkx

        cause = self._known(cause)
        effect = self._known(effect)
        if effect in (cause, *self.parents(cause)):
            raise BnscoreError(
                f"In this graph {cause!r} has no effect on {effect!r} to adjust for."
            )
        for node in (cause, effect):
            if node in self.hidden:
                raise BnscoreError(f"{node!r} is latent, so no adjustment gives that effect.")
        edge = next((edge for edge in self.open_edges if cause in edge), None)
        if edge is not None:
            warn(
                f"{left_open(self, arrow(*edge))} Equivalent graphs need other adjustments. "
                "Settle it by tiers or a required edge."
            )
        graph = self.to_networkx()
        candidates = set(self.nodes) - networkx.descendants(graph, cause) - {cause, effect}
        graph.remove_edges_from((cause, child) for child in self.children(cause))
        observed = candidates - set(self.hidden)
        found = networkx.find_minimal_d_separator(graph, cause, effect, restricted=observed)
        if found is not None:
            return tuple(sorted(found))
        needed = networkx.find_minimal_d_separator(graph, cause, effect, restricted=candidates)
        if is_identified(self.to_networkx(), set(self.hidden), {effect}, {cause}, set()):
            way_out = f"The effect is identified in another way: query with {option('do')}."
        else:
            way_out = f"Measure that, or set {cause!r} in an experiment."
        raise BnscoreError(
            f"No observed variables block every back-door path from {cause!r} to {effect!r}: that "
            f"takes the latent {listing(sorted(needed - observed))}. {way_out}"
        )

    def _known(self, node: str) -> str:
        if str(node) not in self._parents:
            raise BnscoreError(
                f"The graph has no node {node!r}. {suggestion(str(node), self.nodes)}"
            )
        return str(node)

    def topological_order(self) -> tuple[str, ...]:
        """The nodes, each after its parents."""
        try:
            return tuple(graphlib.TopologicalSorter(self._parents).static_order())
        except graphlib.CycleError as error:
            cycle = " -> ".join(map(quote, error.args[1]))
            raise BnscoreError(
                f"The graph has a cycle: {cycle}. Remove or turn one of these edges."
            ) from None

    def cpdag(self) -> CPDAG:
        """The class of the graphs that state the same independences as this one."""
        directed = compelled_edges(self.edges)
        return CPDAG(directed, set(self.edges) - directed, self.nodes)

    def to_networkx(self) -> networkx.DiGraph:
        """A new `networkx.DiGraph`."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from(self.edges)
        return graph

    def __repr__(self) -> str:
        linked = {node for edge in self.edges for node in edge}
        parts = [
            f"{quote(parent)} -> {quote(child)}" for parent, child in edges_naturally(self.edges)
        ]
        parts += [quote(node) for node in naturally(self.nodes) if node not in linked]
        return f"DAG({'; '.join(parts)!r})"

    def summary(self) -> Summary:
        return _summarise("DAG", self.nodes, self.edges, ())


@dataclass(frozen=True, init=False, repr=False)
class CPDAG(Drawn):
    """A class of equivalent DAGs: they share the `directed` edges, and vary the `undirected`."""

    nodes: tuple[str, ...]
    directed: tuple[Edge, ...]
    undirected: tuple[Edge, ...]

    def __init__(
        self, directed: Iterable[Edge], undirected: Iterable[Edge], nodes: Iterable[str] = ()
    ) -> None:
        either_way = [(min(pair), max(pair)) for pair in _as_pairs(undirected)]
        _set_fields(self, as_names(nodes), directed=_as_pairs(directed), undirected=either_way)

    def to_dag(self) -> DAG:
        """One DAG of the class, always the same one."""
        DAG(self.directed)  # a cycle gets its own, clearer error
        return DAG(extend(self.directed, self.undirected), self.nodes)

    def summary(self) -> Summary:
        return _summarise("Equivalence class", self.nodes, self.directed, self.undirected)


EdgesLike: TypeAlias = str | Iterable[Iterable[Hashable]] | HasEdges | CPDAG


def left_open(graph: DAG, edge: str) -> str:
    """How a warning begins, of an answer that rests on one of the graph's `open_edges`."""
    words = f"The graph was learned, and the data left the direction of {edge} open."
    return f"{words} {SHAPES_MISLEAD}" if graph.annotations.favours_directions else words


def _set_fields(graph: DAG | CPDAG, nodes: list[str], **edge_lists: list[Edge]) -> None:
    """Give a frozen graph its sorted edges and nodes. Each end of an edge becomes a node."""
    for name, edges in edge_lists.items():
        object.__setattr__(graph, name, tuple(sorted(set(edges))))
        nodes += [node for edge in edges for node in edge]
    if "" in nodes:
        raise BnscoreError("The graph has a node without a name.")
    object.__setattr__(graph, "nodes", tuple(sorted(set(nodes))))


def _summarise(
    kind: str, nodes: Collection[str], directed: Collection[Edge], undirected: Collection[Edge]
) -> Summary:
    marks = dict.fromkeys(directed, "->") | dict.fromkeys(undirected, "--")
    rows = [(a, marks[a, b], b) for a, b in edges_naturally(marks)]
    title = f"{kind} with {counted(len(nodes), 'node')} and {counted(len(rows), 'edge')}"
    return Summary(title, tables=[TextTable.of("", ["from", "", "to"], rows)])


def nodes_and_edges(graph: Any) -> tuple[list[str], list[Edge]]:
    """Take apart text, pairs or a graph object, without looking for cycles."""
    if isinstance(graph, str):
        return parse_text(graph)
    if partial := as_cpdag(graph):
        if partial.undirected:
            a, b = partial.undirected[0]
            raise BnscoreError(
                f"The edge {a!r} -- {b!r} has no direction. Pick one graph of the class with "
                "to_dag()."
            )
        return list(partial.nodes), list(partial.directed)
    if hasattr(graph, "nodes") and hasattr(graph, "edges"):
        if hasattr(graph, "is_directed") and not graph.is_directed():
            raise BnscoreError("The graph is undirected. Give a networkx DiGraph.")
        edges = graph.edges() if callable(graph.edges) else graph.edges
        return as_names(graph.nodes), _as_pairs(edges)
    if hasattr(graph, "itertuples"):
        if not {"from", "to"} <= set(graph.columns):
            raise BnscoreError("A DataFrame of edges needs the columns 'from' and 'to'.")
        return [], _as_pairs(graph[["from", "to"]].itertuples(index=False))
    return [], _as_pairs(graph)


def as_cpdag(graph: object) -> CPDAG | None:
    """Our CPDAG for ours or for pgmpy's PDAG; None for anything else."""
    if (
        hasattr(graph, "undirected_edges")
        and hasattr(graph, "directed_edges")
        and hasattr(graph, "nodes")
    ):
        return CPDAG(graph.directed_edges, graph.undirected_edges, graph.nodes)
    return graph if isinstance(graph, CPDAG) else None


def _as_pairs(edges: object) -> list[Edge]:
    if not isinstance(edges, Iterable) or isinstance(edges, dict):
        raise BnscoreError(f"Expected pairs of parent and child, not {shorten(edges)}.")
    pairs = []
    for edge in edges:
        is_ordered = type(edge) is tuple or (
            isinstance(edge, Iterable) and not isinstance(edge, str | Set | dict)
        )
        ends = list(edge) if is_ordered else []
        if len(ends) != 2:
            raise BnscoreError(f"An edge is a pair of parent and child, not {shorten(edge)}.")
        pairs.append((str(ends[0]), str(ends[1])))
    return pairs


def over_variables(
    graph: DAG,
    variables: Collection[str],
    where: str = "The graph names",
    lagged: Sequence[str] = (),
) -> DAG:
    """The graph with the data's own spelling of each name, and a node for every variable.

    No wildcard leads into one of the earlier steps, `lagged`.
    """
    _check_hidden_are_variables(graph, variables)
    has_wildcards = any("*" in node and node not in variables for node in graph.nodes)
    if has_wildcards:
        names = sorted(variables)
        children, parents = Matcher(names, lagged).edges(graph.edges, where).nonzero()
        edges = [(names[a], names[b]) for a, b in zip(parents, children, strict=True)]
        return DAG(edges, names).annotated(Annotations(hidden=graph.hidden))
    name_of = match_names(graph.nodes, variables, where)
    renamed = DAG([(name_of[a], name_of[b]) for a, b in graph.edges], variables)
    return renamed.annotated(graph.annotations.renamed(name_of))


def _check_hidden_are_variables(graph: DAG, variables: Collection[str]) -> None:
    if not graph.hidden:
        return
    known = set(map(loosely, variables))
    if all(loosely(node) in known for node in graph.hidden):
        return
    sizes = {node: 2 for node in graph.hidden if loosely(node) not in known}
    flags = " ".join(f"--hidden {shlex.quote(f'{node}=2')}" for node in sizes)
    raise BnscoreError(
        f"The graph has the latent {listing(sizes)}, and the data do not. Add each with its number "
        f"of states, as in Dataset(hidden={sizes}) ({flags})."
    )
