"""Forecasts of a series from its last steps, and whole series drawn from a network."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnscore.core.context import STEP, SUBJECT, TIME, WEIGHT
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import loosely, naturally
from bnscore.core.phrases import counted, listing, option
from bnscore.core.series import Lagged, Series
from bnscore.data.variable import Cells, Variable
from bnscore.inference.engine import Nodes
from bnscore.inference.forecasts.series_paths import Paths
from bnscore.inference.new_rows import Rows
from bnscore.inference.observed_shares import ObservedShares, with_drawn_parameters
from bnscore.inference.placing import placed
from bnscore.inference.ranges import Ranges
from bnscore.nodes.row_context import RowContext
from bnscore.schema.timeline import Timeline

PARAMETER_DRAWS = 50
PATHS = 10_000  # in all, for the means and again for the intervals
MAX_FORECAST_CELLS = 20_000  # steps times variables
RUN_UP = 20  # the most further steps of a history that are run through, to fill its last gaps
BURN_IN = 200  # steps
MAX_STEPS = 1_000_000  # of a sampled series
TAILS = (0.025, 0.975)
COLUMNS = ("subject", "step", "variable", "mean", "lower", "upper", "state", "probability")


class Process(NamedTuple):
    """The network of a series, with what it takes to run it forward."""

    nodes: Nodes
    series: Series
    constant: Collection[str]  # within a subject
    ranges: Ranges

    def _placed(self, nodes: Nodes, context: RowContext) -> Nodes:
        """A bend that went on beyond the data would feed on itself, step after step."""
        ranges = {**self.ranges, TIME: (self.series.start, self.series.end)}
        return placed(nodes, context._replace(ranges={n: np.array(r) for n, r in ranges.items()}))

    def _paths(
        self, nodes: Nodes, n: int, random: np.random.Generator, *, is_centred: bool = False
    ) -> Paths:
        return Paths(nodes, self.series, self.constant, n, random, is_centred=is_centred)

    def forecast(
        self,
        shares: ObservedShares,
        history: tuple[Rows, Timeline],
        context: RowContext,
        steps: int,
        random: np.random.Generator,
    ) -> pd.DataFrame:
        """Means are under the fitted parameters. Intervals allow for the doubt about those too."""
        (read, timeline), series = history, self.series
        read.refuse_unknown_states()
        if not read.n_rows:
            raise BnscoreError(f"There are no rows in {read.table.source}.")
        lasts = np.flatnonzero(np.diff(timeline.subjects, append=-1))
        context = self._with_future(context, timeline.rows[lasts], steps)
        futures = np.arange(read.n_rows, context.n_rows).reshape(len(lasts), steps)
        drawn = (with_drawn_parameters(self.nodes, shares, random) for _ in range(PARAMETER_DRAWS))
        doubted = [self._placed(one, context._replace(random=random)) for one in drawn]
        nodes = self._placed(self.nodes, context)
        records: list[dict[str, Any]] = []
        for last, depth, future in zip(lasts, timeline.depths[lasts], futures, strict=True):
            rows = timeline.rows[last - min(depth, series.depth + RUN_UP) : last + 1]
            shown = _last_steps(read, rows, series)
            runs = [self._paths(nodes, PATHS, random, is_centred=True)]
            runs += [self._paths(one, PATHS // PARAMETER_DRAWS, random) for one in doubted]
            whose = _subject_of(read, rows[-1], series) if len(lasts) > 1 else {}
            planned = zip([*shown, *[{}] * steps], [*rows[-len(shown) :], *future], strict=True)
            for step, (cells, row) in enumerate(planned, 1 - len(shown)):
                with np.errstate(over="ignore", invalid="ignore"):
                    fitted, *others = (run.advance(cells, row) for run in runs)
                for name in naturally(fitted.keys() - self.constant) if step > 0 else ():
                    spread = np.concatenate([other[name] for other in others])
                    for figures in _described(read.variables[name], fitted[name], spread, step):
                        records.append({**whose, "step": step, "variable": name, **figures})
        table = pd.DataFrame(records)
        return table[[column for column in COLUMNS if column in table]]

    def _with_future(self, context: RowContext, lasts: np.ndarray, steps: int) -> RowContext:
        """After the known rows come the next steps of each subject in turn, which show nothing."""
        ahead = np.tile(np.arange(1, steps + 1), len(lasts))
        future = {name: column[lasts].repeat(steps) for name, column in context.cells.items()}
        future |= self._empty_cells(len(ahead))
        future[STEP] += ahead
        if TIME in future and self.series.step:
            future |= self.series.at_times(future[TIME] + ahead * self.series.step.size)
        return context.updated({n: np.append(context.cells[n], future[n]) for n in future})

    def _empty_cells(self, n: int) -> dict[str, np.ndarray]:
        return {name: node.variable.empty_cells(n) for name, node in self.nodes.items()}

    def drawn(self, n: int, drifting: Collection[str], random: np.random.Generator) -> Cells:
        """A new subject's series, at the times that the network was fitted to, once it has run for
        a while. A differenced variable sets out from its first value, and one that is `drifting`
        from its median."""
        series, places = self.series, np.arange(-BURN_IN, max(1, n))
        context = self._empty_cells(len(places))
        context |= {SUBJECT: np.zeros_like(places), STEP: places, WEIGHT: np.ones(len(places))}
        if series.step:
            context |= series.at_times(series.start + places * series.step.size)
            context[TIME] = context[TIME].clip(series.start)  # a trend sets in only then
        path = self._paths(self._placed(self.nodes, RowContext(context, random=random)), 1, random)
        starts = {name: np.array([one.start]) for name, one in series.differences.items()}
        margins = {name: self.nodes[Lagged(name, 1).name] for name in drifting}
        held = {n: np.median(m.draw(PATHS, {}, random), keepdims=True) for n, m in margins.items()}
        shown = [*[held] * BURN_IN, starts, *[{}] * (n - 1)]
        with np.errstate(over="ignore", invalid="ignore"):
            run = [path.advance(cells, row) for row, cells in enumerate(shown)]
        cells = {
            name: np.concatenate([step[name] for step in run[BURN_IN:]])[:n] for name in run[0]
        }
        for name, column in cells.items():
            _check_finite(name, column, n, "n")
        return cells


def _last_steps(read: Rows, rows: np.ndarray, series: Series) -> Sequence[Cells]:
    """As few as a forecast needs: from the latest steps that show every column, if any do."""
    where = f"{read.table.source}, up to {read.table.row_name(rows[-1])}"
    needed = max(1, series.depth)
    if len(rows) < needed:
        raise BnscoreError(
            f"{where}: a forecast needs {counted(needed, 'unbroken step')}, and here "
            f"are {len(rows)}."
        )
    is_shown = {name: v.is_observed(read.cells[name][rows]) for name, v in read.variables.items()}
    if unknown := [name for name in series.differences if not is_shown[name].any()]:
        raise BnscoreError(f"{where}: the last steps have no {listing(unknown)} to go on from.")
    if gappy := [name for name, flags in is_shown.items() if not flags[-needed:].all()]:
        warn(
            f"{where}: the last steps lack {listing(gappy)}, which is drawn from the steps before."
        )
    else:
        rows = rows[-needed:]
    return [{name: cells[row : row + 1] for name, cells in read.cells.items()} for row in rows]


def _subject_of(read: Rows, row: int, series: Series) -> dict[str, object]:
    (column,) = (name for name in read.table.names if loosely(name) == loosely(str(series.subject)))
    return {"subject": read.table.frame[column].iloc[row]}


def _described(
    variable: Variable, fitted: np.ndarray, spread: np.ndarray, step: int
) -> list[Mapping[str, object]]:
    if variable.is_discrete:
        shares = np.bincount(spread, minlength=len(variable.states)) / len(spread)
        return [
            {"state": s, "probability": p} for s, p in zip(variable.states, shares, strict=True)
        ]
    _check_finite(variable.name, np.append(fitted, spread), step, "steps")
    lower, upper = np.quantile(spread, TAILS, method="inverted_cdf")
    return [{"mean": fitted.mean(), "lower": lower, "upper": upper}]


def _check_finite(name: str, values: np.ndarray, steps: int, argument: str) -> None:
    if not np.isfinite(values).all():
        raise BnscoreError(
            f"{name!r} grows past any number within {counted(steps, 'step')}. Give a smaller "
            f"{option(argument)}, or fit the network with {option('difference', [name])}."
        )
