"""The likelihood of a categorical child."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnscore.glm.bases import helmert
from bnscore.glm.likelihoods.likelihood import Derivatives, Likelihood


@dataclass(frozen=True)
class OfStates(Likelihood):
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


class Softmax(OfStates):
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
