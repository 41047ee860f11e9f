"""The columns that say how rows belong together: their frequencies, subjects and times."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, option
from bnscore.data.encoding.column_kinds import MAX_LEVELS, SUBJECT_NAME, are_subjects
from bnscore.data.encoding.column_warnings import COUNT_NAMES
from bnscore.schema.column_guess import Guess, Role
from bnscore.schema.timeline import Timeline
from bnscore.tables.column import Column
from bnscore.tables.sourced_frame import SourcedFrame

Guesses = Mapping[str, Guess]

MIN_UNBROKEN = 0.5  # the share of the rows that must follow the one before
MIN_STEPS = 8  # of a series; a panel may have fewer for each subject
SERIAL_CORRELATION = 0.5
MAX_TRIED = 10  # columns, as the subject of a panel

_TIME_NAME = re.compile(
    r"(year|yr|quarter|qtr|month|week|day|hour|date|datetime|timestamp|time|t|period|wave|visit)",
    re.IGNORECASE,
)
_PARTS = ("year", "quarter", "qtr", "month", "week", "day", "hour")  # the largest first


def with_roles_of_rows(
    table: SourcedFrame, columns: Mapping[str, Column], guesses: Guesses
) -> dict[str, Guess]:
    roles = dict(guesses)
    if weights := _frequencies(columns, guesses):
        reason = "it is named as a count, and no two rows agree in all else"
        return roles | {
            weights: guesses[weights]._replace(role=Role.WEIGHTS, reason=reason, doubt="")
        }
    named = [name for name, column in columns.items() if _are_subjects(table, name, column)]
    subject, time = _panel(table, columns, guesses, named[:1]) or (next(iter(named), None), [])
    for name in named:
        if len(columns[name].labels) > MAX_LEVELS:
            roles[name] = Guess(Role.IDENTIFIER, "it numbers subjects")
    if subject is not None:
        reason = "each has one row at each time" if time else "it names or numbers subjects"
        roles[subject] = Guess(Role.SUBJECT, reason)
    for name in time:
        roles[name] = Guess(Role.TIME, "it puts the rows in steps", guesses[name].numbers)
    return roles


def _frequencies(columns: Mapping[str, Column], guesses: Guesses) -> str | None:
    for name, column in columns.items():
        is_count = all(map(str.isdecimal, column.labels)) and not column.has_gaps
        if name.lower() in COUNT_NAMES - {"weight"} and is_count and len(columns) > 1:
            others = [
                other
                for other in columns
                if other != name and guesses[other].role is not Role.IDENTIFIER
            ]
            codes = np.array([columns[other].codes for other in others])
            is_table = all(
                guesses[other].role in (Role.LABEL, Role.ORDERED, Role.CONSTANT) for other in others
            )
            if others and is_table and np.unique(codes, axis=1).shape == codes.shape:
                return name
    return None


def _are_subjects(table: SourcedFrame, name: str, column: Column) -> bool:
    if column.has_gaps or not 1 < len(column.labels) <= len(column.codes) / 1.5:
        return False
    is_numbered = len(column.labels) > MAX_LEVELS and are_subjects(name, table.frame[name].array)
    return is_numbered or (bool(SUBJECT_NAME.fullmatch(name)) and len(column.labels) > MAX_LEVELS)


def _panel(
    table: SourcedFrame, columns: Mapping[str, Column], guesses: Guesses, subjects: list[str]
) -> tuple[str | None, list[str]] | None:
    """Some times, and any subject, under which no time is repeated and most rows are in step."""
    labels = [n for n, guess in guesses.items() if guess.role in (Role.LABEL, Role.IDENTIFIER)]
    whole = [name for name in subjects or labels if not columns[name].has_gaps][:MAX_TRIED]
    for time in _times(columns, guesses):
        for subject in [*whole, None] if subjects else [None, *whole]:
            with contextlib.suppress(BnscoreError):
                follows = Timeline.of(table, subject, time).follows
                if (
                    follows.mean() >= MIN_UNBROKEN
                    and len(follows) >= MIN_STEPS
                    and subject not in time
                ):
                    return subject, time
    return None


def _times(columns: Mapping[str, Column], guesses: Guesses) -> Iterator[list[str]]:
    usable = [n for n, column in columns.items() if not column.has_gaps and len(column.labels) > 1]
    yield from ([name] for name in usable if guesses[name].role is Role.DATE)
    yield from ([name] for name in usable if _TIME_NAME.fullmatch(name))
    parts = [name for name in usable if name.lower() in _PARTS]
    if len(parts) > 1:
        yield time_order(parts)


def time_order(names: list[str]) -> list[str]:
    return sorted(names, key=lambda name: _PARTS.index(name.lower())) if len(names) > 1 else names


def on_time(guesses: Guesses) -> list[str]:
    """How many lags matter is for the user to say."""
    time = [name for name, guess in guesses.items() if guess.role is Role.TIME]
    words = f"The rows are a series, in {listing(time)}, but count as independent until you give"
    return [f"{words} {option('lags', 1)} or more."] if time else []


def on_likeness(guesses: Guesses) -> list[str]:
    """For a table with no column of times."""
    if on_time(guesses):
        return []
    lags = f"{option('lags', 1)} or more"
    numbers = [g.numbers for g in guesses.values() if g.role in (Role.MEASUREMENT, Role.COUNT)]
    correlations = [_serial_correlation(values) for values in numbers if values is not None]
    if len(correlations) > 1 and np.median(correlations) > SERIAL_CORRELATION:
        return [
            f"Each row resembles the one before it. If the rows are a series, give {lags}; if the "
            "file is only sorted, there is nothing to do."
        ]
    return []


def _serial_correlation(values: np.ndarray) -> float:
    centred = np.nan_to_num((values - np.nanmean(values)) / np.nanmax(np.abs(values)))
    return float(centred[1:] @ centred[:-1] / (centred @ centred))
