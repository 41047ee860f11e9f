"""`EdgeProbabilities` says how sure each edge is.

It holds what the results of `edge_posterior` and of the bootstrap share: the tables, the consensus
graph and the summary.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bnscore.core.arguments import check_fraction
from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.names import edges_naturally
from bnscore.core.phrases import counted
from bnscore.core.series import Series
from bnscore.data.encoded import Encoded
from bnscore.graph.annotations import Annotations
from bnscore.graph.constraints import CONFIDENT, Constraints, Direction
from bnscore.graph.dag import DAG
from bnscore.graph.knowledge import tiers_in
from bnscore.graph.text import Edge

MIN_SHOWN = 0.05
_DIGITS = 9  # numbers that agree to this many decimals are tied, and are ordered by name


@dataclass(frozen=True, eq=False, repr=False)
class EdgeProbabilities(Displayed):
    """A number from 0 to 1 for each edge.

    Attributes:
        kind: what the numbers are: `"posterior probability"` or `"bootstrap frequency"`.
        method: the score.
        n_samples: the number of rows of data.
        resampled: the data of a bootstrap, to which its figure fits the consensus.
    """

    kind: str
    method: str
    n_samples: float
    _names: tuple[str, ...]
    _values: np.ndarray  # [parent, child]
    _source: str  # where the numbers come from, in words
    _settings: Mapping[str, object]
    _constraints: Constraints
    _model: str | None = field(default=None, kw_only=True)
    _series: Series | None = field(default=None, kw_only=True)
    resampled: Encoded | None = field(default=None, kw_only=True)

    @property
    def matrix(self) -> pd.DataFrame:
        """The number for each directed edge. Rows are parents."""
        return self._labelled(self._values)

    @property
    def _annotations(self) -> Annotations:
        return Annotations(model=self._model, series=self._series)

    def _labelled(self, values: np.ndarray) -> pd.DataFrame:
        labels = pd.Index(self._names)
        return pd.DataFrame(
            values, index=labels.rename("from"), columns=labels.rename("to"), copy=True
        )

    @property
    def table(self) -> pd.DataFrame:
        """One row for each pair above 0, strongest first, in its likelier direction.

        `adjacency` is the number for either direction, and `direction` the share of that which
        runs from `from` to `to`. `attrs["kind"]` says what kind of number it is.
        """
        values = self._values
        first, second = np.nonzero(np.triu(values + values.T))
        is_reversed = (values[second, first] - values[first, second]).round(_DIGITS) > 0
        parents = np.where(is_reversed, second, first)
        children = np.where(is_reversed, first, second)
        adjacency = values[parents, children] + values[children, parents]
        names = np.array(self._names, object)
        columns = {
            "from": names[parents],
            "to": names[children],
            "adjacency": adjacency.clip(0, 1),
            "direction": values[parents, children] / adjacency,
        }
        for name, matrix in self._more_columns().items():
            columns[name] = matrix[parents, children]
        order = np.lexsort((children, parents, -adjacency.round(_DIGITS)))
        table = pd.DataFrame(columns).iloc[order].reset_index(drop=True)
        table.attrs["kind"] = self.kind
        return table

    def _more_columns(self) -> dict[str, np.ndarray]:
        """The columns that a subclass adds to `table`, each as a [parent, child] matrix."""
        return {}

    @property
    def meaning(self) -> str:
        """What to call the numbers wherever they are shown."""
        return self.kind

    @property
    def tiers(self) -> list[list[str]]:
        """The variables in each of the tiers that were given."""
        return tiers_in(self._constraints.given, self._names)

    def consensus(self, threshold: float = 0.5) -> DAG:
        """The pairs above `threshold`, strongest first, each in its likelier direction unless
        that would close a cycle. A pair is left out if its other direction is at 0."""
        table = self.table
        kept = table[table["adjacency"].round(_DIGITS) > check_fraction("threshold", threshold)]
        number = {name: place for place, name in enumerate(self._names)}
        reaches = np.eye(len(number), dtype=bool)  # [a, b]: whether a path leads from a to b
        edges = []
        for start, end in zip(kept["from"], kept["to"], strict=True):
            parent = number[start]
            child = number[end]
            if reaches[child, parent]:
                parent, child = child, parent
            if self._values[parent, child] > 0:  # at 0, a constraint may forbid this direction
                newly_reach_child = reaches[:, parent] & ~reaches[:, child]
                reaches[newly_reach_child] |= reaches[child]
                edges.append((self._names[parent], self._names[child]))
        return DAG(edges, self._names).annotated(self._annotations)

    def forced_directions(self, table: pd.DataFrame) -> dict[Edge, Direction]:
        """Those rows of `table` that are allowed in one direction only, each with the reason."""
        return self._constraints.forced_directions(zip(table["from"], table["to"], strict=True))

    def _findings(self) -> list[str]:
        table = self.table
        sure = table[table["adjacency"] >= CONFIDENT]
        finding = (
            f"The data clearly links {counted(len(sure), 'pair')} of variables, with a {self.kind} "
            f"of {CONFIDENT} or more"
        )
        if len(sure):
            finding += f", such as {sure['from'].iloc[0]!r} and {sure['to'].iloc[0]!r}"
        n_likely = np.count_nonzero(table["adjacency"] > 0.5) - len(sure)
        if n_likely:
            finding += f"; it leans towards {n_likely:,} more"
        return [f"{finding}. {self._source}"]

    def summary(self) -> Summary:
        table = self.table
        shown = table[table["adjacency"] >= MIN_SHOWN]
        forced = self.forced_directions(shown)
        note = (
            f"Adjacency is the {self.kind} of an edge in either direction. Direction is the share "
            "of it that points as shown; near 0.5, the data cannot tell. Pairs under "
            f"{MIN_SHOWN} are not listed."
        )
        if Direction.IMPOSED in forced.values():
            note += " An imposed direction is the only one that the constraints allow."
        if "error" in table:
            note += " Error is the standard error of the adjacency, not of the direction."
        rows = counted(self.n_samples, "row")
        return Summary(
            title=f"The {self.meaning} of each edge, under {self.method}, on {rows}",
            finding=self._findings(),
            tables=[_text_table(shown, forced)],
            notes=[note],
            settings=self._settings,
        )


def _text_table(table: pd.DataFrame, forced: Mapping[Edge, Direction]) -> TextTable:
    """The rows to print: strongest first, and ties in the natural order of their names."""
    row_of = {(row["from"], row["to"]): row for row in table.to_dict("records")}
    for edge, reason in forced.items():
        row_of[edge]["direction"] = reason
    rows = [row_of[edge] for edge in edges_naturally(row_of)]
    rows.sort(key=lambda row: -round(row["adjacency"], _DIGITS))
    return TextTable.of("", list(table.columns), [list(row.values()) for row in rows])
