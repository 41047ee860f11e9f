"""Prior knowledge: the edges that a graph must have, and those that it may not."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnscore.errors import BnscoreError, check_integer, counted, listing
from bnscore.graph.dag import DAG, EdgesLike, nodes_and_edges
from bnscore.graph.equivalence import compelled_edges
from bnscore.graph.text import Edge, is_graph_text, quote
from bnscore.names import as_names, match_names

Parents = tuple[int, ...]  # ascending


@dataclass(frozen=True, eq=False)
class Constraints:
    """Constraints that agree with each other, on variables numbered as in `names`."""

    names: Sequence[str]
    allowed: np.ndarray  # [child, parent]
    required: list[Parents]  # of each child
    max_parents: int
    given: Mapping[str, object]  # those arguments that were not empty, for a report
    isolated: Collection[str] = ()  # variables that have no edges but the required ones

    @classmethod
    def build(
        cls,
        names: Sequence[str],
        max_parents: int | None = None,
        required: EdgesLike = (),
        forbidden: EdgesLike = (),
        tiers: Iterable[Iterable[str]] = (),
        isolated: Collection[str] = (),
    ) -> Constraints:
        index = {name: number for number, name in enumerate(names)}
        limit = len(names) - 1
        if max_parents is not None:
            limit = min(limit, check_integer("max_parents", max_parents))
        needed, banned = _edges(required, index, "required"), _edges(forbidden, index, "forbidden")
        tier = _tier_numbers(tiers, index)

        allowed = ~np.eye(len(names), dtype=bool)
        if not np.isnan(tier).all():
            allowed &= ~(tier[None, :] > tier[:, None])
        for name in isolated:
            allowed[index[name], :] = allowed[:, index[name]] = False
        for a, b in needed:
            allowed[index[b], index[a]] = True
            if (a, b) in banned:
                raise BnscoreError(f"The edge {_arrow(a, b)} is both required and forbidden.")
            if tier[index[a]] > tier[index[b]]:
                raise BnscoreError(
                    f"The required edge {_arrow(a, b)} runs back to an earlier tier."
                )
        try:
            skeleton = DAG(list(needed), names) if needed else None
        except BnscoreError as error:
            raise BnscoreError(f"The required edges contradict each other. {error}") from None
        for a, b in [*banned, *((b, a) for a, b in needed)]:
            allowed[index[b], index[a]] = False

        parents: list[Parents] = parent_numbers(skeleton, names) if skeleton else [()] * len(names)
        given = {
            "max_parents": max_parents,
            "required": "; ".join(_arrow(*edge) for edge in needed) or None,
            "forbidden": "; ".join(_arrow(*edge) for edge in banned) or None,
            "tiers": [[n for n in names if tier[index[n]] == k] for k in np.unique(tier[tier >= 0])]
            or None,
        }
        given = {name: value for name, value in given.items() if value is not None}
        constraints = cls(names, allowed, parents, limit, given, isolated)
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
                        f"The start graph has the edge {_arrow(self.names[parent], name)}, which "
                        "the forbidden edges, the required edges or the tiers rule out."
                    )
            for parent in set(self.required[child]) - set(parents[child]):
                raise BnscoreError(
                    f"The start graph lacks the required edge {_arrow(self.names[parent], name)}."
                )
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
        one_way = self.one_way(graph.edges)
        if not one_way:
            return set()
        return compelled_edges(graph.edges, one_way) - (compelled_edges(graph.edges) - one_way)


def parent_numbers(graph: DAG, names: Sequence[str]) -> list[Parents]:
    """Each variable's parents by number, given the sorted `names`."""
    index = {name: number for number, name in enumerate(names)}
    return [tuple(index[parent] for parent in graph.parents(name)) for name in names]


def graph_of(parents: Sequence[Parents], names: Sequence[str]) -> DAG:
    edges = [
        (names[p], name) for name, numbers in zip(names, parents, strict=True) for p in numbers
    ]
    return DAG(edges, names)


def _arrow(a: str, b: str) -> str:
    return f"{quote(a)} -> {quote(b)}"


def _edges(given: EdgesLike, index: dict[str, int], kind: str) -> dict[Edge, None]:
    """Edges from pairs, text, a graph, or a list of texts, in the data's spelling."""
    is_texts = isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)
    pairs: list[Edge] = []
    for part in as_names(given) if is_texts else [given]:
        if isinstance(part, str) and not is_graph_text(part):
            raise BnscoreError(
                f"Write {kind} edges as a list of pairs or as 'A -> B', not {part!r}."
            )
        pairs += nodes_and_edges(part)[1]
    name_of = match_names((end for pair in pairs for end in pair), index, f"A {kind} edge names")
    return dict.fromkeys((name_of[a], name_of[b]) for a, b in pairs)


def _tier_numbers(tiers: Iterable[Iterable[str]], index: dict[str, int]) -> np.ndarray:
    """The tier of each variable, or NaN, which is neither before nor after anything."""
    if isinstance(tiers, str) or not isinstance(tiers, Iterable):
        raise BnscoreError("tiers is a list of lists of names, such as [['A', 'B'], ['C']].")
    numbers = np.full(len(index), np.nan)
    for number, tier in enumerate(tiers):
        for name in set(match_names(as_names(tier), index, "A tier names").values()):
            if not np.isnan(numbers[index[name]]):
                raise BnscoreError(f"{name!r} is in two tiers.")
            numbers[index[name]] = number
    return numbers
