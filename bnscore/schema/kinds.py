"""The guess at one column's kind, from its profile alone."""

from __future__ import annotations

import math
import re

import numpy as np

from bnscore.core.errors import Remedy
from bnscore.core.phrases import listing, option
from bnscore.schema.profile import MAX_CATEGORIES, MAX_LEVELS, MIN_ROWS, Profile
from bnscore.schema.scales import order_of
from bnscore.schema.schema import Reading, Role
from bnscore.schema.skew import Shape
from bnscore.schema.spellings import unclear_variants
from bnscore.tables import dates

MAX_COUNT = 1e12  # above it, a count's log-probability loses its digits
COUNT_SKEW = 0.5
MIN_ZEROS = 3
# Zeros are suspect if the least other value is so many standard deviations above them.
FAR_FROM_REST = 0.5


MAX_UNITS = 3

IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.])?(id|no\.?|nr|key)|id[ _.].*|obs|index|row(names?)?|mrn|record|serial|subject"
    r"|patient|case)|.*[a-z]I[Dd]"
)
_NUMBER_NAME = re.compile("num|account|phone|record|ref|ticket", re.IGNORECASE)
_DATE_NAME = re.compile(r"(^|[ _.])(date|dob)($|[ _.])", re.IGNORECASE)
_PADDED = re.compile(r"0\d{2,}")


def guess_kind(profile: Profile) -> Reading:
    n_distinct = profile.n_distinct
    if profile.declared_kind == "weights":
        return Reading(Role.WEIGHTS, "the file gives its rows weights", kind=Role.MEASUREMENT)
    if profile.is_declared_ordered and n_distinct > 2:
        return Reading(Role.ORDERED, "declared with an order", tuple(profile.labels))
    if profile.is_declared_categorical and not profile.is_mostly_unique:
        if profile.is_numeric and n_distinct > MAX_CATEGORIES:
            return Reading(Role.IDENTIFIER, f"over {MAX_CATEGORIES} different labels")
        return Reading(Role.LABEL, "declared as categorical")
    if n_distinct < 2:
        reason = "one value in every row" if n_distinct else "every cell is empty"
        return Reading(Role.CONSTANT, reason)
    if unclear := unclear_variants(profile):
        return Reading(Role.LABEL, "letters").in_doubt(
            f"{listing(unclear)} in {profile.name!r} differ only in letter case.",
            Remedy("merge them", "ignore_case", True),
            Remedy("keep them apart", "categorical", [profile.name]),
        )
    if n_distinct == 2:
        return Reading(Role.LABEL, "two values")
    if _are_dates(profile):
        return Reading(Role.DATE, "dates")
    if profile.is_numeric and not _are_codes(profile):
        is_measured = profile.declared_kind == "measurement" or profile.is_mostly_unique
        is_many = profile.has_many_numbers or is_measured
        return _of_many_numbers(profile) if is_many else _of_few_numbers(profile)
    return _of_words(profile)


def _are_dates(profile: Profile) -> bool:
    if not profile.has_digits or (profile.is_numeric and profile.quantities.units):
        return False
    if profile.is_whole and _are_day_numbers(profile):
        return True
    if profile.is_numeric:  # such as 20240131
        is_packed = profile.is_whole and 1800_01 <= profile.numbers.min() < 2200_00_00
        return (
            is_packed and profile.n_distinct >= MIN_ROWS and dates.are_packed_dates(profile.labels)
        )
    return dates.may_be_date(profile.labels[0]) and any(
        True for _ in dates.readings(profile.labels)
    )


def _are_day_numbers(profile: Profile) -> bool:
    """As a spreadsheet counts days. No measurement of that size varies by just a few hundred."""
    least, most = profile.numbers.min(), profile.numbers.max()
    if _DATE_NAME.search(profile.name):
        return bool(least >= 7_000 and most <= 60_000)  # from 1919
    return bool(least >= 36_526 and most <= min(least + 800, 51_000) and profile.n_distinct > 20)


def _are_codes(profile: Profile) -> bool:
    """By their name, or by the zeros with which some start, as postcodes do."""
    if profile.is_named_as_code or (profile.is_declared_categorical and profile.is_whole):
        return True
    padded = () if profile.is_typed_number else filter(_PADDED.fullmatch, profile.labels)
    return any(padded) and profile.n_distinct > MAX_LEVELS


def _of_words(profile: Profile) -> Reading:
    name, labels = profile.name, profile.labels
    units = profile.quantities.units if profile.has_digits else []
    are_amounts = not set("".join(labels)).isdisjoint(" .,:")  # and not keys, such as 12A
    if 1 < len(units) <= MAX_UNITS and len(labels) > 2 * MAX_LEVELS and are_amounts:
        return Reading(Role.LABEL, "numbers in several units").in_doubt(
            f"{name!r} holds numbers in several units, {listing(units)}. Write them in one.",
            Remedy("or leave it out", "drop", [name]),
        )
    if profile.is_mostly_unique:
        return Reading(Role.IDENTIFIER, "nearly every row has its own value")
    if not profile.is_numeric and (order := order_of(labels)):
        return Reading(Role.ORDERED, "the words or ranges of a scale", tuple(order))
    if len(labels) > MAX_CATEGORIES:
        return Reading(Role.IDENTIFIER, f"over {MAX_CATEGORIES} different labels")
    return Reading(Role.LABEL, "codes" if profile.is_numeric else "words")


def _of_few_numbers(profile: Profile) -> Reading:
    labels, numbers = profile.labels, profile.numbers
    if np.isnan(numbers).any() or len(np.unique(numbers)) < len(labels):
        order = order_of(labels)  # such as <12, 12, >12
        if order:
            return Reading(Role.ORDERED, "the ranges of a scale", tuple(order))
        return Reading(Role.LABEL, "codes")
    is_plain = profile.is_typed_number or all(re.fullmatch(r"[-+.\deE]+", s) for s in labels)
    order = [] if is_plain else [labels[place] for place in np.argsort(numbers)]
    return Reading(Role.ORDERED, "a few numbers", tuple(order))


def _of_many_numbers(profile: Profile) -> Reading:
    numbers, counts = profile.numbers, profile.counts
    if not np.isfinite(numbers).all():  # reading it will name the first word
        return Reading(Role.MEASUREMENT, "mostly numbers")
    if _number_the_rows(profile):
        return Reading(Role.IDENTIFIER, "it numbers the rows", kind=Role.MEASUREMENT)
    change = _on_quantities(profile)
    if _are_counts(numbers, counts):
        return Reading(Role.COUNT, "whole numbers from 0, most of them small", change=change)
    return Reading(Role.MEASUREMENT, "numbers", change=change, doubt=_on_zeros(profile))


def _number_the_rows(profile: Profile) -> bool:
    if not profile.is_mostly_unique or not profile.is_whole or profile.quantities.units:
        return False
    if IDENTIFIER_NAME.fullmatch(profile.name):
        return True
    least, most = profile.numbers.min(), profile.numbers.max()
    is_once_each = profile.counts.max() == 1
    if profile.is_serial:
        return bool(is_once_each and (least <= 1 or (least > 100 and most - least > 30)))
    is_of_one_length = least >= 1e4 and len(f"{least:.0f}") == len(f"{most:.0f}")
    return bool(is_once_each and is_of_one_length and _NUMBER_NAME.search(profile.name))


def _on_quantities(profile: Profile) -> str:
    _, units, limits = profile.quantities
    parts = [f"as numbers, in {units[0]}"] if units else []
    parts += [f"with {listing(limits, 3)} at the limit"] if limits else []
    return ", ".join(parts)


def _are_counts(numbers: np.ndarray, counts: np.ndarray) -> bool:
    if numbers.min() != 0 or numbers.max() > MAX_COUNT or (numbers % 1).any():
        return False
    return bool(np.isin([1, 2], numbers).all()) and Shape.of(numbers, counts).skew > COUNT_SKEW


def _on_zeros(profile: Profile) -> str:
    numbers, counts = profile.numbers, profile.counts
    n_zeros = counts[numbers == 0].sum()
    if n_zeros < MIN_ZEROS or numbers.min() < 0 or profile.declared_kind:
        return ""
    rest = numbers[numbers > 0]
    spread = math.sqrt(Shape.of(rest / rest.max(), counts[numbers > 0]).variance) * rest.max()
    is_apart = len(rest) > 1 and rest.min() > 4 * np.diff(np.sort(rest)[:6]).mean()
    if not is_apart or rest.min() <= FAR_FROM_REST * spread:
        return ""
    return (
        f"{profile.name!r} is 0 in {n_zeros:,} rows, and otherwise {rest.min():g} or more. If a 0 "
        f"cannot be real, and means missing, give {option('na', [f'{profile.name}=0'])}."
    )
