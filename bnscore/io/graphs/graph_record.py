"""What a graph file holds, whatever its format."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing
from bnscore.data.bins import Cuts
from bnscore.graph.dag import DAG
from bnscore.graph.text import Edge
from bnscore.inference.conditional_normal_engine import split
from bnscore.inference.network import Network
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.table.probability_table import ProbabilityTable

DEEPEST_NESTING = 50
ROUNDING_SLACK = 0.02  # a row of probabilities typed with two digits may miss 1 by this


class ListedTable(NamedTuple):
    """A table as a file lists it, unchecked. The child varies fastest, then the last parent."""

    states: tuple[str, ...]
    parents: tuple[str, ...]
    probabilities: np.ndarray


@dataclass(frozen=True)
class GraphRecord:
    nodes: Sequence[str]
    edges: Sequence[Edge]
    undirected: Sequence[Edge] = ()
    tables: Mapping[str, ProbabilityTable] = field(default_factory=dict)
    lines: Mapping[str, ConditionalGaussian] = field(
        default_factory=dict
    )  # of the continuous variables
    cuts: Cuts = field(default_factory=dict)
    settled: Sequence[Edge] | None = None  # as a learned `DAG` has them
    why_no_tables: str = ""  # if the file has some, of a kind that we cannot read

    @classmethod
    def of_tables(cls, named: Sequence[tuple[str, ListedTable]]) -> GraphRecord:
        """A fitted network, once its tables are found to fit each other."""
        tables = dict(named)
        if not tables or len(tables) < len(named):
            raise BnscoreError("A network needs variables, and exactly one table for each.")
        checked = {name: _checked(name, table, tables) for name, table in named}
        edges = [(parent, name) for name, table in named for parent in table.parents]
        return cls(list(tables), edges, tables=checked)

    @classmethod
    def without_tables(cls, named: Sequence[tuple[str, ListedTable]], why: str) -> GraphRecord:
        edges = [(parent, name) for name, table in named for parent in table.parents]
        return cls([name for name, _ in named], edges, why_no_tables=why)

    @classmethod
    def of_dag(cls, graph: DAG) -> GraphRecord:
        return cls(graph.nodes, graph.edges, settled=graph.settled_edges)

    @classmethod
    def of_network(cls, network: Network) -> GraphRecord:
        tables, lines = split(network.distributions)
        return cls(
            list(network.distributions),
            network.graph.edges,
            tables=tables,
            lines=lines,
            cuts=network.cuts,
            settled=network.graph.settled_edges,
        )

    @classmethod
    def of_arcs(cls, nodes: Sequence[str], arcs: Sequence[Edge]) -> GraphRecord:
        """As in bnlearn, an edge that is listed both ways is undirected."""
        listed = set(arcs)
        one_way = [(a, b) for a, b in arcs if (b, a) not in listed or a == b]
        return cls(nodes, one_way, [(a, b) for a, b in arcs if (b, a) in listed and a < b])

    def relabelled(self, labels: Mapping[str, str | None]) -> GraphRecord:
        """Go by the nodes' labels where a drawing tool has numbered the nodes themselves."""
        names = {node: labels.get(node) or "" for node in self.nodes}
        is_numbered = all(re.fullmatch(r"n?\d+(::n\d+)*", node) for node in self.nodes)
        if not is_numbered or not any(names.values()):
            return self
        if len(set(names.values()) - {""}) < len(names):
            warn("Some of the nodes' labels are missing or repeated, so all go by their numbers.")
            return self
        edges, undirected = (
            [(names[a], names[b]) for a, b in e] for e in (self.edges, self.undirected)
        )
        return GraphRecord(list(names.values()), edges, undirected)

    @property
    def is_fitted(self) -> bool:
        return bool(self.tables or self.lines)

    def lone_nodes(self) -> list[str]:
        linked = {node for edge in self.edges for node in edge}
        return [node for node in self.nodes if node not in linked]


class Format(NamedTuple):
    parse: Callable[[str], GraphRecord]
    render: Callable[[GraphRecord], str] | None  # None for one that we only read
    opening: str = ""  # a pattern for how such a file starts, where its ending does not tell
    holds_name: Callable[[str], object] = bool
    name_rule: str = ""  # what `holds_name` asks, in words
    needs_tables: bool = False
    takes_identifiers: bool = False  # so that our own labels of states must be spelled as such


def two_headed(a: str, mark: str, b: str) -> BnscoreError:
    return BnscoreError(
        f"The edge {a!r} {mark} {b!r} allows a hidden common cause, which no DAG on these nodes "
        "can show. Give it one direction, or remove it."
    )


def note_hidden(names: Sequence[str]) -> None:
    if names:
        warn(f"The file marks {listing(names)} as hidden. That is read as a node like any other.")


def parse_probabilities(name: str, numbers: Sequence[str] | Sequence[bool]) -> np.ndarray:
    try:
        return np.array(numbers, float)
    except ValueError:
        raise BnscoreError(f"The table of {name!r} holds more than numbers.") from None


def check_nesting(text: str) -> None:
    """Refuse brackets nested so deep that a recursive parser would overflow its stack."""
    depth = 0
    for token in re.findall(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', text, re.DOTALL):
        depth = max(0, depth + (token in "[{") - (token in "]}"))
        if depth > DEEPEST_NESTING:
            raise BnscoreError(f"Its brackets nest deeper than the limit, {DEEPEST_NESTING}.")


def _checked(name: str, table: ListedTable, tables: Mapping[str, ListedTable]) -> ProbabilityTable:
    if unknown := [parent for parent in table.parents if parent not in tables]:
        raise BnscoreError(f"The parent {listing(unknown)} of {name!r} has no table.")
    for kind, labels in (("state", table.states), ("parent", table.parents)):
        if len(set(labels)) < len(labels) or not all(labels):
            raise BnscoreError(f"{name!r} has an empty or repeated {kind}: {listing(labels)}.")
    sizes = tuple(len(tables[parent].states) for parent in table.parents)
    q, r = math.prod(sizes), len(table.states)
    if table.probabilities.size != q * r or not q * r:
        raise BnscoreError(
            f"The table of {name!r} has {table.probabilities.size:,} numbers for {q * r:,} cells."
        )
    rows = table.probabilities.reshape(q, r)
    in_range = bool(((rows >= 0) & (rows <= 1 + ROUNDING_SLACK)).all())
    if not in_range or np.abs((sums := rows.sum(1, keepdims=True)) - 1).max() > ROUNDING_SLACK:
        raise BnscoreError(f"The table of {name!r} has a row that is not a distribution.")
    normalised = np.where(np.abs(sums - 1) > 1e-12, rows / sums, rows)
    return ProbabilityTable(table.states, table.parents, sizes, normalised)
