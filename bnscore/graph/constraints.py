"""`Constraints`: the edges that a graph must have, and those that it may not."""

from __future__ import annotations

import enum
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.names import edges_naturally
from bnscore.core.phrases import counted, listing
from bnscore.graph.dag import DAG
from bnscore.graph.equivalence import compelled_edges, split_by
from bnscore.graph.knowledge import Knowledge, Matcher
from bnscore.graph.text import Edge, arrow

Parents = tuple[int, ...]  # ascending

_INTO_THE_PAST = "leads into an earlier step"
_AGAINST_TIERS = "runs back to an earlier tier, or where the tiers allow none, but is required"


CONFIDENT = 0.9  # the probability from which an edge, a direction or a difference counts as shown


class Direction(enum.StrEnum):
    """What an edge's direction rests on."""

    FIXED = "fixed"  # by the data
    UNSURE = "unsure"  # fixed in this graph, but not in other likely ones
    REVERSIBLE = "reversible"
    IMPOSED = "imposed"  # the user's constraints rule out the other
    MODEL = "imposed by the model"
    IMPLIED = "implied"  # by imposed directions elsewhere
    TESTED = "settled by experiment"
    TIME = "by time"


@dataclass(frozen=True, eq=False)
class Constraints:
    """Constraints that agree with each other, on variables numbered as in `names`."""

    names: Sequence[str]
    allowed: np.ndarray  # [child, parent]
    required: list[Parents]  # each child's required parents
    max_parents: int
    given: Mapping[str, object]  # those arguments that were not empty, for a report
    isolated: Collection[str] = ()  # variables that have no edges but the required ones
    experiments: Collection[Set[str]] = ()  # the variables that each sets by hand
    impossible: Mapping[str, np.ndarray] = field(default_factory=dict)  # as in `build`
    lagged: Sequence[str] = ()  # the earlier steps of a series, which have no parents

    @classmethod
    def build(
        cls,
        names: Sequence[str],
        knowledge: Knowledge,
        isolated: Collection[str] = (),
        impossible: Mapping[str, np.ndarray] | None = None,
        experiments: Collection[Set[str]] = (),
        lagged: Sequence[str] = (),
    ) -> Constraints:
        """Match the user's knowledge to the variables, and refuse any contradiction in it.

        `impossible` maps a reason, in words, to the edges that the data rules out for it.
        """
        matcher = Matcher(names, lagged)
        if lagged:
            is_backward = np.tile(np.isin(names, lagged)[:, None], len(names))
            impossible = {_INTO_THE_PAST: is_backward, **(impossible or {})}
        is_required = matcher.edges(knowledge.required, "A required edge names")
        bans = _bans(matcher, knowledge, impossible or {})

        allowed = ~np.eye(len(names), dtype=bool) & ~is_required.T
        if knowledge.allowed is not None:
            allowed &= matcher.edges(knowledge.allowed, "An allowed edge names")
        is_isolated = [name in isolated for name in names]
        allowed[is_isolated] = False
        allowed[:, is_isolated] = False
        for fault, is_banned in bans.items():
            allowed &= ~is_banned
            if (is_required & is_banned).any():
                child, parent = np.argwhere(is_required & is_banned)[0]
                raise BnscoreError(f"The edge {arrow(names[parent], names[child])} {fault}.")

        required = [tuple(np.flatnonzero(row).tolist()) for row in is_required]
        max_parents = len(names) - 1
        if knowledge.max_parents is not None:
            max_parents = min(max_parents, knowledge.max_parents)
        constraints = cls(
            names=names,
            allowed=allowed | is_required,
            required=required,
            max_parents=max_parents,
            given=knowledge.settings(),
            isolated=isolated,
            experiments=experiments,
            impossible=impossible or {},
            lagged=lagged,
        )
        if is_required.any():
            _check_acyclic(required, names)
        constraints._check_limit(required, "required")
        return constraints

    def among(self, is_edge: np.ndarray) -> Constraints:
        """With only the pairs that have an edge here, either way."""
        return replace(self, allowed=self.allowed & both_ways(is_edge))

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
            parents[child] = tuple(p for p in parents[child] if not self._is_dropped(p, child))
            for parent in parents[child]:
                if not self.allowed[child, parent]:
                    edge = arrow(self.names[parent], name)
                    why = self._why_impossible(parent, child) or "the constraints rule out"
                    raise BnscoreError(f"The start graph has the edge {edge}, which {why}.")
            if lacking := set(self.required[child]) - set(parents[child]):
                edge = arrow(self.names[min(lacking)], name)
                raise BnscoreError(f"The start graph lacks the required edge {edge}.")
        self._check_limit(parents, "start-graph")
        return parents

    def _why_impossible(self, parent: int, child: int) -> str:
        """Empty unless the data or the model rules the edge out."""
        return next((why for why, edges in self.impossible.items() if edges[child, parent]), "")

    def _is_dropped(self, parent: int, child: int) -> bool:
        """Whether a start graph loses this edge, because one of its ends is isolated."""
        is_isolated = self.names[parent] in self.isolated or self.names[child] in self.isolated
        return is_isolated and parent not in self.required[child]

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

    def forced_directions(self, edges: Iterable[Edge]) -> dict[Edge, Direction]:
        """Those of the edges that may not be turned round, each with the reason."""
        index = {name: number for number, name in enumerate(self.names)}
        one_way = self.one_way(edges)
        reasons = dict.fromkeys(one_way, Direction.IMPOSED)
        for parent, child in one_way:
            if self._why_impossible(index[child], index[parent]):
                reasons[parent, child] = Direction.MODEL
        reasons |= dict.fromkeys(split_by(self.experiments, one_way), Direction.TESTED)
        return reasons | {edge: Direction.TIME for edge in one_way if edge[0] in self.lagged}

    def directions(self, graph: DAG) -> dict[Edge, Direction]:
        """What each edge's direction rests on. Of several reasons, the last here is given."""
        edges = graph.edges
        forced = self.forced_directions(edges)
        tested = split_by(self.experiments, edges)
        by_independences = compelled_edges(edges)
        by_experiments = (compelled_edges(edges, tested) - by_independences) | tested
        return (
            dict.fromkeys(edges_naturally(edges), Direction.REVERSIBLE)
            | dict.fromkeys(compelled_edges(edges, forced.keys() | tested), Direction.IMPLIED)
            | dict.fromkeys(by_independences, Direction.FIXED)
            | dict.fromkeys(by_experiments, Direction.TESTED)
            | forced
        )


def parent_numbers(graph: DAG, names: Sequence[str]) -> list[Parents]:
    """Each variable's parents by number, given the sorted `names`."""
    index = {name: number for number, name in enumerate(names)}
    return [tuple(index[parent] for parent in graph.parents(name)) for name in names]


def graph_of(parents: Sequence[Parents], names: Sequence[str]) -> DAG:
    edges = [
        (names[p], name) for name, numbers in zip(names, parents, strict=True) for p in numbers
    ]
    return DAG(edges, names)


def _bans(
    matcher: Matcher, knowledge: Knowledge, impossible: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Matrices of banned edges, each under the words that refuse a required edge among them."""
    forbidden = matcher.edges(knowledge.forbidden, "A forbidden edge names")
    bans = {"is both required and forbidden": forbidden}
    for reason, edges in impossible.items():
        bans[f"is required, but {reason}"] = edges
    if knowledge.tierings:
        against_each = [matcher.against_tiers(tiers) for tiers in knowledge.tierings]
        bans[_AGAINST_TIERS] = np.logical_or.reduce(against_each)
    return bans


def _check_acyclic(required: Sequence[Parents], names: Sequence[str]) -> None:
    try:
        graph_of(required, names)
    except BnscoreError as error:
        raise BnscoreError(f"The required edges contradict each other. {error}") from None


def both_ways(is_edge: np.ndarray) -> np.ndarray:
    return np.asarray(is_edge | is_edge.T)
