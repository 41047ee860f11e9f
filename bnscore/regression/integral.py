"""Integrates α and β out of the evidence, for any number of regressions at once.

Put g = β/α. With p(β) ∝ 1/β and g/(1 + g) uniform, the integral over β has a closed form:

    p(t|g) = Γ(N/2) (π Q)^(−N/2) Π_i (1 + g s_i²)^(−½),    Q = |t − Uz|² + Σ_i z_i² / (1 + g s_i²)

That is smooth in ln g and falls off at both ends, so the trapezoid rule is all but exact.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.regression.spectrum import Spectrum

TAIL = 20.0  # how far ln g runs past the data's scales; the integrand falls by e with each unit
MIN_SQUARE = 1e-30  # a square below this fraction of the largest is rounding error


class Integral(NamedTuple):
    """The terms of the trapezoid rule. The last axis is the grid; any others index regressions."""

    ratios: np.ndarray  # g
    misfits: np.ndarray  # Q
    log_terms: np.ndarray  # ln of each grid point's contribution to the evidence

    @classmethod
    def of(cls, spectrum: Spectrum) -> Integral:
        n = spectrum.n
        s2 = spectrum.s**2
        z2 = spectrum.z**2
        unexplained = spectrum.unexplained
        total = unexplained + z2.sum(axis=-1)
        step = 0.5 / math.sqrt(1 + s2.shape[-1] / 8)  # more weights make a sharper peak
        grid = _grid(n, s2, np.min(unexplained / total), step)
        ratios = np.exp(grid)
        variances = 1 + np.multiply.outer(s2, ratios)  # of each z_i, in units of 1/β
        misfits = (z2[..., None, :] @ (1 / variances))[..., 0, :] + np.expand_dims(unexplained, -1)
        misfits = np.maximum(misfits, MIN_SQUARE * total[..., None])
        log_determinants = np.log(variances).sum(axis=-2)
        # p(ln g) = g / (1 + g)², times the step.
        log_priors = math.log(step) + grid - 2 * np.log1p(ratios)
        constant = math.lgamma(n / 2) - n / 2 * math.log(math.pi)
        log_terms = constant + log_priors - (n * np.log(misfits) + log_determinants) / 2
        return cls(ratios, misfits, log_terms)

    @property
    def log_evidence(self) -> np.ndarray:
        top = self.log_terms.max(axis=-1)  # SciPy's logsumexp would take longer than all the rest
        return np.asarray(top + np.log(np.exp(self.log_terms - top[..., None]).sum(axis=-1)))


def _grid(n: float, s2: np.ndarray, min_unexplained: float, step: float) -> np.ndarray:
    """Values of ln g, from where the prior dominates to where the weakest direction is fitted."""
    largest = s2.max(initial=0)
    smallest = s2.min(initial=math.inf, where=s2 > MIN_SQUARE * largest)
    ratio_that_fits_all = n / smallest / max(min_unexplained, MIN_SQUARE)
    first = -math.log1p(largest) - TAIL
    last = math.log1p(ratio_that_fits_all) + TAIL
    return step * np.arange(math.floor(first / step), last / step)
