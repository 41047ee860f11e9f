"""New rows, in the codes of a network's states."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import loosely, match_name
from bnscore.core.phrases import listing, option, shorten, suggestion
from bnscore.data.bins import Cuts, bin_codes, bin_labels
from bnscore.data.encoding.event_times import read_event_times
from bnscore.data.follow_up import FollowUp
from bnscore.data.variable import UNOBSERVED, Cells, Kind, Variable
from bnscore.graph.dag import DAG
from bnscore.schema.mending import BLANK, mended_alike
from bnscore.tables.column import Column
from bnscore.tables.labels import codes_among, columns_of
from bnscore.tables.numbers import looks_numeric
from bnscore.tables.read_table import ReadOptions, as_sourced
from bnscore.tables.sourced_frame import MISSING_STATE, RowsLike, SourcedFrame, frame_of_rows

_UNKNOWN = -2


class UnknownStates(NamedTuple):
    """One column, some of whose cells hold no state of the network's."""

    column: str
    labels: pd.Categorical
    states: Sequence[str]
    is_unknown: np.ndarray


class Rows(NamedTuple):
    table: SourcedFrame
    variables: Mapping[str, Variable]
    cells: dict[str, np.ndarray]  # for every variable; an unknown state is a gap
    unknown_states: dict[str, UnknownStates]
    columns: dict[str, str]  # of the variables that have one
    context: Cells = MappingProxyType({})  # whose they are and when, as far as they say

    @staticmethod
    def table_of(rows: RowsLike) -> SourcedFrame:
        return as_sourced(frame_of_rows(rows), ReadOptions(keep_empty_rows=True))

    @classmethod
    def read(
        cls,
        rows: RowsLike,
        variables: Mapping[str, Variable],
        cuts: Cuts,
        ignored: str = "",
        missing_codes: Mapping[str, Sequence[str]] = {},
    ) -> Rows:
        """The variable `ignored` is taken as unobserved, whatever its column holds."""
        table = cls.table_of(rows)
        table.warn_of_skipped_lines()
        cells = {name: v.empty_cells(len(table.frame)) for name, v in variables.items()}
        columns = _match_columns(table, variables, ignored)
        if table.is_auto:
            states_of = {column: variables[name].states for name, column in columns.items()}
            codes_of = {column: missing_codes.get(name, ()) for name, column in columns.items()}
            table = mended_alike(table, states_of, codes_of)
        discrete = {name: column for name, column in columns.items() if variables[name].is_discrete}
        for name, column in columns.items():
            if follow_up := variables[name].follow_up:
                cells[name] = _event_times(table, column, follow_up)
            elif name not in discrete:
                cells[name] = table.numbers(column, allow_missing=True)
            if variables[name].kind is Kind.COUNT:
                _check_counts(table, column, cells[name])
        unknown_states = {}
        as_written = columns_of(table.frame[list(discrete.values())])
        for (name, column), written in zip(discrete.items(), as_written, strict=True):
            states = variables[name].states
            labels = _binned(table, column, written, states, cuts.get(name))
            codes = _codes(labels.labels, states)[labels.codes]
            cells[name] = np.maximum(codes, UNOBSERVED)
            is_unknown = codes == _UNKNOWN
            if is_unknown.any():
                unknown_states[name] = UnknownStates(
                    column, labels.to_categorical(), states, is_unknown
                )
        return cls(table, variables, cells, unknown_states, columns)

    @property
    def n_rows(self) -> int:
        return len(self.table.frame)

    def without(self, name: str) -> Rows:
        """That variable is taken as unobserved, though not its earlier steps."""
        cells = {**self.cells, name: self.variables[name].empty_cells(self.n_rows)}
        unknown = {n: states for n, states in self.unknown_states.items() if n != name}
        return self._replace(cells=cells, unknown_states=unknown)

    def refuse_unknown_states(self) -> None:
        for unknown in self.unknown_states.values():
            self._refuse(unknown, int(unknown.is_unknown.argmax()))

    def _refuse(self, unknown: UnknownStates, row: int) -> NoReturn:
        label = unknown.labels[row]
        raise BnscoreError(
            f"{self.table.place(row, unknown.column)}: the network has never seen the state "
            f"{shorten(label)}. {_advice(label, unknown.states)}"
        )

    def refuse_unknown_states_that_matter(self, graph: DAG, target: str) -> None:
        """One passes with a notice if the rest of its row d-separates it from the target."""
        if not self.unknown_states:
            return
        import networkx

        network = graph.to_networkx()
        is_observed = {name: v.is_observed(self.cells[name]) for name, v in self.variables.items()}
        is_unknown = [unknown.is_unknown for unknown in self.unknown_states.values()]
        rows = np.flatnonzero(np.any(is_unknown, axis=0))
        patterns = np.array([flags[rows] for flags in (*is_observed.values(), *is_unknown)])
        first_of_each_pattern = np.unique(patterns, axis=1, return_index=True)[1]
        for row in sorted(rows[first_of_each_pattern].tolist()):
            observed = {name for name, flags in is_observed.items() if flags[row]}
            for name, unknown in self.unknown_states.items():
                if unknown.is_unknown[row] and not networkx.is_d_separator(
                    network, name, target, observed
                ):
                    self._refuse(unknown, row)
        for column, labels, _, flags in self.unknown_states.values():
            warn(
                f"{self.table.source}: the network has never seen "
                f"{listing(labels[flags].unique())} in {column!r}. That cannot affect "
                f"{target!r} in those rows, and is passed over."
            )

    def refuse_impossible(self, logs: np.ndarray) -> None:
        is_impossible = logs == -np.inf
        if is_impossible.any():
            place = self.table.row_name(int(is_impossible.argmax()))
            raise BnscoreError(f"The network gives {place} of {self.table.source} probability 0.")


def _event_times(table: SourcedFrame, column: str, follow_up: FollowUp) -> np.ndarray:
    status = status_column(table, follow_up)
    if status not in table.names:
        raise BnscoreError(
            f"{table.source} has the time {column!r}, but no {status!r} to say whether it was "
            "censored. Add that column, or leave the time out."
        )
    return read_event_times(table, column, status, follow_up.labels)


def status_column(table: SourcedFrame, follow_up: FollowUp) -> str:
    alike = (name for name in table.names if loosely(name) == loosely(follow_up.status))
    return next(alike, follow_up.status)


def _check_counts(table: SourcedFrame, column: str, values: np.ndarray) -> None:
    is_wrong = (values < 0) | (values % 1 > 0)
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise BnscoreError(
            f"{table.place(row, column)}: a count is a whole number from 0 up, not {values[row]:g}."
        )


def _match_columns(
    table: SourcedFrame, variables: Mapping[str, Variable], ignored: str
) -> dict[str, str]:
    """The column of each variable that has one."""
    known = {loosely(name) for name in variables}
    columns = {}
    strangers = []
    statuses = {loosely(v.follow_up.status) for v in variables.values() if v.follow_up}
    for column in (name for name in table.names if loosely(name) not in statuses):
        if column not in variables and loosely(column) not in known:
            strangers.append(column)
            continue
        name = match_name(column, variables, "The rows name")
        if name != ignored and (name == column or name not in table.names):
            columns[name] = column
    absent = known - {*map(loosely, table.names), loosely(ignored)}
    lacking = [name for name in variables if loosely(name) in absent]
    if strangers and lacking:  # perhaps one is a misspelling of the other
        warn(
            f"{table.source}: the network has no variable {listing(strangers)}, so that "
            f"sways no answer. The rows have no {listing(lacking)}."
        )
    return columns


def _binned(
    table: SourcedFrame,
    column: str,
    cells: Column,
    states: Sequence[str],
    points: Sequence[float] | None,
) -> Column:
    """Where the states are bins and the cells are numbers, their bins."""
    if points is None or not any(map(looks_numeric, cells.labels)) or {*states} & {*cells.labels}:
        return cells
    return Column(bin_codes(table.numbers_as_written(column), points), bin_labels(points))


def _codes(labels: Sequence[str], states: Sequence[str]) -> np.ndarray:
    """The code of each label, and last that of an empty cell."""
    # A network that learned an empty cell as a state goes on taking it as one.
    of_gap = next((k for k, s in enumerate(states) if s in (MISSING_STATE, BLANK)), UNOBSERVED)
    return np.array([*codes_among(labels, states, _UNKNOWN), of_gap], np.int32)


def _advice(label: str, states: Sequence[str]) -> str:
    return f"{suggestion(label, states)} If it means missing, give {option('na', [label])}."
