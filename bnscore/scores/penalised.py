"""BIC and AIC: the log-likelihood, less a charge for each parameter."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from bnscore.core.arguments import check_positive
from bnscore.nodes.criterion import LIKELIHOOD, Formula
from bnscore.scores.base import CountScore


@dataclass(frozen=True)
class BIC(CountScore):
    """Σ m_ijk ln(m_ijk / m_ij) − (d/2) ln m, with d = q (r − 1) parameters.

    `penalty` multiplies the second term. Then it ranks graphs, but estimates no evidence.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(BIC()(family), 2)
    -1258.66
    """

    penalty: float = field(default=1.0, kw_only=True)

    name = "bic"
    formula = Formula(LIKELIHOOD)
    estimates_evidence = True
    is_equivalent = True

    def __post_init__(self) -> None:
        if check_positive("penalty", self.penalty) != 1:
            object.__setattr__(self, "name", f"{self.name}(penalty={self.penalty:g})")
            object.__setattr__(self, "estimates_evidence", False)

    def charge(self, q: np.ndarray, r: int, n_samples: float) -> np.ndarray:
        return np.asarray(self.penalty * 0.5 * math.log(max(1, n_samples)) * (q * (r - 1)))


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
