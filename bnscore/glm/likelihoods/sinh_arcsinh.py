"""The likelihood of a measurement whose noise is skewed, or has heavy tails."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from bnscore.core.scales import Scale
from bnscore.core.special import HALF_LOG_2PI
from bnscore.data.shapes import Margin
from bnscore.data.variable import Kind, Variable
from bnscore.evidence.predictive import Predictive
from bnscore.evidence.scaled_predictive import ScaledPredictive
from bnscore.glm.likelihoods.likelihood import Derivatives, NewtonLikelihood, Predictors

MIDDLE_IN_STDS = 3.29  # the width of nine tenths of a normal distribution
MAX_ANGLE = 100.0  # beyond it, the square of a sinh would soon overflow


@dataclass(frozen=True)
class Noise(Scale):
    """Unlike other scales, it bends what is left of y after its location and its size."""

    skew: float
    tail_weight: float

    def angles(self, r: np.ndarray) -> np.ndarray:
        return np.asarray(
            (self.tail_weight * np.arcsinh(r) - self.skew).clip(-MAX_ANGLE, MAX_ANGLE)
        )

    def scores_of(self, y: np.ndarray, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
        return np.asarray(np.sinh(self.angles((y - means) / stds)))

    def log_rates(self, y: np.ndarray, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
        r = (y - means) / stds
        rates = self.tail_weight * np.cosh(self.angles(r)) / np.hypot(1, r)
        return np.asarray(np.log(rates) - np.log(stds))

    def at_scores(self, z: np.ndarray | float, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
        angles = (np.arcsinh(z) + self.skew) / self.tail_weight
        return np.asarray(means + stds * np.sinh(np.clip(angles, -MAX_ANGLE, MAX_ANGLE)))


@dataclass(frozen=True)
class SinhArcsinh(NewtonLikelihood):
    """In standard units y is b + η + σ r, where sinh(δ asinh r − ε) is standard normal (Jones and
    Pewsey, 2009). ε skews the noise, and δ below 1 lengthens its tails. θ begins b, ln σ, ε, ln δ.
    """

    centre: float
    unit: float  # no far value sways it

    name = "sinh-arcsinh"
    kinds = frozenset({Kind.MEASUREMENT})

    @classmethod
    def of(cls, variable: Variable, y: np.ndarray, weights: np.ndarray) -> Self:
        low, high = Margin.of(y, weights).middle.tolist()
        return cls(low / 2 + high / 2, (high - low) / MIDDLE_IN_STDS or 1.0)

    def to_json(self) -> dict[str, Any]:
        return {"centre": self.centre, "unit": self.unit}

    @classmethod
    def from_json(cls, variable: Variable, entry: Any) -> Self:
        return cls(float(entry["centre"]), float(entry["unit"]))

    @property
    def in_words(self) -> str:
        return "robust"

    @property
    def n_others(self) -> int:
        return 4

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([-0.2, -1.0, 0.0, -0.5])

    def _noise(self, theta: np.ndarray) -> tuple[Noise, np.ndarray]:
        """With σ in the user's units."""
        sigma, delta = np.exp(theta[[1, 3]].clip(-30, 30)).tolist()
        return Noise(float(theta[2]), delta), np.array(self.unit * sigma)

    def _location(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.asarray(self.centre + self.unit * (theta[0] + theta[4:] @ x))

    def log_densities(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        noise, size = self._noise(theta)
        at = (y, self._location(theta, x), size)
        return np.asarray(noise.log_rates(*at) - noise.scores_of(*at) ** 2 / 2 - HALF_LOG_2PI)

    def derivatives(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Derivatives:
        """First in r, ε and ln δ, by way of w = δ asinh r − ε. Then r falls by 1/σ with η, and by
        r with ln σ."""
        noise, size = self._noise(theta)
        sigma, delta = size / self.unit, noise.tail_weight
        r = (y - self._location(theta, x)) / size
        w = noise.angles(r)
        squares, stretch = np.sinh(w) ** 2, w + noise.skew
        in_w = -weights * np.tanh(w) * squares
        twice_in_w = -weights * squares * (2 + 1 / (1 + squares))
        flat = 1 / (1 + r * r)
        rate = delta * np.sqrt(flat)  # of w in r
        in_r = in_w * rate - weights * r * flat
        twice_in_r = twice_in_w * rate**2 - r * flat * in_r - weights * flat**2
        with_skew, with_delta = -twice_in_w * rate, (twice_in_w * stretch + in_w) * rate

        moves = np.vstack([np.full(len(y), 1 / sigma), r, np.zeros((2, len(y))), x / sigma])
        gradient, of_skew, of_delta = np.array([-in_r, with_skew, with_delta]) @ moves.T
        curvature = -(moves * twice_in_r) @ moves.T
        curvature[1] = curvature[:, 1] = curvature[1] + gradient
        curvature[2] = curvature[:, 2] = of_skew
        curvature[3] = curvature[:, 3] = of_delta
        across = twice_in_w @ stretch
        of_stretch = (twice_in_w * stretch + in_w) @ stretch
        curvature[2:4, 2:4] = [[-twice_in_w.sum(), across], [across, -of_stretch]]
        gradient[1:4] += [-weights.sum(), -in_w.sum(), in_w @ stretch + weights.sum()]
        value = (np.log((1 + squares) * flat) - squares) @ weights / 2
        value += weights.sum() * (math.log(delta) - math.log(size) - HALF_LOG_2PI)
        return Derivatives(float(value), gradient, curvature)

    def in_predictor(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A far row's own curvature is negative, so all have the slopes' mean square instead."""
        noise, size = self._noise(theta)
        r = (y - self._location(theta, x)) / size
        w, roots = noise.angles(r), np.hypot(1, r)
        slopes = noise.tail_weight * np.tanh(w) * np.sinh(w) ** 2 + r / roots
        slopes *= self.unit / size / roots
        return slopes[None], np.full(len(y), np.mean(slopes**2))

    def cumulative(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        noise, size = self._noise(theta)
        return np.asarray(scipy.special.ndtr(noise.scores_of(y, self._location(theta, x), size)))

    def draw(self, theta: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
        noise, size = self._noise(theta)
        return noise.at_scores(random.standard_normal(x.shape[1]), self._location(theta, x), size)

    def _moments_of_noise(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        noise, size = self._noise(theta)
        return noise.moments(np.zeros(()), size)

    def mean(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.asarray(self._location(theta, x) + self._moments_of_noise(theta)[0])

    def predictive(self, theta: np.ndarray, x: np.ndarray) -> Predictive:
        noise, size = self._noise(theta)
        plain = Predictive.normal(self._location(theta, x), size)
        return ScaledPredictive(plain.weights, plain.means, plain.scales, runs=((noise, 0),))

    def outcomes(self, variable: Variable) -> dict[str, np.ndarray]:
        return {"": np.array([self.unit])}

    def child_std(self, theta: np.ndarray) -> float:
        return self.unit

    def predictors(self, variable: Variable, theta: np.ndarray) -> Predictors:
        mean, std = map(float, self._moments_of_noise(theta))
        intercept = self.centre + self.unit * theta[0] + mean
        others = {"(std)": std, "(skew)": theta[2], "(tail weight)": math.exp(theta[3])}
        return Predictors(["mean"], np.append(intercept, self.unit * theta[4:])[None], others)
