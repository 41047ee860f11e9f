"""The one sum behind every built-in score of counts:

    fit = Σ f(m_ijk, a) − Σ f(m_ij, r a)

It runs over the nonzero counts of a family, and a is the prior's weight on a cell.
"""

from __future__ import annotations

import math
from typing import NamedTuple, TypeVar

import numpy as np

HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)

# The forms of f. The kernels have these numbers compiled in.
LIKELIHOOD, LAPLACE_MLE, LAPLACE_MAP, DIRICHLET, OCCUPANCY = range(5)

Size = TypeVar("Size", float, np.ndarray)


class CellPrior(NamedTuple):
    """A Dirichlet prior: `ess` imagined rows spread over a table, and `pseudocount` a cell."""

    ess: float = 0.0
    pseudocount: float = 0.0
    skips_empty_rows: bool = False  # the imagined rows go only to parent states that occur
    strength: float = 1.0  # of the prior on the regressions of continuous nodes, as BGe has it

    def per_cell(self, n_cells: Size) -> Size:
        """a, given the number of cells that share the imagined rows."""
        a: Size = self.ess / n_cells + self.pseudocount
        return a


class Formula(NamedTuple):
    form: int
    prior: CellPrior = CellPrior()

    @property
    def ceiling(self) -> float:
        """What no family's fit is known to pass: the likelihood of counts is at most 1."""
        return 0.0 if self.form == LIKELIHOOD else math.inf


def sum_terms(form: int, m: np.ndarray, a: float) -> float:
    """Σ f(m, a) over nonzero counts."""
    # Stirling's −m is left out of both Laplace forms: the cells' and the rows' cancel.
    if form == LIKELIHOOD:
        terms = m * np.log(m)
    elif form == LAPLACE_MLE:
        terms = (m + a - 0.5) * np.log(m) + (HALF_LOG_2PI - log_gamma(a))
    elif form == LAPLACE_MAP:
        terms = (m + a - 0.5) * np.log(m + a) + (HALF_LOG_2PI - a - log_gamma(a))
    else:
        terms = log_gamma(m + a) - log_gamma(a)
    return float(terms.sum())


def log_gamma(x: np.ndarray | float) -> np.ndarray:
    """Importing SciPy's takes longer than a small job does."""
    return np.array(list(map(math.lgamma, np.ravel(x).tolist()))).reshape(np.shape(x))
