"""Warnings about columns that encode without error, but make poor variables."""

from __future__ import annotations

import contextlib
from collections.abc import Collection

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import listing, option
from bnscore.data.cluster.distributed_table import at_least_extremes
from bnscore.data.encoded import Encoded
from bnscore.data.encoding.column_kinds import (
    MAX_LEVELS,
    are_serial_numbers,
    are_subject_numbers,
    find_continuous,
    warn_of_subjects,
)
from bnscore.data.moments import NO_VARIANCE
from bnscore.tables.label_warnings import (
    MANY_STATES,
    States,
    missing_remedy,
    warn_of_identifiers,
    warn_of_labels,
)
from bnscore.tables.labels import MISSING_MARKERS
from bnscore.tables.missing_codes import warn_of_missing_codes
from bnscore.tables.sourced_frame import MISSING_STATE, SourcedFrame

MAX_TO_DROP = 10  # to leave out more measurements than this is no way out

COUNT_NAMES = frozenset({"n", "count", "counts", "freq", "frequency", "weight", "weights"})


def warn_of_columns(
    data: Encoded, source: str, vetted: str = "", *, is_partitioned: bool = False
) -> None:
    states = {v.name: v.states for v in data.variables if v.is_discrete}
    n_rows = max(data.n_samples, data.n_rows)
    if data.continuous:
        warn_of_missing_codes(at_least_extremes(data.raw_values), source)
        _warn_of_collinear(data, source)
    warn_of_labels(states, source, n_rows, vetted)
    counts = _warn_of_counts(data, source) if data.weights is None else []
    many = min(MANY_STATES, n_rows / 2)
    large = {n: s for n, s in states.items() if len(s) > many and n not in counts}
    warn_of_identifiers([n for n, s in large.items() if are_serial_numbers(s, n_rows)], source)
    subjects = [
        name
        for name, labels in states.items()
        if are_subject_numbers(name, labels) and not are_serial_numbers(labels, n_rows)
    ]
    warn_of_subjects(subjects, source)
    if names := find_continuous(large, n_rows):
        warn(
            f"{source}: {listing(names, 10)} may be continuous, but each distinct number counts as "
            f"a state. {_remedy_for_numbers(data, names, is_partitioned)}"
        )
    _warn_of_unused_states(data)


def _remedy_for_numbers(data: Encoded, names: list[str], is_partitioned: bool) -> str:
    """The ways out that this table allows, each with all the options that it needs."""
    may_drop = len(names) <= MAX_TO_DROP and len(names) < len(data.names)
    drop = f", or leave them out with {option('drop', names)}" if may_drop else ""
    states = [data.variable(name).states for name in names]
    labels = set().union(*states)
    is_auto_enough = min(map(len, states)) > MAX_LEVELS
    measure = option("continuous", "auto" if is_auto_enough else [*data.continuous, *names])
    if is_partitioned:
        return f"Take them as measurements with {measure}{drop}."
    if MISSING_STATE in labels:
        measure += f" and {option('missing', 'keep')}"
    remedy = (
        f"Take them as measurements with {measure}, or cut them into bins with "
        f"{option('discretize', 'auto')}{drop}."
    )
    if markers := sorted(label for label in labels if label.lower() in MISSING_MARKERS):
        remedy += f" To measure or cut them, also {missing_remedy(markers)}."
    return remedy


def _warn_of_collinear(data: Encoded, source: str) -> None:
    """With no more rows than columns, only a pair can be told from what chance gives."""
    if data.has_gaps:
        return
    names = data.continuous
    products, n_distinct = data.moments.products()
    products /= np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    has_enough_rows = n_distinct > len(names) + 1
    if has_enough_rows:
        with contextlib.suppress(np.linalg.LinAlgError):
            if np.linalg.cholesky(products).diagonal().min() ** 2 > NO_VARIANCE:
                return
        spreads, directions = np.linalg.eigh(products)
        is_tied = (np.abs(directions[:, spreads < NO_VARIANCE]) > 1e-4).any(axis=1)
    else:
        is_tied = (products**2 > 1 - NO_VARIANCE).sum(axis=1) > 1
    if tied := [name for name, found in zip(names, is_tied, strict=True) if found]:
        redundant = _redundant(products[np.ix_(is_tied, is_tied)], has_enough_rows)
        warn(
            f"{source}: {listing(tied, 10)} are collinear: one is an exact linear function of "
            "others, which no edge with noise describes. Leave out what the rest determine, with "
            f"{option('drop', [tied[place] for place in redundant] or tied[-1:])}."
        )


def _redundant(correlations: np.ndarray, has_enough_rows: bool) -> list[int]:
    """The columns that those before them determine; with few rows, that one of those does."""
    if not has_enough_rows:
        return list(np.flatnonzero(np.tril(correlations**2 > 1 - NO_VARIANCE, -1).any(axis=1)))
    unexplained = correlations.copy()
    redundant = []
    for place, row in enumerate(unexplained):
        if row[place] > NO_VARIANCE:
            unexplained -= np.outer(row, row) / row[place]
        else:
            redundant.append(place)
    return redundant


def _warn_of_unused_states(data: Encoded) -> None:
    unused = {
        variable.name: listing([variable.states[code] for code in absent], 3)
        for variable, absent in zip(data.variables, data.unused_states(), strict=True)
        if absent and variable.is_discrete
    }
    if unused:
        examples = "; ".join(f"{labels} in {name!r}" for name, labels in list(unused.items())[:3])
        warn(
            f"Some declared categories never occur, and still count as states: {examples}"
            f"{'; and more' if len(unused) > 3 else ''}. pandas' remove_unused_categories() "
            "leaves them out."
        )


def _warn_of_counts(data: Encoded, source: str) -> list[str]:
    """The columns that are named like a count, beside rows that never repeat."""
    found = []
    for number, name in enumerate(data.names):
        states = data.variables[number].states
        if name.lower() in COUNT_NAMES and states and all(map(str.isdigit, states)):
            others = np.delete(data.codes, number, axis=0)
            if len(others) and np.unique(others, axis=1).shape == others.shape:
                warn(
                    f"{source}: {name!r} looks like a count of each row, but is used as a "
                    f"variable. If it is a count, give {option('weights', name)}."
                )
                found.append(name)
    return found


def warn_of_index(table: SourcedFrame) -> None:
    levels = table.frame.index.names
    if len(levels) > 1 and None not in levels and not set(map(str, levels)) & set(table.names):
        warn(
            f"The levels of the index, {listing(levels)}, are not used as variables. If they are "
            "variables, as after groupby, call reset_index() first."
        )


def warn_of_targets(states: States, names: Collection[str], source: str) -> None:
    """Of columns with empty cells, which are an error unless they mean that nothing was set."""
    for name, labels in states.items():
        named = {part.strip() for label in labels for part in label.split(";")}
        if named and named <= set(names) - {name}:
            warn(
                f"{source}: the cells of {name!r} name other columns. If they say what each row "
                f"set by hand, give {option('interventions', name)}."
            )
