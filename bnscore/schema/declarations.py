"""What the user says of the columns, in keywords, flags or a study file. It overrides any guess."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any, TypeAlias

from bnscore.core.errors import BnscoreError, notify
from bnscore.core.names import as_names, match_names
from bnscore.core.phrases import listing, option, shorten
from bnscore.schema.events import declared_events
from bnscore.schema.profile import MAX_LEVELS, Profile, Profiles
from bnscore.schema.roles import are_subjects
from bnscore.schema.schema import Reading, Role, Schema

# Columns, or each column with its states from the lowest up. No states leave the order to the data.
Orders: TypeAlias = str | Iterable[str] | Mapping[str, Iterable[object] | None]

_READINGS = {
    "weights": Reading(Role.WEIGHTS),
    "interventions": Reading(Role.INTERVENTIONS),
    "subject": Reading(Role.SUBJECT),
    "time": Reading(Role.TIME),
    "events": Reading(Role.EVENT_TIME),
    "counts": Reading(Role.COUNT),
    "categorical": Reading(Role.LABEL),
    "ordered": Reading(Role.ORDERED),
    "continuous": Reading(Role.MEASUREMENT),
    "log": Reading(Role.MEASUREMENT, is_logged=True),
    "difference": Reading(Role.MEASUREMENT, is_differenced=True),
    "discretize": Reading(Role.LABEL, is_cut=True),
}
# The options that may name the same column.
COMPATIBLE = ({"continuous", "log", "difference"}, {"discretize", "ordered"})
MANY_STATES = 20
_TAKE_AUTO = ("discretize", "continuous", "log")


def declared_schema(
    profiles: Profiles, options: Mapping[str, Any], source: str, binned: Collection[str] = ()
) -> Schema:
    """Of just the columns that some option names. `binned` are those that came cut."""
    of_events = declared_events(profiles, options.get("events"))
    given = {key: as_names(value) for key, value in options.items() if value is not None}
    given["events"] = list(of_events)
    autos = [key for key in _TAKE_AUTO if "auto" in given.get(key, ()) and "auto" not in profiles]
    uses: dict[str, list[str]] = {name: ["discretize"] for name in binned if name in profiles}
    for key, typed in given.items():
        named = [name for name in typed if name != "auto" or key not in autos]
        for name in dict.fromkeys(match_names(named, profiles, f"{key} names").values()):
            uses.setdefault(name, []).append(key)
    if "discretize" in autos:
        uses |= {n: ["discretize"] for n, p in profiles.items() if n not in uses and is_to_cut(p)}
    if "continuous" in autos:
        free = (p for name, p in profiles.items() if set(uses.get(name, ())) <= COMPATIBLE[0])
        for name in _continuous_among(free, source):
            uses.setdefault(name, []).append("continuous")
    columns = {name: _reading(name, keys) for name, keys in uses.items()} | of_events
    columns |= {name: columns[name]._replace(is_cut=False) for name in binned if name in profiles}
    if isinstance(orders := options.get("ordered"), Mapping):
        for typed_name, name in match_names(map(str, orders), profiles, "ordered names").items():
            states = {str(key): value for key, value in orders.items()}[typed_name]
            columns[name] = columns[name]._replace(order=_listed(name, states))
    return Schema(columns, logs_the_skewed="log" in autos)


def _reading(name: str, keys: list[str]) -> Reading:
    if len(set(keys)) > 1 and not any(together.issuperset(keys) for together in COMPATIBLE):
        uses = " and ".join(map(option, dict.fromkeys(keys)))
        raise BnscoreError(f"{name!r} cannot be in both {uses}. Give it one use.")
    readings = [_READINGS[key] for key in keys]
    return Reading(
        Role.ORDERED if "ordered" in keys else readings[0].role,
        is_logged=any(reading.is_logged for reading in readings),
        is_cut=any(reading.is_cut for reading in readings),
        is_differenced=any(reading.is_differenced for reading in readings),
    )


def is_to_cut(profile: Profile) -> bool:
    """What `discretize="auto"` takes: numbers that have too many values to be states."""
    is_many = profile.n_distinct > MANY_STATES or profile.is_mostly_unique
    is_amount = profile.is_numeric and not profile.is_named_as_code
    return is_many and is_amount and not profile.is_serial and not are_subjects(profile)


def _continuous_among(profiles: Iterable[Profile], source: str) -> list[str]:
    names = [profile.name for profile in profiles if profile.has_many_numbers]
    none = f"no column as continuous: none has more than {MAX_LEVELS} different numbers"
    notify(f"{source}: took {f'{listing(names, 20)} as continuous' if names else none}.")
    return names


def _listed(name: str, states: Iterable[object] | None) -> tuple[object, ...]:
    if states is None:
        return ()
    if isinstance(states, str | Set | Mapping) or not isinstance(states, Iterable):
        raise BnscoreError(
            f"The order of {name!r} must be a list of its states, from the lowest up, not "
            f"{shorten(states)}."
        )
    return tuple(states)
