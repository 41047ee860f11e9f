"""A regression's inputs and target, from arrays, lists or DataFrames, as checked numbers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnscore.errors import BnscoreError, counted, warn
from bnscore.names import match_names
from bnscore.reading.frame import RowsLike, SourcedFrame, frame_of_rows

InputsLike: TypeAlias = ArrayLike | pd.Series | RowsLike


class Inputs(NamedTuple):
    values: np.ndarray  # rows × inputs
    names: list[str]
    is_named: bool  # whether the names are the user's

    @classmethod
    def read(cls, x: InputsLike, label: str = "x") -> Inputs:
        if isinstance(x, pd.Series | pd.DataFrame):
            is_named = isinstance(x, pd.DataFrame) or x.name is not None
            frame = x if isinstance(x, pd.DataFrame) else x.to_frame(x.name if is_named else label)
            x = SourcedFrame.of_frame(frame, label)
            return cls(_numbers(x, x.names), x.names, is_named)
        if isinstance(x, SourcedFrame):
            return cls(_numbers(x, x.names), x.names, True)
        try:
            array = np.atleast_1d(
                np.asarray(x.filled(np.nan) if isinstance(x, np.ma.MaskedArray) else x)
            )
        except (TypeError, ValueError):
            raise BnscoreError(f"{label} must have the same length in every row.") from None
        if array.ndim > 2:
            raise BnscoreError(f"{label} must be a vector or a matrix, not of shape {array.shape}.")
        array = array[:, None] if array.ndim == 1 else array
        names = (
            [label] if array.shape[1] == 1 else [f"{label}{j + 1}" for j in range(array.shape[1])]
        )
        if array.dtype.kind in "biuf" and np.isfinite(array).all():
            return cls(array.astype(float, copy=False), names, False)
        return cls(
            _numbers(SourcedFrame(pd.DataFrame(array, columns=names), label), names), names, False
        )

    def read_alike(self, x: InputsLike) -> np.ndarray:
        """New rows of these inputs: by name where both have names, and otherwise by position."""
        is_one_row = isinstance(x, pd.Series) and len(self.names) > 1 and self.is_named
        if is_one_row or isinstance(x, Mapping):
            x = frame_of_rows(x)
        if self.is_named and isinstance(x, pd.DataFrame | SourcedFrame):
            table = x if isinstance(x, SourcedFrame) else SourcedFrame.of_frame(x, "x")
            found = match_names(self.names, table.names, f"{table.source}: the fit has the input")
            return _numbers(table, list(found.values()))
        values = self.read(x).values
        if is_vector(x) and len(self.names) == len(values) > 1:
            values = values.T  # one row of several inputs
        if values.shape[1] != len(self.names):
            raise BnscoreError(
                f"The fit has {counted(len(self.names), 'input')}, but x has {values.shape[1]:,}."
            )
        return values


def is_vector(x: Any) -> bool:
    return np.ndim(x) == 1


def doubt_extrapolation(training: SourcedFrame, new: SourcedFrame) -> None:
    known = Inputs.read(training)
    values = known.read_alike(new)
    low, high = known.values.min(axis=0), known.values.max(axis=0)
    margin = (high - low) / 10
    is_outside = (values < low - margin) | (values > high + margin)
    if is_outside.any():
        row, column = np.argwhere(is_outside)[0]
        warn(
            f"{new.place(row, known.names[column])} is the first value well outside the training "
            "data's range. Out there, a prediction and its interval rest on the basis alone."
        )


def _numbers(table: SourcedFrame, names: list[str]) -> np.ndarray:
    columns = [table.numbers(name) for name in names]
    return np.column_stack(columns) if columns else np.empty((len(table.frame), 0))
