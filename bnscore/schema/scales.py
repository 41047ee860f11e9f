"""Words and ranges whose order is plain, such as low, medium, high, or 20-29, 30-39."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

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
        "1st, 2nd, 3rd, 4th, 5th, 6th",
        "first, second, third, fourth, fifth",
    )
]
_NUMBER = r"\d+(?:\.\d+)?"
_RANGE = re.compile(
    rf"(?P<below><=?|≤|under) ?{_NUMBER}|(?:>=?|≥|over) ?(?P<above>{_NUMBER})"
    rf"|(?P<start>{_NUMBER}) ?(?:\+|(?:-|–|to) ?{_NUMBER})?"
)


def order_of(labels: Sequence[str]) -> list[str] | None:
    """The labels from the lowest up, or None if their order is not plain."""
    words = {label: re.sub(r"[\s_]+", " ", label.lower()) for label in labels}
    for scale in _SCALES:
        if set(words.values()) <= set(scale):
            return sorted(labels, key=lambda label: scale.index(words[label]))
    starts = {label: _start_of_range(words[label]) for label in labels}
    if any(map(math.isnan, starts.values())) or len(set(starts.values())) < len(labels):
        return None
    return sorted(labels, key=starts.__getitem__)


def _start_of_range(text: str) -> float:
    match = _RANGE.fullmatch(text)
    if not match:
        return math.nan
    return -math.inf if match["below"] else float(match["above"] or match["start"])
