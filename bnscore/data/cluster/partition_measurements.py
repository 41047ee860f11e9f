"""The measurements of a table in partitions. Only the whole table can say which columns they are,
whether they vary, and what shift their logarithm needs."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import listing
from bnscore.core.provenance import recording_provenance
from bnscore.data.encoded import Encoded
from bnscore.data.encoding.column_kinds import (
    MAX_LEVELS,
    are_subjects,
    continuous_columns,
    read_measurements,
    warn_of_subjects,
)
from bnscore.data.encoding.encode_frame import Roles, encode_frame, rows_in_use
from bnscore.data.encoding.logged_columns import LogChoice, with_logs
from bnscore.data.variable import Kind, Variable
from bnscore.tables.label_warnings import are_numbers, warn_of_row_numbers
from bnscore.tables.sourced_frame import SourcedFrame

N_EXTREMES = 4  # at each end; enough to tell a code for a missing cell from the other values


def encode_part(table: SourcedFrame, roles: Roles) -> Encoded:
    """`roles.continuous` is as the user typed it. Within one part, a measurement need not vary."""
    with recording_provenance(quietly=True):  # what "auto" takes is said once, of the whole table
        names = continuous_columns(table, roles.continuous, [roles.weights])
    if not names:
        return encode_frame(table, Roles(roles.weights), "error")
    guessed = {n: cells for n, cells in table.arrays() if n in names and n not in roles.continuous}
    subjects = [name for name, cells in guessed.items() if are_subjects(name, cells)]
    warn_of_subjects(subjects, table.source)
    warn_of_row_numbers(table, [name for name in guessed if name not in subjects])

    table = rows_in_use(table, roles.weights, "error")
    in_one_group = dict.fromkeys(names, np.zeros(len(table.frame), np.int8))
    labels = table.with_columns(dict(table.frame.items()) | in_one_group)
    rows = encode_frame(labels, Roles(roles.weights), "error")
    values = read_measurements(table, names)
    variables = (
        Variable(v.name, Kind.MEASUREMENT) if v.name in values else v for v in rows.variables
    )
    return replace(rows, variables=tuple(variables), values=values)


def is_measured(versions: Collection[Variable]) -> bool:
    """What "auto" makes of a whole column, given what it made of each part."""
    labels = sorted({state for version in versions for state in version.states})
    has_many = len(labels) > MAX_LEVELS or not all(version.is_discrete for version in versions)
    return has_many and (not labels or are_numbers(labels))


def warn_of_auto(found: Sequence[str], source: str) -> None:
    none = f"no column as continuous: none has more than {MAX_LEVELS} different numbers"
    warn(f"{source}: took {f'{listing(found, 20)} as continuous' if found else none}.")


def extremes_of(values: np.ndarray) -> np.ndarray:
    """The least and the greatest few of the distinct values, in order."""
    distinct = np.unique(values)
    return np.union1d(distinct[:N_EXTREMES], distinct[-N_EXTREMES:])


def with_log_shifts(
    variables: Sequence[Variable], names: list[str], extremes: Mapping[str, np.ndarray], source: str
) -> tuple[Variable, ...]:
    """A column's least values decide whether it has a logarithm, and with what shift."""
    ends = Encoded(
        variables=tuple(variable for variable in variables if variable.name in names),
        codes=np.empty((len(names), 0), np.uint8),
        values={name: extremes[name] for name in names},
    )
    logged = with_logs(ends, LogChoice(names, is_auto=False), source)
    return tuple(logged.variable(v.name) if v.name in names else v for v in variables)


def on_model_scale(rows: Encoded) -> Encoded:
    """Take the logarithms that the variables ask for."""
    raw = {v.name: rows.values[v.name] for v in rows.variables if v.is_logged}
    logs = {name: rows.variable(name).to_model_scale(column) for name, column in raw.items()}
    return replace(rows, values={**rows.values, **logs}, before_logs=raw)
