"""`Constraints`: the edges that a graph must have, and those that it may not."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import counted, listing
from bnscore.graph.dag import DAG
from bnscore.graph.equivalence import compelled_edges, split_by
from bnscore.graph.knowledge import Knowledge, Matcher
from bnscore.graph.text import Edge, arrow

Parents = tuple[int, ...]  # ascending

_UNTIERED = "runs back to an earlier tier, or where the tiers allow none, but is required"


@dataclass(frozen=True, eq=False)
class Constraints:
    """Constraints that agree with each other, on variables numbered as in `names`."""

    names: Sequence[str]
    allowed: np.ndarray  # [child, parent]
    required: list[Parents]  # of each child
    max_parents: int
    given: Mapping[str, object]  # those arguments that were not empty, for a report
    isolated: Collection[str] = ()  # variables that have no edges but the required ones
    experiments: Collection[Set[str]] = ()  # the variables that each sets by hand

    @classmethod
    def build(
        cls,
        names: Sequence[str],
        knowledge: Knowledge,
        isolated: Collection[str] = (),
        impossible: Mapping[str, np.ndarray] | None = None,
        experiments: Collection[Set[str]] = (),
    ) -> Constraints:
        """`impossible` has the edges that the data rules out, by the reason in words."""
        match, n = Matcher(names), len(names)
        needed = match.edges(knowledge.required, "A required edge names")
        bans = {
            "is both required and forbidden": match.edges(
                knowledge.forbidden, "A forbidden edge names"
            )
        }
        bans |= {f"is required, but {why}": edges for why, edges in (impossible or {}).items()}
        for tiers in knowledge.tierings:
            bans[_UNTIERED] = match.against_tiers(tiers) | bans.get(_UNTIERED, False)

        allowed = ~np.eye(n, dtype=bool) & ~needed.T
        if knowledge.allowed is not None:
            allowed &= match.edges(knowledge.allowed, "An allowed edge names")
        idle = [name in isolated for name in names]
        allowed[idle] = allowed[:, idle] = False
        for fault, banned in bans.items():
            allowed &= ~banned
            if (needed & banned).any():
                b, a = np.argwhere(needed & banned)[0]
                raise BnscoreError(f"The edge {arrow(names[a], names[b])} {fault}.")

        parents = [tuple(np.flatnonzero(row).tolist()) for row in needed]
        limit = n - 1 if knowledge.max_parents is None else min(n - 1, knowledge.max_parents)
        constraints = cls(
            names, allowed | needed, parents, limit, knowledge.settings(), isolated, experiments
        )
        if needed.any():
            _check_acyclic(parents, names)
        constraints._check_limit(parents, "required")
        return constraints

    @cached_property
    def optional(self) -> np.ndarray:
        """[child, parent]: the edges that a search is free to add and to remove."""
        optional = self.allowed.copy()
        for child, parents in enumerate(self.required):
            for parent in parents:
                optional[child, parent] = False
        return optional

    def start_from(self, graph: DAG) -> list[Parents]:
        """The parents in a start graph, which must keep every constraint."""
        parents = parent_numbers(graph, self.names)
        for child, name in enumerate(self.names):
            is_idle = [
                name in self.isolated or self.names[p] in self.isolated for p in parents[child]
            ]
            kept = zip(parents[child], is_idle, strict=True)
            parents[child] = tuple(p for p, idle in kept if not idle or p in self.required[child])
            for parent in parents[child]:
                if not self.allowed[child, parent]:
                    raise BnscoreError(
                        f"The start graph has the edge {arrow(self.names[parent], name)}, which "
                        "the constraints rule out."
                    )
            if lacking := set(self.required[child]) - set(parents[child]):
                edge = arrow(self.names[min(lacking)], name)
                raise BnscoreError(f"The start graph lacks the required edge {edge}.")
        self._check_limit(parents, "start-graph")
        return parents

    def _check_limit(self, parents: list[Parents], kind: str) -> None:
        for name, numbers in zip(self.names, parents, strict=True):
            if len(numbers) > self.max_parents:
                raise BnscoreError(
                    f"{name!r} has {counted(len(numbers), f'{kind} parent')} "
                    f"({listing(self.names[number] for number in numbers)}), but max_parents is "
                    f"{self.max_parents}."
                )

    def one_way(self, edges: Iterable[Edge]) -> set[Edge]:
        """Those of the edges that may not be turned round.

        Equivalent graphs have the same largest number of parents, so `max_parents` fixes none.
        """
        index = {name: number for number, name in enumerate(self.names)}
        return {(a, b) for a, b in edges if not self.allowed[index[a], index[b]]}

    def imposed_edges(self, graph: DAG) -> set[Edge]:
        """The fixed edges that owe their direction to the constraints, and not to the data."""
        if not (one_way := self.one_way(graph.edges)):
            return set()
        tested = split_by(self.experiments, graph.edges)
        by_data = compelled_edges(graph.edges, tested)
        return compelled_edges(graph.edges, one_way | tested) - (by_data - (one_way - tested))

    def tested_edges(self, graph: DAG) -> set[Edge]:
        """The edges whose direction the experiments settle, directly or by what follows."""
        if not (tested := split_by(self.experiments, graph.edges)):
            return set()
        return compelled_edges(graph.edges, tested) - (compelled_edges(graph.edges) - tested)


def parent_numbers(graph: DAG, names: Sequence[str]) -> list[Parents]:
    """Each variable's parents by number, given the sorted `names`."""
    index = {name: number for number, name in enumerate(names)}
    return [tuple(index[parent] for parent in graph.parents(name)) for name in names]


def graph_of(parents: Sequence[Parents], names: Sequence[str]) -> DAG:
    edges = [
        (names[p], name) for name, numbers in zip(names, parents, strict=True) for p in numbers
    ]
    return DAG(edges, names)


def _check_acyclic(required: Sequence[Parents], names: Sequence[str]) -> None:
    try:
        graph_of(required, names)
    except BnscoreError as error:
        raise BnscoreError(f"The required edges contradict each other. {error}") from None
