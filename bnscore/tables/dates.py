"""Dates as users write them, and as numbers in the calendar unit that they step by."""

from __future__ import annotations

import calendar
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
    *("%A %d %B %Y", "%A %B %d %Y", "%a %d %b %Y", "%a %b %d %Y"),
)
_MONTHS = ("%Y %m", "%m %Y", "%Ym%m", "%b %Y", "%b %y", "%B %Y", "%Y %b")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_PACKED = re.compile(r"(1[89]|2[01])\d\d(0[1-9]|1[0-2])([0-3]\d)?")  # 202401 or 20240131

_CALENDAR = (*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr)
_DATE_WORDS = {"am", "pm", "utc", *map(str.lower, _CALENDAR)}

SHORTEST_MONTH = 28  # days


def readings(labels: Sequence[str]) -> Iterator[pd.DatetimeIndex]:
    """Each way to read all the labels as dates. Day and month may change places."""
    texts = [_quarter_as_month(label) for label in labels]
    if all(map(_PACKED.fullmatch, texts)):
        formats = ["%Y%m%d" if len(texts[0]) == len("20240131") else "%Y%m"]
    elif all(re.match(r"\d{4}-\d\d", text) for text in texts):
        formats = ["ISO8601"]
    else:
        texts = [_SEPARATORS.sub(" ", text) for text in texts]
        formats = [*map("".join, itertools.product(_DAYS, _CLOCKS)), *_MONTHS, "%H:%M", "%H:%M:%S"]
    for format in formats:
        if pd.notna(pd.to_datetime(texts[0], format=format, errors="coerce", utc=True)):
            dates = pd.to_datetime(texts, format=format, errors="coerce", utc=True)
            if not dates.hasnans:
                plain = dates.tz_localize(None)
                yield _in_one_run_of_years(plain) if "%y" in format else plain


def _in_one_run_of_years(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Two digits leave the century open. The longest stretch without a date lies outside."""
    years = np.unique(dates.year)
    after_longest = years[np.diff(years, prepend=years[-1] - 100).argmax()]
    if after_longest == years[0]:
        return dates
    return dates.where(dates.year < after_longest, dates - pd.DateOffset(years=100))


def may_be_date(label: str) -> bool:
    """A first look, since trying every format takes a hundredth of a second."""
    words = {word.lower() for word in re.findall(r"[^\W\d_]{2,}", label)}
    n_parts = len(re.findall(r"\d+", label)) + len(words - {"am", "pm"})
    return n_parts > 1 and words <= _DATE_WORDS and "_" not in label


def are_packed_dates(labels: Sequence[str]) -> bool:
    """Whether numbers such as 20240131 are dates."""
    return all(map(_PACKED.fullmatch, labels)) and any(True for _ in readings(labels))


def _quarter_as_month(label: str) -> str:
    for pattern in _QUARTERS:
        if match := pattern.fullmatch(label):
            return f"{match['year']}-{3 * int(match['quarter']):02}"
    return label


def calendar_unit(dates: pd.DatetimeIndex) -> str:
    """That in which they step."""
    steps = np.diff(np.unique(in_units(dates, "day")))
    shortest = steps.min(initial=np.inf)
    if shortest < 0.9:  # a day is an hour short when the clocks change
        return "second"
    is_anchored = len(set(dates.day)) == 1 or dates.is_month_end.all()
    is_by_days = len(steps) > 1 and not (steps % shortest).any()  # such as every 30 days
    if shortest >= SHORTEST_MONTH and (is_anchored or not is_by_days):
        return "month"
    spans_a_weekend = steps.sum() >= 7
    return (
        "working day"
        if shortest < 2 and spans_a_weekend and (dates.day_of_week < 5).all()
        else "day"
    )


def in_units(dates: pd.DatetimeIndex, unit: str) -> np.ndarray:
    if unit == "month":
        return np.asarray(12 * dates.year + dates.month, float)
    if unit == "working day":
        days = dates.to_numpy("datetime64[D]")
        return np.asarray(np.busday_count(days.min(), days), float)
    return np.asarray((dates - dates.min()) / pd.Timedelta(1, "s" if unit == "second" else "D"))
