"""`describe` and its result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import BnscoreError
from bnscore.core.files import PathLike
from bnscore.core.names import naturally
from bnscore.core.phrases import as_flags, counted, listing
from bnscore.core.provenance import with_provenance
from bnscore.data.cluster.partitions import are_partitions
from bnscore.dataset import Dataset
from bnscore.schema.column_guess import LEFT_OUT, Guess, Role
from bnscore.schema.missing_labels import MissingLabels
from bnscore.schema.row_guesses import on_likeness, on_time, time_order, with_roles_of_rows
from bnscore.tables.column import Column
from bnscore.tables.labels import columns_of
from bnscore.tables.read_csv import as_sourced
from bnscore.tables.sourced_frame import SourcedFrame

MAX_LISTED = 5  # states
MODEL_OPTIONS = {"model": "auto", "score": "evidence"}


@dataclass(frozen=True, eq=False, repr=False)
class Description(Displayed):
    """What each column of a table seems to be, and the options that follow."""

    _table: SourcedFrame  # with its missing cells emptied
    _guesses: Mapping[str, Guess]
    _missing: MissingLabels

    def _named(self, *roles: Role) -> list[str]:
        return [name for name, guess in self._guesses.items() if guess.role in roles]

    @property
    def read_options(self) -> dict[str, Any]:
        """The keywords of `read_csv` that it suggests."""
        options = {"na": self._missing.safe, "drop": self._named(*LEFT_OUT), "missing": "keep"}
        return {name: value for name, value in options.items() if value}

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of `Dataset` that it suggests."""
        guesses = self._guesses
        options = {
            "missing": "keep",
            "weights": next(iter(self._named(Role.WEIGHTS)), None),
            "subject": next(iter(self._named(Role.SUBJECT)), None),
            "time": time_order(self._named(Role.TIME)),
            "continuous": self._named(Role.MEASUREMENT),
            "log": [name for name in self._named(Role.MEASUREMENT) if guesses[name].is_skewed],
            "counts": self._named(Role.COUNT),
            "ordered": {name: list(guesses[name].order) for name in self._named(Role.ORDERED)},
        }
        return {name: value for name, value in options.items() if value}

    @property
    def doubts(self) -> list[str]:
        """What needs the user's knowledge, and so is only mentioned."""
        return [*self.doubts_on_cells, *on_time(self._guesses), *on_likeness(self._guesses)]

    @property
    def doubts_on_cells(self) -> list[str]:
        return [*self._missing.doubts, *(g.doubt for g in self._guesses.values() if g.doubt)]

    @property
    def doubts_on_time(self) -> list[str]:
        return on_time(self._guesses)

    @cached_property
    def dataset(self) -> Dataset:
        """The table under those options. Counts need `model="auto"`, and it suits the rest too."""
        return Dataset(self._table.select(drop=self._named(*LEFT_OUT)), **self.options)

    @cached_property
    def _rows(self) -> list[tuple[str, str, int, str]]:
        pairs = zip(self._guesses.values(), columns_of(self._table.frame), strict=True)
        return [
            (
                guess.role.value,
                _values_of(guess, column),
                int(np.sum(column.codes < 0)),
                _reason(guess),
            )
            for guess, column in pairs
        ]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each column: its `kind`, its `values`, its `gaps`, and the `reason`."""
        index = pd.Index(list(self._guesses), name="column")
        return pd.DataFrame(self._rows, index, ["kind", "values", "gaps", "reason"])

    def summary(self) -> Summary:
        table = self._table
        rows = counted(len(table.frame), "row")
        finding = []
        if self._missing.safe:
            finding.append(f"A cell with {listing(self._missing.safe)} is taken as missing.")
        flags = as_flags(self.read_options | self.options | MODEL_OPTIONS)
        return Summary(
            title=f"{table.source}: {rows} of {counted(len(table.names), 'column')}",
            finding=finding,
            tables=[TextTable.of_frame("", self.table)],
            notes=[
                *self.doubts,
                f"--auto on any command takes these guesses, as {flags}",
                "To change some, write them to a file with -o study.toml, and give that in place "
                "of the table.",
            ],
        )


def _reason(guess: Guess) -> str:
    return f"{guess.reason}: left out" if guess.role in LEFT_OUT else guess.reason


def _values_of(guess: Guess, column: Column) -> str:
    if guess.numbers is not None and guess.role is not Role.ORDERED:
        return f"{np.nanmin(guess.numbers):g} to {np.nanmax(guess.numbers):g}"
    states = [state[:20] for state in guess.order or naturally(column.labels)]
    separator = " < " if guess.role is Role.ORDERED else ", "
    if len(states) <= MAX_LISTED:
        return separator.join(states)
    return f"{separator.join([*states[:2], '…', states[-1]])} ({len(states):,})"


@with_provenance
def describe(table: pd.DataFrame | PathLike | SourcedFrame) -> Description:
    """Say what each column seems to be, and why, and suggest the options for a sound model.

    For a file that needs options to be read at all, give what `read_csv` makes of it, with
    `missing="keep"`.

    >>> describe(bn.load_dataset("titanic")).options
    {'missing': 'keep', 'weights': 'Freq'}
    """
    if are_partitions(table):
        raise BnscoreError("describe and --auto take one file or DataFrame, and not partitions.")
    sourced = as_sourced(table)
    as_read = dict(zip(sourced.names, columns_of(sourced.frame), strict=True))
    missing = MissingLabels.of(as_read)
    columns = {name: _without(column, missing.safe) for name, column in as_read.items()}
    changed = {n: c.to_categorical() for n, c in columns.items() if c.labels != as_read[n].labels}
    emptied = sourced.with_columns(dict(sourced.frame.items()) | changed)
    guesses = {name: Guess.of(emptied, name, column) for name, column in columns.items()}
    return Description(emptied, with_roles_of_rows(emptied, columns, guesses), missing)


def _without(column: Column, missing: list[str]) -> Column:
    return column.relabelled(None if label in missing else label for label in column.labels)
