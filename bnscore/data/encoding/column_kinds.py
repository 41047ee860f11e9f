"""Which columns are measurements, and their values."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bnscore.core.choices import Missing
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import as_names, match_names
from bnscore.core.phrases import listing, option
from bnscore.tables.label_warnings import (
    MANY_STATES,
    States,
    are_mostly_unique,
    are_numbers,
    missing_remedy,
    warn_of_row_numbers,
)
from bnscore.tables.labels import MISSING_MARKERS, Cells, column_of
from bnscore.tables.sourced_frame import SourcedFrame

MAX_LEVELS = 10  # to "auto", a column of numbers with no more is discrete
MAX_COUNT = 1e12  # above it, a count's log-probability loses its digits

SUBJECT_NAME = re.compile(
    r"(?i:(subj|subject|participant|patient|person|respondent|case)[ _.]?(id|no|nr|number)?"
    r"|(.*[ _.])?id)|.*[a-z]I[Dd]"
)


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
        measured = set(found)
        subjects = [n for n, cells in table.arrays() if n in measured and are_subjects(n, cells)]
        warn_of_subjects(subjects, table.source)
        warn_of_row_numbers(table, [name for name in found if name not in subjects])
        typed = [*(name for name in typed if name != "auto"), *found]
    chosen = sorted(set(match_names(typed, names, "continuous names").values()))
    if twice := [name for name in chosen if name in others]:
        raise BnscoreError(
            f"{listing(twice)} cannot be continuous, and also be cut into bins, ordered or counts, "
            "or hold the weights or interventions."
        )
    return chosen


def _is_measured(cells: Cells) -> bool:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        parts = (np.unique(part) for part in (cells[:100], cells))
        return any(np.count_nonzero(distinct == distinct) > MAX_LEVELS for distinct in parts)
    labels = column_of(pd.Series(cells)).labels
    return len(labels) > MAX_LEVELS and are_numbers(labels)


def are_subjects(name: str, cells: Cells) -> bool:
    """Whether the name says so, or the rows come in equal blocks that are numbered 1, 2, 3, …."""
    if SUBJECT_NAME.fullmatch(name):
        return are_subject_numbers(name, column_of(pd.Series(cells)).labels)
    if not len(cells) or str(cells[0]) != "1":
        return False
    texts = np.asarray(cells).astype(str)
    block = int((texts != "1").argmax())
    return block > 1 and bool((texts == (np.arange(len(texts)) // block + 1).astype(str)).all())


def are_subject_numbers(name: str, labels: Sequence[str]) -> bool:
    """Whether a column is named for who was measured, and holds mostly whole numbers."""
    if not SUBJECT_NAME.fullmatch(name) or len(labels) <= MAX_LEVELS:
        return False
    return sum(1 for label in labels if label.isdecimal()) >= 0.8 * len(labels)


def warn_of_subjects(names: list[str], source: str) -> None:
    if names:
        warn(
            f"{source}: {listing(names)} may number the subjects, as identifiers do, and measure "
            f"nothing. If so, leave it out with {option('drop', names)}."
        )


def refuse_missing_markers(
    table: SourcedFrame, names: Iterable[str], missing: Missing = "error"
) -> None:
    """Name all the markers among these columns' numbers at once, so that one remedy serves."""
    markers: set[str] = set()
    first_cell = ""
    wanted = set(names)
    for name, cells in table.arrays():
        if name not in wanted or cells.dtype.kind in "biuf":
            continue
        values = table.frame[name]
        column = column_of(values)
        codes = [code for code, s in enumerate(column.labels) if s.lower() in MISSING_MARKERS]
        is_marked = np.isin(column.codes, codes)
        if is_marked.any():
            markers.update(column.labels[code] for code in codes)
            row = int(is_marked.argmax())
            first_cell = first_cell or f"{table.place(row, name)}: {values.iloc[row]!r}"
    if markers:
        raise BnscoreError(
            f"{first_cell} is not a finite number. If it means missing, "
            f"{missing_remedy(sorted(markers), missing)}."
        )


def read_measurements(
    table: SourcedFrame, names: Collection[str], missing: Missing = "error"
) -> dict[str, np.ndarray]:
    """With NaN for a gap."""
    refuse_missing_markers(table, names, missing)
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


def check_counts(table: SourcedFrame, counts: Mapping[str, np.ndarray]) -> None:
    for name, values in counts.items():
        is_no_count = (values < 0) | (values > MAX_COUNT) | (values % 1 > 0)
        if is_no_count.any():
            row = int(is_no_count.argmax())
            raise BnscoreError(
                f"{table.place(row, name)}: {values[row]:g} is no count, which is a whole number "
                f"from 0 to {MAX_COUNT:.0e}. If the column is a measurement, give "
                f"{option('continuous', [name])} instead."
            )


def check_measurements(measured: Mapping[str, np.ndarray], source: str) -> None:
    if constant := [n for n, v in measured.items() if not np.fmax.reduce(v) > np.fmin.reduce(v)]:
        raise BnscoreError(
            f"{source}: {listing(constant)} never varies, so no distribution of numbers fits it. "
            f"Leave it out with {option('drop', constant)}."
        )


def find_continuous(states: States, n_rows: float) -> list[str]:
    """Columns of measurements, which make poor discrete variables."""
    return [
        name
        for name, labels in states.items()
        if (len(labels) > MANY_STATES or are_mostly_unique(labels, n_rows))
        and are_numbers(labels)
        and not are_serial_numbers(labels, n_rows)
        and not are_subject_numbers(name, labels)
    ]


def are_serial_numbers(labels: Sequence[str], n_rows: float) -> bool:
    if not are_mostly_unique(labels, n_rows):
        return False
    if not all(label.isdecimal() and len(label) < 19 for label in labels):
        return False
    return max(map(int, labels)) - min(map(int, labels)) < 1.2 * len(labels)
