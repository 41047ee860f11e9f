"""`Annotations`: what a graph remembers beside its nodes and edges."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bnscore.core.choices import FULL_TABLES
from bnscore.core.series import Series
from bnscore.graph.text import Edge


class FormChoice(NamedTuple):
    """The name of one node's form, the level of each parent with a curve, and the node's kind."""

    name: str
    curves: tuple[tuple[str, int], ...] = ()
    kind: str = ""

    def renamed(self, name_of: Mapping[str, str]) -> FormChoice:
        return self._replace(
            curves=tuple((name_of[parent], level) for parent, level in self.curves)
        )


@dataclass(frozen=True)
class Annotations:
    """They are no part of a graph's equality.

    Attributes:
        settled: the edges whose direction the constraints set; None if the graph was not learned.
        hidden: the nodes that no row shows.
        model: the name of the model under which the graph was scored; None if it never was.
        forms: those that the nodes took under it.
        series: how the rows that it was scored on were made of a series, if they were.
    """

    settled: tuple[Edge, ...] | None = None
    hidden: tuple[str, ...] = ()
    model: str | None = None
    forms: Mapping[str, FormChoice] = field(default_factory=dict)
    series: Series | None = None

    @property
    def favours_directions(self) -> bool:
        """Whether the forms' shapes may have chosen among equivalent graphs."""
        return self.model not in (None, FULL_TABLES)

    def within(self, nodes: Collection[str], edges: Collection[Edge]) -> Annotations:
        """Those of some nodes and edges, sorted."""
        settled = self.settled
        if settled is not None:
            settled = tuple(sorted(set(settled).intersection(edges)))
        hidden = tuple(sorted(set(self.hidden).intersection(nodes)))
        forms = {node: form for node, form in sorted(self.forms.items()) if node in nodes}
        return replace(self, settled=settled, hidden=hidden, forms=forms)

    def renamed(self, name_of: Mapping[str, str]) -> Annotations:
        settled = self.settled
        if settled is not None:
            settled = tuple((name_of[a], name_of[b]) for a, b in settled)
        hidden = tuple(name_of[node] for node in self.hidden)
        forms = {name_of[node]: form.renamed(name_of) for node, form in self.forms.items()}
        return replace(self, settled=settled, hidden=hidden, forms=forms)
