"""`Annotations`: what a graph remembers beside its nodes and edges."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bnscore.core.choices import FULL_TABLES
from bnscore.core.context import CONTEXT
from bnscore.core.series import Series
from bnscore.graph.text import Edge


class TermChoice(NamedTuple):
    """One term of a regression, before it is fitted to any rows.

    Attributes:
        level: how stiff its prior is, or for a curve, that of its last columns.
        scales: the name of each parent's; none where all are in their own units.
    """

    name: str
    parents: tuple[str, ...]
    level: int = 0
    scales: tuple[str, ...] = ()


class FormChoice(NamedTuple):
    """What a graph remembers of one node.

    Attributes:
        terms: those of its regression that are more than a line or a factor.
        scale: the name of the child's, if one was chosen.
        heap_terms: the same as `terms`, for the regression of being in a heap.
    """

    name: str
    terms: tuple[TermChoice, ...] = ()
    kind: str = ""
    scale: str = ""
    heap_terms: tuple[TermChoice, ...] = ()

    def renamed(self, name_of: Mapping[str, str]) -> FormChoice:
        def renamed(terms: tuple[TermChoice, ...]) -> tuple[TermChoice, ...]:
            return tuple(
                t._replace(parents=tuple(name_of.get(p, p) for p in t.parents)) for t in terms
            )

        return self._replace(terms=renamed(self.terms), heap_terms=renamed(self.heap_terms))


@dataclass(frozen=True)
class Annotations:
    """They are no part of a graph's equality.

    Attributes:
        settled: the edges whose direction the constraints set; None if the graph was not learned.
        hidden: the nodes that no row shows.
        model: the name of the model under which the graph was scored; None if it never was.
        forms: those that the nodes took under it.
        series: how the rows that it was scored on were made of a series, if they were.
        subject: the column that said whose those rows were, if the model allowed for that.
        between: the nodes that were constant within each subject.
    """

    settled: tuple[Edge, ...] | None = None
    hidden: tuple[str, ...] = ()
    model: str | None = None
    forms: Mapping[str, FormChoice] = field(default_factory=dict)
    series: Series | None = None
    subject: str | None = None
    between: tuple[str, ...] = ()

    @property
    def has_season_or_trend(self) -> bool:
        terms = (term for form in self.forms.values() for term in form.terms + form.heap_terms)
        return any(term.parents[0] in CONTEXT for term in terms)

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
        between = tuple(node for node in self.between if node in nodes)
        return replace(self, settled=settled, hidden=hidden, forms=forms, between=between)

    def renamed(self, name_of: Mapping[str, str]) -> Annotations:
        settled = self.settled
        if settled is not None:
            settled = tuple((name_of[a], name_of[b]) for a, b in settled)
        hidden = tuple(name_of[node] for node in self.hidden)
        forms = {name_of[node]: form.renamed(name_of) for node, form in self.forms.items()}
        return replace(self, settled=settled, hidden=hidden, forms=forms)
