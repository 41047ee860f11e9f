"""`Likelihood`: how a child depends on a linear predictor η.

`x` is [column, row], without a constant. θ holds the parameters that are no weights first, and then
each column's weights.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bnscore.data.variable import Kind, Variable
from bnscore.evidence.predictive import Predictive

N_POINTS = 21


class Derivatives(NamedTuple):
    value: float
    gradient: np.ndarray
    curvature: np.ndarray  # the negative Hessian


class Predictors(NamedTuple):
    """θ as users read it."""

    names: list[str]
    weights: np.ndarray  # [predictor, the constant and then each column]
    others: dict[str, float]


@dataclass(frozen=True)
class Likelihood(ABC):
    """All that a fitted node needs. A file holds its `name` and its fields."""

    name: ClassVar[str]
    kinds: ClassVar[frozenset[Kind]]  # of the children that it serves

    @classmethod
    def of(cls, variable: Variable, y: np.ndarray, weights: np.ndarray) -> Self:
        """With any constants that it takes from the child's rows."""
        return cls()

    def to_json(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_json(cls, variable: Variable, entry: Any) -> Self:
        """`entry` is the node's, which has the keys of `to_json`."""
        return cls()

    @property
    def in_words(self) -> str:
        return self.name

    @property
    @abstractmethod
    def n_others(self) -> int:
        """The number of parameters that are no weights."""

    @property
    def width(self) -> int:
        """The number of weights that each column has."""
        return 1

    @abstractmethod
    def log_densities(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """ln p(y) in each row."""

    @abstractmethod
    def cumulative(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """P(a value up to y) in each row."""

    @abstractmethod
    def draw(self, theta: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray: ...

    @abstractmethod
    def in_predictor(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's slopes in η, as [predictor, row]; and its mean curvature, from 0 up."""

    @cached_property
    def normal_points(self) -> tuple[np.ndarray, np.ndarray]:
        """[point, predictor] and their shares, which stand for a standard normal η."""
        if self.width == 1:
            points, weights = np.polynomial.hermite_e.hermegauss(N_POINTS)
            return points[:, None], weights / weights.sum()
        half = np.random.default_rng(0).standard_normal((max(N_POINTS, 2 * self.width), self.width))
        half = np.linalg.qr(half)[0] * math.sqrt(len(half))
        return np.vstack([half, -half]), np.full(2 * len(half), 0.5 / len(half))

    def blurred(self, stds: np.ndarray) -> list[tuple[float, Likelihood, np.ndarray]]:
        """As a mixture, once each row's η has normal noise: the shares, and what each adds to η."""
        pairs = zip(*self.normal_points, strict=True)
        return [(share, self, point[:, None] * stds) for point, share in pairs]

    def mean(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Of a number, in each row."""
        raise NotImplementedError

    def predictive(self, theta: np.ndarray, x: np.ndarray) -> Predictive | None:
        """Each row's whole distribution, if it has a formula. Or else draws stand for it."""
        return None

    def units(self, n_parameters: int) -> np.ndarray:
        """Those in which the covariance of θ is kept, so that it cannot overflow."""
        return np.ones(n_parameters)

    def outcomes(self, variable: Variable) -> dict[str, np.ndarray]:
        """For each quantity that coefficients are given of, how it mixes one column's weights."""
        return {"": np.ones(1)}

    @abstractmethod
    def child_std(self, theta: np.ndarray) -> float:
        """The child's standard deviation, on the scale of η."""

    def noise_std(self, theta: np.ndarray) -> float:
        """The same, given the parents."""
        return self.child_std(theta)

    def degrees(self, root: np.ndarray) -> float:
        """Those of a coefficient's t distribution, where θ has the covariance `root` `root`ᵀ."""
        return np.inf

    @abstractmethod
    def predictors(self, variable: Variable, theta: np.ndarray) -> Predictors: ...

    def intercepts(
        self, variable: Variable, theta: np.ndarray, constants: np.ndarray
    ) -> dict[str, Any]:
        """As users read them, given each predictor's constant in the parents' own units."""
        return {"(intercept)": constants}


@dataclass(frozen=True)
class NewtonLikelihood(Likelihood):
    """One without a closed form. The fitting loop gets its derivatives, and knows no more of it."""

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A guess at the parameters that are no weights."""
        return np.zeros(self.n_others)

    @abstractmethod
    def derivatives(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Derivatives:
        """Those of the weighted log-likelihood."""
