"""Labels with an order: by number, a categorical's own, or as the user gives it."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.names import as_names, loosely, match_names
from bnscore.core.phrases import listing, shorten
from bnscore.tables.label_warnings import missing_remedy
from bnscore.tables.labels import MISSING_MARKERS, column_of
from bnscore.tables.sourced_frame import SourcedFrame

MAX_SHOWN = 20  # states, in a message

# Columns, or each column with its states from the lowest up. No states leave the order to the data.
Orders: TypeAlias = str | Iterable[str] | Mapping[str, Iterable[object] | None]


def with_orders(table: SourcedFrame, orders: Orders) -> tuple[SourcedFrame, list[str]]:
    """The table with those columns' states in their order, and the columns' names."""
    given = orders if isinstance(orders, Mapping) else dict.fromkeys(as_names(orders), ())
    if not given:
        return table, []
    name_of = match_names(given, table.names, "ordered names")
    columns = dict(table.frame.items())
    for typed, states in given.items():
        name = name_of[typed]
        column = column_of(columns[name])
        if listed := _listed(name, states):
            order = _as_given(name, column.labels, listed)
        else:
            order = list(column.labels) if column.is_ordered else _by_number(name, column.labels)
        columns[name] = column.to_categorical().set_categories(order, ordered=True)
    return table.with_columns(columns), sorted(set(name_of.values()))


def _listed(name: str, states: Iterable[object] | None) -> list[object]:
    if states is None:
        return []
    if isinstance(states, str | Set | Mapping) or not isinstance(states, Iterable):
        raise BnscoreError(
            f"The order of {name!r} must be a list of its states, from the lowest up, not "
            f"{shorten(states)}."
        )
    return list(states)


def _by_number(name: str, labels: Sequence[str]) -> list[str]:
    if set(labels) <= {"False", "True"}:
        return sorted(labels)
    numbers = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce").to_numpy(float)
    if np.isnan(numbers).any():
        words = [label for label, number in zip(labels, numbers, strict=True) if np.isnan(number)]
        advice = _how_to_order(name, labels)
        if markers := [word for word in words if word.lower() in MISSING_MARKERS]:
            advice += f" If {listing(markers)} means missing, {missing_remedy(markers)}."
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
