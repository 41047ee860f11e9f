"""The columns that are no discrete variables: measurements, and the targets of experiments."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bnscore.data.encoded import Experiments
from bnscore.errors import BnscoreError, listing, option, warn
from bnscore.names import as_names, match_name, match_names
from bnscore.reading.frame import SourcedFrame
from bnscore.reading.label_doubts import are_numbers
from bnscore.reading.labels import Cells, column_of

MOST_LEVELS = 10  # to "auto", a column of numbers with no more is discrete
_NO_TARGET = ";"


def continuous_columns(
    table: SourcedFrame, wanted: str | Iterable[str], others: Collection[str | None]
) -> list[str]:
    """`others` are the columns that have another use."""
    typed, names = as_names(wanted), table.names
    if "auto" in typed and "auto" not in names:
        found = [n for n, cells in table.arrays() if n not in others and _is_measured(cells)]
        none = f"no column as continuous: none has more than {MOST_LEVELS} different numbers"
        warn(f"{table.source}: took {f'{listing(found, 20)} as continuous' if found else none}.")
        typed = [*(name for name in typed if name != "auto"), *found]
    chosen = sorted(set(match_names(typed, names, "continuous names").values()))
    if twice := [name for name in chosen if name in others]:
        raise BnscoreError(
            f"{listing(twice)} cannot be continuous, and also be cut into bins or hold the weights "
            "or interventions."
        )
    return chosen


def _is_measured(cells: Cells) -> bool:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        parts = (np.unique(part) for part in (cells[:100], cells))
        return any(np.count_nonzero(distinct == distinct) > MOST_LEVELS for distinct in parts)
    labels = column_of(pd.Series(cells)).labels
    return len(labels) > MOST_LEVELS and are_numbers(labels)


def read_measurements(table: SourcedFrame, names: Collection[str]) -> dict[str, np.ndarray]:
    """With NaN for a gap."""
    measured, wanted = {}, set(names)
    for name, cells in table.arrays():
        if name in wanted:
            is_plain = (
                isinstance(cells, np.ndarray) and cells.dtype == float and not np.isinf(cells).any()
            )
            measured[name] = (
                np.array(cells) if is_plain else table.numbers(name, allow_missing=True)
            )
    return dict(sorted(measured.items()))


def check_measurements(measured: Mapping[str, np.ndarray], source: str) -> None:
    if constant := [n for n, v in measured.items() if not np.fmax.reduce(v) > np.fmin.reduce(v)]:
        raise BnscoreError(
            f"{source}: {listing(constant)} never varies, so no normal distribution fits it. Leave "
            f"it out with {option('drop', constant[:5])}."
        )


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
