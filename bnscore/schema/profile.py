"""`Profile`: a column's distinct values and their counts, which is all that its kind rests on.

So no order of the rows can sway that guess, and the profiles of a table's partitions merge.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnscore.tables.column import Column
from bnscore.tables.labels import Cells, column_of, label_of, of_categorical
from bnscore.tables.numbers import are_numbers, parse_numbers, proven_marks
from bnscore.tables.sourced_frame import SourcedFrame

MAX_LEVELS = 10  # a column of numbers with no more is discrete
MAX_CATEGORIES = 100  # a column of more words names things, and does not class them
MIN_ROWS = 8  # below this, anything may be unique
MAX_TALLIED = 2_000  # values of one partition's column

_CODE_NAME = re.compile(r"(.*[ _.])?(zip|post|postal)?[ _.]?code|zip", re.IGNORECASE)


class Profile:
    def __init__(self, table: SourcedFrame, name: str, cells: Cells) -> None:
        self.name = name
        self._table = table
        self._cells = cells

    @classmethod
    def of_table(cls, table: SourcedFrame) -> dict[str, Profile]:
        return {name: cls(table, name, cells) for name, cells in table.arrays()}

    @classmethod
    def of_tallies(cls, name: str, tallies: Sequence[pd.Series], like: SourcedFrame) -> Profile:
        """From the `tally` of each partition. `like` is one of those, without its rows."""
        counts = pd.concat(tallies).groupby(level=0).sum()
        dtype = object if like.frame[name].dtype != "category" else "category"
        values = pd.DataFrame({name: counts.index.astype(dtype)})
        profile = cls.of_table(replace(like, frame=values))[name]
        profile.counts = counts[list(profile.labels)].to_numpy()
        return profile

    def tally(self) -> pd.Series:
        """The count of each value; of a long column, just a sample of them."""
        step = self.n_distinct // MAX_TALLIED + 1
        if self.is_typed_number:
            values, counts = self._distinct
            return pd.Series(counts[::step], list(map(label_of, values[::step].tolist())))
        return pd.Series(self.counts[::step], self.labels[::step])

    @property
    def is_typed_number(self) -> bool:
        return bool(self._cells.dtype.kind in "iuf")

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """Of a column of typed numbers, which need no labels."""
        values = self._table.frame[self.name].to_numpy(float, na_value=np.nan)
        return np.unique(values[~np.isnan(values)], return_counts=True)

    @cached_property
    def column(self) -> Column:
        if isinstance(self._cells, pd.Categorical):
            return of_categorical(self._cells)
        return column_of(self._table.frame[self.name])

    @property
    def labels(self) -> Sequence[str]:
        return self.column.labels

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows hold each value."""
        return self._distinct[1] if self.is_typed_number else self.column.counts()

    @cached_property
    def n_distinct(self) -> int:
        return len(self._distinct[0] if self.is_typed_number else self.labels)

    @property
    def n_shown(self) -> int:
        return int(self.counts.sum())

    @property
    def has_gaps(self) -> bool:
        return self.n_shown < len(self._table.frame)

    @property
    def is_declared_categorical(self) -> bool:
        """By its type. A file's text is held in categoricals too, but declares nothing."""
        cells = self._cells
        if not isinstance(cells, pd.Categorical):
            return bool(cells.dtype.kind == "b")
        is_text = self._table.is_text and self.name not in self._table.nominal
        return not is_text or cells.categories.inferred_type != "string"

    @property
    def is_declared_ordered(self) -> bool:
        return isinstance(self._cells, pd.Categorical) and bool(self._cells.ordered)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of its values are numbers."""
        return self.is_typed_number or (self.n_distinct > 0 and are_numbers(self.labels))

    @cached_property
    def numbers(self) -> np.ndarray:
        """The number that each value is, or NaN."""
        if self.is_typed_number:
            return self._distinct[0]
        proven = proven_marks(self.labels)
        has_comma = proven == {","} if proven else self._table.likely_decimal == ","
        mark = self._table.decimal or ("," if has_comma else ".")
        return parse_numbers(map(str.strip, self.labels), mark)

    @property
    def is_mostly_unique(self) -> bool:
        is_many = self.n_distinct >= 0.9 * MIN_ROWS
        return is_many and self.n_shown >= MIN_ROWS and self.n_distinct >= 0.9 * self.n_shown

    @property
    def is_named_as_code(self) -> bool:
        return bool(_CODE_NAME.fullmatch(self.name))

    @property
    def has_many_numbers(self) -> bool:
        """What makes a column continuous, to the guesser and to `continuous="auto"` alike."""
        return self.n_distinct > MAX_LEVELS and self.is_numeric and not self.is_named_as_code

    @property
    def is_serial(self) -> bool:
        """Whether it holds nearly every whole number of a range, once each."""
        if not self.is_mostly_unique or not self.is_numeric:
            return False
        numbers = self.numbers
        are_whole = bool((numbers >= 0).all() and not (numbers % 1).any())
        return are_whole and bool(np.ptp(numbers) < 1.2 * len(numbers))


Profiles: TypeAlias = Mapping[str, Profile]
