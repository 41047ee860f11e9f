"""`Paths`: many runs of a series, taken forward one step at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection

import numpy as np

from bnscore.core.context import ROW
from bnscore.core.scales import OWN_UNITS
from bnscore.core.series import Series
from bnscore.data.variable import Cells, Kind
from bnscore.inference.engine import Nodes
from bnscore.inference.forecasts.series_rows import as_measured
from bnscore.nodes.distribution import Distribution


class Paths:
    """With `is_centred`, each step's noise has a mean of exactly 0 over the paths. The means of a
    linear series are then exact."""

    def __init__(
        self,
        nodes: Nodes,
        series: Series,
        constant: Collection[str],
        n_paths: int,
        random: np.random.Generator,
        *,
        is_centred: bool = False,
    ) -> None:
        self._series = series
        self._constant = constant
        self._last: dict[str, np.ndarray] = {}
        self._n = n_paths
        self._random = random
        self._is_centred = is_centred
        self._steps = {name: series.split(name) for name in nodes}
        self._present = {
            n: node for n, node in nodes.items() if n != ROW and not self._steps[n].lag
        }
        # The latest step comes first. Before the first, each cell is drawn from its margin.
        self._past: deque[dict[str, np.ndarray]] = deque(
            ({} for _ in range(series.lags)), series.lags
        )
        for name, step in self._steps.items():
            if step.lag:
                self._past[step.lag - 1][step.variable] = nodes[name].draw(n_paths, {}, random)
        self._levels = {name: np.full(n_paths, np.nan) for name in series.differences}

    def advance(self, shown: Cells, row: int) -> dict[str, np.ndarray]:
        """Take a step, in which any cell that is not `shown` is drawn. All is as it is measured.

        Nodes that are `placed` know the step as that `row`. A differenced variable is NaN until
        some step has shown it.
        """
        cells = {ROW: np.full(self._n, float(row))}
        measured = {}
        for name, node in self._present.items():
            variable = node.variable
            is_shown = name in shown and variable.is_observed(shown[name]).all()
            if name in self._constant and name in self._last and not is_shown:
                cells[name] = measured[name] = self._last[name]
                continue
            if name not in self._levels:
                cells[name] = (
                    np.full(self._n, shown[name]) if is_shown else self._drawn(node, cells)
                )
                measured[name] = cells[name]
                continue
            variable = as_measured(variable, self._series)
            cells[name] = self._drawn(node, cells)
            before = self._levels[name]
            self._levels[name] = before + cells[name]
            if is_shown:
                self._levels[name] = np.full(self._n, variable.to_model_scale(shown[name]))
                cells[name] = np.where(np.isnan(before), cells[name], self._levels[name] - before)
            measured[name] = variable.to_user_units(self._levels[name])
        self._past.appendleft(cells)
        self._last = cells
        return measured

    def _drawn(self, node: Distribution, now: Cells) -> np.ndarray:
        given = {}
        for parent in node.parents:
            name, lag = self._steps[parent]
            given[parent] = self._past[lag - 1][name] if lag else now[name]
        values = node.draw(self._n, given, self._random)
        if self._is_centred and node.variable.kind is Kind.MEASUREMENT and node.scale == OWN_UNITS:
            values += node.expectation(self._n, given).mean() - values.mean()
        return values
