"""The column that names what each row set by hand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.names import match_name, match_names
from bnscore.core.phrases import option
from bnscore.io.tables.labels import column_of
from bnscore.io.tables.sourced_frame import SourcedFrame

_NO_TARGET = ";"


class Experiments(NamedTuple):
    targets: tuple[frozenset[str], ...]  # the variables that each sets by hand
    of_rows: np.ndarray


def with_targets_filled(table: SourcedFrame, interventions: str | None) -> SourcedFrame:
    """An empty cell there means that nothing was set, and is no gap."""
    if interventions is None:
        return table
    name = match_name(interventions, table.names, "interventions names")
    column = column_of(table.frame[name])
    cells = pd.Categorical(np.array([*column.labels, _NO_TARGET], object)[column.codes])
    return table.with_columns(dict(table.frame.items()) | {name: cells})


def read_experiments(table: SourcedFrame, name: str, variables: Sequence[str]) -> Experiments:
    column, listed = column_of(table.frame[name]), []
    for code, label in enumerate(column.labels):
        typed = (
            [label] if label in variables else list(filter(None, map(str.strip, label.split(";"))))
        )
        try:
            listed.append(frozenset(match_names(typed, variables, "it names").values()))
        except BnscoreError as error:
            raise BnscoreError(
                f"{table.place(int(np.argmax(column.codes == code)), name)}: {error} Put ; between "
                f"names. If that means that nothing was set, give {option('na', [label])}."
            ) from None
    targets = sorted(set(listed), key=sorted)
    number = {own: at for at, own in enumerate(targets)}
    return Experiments(tuple(targets), np.array([number[own] for own in listed])[column.codes])
