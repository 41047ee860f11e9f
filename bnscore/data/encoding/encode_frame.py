"""From a table of text and numbers to an `Encoded`, once each column's role is known."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnscore.core.choices import Missing
from bnscore.core.errors import BnscoreError
from bnscore.core.names import match_name
from bnscore.core.phrases import listing, option
from bnscore.data.encoded import Encoded, code_type_for
from bnscore.data.encoding.column_kinds import check_counts, check_measurements, read_measurements
from bnscore.data.encoding.column_warnings import warn_of_targets
from bnscore.data.experiments import read_experiments
from bnscore.data.variable import Kind, Variable
from bnscore.data.weights import read_weights, warn_of_fractions
from bnscore.support import check_missing_as_state
from bnscore.tables.column import Column
from bnscore.tables.labels import columns_of
from bnscore.tables.sourced_frame import SourcedFrame

MAX_VARIABLES = 5_000
MAX_STATES = 65_535


class Roles(NamedTuple):
    """The columns that are not plain labels, as the table spells them."""

    weights: str | None = None
    interventions: str | None = None
    continuous: Sequence[str] = ()
    ordered: Sequence[str] = ()
    counts: Sequence[str] = ()
    log: Sequence[str] = ()

    @classmethod
    def of(
        cls, table: SourcedFrame, weights: str | None, interventions: str | None = None
    ) -> Roles:
        def matched(typed: str | None, argument: str) -> str | None:
            return None if typed is None else match_name(typed, table.names, f"{argument} names")

        return cls(matched(weights, "weights"), matched(interventions, "interventions"))

    def kind_of(self, name: str, usual: Kind) -> Kind:
        if name in self.ordered:
            return Kind.ORDERED
        return Kind.COUNT if name in self.counts else usual


class _Columns(NamedTuple):
    """The columns that are variables, by their kind."""

    labels: dict[str, Column]
    measurements: dict[str, np.ndarray]
    with_gaps: list[str]
    roles: Roles

    @classmethod
    def of(cls, table: SourcedFrame, roles: Roles, missing: Missing = "error") -> _Columns:
        numeric = [*roles.continuous, *roles.counts]
        measurements = read_measurements(table, numeric, missing) if numeric else {}
        check_counts(table, {name: measurements[name] for name in roles.counts})
        others = {roles.weights, roles.interventions, *measurements}
        names = [name for name in table.names if name not in others]
        frame = table.frame if len(names) == table.frame.shape[1] else table.frame[names]
        labels = dict(zip(names, columns_of(frame), strict=True)) if names else {}
        with_gaps = [name for name, values in measurements.items() if np.isnan(values).any()]
        with_gaps += [name for name, column in labels.items() if column.has_gaps]
        return cls(labels, measurements, with_gaps, roles)

    def variables(self) -> tuple[Variable, ...]:
        """In the order of their names."""
        kind_of = self.roles.kind_of
        variables = [
            Variable(name, kind_of(name, Kind.LABEL), tuple(column.labels))
            for name, column in self.labels.items()
        ]
        variables += [Variable(name, kind_of(name, Kind.MEASUREMENT)) for name in self.measurements]
        return tuple(sorted(variables, key=lambda variable: variable.name))

    def is_gap(self, name: str) -> np.ndarray:
        if name in self.labels:
            return self.labels[name].codes < 0
        return np.asarray(np.isnan(self.measurements[name]))


def encode_frame(table: SourcedFrame, roles: Roles, missing: Missing) -> Encoded:
    if roles.weights is not None:
        table = rows_in_use(table, roles.weights, missing)
    _check_shape(table, len(set(table.names) - {roles.weights, roles.interventions}))
    columns = _Columns.of(table, roles, missing)
    if missing == "keep":
        _check_observed(columns, table.source)
    if missing == "state":
        check_missing_as_state(columns.variables(), columns.with_gaps)
    if missing != "keep" and columns.with_gaps:
        table = _without_gaps(table, columns, roles, missing)
        columns = _Columns.of(table, roles)
    check_measurements(columns.measurements, table.source)
    variables = columns.variables()
    check_states(variables)

    weights = experiments = None
    if roles.weights is not None:
        weights = read_weights(table, roles.weights)
        warn_of_fractions(weights, roles.weights)
    if roles.interventions is not None:
        names = [variable.name for variable in variables]
        experiments = read_experiments(table, roles.interventions, names)
    return Encoded(
        variables=variables,
        codes=_codes(columns, variables, len(table.frame)),
        values=columns.measurements,
        weights=weights,
        cuts=table.cuts,
        experiments=experiments,
    )


def _codes(columns: _Columns, variables: Sequence[Variable], n_rows: int) -> np.ndarray:
    codes = np.zeros((len(variables), n_rows), code_type_for(variables))
    for row, variable in zip(codes, variables, strict=True):
        if variable.is_discrete:
            row[:] = columns.labels[variable.name].codes
        if variable.name in columns.with_gaps:
            row[columns.is_gap(variable.name)] = variable.n_groups
    codes.flags.writeable = False
    return codes


def _without_gaps(
    table: SourcedFrame, columns: _Columns, roles: Roles, missing: Missing
) -> SourcedFrame:
    """Drop the rows with gaps, or make a state of them, or raise an error that lists those ways."""
    with_gaps = columns.with_gaps
    continuous = [name for name in with_gaps if name in columns.measurements]
    variables = columns.variables()
    if missing == "error" and roles.interventions is None:
        states = {name: columns.labels[name].labels for name in with_gaps if name in columns.labels}
        warn_of_targets(states, [variable.name for variable in variables], table.source)
    ways: list[Missing] = ["keep", "drop"]
    if not continuous and set(with_gaps).isdisjoint(roles.ordered):
        ways.append("state")
    labelled = {name: column.to_categorical() for name, column in columns.labels.items()}
    return table.with_columns(dict(table.frame.items()) | labelled).handle_missing(missing, ways)


def rows_in_use(table: SourcedFrame, weights: str | None, missing: Missing) -> SourcedFrame:
    table = table.handle_missing(missing) if missing == "drop" else table
    if weights is None:
        return table
    return table.keep_rows(
        read_weights(table, match_name(weights, table.names, "weights names")) > 0
    )


def _check_observed(columns: _Columns, source: str) -> None:
    empty = [name for name in columns.with_gaps if columns.is_gap(name).all()]
    if empty:
        raise BnscoreError(
            f"{source}: every cell is missing in {listing(empty)}. Leave that out with "
            f"{option('drop', empty)}; {option('hidden')} adds a variable that no row shows."
        )


def check_states(variables: Sequence[Variable]) -> None:
    sizes = {v.name: len(v.states) for v in variables if len(v.states) > MAX_STATES}
    if names := list(sizes):
        raise BnscoreError(
            f"{listing(names)} has {max(sizes.values()):,} states; the limit is {MAX_STATES:,}. "
            f"Leave it out with {option('drop', names)}; or, if it holds measurements, add "
            f"{option('continuous', names)}, or cut it with {option('discretize', names)}."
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
