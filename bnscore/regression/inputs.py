"""Reads a regression's inputs and target from arrays, lists or DataFrames, as checked numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import match_names
from bnscore.core.phrases import counted, option, shorten
from bnscore.regression.factors import Levels, find_levels, is_text, level_codes
from bnscore.schema.mending import warn_of_unmended
from bnscore.schema.profile import Profile
from bnscore.tables.sourced_frame import RowsLike, SourcedFrame, frame_of_rows

InputsLike: TypeAlias = ArrayLike | pd.Series | RowsLike


class Inputs(NamedTuple):
    """The inputs of a regression as one matrix, with their names and the levels of the factors."""

    values: np.ndarray  # rows × inputs; a factor's are the codes of its levels
    names: list[str]
    is_named: bool  # whether the names are the user's
    levels: Levels

    @classmethod
    def read(cls, x: InputsLike, factors: Sequence[str] = ()) -> Inputs:
        if not factors and _is_plain_array(x):
            matrix = x[:, None] if x.ndim == 1 else x
            return cls(matrix, _numbered("x", matrix.shape[1]), is_named=False, levels={})
        table, is_named = _as_table(x, "x")
        values = None if factors else _plain_numbers(table)
        if values is not None:
            return cls(values, table.names, is_named, levels={})
        levels = find_levels(table, factors)
        values = _values(table, table.names, list(map(levels.get, table.names)), is_training=True)
        profiles = Profile.of_table(table)
        warn_of_unmended({n: profiles[n] for n in levels if n not in table.vetted}, table.source)
        return cls(values, table.names, is_named, levels)

    def read_alike(self, x: Any) -> np.ndarray:
        """Read new rows of these inputs: by name where both have names, and else by position."""
        x = self._as_rows(x)
        table, _ = _as_table(x, "x")
        columns = table.names
        if self.is_named and isinstance(x, pd.DataFrame | SourcedFrame):
            where = f"{table.source}: the fit has the input"
            columns = list(match_names(self.names, columns, where).values())
        elif len(columns) != len(self.names):
            raise BnscoreError(
                f"The fit has {counted(len(self.names), 'input')}, but x has {len(columns):,}."
            )
        elif not self.levels:
            values = _plain_numbers(table)
            if values is not None:
                return values
        return _values(table, columns, list(map(self.levels.get, self.names)), is_training=False)

    def _as_rows(self, x: Any) -> Any:
        """Turn records, or one row of several inputs, into a table. Leave all else as it is."""
        is_one_row = isinstance(x, pd.Series) and len(self.names) > 1 and self.is_named
        are_records = isinstance(x, list) and any(isinstance(row, Mapping) for row in x[:1])
        if is_one_row or are_records or isinstance(x, Mapping):
            return frame_of_rows(x)
        if is_vector(x) and len(self.names) == len(x) > 1:
            return np.asarray(x, object)[None]
        return x

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.values, columns=self.names)
        for name, levels in self.levels.items():
            frame[name] = np.array(levels, object)[frame[name].astype(int)]
        return frame


def read_target(t: InputsLike) -> tuple[np.ndarray, str]:
    """The target's values, and its name."""
    if isinstance(t, str):
        raise BnscoreError(f"t is the target's values, not its name: give table[{shorten(t)}].")
    if _is_plain_array(t) and t.ndim == 1:
        return t.copy(), "t"
    table, _ = _as_table(t, "t")
    if len(table.names) != 1:
        raise BnscoreError(f"t must be one column, not {len(table.names):,}.")
    (name,) = table.names
    try:
        return table.numbers(name).copy(), name
    except BnscoreError:
        if table.frame[name].dtype.kind in "biuf" or not is_text(table.frame[name]):
            raise
    raise BnscoreError(
        f"The target {name!r} is categorical, and a regression needs numbers. For a label's "
        "probabilities, learn a network (bnscore learn), and use its predict_proba."
    )


def is_vector(x: Any) -> bool:
    try:
        return np.ndim(x) == 1
    except ValueError:  # it is ragged, as reading it will say
        return False


def warn_of_extrapolation(
    training: SourcedFrame, new: SourcedFrame, factors: Sequence[str]
) -> None:
    """Warn of a new value that lies outside the training range by over a tenth of that range."""
    known = Inputs.read(training, factors)
    values = known.read_alike(new)
    low = known.values.min(axis=0)
    high = known.values.max(axis=0)
    margin = (high - low) / 10
    is_outside = (values < low - margin) | (values > high + margin)
    if is_outside.any():
        row, column = np.argwhere(is_outside)[0]
        warn(
            f"{new.place(row, known.names[column])} is the first value well outside the training "
            "data's range. Out there, a prediction and its interval rest on the basis alone."
        )


def _as_table(x: Any, label: str) -> tuple[SourcedFrame, bool]:
    """`x` as a table, and whether the names of its columns are the user's."""
    if isinstance(x, SourcedFrame):
        return x, True
    if isinstance(x, pd.DataFrame):
        return SourcedFrame.of_frame(x, label), True
    if isinstance(x, pd.Series):
        frame = x.to_frame(label if x.name is None else x.name)
        return SourcedFrame.of_frame(frame, label), x.name is not None
    try:
        array = np.atleast_1d(np.asarray(x.filled(np.nan) if np.ma.isMaskedArray(x) else x))
    except (TypeError, ValueError):
        raise BnscoreError(f"{label} must have the same length in every row.") from None
    if array.ndim > 2:
        raise BnscoreError(f"{label} must be a vector or a matrix, not of shape {array.shape}.")
    array = array[:, None] if array.ndim == 1 else array
    names = _numbered(label, array.shape[1])
    frame = pd.DataFrame(array, columns=pd.Index(names, object), copy=False)
    return SourcedFrame(frame, label), False


def _numbered(label: str, count: int) -> list[str]:
    return [label] if count == 1 else [f"{label}{j + 1}" for j in range(count)]


def _is_plain_array(x: object) -> TypeGuard[np.ndarray]:
    """Whether `x` is an array of finite floats, which can be used as it is.

    Making a table of it would take a third of a small fit's time.
    """
    is_floats = type(x) is np.ndarray and x.dtype == float and x.ndim in (1, 2)
    return is_floats and bool(np.isfinite(np.asarray(x)).all())


def _plain_numbers(table: SourcedFrame) -> np.ndarray | None:
    """The table as a matrix if it holds only finite numbers, and otherwise None."""
    if all(dtype.kind in "biuf" for dtype in set(table.frame.dtypes.tolist())):
        values = table.frame.to_numpy(float, na_value=np.nan)
        return values if np.isfinite(values).all() else None
    return None


def _values(
    table: SourcedFrame, names: list[str], levels: list[tuple[str, ...] | None], is_training: bool
) -> np.ndarray:
    """Read the named columns one by one. `levels` has None for each that is not a factor."""
    columns = []
    for name, factor_levels in zip(names, levels, strict=True):
        if factor_levels is None:
            advice = (
                f"If all are categorical, give {option('factors', [name])}." if is_training else ""
            )
            columns.append(table.numbers(name, advice=advice))
        else:
            columns.append(level_codes(table, name, factor_levels).astype(float))
    return np.column_stack(columns) if columns else np.empty((len(table.frame), 0))
