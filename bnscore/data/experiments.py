"""Reading the column of interventions, which names the variables that were set in each row.

Rows that set the same variables make one *experiment*. Observed rows make one with no targets.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.names import match_name, match_names
from bnscore.core.phrases import option
from bnscore.tables.labels import column_of
from bnscore.tables.sourced_frame import SourcedFrame

_NO_TARGET = ";"  # a list of no names, in a cell that is not empty


class Experiments(NamedTuple):
    targets: tuple[frozenset[str], ...]  # [experiment]: the variables that it sets
    of_rows: np.ndarray  # [row]: the number of its experiment


def with_targets_filled(table: SourcedFrame, interventions: str | None) -> SourcedFrame:
    """Fill the empty cells of the interventions column: they mean "nothing set", not a gap."""
    if interventions is None:
        return table
    name = match_name(interventions, table.names, "interventions names")
    column = column_of(table.frame[name])
    labels = np.array([*column.labels, _NO_TARGET], object)  # an empty cell's code is −1
    cells = pd.Categorical(labels[column.codes])
    return table.with_columns(dict(table.frame.items()) | {name: cells})


def read_experiments(table: SourcedFrame, name: str, variables: Sequence[str]) -> Experiments:
    """The experiments that the column `name` describes."""
    column = column_of(table.frame[name])
    targets_by_code = []
    for code, label in enumerate(column.labels):
        try:
            targets_by_code.append(_targets_in(label, variables))
        except BnscoreError as error:
            first_row = int(np.argmax(column.codes == code))
            raise BnscoreError(
                f"{table.place(first_row, name)}: {error} Put ; between "
                f"names. If that means that nothing was set, give {option('na', [label])}."
            ) from None
    distinct = sorted(set(targets_by_code), key=sorted)
    number = {targets: place for place, targets in enumerate(distinct)}
    experiment_by_code = np.array([number[targets] for targets in targets_by_code])
    return Experiments(tuple(distinct), experiment_by_code[column.codes])


def _targets_in(label: str, variables: Sequence[str]) -> frozenset[str]:
    """The variables that a cell names, with ; between them."""
    if label in variables:  # a name may itself hold a ;
        names = [label]
    else:
        names = [part.strip() for part in label.split(";") if part.strip()]
    return frozenset(match_names(names, variables, "it names").values())
