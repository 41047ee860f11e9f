"""`Look`: the options that any figure takes. They are in force while it is painted."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from bnscore.core.errors import BnscoreError
from bnscore.core.names import as_names, loosely
from bnscore.core.series import Lagged
from bnscore.graph.knowledge import Matcher

Groups = Mapping[str, Iterable[str]]


class Look(NamedTuple):
    """Attributes:
    ax: the user's own axes.
    labels: the names to show.
    groups: sets of variables to colour alike, by their names.
    centres: where another figure has a graph's nodes.
    """

    ax: Axes | None = None
    labels: Mapping[str, str] = MappingProxyType({})
    groups: Groups = MappingProxyType({})
    centres: Mapping[str, np.ndarray] | None = None

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        if not isinstance(self.ax, Axes | None):
            raise BnscoreError(f"ax takes one Matplotlib Axes, not a {type(self.ax).__name__}.")
        if not isinstance(self.labels, Mapping) or not isinstance(self.groups, Mapping):
            raise BnscoreError(
                "labels maps variables to the names to show, and groups maps the name of each set "
                "to its variables."
            )
        token = current.set(self)
        try:
            yield
        finally:
            current.reset(token)

    def shown(self, name: str) -> str:
        labels = {loosely(str(key)): str(value) for key, value in self.labels.items()}
        step = Lagged.of(name)
        by_variable = Lagged(labels.get(loosely(step.variable), step.variable), step.lag).name
        return str(self.labels.get(name, by_variable))

    def group_of(self, nodes: Sequence[str], drawn: Iterable[str]) -> dict[str, str]:
        """For those of the drawn nodes that are in one. A name may have a wildcard."""
        matcher = Matcher(nodes)
        of_nodes = {
            nodes[number]: str(group)
            for group, members in self.groups.items()
            for typed in as_names(members)
            for number in matcher.variables(typed, "groups names")
        }
        variables = {node: Lagged.of(node).variable for node in drawn}
        return {node: of_nodes[v] for node, v in variables.items() if v in of_nodes}


current: ContextVar[Look] = ContextVar("look", default=Look())  # noqa: B039 (it is a tuple)
