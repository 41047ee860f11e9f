"""New rows for a network, each with its subject, its time and its earlier steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from bnscore.core.context import ROW, SUBJECT, WEIGHT, showing_rows
from bnscore.core.names import loosely
from bnscore.core.series import Series
from bnscore.data.bins import Cuts
from bnscore.data.variable import Variable
from bnscore.graph.annotations import Annotations
from bnscore.inference.forecasts.series_rows import is_series, read_series, with_earlier_steps
from bnscore.inference.new_rows import Rows
from bnscore.nodes.row_context import RowContext
from bnscore.schema.timeline import Timeline
from bnscore.tables.labels import columns_of
from bnscore.tables.sourced_frame import RowsLike, SourcedFrame


def read_in_context(
    rows: RowsLike,
    variables: Mapping[str, Variable],
    cuts: Cuts,
    annotations: Annotations,
    missing_codes: Mapping[str, Sequence[str]],
    target: str = "",
) -> Rows:
    """The `target` is read only where other rows can learn from it."""
    table = Rows.table_of(rows)
    series = annotations.series or Series()
    if is_series(table, series):
        read = with_earlier_steps(*read_series(table, variables, cuts, series), variables, series)
        return with_subjects_values(read, annotations.between)
    column_of = {loosely(name): name for name in table.names}
    subject = annotations.subject and column_of.get(loosely(annotations.subject))
    time = [column_of.get(loosely(name), "") for name in series.time]
    time = time if all(time) else []
    keys = [*filter(None, [subject]), *time]
    if not keys or not len(table.frame):
        return Rows.read(table, variables, cuts, target, missing_codes)
    context = _at_times(table, time, series) if time else {}
    if subject:  # a row that names none is the only one of a new subject
        (column,) = columns_of(table.frame[[subject]])
        is_new = column.codes < 0
        context[SUBJECT] = np.where(is_new, len(column.labels) + is_new.cumsum(), column.codes)
    rest = table.select(drop=keys, is_recorded=False)
    read = Rows.read(rest, variables, cuts, "" if subject else target, missing_codes)
    return with_subjects_values(read._replace(table=table, context=context), annotations.between)


def _at_times(table: SourcedFrame, time: Sequence[str], series: Series) -> dict[str, np.ndarray]:
    table.select(time, is_recorded=False).handle_missing("error", [])
    timeline = Timeline.of(table, None, time, series.step, may_repeat=True)
    return series.at_times(timeline.times[np.argsort(timeline.rows)])


def with_subjects_values(read: Rows, between: Sequence[str]) -> Rows:
    """What is constant within a subject is known in all its rows, if any shows it."""
    cells = dict(read.cells)
    for name in between if SUBJECT in read.context else ():
        is_shown = read.variables[name].is_observed(cells[name])
        cells[name] = cells[name][showing_rows(read.context[SUBJECT], is_shown)]
    return read._replace(cells=cells)


def context_of(read: Rows) -> RowContext:
    return RowContext({**read.cells, **read.context, WEIGHT: np.ones(read.n_rows)})


def numbered_cells(read: Rows) -> dict[str, np.ndarray]:
    """Nodes that are `placed` find each row by its number."""
    return {**read.cells, ROW: np.arange(read.n_rows, dtype=float)}
