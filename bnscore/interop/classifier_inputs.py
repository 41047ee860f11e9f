"""The classifier's inputs for a network: labels as text, and numbers as bins or as they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing, shorten
from bnscore.data.bins import bin_codes, bin_labels
from bnscore.data.encoding.column_kinds import MAX_LEVELS
from bnscore.data.encoding.find_cuts import cuts_of
from bnscore.tables.column import EMPTY, Column
from bnscore.tables.label_warnings import (
    MANY_STATES,
    States,
    are_mostly_unique,
    are_numbers,
)
from bnscore.tables.labels import MISSING_MARKERS, codes_among, column_of
from bnscore.tables.numbers import looks_numeric
from bnscore.tables.sourced_frame import SourcedFrame

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")
_TRUTH_VALUES = {"0": "False", "1": "True"}


class Inputs(NamedTuple):
    """What the training rows showed of each input."""

    cuts: dict[str, list[float]]  # of the columns of numbers
    labels: dict[str, Sequence[str]]  # of the others
    measurements: list[str]  # the columns of numbers that are not cut

    @classmethod
    def of(cls, table: SourcedFrame, bins: int | None) -> Inputs:
        """Without `bins`, a column of many different numbers is a measurement."""
        inputs = cls({}, {}, [])
        empty = []
        for name, values in table.frame.items():
            if pd.api.types.infer_dtype(values) in _NUMBERS and values.notna().any():
                inputs._add_numbers(name, _numbers(table, name), bins)
                continue
            column = _column(values)
            labels = [s for s, count in zip(column.labels, column.counts(), strict=True) if count]
            is_from_file = bool(table.vetted) and _is_text(values)  # read_csv keeps numbers as text
            if not labels:
                empty.append(name)
            elif is_from_file and len(labels) > MAX_LEVELS and are_numbers(labels):
                inputs._add_numbers(name, _numbers(table, name), bins)
            else:
                inputs.labels[name] = labels
        if empty:
            warn(f"Every cell is empty in {listing(empty)}, which the classifier leaves out.")
        texts = {name: s for name, s in inputs.labels.items() if _is_text(table.frame[name])}
        _warn_of_texts(texts, len(table.frame))
        return inputs

    def _add_numbers(self, name: str, numbers: np.ndarray, bins: int | None) -> None:
        numbers = numbers[np.isfinite(numbers)]
        levels = np.unique(numbers)
        if len(levels) <= MAX_LEVELS:  # cut halfway, so that a new value joins the nearest level
            self.cuts[name] = (levels[1:] / 2 + levels[:-1] / 2).tolist()
        elif bins is None:
            self.measurements.append(name)
        else:
            self.cuts[name] = cuts_of(numbers, np.ones(len(numbers), int), bins, "quantile")

    @property
    def names(self) -> list[str]:
        return [*self.cuts, *self.labels, *self.measurements]

    def states(self, table: SourcedFrame) -> pd.DataFrame:
        columns = {name: _numbers(table, name) for name in self.measurements}
        for name, cuts in self.cuts.items():
            codes = bin_codes(_numbers(table, name), cuts)
            columns[name] = pd.Categorical.from_codes(codes, bin_labels(cuts))
        with_new_labels = []
        for name, states in self.labels.items():
            column = _column(table.frame[name])
            labels = column.labels
            if set(states) <= set(_TRUTH_VALUES.values()):  # an array casts them to numbers
                labels = [_TRUTH_VALUES.get(label, label) for label in labels]
            codes = np.array([*codes_among(labels, states, EMPTY), EMPTY])[column.codes]
            if ((codes == EMPTY) & (column.codes != EMPTY)).any():
                with_new_labels.append(name)
            columns[name] = pd.Categorical.from_codes(codes, states)
        if with_new_labels:
            warn(
                f"{listing(with_new_labels)} has labels that fit never saw. They count as "
                "unobserved."
            )
        return pd.DataFrame(columns, index=range(len(table.frame)))


def _column(values: pd.Series) -> Column:
    """To scikit-learn any object may be a label, even a list."""
    if values.dtype == object:
        values = values.map(lambda cell: cell if pd.api.types.is_scalar(cell) else str(cell))
    return column_of(values)


def _is_text(values: pd.Series) -> bool:
    cells = values.cat.categories if values.dtype == "category" else values
    return pd.api.types.infer_dtype(cells) in ("string", "mixed", "mixed-integer")


def _numbers(table: SourcedFrame, name: str) -> np.ndarray:
    """With NaN for an empty cell."""
    values = table.frame[name]
    if pd.api.types.infer_dtype(values) in (*_NUMBERS, "boolean"):
        return np.asarray(values.to_numpy(float, na_value=np.nan))
    column = _column(values)
    words = [code for code, label in enumerate(column.labels) if not looks_numeric(label.strip())]
    is_word = np.isin(column.codes, words)
    if is_word.any():
        row = int(is_word.argmax())
        raise BnscoreError(
            f"{table.place(row, name)}: {shorten(values.iloc[row])} stands in a column of numbers. "
            "Mend it or, if it means missing, make it NaN."
        )
    return table.numbers(name, allow_missing=True)


def _warn_of_texts(states: States, n_rows: int) -> None:
    """The doubts of `Dataset`, with remedies for someone who has none of its options."""
    numeric = [name for name, labels in states.items() if _may_be_measurements(labels)]
    if numeric:
        warn(
            f"{listing(numeric)} holds numbers as text, so each counts as a state. If they are "
            "measurements, convert them with pandas.to_numeric."
        )
    if unique := [
        n for n, s in states.items() if are_mostly_unique(s, n_rows) and n not in numeric
    ]:
        warn(
            f"Nearly every row has its own value in {listing(unique)}, as identifiers do. Leave "
            "such a column out of X."
        )
    markers = {s for labels in states.values() for s in labels if s.lower() in MISSING_MARKERS}
    if markers:
        warn(
            f"{listing(sorted(markers))} in X may mean missing, but counts as a state. If it is "
            "missing, make it NaN."
        )


def _may_be_measurements(labels: Sequence[str]) -> bool:
    """Whether they are many numbers, and not codes that count up from 0 or 1."""
    codes = set(map(str, range(len(labels) + 1)))
    return len(labels) > MANY_STATES and are_numbers(labels) and not codes.issuperset(labels)
