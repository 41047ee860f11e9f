"""From a table of labels to its codes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnscore.choices import Missing
from bnscore.data.encoded import Encoded, code_type_for
from bnscore.data.weights import doubt_fractions, read_weights
from bnscore.errors import BnscoreError, check_integer, listing, option
from bnscore.names import loosely, match_name
from bnscore.reading.column import Column
from bnscore.reading.frame import SourcedFrame
from bnscore.reading.labels import columns_of

MOST_VARIABLES = 5_000
MOST_STATES = 65_535
MOST_HIDDEN_STATES = 100


def encode_frame(table: SourcedFrame, weights: str | None, missing: Missing) -> Encoded:
    if weights is not None:
        weights = match_name(weights, table.names, "weights names")
        table = rows_in_use(table, weights, missing)
    names = sorted(name for name in table.names if name != weights)
    _check_shape(table, len(names))
    columns = _variables(table, weights)
    if missing == "keep":
        _check_seen(columns, table.source)
    elif any(column.has_gaps for column in columns.values()):
        kept = {} if weights is None else {weights: table.frame[weights]}
        labelled = {name: column.to_categorical() for name, column in columns.items()}
        table = table.with_columns(labelled | kept).settle_missing(missing)
        columns = _variables(table, weights)

    states = tuple(tuple(columns[name].labels) for name in names)
    check_states(names, states)
    codes = np.empty((len(names), len(table.frame)), code_type_for(states))
    for row, name in zip(codes, names, strict=True):
        row[:] = columns[name].codes
        if missing == "keep":
            row[columns[name].codes < 0] = len(columns[name].labels)
    codes.flags.writeable = False
    if weights is None:
        return Encoded(tuple(names), states, codes, None, table.cuts)
    row_weights = read_weights(table, weights)
    doubt_fractions(row_weights, weights)
    return Encoded(tuple(names), states, codes, row_weights, table.cuts)


def rows_in_use(table: SourcedFrame, weights: str | None, missing: Missing) -> SourcedFrame:
    table = table.settle_missing(missing) if missing == "drop" else table
    if weights is None:
        return table
    return table.keep_rows(
        read_weights(table, match_name(weights, table.names, "weights names")) > 0
    )


def _variables(table: SourcedFrame, weights: str | None) -> dict[str, Column]:
    chosen = table if weights is None else replace(table, frame=table.frame.drop(columns=weights))
    return dict(zip(chosen.names, columns_of(chosen.frame), strict=True))


def _check_seen(columns: Mapping[str, Column], source: str) -> None:
    if empty := [name for name, column in columns.items() if column.codes.max() < 0]:
        raise BnscoreError(
            f"{source}: every cell is missing in {listing(empty)}. Leave that out with "
            f"{option('drop', empty[:5])}; {option('hidden')} adds a variable that no row shows."
        )


def with_hidden(data: Encoded, hidden: Mapping[str, int]) -> Encoded:
    """Each is a column of gaps, whose states are 1, 2, …."""
    if not isinstance(hidden, Mapping):
        raise BnscoreError("hidden maps each name to its number of states, as {'Class': 3} does.")
    columns = dict(zip(data.names, zip(data.states, data.codes, strict=True), strict=True))
    for name, size in hidden.items():
        if not str(name) or loosely(str(name)) in map(loosely, columns):
            raise BnscoreError(
                f"The hidden variable {name!r} needs a name that no column has. To hide a column, "
                f"leave it out with {option('drop', [name])}."
            )
        check_integer(f"The number of states of {name!r}", size, 1, MOST_HIDDEN_STATES)
        columns[str(name)] = tuple(map(str, range(1, size + 1))), np.full(data.n_rows, size)
    names = tuple(sorted(columns))
    states, codes = zip(*map(columns.__getitem__, names), strict=True)
    stacked = np.array(codes, code_type_for(states))
    return replace(
        data,
        names=names,
        states=states,
        codes=stacked,
        hidden=tuple(sorted([*data.hidden, *map(str, hidden)])),
    )


def check_states(names: Sequence[str], states: Sequence[Sequence[str]]) -> None:
    for name, labels in zip(names, states, strict=True):
        if len(labels) > MOST_STATES:
            raise BnscoreError(
                f"{name!r} has {len(labels):,} states; the limit is {MOST_STATES:,}. Leave "
                f"it out with {option('drop', [name])}, or cut it with discretize() (--discretize)."
            )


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
