"""`Column`: cells of text as codes and labels. It is a lighter, faster `pandas.Categorical`."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

EMPTY = -1  # the code of a missing cell

DeclaredKind = Literal["label", "measurement", "weights"]


class Column(NamedTuple):
    codes: np.ndarray  # each cell's index in `labels`, in the smallest signed type that fits
    labels: Sequence[str]
    is_ordered: bool = False  # whether the user chose the order of the labels

    @property
    def has_gaps(self) -> bool:
        return bool(len(self.codes) and self.codes[self.codes.argmin()] == EMPTY)

    def relabelled(self, labels: Iterable[str | None]) -> Column:
        """Give each label a new one. Equal labels merge, and None empties the cells."""
        labels = list(labels)
        distinct = dict.fromkeys(label for label in labels if label is not None)
        states = list(distinct) if self.is_ordered else sorted(distinct)
        if states == labels:
            return self._replace(labels=states)
        code_of: dict[str | None, int] = {state: code for code, state in enumerate(states)}
        new_codes = [code_of.get(label, EMPTY) for label in labels]
        new_codes.append(EMPTY)  # the code −1 indexes this last entry
        recode = np.array(new_codes, code_type(len(states)))
        return Column(recode[self.codes], states, self.is_ordered)

    def in_order(self, states: Sequence[str]) -> Column:
        """The same cells, coded by their places among the states. Any other is emptied."""
        code_of = {state: code for code, state in enumerate(states)}
        recode = [*(code_of.get(label, EMPTY) for label in self.labels), EMPTY]
        return Column(np.array(recode, code_type(len(states)))[self.codes], states, is_ordered=True)

    def counts(self) -> np.ndarray:
        """How many cells hold each label."""
        return np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.labels) + 1)[1:]

    def take(self, keep: np.ndarray) -> Column:
        """The chosen cells, without the labels that only the others held."""
        kept = self._replace(codes=self.codes[keep])
        is_lost = (self.counts() > 0) & (kept.counts() == 0)
        return kept.relabelled(
            None if lost else s for s, lost in zip(self.labels, is_lost, strict=True)
        )

    def to_categorical(self) -> pd.Categorical:
        dtype = _dtype(tuple(self.labels), self.is_ordered)
        return pd.Categorical.from_codes(self.codes, dtype=dtype, validate=False)


class RawTable(NamedTuple):
    """What a file holds, before its labels are tidied."""

    names: list[str] | None  # None without a header; a name may be empty
    columns: list[Column]
    lines: np.ndarray  # the line on which each row starts
    sep: str | None = None  # None for a typed file, whose layout is not guessed
    kinds: Mapping[int, DeclaredKind] = {}  # by the column's place
    numbers: Mapping[int, np.ndarray] = {}  # likewise; such a column's text shows only its gaps


class GrowingColumn:
    """A column that is built up as the pieces of a file are read."""

    def __init__(self) -> None:
        self._code_of: dict[str, int] = {}
        self._codes = np.empty(0, np.int8)

    def extend(self, labels: Iterable[str], indices: np.ndarray) -> None:
        """Add the cells `labels[indices]`."""
        code_of = self._code_of
        start = len(self._codes)
        codes = [code_of.setdefault(label, len(code_of)) for label in labels]
        self._codes = self._codes.astype(code_type(len(code_of)), copy=False)
        self._codes.resize(start + len(indices), refcheck=False)  # in place, never held twice
        self._codes[start:] = np.array(codes, self._codes.dtype).take(indices)

    def finish(self) -> Column:
        return Column(self._codes, list(self._code_of))


def code_type(n_labels: int) -> type[np.signedinteger]:
    if n_labels < 127:
        return np.int8
    if n_labels < 32_767:
        return np.int16
    return np.int32


def _dtype(labels: tuple[str, ...], is_ordered: bool) -> pd.CategoricalDtype:
    """A categorical type. Small ones are cached, since many columns have the same labels."""
    if len(labels) < 100:
        return _cached_dtype(labels, is_ordered)
    return _new_dtype(labels, is_ordered)


def _new_dtype(labels: tuple[str, ...], is_ordered: bool) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(labels, dtype=str), is_ordered)


_cached_dtype = functools.lru_cache(maxsize=256)(_new_dtype)
