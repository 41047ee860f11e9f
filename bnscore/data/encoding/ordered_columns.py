"""Labels with an order: by number, a categorical's own, or as the user gives it."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.names import loosely
from bnscore.core.phrases import listing
from bnscore.schema.schema import Role, Schema
from bnscore.tables.labels import column_of
from bnscore.tables.sourced_frame import SourcedFrame

MAX_SHOWN = 20  # states, in a message


def with_orders(table: SourcedFrame, schema: Schema) -> SourcedFrame:
    """The table with the states of its ordinal columns in their order."""
    columns = {}
    for name in schema.named(Role.ORDERED):
        values = table.frame[name]
        column = column_of(values)
        reading = schema.columns[name]
        if reading.order and reading.is_guessed:  # rows may have been dropped since
            order = [state for state in map(str, reading.order) if state in column.labels]
        elif reading.order:
            order = _as_given(name, column.labels, list(reading.order))
        else:
            order = list(column.labels) if column.is_ordered else _by_number(name, column.labels)
        if order != column.labels or not isinstance(values.dtype, pd.CategoricalDtype):
            columns[name] = column.in_order(order).to_categorical()
    return table.replacing(columns)


def _by_number(name: str, labels: Sequence[str]) -> list[str]:
    if set(labels) <= {"False", "True"}:
        return sorted(labels)
    numbers = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce").to_numpy(float)
    if np.isnan(numbers).any():
        words = [label for label, number in zip(labels, numbers, strict=True) if np.isnan(number)]
        advice = _how_to_order(name, labels)
        raise BnscoreError(
            f"{name!r} has the states {listing(words)}, whose order is not known. {advice}"
        )
    return [labels[place] for place in np.argsort(numbers, kind="stable")]


def _as_given(name: str, labels: Sequence[str], states: list[object]) -> list[str]:
    """A state takes the data's spelling. One that no row shows keeps its place in the order."""
    typed = column_of(pd.Series(states, dtype=object)).to_categorical().tolist()
    spelled = {loosely(label): label for label in labels}
    order = [
        state if state in labels else spelled.get(loosely(str(state)), state) for state in typed
    ]
    if len(set(order)) < len(order) or pd.isna(order).any():
        raise BnscoreError(f"The order of {name!r} has a state twice, or an empty one.")
    if lacking := [label for label in labels if label not in order]:
        raise BnscoreError(
            f"The order of {name!r} lacks its states {listing(lacking, 20)}. "
            f"{_how_to_order(name, labels)}"
        )
    return order


def _how_to_order(name: str, labels: Sequence[str]) -> str:
    """Only the user knows the order, so the example must not pass for a remedy to paste."""
    states = list(labels) if len(labels) <= MAX_SHOWN else [*labels[:MAX_SHOWN], "…"]
    flag = shlex.quote(f"{name}={' < '.join(states)}")
    return (
        f"Give ordered={ {name: states} } (--ordered {flag}), but first rearrange the states "
        "there, from the lowest up."
    )
