"""The local model of a discrete node: a multinomial for each joint state of its parents."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnscore.data.family import Family
from bnscore.data.joint_states import row_numbers
from bnscore.nodes.criterion import (
    HALF_LOG_2PI,
    LIKELIHOOD,
    CellPrior,
    Formula,
    log_gamma,
    sum_terms,
)
from bnscore.nodes.table.probability_table import ProbabilityTable


@dataclass(frozen=True, eq=False)
class Multinomial:
    family: Family

    @property
    def n_parameters(self) -> int:
        return self.family.q * (self.family.r - 1)

    @property
    def n_cells(self) -> int:
        return self.family.q * self.family.r

    @property
    def n_empty_cells(self) -> int:
        return self.n_cells - len(self.family.occupied.counts)

    @cached_property
    def log_likelihood(self) -> float:
        return self.fit(Formula(LIKELIHOOD))

    def fit(self, formula: Formula) -> float:
        """The log-likelihood, the exact evidence or a Laplace approximation, as the form says."""
        cells, a = self.family.occupied, self._per_cell(formula.prior)
        in_rows = sum_terms(formula.form, cells.row_counts, a * self.family.r)
        return sum_terms(formula.form, cells.counts, a) - in_rows

    def laplace_terms(self, prior: CellPrior) -> dict[str, float]:
        """The five terms that add up to the Laplace approximation at the MLE.

        Empty cells are integrated exactly, which gives the boundary term; the others are expanded.
        """
        occupied, r, a = self.family.occupied, self.family.r, self._per_cell(prior)
        log_rows, cells_per_row = np.log(occupied.row_counts), np.bincount(occupied.rows)
        n_cells, n_rows = len(occupied.counts), len(log_rows)
        sum_log_theta = np.log(occupied.counts).sum() - cells_per_row @ log_rows
        normaliser = n_rows * log_gamma(r * a) - n_cells * log_gamma(a)
        return {
            "log_likelihood": self.log_likelihood,
            "log_prior": float(normaliser + (a - 1) * sum_log_theta),
            "curvature": float(0.5 * (sum_log_theta - (cells_per_row - 1) @ log_rows)),
            "constant": (n_cells - n_rows) * HALF_LOG_2PI,
            "boundary": float(a * ((cells_per_row - r) @ log_rows)),
        }

    def distribution(self, prior: CellPrior) -> ProbabilityTable:
        """The posterior mean of each probability, (m_ijk + a) / (m_ij + r a)."""
        family, cells = self.family, self.family.occupied
        sizes = tuple(map(len, family.labels[:-1]))
        places = row_numbers(cells.parent_codes, sizes, cells.parent_codes.shape[1])
        weights = np.full((family.q, family.r), self._per_cell(prior))
        weights[places[cells.rows], cells.columns] += cells.counts
        weights /= weights.sum(axis=1, keepdims=True)
        return ProbabilityTable(family.labels[-1], family.parents, sizes, weights)

    def _per_cell(self, prior: CellPrior) -> float:
        family = self.family
        n_rows = family.occupied.parent_codes.shape[1] if prior.skips_empty_rows else family.q
        return prior.per_cell(float(max(1, n_rows) * family.r))
