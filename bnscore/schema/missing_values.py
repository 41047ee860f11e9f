"""The labels of one column that mean missing: markers such as `NA`, and codes such as −999.

Each column is judged alone, since 99 may be a real score beside a code for hours of sleep.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

import numpy as np

from bnscore.schema.profile import Profile
from bnscore.tables.labels import MISSING_MARKERS, label_of

NINES = frozenset(10**digits - 1 for digits in range(2, 10))
# Surveys number their kinds of no answer down from the nines, or repeat another digit.
_HIGH_CODES = {nines - k for nines in NINES for k in (0, 1, 2, nines // 9, 2 * nines // 9)}
_HIGH_CODES |= {7, 8, 9, 99.9, 999.9, 9999.9}
_LOW_CODES = {-code for code in (*_HIGH_CODES, *range(1, 10))}
HEAP = 3  # so many rows with one extreme value are no chance

# Among numbers, these mean missing too.
_NO_NUMBER = re.compile(
    r"missing|unk(nown)?|n\.a\.?|refused|dk|don.?t know|no (answer|data)"
    r"|not (available|applicable|recorded|measured|stated)",
    re.IGNORECASE,
)
# A marker is a real value beside others of its own kind.
_KIN = {
    "NA": re.compile("EU|EMEA|APAC|LATAM|MEA|MENA|ANZ|ASIA|AF|AS|OC"),  # North America
    "null": re.compile("present|wild.?type|wt|het(erozygous)?|hom(ozygous)?", re.IGNORECASE),
    "Na": re.compile("K|Li|Ca|Mg|Cl|Fe|Zn|Cu|Al"),
    "*": re.compile(r"\*+"),
}
_MONEY = re.compile("price|cost|fee|fare|paid|amount|rent", re.IGNORECASE)


def missing_labels(profile: Profile) -> set[str]:
    if profile.is_typed_number:
        return set(map(label_of, _codes_of(profile)))
    found = _markers(profile.labels)
    if not profile.has_digits:
        return found
    rest = profile.relabelled(dict.fromkeys(found)) if found else profile
    if not rest.is_numeric:
        return found
    codes = _codes_of(rest)
    pairs = zip(rest.labels, rest.numbers.tolist(), strict=True)
    return found | {s for s, number in pairs if number in codes or _NO_NUMBER.fullmatch(s)}


def _markers(labels: Sequence[str]) -> set[str]:
    markers = {label for label in labels if label.lower() in MISSING_MARKERS}
    rest = [label for label in labels if label not in markers] if markers else []
    if len(markers) > 1 and not rest:  # then they are the column's own words
        return set()
    if len(rest) == 1 and rest[0].isalpha():  # as `null` is the other of `present`
        markers = {marker for marker in markers if marker not in ("null", "Null")}
    if len(rest) > 2 and all(re.fullmatch("[A-Z]{2}", label) for label in rest):
        markers.discard("NA")  # Namibia
    return {m for m in markers if m not in _KIN or not any(map(_KIN[m].fullmatch, rest))}


def _codes_of(profile: Profile) -> list[float]:
    is_number = np.isfinite(profile.numbers)
    if is_number.sum() < 3:
        return []
    numbers, places = np.unique(profile.numbers[is_number], return_inverse=True)
    codes = missing_codes(numbers, np.bincount(places, profile.counts[is_number]))
    is_money = _MONEY.search(profile.name) or np.all(numbers[numbers > 0] % 10 >= 9)
    return [code for code in codes if not (is_money and 0 < code < 20 * numbers[-2])]


def missing_codes(numbers: np.ndarray, counts: np.ndarray) -> list[float]:
    """Among distinct numbers in rising order: usual codes at either end, apart from the rest."""
    values = numbers.tolist()
    n_low = len(list(itertools.takewhile(_LOW_CODES.__contains__, values)))
    n_high = len(list(itertools.takewhile(_HIGH_CODES.__contains__, values[::-1])))
    highs = range(max(2, len(values) - n_high), len(values))
    end = next((k for k in highs if _are_high_codes(numbers, counts, k, n_low)), len(values))
    lows = range(min(n_low, end - 2), 0, -1)
    start = next((k for k in lows if _are_low_codes(numbers[:end], counts, k)), 0)
    return [*values[:start], *values[end:]]


def _are_high_codes(numbers: np.ndarray, counts: np.ndarray, first: int, n_low: int) -> bool:
    rest = numbers[min(n_low, first - 2) : first]
    gap, n_rows = numbers[first] - rest[-1], counts[first:].sum()
    if numbers[first] <= 9:  # beside a rating scale or a yes and no, but not the tail of a count
        is_scale = (rest[0] == 1 or rest.tolist() == [0, 1]) and (np.diff(rest) == 1).all()
        is_apart = gap >= 3 or (gap == 2 and n_rows >= HEAP and counts[first - 1] >= HEAP)
        return bool(is_scale and is_apart and 9 in numbers[first:])
    is_nines = int(numbers[-1]) in NINES
    if gap > 2 * np.ptp(rest):
        return bool(is_nines or n_rows > 1)
    is_apart = gap > max(np.ptp(rest) / 4, 5 * np.diff(rest[-6:]).max())
    return bool(is_nines and is_apart and n_rows >= HEAP)


def _are_low_codes(numbers: np.ndarray, counts: np.ndarray, end: int) -> bool:
    rest = numbers[end:]
    gap, n_rows = rest[0] - numbers[end - 1], counts[:end].sum()
    if gap > 2 * np.ptp(rest) and numbers[end - 1] <= -9:
        return True
    if rest[0] < 0 or (np.isin(-numbers[:end], rest).all() and len(rest) <= end + 1):
        return False  # the negative ones are on a scale such as −2, −1, 1, 2
    steps = gap / np.diff(rest[:6]).max()
    is_heap = len(rest) > 4 and counts[end - 1] > 3 * counts[end : end + 2].sum()
    is_far = steps > 5 and (not (rest % 1).any() or gap > np.ptp(rest) / 2)
    return bool(is_far or (n_rows >= HEAP and (steps > 1.5 or is_heap)))
