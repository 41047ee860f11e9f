"""`Schema`: what each column of a table is, and whether the user said so or we guessed it."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from bnscore.core.errors import Remedy
from bnscore.core.names import loosely


class Role(enum.StrEnum):
    """The first five are the kinds of variable, and the last four are left out."""

    LABEL = "label"
    ORDERED = "ordered"
    COUNT = "count"
    MEASUREMENT = "measurement"
    EVENT_TIME = "time to event"
    STATUS = "status"  # of such a time
    WEIGHTS = "weights"
    INTERVENTIONS = "interventions"
    SUBJECT = "subject"
    TIME = "time"
    DATE = "date"
    IDENTIFIER = "identifier"
    CONSTANT = "constant"
    COPY = "copy"


NUMERIC = (Role.COUNT, Role.MEASUREMENT)
VARIABLES = (Role.LABEL, Role.ORDERED, *NUMERIC, Role.EVENT_TIME)
LEFT_OUT = (Role.DATE, Role.IDENTIFIER, Role.CONSTANT, Role.COPY)


class Reading(NamedTuple):
    """How one column is read."""

    role: Role
    reason: str = ""  # for a guess; what the user declares needs none
    order: tuple[object, ...] = ()  # of an ordinal column, unless that is by number or its type's
    is_logged: bool = False
    is_cut: bool = False
    is_differenced: bool = False
    kind: Role = Role.LABEL  # what a column that is set aside would be as a variable
    original: str = ""  # of a copy
    status: str = ""  # of a time to an event, or of what looks like one. `order` has its labels
    change: str = ""  # how its cells are read, where that is not as they stand
    doubt: str = ""  # what only the user can settle
    readings: tuple[Remedy, ...] = ()  # if there are any, no run goes on before one is chosen

    @property
    def is_guessed(self) -> bool:
        return bool(self.reason)

    def set_aside(self, role: Role, reason: str) -> Reading:
        kind = self.role if self.role in VARIABLES else self.kind
        return Reading(role, reason, self.order, kind=kind)

    def as_copy_of(self, name: str) -> Reading:
        return self.set_aside(Role.COPY, f"it says the same as {name!r}")._replace(original=name)

    def in_doubt(self, doubt: str, *readings: Remedy) -> Reading:
        return self._replace(doubt=doubt, readings=readings)

    def as_kind(self, kind: Role) -> Reading:
        return self._replace(role=kind, is_logged=self.is_logged and kind is Role.MEASUREMENT)


@dataclass(frozen=True)
class Schema:
    """Each method that revises it changes only guesses."""

    columns: Mapping[str, Reading]
    logs_the_skewed: bool = False  # log="auto"

    def named(self, *roles: Role) -> list[str]:
        return [name for name, reading in self.columns.items() if reading.role in roles]

    def the(self, role: Role) -> str | None:
        """The column with a role that only one can have."""
        return next(iter(self.named(role)), None)

    def where(self, holds: Callable[[Reading], object]) -> list[str]:
        return [name for name, reading in self.columns.items() if holds(reading)]

    def updated(self, columns: Mapping[str, Reading]) -> Schema:
        return replace(self, columns={**self.columns, **columns})

    def revised(self, revise: Callable[[str, Reading], Reading]) -> Schema:
        columns = {n: revise(n, r) if r.is_guessed else r for n, r in self.columns.items()}
        return replace(self, columns=columns)

    def restoring(self, names: Iterable[str]) -> Schema:
        """These columns are variables, whatever was guessed. Times that go together go together."""
        if not any(r.is_guessed and r.role not in VARIABLES for r in self.columns.values()):
            return self
        wanted = set(map(loosely, names))
        named = {name for name in self.columns if loosely(name) in wanted}
        if named.intersection(self.named(Role.TIME, Role.SUBJECT)):
            named.update(self.named(Role.TIME))  # without its subject, a panel's times repeat
        # A copy that is named takes its original's place.
        copies = {self.columns[name].original: name for name in sorted(named, reverse=True)}

        def restored(name: str, reading: Reading) -> Reading:
            if name in named:
                return reading if reading.role in VARIABLES else reading.as_kind(reading.kind)
            return reading.as_copy_of(copies[name]) if name in copies else reading

        return self.revised(restored)

    def with_kinds(self, kinds: Mapping[str, Role]) -> Schema:
        return self.revised(lambda name, r: r.as_kind(kinds[name]) if name in kinds else r)
