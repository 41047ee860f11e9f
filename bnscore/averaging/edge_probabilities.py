"""`EdgeProbabilities`: how sure each edge is, by the posterior or by the bootstrap."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnscore.core.arguments import check_fraction
from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.names import edges_naturally
from bnscore.core.phrases import counted
from bnscore.graph.constraints import Constraints
from bnscore.graph.dag import DAG
from bnscore.graph.text import Edge

MIN_SHOWN = 0.05
CONFIDENT = 0.9
_DIGITS = 9  # numbers that agree so far are tied, and go by name


@dataclass(frozen=True, eq=False, repr=False)
class EdgeProbabilities(Displayed):
    """A number from 0 to 1 for each edge.

    Attributes:
        kind: what the numbers are: `"posterior probability"` or `"bootstrap frequency"`.
        method: the score.
        n_samples: the number of rows of data.
    """

    kind: str
    method: str
    n_samples: float
    _names: tuple[str, ...]
    _values: np.ndarray  # [parent, child]
    _source: str  # where the numbers come from, in words
    _settings: Mapping[str, object]
    _constraints: Constraints

    @property
    def matrix(self) -> pd.DataFrame:
        """The number for each directed edge. Rows are parents."""
        return self._labelled(self._values)

    def _labelled(self, values: np.ndarray) -> pd.DataFrame:
        labels = pd.Index(self._names)
        return pd.DataFrame(values, labels.rename("from"), labels.rename("to"), copy=True)

    @property
    def table(self) -> pd.DataFrame:
        """One row for each pair above 0, strongest first, in its likelier direction.

        `adjacency` is the number for either direction, and `direction` the share of that which
        runs from `from` to `to`. `attrs["kind"]` says what kind of number it is.
        """
        a, b = np.nonzero(np.triu(self._values + self._values.T))
        is_turned = (self._values[b, a] - self._values[a, b]).round(_DIGITS) > 0
        a, b = np.where(is_turned, b, a), np.where(is_turned, a, b)
        either = self._values[a, b] + self._values[b, a]
        names = np.array(self._names, object)
        columns = {
            "from": names[a],
            "to": names[b],
            "adjacency": either.clip(0, 1),
            "direction": self._values[a, b] / either,
        }
        columns |= {name: values[a, b] for name, values in self._more_columns().items()}
        order = np.lexsort((b, a, -either.round(_DIGITS)))
        table = pd.DataFrame(columns).iloc[order].reset_index(drop=True)
        table.attrs["kind"] = self.kind
        return table

    def _more_columns(self) -> dict[str, np.ndarray]:
        return {}

    @property
    def meaning(self) -> str:
        """What to call the numbers wherever they are shown."""
        return self.kind

    def consensus(self, threshold: float = 0.5) -> DAG:
        """The pairs above `threshold`, strongest first, each in its likelier direction unless
        that would close a cycle. A pair is left out if its other direction is at 0."""
        table, index = self.table, {name: number for number, name in enumerate(self._names)}
        kept = table[table["adjacency"].round(_DIGITS) > check_fraction("threshold", threshold)]
        reaches, edges = np.eye(len(index), dtype=bool), []
        for a, b in zip(kept["from"], kept["to"], strict=True):
            parent, child = (b, a) if reaches[index[b], index[a]] else (a, b)
            if self._values[index[parent], index[child]] > 0:  # or a constraint may forbid it
                reaches[reaches[:, index[parent]] & ~reaches[:, index[child]]] |= reaches[
                    index[child]
                ]
                edges.append((parent, child))
        return DAG(edges, self._names)

    def imposed(self, table: pd.DataFrame) -> set[Edge]:
        """Those rows of `table` that the constraints allow in one direction only."""
        return self._constraints.one_way(zip(table["from"], table["to"], strict=True))

    def _findings(self) -> list[str]:
        table = self.table
        sure = table[table["adjacency"] >= CONFIDENT]
        finding = (
            f"The data clearly links {counted(len(sure), 'pair')} of variables, with a {self.kind} "
            f"of {CONFIDENT} or more"
        )
        if len(sure):
            finding += f", such as {sure['from'].iloc[0]!r} and {sure['to'].iloc[0]!r}"
        if likely := int((table["adjacency"] > 0.5).sum()) - len(sure):
            finding += f"; it leans towards {likely:,} more"
        return [f"{finding}. {self._source}"]

    def summary(self) -> Summary:
        table = self.table
        shown = table[table["adjacency"] >= MIN_SHOWN]
        rows, imposed = counted(self.n_samples, "row"), self.imposed(shown)
        by_edge = {(a, b): numbers for a, b, *numbers in shown.itertuples(index=False, name=None)}
        edges = sorted(edges_naturally(by_edge), key=lambda edge: -round(by_edge[edge][0], _DIGITS))
        for edge in imposed:
            by_edge[edge][1] = "imposed"
        lines = [(*edge, *by_edge[edge]) for edge in edges]
        note = (
            f"Adjacency is the {self.kind} of an edge in either direction. Direction is the share "
            "of it that points as shown; near 0.5, the data cannot tell. Pairs under "
            f"{MIN_SHOWN} are not listed."
        )
        if imposed:
            note += " An imposed direction is the only one that the constraints allow."
        if "error" in table:
            note += " Error is the standard error of the adjacency, not of the direction."
        return Summary(
            f"The {self.meaning} of each edge, under {self.method}, on {rows}",
            self._findings(),
            [TextTable.of("", list(shown.columns), lines)],
            [note],
            self._settings,
        )
