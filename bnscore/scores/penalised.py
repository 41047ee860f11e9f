"""BIC and AIC: the log-likelihood, less a charge for each parameter."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from bnscore.local.formula import LIKELIHOOD, Formula
from bnscore.scores.base import CountScore


@dataclass(frozen=True)
class BIC(CountScore):
    """Σ m_ijk ln(m_ijk / m_ij) − (d/2) ln m, with d = q (r − 1) parameters.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(BIC()(family), 2)
    -1258.66
    """

    name = "bic"
    formula = Formula(LIKELIHOOD)
    estimates_evidence = True
    is_equivalent = True

    def charge(self, q: np.ndarray, r: int, n_samples: float) -> np.ndarray:
        return np.asarray(0.5 * math.log(n_samples) * (q * (r - 1)))


@dataclass(frozen=True)
class AIC(CountScore):
    """Σ m_ijk ln(m_ijk / m_ij) − d. It ranks graphs, but does not estimate their evidence.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(AIC()(family), 2)
    -1253.14
    """

    name = "aic"
    formula = Formula(LIKELIHOOD)
    is_equivalent = True

    def charge(self, q: np.ndarray, r: int, n_samples: float) -> np.ndarray:
        return np.asarray(q * (r - 1))


NAMED = (BIC(), AIC())
