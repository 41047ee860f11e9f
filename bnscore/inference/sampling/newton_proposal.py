"""`NewtonProposal`: a joint normal distribution for the missing measurements of each group.

With g the gradient of the group's log density at some anchor, and A its curvature, the mean is the
anchor + A⁻¹ g, and the covariance A⁻¹. Among lines with normal noise that is the very posterior,
however closely the measurements are tied. The derivatives are finite differences. Each
measurement is taken on its own node's scale, where it is nearest to normal.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np

from bnscore.core.scales import Scale
from bnscore.core.special import HALF_LOG_2PI
from bnscore.data.variable import Cells
from bnscore.inference.engine import Nodes
from bnscore.inference.sampling.row_gaps import RowGaps, log_densities_in

STEP = 0.25  # of a difference, in standard deviations given the parents
DRAWS_FOR_STEP = 16
LEAST_CURVATURE = 1e-10


class NewtonProposal:
    """The gaps are numbered variable by variable. Derivatives are in units of each one's step."""

    def __init__(
        self, gaps: RowGaps, nodes: Nodes, cells: Cells, random: np.random.Generator
    ) -> None:
        self._gaps = gaps
        self._random = random
        self._rows: dict[str, np.ndarray] = {}
        self._numbers: dict[str, np.ndarray] = {}  # [row], and −1 where there is no such gap
        self._steps: dict[str, float] = {}
        self._scales = {name: node.scale for name, node in nodes.items()}
        n_gaps = 0
        for name, node in nodes.items():
            rows = gaps.rows[name][gaps.has_density[name][gaps.rows[name]]]
            if not node.variable.has_density or not len(rows):
                continue
            self._rows[name] = rows
            self._numbers[name] = np.full(len(cells[name]), -1)
            self._numbers[name][rows] = n_gaps + np.arange(len(rows))
            n_gaps += len(rows)
            draws = gaps.drawn(node, cells, rows[:1].repeat(DRAWS_FOR_STEP), random)
            draws = node.scale.forward(draws)
            self._steps[name] = STEP * float(np.abs(draws - draws.mean()).mean()) or 1.0
        self._groups = self._flat(gaps.group_of).astype(int)
        sizes = np.bincount(self._groups)[self._groups]
        by_group = np.argsort(self._groups, kind="stable")
        # For each size of group, [group, place]: the numbers of its gaps.
        self._blocks = [by_group[sizes[by_group] == k].reshape(-1, k) for k in np.unique(sizes)]
        self._places = np.empty(n_gaps, int)
        for block in self._blocks:
            self._places[block] = np.arange(block.shape[1])

    def _flat(self, cells: Cells) -> np.ndarray:
        return np.concatenate([[], *(cells[name][rows] for name, rows in self._rows.items())])

    def _each(
        self, method: Callable[[Scale, np.ndarray], np.ndarray], of: np.ndarray
    ) -> np.ndarray:
        """A method of each gap's scale, on a number for each gap."""
        parts = (
            method(self._scales[v], of[self._numbers[v][rows]]) for v, rows in self._rows.items()
        )
        return np.concatenate(list(parts))

    def log_chances(
        self, nodes: Nodes, anchor: Cells, target: Cells, is_drawn: np.ndarray
    ) -> np.ndarray:
        """The log density of each group's measurements in `target`, where those of the groups
        with `is_drawn` are first drawn anew."""
        logs = np.zeros(self._gaps.n_groups)
        if not self._rows:
            return logs
        gradient, curvature = self._derivatives(nodes, anchor)
        steps = np.repeat(list(self._steps.values()), list(map(len, self._rows.values())))
        origin = self._each(Scale.forward, self._flat(anchor))
        values = self._each(Scale.forward, self._flat(target))
        for block in self._blocks:
            groups = self._groups[block[:, 0]]
            sizes, axes = np.linalg.eigh(curvature[block, : block.shape[1]])
            roots = np.sqrt(np.abs(sizes).clip(LEAST_CURVATURE))  # a curve may bend the wrong way
            centres = np.einsum("gpa,gp->ga", axes, gradient[block]) / roots**2
            noise = self._random.normal(size=block.shape)
            offsets = np.einsum("gpa,ga->gp", axes, centres + noise / roots)
            fresh = origin[block] + steps[block] * offsets
            values[block] = np.where(is_drawn[groups, None], fresh, values[block])
            along_axes = np.einsum("gpa,gp->ga", axes, (values - origin)[block] / steps[block])
            squares = ((along_axes - centres) * roots) ** 2
            of_scales = np.log(roots) - np.log(steps[block]) - HALF_LOG_2PI
            logs[groups] = (of_scales - squares / 2).sum(axis=1)
        values = np.where(
            is_drawn[self._groups], self._each(Scale.inverse, values), self._flat(target)
        )
        for name, rows in self._rows.items():
            target[name][rows] = values[self._numbers[name][rows]]
        return logs + np.bincount(self._groups, self._each(Scale.log_slope, values), len(logs))

    @np.errstate(invalid="ignore")  # where the anchor has no density
    def _derivatives(self, nodes: Nodes, anchor: Cells) -> tuple[np.ndarray, np.ndarray]:
        """[gap], and [gap, place of another in its group]"""
        gradient = np.zeros(len(self._groups))
        curvature = np.zeros((len(self._groups), self._blocks[-1].shape[1]))
        for child, node in nodes.items():
            counts = self._gaps.has_density[child]
            members = [name for name in (child, *node.parents) if name in self._rows]
            for name in members:
                rows = self._rows[name][counts[self._rows[name]]]
                trials = {name: self._shifted(anchor, name, rows, [-1, 0, 1])}
                logs = log_densities_in(node, anchor, rows, trials)
                if name == child:
                    logs -= self._scales[name].log_slope(trials[name])
                below, here, above = logs.T
                numbers = self._numbers[name][rows]
                gradient[numbers] += (above - below) / 2
                curvature[numbers, self._places[numbers]] += 2 * here - above - below
            for a, b in itertools.combinations(members, 2):
                rows = self._rows[a]
                rows = rows[counts[rows] & (self._numbers[b][rows] >= 0)]
                if not len(rows):
                    continue
                trials = {
                    a: self._shifted(anchor, a, rows, [-0.5, -0.5, 0.5, 0.5]),
                    b: self._shifted(anchor, b, rows, [-0.5, 0.5, -0.5, 0.5]),
                }
                cross = log_densities_in(node, anchor, rows, trials) @ [-1, 1, 1, -1]
                first = self._numbers[a][rows]
                second = self._numbers[b][rows]
                curvature[first, self._places[second]] += cross
                curvature[second, self._places[first]] += cross
        return np.nan_to_num(gradient, posinf=0, neginf=0), np.nan_to_num(
            curvature, posinf=0, neginf=0
        )

    def _shifted(self, cells: Cells, name: str, rows: np.ndarray, by: list[float]) -> np.ndarray:
        scale = self._scales[name]
        return scale.inverse(
            scale.forward(cells[name][rows, None]) + self._steps[name] * np.array(by)
        )
