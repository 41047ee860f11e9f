"""The likelihood of a count."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import scipy

from bnscore.data.variable import Kind, Variable
from bnscore.glm.likelihoods.likelihood import Derivatives, NewtonLikelihood, Predictors

MAX_RATE = 1e15  # NumPy draws no Poisson count much above it


@dataclass(frozen=True)
class NegativeBinomial(NewtonLikelihood):
    """The mean is μ = exp(b + η), and the variance μ + μ²/s. θ begins with b and ln s."""

    name = "negative binomial"
    kinds = frozenset({Kind.COUNT})

    @property
    def n_others(self) -> int:
        return 2

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([math.log((y @ weights + 0.5) / (weights.sum() or 1)), 0.0])

    def _size_and_log_odds(self, theta: np.ndarray, x: np.ndarray) -> tuple[float, np.ndarray]:
        """s, and ln(μ/s), which is the logit of π = μ / (s + μ)."""
        log_size = min(max(theta[1], -300), 300)
        return math.exp(log_size), theta[0] + theta[2:] @ x - log_size

    def log_densities(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """ln Γ(y + s) − ln Γ(s) − ln y! + s ln(1 − π) + y ln π, and −∞ for what is no count."""
        size, log_odds = self._size_and_log_odds(theta, x)
        is_count = (y >= 0) & (y == np.round(y))
        y = np.where(is_count, y, 0)
        distinct, places = np.unique(y, return_inverse=True)
        ways = -scipy.special.betaln(size, distinct + 1) - np.log(size + distinct)
        log_rest = scipy.special.log_expit(-log_odds)
        return np.where(is_count, ways[places] + (size + y) * log_rest + y * log_odds, -np.inf)

    def derivatives(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Derivatives:
        size, log_odds = self._size_and_log_odds(theta, x)
        share = scipy.special.expit(log_odds)
        slope = y - (y + size) * share  # in η
        bend = (y + size) * share * (1 - share)
        distinct, places = np.unique(y, return_inverse=True)
        counts = np.bincount(places, weights)
        digammas = counts @ (scipy.special.psi(distinct + size) - scipy.special.psi(size))
        trigammas = counts @ (scipy.special.zeta(2, distinct + size) - scipy.special.zeta(2, size))
        of_size = size * (digammas + scipy.special.log_expit(-log_odds) @ weights)

        columns = np.vstack([np.ones(len(y)), np.zeros(len(y)), x])  # ln s has no column
        gradient = columns @ (weights * slope)
        gradient[1] = of_size - slope @ weights
        curvature = (columns * (weights * bend)) @ columns.T
        curvature[1] = curvature[:, 1] = columns @ (weights * (size * share - bend))
        curvature[1, 1] = (bend - 2 * size * share) @ weights - of_size - size**2 * trigammas
        return Derivatives(float(self.log_densities(theta, x, y) @ weights), gradient, curvature)

    def in_predictor(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        size, log_odds = self._size_and_log_odds(theta, x)
        share = scipy.special.expit(log_odds)
        return (y - (y + size) * share)[None], (y + size) * share * (1 - share)

    def mean(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(theta[0] + theta[2:] @ x))

    def child_std(self, theta: np.ndarray) -> float:
        """Over its mean μ, in the average row: √(1/μ + 1/s)."""
        return math.sqrt(np.exp(-theta[:2]).sum())

    def predictors(self, variable: Variable, theta: np.ndarray) -> Predictors:
        weights = np.delete(theta, 1)[None]
        return Predictors(["log of the mean"], weights, {"(size)": math.exp(theta[1])})

    def cumulative(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        size, log_odds = self._size_and_log_odds(theta, x)
        up_to = scipy.special.betainc(size, np.floor(y).clip(0) + 1, scipy.special.expit(-log_odds))
        return np.where(y < 0, 0, up_to)

    def draw(self, theta: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A Poisson count whose rate has a gamma distribution."""
        size, log_odds = self._size_and_log_odds(theta, x)
        rates = random.gamma(size, np.exp(log_odds.clip(None, 600)))
        return np.asarray(random.poisson(rates.clip(None, MAX_RATE)), float)
