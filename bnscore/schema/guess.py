"""The one guesser: a reading for every column that the user has not declared."""

from __future__ import annotations

from collections.abc import Iterable

from bnscore.core.errors import BnscoreError, Remedy, notify, warn, with_remedies
from bnscore.core.names import loosely
from bnscore.core.phrases import listing
from bnscore.schema.copies import copies_among
from bnscore.schema.events import with_likely_events
from bnscore.schema.kinds import IDENTIFIER_NAME, guess_kind
from bnscore.schema.profile import MIN_ROWS, Profile, Profiles
from bnscore.schema.roles import are_subjects, with_roles_of_rows
from bnscore.schema.schema import LEFT_OUT, VARIABLES, Reading, Role, Schema
from bnscore.tables.sourced_frame import SourcedFrame

MAX_NOTICES = 6
_ROLES_OF_ROWS = {
    Role.WEIGHTS: "frequency weights",
    Role.SUBJECT: "the subject",
    Role.TIME: "the time",
    Role.INTERVENTIONS: "the interventions",
}


def guess_schema(
    profiles: Profiles, declared: Schema, table: SourcedFrame | None, *, has_lags: bool = False
) -> Schema:
    """Without the `table` itself, as on a cluster, the rows are taken as independent."""
    undeclared = (profile for name, profile in profiles.items() if name not in declared.columns)
    guesses = {profile.name: guess_kind(profile) for profile in undeclared}
    schema = declared.updated(guesses)
    if table is None:
        return schema
    is_series = has_lags or bool(declared.where(lambda reading: reading.is_differenced))
    schema = with_roles_of_rows(table, profiles, schema, is_series=is_series)
    copies = copies_among(profiles, schema)
    schema = schema.updated({n: schema.columns[n].as_copy_of(copies[n]) for n in copies})
    if schema.named(*VARIABLES):
        return with_likely_events(profiles, schema)
    if names := schema.named(Role.IDENTIFIER):
        doubt = f"no column is a variable: {listing(names)} has a value for nearly every row."
        as_states = Remedy("take those as states", "categorical", names)
        return schema.updated({names[0]: schema.columns[names[0]].in_doubt(doubt, as_states)})
    return schema.restoring(schema.named(*LEFT_OUT))  # constants are still the user's table


def rest_as_labels(profiles: Profiles, declared: Schema) -> Schema:
    """With no guessing."""
    rest = {name: Reading(Role.LABEL) for name in profiles if name not in declared.columns}
    return declared.updated(rest)


def notify_of_guesses(schema: Schema, source: str) -> None:
    """Of the columns that are left out or changed. A result itself lists the others' kinds.

    Where the answer depends on a reading that is unclear, this stops.
    """
    guesses = {name: reading for name, reading in schema.columns.items() if reading.is_guessed}
    for reading in guesses.values():
        if reading.readings:
            raise BnscoreError(f"{source}: {reading.doubt}", *reading.readings)
    alike: dict[tuple[str, str], list[str]] = {}
    for name, reading in guesses.items():
        if reading.role in LEFT_OUT:
            alike.setdefault(("left out", f": {reading.reason}"), []).append(name)
        elif reading.role not in VARIABLES:
            role = _ROLES_OF_ROWS[reading.role]
            alike.setdefault(("took", f" as {role}: {reading.reason}"), []).append(name)
        elif reading.change:
            alike.setdefault(("read", f" {reading.change}"), []).append(name)
    for (verb, rest), names in list(alike.items())[:MAX_NOTICES]:
        notify(f"{source}: {verb} {listing(names)}{rest}.")
    if others := [name for names in list(alike.values())[MAX_NOTICES:] for name in names]:
        notify(f"{source}: left out or changed {listing(others)} too; describe says why.")
    for doubt in [reading.doubt for reading in guesses.values() if reading.doubt][:MAX_NOTICES]:
        warn(f"{source}: {doubt}")


def warn_of_identifiers(variables: Iterable[Profile], source: str) -> None:
    """With no guessing: of the columns that would have been left out."""
    names = [
        p.name
        for p in variables
        if p.n_distinct >= 0.9 * MIN_ROWS
        and (guess_kind(p).role in (Role.IDENTIFIER, Role.DATE) or are_subjects(p))
    ]
    if names:
        problem = f"{source}: {listing(names)} may name the rows or subjects, as identifiers do."
        warn(with_remedies(problem, Remedy("leave that out", "drop", names)))


def without_identifiers(inputs: SourcedFrame, declared: Iterable[str]) -> SourcedFrame:
    """A regression's inputs, less those that can be none. With no guessing, they are warned of."""
    kept = set(map(loosely, declared))
    profiles = [p for name, p in Profile.of_table(inputs).items() if loosely(name) not in kept]
    named = [profile for profile in profiles if IDENTIFIER_NAME.fullmatch(profile.name)]
    if not inputs.is_auto:
        warn_of_identifiers(named, inputs.source)
        return inputs
    guesses = {p.name: guess_kind(p) for p in profiles if p in named or not p.is_numeric}
    left_out = Schema({name: r for name, r in guesses.items() if r.role in LEFT_OUT})
    if len(left_out.columns) == len(inputs.names):
        return inputs
    notify_of_guesses(left_out, inputs.source)
    return inputs.select(drop=left_out.columns)
