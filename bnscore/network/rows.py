"""New rows, in the codes of a network's states."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnscore.errors import BnscoreError, listing, option, shorten, suggestion, warn
from bnscore.names import loosely, match_name
from bnscore.reading.frame import MISSING_STATE, RowsLike, SourcedFrame, frame_of_rows
from bnscore.reading.labels import as_text
from bnscore.reading.numbers import looks_numeric
from bnscore.reading.read import as_sourced

UNOBSERVED = -1


class Rows(NamedTuple):
    table: SourcedFrame
    codes: dict[str, np.ndarray]  # for every variable

    @classmethod
    def read(cls, rows: RowsLike, states: Mapping[str, Sequence[str]], ignored: str = "") -> Rows:
        table = as_sourced(frame_of_rows(rows))
        table.note_empty_rows()
        codes = {name: np.full(len(table.frame), UNOBSERVED, np.int32) for name in states}
        known, strangers = {loosely(name) for name in states}, []
        for column in table.names:
            if column not in states and (loosely(column) not in known):
                strangers.append(column)
                continue
            name = match_name(column, states, "The rows name")
            if name != ignored and (name == column or name not in table.names):
                codes[name] = _encode(table, column, states[name])
        absent = set(map(loosely, states)) - {*map(loosely, table.names), loosely(ignored)}
        if strangers and absent:  # perhaps one is a misspelling of the other
            warn(
                f"{table.source}: the network has no variable {listing(strangers)}, so that is "
                f"not used. {suggestion(strangers[0], states)}"
            )
        return cls(table, codes)

    def observes(self, names: Iterable[str]) -> np.ndarray:
        """Which rows have a cell for all these variables."""
        has_all = np.ones(len(self.table.frame), bool)
        for name in names:
            has_all &= self.codes[name] != UNOBSERVED
        return has_all

    def take(self, chosen: np.ndarray) -> dict[str, np.ndarray]:
        return {name: column[chosen] for name, column in self.codes.items()}


def _encode(table: SourcedFrame, name: str, states: Sequence[str]) -> np.ndarray:
    column = as_text(table.frame[name])
    code_of = {state: code for code, state in enumerate(states)}
    labels = column.categories.tolist()
    strange = [code for code, label in enumerate(labels) if label not in code_of]
    if (is_strange := np.isin(column.codes, strange)).any():
        row = int(is_strange.argmax())
        label = labels[column.codes[row]]
        raise BnscoreError(
            f"{table.place(row, name)}: the network has never seen the state {shorten(label)}. "
            + _advice(label, states)
        )
    # A network that learned missing as a state goes on taking it as one.
    codes = [code_of.get(label, UNOBSERVED) for label in (*labels, MISSING_STATE)]
    return np.asarray(np.array(codes, np.int32)[column.codes])


def _advice(label: str, states: Sequence[str]) -> str:
    if label.lower() in states:
        return f"Read the rows with {option('ignore_case', True)}."
    if looks_numeric(label) and states[0].startswith("<="):
        return (
            "Its states are bins, so cut the rows as the training data was cut: with discretize() "
            "and the same cuts (--save-cuts when fitting, then --cuts)."
        )
    return f"{suggestion(label, states)} If it means missing, give {option('na', [label])}."
