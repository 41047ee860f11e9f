"""`Imputer`: fills a table's gaps, exactly in the rows that allow it and by sampling elsewhere."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from bnscore.data.variable import Cells, Kind, Variable
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.inference.engine import Nodes
from bnscore.inference.engine_choice import engine_for, is_sampling
from bnscore.inference.gaussian import conditional_normal_engine
from bnscore.inference.new_rows import Rows
from bnscore.inference.ranges import Ranges
from bnscore.inference.sampling.sampled_filling import sampled_completions
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.scaled_node import all_on_model_scale
from bnscore.schema.mending import BLANK
from bnscore.tables.labels import as_text

# Among labels and measurements, each pattern of gaps costs an elimination in every drawn table.
MAX_PATTERNS = 200
FEW_COMPONENTS = 100  # a row with more is quicker to sample, if it or any other is to be drawn


class Imputer:
    """Each row is filled by the same method every time, under whatever parameters."""

    def __init__(
        self,
        nodes: Nodes,
        read: Rows,
        ranges: Ranges,
        *,
        is_drawing: bool,
        unlisted: Collection[str] = (),
    ) -> None:
        """The `unlisted` variables get no column that the rows did not have."""
        self._read = read
        self._ranges = ranges if is_drawing else {}
        self._unlisted = set(unlisted) - set(read.columns)
        self._cells = {
            name: v.to_model_scale(read.cells[name]) for name, v in read.variables.items()
        }
        self._is_gap = {
            name: ~v.is_observed(read.cells[name]) for name, v in read.variables.items()
        }
        self._n_gaps = np.count_nonzero(list(self._is_gap.values()), axis=0)
        self._by_engine = self._rows_for_engine(all_on_model_scale(nodes), is_drawing)

    def _rows_for_engine(self, nodes: Nodes, is_drawing: bool) -> np.ndarray:
        every_row = np.arange(self._read.n_rows)
        if is_sampling(engine_for(nodes)):
            return every_row[:0] if is_drawing else every_row
        lines = [node for node in nodes.values() if isinstance(node, ConditionalGaussian)]
        factors = {factor for line in lines for factor in line.factor_variables}
        limit = conditional_normal_engine.MAX_COMPONENTS
        n_components = np.ones(len(every_row))
        for factor in factors:
            n_components[self._is_gap[factor.name]] *= len(factor.states)
            n_components = n_components.clip(max=limit + 1)
        if is_drawing and factors:
            involved = [self._is_gap[v.name] for v in (*factors, *(n.variable for n in lines))]
            if np.unique(involved, axis=1).shape[1] > MAX_PATTERNS:
                return every_row[:0]
        if is_drawing or (n_components > limit).any():
            limit = min(limit, FEW_COMPONENTS)
        return every_row[n_components <= limit]

    def table(self, nodes: Nodes, random: np.random.Generator | None = None) -> pd.DataFrame:
        """The rows with their gaps drawn, or without `random`, at their likeliest."""
        nodes = all_on_model_scale(nodes)
        filled = {name: values.copy() for name, values in self._cells.items()}
        logs = np.zeros(self._read.n_rows)

        def put(rows: np.ndarray, completions: tuple[Cells, np.ndarray]) -> None:
            for name, values in filled.items():
                values[rows] = completions[0][name]
            logs[rows] = completions[1]

        while len(self._by_engine):
            rows = self._by_engine
            try:
                put(rows, engine_for(nodes).completions(self._cells_in(rows), len(rows), random))
                break
            except TooLarge:  # try the half of the rows that have the fewest gaps
                easiest = np.argsort(self._n_gaps[rows], kind="stable")[: len(rows) // 2]
                self._by_engine = np.sort(rows[easiest])
        rows = np.setdiff1d(np.flatnonzero(self._n_gaps), self._by_engine)
        if len(rows):
            put(rows, sampled_completions(nodes, self._cells_in(rows), len(rows), random))
        self._read.refuse_impossible(logs)
        return self._as_frame(filled)

    def _cells_in(self, rows: np.ndarray) -> Cells:
        return {name: values[rows] for name, values in self._cells.items()}

    def _as_frame(self, filled: Cells) -> pd.DataFrame:
        """What the user wrote stays: a measurement's last digit, or a number in a bin."""
        read = self._read
        frame = read.table.frame
        columns = dict(frame.items())
        for name, variable in read.variables.items():
            if name in self._unlisted:
                continue
            column = read.columns.get(name, name)
            if not variable.is_discrete:
                values = variable.to_user_units(filled[name])
                columns[column] = self._like_the_observed(variable, values)
                continue
            labels = np.array(variable.states, object)[filled[name]]
            if name in read.columns:
                written = np.asarray(as_text(frame[column]), object)
                labels = np.where(pd.isna(written) & (labels != BLANK), labels, written)
            columns[column] = pd.Categorical(labels)
        return pd.DataFrame(columns, frame.index)

    def _like_the_observed(
        self, variable: Variable, values: np.ndarray
    ) -> pd.Categorical | np.ndarray:
        """A draw stays in the range that the network has seen, and is whole if the others are."""
        is_gap, cells = self._is_gap[variable.name], self._read.cells[variable.name]
        if variable.name not in self._ranges:
            return as_column(variable, np.where(is_gap, values, cells))
        low, high = self._ranges[variable.name]
        values = np.where(is_gap, values.clip(low, high), cells)
        known = np.array([low, high, *cells[~is_gap]])
        is_whole = not is_gap.all() and not (known % 1).any() and np.abs(known).max() < 2**53
        return values.round().astype(np.int64) if is_whole else as_column(variable, values)


def as_column(variable: Variable, cells: np.ndarray) -> pd.Categorical | np.ndarray:
    if variable.is_discrete:
        return pd.Categorical.from_codes(cells, variable.states)
    return cells.astype(np.int64) if variable.kind is Kind.COUNT else cells
