"""The guess at the columns that say how rows belong together: frequencies, subjects and times."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.schema.profile import MAX_LEVELS, Profile, Profiles
from bnscore.schema.schema import NUMERIC, VARIABLES, Reading, Role, Schema
from bnscore.schema.timeline import Timeline
from bnscore.tables.sourced_frame import SourcedFrame

MIN_UNBROKEN = 0.5  # the share of the rows that must follow the one before
MIN_STEPS = 8  # of a series; a panel may have fewer for each subject
MAX_TRIED = 10  # columns, as the subject of a panel

COUNT_NAMES = frozenset({"n", "count", "counts", "freq", "frequency", "weights"})
SUBJECT_NAME = re.compile(
    r"(?i:(subj|subject|participant|patient|person|respondent|case)[ _.]?(id|no|nr|number)?"
    r"|(.*[ _.])?id)|.*[a-z]I[Dd]"
)
_TIME_NAME = re.compile(
    r"(year|yr|quarter|qtr|month|week|day|hour|date|datetime|timestamp|time|t|period|wave|visit)",
    re.IGNORECASE,
)
_PARTS = ("year", "quarter", "qtr", "month", "week", "day", "hour")  # the largest first


def with_roles_of_rows(
    table: SourcedFrame, profiles: Profiles, schema: Schema, *, is_series: bool
) -> Schema:
    """`is_series` says that the user has asked for lags or differences."""
    columns = dict(schema.columns)
    guessed = {name: profiles[name] for name, reading in columns.items() if reading.is_guessed}
    is_weighted = bool(schema.the(Role.WEIGHTS))
    may_be_table = not (is_weighted or is_series or schema.named(Role.SUBJECT, Role.TIME))
    if may_be_table and (weights := _frequencies(profiles, schema)):
        reason = "it is named as a count, and no two rows agree in all else"
        columns[weights] = columns[weights].set_aside(Role.WEIGHTS, reason)
        return replace(schema, columns=columns)
    named = [name for name, profile in guessed.items() if are_subjects(profile)]
    subjects = schema.named(Role.SUBJECT) or named[:1]
    panel = None if is_weighted else _panel(table, guessed, schema, subjects)
    subject, time = panel or (next(iter(subjects), None), [])
    for name in named:
        columns[name] = columns[name].set_aside(Role.IDENTIFIER, "it numbers subjects")
    if subject in guessed:
        reason = "each has one row at each time" if time else "it names or numbers subjects"
        columns[subject] = Reading(Role.SUBJECT, reason)
    for name in filter(guessed.__contains__, time):  # anew, so that they stand in their order
        columns[name] = columns.pop(name).set_aside(Role.TIME, "it puts the rows in steps")
    return replace(schema, columns=columns)


def _frequencies(profiles: Profiles, schema: Schema) -> str | None:
    for name, reading in schema.columns.items():
        if name.lower() not in COUNT_NAMES or not reading.is_guessed:
            continue
        others = [other for other in schema.named(*VARIABLES) if other != name]
        is_count = all(map(str.isdecimal, profiles[name].labels)) and not profiles[name].has_gaps
        if others and is_count and set(others).isdisjoint(schema.named(*NUMERIC)):
            codes = np.array([profiles[other].column.codes for other in others])
            if np.unique(codes, axis=1).shape == codes.shape:
                return name
    return None


def are_subjects(profile: Profile) -> bool:
    """Whether the name says so, or the rows come in equal blocks that are numbered 1, 2, 3, …."""
    n_distinct = profile.n_distinct
    if n_distinct <= MAX_LEVELS or profile.has_gaps or n_distinct > profile.n_shown / 1.5:
        return False
    if SUBJECT_NAME.fullmatch(profile.name):
        return True
    is_numbered = profile.is_numeric and set(profile.numbers) == set(range(1, n_distinct + 1))
    return is_numbered and not np.ptp(profile.counts) and not _TIME_NAME.fullmatch(profile.name)


def _panel(
    table: SourcedFrame, guessed: Profiles, schema: Schema, subjects: list[str]
) -> tuple[str | None, list[str]] | None:
    """Some times, and any subject, under which no time is repeated and most rows are in step."""
    declared = schema.named(Role.TIME)
    for time in [declared] if declared else _times(guessed, schema):
        labels = (name for name in schema.named(Role.LABEL, Role.IDENTIFIER) if name in guessed)
        whole = subjects or [name for name in labels if not guessed[name].has_gaps][:MAX_TRIED]
        for subject in whole if subjects else [None, *whole]:
            with contextlib.suppress(BnscoreError):
                follows = Timeline.of(table, subject, time).follows
                is_in_steps = follows.mean() >= MIN_UNBROKEN and len(follows) >= MIN_STEPS
                if is_in_steps and subject not in time:
                    return subject, time
    return None


def _times(guessed: Profiles, schema: Schema) -> Iterator[list[str]]:
    def usable(names: Iterable[str]) -> list[str]:
        return [n for n in names if not guessed[n].has_gaps and guessed[n].n_distinct > 1]

    named = usable(filter(_TIME_NAME.fullmatch, guessed))
    numbered = [name for name in named if guessed[name].is_numeric]
    yield from ([name] for name in [*usable(schema.named(Role.DATE)), *numbered])
    parts = [name for name in named if name.lower() in _PARTS]
    if len(parts) > 1:
        yield sorted(parts, key=lambda name: _PARTS.index(name.lower()))
