"""The classifier's inputs for a network: labels as text, and numbers as bins or as they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing, shorten
from bnscore.data.bins import bin_codes, bin_labels
from bnscore.data.encoding.find_cuts import cuts_of
from bnscore.schema.mending import mended_alike
from bnscore.schema.profile import MAX_LEVELS, Profile
from bnscore.tables.column import EMPTY, Column
from bnscore.tables.labels import codes_among, column_of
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
        table = mended_alike(table, dict.fromkeys(table.names, ()))
        for name, profile in Profile.of_table(table).items():
            values = table.frame[name]
            if pd.api.types.infer_dtype(values) in _NUMBERS and values.notna().any():
                inputs._add_numbers(name, _numbers(table, name), bins)
                continue
            column = _column(values)
            labels = [s for s, count in zip(column.labels, column.counts(), strict=True) if count]
            if not labels:
                empty.append(name)
            elif not profile.is_declared_categorical and profile.has_many_numbers:
                inputs._add_numbers(name, _numbers(table, name), bins)
            else:
                inputs.labels[name] = labels
        if empty:
            warn(f"Every cell is empty in {listing(empty)}, which the classifier leaves out.")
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
        table = mended_alike(table, {name: self.labels.get(name, ()) for name in self.names})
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
