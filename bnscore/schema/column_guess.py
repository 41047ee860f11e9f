"""`Guess`: what one column seems to be, and why."""

from __future__ import annotations

import contextlib
import enum
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.data.encoding.column_kinds import MAX_COUNT, MAX_LEVELS, are_serial_numbers
from bnscore.data.encoding.logged_columns import Shape, needs_log
from bnscore.nodes.glm.parent_columns import MAX_STATES
from bnscore.schema.scales import order_of
from bnscore.tables import dates
from bnscore.tables.column import Column
from bnscore.tables.label_warnings import IDENTIFIER_NAME, are_mostly_unique, are_numbers
from bnscore.tables.numbers import looks_numeric, parse_number
from bnscore.tables.sourced_frame import SourcedFrame

COUNT_SKEW = 0.5
MIN_ZEROS = 3
MANY_ZEROS = 0.05  # as a share
# Zeros are suspect if the least other value is so many standard deviations above them.
FAR_FROM_REST = 0.5
HEAP_FROM_REST = 0.1  # for many zeros

_CODE_NAME = re.compile(r"(.*[ _.])?(zip|post|postal)?[ _.]?code|zip", re.IGNORECASE)


class Role(enum.StrEnum):
    LABEL = "label"
    ORDERED = "ordered"
    COUNT = "count"
    MEASUREMENT = "measurement"
    WEIGHTS = "weights"
    SUBJECT = "subject"
    TIME = "time"
    DATE = "date"
    IDENTIFIER = "identifier"
    CONSTANT = "constant"


LEFT_OUT = frozenset({Role.DATE, Role.IDENTIFIER, Role.CONSTANT})


class Guess(NamedTuple):
    role: Role
    reason: str
    numbers: np.ndarray | None = None  # if the column holds numbers, with NaN for a gap
    order: Sequence[str] = ()  # of an ordered label, unless that is by number
    is_skewed: bool = False
    doubt: str = ""  # what only the user can settle

    @classmethod
    def of(cls, table: SourcedFrame, name: str, column: Column) -> Guess:
        labels = column.labels
        n_shown = int(column.counts().sum())
        if len(labels) < 2:
            return cls(Role.CONSTANT, "one value in every row" if labels else "every cell is empty")
        if len(labels) > 2 and column.is_ordered:
            return cls(Role.ORDERED, "declared with an order", order=labels)
        if len(labels) > MAX_LEVELS and are_numbers(labels) and not _CODE_NAME.fullmatch(name):
            return _of_many_numbers(table, name, labels, n_shown)
        if len(labels) > 2 and _are_dates(labels):
            return cls(Role.DATE, "dates")
        if are_mostly_unique(labels, n_shown) and not are_numbers(labels):
            return cls(Role.IDENTIFIER, "nearly every row has its own value")
        if len(labels) > MAX_STATES:
            return cls(Role.IDENTIFIER, f"over {MAX_STATES} different labels")
        if len(labels) == 2:
            return cls(Role.LABEL, "two values")
        if all(map(looks_numeric, labels)) and not _CODE_NAME.fullmatch(name):
            numbers = _numbers(table, name)
            if are_mostly_unique(labels, n_shown):
                return cls(Role.MEASUREMENT, "numbers that seldom repeat", numbers)
            return _of_few_numbers(labels, numbers)
        if not all(map(looks_numeric, labels)) and (order := order_of(labels)):
            return cls(Role.ORDERED, "the words or ranges of a scale", order=order)
        return cls(Role.LABEL, "codes, by its name" if are_numbers(labels) else "words")


def _are_dates(labels: Sequence[str]) -> bool:
    return not any(map(looks_numeric, labels)) and any(True for _ in dates.readings(labels))


def _numbers(table: SourcedFrame, name: str) -> np.ndarray | None:
    with contextlib.suppress(BnscoreError):
        return table.numbers(name, allow_missing=True)
    return None


def _of_few_numbers(labels: Sequence[str], numbers: np.ndarray | None) -> Guess:
    if numbers is None or len(np.unique(numbers[~np.isnan(numbers)])) < len(labels):
        return Guess(Role.LABEL, "codes, such as 1 beside 01")
    is_plain = all(re.fullmatch(r"[-+.\deE]+", label) for label in labels)
    order = () if is_plain else sorted(labels, key=lambda text: parse_number(text, ","))
    return Guess(
        Role.ORDERED, "a few numbers; if they are only codes, it is a label", numbers, order
    )


def _of_many_numbers(table: SourcedFrame, name: str, labels: Sequence[str], n_shown: int) -> Guess:
    try:
        numbers = table.numbers(name, allow_missing=True)
    except BnscoreError as error:
        return Guess(Role.MEASUREMENT, "mostly numbers", doubt=str(error))
    values = numbers[~np.isnan(numbers)]
    is_named = IDENTIFIER_NAME.fullmatch(name) and are_mostly_unique(labels, n_shown)
    if is_named or (
        are_serial_numbers(labels, n_shown) and values[0] <= 1 and (np.diff(values) > 0).all()
    ):
        return Guess(Role.IDENTIFIER, "it numbers the rows", numbers)
    if _are_counts(values):
        return Guess(Role.COUNT, "whole numbers from 0, most of them small", numbers)
    is_skewed = needs_log(numbers, np.ones(len(numbers)))
    reason = f"over {MAX_LEVELS} different numbers"
    if is_skewed:
        reason += ", strongly skewed: on the log scale"
    return Guess(
        Role.MEASUREMENT, reason, numbers, is_skewed=is_skewed, doubt=_on_zeros(name, values)
    )


def _are_counts(values: np.ndarray) -> bool:
    if values.min() != 0 or values.max() > MAX_COUNT or (values % 1).any():
        return False
    return (
        bool(np.isin([1, 2], values).all())
        and Shape.of(values, np.ones(len(values))).skew > COUNT_SKEW
    )


def _on_zeros(name: str, values: np.ndarray) -> str:
    n_zeros = np.count_nonzero(values == 0)
    if n_zeros < MIN_ZEROS or values.min() < 0:
        return ""
    rest = values[values > 0]
    is_heap = n_zeros > MANY_ZEROS * len(values)
    if rest.min() <= (HEAP_FROM_REST if is_heap else FAR_FROM_REST) * rest.std():
        return ""
    return (
        f"{name!r} is 0 in {n_zeros:,} rows, and otherwise {rest.min():g} or more. If a 0 cannot "
        "be real, and means missing, empty those cells."
    )
