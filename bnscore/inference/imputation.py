"""`Imputer`: fills a table's gaps, exactly in the rows that allow it and by sampling elsewhere."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bnscore.core.context import ROW, STEP, SUBJECT
from bnscore.core.series import Series
from bnscore.data.variable import Cells, Kind, Variable
from bnscore.graph.annotations import Annotations
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.inference.engine import Nodes
from bnscore.inference.engine_choice import engine_for, is_sampling
from bnscore.inference.gaussian import conditional_normal_engine
from bnscore.inference.new_rows import Rows, status_column
from bnscore.inference.placed_rows import context_of, numbered_cells
from bnscore.inference.placing import placed
from bnscore.inference.ranges import Ranges
from bnscore.inference.sampling.sampled_filling import sampled_completions
from bnscore.inference.sampling.series_filling import filled_series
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
        annotations: Annotations,
        *,
        is_drawing: bool,
    ) -> None:
        self._read = read
        self._ranges = ranges if is_drawing else {}
        self._between = annotations.between if SUBJECT in read.context else ()
        lagged = (annotations.series or Series()).lagged(list(nodes))
        self._unlisted = set(lagged) - set(read.columns)
        self._is_series = is_drawing and bool(self._unlisted) and STEP in read.context
        self._cells = {
            name: v.to_model_scale(read.cells[name]) for name, v in read.variables.items()
        }
        self._context = context_of(read).updated(self._cells)
        nodes = placed(all_on_model_scale(nodes), self._context)
        self._is_gap = {
            name: ~v.is_observed(read.cells[name]) for name, v in read.variables.items()
        }
        self._n_gaps = np.count_nonzero(list(self._is_gap.values()), axis=0)
        if ROW in nodes:
            self._cells[ROW] = numbered_cells(read)[ROW]
            self._is_gap[ROW] = np.zeros(read.n_rows, bool)
        self._by_engine = self._rows_for_engine(nodes, is_drawing)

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
        nodes = placed(all_on_model_scale(nodes), self._context._replace(random=random))
        if random is not None and self._is_series:
            filled = filled_series(nodes, self._cells, self._read.context[STEP], random)
        else:
            filled = self._row_by_row(nodes, random)
        for name in self._between:  # one row's draw stands for its whole subject
            subjects = self._read.context[SUBJECT]
            firsts = np.unique(subjects, return_index=True)[1][subjects]
            filled[name] = np.where(self._is_gap[name], filled[name][firsts], filled[name])
        return self._as_frame(filled)

    def _row_by_row(
        self, nodes: Nodes, random: np.random.Generator | None
    ) -> dict[str, np.ndarray]:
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
        return filled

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
            if variable.follow_up:
                is_gap, status = self._is_gap[name], status_column(read.table, variable.follow_up)
                drawn = variable.follow_up.as_written(filled[name])
                for key, values in zip((column, status), drawn, strict=True):
                    as_given = np.asarray(frame[key], object) if key in frame else values
                    columns[key] = np.where(is_gap, values, as_given)
                columns[column] = columns[column].astype(float)
                continue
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
