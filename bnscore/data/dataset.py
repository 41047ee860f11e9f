"""`Dataset`: a table, checked and encoded once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias, get_args

import numpy as np
import pandas as pd

from bnscore.choices import Settled
from bnscore.data import doubts
from bnscore.data.encoded import Encoded
from bnscore.data.family import Family
from bnscore.data.weights import doubt_fractions, read_weights
from bnscore.errors import BnscoreError, check_choice, counted, listing, option
from bnscore.files import PathLike
from bnscore.journal import keeping_journal, record
from bnscore.names import as_names, match_name, match_names, naturally
from bnscore.reading.frame import SourcedFrame
from bnscore.reading.label_doubts import doubt_labels
from bnscore.reading.labels import column_of
from bnscore.reading.read import as_sourced

MOST_VARIABLES = 5_000
MOST_STATES = 65_535


class Dataset:
    """Discrete data, ready to count. Make one to use a table many times, or to give it weights.

    Args:
        table: a DataFrame or the path of a file. A categorical's declared categories are its
            states, whether they occur or not.
        weights: the name of a column that says how often each row was seen; fractions will do.
        missing: what a missing cell brings: an `"error"`, `"drop"` for its row, or a `"state"`.
    """

    def __init__(
        self,
        table: pd.DataFrame | PathLike,
        *,
        weights: str | None = None,
        missing: Settled = "error",
    ) -> None:
        check_choice("missing", missing, get_args(Settled))
        with keeping_journal() as self.journal:
            self.encoded = _encode(as_sourced(table), weights, missing)
            record({"weights": weights, "cuts": self.encoded.cuts or None})

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables' names, sorted."""
        return self.encoded.names

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        """The states of each variable."""
        return dict(zip(self.encoded.names, self.encoded.states, strict=True))

    @property
    def n_samples(self) -> float:
        """The number of rows, or the sum of their weights."""
        return self.encoded.n_samples

    def family(self, child: str, parents: Iterable[str] = ()) -> Family:
        """The counts of `child` given `parents`."""
        index = self.encoded.index
        child = match_name(child, index, "The family names")
        matched = set(match_names(as_names(parents), index, "The family names").values())
        if child in matched:
            raise BnscoreError(f"{child!r} cannot be its own parent.")
        return self.encoded.family(index[child], sorted(index[name] for name in matched))

    def __repr__(self) -> str:
        rows, variables = counted(self.n_samples, "row"), counted(len(self.variables), "variable")
        return f"Dataset of {rows} and {variables}: {listing(naturally(self.variables))}"


DataLike: TypeAlias = Dataset | pd.DataFrame | PathLike


def encode(data: DataLike) -> Encoded:
    """The codes behind any `data` argument."""
    dataset = data if isinstance(data, Dataset) else Dataset(data)
    record(*dataset.journal)
    return dataset.encoded


def _encode(table: SourcedFrame, weights: str | None, missing: Settled) -> Encoded:
    if weights is not None:
        weights = match_name(weights, table.names, "weights names")
        if missing == "drop":
            table = table.settle_missing(missing)
        table = table.keep_rows(read_weights(table, weights) > 0)
    names = sorted(name for name in table.names if name != weights)
    doubts.doubt_index(table)
    _check_shape(table, len(names))
    columns = {name: column_of(values) for name, values in table.frame.items() if name != weights}
    if any(column.codes.min() < 0 for column in columns.values()):
        kept = {} if weights is None else {weights: table.frame[weights]}
        table = table.with_columns(
            {n: c.to_categorical() for n, c in columns.items()} | kept
        ).settle_missing(missing)
        columns = {name: column_of(table.frame[name]) for name in names}

    states = {name: tuple(columns[name].labels) for name in names}
    codes = np.empty((len(names), len(table.frame)), np.uint16)
    for row, name in zip(codes, names, strict=True):
        if len(states[name]) > MOST_STATES:
            raise BnscoreError(
                f"{name!r} has {len(states[name]):,} states; the limit is {MOST_STATES:,}. Leave "
                f"it out with {option('drop', [name])}, or cut it with discretize() (--discretize)."
            )
        row[:] = columns[name].codes
    codes.flags.writeable = False
    row_weights = None if weights is None else read_weights(table, weights)
    if weights is not None and row_weights is not None:
        doubt_fractions(row_weights, weights)
    encoded = Encoded(tuple(names), tuple(states.values()), codes, row_weights, table.cuts)

    n_observed = max(encoded.n_samples, len(table.frame))
    doubt_labels(states, table.source, n_observed, table.vetted)
    counts = doubts.doubt_counts(encoded, table.source) if weights is None else []
    others = {name: labels for name, labels in states.items() if name not in counts}
    doubts.doubt_numbers(others, table.source, n_observed)
    doubts.doubt_unused_states(encoded)
    return encoded


def _check_shape(table: SourcedFrame, n_variables: int) -> None:
    if n_variables == 0 or len(table.frame) == 0:
        raise BnscoreError(
            f"There are no {'rows' if n_variables else 'variables'} in {table.source}."
        )
    if n_variables > MOST_VARIABLES:
        raise BnscoreError(
            f"There are {n_variables:,} variables in {table.source}; the limit is "
            f"{MOST_VARIABLES:,}. Choose some with {option('columns')}."
        )
