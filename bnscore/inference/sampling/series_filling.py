"""Fills the gaps of a series from the steps on both sides.

A cell of a series stands in its own row, and in each later one that reaches back to it. Here it has
one value in all of them. It is drawn from the steps before, and then moved by Metropolis steps that
weigh every family that it is in. Cells further apart than the lags share none, and move together.
"""

from __future__ import annotations

import numpy as np

from bnscore.core.context import ROW
from bnscore.core.series import Lagged
from bnscore.data.variable import Cells
from bnscore.inference.engine import Nodes

SWEEPS = (8, 100)  # the fewest and the most; a run of k gaps needs about k²
NO_ROW = -1


def filled_series(
    nodes: Nodes, cells: Cells, steps: np.ndarray, random: np.random.Generator
) -> dict[str, np.ndarray]:
    """`steps` rises by 1 from each row to the one that follows it. All is on the model's scale."""
    series = _Unrolled(nodes, cells, steps, random)
    depth = series.draw_forward()
    for _ in range(int(np.clip(2 * depth**2, *SWEEPS))):
        series.sweep()
    every_row = np.arange(len(steps))
    return {name: series.cells_of(name, every_row) for name in nodes}


class _Unrolled:
    """A *place* is a step that some row shows or reaches back to."""

    def __init__(
        self, nodes: Nodes, cells: Cells, steps: np.ndarray, random: np.random.Generator
    ) -> None:
        self._nodes, self._cells, self._random = nodes, cells, random
        self._steps = {name: Lagged.of(name) for name in nodes if name != ROW}
        self._lags = max(step.lag for step in self._steps.values())
        reached = np.unique(steps[:, None] - np.arange(self._lags + 1))
        self._places = np.searchsorted(reached, steps)
        self._row_at = np.full(len(reached) + self._lags, NO_ROW)
        self._row_at[self._places] = np.arange(len(steps))
        self._values: dict[str, np.ndarray] = {}
        for name, (variable, lag) in self._steps.items():
            kind = nodes[name].variable
            values = self._values.setdefault(variable, kind.empty_cells(len(reached)))
            is_shown = kind.is_observed(cells[name])
            values[self._places[is_shown] - lag] = cells[name][is_shown]
        self._gaps = {
            name: np.flatnonzero(~nodes[name].variable.is_observed(self._values[name]))
            for name, step in self._steps.items()
            if not step.lag
        }

    def cells_of(self, name: str, rows: np.ndarray) -> np.ndarray:
        if name == ROW:
            return np.asarray(self._cells[ROW][rows])
        variable, lag = self._steps[name]
        return np.asarray(self._values[variable][self._places[rows] - lag])

    def _given(self, name: str, rows: np.ndarray) -> Cells:
        return {parent: self.cells_of(parent, rows) for parent in self._nodes[name].parents}

    def _drawn(self, name: str, places: np.ndarray) -> np.ndarray:
        """Given the parents; or before the first row, from the margin of an earlier step."""
        rows = self._row_at[places]
        values = self._values[name][places]
        has_row = rows != NO_ROW
        given = self._given(name, rows[has_row])
        values[has_row] = self._nodes[name].draw(int(has_row.sum()), given, self._random)
        if margin := self._nodes.get(Lagged(name, 1).name):
            values[~has_row] = margin.draw(int((~has_row).sum()), {}, self._random)
        return np.asarray(values)

    def draw_forward(self) -> int:
        """Each gap is drawn once its parents are. Return the rounds that most of them took."""
        waiting = {name: gaps[self._is_needed(name, gaps)] for name, gaps in self._gaps.items()}
        self._gaps = dict(waiting)
        n_gaps = n_left = sum(map(len, waiting.values()))
        depth = 0
        while n_left:
            depth += n_left > n_gaps / 10
            for name, places in waiting.items():
                rows = self._row_at[places]
                is_ready = np.ones(len(places), bool)
                for parent, cells in self._given(name, rows).items():
                    is_ready &= self._nodes[parent].variable.is_observed(cells) | (rows == NO_ROW)
                if is_ready.any():
                    self._values[name][places[is_ready]] = self._drawn(name, places[is_ready])
                    waiting[name] = places[~is_ready]
            n_left = sum(map(len, waiting.values()))
        return depth

    def _is_needed(self, name: str, places: np.ndarray) -> np.ndarray:
        """A variable without earlier steps has no cell before the first row."""
        return np.asarray((self._row_at[places] != NO_ROW) | (Lagged(name, 1).name in self._nodes))

    def sweep(self) -> None:
        for name, gaps in self._gaps.items():
            for turn in range(self._lags + 1):
                if len(places := gaps[gaps % (self._lags + 1) == turn]):
                    drawn = self._drawn(name, places)
                    self._move(name, places, drawn, is_own_weighed=False)
                    self._move(name, places, self._nearby(name, places), is_own_weighed=True)

    def _nearby(self, name: str, places: np.ndarray) -> np.ndarray:
        """A proposal that is as likely as its reverse, for a cell that its children pin down."""
        variable, values = self._nodes[name].variable, self._values[name][places]
        if variable.is_discrete:
            return self._random.integers(len(variable.states), size=len(places))
        if not variable.has_density:
            return np.asarray(values)
        apart = self._drawn(name, places) - self._drawn(name, places)
        return np.asarray(values + apart * 0.03 ** self._random.random(len(places)))

    def _move(
        self, name: str, places: np.ndarray, new: np.ndarray, *, is_own_weighed: bool
    ) -> None:
        old = self._values[name][places]
        before = self._log_densities(name, places, is_own_weighed)
        self._values[name][places] = new
        after = self._log_densities(name, places, is_own_weighed)
        is_accepted = after + self._random.exponential(size=len(places)) >= before
        self._values[name][places] = np.where(is_accepted, new, old)

    @np.errstate(over="ignore")  # the density is then 0
    def _log_densities(self, name: str, places: np.ndarray, is_own_weighed: bool) -> np.ndarray:
        """Of the families that hold the cells at these places."""
        logs = np.zeros(len(places))
        for child, node in self._nodes.items():
            lags = [
                self._steps[p].lag for p in node.parents if p != ROW and self._steps[p][0] == name
            ]
            for lag in [*lags, 0] if child == name and is_own_weighed else lags:
                rows = self._row_at[places + lag]
                has_row, rows = rows != NO_ROW, rows[rows != NO_ROW]
                logs[has_row] += node.log_density(
                    self.cells_of(child, rows), self._given(child, rows)
                )
        if is_own_weighed and (margin := self._nodes.get(Lagged(name, 1).name)):
            is_early = self._row_at[places] == NO_ROW
            logs[is_early] += margin.log_density(self._values[name][places[is_early]], {})
        return logs
