"""Dates as users write them, and as numbers in the calendar unit that they step by."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

_QUARTERS = (
    re.compile(r"(?P<year>\d{4})[ :/-]?q(?P<quarter>[1-4])", re.IGNORECASE),
    re.compile(r"q(?P<quarter>[1-4])[ :/-]?(?P<year>\d{4})", re.IGNORECASE),
)
_SEPARATORS = re.compile(r"[-/., ]+")
_DAYS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%d%b%Y"),
)
_MONTHS = ("%Y %m", "%m %Y", "%Ym%m", "%b %Y", "%b %y", "%B %Y", "%Y %b")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_PACKED = re.compile(r"(1[89]|2[01])\d\d(0[1-9]|1[0-2])([0-3]\d)?")  # 202401 or 20240131

SECONDS_PER_DAY = 86_400
SHORTEST_MONTH = 28  # days
TWO_WEEKS = 14


def readings(labels: Sequence[str]) -> Iterator[pd.DatetimeIndex]:
    """Each way to read all the labels as dates. Day and month may change places."""
    texts = [_quarter_as_month(label) for label in labels]
    if all(map(_PACKED.fullmatch, texts)):
        formats = ["%Y%m%d" if len(texts[0]) == len("20240131") else "%Y%m"]
    elif all(re.match(r"\d{4}-\d\d", text) for text in texts):
        formats = ["ISO8601"]
    else:
        texts = [_SEPARATORS.sub(" ", text) for text in texts]
        formats = [*map("".join, itertools.product(_DAYS, _CLOCKS)), *_MONTHS]
    for format in formats:
        if pd.notna(pd.to_datetime(texts[0], format=format, errors="coerce", utc=True)):
            dates = pd.to_datetime(texts, format=format, errors="coerce", utc=True)
            if not dates.hasnans:
                yield dates.tz_localize(None)


def are_packed_dates(labels: Sequence[str]) -> bool:
    """Whether numbers such as 20240131 are dates."""
    return all(map(_PACKED.fullmatch, labels)) and any(True for _ in readings(labels))


def _quarter_as_month(label: str) -> str:
    for pattern in _QUARTERS:
        if match := pattern.fullmatch(label):
            return f"{match['year']}-{3 * int(match['quarter']):02}"
    return label


def in_calendar_units(dates: pd.DatetimeIndex) -> tuple[np.ndarray, str]:
    """Each date as a number, and the unit of those."""
    seconds = ((dates - dates.min()) / pd.Timedelta(seconds=1)).to_numpy(float)
    days = seconds / SECONDS_PER_DAY
    steps = np.diff(np.unique(days))
    shortest = steps.min(initial=np.inf)
    if shortest < 0.9:  # a day is an hour short when the clocks change
        return seconds, "second"
    is_by_weeks = not (steps % 7).any()
    if shortest >= SHORTEST_MONTH and not (is_by_weeks and len(steps) > 1):
        return (12 * dates.year + dates.month).to_numpy(float), "month"
    if shortest < 2 and days.max() >= TWO_WEEKS and (dates.day_of_week < 5).all():
        plain = dates.to_numpy("datetime64[D]")
        return np.busday_count(plain.min(), plain).astype(float), "working day"
    return days, "day"
