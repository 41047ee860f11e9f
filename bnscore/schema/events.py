"""A time to an event and its status: which label is the event, and which columns look like such."""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Mapping
from typing import TypeAlias

from bnscore.core.errors import BnscoreError, Remedy
from bnscore.core.names import match_name, naturally
from bnscore.core.phrases import listing, option, shorten
from bnscore.schema.profile import MAX_LEVELS, Profile, Profiles
from bnscore.schema.schema import NUMERIC, Reading, Role, Schema
from bnscore.tables.labels import codes_among, label_of

# Each time with its status: a column's name, or "status=2" to say which label is the event.
Events: TypeAlias = Mapping[str, str]

_YES = re.compile("1|y|yes|t|true", re.IGNORECASE)
_NO = re.compile(r"0|n|no|f|false|\(blank\)", re.IGNORECASE)
_HAPPENED = re.compile(
    r"(\d:)?(dead|died|deaths?|deceased|events?|fail(ed|ure)?|relapsed?|recurred|recurrence"
    r"|progress(ed|ion)|churned)",
    re.IGNORECASE,
)
_NOT_YET = re.compile(r"(\d:)?(alive|living|censored|survived|no event|none)", re.IGNORECASE)
# A yes in such a column may mean either: the `cens` of one famous table is 1 for an event.
_UNCLEAR_NAME = re.compile("cens|alive|living|surviv", re.IGNORECASE)
_STATUS_NAME = re.compile(
    r"status|event|cens|death|dead|died|relapse|recur|fail|churn|arrest|^(f?stat|delta)$",
    re.IGNORECASE,
)
_DURATION_NAME = re.compile(
    r"time|duration|surv|follow|tenure|(^|[ _.])(days?|weeks?|months?|years|t|os|pfs)($|[ _.])",
    re.IGNORECASE,
)
MAX_OUTCOMES = 4  # of a status that is guessed


def declared_events(profiles: Profiles, events: Events | None) -> dict[str, Reading]:
    """The reading of each time, and of each status."""
    if events and not isinstance(events, Mapping):
        example = option("events", {"days": "died"})
        raise BnscoreError(f"events maps each time to its status, as in {example}.")
    readings = {}
    for typed, text in (events or {}).items():
        time = match_name(typed, profiles, "events names")
        name, _, label = (text, "", "") if text in profiles else str(text).partition("=")
        status = profiles[match_name(name.strip(), profiles, "events names")]
        if status.name == time:
            raise BnscoreError(f"{time!r} cannot be its own status.")
        labels = _event_last(status, label.strip(), time)
        readings[time] = Reading(Role.EVENT_TIME, order=labels, status=status.name)
        readings[status.name] = Reading(Role.STATUS)
    return readings


def _event_last(status: Profile, typed: str, time: str) -> tuple[str, ...]:
    labels = naturally(status.labels)
    if len(labels) > MAX_LEVELS:
        raise BnscoreError(
            f"{status.name!r} has {len(labels):,} values, so it is no status. {option('events')} "
            "takes the time first, and then the column that says whether the event was seen."
        )
    if typed:
        (code,) = codes_among([label_of(typed)], labels, -1)
        if code < 0:
            raise BnscoreError(
                f"No row has the event: {status.name!r} holds {listing(labels)}, and never "
                f"{shorten(typed)}."
            )
        event = labels[code]
    elif all(_NO.fullmatch(s) or _NOT_YET.fullmatch(s) for s in labels):
        raise BnscoreError(
            f"No row has the event: {status.name!r} holds only {listing(labels)}. So nothing tells "
            f"what {time!r} depends on."
        )
    elif not (event := _evident_event(status)):
        raise BnscoreError(
            f"Which of {listing(labels)} in {status.name!r} is the event? The others will count as "
            "censored.",
            *(Remedy(f"take {s!r}", "events", {time: f"{status.name}={s}"}) for s in labels[::-1]),
        )
    return (*([label for label in labels if label != event] or ["censored"]), event)


def _evident_event(status: Profile) -> str:
    """The one label that says so, if all the others say the opposite."""
    pairs = [(_HAPPENED, _NOT_YET), (_HAPPENED, _NO)]
    pairs += [] if _UNCLEAR_NAME.search(status.name) else [(_YES, _NO)]
    for happened, not_yet in pairs:
        rest = [label for label in status.labels if not not_yet.fullmatch(label)]
        if len(rest) == 1 and happened.fullmatch(rest[0]):
            return rest[0]
    return ""


def with_likely_events(profiles: Profiles, schema: Schema) -> Schema:
    """Only the user knows whether times were censored, so this just points the pairs out."""
    guessed = {n: r for n, r in schema.columns.items() if r.is_guessed and not r.doubt}
    statuses = [name for name in sorted(guessed) if _may_be_status(profiles[name])]
    times = [n for n in sorted(guessed) if guessed[n].role in NUMERIC and _may_be_time(profiles[n])]
    pairs = [(time, status) for time in times for status in statuses]
    found: dict[str, Reading] = {}
    for time, status in sorted(pairs, key=_unlikeness):
        if time not in found and status not in (reading.status for reading in found.values()):
            labels = () if _evident_event(profiles[status]) else naturally(profiles[status].labels)
            paired = guessed[time]._replace(status=status, order=tuple(labels[::-1]))
            doubt = str(as_event_or_not(time, paired))
            found[time] = paired.in_doubt(doubt)
    return schema.updated(found)


def as_event_or_not(time: str, reading: Reading) -> BnscoreError:
    """The doubt about a likely time, and the option for each reading.

    The reading's `order` holds the labels that may be the event, unless that is evident.
    """
    status = reading.status
    ways = [
        Remedy(f"take {s!r} as the event", "events", {time: f"{status}={s}"}) for s in reading.order
    ]
    ways = ways or [Remedy("allow for that", "events", {time: status})]
    doubt = f"{time!r} looks like a time that is censored where {status!r} shows no event."
    return BnscoreError(doubt, *ways, Remedy("take it as it stands", "continuous", [time]))


def _may_be_status(profile: Profile) -> bool:
    if not 1 < profile.n_distinct <= MAX_OUTCOMES:
        return False
    labels = profile.labels
    are_codes = all(s in ("2", "3") or _YES.fullmatch(s) or _NO.fullmatch(s) for s in labels)
    are_words = any(map(_HAPPENED.fullmatch, labels))
    return are_words or (are_codes and bool(_STATUS_NAME.search(profile.name)))


def _may_be_time(profile: Profile) -> bool:
    return bool(_DURATION_NAME.search(profile.name)) and not (profile.numbers < 0).any()


def _unlikeness(pair: tuple[str, str]) -> tuple[int, bool]:
    """Names that begin alike go together, as `dtime` and `death` do."""
    time, status = (name.lower() for name in pair)
    alike = itertools.takewhile(bool, map(operator.eq, time, status))
    return -sum(alike), "time" not in time
