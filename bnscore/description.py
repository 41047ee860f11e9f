"""`describe` and its result."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import with_remedies
from bnscore.core.files import PathLike
from bnscore.core.names import naturally
from bnscore.core.phrases import counted, plain_number
from bnscore.core.provenance import recording_provenance, with_provenance
from bnscore.data.variable import IN_WORDS
from bnscore.dataset import Dataset
from bnscore.schema.guess import guess_schema
from bnscore.schema.mending import mended_and_profiled
from bnscore.schema.profile import Profile, Profiles
from bnscore.schema.schema import LEFT_OUT, Reading, Role, Schema
from bnscore.tables.read_table import as_sourced
from bnscore.tables.sourced_frame import SourcedFrame

MAX_LISTED = 5  # states


@dataclass(frozen=True, eq=False, repr=False)
class Description(Displayed):
    """What each column of a table seems to be, and the options that say so."""

    _table: SourcedFrame  # with its cells mended
    _profiles: Profiles
    _schema: Schema
    _mends: list[str]

    @property
    def read_options(self) -> dict[str, Any]:
        """The keywords of `read_csv` that it suggests."""
        na = {name: list(labels) for name, labels in self._table.emptied.items()}
        options = {"na": na, "drop": self._named(*LEFT_OUT), "missing": "keep"}
        return {name: value for name, value in options.items() if value}

    def _named(self, *roles: Role) -> list[str]:
        """Without those in doubt: a study must not settle that in the user's place."""
        readings = ((name, self._schema.columns[name]) for name in self._profiles)
        return [name for name, r in readings if r.role in roles and not (r.readings or r.status)]

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of `Dataset` that it suggests."""
        schema = self._schema
        options = {
            "missing": "keep",
            "weights": schema.the(Role.WEIGHTS),
            "subject": schema.the(Role.SUBJECT),
            "interventions": schema.the(Role.INTERVENTIONS),
            "time": schema.named(Role.TIME),
            "categorical": [
                n
                for n in self._named(Role.LABEL)
                if self._profiles[n].n_distinct > 2 and self._profiles[n].is_numeric
            ],
            "continuous": self._named(Role.MEASUREMENT),
            "counts": self._named(Role.COUNT),
            "ordered": {n: list(schema.columns[n].order) for n in self._named(Role.ORDERED)},
        }
        return {name: value for name, value in options.items() if value}

    @property
    def doubts(self) -> list[str]:
        """What only the user can settle. A run stops at those that come with options."""
        readings = self._schema.columns.values()
        return [
            with_remedies(r.doubt[0].upper() + r.doubt[1:], *r.readings)
            for r in readings
            if r.doubt
        ]

    @cached_property
    def dataset(self) -> Dataset:
        """The table under those guesses."""
        return Dataset(self._table)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each column: its `kind`, its `values`, its `gaps`, and the `reason`."""
        rows = []
        for name, profile in self._profiles.items():
            reading = self._schema.columns[name]
            reason = f"{reading.reason}: left out" if reading.role in LEFT_OUT else reading.reason
            reason = f"read {reading.change}" if reading.change else reason
            gaps = len(self._table.frame) - profile.n_shown
            rows.append((reading.role.value, _values_of(reading, profile), gaps, reason))
        index = pd.Index(list(self._profiles), name="column")
        return pd.DataFrame(rows, index, ["kind", "values", "gaps", "reason"])

    def summary(self) -> Summary:
        table = self._table
        rows = counted(len(table.frame), "row")
        in_words = self.table.replace({"kind": IN_WORDS})
        return Summary(
            title=f"{table.source}: {rows} of {counted(len(table.names), 'column')}",
            finding=self._mends,
            tables=[TextTable.of_frame("", in_words.rename(columns={"gaps": "missing"}))],
            notes=[
                *self.doubts,
                "Every command takes these guesses. To change some, write them to a file with "
                "-o study.toml, and give that in place of the table.",
            ],
        )


def _values_of(reading: Reading, profile: Profile) -> str:
    is_discrete = reading.role in (Role.LABEL, Role.ORDERED, Role.CONSTANT)
    if not is_discrete and profile.is_numeric:
        return " to ".join(plain_number(end(profile.numbers)) for end in (np.nanmin, np.nanmax))
    states = [str(state)[:20] for state in reading.order or naturally(profile.labels)]
    separator = " < " if reading.role is Role.ORDERED else ", "
    if len(states) <= MAX_LISTED:
        return separator.join(states)
    return f"{separator.join([*states[:2], '…', states[-1]])} ({len(states):,})"


@with_provenance
def describe(table: pd.DataFrame | PathLike | SourcedFrame) -> Description:
    """Say what each column is taken for by default, and why.

    For a file that needs options to be read at all, give what `read_csv` makes of it.

    >>> describe(bn.load_dataset("titanic")).options
    {'missing': 'keep', 'weights': 'Freq'}
    """
    sourced = replace(as_sourced(table), is_auto=True, vetted=())
    with recording_provenance(quietly=True) as mending:
        sourced, profiles = mended_and_profiled(sourced)
    notes = [note.removeprefix(f"{sourced.source}: ") for note in mending.warnings]
    mends = [note[0].upper() + note[1:] for note in notes]
    return Description(sourced, profiles, guess_schema(profiles, Schema({}), sourced), mends)
