"""What a graph file holds, whatever its format."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError, notify
from bnscore.data.bins import Cuts
from bnscore.data.variable import Variable
from bnscore.graph.annotations import Annotations
from bnscore.graph.dag import DAG
from bnscore.graph.text import Edge
from bnscore.inference.network import Network
from bnscore.inference.observed_shares import ObservedShares
from bnscore.inference.ranges import Ranges
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.table.probability_table import ProbabilityTable, only_tables

MAX_NESTING = 50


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
    distributions: Mapping[str, Distribution] = field(default_factory=dict)
    cuts: Cuts = field(default_factory=dict)
    ranges: Ranges = field(default_factory=dict)
    missing_codes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    observed_shares: ObservedShares = field(default_factory=dict)
    annotations: Annotations = field(default_factory=Annotations)
    why_no_tables: str = ""  # if the file has some, of a kind that we cannot read

    @classmethod
    def of_tables(cls, named: Sequence[tuple[str, ListedTable]]) -> GraphRecord:
        """A fitted network, once its tables are found to fit each other."""
        variables = {name: Variable.label(name, table.states) for name, table in named}
        if not variables or len(variables) < len(named):
            raise BnscoreError("A network needs variables, and exactly one table for each.")
        return cls.of_distributions(
            {
                name: ProbabilityTable.from_file(
                    name, table.parents, table.probabilities, variables
                )
                for name, table in named
            }
        )

    @classmethod
    def of_distributions(cls, nodes: Mapping[str, Distribution]) -> GraphRecord:
        edges = [(parent, name) for name, node in nodes.items() for parent in node.parents]
        return cls(list(nodes), edges, distributions=nodes)

    @classmethod
    def without_tables(cls, named: Sequence[tuple[str, ListedTable]], why: str) -> GraphRecord:
        edges = [(parent, name) for name, table in named for parent in table.parents]
        return cls([name for name, _ in named], edges, why_no_tables=why)

    @classmethod
    def of_dag(cls, graph: DAG) -> GraphRecord:
        return cls(graph.nodes, graph.edges, annotations=graph.annotations)

    @classmethod
    def of_network(cls, network: Network) -> GraphRecord:
        return cls(
            list(network.distributions),
            network.graph.edges,
            distributions=network.distributions,
            cuts=network.cuts,
            ranges=network.ranges,
            missing_codes=network.missing_codes,
            observed_shares=network.observed_shares,
            annotations=network.graph.annotations,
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
            notify("Some of the nodes' labels are missing or repeated, so all go by their numbers.")
            return self
        edges = [(names[a], names[b]) for a, b in self.edges]
        undirected = [(names[a], names[b]) for a, b in self.undirected]
        return GraphRecord(list(names.values()), edges, undirected)

    @property
    def is_fitted(self) -> bool:
        return bool(self.distributions)

    @cached_property
    def tables(self) -> dict[str, ProbabilityTable]:
        """The distributions, for the formats that hold only tables."""
        return only_tables(self.distributions, "This format")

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
        f"The edge {a!r} {mark} {b!r} allows a latent common cause, which no DAG on these nodes "
        "can show. Give it one direction, or remove it."
    )


def parse_probabilities(name: str, numbers: Sequence[str] | Sequence[bool]) -> np.ndarray:
    try:
        return np.array(numbers, float)
    except ValueError:
        raise BnscoreError(f"The table of {name!r} holds more than numbers.") from None


def check_nesting(text: str) -> None:
    """Refuse brackets nested so deep that a recursive parser would overflow its stack."""
    depth = 0
    for token in re.findall(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', text, re.DOTALL):
        if token in ("[", "{"):
            depth += 1
        elif token in ("]", "}"):
            depth = max(0, depth - 1)
        if depth > MAX_NESTING:
            raise BnscoreError(f"Its brackets nest deeper than the limit, {MAX_NESTING}.")
