"""New rows of a series, with the changes and the earlier steps that its network speaks of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.names import loosely
from bnscore.core.phrases import listing
from bnscore.core.series import Series
from bnscore.data.bins import Cuts
from bnscore.data.variable import Cells, Variable
from bnscore.inference.engine import Nodes
from bnscore.inference.new_rows import Rows
from bnscore.schema.timeline import Timeline
from bnscore.tables.sourced_frame import RowsLike, SourcedFrame


def as_measured(variable: Variable, series: Series) -> Variable:
    """A differenced variable as its column has it, with any log scale."""
    return replace(variable, log_shift=series.differences[variable.name].log_shift)


def read_series(
    rows: RowsLike, variables: Mapping[str, Variable], cuts: Cuts, series: Series
) -> tuple[Rows, Timeline]:
    """The cells are those of the present, as they were measured."""
    table = Rows.table_of(rows)
    column_of = {loosely(name): name for name in table.names}
    subject = None if series.subject is None else column_of.get(loosely(series.subject))
    if series.subject is not None and subject is None:
        warn(f"{table.source}: with no {series.subject!r}, the rows are taken as one subject's.")
    time = [column_of[loosely(name)] for name in series.time if loosely(name) in column_of]
    if len(time) < len(series.time):
        warn(f"{table.source}: with no {listing(series.time)}, the rows are taken as they come.")
        time = []
    keys = [*([] if subject is None else [subject]), *time]
    if keys:
        table.select(keys, is_recorded=False).handle_missing("error", [])
    timeline = Timeline.of(table, subject, time, series.step)
    if time:
        timeline.notify_of_breaks(table, time)
    present = {name: v for name, v in variables.items() if not series.split(name).lag}
    read = Rows.read(table.select(drop=keys, is_recorded=False), present, cuts)
    return read._replace(table=table, context=timeline.context_of_rows(series)), timeline


def log_density_of_past(nodes: Nodes, cells: Cells, lagged: Sequence[str]) -> np.ndarray:
    """What to take from each row's log probability, so that it is given the earlier steps."""
    logs = np.zeros(len(next(iter(cells.values()))))
    for name in lagged:
        is_shown = nodes[name].variable.is_observed(cells[name])
        logs[is_shown] += nodes[name].log_density(cells[name][is_shown], {})
    return logs


def is_series(table: SourcedFrame, series: Series) -> bool:
    """A single row, or rows that name earlier steps, are in the network's own terms already."""
    return bool(series.depth) and len(table.frame) > 1 and not series.lagged(table.names)


def with_earlier_steps(
    read: Rows, timeline: Timeline, variables: Mapping[str, Variable], series: Series
) -> Rows:
    """The rows keep their places. A step that they do not reach back to is a gap."""
    depths = timeline.depths

    def earlier(variable: Variable, cells: np.ndarray, lag: int) -> np.ndarray:
        shifted = variable.empty_cells(read.n_rows)
        places = np.flatnonzero(depths >= lag)
        shifted[timeline.rows[places]] = cells[timeline.rows[places - lag]]
        return shifted

    present = dict(read.cells)
    for name in series.differences:
        levels = as_measured(variables[name], series).to_model_scale(present[name])
        present[name] = levels - earlier(variables[name], levels, 1)
    steps = {name: series.split(name) for name in variables}
    cells = {n: earlier(variables[n], present[s.variable], s.lag) for n, s in steps.items()}
    return read._replace(variables=variables, cells=cells)
