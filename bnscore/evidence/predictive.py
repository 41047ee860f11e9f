"""`Predictive`: a mixture of normal distributions at each of several inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from bnscore.errors import BnscoreError, check_fraction, check_integer, counted
from bnscore.evidence.display import Displayed, Summary, TextTable

_BISECTIONS = 70


@dataclass(frozen=True, eq=False, repr=False)
class Predictive(Displayed):
    """The distribution of t at each input: a normal, or a mixture of them."""

    weights: np.ndarray  # components, or inputs × components
    means: np.ndarray  # inputs × components
    stds: np.ndarray  # inputs × components

    @classmethod
    def normal(cls, mean: np.ndarray, std: np.ndarray) -> Predictive:
        return cls(np.ones(1), mean[:, None], std[:, None])

    @classmethod
    def mixture(cls, parts: Sequence[tuple[float, Predictive]]) -> Predictive:
        each = [weight * part.weights for weight, part in parts]
        inputs = np.broadcast_shapes(*(own.shape[:-1] for own in each))
        weights = np.hstack([np.broadcast_to(own, (*inputs, own.shape[-1])) for own in each])
        weights /= weights.sum(axis=-1, keepdims=True)
        means = np.hstack([part.means for _, part in parts])
        return cls(weights, means, np.hstack([part.stds for _, part in parts]))

    @property
    def mean(self) -> np.ndarray:
        return self._averaged(self.means)

    @property
    def std(self) -> np.ndarray:
        spread = (self.means - self.mean[:, None]) ** 2
        return np.asarray(np.sqrt(self._averaged(self.stds**2 + spread)))

    def density(self, t: ArrayLike) -> np.ndarray:
        """p(t) at each input. `t` broadcasts against the inputs, which are its last axis."""
        z, stds = self._standardise(t)
        with np.errstate(over="ignore"):
            return np.asarray(self._averaged(np.exp(-0.5 * z**2) / stds) / np.sqrt(2 * np.pi))

    def cdf(self, t: ArrayLike) -> np.ndarray:
        """The probability of a value up to `t`, which broadcasts as for `density`."""
        return self._averaged(scipy.special.ndtr(self._standardise(t)[0]))

    def _averaged(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((values * self.weights).sum(axis=-1))

    def _standardise(self, t: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        stds = np.maximum(self.stds, 1e-150)  # an exact fit has no spread at its own points
        try:
            return (np.asarray(t, float)[..., None] - self.means) / stds, stds
        except ValueError:
            raise BnscoreError(
                f"t must be a number, or an array whose last axis fits the {len(stds)} inputs."
            ) from None

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of the central interval that holds `level` of the mass."""
        tail = (1 - check_fraction("level", level)) / 2
        if not 0 < tail < 0.5:
            raise BnscoreError(f"level must lie strictly between 0 and 1, not {level}.")
        return self._quantile(tail), self._quantile(1 - tail)

    def _quantile(self, mass: float) -> np.ndarray:
        own = self.means + self.stds * scipy.special.ndtri(mass)
        low, high = own.min(axis=1), own.max(axis=1)
        for _ in range(_BISECTIONS if self.weights.shape[-1] > 1 else 0):
            middle = (low + high) / 2
            is_below = self.cdf(middle) < mass
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return np.asarray((low + high) / 2)

    def sample(self, n: int, *, seed: int | None = None) -> np.ndarray:
        """An array of `n` rows of draws, with an independent column for each input."""
        random = np.random.default_rng(None if seed is None else check_integer("seed", seed))
        shape = (check_integer("n", n), len(self.means))
        draws, bounds = random.random(shape), np.moveaxis(self.weights.cumsum(axis=-1), -1, 0)
        chosen = np.arange(shape[1]), sum((draws >= b for b in bounds[:-1]), np.zeros(shape, int))
        return np.asarray(random.normal(self.means[chosen], self.stds[chosen]))

    def table(self, level: float = 0.95) -> pd.DataFrame:
        lower, upper = self.interval(level)
        return pd.DataFrame({"mean": self.mean, "std": self.std, "lower": lower, "upper": upper})

    def summary(self) -> Summary:
        columns = zip(self.mean, self.std, *self.interval(), strict=True)
        grid = TextTable.of("", ["mean", "std", "2.5%", "97.5%"], columns)
        return Summary(f"Predictions at {counted(len(self.means), 'input')}", tables=[grid])


def weighted_mean(parts: Sequence[tuple[float, Any]]) -> Any:
    """Of models' answers: a mixture of `Predictive`s, or the sum of tables of probabilities."""
    if isinstance(parts[0][1], Predictive):
        return Predictive.mixture(parts)
    total, *others = (weight * part for weight, part in parts)
    for other in others:
        total = total.add(other, fill_value=0)
    return total
