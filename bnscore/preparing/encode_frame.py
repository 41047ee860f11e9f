"""From a table of labels to its codes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnscore.core.choices import Missing
from bnscore.core.errors import BnscoreError
from bnscore.core.names import match_name
from bnscore.core.phrases import listing, option
from bnscore.data.encoded import Encoded, code_type_for
from bnscore.data.experiments import read_experiments
from bnscore.data.weights import read_weights, warn_of_fractions
from bnscore.io.tables.column import Column
from bnscore.io.tables.labels import columns_of
from bnscore.io.tables.sourced_frame import SourcedFrame
from bnscore.preparing.column_kinds import check_measurements, read_measurements
from bnscore.preparing.column_warnings import warn_of_targets

MAX_VARIABLES = 5_000
MAX_STATES = 65_535


class Roles(NamedTuple):
    """The columns that are not discrete variables, as the table spells them."""

    weights: str | None = None
    interventions: str | None = None
    continuous: Sequence[str] = ()

    @classmethod
    def of(
        cls, table: SourcedFrame, weights: str | None, interventions: str | None = None
    ) -> Roles:
        def matched(typed: str | None, argument: str) -> str | None:
            return None if typed is None else match_name(typed, table.names, f"{argument} names")

        return cls(matched(weights, "weights"), matched(interventions, "interventions"))


def encode_frame(table: SourcedFrame, roles: Roles, missing: Missing) -> Encoded:
    weights, interventions, _ = roles
    table = rows_in_use(table, weights, missing) if weights is not None else table
    names = sorted(name for name in table.names if name not in (weights, interventions))
    _check_shape(table, len(names))
    columns, measured = _variables(table, roles)
    if missing == "keep":
        _check_seen(columns, table.source)
    elif gappy := [name for name, column in columns.items() if column.has_gaps]:
        if missing == "state" and (numeric := [name for name in gappy if name in measured]):
            raise BnscoreError(
                f"Missing cannot be a state of the continuous {listing(numeric)}. Give "
                f"{option('missing', 'drop')} or, if all are continuous, "
                f"{option('missing', 'keep')}."
            )
        if missing == "error" and interventions is None:
            warn_of_targets({name: columns[name].labels for name in gappy}, names, table.source)
        labelled = {n: c.to_categorical() for n, c in columns.items() if n not in measured}
        can_keep = interventions is None and len(measured) in (0, len(names))
        ways: list[Missing] = ["keep", "drop"] if can_keep else ["drop"]
        ways += ["state"] if measured.keys().isdisjoint(gappy) else []
        table = table.with_columns(dict(table.frame.items()) | labelled)
        table = table.settle_missing(missing, ways)
        columns, measured = _variables(table, roles)
    check_measurements(measured, table.source)

    states = tuple(tuple(columns[name].labels) for name in names)
    check_states(names, states)
    codes = np.empty((len(names), len(table.frame)), code_type_for(states))
    for row, name in zip(codes, names, strict=True):
        row[:] = columns[name].codes
        if missing == "keep":
            row[columns[name].codes < 0] = len(columns[name].labels)
    codes.flags.writeable = False
    row_weights = None if weights is None else read_weights(table, weights)
    if weights is not None and row_weights is not None:
        warn_of_fractions(row_weights, weights)
    tests = None if interventions is None else read_experiments(table, interventions, names)
    return Encoded(tuple(names), states, codes, row_weights, table.cuts, (), measured, tests)


def rows_in_use(table: SourcedFrame, weights: str | None, missing: Missing) -> SourcedFrame:
    table = table.settle_missing(missing) if missing == "drop" else table
    if weights is None:
        return table
    return table.keep_rows(
        read_weights(table, match_name(weights, table.names, "weights names")) > 0
    )


def _variables(
    table: SourcedFrame, roles: Roles
) -> tuple[dict[str, Column], dict[str, np.ndarray]]:
    measured = read_measurements(table, roles.continuous) if roles.continuous else {}
    columns = {name: Column(-np.isnan(v).view(np.int8), [""]) for name, v in measured.items()}
    others = (roles.weights, roles.interventions)
    names = [name for name in table.names if name not in columns and name not in others]
    if names:
        frame = table.frame if len(names) == table.frame.shape[1] else table.frame[names]
        columns |= zip(names, columns_of(frame), strict=True)
    return columns, measured


def check_supported(data: Encoded) -> None:
    if not (data.measured or data.set_by_hand) or not data.has_gaps:
        return
    gaps = "Hidden variables" if data.hidden else "Gaps"
    cut = f"Cut the continuous ones into bins with {option('discretize')}."
    drop = "" if data.hidden else f" Or use the complete rows, with {option('missing', 'drop')}."
    if data.set_by_hand:
        raise BnscoreError(
            f"{gaps} and interventions are not supported together. Use only the rows in which "
            f"nothing was set.{drop}"
        )
    if data.hidden:
        raise BnscoreError(f"{gaps} are not supported beside continuous ones. {cut}")
    if discrete := [name for name in data.names if name not in data.measured]:
        raise BnscoreError(
            f"Gaps are not supported in a mixed table: of the discrete {listing(discrete, 5)}, "
            f"and continuous variables. {cut}{drop}"
        )


def _check_seen(columns: Mapping[str, Column], source: str) -> None:
    if empty := [name for name, column in columns.items() if column.codes.max() < 0]:
        raise BnscoreError(
            f"{source}: every cell is missing in {listing(empty)}. Leave that out with "
            f"{option('drop', empty[:5])}; {option('hidden')} adds a variable that no row shows."
        )


def check_states(names: Sequence[str], states: Sequence[Sequence[str]]) -> None:
    for name, labels in zip(names, states, strict=True):
        if len(labels) > MAX_STATES:
            raise BnscoreError(
                f"{name!r} has {len(labels):,} states; the limit is {MAX_STATES:,}. Leave "
                f"it out with {option('drop', [name])}; or, if it holds measurements, give "
                f"{option('continuous')}, or cut it with {option('discretize')}."
            )


def _check_shape(table: SourcedFrame, n_variables: int) -> None:
    if n_variables == 0 or len(table.frame) == 0:
        raise BnscoreError(
            f"There are no {'rows' if n_variables else 'variables'} in {table.source}."
        )
    if n_variables > MAX_VARIABLES:
        raise BnscoreError(
            f"There are {n_variables:,} variables in {table.source}; the limit is "
            f"{MAX_VARIABLES:,}. Choose some with {option('columns')}."
        )
