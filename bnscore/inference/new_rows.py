"""New rows, in the codes of a network's states."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import loosely, match_name
from bnscore.core.phrases import listing, option, shorten, suggestion
from bnscore.data.bins import Cuts, bin_codes, bin_labels
from bnscore.graph.dag import DAG
from bnscore.inference.conditional_normal_engine import is_seen
from bnscore.inference.elimination_kernels import UNOBSERVED
from bnscore.io.tables.column import Column
from bnscore.io.tables.labels import codes_among, columns_of
from bnscore.io.tables.numbers import looks_numeric
from bnscore.io.tables.read_csv import ReadOptions, as_sourced
from bnscore.io.tables.sourced_frame import MISSING_STATE, RowsLike, SourcedFrame, frame_of_rows

_STRANGE = -2


class Strange(NamedTuple):
    """The cells of one column that hold no state of the network's."""

    column: str
    labels: pd.Categorical
    states: Sequence[str]
    is_strange: np.ndarray


class Rows(NamedTuple):
    table: SourcedFrame
    codes: dict[str, np.ndarray]  # for every variable; a strange cell is a gap
    strange: dict[str, Strange]
    columns: dict[str, str]  # of the variables that have one

    @staticmethod
    def table_of(rows: RowsLike) -> SourcedFrame:
        return as_sourced(frame_of_rows(rows), ReadOptions(keep_empty_rows=True))

    @classmethod
    def read(
        cls, rows: RowsLike, states: Mapping[str, Sequence[str]], cuts: Cuts, ignored: str = ""
    ) -> Rows:
        """A variable without states is continuous."""
        table = cls.table_of(rows)
        table.note_empty_rows()
        gaps = {name: np.int32(UNOBSERVED) if own else np.nan for name, own in states.items()}
        codes = {name: np.full(len(table.frame), gap) for name, gap in gaps.items()}
        strange = {}
        matched = _match_columns(table, states, ignored)
        discrete = {name: column for name, column in matched.items() if states[name]}
        for name in matched.keys() - discrete.keys():
            codes[name] = table.numbers(matched[name], allow_missing=True)
        used = columns_of(table.frame[list(discrete.values())])
        for (name, column), cells in zip(discrete.items(), used, strict=True):
            labels = _binned(table, column, cells, states[name], cuts.get(name))
            found = _codes(labels.labels, states[name])[labels.codes]
            codes[name] = np.maximum(found, UNOBSERVED)
            if (found == _STRANGE).any():
                strange[name] = Strange(
                    column, labels.to_categorical(), states[name], found == _STRANGE
                )
        return cls(table, codes, strange, matched)

    def refuse_strange(self, names: Iterable[str], row: int | None = None) -> None:
        if strange := [self.strange[name] for name in names]:
            column, labels, states, is_strange = strange[0]
            row = int(is_strange.argmax()) if row is None else row
            raise BnscoreError(
                f"{self.table.place(row, column)}: the network has never seen the state "
                f"{shorten(labels[row])}. {_advice(labels[row], states)}"
            )

    def excuse_strange(self, graph: DAG, target: str) -> None:
        """A strange cell passes with a notice if, given the rest of its row, it cannot matter."""
        if not self.strange:
            return
        import networkx

        network = graph.to_networkx()
        rows = np.flatnonzero(np.any([s.is_strange for s in self.strange.values()], axis=0))
        is_odd = {name: cells.is_strange[rows] for name, cells in self.strange.items()}
        patterns = np.array(
            [*(is_seen(codes[rows]) for codes in self.codes.values()), *is_odd.values()]
        )
        for at in sorted(np.unique(patterns, axis=1, return_index=True)[1].tolist()):
            seen = {name for name, codes in self.codes.items() if is_seen(codes[rows[at]])}
            odd = (name for name in is_odd if is_odd[name][at])
            relevant = (v for v in odd if not networkx.is_d_separator(network, v, target, seen))
            self.refuse_strange(relevant, int(rows[at]))
        for column, labels, _, is_strange in self.strange.values():
            warn(
                f"{self.table.source}: the network has never seen "
                f"{listing(labels[is_strange].unique())} in {column!r}. That cannot affect "
                f"{target!r} in those rows, and is passed over."
            )

    def refuse_impossible(self, logs: np.ndarray) -> None:
        if (is_impossible := logs == -np.inf).any():
            place = self.table.row_name(int(is_impossible.argmax()))
            raise BnscoreError(f"The network gives {place} of {self.table.source} probability 0.")


def _match_columns(
    table: SourcedFrame, states: Mapping[str, object], ignored: str
) -> dict[str, str]:
    """The column of each variable that has one."""
    known, columns, strangers = {loosely(name) for name in states}, {}, []
    for column in table.names:
        if column not in states and (loosely(column) not in known):
            strangers.append(column)
            continue
        name = match_name(column, states, "The rows name")
        if name != ignored and (name == column or name not in table.names):
            columns[name] = column
    absent = known - {*map(loosely, table.names), loosely(ignored)}
    lacking = [name for name in states if loosely(name) in absent]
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
    # A network that learned missing as a state goes on taking it as one.
    of_gap = states.index(MISSING_STATE) if MISSING_STATE in states else UNOBSERVED
    return np.array([*codes_among(labels, states, _STRANGE), of_gap], np.int32)


def _advice(label: str, states: Sequence[str]) -> str:
    if label.lower() in states:
        return f"Read the rows with {option('ignore_case', True)}."
    return f"{suggestion(label, states)} If it means missing, give {option('na', [label])}."
