"""`LogNormalPredictive`: the prediction of a measurement that is modelled on the log scale."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bnscore.evidence.predictive import Predictive

_TINY = np.finfo(float).tiny


@dataclass(frozen=True, eq=False, repr=False)
class LogNormalPredictive(Predictive):
    """In each component, ln(t + shift) is normal.

    `means` and `scales` are the components' means and standard deviations in the units of t, so
    the mixture's moments follow as they do for normals.
    """

    shift: float = 0.0

    @classmethod
    def of(cls, of_logs: Predictive, shift: float) -> LogNormalPredictive:
        variances = of_logs.scales**2
        means = np.exp(of_logs.means + variances / 2)
        stds = means * np.sqrt(np.expm1(variances))
        weights = of_logs.weights
        error = None
        if of_logs.standard_error is not None:  # each component is one weighted draw
            deviations = means - (weights * means).sum(axis=1, keepdims=True)
            error = np.hypot.reduce(weights * deviations, axis=1, initial=0)
        return cls(weights, means - shift, stds, standard_error=error, shift=shift)

    @cached_property
    def _of_logs(self) -> Predictive:
        means = np.maximum(self.means + self.shift, _TINY)
        variances = np.log1p((self.scales / means) ** 2)
        return Predictive(self.weights, np.log(means) - variances / 2, np.sqrt(variances))

    def density(self, t: ArrayLike) -> np.ndarray:
        shifted = np.asarray(t, float) + self.shift
        positive = np.maximum(shifted, _TINY)
        return np.where(shifted <= 0, 0, self._of_logs.density(np.log(positive)) / positive)

    def cdf(self, t: ArrayLike) -> np.ndarray:
        shifted = np.asarray(t, float) + self.shift
        return np.where(shifted <= 0, 0, self._of_logs.cdf(np.log(np.maximum(shifted, _TINY))))

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        lower, upper = self._of_logs.interval(level)
        return np.exp(lower) - self.shift, np.exp(upper) - self.shift

    def sample(self, n: int, *, seed: int | None = None) -> np.ndarray:
        return np.asarray(np.exp(self._of_logs.sample(n, seed=seed)) - self.shift)
