"""The figure of a forecast: a small panel for each variable of each subject."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import loosely
from bnscore.core.provenance import recording_provenance
from bnscore.core.series import Series
from bnscore.data.variable import Variable
from bnscore.inference.forecasts.series_rows import read_series
from bnscore.inference.network import Network
from bnscore.inference.new_rows import Rows
from bnscore.plot.style import BLUE, GREY, INK, WIDTH, Picture, label, of_panels, plain_numbers
from bnscore.tables.sourced_frame import RowsLike

MAX_PANELS = 36
MAX_COLUMNS = 4
MAX_STATES = 8  # the likeliest, in one panel
MIN_HISTORY = 20  # steps; or else three for each step ahead
MIN_STRIDE = 5  # steps between ticks
PAGE_HEIGHT = 9.0  # inches


class _Panel(NamedTuple):
    subject: str
    variable: Variable
    past: np.ndarray  # the cells of the last unbroken steps
    ahead: pd.DataFrame
    last_time: str


def forecast(
    network: Network,
    *,
    history: RowsLike,
    steps: int = 8,
    seed: int | None = 0,
    table: pd.DataFrame | None = None,
) -> Picture:
    """`table` is a forecast from this history that is already made, or some of its rows."""
    if table is None:
        table = network.forecast(history, steps, seed=seed)
    elif not isinstance(table, pd.DataFrame) or table.empty or {"step", "variable"} - {*table}:
        raise BnscoreError("table must hold rows of what forecast returns.")
    panels = _panels(network, history, table)
    n_variables = table["variable"].nunique()
    times = {panel.last_time for panel in panels}
    x_label = f"steps after {times.pop() if len(times) == 1 else 'the last row'}"
    if len(panels) > MAX_PANELS:
        n_shown = MAX_PANELS // n_variables * n_variables or MAX_PANELS  # whole subjects
        omission = f"Only the first {n_shown} of {len(panels):,} panels are drawn."
        warn(f"{omission} Choose others by the rows of the history, or of table= in Python.")
        x_label += f"\n{omission}"
        panels = panels[:n_shown]

    n_columns = min(MAX_COLUMNS, math.ceil(math.sqrt(len(panels))))
    if "subject" in table and 1 < n_variables <= MAX_COLUMNS:  # a row for each subject
        n_columns = n_variables
    n_rows = math.ceil(len(panels) / n_columns)
    picture = of_panels((WIDTH, min(PAGE_HEIGHT, 1.3 + 1.4 * n_rows)))
    body = picture.add_subfigure(picture.add_gridspec()[0])  # so that the legend lies below
    longest = max(len(panel.past) for panel in panels)
    horizon = int(table["step"].max())
    stride = max(horizon, MIN_STRIDE)
    ticks = range(stride, -longest, -stride)
    for number, panel in enumerate(panels):
        axes = body.add_subplot(n_rows, n_columns, number + 1)
        (_paint_states if panel.variable.is_discrete else _paint_numbers)(axes, panel)
        title = ": ".join(map(label, filter(None, [panel.subject, panel.variable.name])))
        axes.set_title(title, size=min(8, 580 / n_columns / len(title)), pad=3)
        axes.axvline(0, color=GREY, linewidth=0.6, linestyle=":")
        axes.set_xticks(ticks)
        axes.set_xlim(0.5 - longest, horizon + 0.5)
        axes.tick_params(labelsize=7, length=2, labelbottom=number >= len(panels) - n_columns)
    body.supxlabel(x_label, size=8)
    keys = {
        meaning: handle
        for axes in body.axes
        for handle, meaning in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    keys["95% interval"] = Patch(color=BLUE, alpha=0.2, lw=0)  # Matplotlib 3.10 cannot copy a band
    picture.legend(keys.values(), keys, loc="outside lower center", ncols=3, fontsize=8)
    return picture


def _panels(network: Network, history: RowsLike, table: pd.DataFrame) -> list[_Panel]:
    series = network.graph.annotations.series or Series()
    with recording_provenance(quietly=True):  # the forecast has warned of these rows
        read, timeline = read_series(history, network.variables, network.cuts, series)
    n_past = max(MIN_HISTORY, 3 * int(table["step"].max()))
    lasts = np.flatnonzero(np.diff(timeline.subjects, append=-1))
    recent = {}
    for last, depth in zip(lasts, timeline.depths[lasts], strict=True):
        rows = timeline.rows[last - min(depth, n_past) : last + 1]
        whose = _cells_at(read, rows[-1], [series.subject or ""]) if "subject" in table else {}
        recent["".join(whose.values())] = rows
    subjects = table["subject"].map(str) if "subject" in table else np.full(len(table), "")
    panels = []
    for (subject, name), ahead in table.groupby([subjects, table["variable"]], sort=False):
        if subject not in recent or name not in read.variables:
            raise BnscoreError("table is not a forecast by this network from this history.")
        rows = recent[str(subject)]
        time = _cells_at(read, rows[-1], list(series.time))
        when = ", ".join(f"{label(key)} {label(value)}" for key, value in time.items())
        variable = read.variables[str(name)]
        past = read.cells[variable.name][rows]
        panels.append(_Panel(str(subject), variable, past, ahead, when or "the last row"))
    return panels


def _cells_at(read: Rows, row: int, names: list[str]) -> dict[str, str]:
    """Of those columns that the history has."""
    column_of = {loosely(column): column for column in read.table.names}
    columns = [column_of[loosely(name)] for name in names if loosely(name) in column_of]
    return {column: str(read.table.frame[column].iloc[row]) for column in columns}


def _paint_numbers(axes: Axes, panel: _Panel) -> None:
    """The mean and the band set out from the last row, so that even one step shows."""
    past = np.where(panel.variable.is_observed(panel.past), panel.past, np.nan)
    seen: dict[str, Any] = {"color": INK, "linewidth": 0.9, "markersize": 2, "label": "history"}
    axes.plot(np.arange(1 - len(past), 1), past, ".-", **seen)
    steps = np.append(0, panel.ahead["step"])
    mean, lower, upper = (np.append(past[-1], panel.ahead[c]) for c in ("mean", "lower", "upper"))
    axes.plot(steps, mean, "--", color=BLUE, linewidth=1.2, label="mean")
    axes.fill_between(steps, lower, upper, color=BLUE, alpha=0.2, lw=0, label="95% interval")
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(plain_numbers())


def _paint_states(axes: Axes, panel: _Panel) -> None:
    """Each state has a row, which a bar of probability 1 would fill."""
    states = panel.variable.states
    likeliest = panel.ahead.groupby("state")["probability"].sum().nlargest(MAX_STATES).index
    codes = [code for code, state in enumerate(states) if state in likeliest]
    meaning = "probability, from 0 to 1"
    for place, code in enumerate(codes):
        seen = np.flatnonzero(panel.past == code) + 1 - len(panel.past)
        axes.plot(seen, np.full(len(seen), place), ".", color=INK, ms=3, label="state seen")
        ahead = panel.ahead[panel.ahead["state"] == states[code]]
        axes.bar(ahead["step"], 0.9, bottom=place - 0.45, color=GREY, alpha=0.2)
        heights = 0.9 * ahead["probability"]
        axes.bar(ahead["step"], heights, bottom=place - 0.45, color=BLUE, label=meaning)
    axes.set_yticks(range(len(codes)), [label(states[code]) for code in codes])
    axes.set_ylim(-0.5, len(codes) - 0.5)
    if len(codes) < len(states):
        axes.set_ylabel(f"{len(codes)} of {len(states)} states", size=7)
