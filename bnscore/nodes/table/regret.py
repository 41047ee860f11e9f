"""The regret of normalised maximum likelihood for a multinomial, which qNML charges a table."""

from __future__ import annotations

import functools
import math

import numpy as np

from bnscore.core.special import HALF_LOG_2PI

MAX_TERMS = 1 << 16  # past this, the expansion is within 1e-4 of the sum, and far quicker


def table_regret(n_samples: float, q: float, r: int) -> float:
    """reg(m, q r) − reg(m, q), for a table of q rows and r columns."""
    return regret(n_samples, q * r) - regret(n_samples, q)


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
    """Szpankowski and Weinberger (2012), with Γ(k/2) itself in place of Stirling's formula.

    With a = k/n and c = (1 + √(1 + 4/a)) / 2, theirs is n (ln a + (a + 2) ln c − 1/c) −
    ½ ln(c + 2/a).
    """
    a = k / n
    excess = 2 / (a + math.sqrt(a) * math.sqrt(a + 4))  # c − 1, without cancellation
    c = 1 + excess
    per_draw = math.log1p(a * c) + a * math.log1p(excess) - 1 / c  # since a c² = 1 + a c
    expansion = n * per_draw - math.log(c + 2 / a) / 2
    x = k / 2
    stirling = (x - 0.5) * math.log(x) - x + HALF_LOG_2PI
    stirlings_error = math.lgamma(x) - stirling if x < 100 else 1 / (12 * x)
    return expansion - stirlings_error
