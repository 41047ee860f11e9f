"""A row's context: whose it is, and when. These are no variables, but terms may use them."""

from __future__ import annotations

import calendar

import numpy as np

SUBJECT = "(subject)"  # numbered from 0
FIRST = "(first)"  # 1 in the row that stands for its subject, and 0 in its others
STEP = "(step)"  # one more than in the row before, unless the series breaks between them
TIME = "(time)"
WEIGHT = "(weight)"
ROW = "(row)"  # by which a node finds what its context adds

BREAK = 100_000  # steps; more than any lag
CYCLES = {
    "(month)": tuple(calendar.month_abbr[1:]),
    "(quarter)": ("Q1", "Q2", "Q3", "Q4"),
    "(weekday)": tuple(calendar.day_abbr),
    "(working day)": tuple(calendar.day_abbr[:5]),
    "(hour)": tuple(map(str, range(24))),
}
CONTEXT = frozenset({SUBJECT, FIRST, STEP, TIME, WEIGHT, ROW, *CYCLES})

EPOCH = np.datetime64("1970-01-05")  # a Monday, from which days and seconds are counted
_PER_YEAR = {"quarter": 4, "month": 12, "half month": 24, "week": 52}
_PER_DAY = {"day": 1, "hour": 24, "second": 86_400}


def cycles_of(times: np.ndarray, clock: str, step: float) -> dict[str, np.ndarray]:
    """Each time's place in the cycles that are longer than a step. `clock` is the times' unit."""
    if clock in _PER_YEAR:
        per_year = _PER_YEAR[clock]
        months = (np.floor(times) - max(1, per_year // 12)) % per_year * 12 // per_year
        return _of_months(months.astype(int), step * 12 / per_year)
    if clock == "working day":
        days = np.busday_offset(EPOCH, times.astype(int))
        return {"(working day)": times.astype(int) % 5} | _of_months(_months_of(days), step / 22)
    if clock not in _PER_DAY:
        return {}
    in_days, step = times / _PER_DAY[clock] + 1e-9, step / _PER_DAY[clock]
    whole = np.floor(in_days).astype(int)
    cycles = _of_months(_months_of(EPOCH + whole), step / 30.4)
    cycles |= {"(weekday)": whole % 7} if step < 6.5 else {}
    return cycles | ({"(hour)": (in_days % 1 * 24).astype(int)} if step < 0.9 else {})


def _months_of(days: np.ndarray) -> np.ndarray:
    return np.asarray(days.astype("datetime64[M]").astype(int) % 12)


def _of_months(months: np.ndarray, step: float) -> dict[str, np.ndarray]:
    if step > 6.5:
        return {}
    return {"(month)": months} if step < 2.5 else {"(quarter)": months // 3}


def showing_rows(subjects: np.ndarray, is_shown: np.ndarray) -> np.ndarray:
    """For each row: itself if it shows something, or else any row of its subject that does."""
    of_subject = np.full(subjects.max(initial=0) + 1, -1)
    of_subject[subjects[is_shown]] = np.flatnonzero(is_shown)
    stays = is_shown | (of_subject[subjects] < 0)
    return np.where(stays, np.arange(len(subjects)), of_subject[subjects])
