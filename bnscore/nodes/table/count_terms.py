"""The one sum behind every fit of a table of counts:

    fit = Σ f(m_ijk, a) − Σ f(m_ij, r a)

It runs over the nonzero counts of the cells and of the rows, and a is the prior's weight on a cell.

    likelihood            f(m, a) = m ln m
    Laplace at the MLE    f(m, a) = (m + a − ½) ln m + ½ ln 2π − lnΓ(a)
    Laplace at the MAP    f(m, a) = (m + a − ½) ln(m + a) − a + ½ ln 2π − lnΓ(a)
    Dirichlet, exact      f(m, a) = lnΓ(m + a) − lnΓ(a)

Stirling's formula would add −m to both Laplace terms, but those of the cells and the rows cancel.
"""

from __future__ import annotations

import numpy as np

from bnscore.core.special import HALF_LOG_2PI, log_gamma
from bnscore.nodes.criterion import Method

# The choices of f, as numbers that the kernels have compiled in. OCCUPANCY has f = 1.
LIKELIHOOD, LAPLACE_MLE, LAPLACE_MAP, DIRICHLET, OCCUPANCY = range(5)

TERM_OF = {
    Method.LIKELIHOOD: LIKELIHOOD,
    Method.NORMALISED_LIKELIHOOD: LIKELIHOOD,
    Method.LAPLACE_MLE: LAPLACE_MLE,
    Method.LAPLACE_MAP: LAPLACE_MAP,
    Method.EXACT: DIRICHLET,
    Method.INTEGRATED: DIRICHLET,  # a table has no slopes
}


def sum_terms(term: int, m: np.ndarray, a: float) -> float:
    """Σ f(m, a) over nonzero counts."""
    if term == LIKELIHOOD:
        values = m * np.log(m)
    elif term == LAPLACE_MLE:
        values = (m + a - 0.5) * np.log(m) + (HALF_LOG_2PI - log_gamma(a))
    elif term == LAPLACE_MAP:
        values = (m + a - 0.5) * np.log(m + a) + (HALF_LOG_2PI - a - log_gamma(a))
    else:
        values = log_gamma(m + a) - log_gamma(a)
    return float(values.sum())
