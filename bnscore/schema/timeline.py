"""`Timeline`: whose each row is, the rows' order in time, and where the series breaks."""

from __future__ import annotations

import calendar
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnscore.core.context import BREAK, STEP, SUBJECT
from bnscore.core.errors import BnscoreError, notify
from bnscore.core.phrases import counted, listing, option, shorten
from bnscore.core.series import Series, Step
from bnscore.tables import dates
from bnscore.tables.column import Column
from bnscore.tables.labels import column_of
from bnscore.tables.numbers import looks_numeric
from bnscore.tables.quantities import Quantities
from bnscore.tables.sourced_frame import SourcedFrame

SLACK = (
    0.15  # the share by which a step may be off, as rounding or a change of the clocks leaves it
)

# The parts of a date, the largest first, with the names that their columns go by.
_PARTS = {
    "year": ("year", "yr", "y"),
    "quarter": ("quarter", "qtr", "q"),
    "month": ("month", "mon", "mo", "m"),
    "week": ("week", "wk"),
    "day": ("day", "d"),
    "hour": ("hour", "hr"),
}
_CYCLES = {"quarter": 4, "month": 12, "hour": 24}
COUNTED_STEP = re.compile(r"[a-z]+[ _]?\d{1,3}", re.IGNORECASE)  # such as `week 12`
_MONTH_NUMBERS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
}


class Clock(NamedTuple):
    """One way to read the rows' times."""

    times: np.ndarray
    unit: str = ""  # of dates
    counts: str = ""  # the same, or that of numbers such as year and month
    origin: float = 0.0


class Timeline(NamedTuple):
    """All but `rows` are in the order of `rows`, which is by subject and then by time."""

    rows: np.ndarray  # the place of each in the table
    subjects: np.ndarray  # numbered in the order of their names
    follows: np.ndarray  # whether it is the very next step after the row before it
    step: Step | None
    times: np.ndarray
    clock: str = ""

    @classmethod
    def of(
        cls,
        table: SourcedFrame,
        subject: str | None,
        time: Sequence[str],
        step: Step | None = None,
        *,
        may_repeat: bool = False,
    ) -> Timeline:
        """The columns have no gaps. Without `time`, each subject's rows are in order already.

        Unless the `step` is known, it is the commonest difference.
        """
        n_rows = len(table.frame)
        subjects = np.zeros(n_rows, int)
        if subject is not None:
            column = column_of(table.frame[subject])
            subjects = np.unique(column.labels, return_inverse=True)[1][column.codes]
        if not time:
            rows = np.argsort(subjects, kind="stable")
            return cls(rows, subjects[rows], np.diff(subjects[rows], prepend=-1) == 0, None, rows)
        timelines = [cls._by(subjects, clock, step) for clock in _clocks(table, time, step)]
        timeline, is_repeated = _clearest(timelines, table, time)
        if is_repeated.any() and not may_repeat:
            _refuse_repeat(table, timeline.rows, int(is_repeated.argmax()), subject, time)
        return timeline

    @classmethod
    def _by(
        cls, subjects: np.ndarray, clock: Clock, step: Step | None
    ) -> tuple[Timeline, np.ndarray]:
        """With whether each row repeats the time before it."""
        times, unit, counts, origin = clock
        rows = np.lexsort((times, subjects))
        is_within = np.diff(subjects[rows], prepend=-1) == 0
        gaps = np.diff(times[rows], prepend=np.nan)
        step = step or Step(_commonest(gaps[is_within & (gaps > 0)]), unit)
        follows = is_within & (np.abs(gaps - step.size) <= SLACK * step.size)
        timeline = cls(rows, subjects[rows], follows, step, origin + times[rows], counts)
        return timeline, is_within & (gaps == 0)

    @property
    def breaks(self) -> np.ndarray:
        """The places at which a subject's series goes on after a skipped time."""
        return np.flatnonzero(~self.follows & (np.diff(self.subjects, prepend=-1) == 0))

    @property
    def depths(self) -> np.ndarray:
        """How many steps lie unbroken before each row."""
        places = np.arange(len(self.rows))
        return np.asarray(places - np.maximum.accumulate(np.where(self.follows, 0, places)))

    def among(self, kept: np.ndarray) -> Timeline:
        """Of just some rows, by their ascending places in the table. A lost row is a break."""
        is_kept = np.isin(self.rows, kept)
        follows = self.follows & np.roll(is_kept, 1)
        rows = np.searchsorted(kept, self.rows[is_kept])
        subjects, times = self.subjects[is_kept], self.times[is_kept]
        return self._replace(rows=rows, subjects=subjects, follows=follows[is_kept], times=times)

    def context(self, series: Series | None) -> dict[str, np.ndarray]:
        """In the order of `rows`. Without a `series`, only the subject counts."""
        subjects = np.unique(self.subjects, return_inverse=True)[1]
        if series is None:
            return {SUBJECT: subjects}
        of_times = series.at_times(self.times) if self.step else {}
        return {SUBJECT: subjects, STEP: np.where(self.follows, 1, BREAK).cumsum(), **of_times}

    def context_of_rows(self, series: Series | None) -> dict[str, np.ndarray]:
        """The same, in the order of the table."""
        places = np.argsort(self.rows)
        return {name: column[places] for name, column in self.context(series).items()}

    def notify_of_breaks(self, table: SourcedFrame, time: Sequence[str]) -> None:
        if len(breaks := self.breaks):
            before, after = (_time_at(table, self.rows[breaks[0] - k], time) for k in (1, 0))
            notify(
                f"{table.source}: the usual step of {listing(time)} is {self.step}, and the series "
                f"breaks in {counted(len(breaks), 'place')}, first between {before} and {after}. "
                "No lag crosses a break."
            )


def _commonest(gaps: np.ndarray) -> float:
    if not len(gaps):
        return 1.0
    _, first, counts = np.unique(np.log(gaps).round(6), return_index=True, return_counts=True)
    return float(gaps[first[counts.argmax()]])


def _clearest(
    timelines: list[tuple[Timeline, np.ndarray]], table: SourcedFrame, time: Sequence[str]
) -> tuple[Timeline, np.ndarray]:
    """Of several readings of the dates, that which breaks the series far less than any other."""
    first = timelines[0][0]
    if all(
        np.array_equal([one.rows, one.follows], [first.rows, first.follows]) for one, _ in timelines
    ):
        return timelines[0]
    best, second, *_ = sorted(timelines, key=lambda reading: len(reading[0].breaks))
    if 4 * len(best[0].breaks) < len(second[0].breaks):
        return best
    raise BnscoreError(
        f"{table.source}: dates of {listing(time)} such as {_time_at(table, 0, time)} could have "
        "the day first, or the month. Write them with the year first, as 2024-01-31."
    )


def _refuse_repeat(
    table: SourcedFrame, rows: np.ndarray, place: int, subject: str | None, time: Sequence[str]
) -> None:
    first, second = sorted(rows[place - 1 : place + 1])
    if subject is None:
        remedy = f". If they are of different subjects, name that column with {option('subject')}."
    else:
        remedy = f", for the subject {_time_at(table, first, [subject])}. Keep one, or merge them."
    raise BnscoreError(
        f"{table.source}: the time {_time_at(table, first, time)} is repeated, in "
        f"{table.row_name(first)} and {table.row_name(second)}{remedy}"
    )


def _time_at(table: SourcedFrame, row: int, time: Sequence[str]) -> str:
    cells = (column_of(table.frame[name].iloc[row : row + 1]) for name in time)
    return shorten(" ".join(cell.labels[cell.codes[0]] for cell in cells))


def _clocks(table: SourcedFrame, time: Sequence[str], step: Step | None) -> list[Clock]:
    if len(time) > 1:
        *days, hour = largest_first(sorted(time, key=lambda name: part_of_date(name) == "hour"))
        is_day = len(days) == 3 or not (
            part_of_date(days[0]) or _column(table, days[0]).labels[0].isdigit()
        )
        if part_of_date(hour) == "hour" and is_day:
            of_days = _clocks(table, days, Step(1, "day"))
            return [
                Clock(24 * day.times + _numbers(table, hour), "", "hour", 24 * day.origin)
                for day in of_days
            ]
        parts = {part_of_date(n) or n: _numbers(table, n) for n in largest_first(time)}
        if set(parts) != {"year", "month", "day"}:
            year, *rest = parts
            is_calendar = year == "year" and rest in (["quarter"], ["month"], ["week"], ["day"])
            origin = -5.0 if list(parts) == ["year", "day"] else 0.0  # its days count from 1
            return [Clock(_combined(parts), "", rest[0] if is_calendar else "", origin)]
        packed = (10_000 * parts["year"] + 100 * parts["month"] + parts["day"]).astype(int)
        distinct, codes = np.unique(packed, return_inverse=True)
        column = Column(codes, list(map(str, distinct)))
    else:
        column = _column(table, time[0])
        labels = column.labels
        is_packed = dates.are_packed_dates(labels, has_weeks=True)
        bare = labels if ":" in labels[0][:3] else Quantities.of(labels).numbers
        are_counted = all(map(COUNTED_STEP.fullmatch, labels))
        if are_counted or (all(map(looks_numeric, bare)) and not is_packed):
            return [Clock(_numbers(table, time[0]))]
    clocks = []
    for reading in dates.readings(column.labels):
        unit = step.unit if step and step.unit else dates.calendar_unit(reading)
        times = dates.in_units(reading, unit)[column.codes]
        clocks.append(Clock(times, unit, unit, dates.origin_of(reading, unit)))
    if clocks:
        return clocks
    odd = next((label for label in column.labels if not list(dates.readings([label]))), None)
    fault = "holds dates in more than one spelling" if odd is None else f"has {shorten(odd)}"
    raise BnscoreError(
        f"{table.source}: the time {listing(time)} {fault}. It must hold numbers, or dates that "
        "are all written in one way, such as 2024-01-31, 31 Jan 2024, 2024-01 or 2024Q1."
    )


def _column(table: SourcedFrame, name: str) -> Column:
    """Without the labels that no row has."""
    column = column_of(table.frame[name])
    in_use = zip(column.labels, column.counts(), strict=True)
    return column.relabelled(label if count else None for label, count in in_use)


def _numbers(table: SourcedFrame, name: str) -> np.ndarray:
    """Of a column that may name months, or be as `Q1` or `week 12`."""
    column = column_of(table.frame[name])
    labels = [label.lower() for label in column.labels]
    if set(labels) <= _MONTH_NUMBERS.keys():
        return np.take(np.array([_MONTH_NUMBERS[label] for label in labels], float), column.codes)
    if all(map(COUNTED_STEP.fullmatch, labels)):
        return np.take(
            np.array([re.sub(r"\D", "", label) for label in labels], float), column.codes
        )
    return table.numbers(name)


def part_of_date(name: str) -> str | None:
    return next((part for part, names in _PARTS.items() if name.lower() in names), None)


def largest_first(names: Sequence[str]) -> list[str]:
    """Columns whose names say nothing of their size stay as they were given."""
    parts = [part_of_date(name) for name in names]
    if None in parts:
        return list(names)
    return sorted(names, key=lambda name: list(_PARTS).index(str(part_of_date(name))))


def _combined(parts: Mapping[str, np.ndarray]) -> np.ndarray:
    """Each part runs through its cycle, or else its range, within one step of the part before."""
    if list(parts) == ["year", "week"]:  # a year of weeks is 52 long, unless it shows a 53rd
        long_years = np.unique(parts["year"][parts["week"] == 53])
        extra = np.searchsorted(long_years, parts["year"])
        return np.asarray(52 * parts["year"] + parts["week"] + extra)
    if list(parts) == ["year", "day"]:
        starts = (parts["year"].astype(int) - 1970).astype("datetime64[Y]").astype("datetime64[D]")
        return np.asarray(starts.astype(float) + parts["day"])
    if list(parts) == ["month", "day"]:  # with no year, it is a leap year if it shows a leap day
        year = 2000 if ((parts["month"] == 2) & (parts["day"] == 29)).any() else 2001
        months = np.datetime64(f"{year}-01") + (parts["month"].astype(int) - 1)
        return np.asarray(months.astype("datetime64[D]").astype(float) + parts["day"])
    total = np.zeros(1)
    for name, values in parts.items():
        cycle = np.ptp(values) + _commonest(np.diff(np.unique(values)))
        total = total * max(cycle, _CYCLES.get(name, 0)) + values
    return total
