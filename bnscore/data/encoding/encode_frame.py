"""From a table of text and numbers to an `Encoded`, once each column's role is known."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnscore.core.choices import Missing
from bnscore.core.errors import BnscoreError, Remedy
from bnscore.core.names import match_name
from bnscore.core.phrases import listing, option
from bnscore.data.encoded import Encoded, code_type_for
from bnscore.data.encoding.event_times import follow_up_of, read_event_times
from bnscore.data.encoding.measurements import check_counts, check_measurements, read_measurements
from bnscore.data.experiments import read_experiments
from bnscore.data.variable import Kind, Variable
from bnscore.data.weights import read_weights
from bnscore.schema.schema import NUMERIC, VARIABLES, Role, Schema
from bnscore.tables.column import Column
from bnscore.tables.labels import columns_of
from bnscore.tables.sourced_frame import SourcedFrame

MAX_VARIABLES = 5_000
MAX_STATES = 65_535


class _Columns(NamedTuple):
    """The columns that are variables, by their kind."""

    labels: dict[str, Column]
    measurements: dict[str, np.ndarray]
    with_gaps: list[str]
    schema: Schema

    @classmethod
    def of(cls, table: SourcedFrame, schema: Schema) -> _Columns:
        numeric = schema.named(*NUMERIC)
        measurements = read_measurements(table, numeric) if numeric else {}
        check_counts(table, {name: measurements[name] for name in schema.named(Role.COUNT)})
        for name in schema.named(Role.EVENT_TIME):
            reading = schema.columns[name]
            times = read_event_times(table, name, reading.status, list(map(str, reading.order)))
            measurements = dict(sorted({**measurements, name: times}.items()))
        discrete = set(schema.named(Role.LABEL, Role.ORDERED))
        names = [name for name in table.names if name in discrete]
        frame = table.frame if len(names) == table.frame.shape[1] else table.frame[names]
        labels = dict(zip(names, columns_of(frame), strict=True)) if names else {}
        with_gaps = [name for name, values in measurements.items() if np.isnan(values).any()]
        with_gaps += [name for name, column in labels.items() if column.has_gaps]
        return cls(labels, measurements, with_gaps, schema)

    def variables(self) -> tuple[Variable, ...]:
        """In the order of their names."""
        kinds = {
            name: Kind(self.schema.columns[name].role) for name in self.schema.named(*VARIABLES)
        }
        variables = [
            Variable(name, kinds[name], tuple(column.labels))
            for name, column in self.labels.items()
        ]
        variables += [Variable(name, kinds[name]) for name in self.measurements]
        return tuple(sorted(variables, key=lambda variable: variable.name))

    def is_gap(self, name: str) -> np.ndarray:
        if name in self.labels:
            return self.labels[name].codes < 0
        return np.asarray(np.isnan(self.measurements[name]))


def encode_frame(table: SourcedFrame, schema: Schema, missing: Missing) -> Encoded:
    weighted_by, set_by = schema.the(Role.WEIGHTS), schema.the(Role.INTERVENTIONS)
    if weighted_by is not None:
        table = rows_in_use(table, weighted_by, missing)
    _check_shape(table, len(schema.named(*VARIABLES)))
    columns = _Columns.of(table, schema)
    if missing == "keep":
        _check_observed(columns, table.source)
    if missing == "state":
        _check_missing_as_state(columns.variables(), columns.with_gaps)
    if missing != "keep" and columns.with_gaps:
        table = _without_gaps(table, columns, schema, missing)
        columns = _Columns.of(table, schema)
    check_measurements(columns.measurements, table.source)
    variables = columns.variables()
    check_states(variables)

    weights = experiments = None
    if weighted_by is not None:
        weights = read_weights(table, weighted_by)
    if set_by is not None:
        names = [variable.name for variable in variables]
        experiments = read_experiments(table, set_by, names)
    for name in schema.named(Role.EVENT_TIME):
        follow_up = follow_up_of(columns.measurements[name], weights, schema.columns[name])
        variables = tuple(
            replace(v, follow_up=follow_up) if v.name == name else v for v in variables
        )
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
    table: SourcedFrame, columns: _Columns, schema: Schema, missing: Missing
) -> SourcedFrame:
    """Drop the rows with gaps, or make a state of them, or raise an error that lists those ways."""
    with_gaps = columns.with_gaps
    continuous = [name for name in with_gaps if name in columns.measurements]
    ways: list[Missing] = ["keep", "drop"]
    if not continuous and set(with_gaps).isdisjoint(schema.named(Role.ORDERED)):
        ways.append("state")
    labelled = {name: column.to_categorical() for name, column in columns.labels.items()}
    return table.replacing(labelled).handle_missing(missing, ways)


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
            f"Leave it out with {option('drop', names)}; or, if it is continuous, add "
            f"{option('continuous', names)}, or cut it with {option('discretize', names)}."
        )


def _check_shape(table: SourcedFrame, n_variables: int) -> None:
    if n_variables == 0 or len(table.frame) == 0:
        raise BnscoreError(
            f"There are no {'rows' if n_variables else 'variables'} in {table.source}."
        )


def check_width(n_variables: int, source: str) -> None:
    if n_variables > MAX_VARIABLES:
        raise BnscoreError(
            f"There are {n_variables:,} variables in {source}; the limit is {MAX_VARIABLES:,}.",
            Remedy("choose some", "columns"),
        )


def _check_missing_as_state(variables: Collection[Variable], with_gaps: Collection[str]) -> None:
    incomplete = [variable for variable in variables if variable.name in with_gaps]
    ways = (
        f"Use all rows, with {option('missing', 'keep')}, or the complete ones, with "
        f"{option('missing', 'drop')}"
    )
    if ordered := [v.name for v in incomplete if v.kind is Kind.ORDERED]:
        raise BnscoreError(
            f"Missing has no place in the order of {listing(ordered)}. {ways}. Or leave that out "
            f"of {option('ordered')}."
        )
    if numbers := [v.name for v in incomplete if not v.is_discrete]:
        continuous = [v.name for v in variables if not v.is_discrete]
        raise BnscoreError(
            f"Missing cannot be a state of the continuous {listing(numbers)}. {ways}. Or cut the "
            f"continuous ones into bins: in place of {option('continuous')}, give "
            f"{option('discretize', continuous)}."
        )
