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

from bnscore.core.choices import Mark
from bnscore.tables.column import Column
from bnscore.tables.labels import Cells, column_of, label_of, of_categorical
from bnscore.tables.numbers import are_numbers, parse_numbers
from bnscore.tables.quantities import Quantities
from bnscore.tables.sourced_frame import SourcedFrame

MAX_LEVELS = 10  # a column of numbers with no more is discrete
MAX_CATEGORIES = 100  # a column of more words names things, and does not class them
MIN_ROWS = 8  # below this, anything may be unique
MAX_TALLIED = 2_000  # values of one partition's column

_DIGIT = re.compile(r"\d")
_CODE_NAME = re.compile(r"(.*[ _.])?((zip|post|postal)?[ _.]?code|zip|fips|plz)", re.IGNORECASE)


class Profile:
    def __init__(self, table: SourcedFrame, name: str, cells: Cells) -> None:
        self.name = name
        self.cells = cells
        self.is_typed_number = cells.dtype.kind in "iuf"
        self.declared_kind = table.kinds.get(name)
        self._table = table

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
        profile.n_shown = int(counts.sum())
        return profile

    def tally(self) -> pd.Series:
        """The count of each value; of a long column, just a sample of them."""
        step = self.n_distinct // MAX_TALLIED + 1
        if self.is_typed_number:
            values, counts = self._distinct
            return pd.Series(counts[::step], list(map(label_of, values[::step].tolist())))
        return pd.Series(self.counts[::step], self.labels[::step])

    def relabelled(self, changes: Mapping[str, str | None]) -> Profile:
        """None empties a label's cells. Among typed numbers, that is the only change."""
        if self.is_typed_number:
            is_emptied = np.isin(self.values, parse_numbers(changes, "."))
            return Profile(self._table, self.name, pd.Series(self.cells).mask(is_emptied).array)
        cells = self.column.relabelled(changes.get(s, s) for s in self.labels).to_categorical()
        is_categorical = isinstance(self.cells, pd.Categorical)
        return Profile(self._table, self.name, cells if is_categorical else cells.astype(object))

    @cached_property
    def values(self) -> np.ndarray:
        """Each row's number, or NaN."""
        if self.is_typed_number:
            return np.asarray(pd.Series(self.cells, copy=False).to_numpy(float, na_value=np.nan))
        return np.asarray(np.append(self.numbers, np.nan)[self.column.codes])

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """Of a column of typed numbers, which need no labels."""
        return np.unique(self.values[~np.isnan(self.values)], return_counts=True)

    @cached_property
    def column(self) -> Column:
        if isinstance(self.cells, pd.Categorical):
            return of_categorical(self.cells)
        return column_of(pd.Series(self.cells, name=self.name, dtype=self.cells.dtype, copy=False))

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

    @cached_property
    def n_shown(self) -> int:
        if self.is_typed_number:
            return int(self.counts.sum())
        return int(np.count_nonzero(self.column.codes >= 0))

    @property
    def has_gaps(self) -> bool:
        return self.n_shown < len(self.cells)

    @property
    def is_declared_categorical(self) -> bool:
        """By its type, or its file. A file's text is held in categoricals, but declares nothing."""
        if not isinstance(self.cells, pd.Categorical):
            return bool(self.cells.dtype.kind == "b")
        is_text = self._table.is_text and self.declared_kind != "label"
        return not is_text or self.cells.categories.inferred_type != "string"

    @property
    def is_declared_ordered(self) -> bool:
        return isinstance(self.cells, pd.Categorical) and bool(self.cells.ordered)

    @cached_property
    def has_digits(self) -> bool:
        return self.is_typed_number or bool(_DIGIT.search("".join(self.labels[:100])))

    @cached_property
    def quantities(self) -> Quantities:
        return Quantities([], [], []) if self.is_typed_number else Quantities.of(self.labels)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of its values are numbers, with a unit or without."""
        return self.is_typed_number or (self.has_digits and are_numbers(self.quantities.numbers))

    @cached_property
    def numbers(self) -> np.ndarray:
        """The number that each value is, or NaN."""
        if self.is_typed_number:
            return self._distinct[0]
        bare = self.quantities.numbers
        hinted: Mark = "," if self._table.likely_decimal == ";" else "."
        return parse_numbers(bare, self._table.mark_of(bare) or hinted)

    @cached_property
    def is_whole(self) -> bool:
        """Whether all its values are whole numbers from 0 up."""
        return self.is_numeric and bool(((self.numbers >= 0) & (self.numbers % 1 == 0)).all())

    def determines(self, other: Profile) -> bool:
        """Whether rows that agree here agree there too. A gap counts as a value."""
        pairs = self.column.codes.astype(np.int64) * (len(other.labels) + 1) + other.column.codes
        return bool(len(np.unique(pairs)) == np.count_nonzero(self.counts) + self.has_gaps)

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
        is_unique = self.is_mostly_unique and self.is_whole
        return is_unique and bool(np.ptp(self.numbers) < 1.2 * self.n_distinct)


Profiles: TypeAlias = Mapping[str, Profile]
