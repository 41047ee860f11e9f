"""The likelihood of a categorical child."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnscore.data.variable import Kind, Variable
from bnscore.glm.bases import helmert
from bnscore.glm.coefficient import LOGISTIC_STD, contrasts_of
from bnscore.glm.likelihoods.likelihood import Derivatives, NewtonLikelihood, Predictors


@dataclass(frozen=True)
class OfStates(NewtonLikelihood):
    """The r states have the logits b H / √2, for Helmert's contrasts H, so none is a baseline."""

    r: int

    @classmethod
    def of(cls, variable: Variable, y: np.ndarray, weights: np.ndarray) -> Self:
        return cls(len(variable.states))

    @classmethod
    def from_json(cls, variable: Variable, entry: Any) -> Self:
        return cls(len(variable.states))

    def child_std(self, theta: np.ndarray) -> float:
        return LOGISTIC_STD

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

    name = "softmax"
    kinds = frozenset({Kind.LABEL})

    @property
    def in_words(self) -> str:
        return "logistic" if self.r == 2 else self.name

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

    def in_predictor(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        probabilities = self.probabilities(theta, x)
        bends = (1 - (probabilities**2).sum(axis=0)) / (2 * self.width)
        return self.contrasts[:, y] - self.contrasts @ probabilities, bends

    def probabilities(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        """[state, row]"""
        odds = np.exp(self.logits(theta, x))
        return np.asarray(odds / odds.sum(axis=0))

    def cumulative(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        is_up_to = np.arange(self.r)[:, None] <= y
        return np.asarray((self.probabilities(theta, x) * is_up_to).sum(axis=0))

    def outcomes(self, variable: Variable) -> dict[str, np.ndarray]:
        logits = self.contrasts.T
        pairs = contrasts_of(variable, np.ones(self.r))
        return {words: logits[state] - logits[first] for state, first, words in pairs}

    def predictors(self, variable: Variable, theta: np.ndarray) -> Predictors:
        first, *others = variable.states
        by_column = theta.reshape(-1 if others else 0, self.width)
        against_first = self.contrasts[:, 1:] - self.contrasts[:, :1]
        names = [f"log odds of {state} against {first}" for state in others]
        return Predictors(names, (by_column @ against_first).T, {})

    def draw(self, theta: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
        cumulative = np.exp(self.logits(theta, x)).cumsum(axis=0)
        uniforms = random.random(x.shape[1]) * cumulative[-1]
        return np.asarray(np.count_nonzero(uniforms >= cumulative[:-1], axis=0))
