"""Words and ranges whose order is plain, such as low, medium, high, or 20-29, 30-39."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence

MAX_POINTS = 100
_SCALES = [
    scale.split(", ")
    for scale in (
        "none, very low, low, lower, medium, mid, middle, moderate, high, higher, very high",
        "none, minimal, mild, moderate, severe, very severe",
        "never, rarely, seldom, occasionally, sometimes, often, frequently, usually, always",
        "never, yearly, monthly, weekly, daily",
        "strongly disagree, disagree, somewhat disagree, neutral, neither, somewhat agree, agree, "
        "strongly agree",
        "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
        "very poor, very bad, poor, bad, fair, average, good, very good, excellent",
        "very small, small, medium, large, big, very large",
        "i, ii, iii, iv, v, vi",
        "1st, 2nd, 3rd, 4th, 5th, 6th",
        "first, second, third, fourth, fifth",
    )
]
# A label that starts with a number: 20-29, <12 yrs, $5,000 or more, (0, 10].
_RANGE = re.compile(
    r"(?P<below>(<=?|≤|under|below|less than|up to) ?)?(?P<above>(>=?|≥|over|above|more than) ?)?"
    r"[(\[$€£]?(?P<start>-?\d+(,\d{3}(?![\])]))*(\.\d+)?)(?P<rest>.*)"
)
_NUMBERING = re.compile(r"^\d+( ?[_=:)] ?|\. | - )")  # as in 2_Fair, which need be no order
_THOUSANDS = re.compile(r" ?(k|m|bn|thousand|million)\b")  # $500 is less than $1k
_LINKS = {"to", "or", "and", "more", "over", "above", "less", "under", "up", "older", "inf"}


def order_of(labels: Sequence[str]) -> list[str] | None:
    """The labels from the lowest up, or None if their order is not plain."""
    return _order_of(tuple(labels)) if len(labels) <= MAX_POINTS else None


@functools.lru_cache(maxsize=256)  # the items of a questionnaire share their labels
def _order_of(labels: tuple[str, ...]) -> list[str] | None:
    words = {label: re.sub(r"[\s_]+", " ", _NUMBERING.sub("", label).lower()) for label in labels}
    distinct = set(words.values())
    for scale in _SCALES:
        if distinct.issubset(scale):
            return sorted(labels, key=lambda label: scale.index(words[label]))
    matches = {label: _RANGE.fullmatch(word) for label, word in words.items()}
    ranges = {label: match for label, match in matches.items() if match}
    if any(words[label] != "none" for label in matches.keys() - ranges.keys()):
        return None
    starts = dict.fromkeys(labels, (-math.inf, 0)) | {s: _start_of(m) for s, m in ranges.items()}
    units = {
        word.removesuffix("s")
        for match in ranges.values()
        for word in re.findall(r"[^\W\d]+(?:/\w+)?", match["rest"])
        if word not in _LINKS
    }
    is_scaled = [bool(_THOUSANDS.match(match["rest"])) for match in ranges.values()]
    if len(set(starts.values())) < len(labels) or len(units) > 1 or len(set(is_scaled)) > 1:
        return None
    return sorted(labels, key=starts.__getitem__)


def _start_of(match: re.Match[str]) -> tuple[float, int]:
    """With whether the range lies below that number, at it, or above."""
    return float(match["start"].replace(",", "")), bool(match["above"]) - bool(match["below"])
