"""What to adjust for: the user's own list, all that comes before the cause, or what graphs say.

Any set that holds the cause's parents and none of its descendants will do. The outcome's other
causes narrow the interval. In a series, the names are those of the cause's own step.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option
from bnscore.core.series import Lagged, Series
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.effects.contrast import Contrast
from bnscore.effects.drawn_graphs import DrawnGraphs, Graph
from bnscore.graph.constraints import Constraints
from bnscore.graph.knowledge import Knowledge, Matcher

# With fewer, only the likely causes of the cause or the outcome are adjusted for.
ROWS_PER_COLUMN = 8
SUBJECTS_PER_COLUMN = 4


class Adjustment(NamedTuple):
    """That of one draw.

    Attributes:
        mediators: the variables through which the effect passes, or without a graph, may pass.
        has_path: None without a graph.
        is_ruled_out: whether the effect is 0 whatever the rows show.
    """

    confounders: tuple[str, ...] = ()
    mediators: tuple[str, ...] = ()
    has_path: bool | None = None
    is_ruled_out: bool = False
    graph: Graph = ()


RULED_OUT = Adjustment(has_path=False, is_ruled_out=True)


class Plan(NamedTuple):
    draws: Sequence[Adjustment]
    why: str  # those confounders were chosen, in words

    @classmethod
    def of_user(cls, data: Encoded, contrast: Contrast, typed: Iterable[str], count: int) -> Plan:
        matcher, ends = Matcher(data.names), {contrast.cause.name, contrast.outcome.name}
        names: set[str] = set()
        for text in typed:
            matched = {data.names[k] for k in matcher.variables(text, "adjust names")}
            if matched <= ends:
                raise BnscoreError(f"{option('adjust')} names the cause or the outcome: {text!r}.")
            if all(data.variable(name).follow_up for name in matched):
                raise BnscoreError(f"{text!r} is a time to an event, so it can be no confounder.")
            names |= {name for name in matched - ends if not data.variable(name).follow_up}
        confounders = tuple(sorted(at_step_of_cause(data, contrast, name) for name in names))
        others = tuple(name for name in data.names if name not in names | ends)
        return cls([Adjustment(confounders, others)] * count, "as you asked")

    @classmethod
    def of_graphs(
        cls,
        data: Encoded,
        contrast: Contrast,
        drawn: DrawnGraphs,
        most_sets: int,
        earlier: Sequence[str] = (),
        later: Sequence[str] = (),
    ) -> Plan:
        """What is known to come `earlier` is always adjusted for, and what comes `later` never.

        Each set costs a fit. If they are too many, the first few draws stand for all.
        """
        of_graph = {
            graph: _under(graph, data, contrast, earlier, later, drawn.is_assumed)
            for graph in set(drawn.graphs)
        }
        draws = [of_graph[graph] for graph in drawn.graphs]
        fitted = [draw for draw in draws if not draw.is_ruled_out]
        if len({draw.confounders for draw in fitted}) > most_sets:
            few = itertools.cycle(fitted[:most_sets])
            draws = [
                d if d.is_ruled_out else next(few)._replace(has_path=d.has_path) for d in draws
            ]
        before = "come earlier, or " if earlier else ""
        return cls(draws, f"which {before}act on the cause or the outcome in {drawn.source}")


def at_step_of_cause(data: Encoded, contrast: Contrast, name: str) -> str:
    split = (data.series or Series()).split
    step, lag = split(name), split(contrast.cause.name).lag
    if step.lag < lag and name not in data.between:
        raise BnscoreError(f"{name!r} comes after {contrast.cause.name!r}, which may act on it.")
    return step.earlier(-min(lag, step.lag)).name


def _under(
    graph: Graph,
    data: Encoded,
    contrast: Contrast,
    earlier: Sequence[str],
    known_later: Sequence[str],
    is_assumed: bool,
) -> Adjustment:
    """A graph that was not assumed never decides whether the effect exists, only which way."""
    split = (data.series or Series()).split
    cause, outcome = split(contrast.cause.name), Lagged(contrast.outcome.name, 0)

    def parents(node: Lagged) -> list[Lagged]:
        own = graph[data.index[node.variable]] if node.lag <= cause.lag else ()
        return [split(data.names[parent]).earlier(node.lag) for parent in own]

    def with_ancestors(node: Lagged) -> set[Lagged]:
        found, waiting = {node}, [node]
        while waiting:
            new = set(parents(waiting.pop())) - found
            found |= new
            waiting += new
        return found

    sources = with_ancestors(outcome)
    if outcome in with_ancestors(cause) or (is_assumed and cause not in sources):
        return RULED_OUT._replace(graph=graph)
    moved = {node for node in sources if cause in with_ancestors(node)}
    later = {node for node in sources if node.lag < cause.lag}
    inside = {cause, outcome} | moved | later
    causes = {parent for node in inside for parent in parents(node)} - inside
    confounders = {node.earlier(-cause.lag).name for node in causes}.union(earlier) - {*known_later}
    if cause.variable in data.between:  # it has acted on the earlier steps too
        confounders -= set(data.lagged)
    mediators = sorted(node.name for node in moved - {cause, outcome})
    return Adjustment(tuple(sorted(confounders)), tuple(mediators), cause in sources, False, graph)


class KnownOrder:
    """Which variables may act on which, by all that the user and the table's structure say."""

    def __init__(self, data: Encoded, knowledge: Knowledge) -> None:
        self._data = data
        knowledge = knowledge.without_in_tiers(data.statuses)
        allowed = Constraints.build(data.names, knowledge, lagged=data.lagged).allowed
        is_between = np.isin(data.names, list(data.between))
        self.allowed = allowed & ~np.outer(is_between, ~is_between)  # [child, parent]
        self.allowed[:, [bool(variable.follow_up) for variable in data.variables]] = False
        edges = scipy.sparse.csr_array(self.allowed.T)
        self._reaches = np.isfinite(scipy.sparse.csgraph.shortest_path(edges, unweighted=True))
        self._reaches |= np.outer(is_between, np.isin(data.names, data.lagged))
        for tiers in knowledge.tierings:  # not even by way of a variable that is in no tier
            tier_of = Matcher(data.names).tier_numbers(tiers)
            tier_of[np.isin(data.names, data.lagged)] = np.nan
            self._reaches &= ~np.greater.outer(tier_of, tier_of)

    def put_before(self, name: str, cause: str) -> None:
        self._reaches[self._data.index[cause], self._data.index[name]] = False

    def may_act(self, cause: str, on: str) -> bool:
        return bool(self._reaches[self._data.index[cause], self._data.index[on]])

    def before(self, contrast: Contrast) -> tuple[str, ...]:
        """The variables that the cause surely does not move, at its own step."""
        cause = self._present(contrast)
        outcome = contrast.outcome.name if cause == contrast.cause.name else ""
        names = (v.name for v in self._data.variables if v.name != outcome and not v.follow_up)
        return tuple(name for name in names if not self.may_act(cause, name))

    def after(self, contrast: Contrast) -> tuple[str, ...]:
        """The variables that the cause may move, and that surely do not move it."""
        cause = contrast.cause.name
        names = () if cause in self._data.lagged else self._data.names
        return tuple(n for n in names if self.may_act(cause, n) and not self.may_act(n, cause))

    def affordable(self, contrast: Contrast) -> tuple[str, ...]:
        """Those, unless they are too many for the rows. A weak confounder earns no edge."""
        data, names = self._data, self.before(contrast)
        variables = map(data.variable, names)
        widths = {v.name: len(v.states) - 1 if v.kind is Kind.LABEL else 1 for v in variables}
        is_too_many = sum(widths.values()) * ROWS_PER_COLUMN > data.n_samples
        if self._present(contrast) in data.between:
            is_too_many |= sum(widths.values()) * SUBJECTS_PER_COLUMN > data.n_subjects
        return () if is_too_many else names

    def plan(self, contrast: Contrast, count: int) -> Plan | None:
        """None if it takes graphs to tell."""
        cause, outcome = contrast.cause.name, contrast.outcome.name
        if not self.may_act(cause, outcome):
            return Plan([RULED_OUT] * count, "")
        before = self.before(contrast)
        later = [n for n in self._data.names if n not in before and n != cause]
        is_open = cause in self._data.lagged or any(self.may_act(name, cause) for name in later)
        if is_open or before != self.affordable(contrast):
            return None
        mediators = tuple(name for name in later if name != outcome and self.may_act(name, outcome))
        return Plan(
            [Adjustment(before, mediators)] * count, f"which is all that comes before {cause}"
        )

    def _present(self, contrast: Contrast) -> str:
        return (self._data.series or Series()).split(contrast.cause.name).variable
