"""`GroupComparison`: the result of `compare_groups`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.phrases import counted, first_few
from bnscore.data.encoded import Encoded
from bnscore.data.notes import data_notes
from bnscore.graph.constraints import CONFIDENT
from bnscore.graph.dag import DAG
from bnscore.graph.text import arrow

MAX_NAMED = 6


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison(Displayed):
    """Where groups differ. Strengths and levels are in the child's standard deviations.

    Attributes:
        graph: that of all the groups. `by` is a parent of the variables in which they differ.
    """

    data: Encoded
    by: str
    graph: DAG
    _table: pd.DataFrame
    _levels: pd.DataFrame
    _settings: Mapping[str, object]

    @property
    def table(self) -> pd.DataFrame:
        """Each edge's `from`, `to`, strength in each group, and `probability` that those differ."""
        return self._table.copy()

    @property
    def levels(self) -> pd.DataFrame:
        """Each variable's level in each group, where its parents are alike, and the `probability`
        that those differ."""
        return self._levels.copy()

    @property
    def sizes(self) -> dict[str, float]:
        """The rows of each group, under its heading in the tables."""
        sizes = np.bincount(self.data.column(self.by), self.data.row_weights)
        return dict(zip(self._levels.columns[:-1], sizes[sizes > 0].tolist(), strict=True))

    def _finding(self) -> str:
        edges = self._table[self._table["probability"] >= CONFIDENT]
        named = [arrow(a, b) for a, b in edges[["from", "to"]].to_numpy()]
        variables = self._levels.index[self._levels["probability"] >= CONFIDENT].tolist()
        of_edges = f"{len(named)} of {counted(len(self._table), 'edge')}"
        of_levels = f"{len(variables)} of {counted(len(self._levels), 'variable')}"
        of_edges += f" ({first_few(named, MAX_NAMED)})" * bool(named)
        of_levels += f" ({first_few(variables, MAX_NAMED)})" * bool(variables)
        return (
            f"With a probability of {CONFIDENT} or more, the groups differ in the strength of "
            f"{of_edges}, and in the level of {of_levels}."
        )

    def summary(self) -> Summary:
        sizes = ", ".join(f"{group} ({size:,.0f})" for group, size in self.sizes.items())
        of_edges = "Each edge's strength, and the probability that it differs"
        of_levels = "Each variable's level at like parents, and the probability that it differs"
        units = (
            "Both are in standard deviations, and have a sign only between variables with an "
            "order. A low probability does not show that the groups are the same."
        )
        if self.data.has_gaps:
            units += " Each variable is compared on the rows that show it and its parents."
        return Summary(
            title=f"The groups of {self.by}, with their rows: {sizes}",
            finding=[self._finding()],
            tables=[
                TextTable.of_columns(of_edges, self._table.round(2), decimals=2),
                TextTable.of_frame(of_levels, self._levels.round(2), decimals=2),
            ],
            notes=[units, *data_notes(self.data, of_gaps=False)],
            settings=self._settings,
        )
