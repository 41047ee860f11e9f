"""`Family`: the counts of a label given its parents, with a multinomial for each row of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.special import HALF_LOG_2PI, log_gamma
from bnscore.data.joint_states import OccupiedCells, row_numbers
from bnscore.data.variable import Variable
from bnscore.nodes.criterion import CellPrior, Hyperparameters, Method
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.table.count_terms import TERM_OF, sum_terms
from bnscore.nodes.table.probability_table import ProbabilityTable
from bnscore.nodes.table.regret import table_regret

MAX_DENSE_COUNTS = 100_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Family(FamilyFit):
    """The counts m_ijk of `child` given `parents`. Only occupied cells are stored.

    Attributes:
        n_samples: the number of rows of data.
    """

    occupied: OccupiedCells

    @classmethod
    def of_table(cls, members: Sequence[Variable], table: np.ndarray, n_samples: float) -> Family:
        """From a full array of q × r counts. The child is the last of the members."""
        *parents, child = members
        rows, columns = np.nonzero(table)
        occupied_rows, ranks = np.unique(rows, return_inverse=True)
        shape = [*(parent.n_groups for parent in parents), 1]  # the 1 serves a family of one
        codes = np.array(np.unravel_index(occupied_rows, shape)[:-1], int)
        parent_codes = codes.reshape(-1, len(occupied_rows))
        occupied = OccupiedCells(table[rows, columns], ranks, columns, parent_codes)
        return cls(child, tuple(parents), n_samples, occupied)

    @property
    def r(self) -> int:
        """The number of the child's states."""
        return len(self.variable.states)

    @cached_property
    def q(self) -> int:
        """The number of the parents' joint states, those that never occur included."""
        return math.prod(len(parent.states) for parent in self.parent_variables)

    @cached_property
    def counts(self) -> np.ndarray:
        """A read-only array with r columns, and a row for each of `parent_states`."""
        cells = self.occupied
        n_rows = cells.parent_codes.shape[1]
        if n_rows * self.r > MAX_DENSE_COUNTS:
            raise BnscoreError(
                f"The counts of {self.child!r} would fill {n_rows:,} × {self.r:,} cells; "
                f"the limit is {MAX_DENSE_COUNTS:,}."
            )
        counts = np.zeros((n_rows, self.r), cells.counts.dtype)
        counts[cells.rows, cells.columns] = cells.counts
        counts.flags.writeable = False
        return counts

    @cached_property
    def parent_states(self) -> tuple[tuple[str, ...], ...]:
        """The parents' joint states that occur."""
        parents = self.parent_variables
        return tuple(
            tuple(parent.states[code] for parent, code in zip(parents, codes, strict=True))
            for codes in self.occupied.parent_codes.T.tolist()
        )

    @property
    def n_parameters(self) -> int:
        return self.q * (self.r - 1)

    @property
    def n_cells(self) -> int:
        return self.q * self.r

    @property
    def n_empty_cells(self) -> int:
        return self.n_cells - len(self.occupied.counts)

    def log_fit(self, method: Method, prior: Hyperparameters) -> float:
        term = TERM_OF[method]
        a = self._per_cell(prior.cells)
        in_cells = sum_terms(term, self.occupied.counts, a)
        in_rows = sum_terms(term, self.occupied.row_counts, a * self.r)
        if method is Method.NORMALISED_LIKELIHOOD:
            return in_cells - in_rows - table_regret(self.n_samples, float(self.q), self.r)
        return in_cells - in_rows

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        """Empty cells are integrated exactly, and only the others are expanded.

        A row with M observations in s of its r cells, and θ_k = m_k / M in those, gives

            log_prior    lnΓ(r a) − s lnΓ(a) + (a − 1) Σ ln θ_k
            curvature    −½ [(s − 1) ln M − Σ ln θ_k]
            constant     ((s − 1)/2) ln 2π
            boundary     −(r − s) a ln M
        """
        a = self._per_cell(prior.cells)
        log_totals = np.log(self.occupied.row_counts)
        cells_per_row = np.bincount(self.occupied.rows)
        n_cells = len(self.occupied.counts)
        n_rows = len(log_totals)
        sum_log_theta = np.log(self.occupied.counts).sum() - cells_per_row @ log_totals
        normaliser = n_rows * log_gamma(self.r * a) - n_cells * log_gamma(a)
        return {
            "log_likelihood": self.log_likelihood,
            "log_prior": float(normaliser + (a - 1) * sum_log_theta),
            "curvature": float(0.5 * (sum_log_theta - (cells_per_row - 1) @ log_totals)),
            "constant": (n_cells - n_rows) * HALF_LOG_2PI,
            "boundary": float(a * ((cells_per_row - self.r) @ log_totals)),
        }

    def distribution(self, prior: Hyperparameters) -> ProbabilityTable:
        """The posterior mean of each probability, (m_ijk + a) / (m_ij + r a)."""
        cells = self.occupied
        sizes = [len(parent.states) for parent in self.parent_variables]
        places = row_numbers(cells.parent_codes, sizes, cells.parent_codes.shape[1])
        counts = np.zeros((self.q, self.r), cells.counts.dtype)
        counts[places[cells.rows], cells.columns] = cells.counts
        prior_count = float(self._per_cell(prior.cells))
        weights = counts + prior_count
        weights /= weights.sum(axis=1, keepdims=True)
        return ProbabilityTable(self.variable, self.parent_variables, weights, counts, prior_count)

    def _per_cell(self, prior: CellPrior) -> float:
        n_rows = self.occupied.parent_codes.shape[1] if prior.skips_empty_rows else self.q
        return prior.per_cell(float(max(1, n_rows) * self.r))
