"""Fitting a graph's tables by EM. All the tables are one vector of cells."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.data.family import Family
from bnscore.graph.dag import DAG
from bnscore.inference.assembly import check_cells
from bnscore.inference.elimination_plan import Inference
from bnscore.nodes.criterion import CellPrior

MAX_CELLS = 5_000_000
MAX_PASSES = 1_500
USUAL_PASSES = 30
# A step is Σ count × (change in ln θ)², which is about twice the nats that it gains.
FINE, ROUGH, UNSETTLED = 1e-11, 1e-2, 1e-5
FINE_LIKELIHOOD = 1e-8  # only its height counts, and it creeps toward tables with zeros
NO_PRIOR = CellPrior(pseudocount=1e-12)  # for the highest likelihood, with every logarithm finite
LONGEST_LEAP = 2.0  # in ln θ, so that no cell is thrown where it would take long to return from
RANDOM_STARTS, RANDOM_WEIGHT = 12, 2.0  # with hidden variables; the second is of a Dirichlet


class Point(NamedTuple):
    """Some tables, and what the rows say under them."""

    logs: np.ndarray
    counts: np.ndarray  # expected
    log_likelihood: float
    step: float = math.inf  # that EM took to get here

    @property
    def entropy(self) -> float:
        """Of the gaps, given what was observed."""
        return self.log_likelihood - float(self.counts @ self.logs)


class EM:
    def __init__(self, data: Encoded, graph: DAG) -> None:
        """`data` has distinct rows, in an order that the user's cannot sway."""
        self.data = data
        self.families = {name: (*graph.parents(name), name) for name in data.names}
        sizes = dict(zip(data.names, data.sizes, strict=True))
        self.shapes = [[sizes[v] for v in family] for family in self.families.values()]
        check_cells(dict(zip(data.names, map(math.prod, self.shapes), strict=True)), MAX_CELLS)
        passes = USUAL_PASSES * (RANDOM_STARTS if data.hidden else 1)
        self.inference = Inference(self.families, sizes, data.signed(), data.n_rows, passes)
        self.widths = np.array(data.sizes).repeat([math.prod(s[:-1]) for s in self.shapes])
        self._row_starts = self.widths.cumsum() - self.widths
        self.known = np.zeros(self.inference.starts[-1])  # the counts of families without a gap
        for is_known, cells in self.inference.known_cells():
            np.add.at(self.known, cells, data.row_weights[is_known].astype(float))

    def per_cell(self, prior: CellPrior) -> np.ndarray:
        lengths = np.diff(self.inference.starts)
        return prior.per_cell(lengths.astype(float)).repeat(lengths)

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.add.reduceat(values, self._row_starts))

    def tables(self, cells: np.ndarray) -> list[np.ndarray]:
        """Each variable's, with an axis for each member of its family."""
        parts = np.split(cells, self.inference.starts[1:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def counted(self, counts: np.ndarray) -> list[Family]:
        data, families = self.data, []
        for names, table in zip(self.families.values(), self.tables(counts), strict=True):
            labels = tuple(data.states[data.index[name]] for name in names)
            rows = table.reshape(-1, table.shape[-1])
            families.append(Family.of_table(names, labels, rows, data.n_samples))
        return families

    def at(self, weights: np.ndarray) -> Point:
        """The E step, for tables in proportion to the `weights`."""
        logs = np.log(weights / self.row_sums(weights).repeat(self.widths))
        found = self.inference.expect(logs, self.data.row_weights)
        total = float(found.weights @ found.logs + self.known @ logs)
        return Point(logs, self.known + found.counts, total)

    def peak(self, prior: CellPrior, start: np.ndarray | None = None, step: float = FINE) -> Point:
        """Where θ ∝ expected count + a. `start` is some counts; by default the known ones."""
        a = self.per_cell(prior)
        if start is None and self.data.hidden:
            random = np.random.default_rng(0)
            starts = (random.gamma(RANDOM_WEIGHT, size=len(a)) for _ in range(RANDOM_STARTS))
            ends = (self._climb(self.at(weights), a, ROUGH / 10) for weights in starts)
            start = max(ends, key=lambda end: _height(end, a)).counts
        return self._climb(self.at((self.known + 0.5 if start is None else start) + a), a, step)

    def filled(self, point: Point, copies: int, random: np.random.Generator) -> Encoded:
        """Each row so many times at so much less weight, with its gaps drawn."""
        data = self.data
        columns, _ = self.inference.complete(point.logs, random, copies)
        codes = np.array([columns[name] for name in data.names], data.codes.dtype)
        return replace(
            data, codes=codes, weights=data.row_weights.repeat(copies) / copies, hidden=()
        )

    def _climb(self, point: Point, a: np.ndarray, least_step: float) -> Point:
        """After each two steps, leap on along their curve (Varadhan and Roland, 2008)."""
        for _ in range(MAX_PASSES // 3):
            first = self._step(point, a)
            if first.step < least_step:
                return first
            second = self._step(first, a)
            along, weights = first.logs - point.logs, second.counts + a
            bend = second.logs - first.logs - along
            reach = math.sqrt((weights @ along**2) / (weights @ bend**2 + 1e-300))
            leap = 2 * reach * along + reach**2 * bend + point.logs - second.logs
            point = second
            if reach > 1:
                leapt = self.at(np.exp(second.logs + leap.clip(-LONGEST_LEAP, LONGEST_LEAP)))
                leapt = self._step(leapt, a)
                point = max(leapt, second, key=lambda end: _height(end, a))
        return point

    def _step(self, point: Point, a: np.ndarray) -> Point:
        after = self.at(point.counts + a)
        return after._replace(step=float((after.counts + a) @ (after.logs - point.logs) ** 2))


def _height(point: Point, a: np.ndarray) -> float:
    return point.log_likelihood + float(a @ point.logs)
