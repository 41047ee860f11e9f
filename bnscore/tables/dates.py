"""Dates as users write them, and as numbers in the calendar unit that they step by."""

from __future__ import annotations

import calendar
import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bnscore.core.context import EPOCH

_QUARTERS = (
    re.compile(r"(?P<year>\d{4})[ :/-]?q(?P<quarter>[1-4])", re.IGNORECASE),
    re.compile(r"q(?P<quarter>[1-4])[ :/-]?(?P<year>\d{4})", re.IGNORECASE),
)
_SEPARATORS = re.compile(r"[-/., ]+")
_DAYS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%d%b%Y"),
    *("%A %d %B %Y", "%A %B %d %Y", "%a %d %b %Y", "%a %b %d %Y"),
)
_MONTHS = ("%Y %m", "%m %Y", "%Ym%m", "%b %Y", "%b %y", "%B %Y", "%Y %b")
_CLOCKS = (" %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p")
_PACKED = re.compile(r"(1[89]|2[01])\d\d(0[1-9]|1[0-2])([0-3]\d)?")  # 202401 or 20240131
_WEEK = re.compile(r"((?:1[89]|2[01])\d\d)(?:[ /-]?w ?(?=\d)|(?=\d\d$))([0-5]?\d)", re.IGNORECASE)
_SEASON = re.compile(r"(\d{4})[/–-](\d\d|\d{4})")  # 2019/20
_ZONE = re.compile(r"(?<=:\d\d)(\.\d+)?(Z|[+-]\d\d:?\d\d)$")

_CALENDAR = (*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr)
_DATE_WORDS = {"am", "pm", "utc", *map(str.lower, _CALENDAR)}

MAX_SHAPES = 4
SHORTEST_MONTH = 28  # days


def readings(labels: Sequence[str]) -> Iterator[pd.DatetimeIndex]:
    """Each way to read all the labels as dates. Day, month and year may change places."""
    texts, formats = _with_formats(list(map(_as_one_date, labels)))
    for format in formats:
        if pd.notna(pd.to_datetime(texts[0], format=format, errors="coerce", utc=True)):
            dates = pd.to_datetime(texts, format=format, errors="coerce", utc=True)
            if not dates.hasnans:
                plain = dates.tz_localize(None)
                yield _in_one_run_of_years(plain) if "%y" in format else plain


def _with_formats(texts: list[str]) -> tuple[list[str], list[str]]:
    """The texts in a plain form, and the formats that they may have."""
    if all(map(_PACKED.fullmatch, texts)):
        return texts, ["%Y%m%d" if len(texts[0]) == len("20240131") else "%Y%m"]
    if all(map(_WEEK.fullmatch, texts)):
        return [_WEEK.sub(r"\1 \2 1", text) for text in texts], ["%G %V %u"]
    seasons = [match.groups() for match in map(_SEASON.fullmatch, texts) if match]
    if len(seasons) == len(texts) and all(str(int(a) + 1).endswith(b) for a, b in seasons):
        return [start for start, _ in seasons], ["%Y"]
    if all(re.match(r"\d{4}-\d\d", text) for text in texts):
        # Steps of days go by the clock on the wall, and shorter ones by the time that has passed.
        local = [_ZONE.sub("", text) for text in texts]
        return local if len({text[11:] for text in local}) == 1 else texts, ["ISO8601"]
    clocks = _CLOCKS if ":" in texts[0] else ("",)
    formats = [*map("".join, itertools.product(_DAYS, clocks)), *_MONTHS, "%H:%M", "%H:%M:%S"]
    return [_SEPARATORS.sub(" ", text) for text in texts], formats


def spelled_alike(labels: Sequence[str]) -> list[str] | None:
    """Days that are written in several ways, all as 2024-01-31, if just one reading is closest."""
    if not all(map(may_be_date, labels[:: len(labels) // 10 + 1])):
        return None
    by_shape: dict[str, list[str]] = {}
    for label in labels:
        by_shape.setdefault(_shape(label), []).append(label)
    if len(by_shape) > MAX_SHAPES or (len(by_shape) == 1 and _are_all_padded(labels)):
        return None
    choices = itertools.product(*(list(readings(group)) for group in by_shape.values()))
    days = [first.append(others) for first, *others in choices]
    spans = [(one.nunique(), one.max() - one.min()) for one in days]
    closest = [one for one, span in zip(days, spans, strict=True) if span == min(spans)]
    if not closest or not all(map(closest[0].equals, closest)):
        return None
    if len(by_shape) == 1 and closest[0].is_unique:
        return None
    spelled = dict(zip(itertools.chain(*by_shape.values()), closest[0].astype(str), strict=True))
    return [spelled[label] for label in labels]


def _shape(label: str) -> str:
    """9 for a day or a month, 0 for a year of four digits, and a for a word."""
    short = re.sub(r"\d+", lambda digits: "0" if len(digits[0]) == len("2024") else "9", label)
    return re.sub(r"[^\W\d_]+", "a", _ZONE.sub("", short))


def _are_all_padded(labels: Sequence[str]) -> bool:
    """If not, 2/1/2024 may stand beside 02/01/2024."""
    return len(set(map(len, labels))) == 1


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
    is_other = "_" in label or re.fullmatch(r"\d+:\d+", label)  # a score, or a duration
    return n_parts > 1 and words <= _DATE_WORDS and not is_other


def are_packed_dates(labels: Sequence[str], *, has_weeks: bool = False) -> bool:
    """Whether numbers such as 20240131 are dates. 202452 could be much else."""
    are_packed = all(map(_PACKED.fullmatch, labels)) or (
        has_weeks and all(map(_WEEK.fullmatch, labels))
    )
    return are_packed and any(True for _ in readings(labels))


def _as_one_date(label: str) -> str:
    """A quarter is its last month, and a period that pandas writes as two days is the first."""
    if re.fullmatch(r"[\d-]{10}/[\d-]{10}", label):
        return label[:10]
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
    if 13 <= shortest <= steps.max() <= 17 and len(set(dates.day)) == 2:
        return "half month"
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
    if unit == "half month":
        return np.asarray(24 * dates.year + 2 * dates.month + (dates.day > dates.day.min()), float)
    if unit == "working day":
        days = dates.to_numpy("datetime64[D]")
        return np.asarray(np.busday_count(days.min(), days), float)
    return np.asarray((dates - dates.min()) / pd.Timedelta(1, "s" if unit == "second" else "D"))


def origin_of(dates: pd.DatetimeIndex, unit: str) -> float:
    """What `in_units` leaves out, so that the times of any two tables compare."""
    first = dates.min().tz_localize(None).to_datetime64()
    if unit == "working day":
        return float(np.busday_count(EPOCH, first.astype("datetime64[D]")))
    if unit not in ("day", "second"):
        return 0.0
    return float((first - EPOCH) / np.timedelta64(1, "s" if unit == "second" else "D"))
