"""The guess at the columns that say how rows belong together: subjects, times and experiments.

A name proposes a role, and the table's structure must bear it out.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bnscore.core.errors import BnscoreError, Remedy
from bnscore.schema.frequencies import frequencies_among, is_constant_within, is_named_as_count
from bnscore.schema.profile import MAX_CATEGORIES, MAX_LEVELS, Profile, Profiles
from bnscore.schema.schema import NUMERIC, Reading, Role, Schema
from bnscore.schema.timeline import COUNTED_STEP, Timeline, largest_first, part_of_date
from bnscore.tables.sourced_frame import SourcedFrame

MIN_UNBROKEN = 0.5  # the share of the rows that must follow the one before
MIN_STEPS = 8  # of a series; a panel may have fewer for each subject
MIN_SUBJECTS = 6  # fewer groups that are followed over time are states of a variable
MANY_SUBJECTS = 20  # no experiment has so many doses
MAX_TRIED = 10  # columns, as the subject of a panel

SUBJECT_NAME = re.compile(
    r"(?i:(subj|subject|participant|patient|person|respondent|case)[ _.]?(id|no|nr|number)?"
    r"|(.*[ _.])?id)|.*[a-z]I[Dd]"
)
TARGETS_NAME = re.compile("targets?|interventions?|int|do", re.IGNORECASE)
_GROUP_NAME = re.compile("school|class|family|household|litter|firm|hospital", re.IGNORECASE)
_TREATMENT_NAME = re.compile("treat|trt|dose|arm|group|condition|drug|method", re.IGNORECASE)
_TIME_NAME = re.compile(
    r"(.*[ _.])?(year|yr|quarter|qtr|month|week|wk|day|hour|date|datetime|timestamp|time|period"
    r"|wave|visit|session|occasion)([ _.]?(no|nr|num|number))?|t|days|weeks|months|years",
    re.IGNORECASE,
)
_OF_UNITS = (Role.WEIGHTS, Role.SUBJECT, Role.TIME, Role.EVENT_TIME)  # of no cross-table
_CALENDARS = ((1800, 2100), (25_000, 60_000))  # years, and a spreadsheet's day numbers


def with_roles_of_rows(
    table: SourcedFrame, profiles: Profiles, schema: Schema, *, is_series: bool
) -> Schema:
    """`is_series` says that the user has asked for lags or differences."""
    if not schema.the(Role.INTERVENTIONS):
        schema = schema.updated(_targets(profiles, schema))
    guessed = {n: profiles[n] for n, r in schema.columns.items() if r.is_guessed and not r.readings}
    named = [name for name, profile in guessed.items() if are_subjects(profile)]
    are_units = is_series or named or schema.named(*_OF_UNITS)
    frequencies = {} if are_units else frequencies_among(profiles, schema)
    if any(map(is_named_as_count, frequencies)):
        return schema.updated(frequencies)
    subjects = schema.named(Role.SUBJECT) or _finest(named or _clusters(guessed, schema), profiles)
    is_timeless = bool(schema.named(Role.WEIGHTS, Role.EVENT_TIME))
    panel = None if is_timeless else _panel(table, guessed, schema, subjects, is_series)
    if frequencies and not panel:  # subjects and times make a cross-table too
        return schema.updated(frequencies)
    subject, time = panel or (next(iter(subjects), None), [])
    columns = dict(schema.columns)
    for name in named:
        columns[name] = columns[name].set_aside(Role.IDENTIFIER, "it numbers subjects")
    if subject in guessed:
        reason = "each has one row at each time" if panel else "it names or numbers subjects"
        columns[subject] = Reading(Role.SUBJECT, reason)
    for name in filter(guessed.__contains__, time):  # anew, so that they stand in their order
        columns[name] = columns.pop(name).set_aside(Role.TIME, "it puts the rows in steps")
    if is_series and not time and not schema.named(Role.TIME):
        columns |= _unread_time(guessed, schema)
    return replace(schema, columns=columns)


def _targets(profiles: Profiles, schema: Schema) -> dict[str, Reading]:
    """A column whose cells are empty, or name other columns."""
    for name, reading in schema.columns.items():
        profile = profiles[name]
        if not profile.has_gaps or not reading.is_guessed or profile.is_numeric:
            continue
        named = {part.strip() for label in profile.labels for part in label.split(";")}
        if not named or not named <= profiles.keys() - {name}:
            continue
        if TARGETS_NAME.fullmatch(name):
            return {name: reading.set_aside(Role.INTERVENTIONS, "its cells name other columns")}
        doubt = f"the cells of {name!r} name other columns, as if an experiment had set those."
        as_such = Remedy("take it so", "interventions", name)
        return {
            name: reading.in_doubt(doubt, as_such, Remedy("as a variable", "categorical", [name]))
        }
    return {}


def _repeats(profile: Profile, least: int) -> bool:
    return least <= profile.n_distinct <= profile.n_shown / 1.5 and not profile.has_gaps


def are_subjects(profile: Profile) -> bool:
    """Whether the name says so; or many groups of one size are numbered 1, 2, 3, …."""
    name, n_groups = profile.name, profile.n_distinct
    if not _repeats(profile, MAX_LEVELS + 1):
        return False
    if SUBJECT_NAME.fullmatch(name):
        return True
    if n_groups < MANY_SUBJECTS or _TIME_NAME.fullmatch(name) or _TREATMENT_NAME.search(name):
        return False
    is_numbered = profile.is_whole and set(profile.numbers) == set(range(1, n_groups + 1))
    return is_numbered and not np.ptp(profile.counts)


def _finest(names: list[str], profiles: Profiles) -> list[str]:
    return sorted(names, key=lambda name: (-profiles[name].n_distinct, name))[:1]


def _clusters(guessed: Profiles, schema: Schema) -> list[str]:
    """Too many groups to be states; or numbered groups, each with one value of something else."""
    found = []
    for name, profile in guessed.items():
        role = schema.columns[name].role
        if role is Role.DATE or not _repeats(profile, MAX_LEVELS + 1):
            continue
        is_numbered = role in NUMERIC and profile.is_whole and _GROUP_NAME.fullmatch(name)
        others = (other for other in guessed.values() if other is not profile)
        if (role is Role.IDENTIFIER and profile.n_distinct > MAX_CATEGORIES) or (
            is_numbered and any(o.n_distinct > 1 and is_constant_within(o, profile) for o in others)
        ):
            found.append(name)
    return found


def _panel(
    table: SourcedFrame, guessed: Profiles, schema: Schema, subjects: list[str], is_series: bool
) -> tuple[str | None, list[str]] | None:
    """Some times, and any subject, under which no time is repeated and most rows are in step."""
    declared = schema.named(Role.TIME)
    must_be_panel = is_series or bool(declared)
    for time in [declared] if declared else _times(guessed, schema):
        others = [] if schema.the(Role.SUBJECT) else _may_be_subjects(guessed, must_be_panel)
        for subject in dict.fromkeys([next(iter(subjects), None), *others]):
            if subject in time:
                continue
            with contextlib.suppress(BnscoreError):
                timeline = Timeline.of(table, subject, time)
                n_rows, n_subjects = len(timeline.rows), timeline.subjects.max() + 1
                is_dated = is_series and schema.columns[time[0]].role is Role.DATE
                if is_dated or (timeline.follows.mean() >= MIN_UNBROKEN and n_rows >= MIN_STEPS):
                    return subject, time
                # The same few times for all, but at uneven steps: the time stays a variable.
                n_times = guessed[time[0]].n_distinct if time[0] in guessed else n_rows
                if subject and len(time) == 1 and n_rows >= MIN_UNBROKEN * n_subjects * n_times:
                    return subject, time if is_series else []
    return None


def _may_be_subjects(guessed: Profiles, must_be_panel: bool) -> list[str]:
    def may_be(profile: Profile) -> bool:
        if _TIME_NAME.fullmatch(profile.name) or _TREATMENT_NAME.search(profile.name):
            return False
        is_enough = must_be_panel or SUBJECT_NAME.fullmatch(profile.name)
        is_key = profile.is_whole or not profile.is_numeric
        return _repeats(profile, 2 if is_enough else MIN_SUBJECTS) and is_key

    found = [profile for profile in guessed.values() if may_be(profile)]
    found.sort(
        key=lambda p: (not SUBJECT_NAME.fullmatch(p.name), p.is_numeric, p.n_distinct, p.name)
    )
    return [profile.name for profile in found[:MAX_TRIED]]


def _times(guessed: Profiles, schema: Schema) -> Iterator[list[str]]:
    usable = [name for name, p in sorted(guessed.items()) if p.n_distinct > 1 and not p.has_gaps]
    dates = [name for name in usable if schema.columns[name].role is Role.DATE]
    named = [name for name in usable if _TIME_NAME.fullmatch(name)]
    numbered = [name for name in named if guessed[name].has_digits and _is_step(guessed[name])]
    calendars = [name for name in usable if _is_calendar(guessed[name])]
    parts = largest_first([name for name in named if part_of_date(name) and name not in dates])
    if len(parts) > 1:
        yield from (parts[:k] for k in range(len(parts), 1, -1))
    yield from ([date, name] for date in dates for name in named if part_of_date(name) == "hour")
    yield from ([name] for name in dict.fromkeys([*dates, *numbered, *calendars]))


def _is_step(profile: Profile) -> bool:
    """Labels such as `week 3` count their steps too."""
    return profile.is_numeric or all(map(COUNTED_STEP.fullmatch, profile.labels))


def _is_calendar(profile: Profile) -> bool:
    if not profile.is_whole or profile.n_distinct < MIN_STEPS:
        return False
    numbers = np.unique(profile.numbers)
    is_in_range = any(low <= numbers[0] and numbers[-1] <= high for low, high in _CALENDARS)
    return is_in_range and len(np.unique(np.diff(numbers))) <= 2


def _unread_time(guessed: Profiles, schema: Schema) -> dict[str, Reading]:
    """Lags follow the rows only if no column may say that they are in another order."""
    for name, profile in guessed.items():
        reading = schema.columns[name]
        is_named = _TIME_NAME.fullmatch(name) and part_of_date(name) in (None, "year", "week")
        is_duration = profile.is_numeric and profile.is_mostly_unique and not profile.is_whole
        if reading.role is Role.DATE or (is_named and not is_duration and profile.n_distinct > 2):
            doubt = f"{name!r} may be the time, but does not put the rows in steps."
            ways = [
                Remedy("take it as the time", "time", name),
                Remedy("name the subjects", "subject"),
            ]
            return {
                name: reading.in_doubt(
                    doubt, *ways, Remedy("go by the rows' order", "drop", [name])
                )
            }
    return {}
