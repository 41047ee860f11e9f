"""qNML, the quotient normalised maximum likelihood (Silander et al., 2018)."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import numpy as np

from bnscore.nodes.criterion import HALF_LOG_2PI, LIKELIHOOD, Formula
from bnscore.scores.base import CountScore

MAX_TERMS = 1 << 16  # past this, the expansion is within 1e-4 of the sum, and far quicker


@dataclass(frozen=True)
class QNML(CountScore):
    """Σ m_ijk ln(m_ijk / m_ij) − reg(m, q r) + reg(m, q), where reg is the multinomial regret.

    It has no prior to choose. It is a code length, and does not estimate the evidence.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(QNML()(family), 2)
    -1258.0
    """

    name = "qnml"
    formula = Formula(LIKELIHOOD)
    is_equivalent = True
    takes_continuous = False

    def charge(self, q: np.ndarray, r: int, n_samples: float) -> np.ndarray:
        distinct = np.unique(q)
        charges = [regret(n_samples, k * r) - regret(n_samples, k) for k in distinct.tolist()]
        return np.array(charges).take(distinct.searchsorted(q))


@functools.lru_cache(maxsize=1 << 16)
def regret(n: float, k: float) -> float:
    """The log of the highest likelihoods of all sequences of n draws from k states, summed.

    That sum has the terms t_0 = 1 and t_{h+1} = t_h (1 − h/n) (k − 1 + h) / (h + 1), up to h = n
    (Mononen and Myllymäki, 2008). They rise to one peak, and die out within a few √n of it.
    """
    if k <= 1:
        return 0.0
    peak = 2 * n / (1 + math.sqrt(1 + 4 * n / k))
    n_terms = min(n, peak + 7 * math.sqrt(n) + 20)
    if n_terms > MAX_TERMS:
        return _expanded_regret(n, k)
    h = np.arange(n_terms)
    logs = np.log((1 - h / n) * (k - 1 + h) / (h + 1)).cumsum()
    top = max(float(logs.max()), 0.0)
    return top + math.log(math.exp(-top) + np.exp(logs - top).sum())


def _expanded_regret(n: float, k: float) -> float:
    """Szpankowski and Weinberger (2012), with Γ(k/2) itself in place of Stirling's formula."""
    a, x = k / n, k / 2
    excess = 2 / (a + math.sqrt(a) * math.sqrt(a + 4))  # their C − 1, without cancellation
    c = 1 + excess
    per_draw = math.log1p(a * c) + a * math.log1p(excess) - 1 / c  # since a C² = 1 + a C
    expansion = n * per_draw - math.log(c + 2 / a) / 2
    stirling = (x - 0.5) * math.log(x) - x + HALF_LOG_2PI
    return expansion - (math.lgamma(x) - stirling if x < 100 else 1 / (12 * x))


NAMED = (QNML(),)
