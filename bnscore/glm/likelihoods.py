"""How a label, an ordered label or a count depends on a linear predictor.

Each class gives the fitting loop a log-likelihood and its derivatives, and the loop knows none of
them. `x` is [column, row], without a constant. θ holds the parameters that are no weights first,
and then each column's weights.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from bnscore.glm.terms import helmert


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


@dataclass(frozen=True)
class _OfStates(Likelihood):
    """The r states have the logits b H / √2, for Helmert's contrasts H, so none is a baseline."""

    r: int

    @property
    def n_others(self) -> int:
        return self.r - 1

    @cached_property
    def contrasts(self) -> np.ndarray:
        return np.asarray(helmert(self.r) / math.sqrt(2))

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.asarray(2 * self.contrasts @ np.log(np.bincount(y, weights, self.r) + 0.5))


class Softmax(_OfStates):
    """P(y) is the softmax of (b + η) H / √2. With two states, that is logistic regression."""

    @property
    def width(self) -> int:
        return self.r - 1

    def logits(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        """[state, row], with each row's highest at 0."""
        by_state = self.contrasts.T @ theta.reshape(len(x) + 1, self.width).T
        logits = by_state[:, 1:] @ x + by_state[:, :1]
        return np.asarray(logits - logits.max(axis=0))

    def log_densities(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        logits = self.logits(theta, x)
        return np.asarray(logits[y, np.arange(len(y))] - np.log(np.exp(logits).sum(axis=0)))

    def derivatives(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Derivatives:
        """In the logits of the first r − 1 states against the last, and with a constant among the
        columns, the gradient is Σ (1[y] − P) x and the curvature is Σ (diag P − P Pᵀ) ⊗ x xᵀ."""
        k = self.width
        p = len(x) + 1
        rows = np.arange(len(y))
        logits = self.logits(theta, x)
        probabilities = np.exp(logits)
        totals = probabilities.sum(axis=0)
        probabilities /= totals
        value = float((logits[y, rows] - np.log(totals)) @ weights)

        roots = np.sqrt(weights)
        scaled = np.empty((p, len(y)))
        scaled[0] = roots
        np.multiply(x, roots, out=scaled[1:])
        by_state = (scaled[:, None] * probabilities[:k]).reshape(p * k, -1)
        diagonal_blocks = (by_state @ scaled.T).reshape(p, k, p)
        curvature = -(by_state @ by_state.T).reshape(p, k, p, k)
        for state in range(k):
            curvature[:, state, :, state] += diagonal_blocks[:, state]
        probabilities[y, rows] -= 1
        gradient = -scaled @ (probabilities[:k] * roots).T

        against_last = self.contrasts[:, :k] - self.contrasts[:, k:]
        curvature = against_last @ (curvature @ against_last.T).reshape(p, k, p * k)
        return Derivatives(
            value, (gradient @ against_last.T).ravel(), curvature.reshape(p * k, p * k)
        )

    def draw(self, theta: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
        cumulative = np.exp(self.logits(theta, x)).cumsum(axis=0)
        uniforms = random.random(x.shape[1]) * cumulative[-1]
        return np.asarray(np.count_nonzero(uniforms >= cumulative[:-1], axis=0))


class Ordinal(_OfStates):
    """Proportional odds: P(y ≤ k) = σ(c_k − η), where c_k are the cumulative logits at η = 0."""

    def cuts(self, theta: np.ndarray) -> np.ndarray:
        logits = theta[: self.n_others] @ self.contrasts
        up_to = np.logaddexp.accumulate(logits)[:-1]
        above = np.logaddexp.accumulate(logits[::-1])[::-1][1:]
        return np.asarray(up_to - above)

    def _bounds(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cuts below and above each state."""
        cuts = self.cuts(theta)
        return np.append(-np.inf, cuts), np.append(cuts, np.inf)

    def log_densities(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """σ(u) − σ(l) = σ(u) σ(−l) (1 − exp(l − u)), which subtracts no two rounded numbers."""
        lower, upper = self._bounds(theta)
        eta = theta[self.n_others :] @ x
        of_widths = np.log(-np.expm1(-(upper - lower).clip(1e-300)))
        log_expit = scipy.special.log_expit
        return np.asarray(log_expit(upper[y] - eta) + log_expit(eta - lower[y]) + of_widths[y])

    def derivatives(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Derivatives:
        """First in the cuts and the weights, and then by the chain rule in b."""
        k = self.n_others
        lower, upper = self._bounds(theta)
        eta = theta[k:] @ x
        above = scipy.special.expit(eta - upper[y])
        below = scipy.special.expit(lower[y] - eta)
        of_upper = weights * above * (1 - above)
        of_lower = weights * below * (1 - below)

        def by_state(values: np.ndarray) -> np.ndarray:
            return np.bincount(y, values, self.r)

        # The factor 1 − exp(l − u) depends on the state alone.
        counts = by_state(weights)
        odds = np.where(counts > 0, 1 / np.expm1((upper - lower).clip(1e-100, 700)), 0)
        slopes = counts * odds
        bends = slopes * (1 + odds)
        cut_gradient = (by_state(weights * above) + slopes)[:-1]
        cut_gradient -= (by_state(weights * below) + slopes)[1:]
        cut_curvature = np.diag(
            (by_state(of_upper) + bends)[:-1] + (by_state(of_lower) + bends)[1:]
        )
        cut_curvature -= np.diag(bends[1:-1], 1) + np.diag(bends[1:-1], -1)
        cross = [-by_state(of_upper * row)[:-1] - by_state(of_lower * row)[1:] for row in x]

        jacobian, hessians = self._cut_derivatives(theta)
        curvature = np.empty((len(theta), len(theta)))
        curvature[:k, :k] = jacobian.T @ cut_curvature @ jacobian - hessians.T @ cut_gradient
        curvature[k:, :k] = np.reshape(cross, (len(x), k)) @ jacobian
        curvature[:k, k:] = curvature[k:, :k].T
        curvature[k:, k:] = (x * (of_upper + of_lower)) @ x.T
        gradient = np.append(cut_gradient @ jacobian, x @ (weights * (below - above)))
        return Derivatives(float(self.log_densities(theta, x, y) @ weights), gradient, curvature)

    def _cut_derivatives(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[cut, b] and [cut, b, b]. A cut is the difference of two log-sum-exps, and the
        derivatives of each are the mean and the covariance of the contrasts under its softmax."""
        contrasts = self.contrasts
        logits = theta[: self.n_others] @ contrasts
        is_up_to = np.tri(self.n_others, self.r, dtype=bool)
        means = []
        covariances = []
        for is_on_side in (is_up_to, ~is_up_to):
            of_side = np.where(is_on_side, logits, -np.inf)
            shares = np.exp(of_side - of_side.max(axis=1, keepdims=True, initial=-np.inf))
            shares /= shares.sum(axis=1, keepdims=True)
            mean = shares @ contrasts.T
            means.append(mean)
            squares = (shares[:, None] * contrasts) @ contrasts.T
            covariances.append(squares - mean[:, :, None] * mean[:, None])
        return means[0] - means[1], covariances[0] - covariances[1]

    def draw(self, theta: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
        latent = random.logistic(theta[self.n_others :] @ x)
        return np.asarray(self.cuts(theta).searchsorted(latent))


@dataclass(frozen=True)
class NegativeBinomial(Likelihood):
    """The mean is μ = exp(b + η), and the variance μ + μ²/s. θ begins with b and ln s."""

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
        digammas, trigammas = (
            counts
            @ (scipy.special.polygamma(n, distinct + size) - scipy.special.polygamma(n, size))
            for n in (0, 1)
        )
        of_size = size * (digammas + scipy.special.log_expit(-log_odds) @ weights)

        columns = np.vstack([np.ones(len(y)), np.zeros(len(y)), x])  # ln s has no column
        gradient = columns @ (weights * slope)
        gradient[1] = of_size - slope @ weights
        curvature = (columns * (weights * bend)) @ columns.T
        curvature[1] = curvature[:, 1] = columns @ (weights * (size * share - bend))
        curvature[1, 1] = (bend - 2 * size * share) @ weights - of_size - size**2 * trigammas
        return Derivatives(float(self.log_densities(theta, x, y) @ weights), gradient, curvature)

    def cumulative(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        size, log_odds = self._size_and_log_odds(theta, x)
        up_to = scipy.special.betainc(size, np.floor(y).clip(0) + 1, scipy.special.expit(-log_odds))
        return np.where(y < 0, 0, up_to)

    def draw(self, theta: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A Poisson count whose rate has a gamma distribution."""
        size, log_odds = self._size_and_log_odds(theta, x)
        rates = random.gamma(size, np.exp(log_odds.clip(None, 600)))
        return np.asarray(random.poisson(rates.clip(None, MAX_RATE)), float)


MAX_RATE = 1e15  # NumPy draws no Poisson count much above it
