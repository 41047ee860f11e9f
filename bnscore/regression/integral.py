"""The evidence with α and β summed out, for any number of regressions at once.

Put g = β/α. With p(β) ∝ 1/β and g/(1 + g) uniform, β goes in closed form and leaves

    p(t|g) = Γ(N/2) (π Q)^(−N/2) Π_i (1 + g s_i²)^(−½),    Q = |t − Uz|² + Σ_i z_i² / (1 + g s_i²)

That is smooth in ln g and falls off at both ends, so the trapezoid rule is all but exact.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.regression.spectrum import Spectrum

TAIL = 20.0  # in ln g, past the data's own scales; the integrand falls by e for each
MIN_SQUARE = 1e-30  # beside the largest of its kind, a smaller one is rounding


class Integral(NamedTuple):
    """Any axes of regressions come before that of the grid."""

    ratios: np.ndarray  # g, on the grid
    misfits: np.ndarray  # Q
    logs: np.ndarray  # of each point's part of the evidence

    @classmethod
    def of(cls, spectrum: Spectrum) -> Integral:
        n, s2, z2, unexplained = spectrum.n, spectrum.s**2, spectrum.z**2, spectrum.unexplained
        total = unexplained + z2.sum(axis=-1)
        step = 0.5 / math.sqrt(1 + s2.shape[-1] / 8)  # more weights make a sharper peak
        grid = _grid(n, s2, np.min(unexplained / total), step)
        ratios = np.exp(grid)
        widths = 1 + np.multiply.outer(s2, ratios)
        misfits = (z2[..., None, :] @ (1 / widths))[..., 0, :] + np.expand_dims(unexplained, -1)
        misfits = np.maximum(misfits, MIN_SQUARE * total[..., None])
        volumes = np.log(widths).sum(axis=-2)
        priors = math.log(step) + grid - 2 * np.log1p(ratios)
        constant = math.lgamma(n / 2) - n / 2 * math.log(math.pi)
        return cls(ratios, misfits, constant + priors - (n * np.log(misfits) + volumes) / 2)

    @property
    def log_evidence(self) -> np.ndarray:
        top = self.logs.max(axis=-1)  # SciPy's logsumexp would take longer than all the rest
        return np.asarray(top + np.log(np.exp(self.logs - top[..., None]).sum(axis=-1)))


def _grid(n: float, s2: np.ndarray, least_unexplained: float, step: float) -> np.ndarray:
    """From where the prior has all the say, to where even the weakest direction is fitted."""
    largest = s2.max(initial=0)
    least = s2.min(initial=math.inf, where=s2 > MIN_SQUARE * largest)
    fitted = n / least / max(least_unexplained, MIN_SQUARE)
    first, last = -math.log1p(largest) - TAIL, math.log1p(fitted) + TAIL
    return step * np.arange(math.floor(first / step), last / step)
