"""The steps of EM for a network of tables. The E step is exact, by variable elimination.

All the tables are one vector of cells. The parameters are the cells' log probabilities, and the
statistics are their expected counts.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.fit.missing.em import Point
from bnscore.fit.missing.exact_steps import ExactPoint, ExactSteps
from bnscore.graph.dag import DAG
from bnscore.inference.assembly import check_cells
from bnscore.inference.elimination.elimination_plan import EliminationPlan
from bnscore.nodes.criterion import CellPrior
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.table.multinomial import Family

MAX_CELLS = 5_000_000
USUAL_PASSES = 30  # over the rows, in one climb
USUAL_FITS = 20  # in one search
RANDOM_STARTS = 12  # with hidden variables, whose likelihood has many peaks
START_CONCENTRATION = 2.0  # of the Dirichlet distribution that those starts are drawn from
COPIES = 4  # of each row, when gaps are filled: more cost time, and leave less of the draws' noise


class TableSteps(ExactSteps):
    """Inference is planned once, and then serves every E step.

    Attributes:
        members: each variable's parents, and last the variable itself.
        widths: the number of cells in each row of each table.
        known: the counts from those rows in which a family has no gap.
    """

    def __init__(self, data: Encoded, graph: DAG, *, is_one_of_many: bool = False) -> None:
        """`is_one_of_many` says that a search fits many such graphs, which makes compiling pay."""
        super().__init__(data, graph)
        self.members = {name: (*graph.parents(name), name) for name in data.names}
        sizes = dict(zip(data.names, data.sizes, strict=True))
        self._shapes = [[sizes[name] for name in family] for family in self.members.values()]
        check_cells(dict(zip(data.names, map(math.prod, self._shapes), strict=True)), MAX_CELLS)
        passes = USUAL_PASSES * RANDOM_STARTS if data.hidden else USUAL_PASSES
        if is_one_of_many:
            passes *= USUAL_FITS
        self.inference = EliminationPlan(self.members, sizes, data.cells(), data.n_rows, passes)
        self.widths = np.array(data.sizes).repeat([math.prod(s[:-1]) for s in self._shapes])
        self._row_starts = self.widths.cumsum() - self.widths
        self._per_cell: dict[CellPrior, np.ndarray] = {}
        self.known = np.zeros(self.inference.starts[-1])
        for is_known, cells in self.inference.known_cells():
            np.add.at(self.known, cells, data.row_weights[is_known].astype(float))

    def starts(self, prior: CellPrior, random: np.random.Generator) -> list[np.ndarray]:
        if not self.data.hidden:
            return [self.maximise(self.known + 0.5, prior)]
        size = len(self.known)
        return [np.log(random.gamma(START_CONCENTRATION, size=size)) for _ in range(RANDOM_STARTS)]

    def expect(self, parameters: np.ndarray) -> ExactPoint:
        logs = self._log_shares(np.exp(parameters))  # an extrapolated row need not sum to 1
        expected = self.inference.expect(logs, self.data.row_weights)
        log_likelihood = float(expected.weights @ expected.logs + self.known @ logs)
        return Point(logs, self.known + expected.counts, log_likelihood)

    def maximise(self, statistics: np.ndarray, prior: CellPrior) -> np.ndarray:
        """θ ∝ expected count + a: the mode in log-odds coordinates."""
        return self._log_shares(statistics + self.per_cell(prior))

    def information(self, point: ExactPoint, prior: CellPrior) -> np.ndarray:
        return np.asarray(point.statistics + self.per_cell(prior))

    def log_prior(self, parameters: np.ndarray, prior: CellPrior) -> float:
        return float(self.per_cell(prior) @ parameters)

    def families(self, point: ExactPoint) -> list[FamilyFit]:
        families: list[FamilyFit] = []
        for names, table in zip(self.members.values(), self.tables(point.statistics), strict=True):
            members = [self.data.variable(name) for name in names]
            rows = table.reshape(-1, table.shape[-1])
            families.append(Family.of_table(members, rows, self.data.n_samples))
        return families

    def filled(self, point: ExactPoint, random: np.random.Generator) -> Encoded:
        """Several copies of each row, which share its weight, each with its gaps drawn."""
        data = self.data
        columns, _ = self.inference.complete(point.parameters, random, COPIES)
        codes = np.array([columns[name] for name in data.names], data.codes.dtype)
        weights = data.row_weights.repeat(COPIES) / COPIES
        return replace(data, codes=codes, weights=weights, hidden=())

    def per_cell(self, prior: CellPrior) -> np.ndarray:
        """The prior's weight a on each cell."""
        if prior not in self._per_cell:
            lengths = np.diff(self.inference.starts)
            self._per_cell[prior] = prior.per_cell(lengths.astype(float)).repeat(lengths)
        return self._per_cell[prior]

    def row_sums(self, cells: np.ndarray) -> np.ndarray:
        return np.asarray(np.add.reduceat(cells, self._row_starts))

    def tables(self, cells: np.ndarray) -> list[np.ndarray]:
        """Each variable's table, with an axis for each member of its family."""
        parts = np.split(cells, self.inference.starts[1:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def _log_shares(self, weights: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(weights / self.row_sums(weights).repeat(self.widths)))
