"""The likelihood of a measurement. `conjugate` has its closed form."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy

from bnscore.core.special import HALF_LOG_2PI
from bnscore.data.variable import Kind, Variable
from bnscore.evidence.predictive import Predictive
from bnscore.glm.likelihoods.likelihood import Likelihood, Predictors


@dataclass(frozen=True)
class Normal(Likelihood):
    """The mean is b + η. θ begins with b and the log of the standard deviation."""

    unit: float = 1.0  # the child's standard deviation, before its parents are known
    further_std: np.ndarray | float = 0.0  # of noise in η

    name = "normal"
    kinds = frozenset({Kind.MEASUREMENT})

    def to_json(self) -> dict[str, Any]:
        return {"unit": self.unit}

    @classmethod
    def from_json(cls, variable: Variable, entry: Any) -> Self:
        return cls(float(entry["unit"]))

    @property
    def n_others(self) -> int:
        return 2

    def mean(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.asarray(theta[0] + theta[2:] @ x)

    def _std(self, theta: np.ndarray) -> np.ndarray:
        return np.asarray(np.hypot(np.exp(theta[1]), self.further_std))

    def blurred(self, stds: np.ndarray) -> list[tuple[float, Likelihood, np.ndarray]]:
        return [(1.0, replace(self, further_std=stds), np.zeros((1, 1)))]

    def in_predictor(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        std = self._std(theta)
        return self._residuals(theta, x, y)[None] / std, np.full(len(y), std**-2)

    def noise_std(self, theta: np.ndarray) -> float:
        return math.exp(theta[1])

    def _residuals(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.asarray((y - self.mean(theta, x)) / self._std(theta))

    def log_densities(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        log_stds = np.log(self._std(theta))
        return np.asarray(-(self._residuals(theta, x, y) ** 2) / 2 - log_stds - HALF_LOG_2PI)

    def cumulative(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.asarray(scipy.special.ndtr(self._residuals(theta, x, y)))

    def draw(self, theta: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return np.asarray(random.normal(self.mean(theta, x), self._std(theta)))

    def predictive(self, theta: np.ndarray, x: np.ndarray) -> Predictive:
        return Predictive.normal(self.mean(theta, x), self._std(theta))

    def units(self, n_parameters: int) -> np.ndarray:
        return np.where(np.arange(n_parameters) == 1, 1.0, self.unit)  # a logarithm has none

    def child_std(self, theta: np.ndarray) -> float:
        return self.unit

    def degrees(self, root: np.ndarray) -> float:
        """The log of the noise has the variance 1 / (2 degrees)."""
        return float(1 / (2 * root[1] @ root[1]))

    def predictors(self, variable: Variable, theta: np.ndarray) -> Predictors:
        return Predictors(["mean"], np.delete(theta, 1)[None], {"(std)": math.exp(theta[1])})
