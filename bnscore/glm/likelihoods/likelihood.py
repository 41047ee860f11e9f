"""How a label, an ordered label or a count depends on a linear predictor.

Each class gives the fitting loop a log-likelihood and its derivatives, and the loop knows none of
them. `x` is [column, row], without a constant. θ holds the parameters that are no weights first,
and then each column's weights.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np


class Derivatives(NamedTuple):
    value: float
    gradient: np.ndarray
    curvature: np.ndarray  # the negative Hessian


class Likelihood(ABC):
    @property
    @abstractmethod
    def n_others(self) -> int:
        """The number of parameters that are no weights."""

    @property
    def width(self) -> int:
        """The number of weights that each column has."""
        return 1

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A guess at the parameters that are no weights."""
        return np.zeros(self.n_others)

    @abstractmethod
    def log_densities(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """ln p(y) in each row."""

    @abstractmethod
    def derivatives(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Derivatives:
        """Those of the weighted log-likelihood."""

    @abstractmethod
    def draw(self, theta: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray: ...
