"""Which columns are measurements, and their values."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import as_names, match_names
from bnscore.core.phrases import listing, option
from bnscore.io.tables.label_warnings import (
    MANY_STATES,
    States,
    are_mostly_unique,
    are_numbers,
    warn_of_row_numbers,
)
from bnscore.io.tables.labels import Cells, column_of
from bnscore.io.tables.sourced_frame import SourcedFrame

MAX_LEVELS = 10  # to "auto", a column of numbers with no more is discrete


def continuous_columns(
    table: SourcedFrame, wanted: str | Iterable[str], others: Collection[str | None]
) -> list[str]:
    """`others` are the columns that have another use."""
    typed = as_names(wanted)
    names = table.names
    if "auto" in typed and "auto" not in names:
        found = [n for n, cells in table.arrays() if n not in others and _is_measured(cells)]
        none = f"no column as continuous: none has more than {MAX_LEVELS} different numbers"
        warn(f"{table.source}: took {f'{listing(found, 20)} as continuous' if found else none}.")
        warn_of_row_numbers(table, found)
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
        return any(np.count_nonzero(distinct == distinct) > MAX_LEVELS for distinct in parts)
    labels = column_of(pd.Series(cells)).labels
    return len(labels) > MAX_LEVELS and are_numbers(labels)


def read_measurements(table: SourcedFrame, names: Collection[str]) -> dict[str, np.ndarray]:
    """With NaN for a gap."""
    measured = {}
    wanted = set(names)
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


def find_continuous(states: States, n_rows: float) -> list[str]:
    """Columns of measurements, which make poor discrete variables."""
    return [
        name
        for name, labels in states.items()
        if (len(labels) > MANY_STATES or are_mostly_unique(labels, n_rows))
        and are_numbers(labels)
        and not are_serial_numbers(labels, n_rows)
    ]


def are_serial_numbers(labels: Sequence[str], n_rows: float) -> bool:
    if not are_mostly_unique(labels, n_rows):
        return False
    if not all(label.isdecimal() and len(label) < 19 for label in labels):
        return False
    return max(map(int, labels)) - min(map(int, labels)) < 1.2 * len(labels)
