"""The one formula behind every built-in score, in plain NumPy.

    score = Σ f(m_ijk, a) − Σ f(m_ij, r a) − penalty · q (r − 1)

The sums run over nonzero counts, and a = ess / (q r) + pseudocount is the prior's weight on a cell.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bnscore.data.family import Family, occupied_counts

HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)

# The forms of f. The kernels have these numbers compiled in.
LIKELIHOOD, LAPLACE_MLE, LAPLACE_MAP, DIRICHLET = range(4)


class Formula(NamedTuple):
    form: int
    ess: float = 0.0
    pseudocount: float = 0.0
    penalty: float = 0.0

    def cell_prior(self, family: Family) -> float:
        return self.ess / (family.q * family.r) + self.pseudocount

    def score(self, family: Family) -> float:
        cells, rows = occupied_counts(family)
        a = self.cell_prior(family)
        fit = self._sum(cells, a) - self._sum(rows, a * family.r)
        return fit - self.penalty * (family.q * (family.r - 1))

    def _sum(self, m: np.ndarray, a: float) -> float:
        # Stirling's −m is left out of both Laplace forms: the cells' and the rows' cancel.
        if self.form == LIKELIHOOD:
            terms = m * np.log(m)
        elif self.form == LAPLACE_MLE:
            terms = (m + a - 0.5) * np.log(m) + (HALF_LOG_2PI - gammaln(a))
        elif self.form == LAPLACE_MAP:
            terms = (m + a - 0.5) * np.log(m + a) + (HALF_LOG_2PI - a - gammaln(a))
        else:
            terms = gammaln(m + a) - gammaln(a)
        return float(terms.sum())


def log_likelihood(family: Family) -> float:
    return Formula(LIKELIHOOD).score(family)


def laplace_terms(family: Family, a: float) -> dict[str, float]:
    """The five terms that add up to the Laplace approximation at the MLE.

    Empty cells are integrated exactly, which gives the boundary term; only the others are expanded.
    """
    cells, rows = occupied_counts(family)
    log_rows = np.log(rows)
    occupied_per_row = np.bincount(family._cell_rows)
    sum_log_theta = np.log(cells).sum() - occupied_per_row @ log_rows
    normaliser = len(rows) * gammaln(family.r * a) - len(cells) * gammaln(a)
    return {
        "log_likelihood": log_likelihood(family),
        "log_prior": float(normaliser + (a - 1) * sum_log_theta),
        "curvature": float(0.5 * (sum_log_theta - (occupied_per_row - 1) @ log_rows)),
        "constant": (len(cells) - len(rows)) * HALF_LOG_2PI,
        "boundary": float(a * ((occupied_per_row - family.r) @ log_rows)),
    }
