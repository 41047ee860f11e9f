"""The likelihood of an ordinal child."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy

from bnscore.data.variable import Kind, Variable
from bnscore.glm.likelihoods.likelihood import Derivatives, Predictors
from bnscore.glm.likelihoods.softmax import OfStates


class Ordinal(OfStates):
    """Proportional odds: P(y ≤ k) = σ(c_k − η), where c_k are the cumulative logits at η = 0."""

    name = "ordinal"
    kinds = frozenset({Kind.ORDERED})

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
        above, below = self._beyond(theta, x, y)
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

    def in_predictor(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        above, below = self._beyond(theta, x, y)
        return (below - above)[None], above * (1 - above) + below * (1 - below)

    def _beyond(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities of a state above y, and of one below it."""
        lower, upper = self._bounds(theta)
        eta = theta[self.n_others :] @ x
        return scipy.special.expit(eta - upper[y]), scipy.special.expit(lower[y] - eta)

    def cumulative(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.asarray(1 - self._beyond(theta, x, y)[0])

    def outcomes(self, variable: Variable) -> dict[str, np.ndarray]:
        low, high = variable.states[:2]
        return {"higher vs lower" if self.r > 2 else f"{high} vs {low}": np.ones(1)}

    def predictors(self, variable: Variable, theta: np.ndarray) -> Predictors:
        weights = np.append(0, theta[self.n_others :])[None]
        return Predictors(["log odds of a higher state"], weights, {})

    def intercepts(
        self, variable: Variable, theta: np.ndarray, constants: np.ndarray
    ) -> dict[str, Any]:
        pairs = zip(variable.states, self.cuts(theta) - constants, strict=False)
        return {f"(cut above {state})": cut for state, cut in pairs}

    def draw(self, theta: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
        latent = random.logistic(theta[self.n_others :] @ x)
        return np.asarray(self.cuts(theta).searchsorted(latent))
