"""The guess at one column's kind, from its profile alone."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np

from bnscore.schema.profile import MAX_CATEGORIES, MAX_LEVELS, Profile
from bnscore.schema.scales import order_of
from bnscore.schema.schema import Reading, Role
from bnscore.schema.skew import Shape, needs_log
from bnscore.tables import dates
from bnscore.tables.numbers import looks_numeric

MAX_COUNT = 1e12  # above it, a count's log-probability loses its digits
COUNT_SKEW = 0.5
MIN_ZEROS = 3
MANY_ZEROS = 0.05  # as a share
# Zeros are suspect if the least other value is so many standard deviations above them.
FAR_FROM_REST = 0.5
HEAP_FROM_REST = 0.1  # for many zeros


IDENTIFIER_NAME = re.compile(r"(.*[ _.])?id|obs|index|row|no\.?", re.IGNORECASE)


def guess_kind(profile: Profile) -> Reading:
    n_distinct = profile.n_distinct
    if profile.is_declared_ordered and n_distinct > 2:
        return Reading(Role.ORDERED, "declared with an order", tuple(profile.labels))
    if profile.is_declared_categorical and not profile.is_mostly_unique:
        return Reading(Role.LABEL, "declared as categorical")
    if n_distinct < 2:
        reason = "one value in every row" if n_distinct else "every cell is empty"
        return Reading(Role.CONSTANT, reason)
    if n_distinct == 2:
        return Reading(Role.LABEL, "two values")
    if profile.has_many_numbers:
        return _of_many_numbers(profile)
    labels = profile.labels
    if _are_dates(labels):
        return Reading(Role.DATE, "dates")
    if profile.is_mostly_unique and not profile.is_numeric:
        return Reading(Role.IDENTIFIER, "nearly every row has its own value")
    if n_distinct > MAX_CATEGORIES:
        return Reading(Role.IDENTIFIER, f"over {MAX_CATEGORIES} different labels")
    if not all(map(looks_numeric, labels)):
        order = order_of(labels)
        if order:
            return Reading(Role.ORDERED, "the words or ranges of a scale", tuple(order))
        return Reading(Role.LABEL, "words")
    if profile.is_named_as_code:
        return Reading(Role.LABEL, "codes, by its name")
    if profile.is_mostly_unique:
        return Reading(Role.MEASUREMENT, "numbers that seldom repeat")
    return _of_few_numbers(profile)


def _are_dates(labels: Sequence[str]) -> bool:
    may_be = dates.may_be_date(labels[0]) and not any(map(looks_numeric, labels))
    return may_be and any(True for _ in dates.readings(labels))


def _of_few_numbers(profile: Profile) -> Reading:
    labels, numbers = profile.labels, profile.numbers
    if np.isnan(numbers).any() or len(np.unique(numbers)) < len(labels):
        return Reading(Role.LABEL, "codes, such as 1 beside 01")
    is_plain = all(re.fullmatch(r"[-+.\deE]+", label) for label in labels)
    order = () if is_plain else tuple(labels[place] for place in np.argsort(numbers))
    return Reading(Role.ORDERED, "a few numbers; if they are only codes, it is a label", order)


def _of_many_numbers(profile: Profile) -> Reading:
    numbers, counts = profile.numbers, profile.counts
    if not np.isfinite(numbers).all():  # reading it will name the first word
        return Reading(Role.MEASUREMENT, "mostly numbers")
    is_named = IDENTIFIER_NAME.fullmatch(profile.name) and profile.is_mostly_unique
    if is_named or (profile.is_serial and numbers.min() <= 1 and counts.max() == 1):
        return Reading(Role.IDENTIFIER, "it numbers the rows", kind=Role.MEASUREMENT)
    if _are_counts(numbers, counts):
        return Reading(Role.COUNT, "whole numbers from 0, most of them small")
    is_skewed = needs_log(numbers, counts)
    reason = f"over {MAX_LEVELS} different numbers"
    if is_skewed:
        reason += ", strongly skewed: on the log scale"
    return Reading(Role.MEASUREMENT, reason, is_logged=is_skewed, doubt=_on_zeros(profile))


def _are_counts(numbers: np.ndarray, counts: np.ndarray) -> bool:
    if numbers.min() != 0 or numbers.max() > MAX_COUNT or (numbers % 1).any():
        return False
    return bool(np.isin([1, 2], numbers).all()) and Shape.of(numbers, counts).skew > COUNT_SKEW


def _on_zeros(profile: Profile) -> str:
    numbers, counts = profile.numbers, profile.counts
    n_zeros = counts[numbers == 0].sum()
    if n_zeros < MIN_ZEROS or numbers.min() < 0:
        return ""
    rest = numbers[numbers > 0]
    spread = math.sqrt(Shape.of(rest / rest.max(), counts[numbers > 0]).variance) * rest.max()
    is_heap = n_zeros > MANY_ZEROS * profile.n_shown
    if rest.min() <= (HEAP_FROM_REST if is_heap else FAR_FROM_REST) * spread:
        return ""
    return (
        f"{profile.name!r} is 0 in {n_zeros:,} rows, and otherwise {rest.min():g} or more. If a 0 "
        "cannot be real, and means missing, empty those cells."
    )
