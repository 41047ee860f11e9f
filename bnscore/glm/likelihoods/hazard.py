"""The likelihood of a time to an event, under proportional hazards."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnscore.data.variable import Kind, Variable
from bnscore.glm.likelihoods.likelihood import Derivatives, NewtonLikelihood, Predictors

GUMBEL_STD = math.pi / math.sqrt(6)  # that of ln Λ(t), which is the scale of η
MAX_LOG_HAZARD = 300.0


@dataclass(frozen=True)
class ProportionalHazards(NewtonLikelihood):
    """With a baseline hazard λ that is constant between knots, its integral Λ, and d = 1 unless the
    time t was censored,

        ln p = d (ln λ(t) + η) − Λ(t) exp η

    θ begins with each piece's ln λ, in units of the middle knot. The last piece has no end.
    """

    knots: tuple[float, ...]

    name = "proportional hazards"
    kinds = frozenset({Kind.EVENT_TIME})

    @classmethod
    def of(cls, variable: Variable, y: np.ndarray, weights: np.ndarray) -> Self:
        return cls.from_json(variable, None)

    @classmethod
    def from_json(cls, variable: Variable, entry: Any) -> Self:
        if variable.follow_up is None:
            raise ValueError(variable.name)
        return cls(variable.follow_up.knots)

    @property
    def n_others(self) -> int:
        return len(self.knots)

    @cached_property
    def unit(self) -> float:
        return self.knots[(len(self.knots) - 1) // 2]

    @cached_property
    def starts(self) -> np.ndarray:
        return np.array([0, *(knot / self.unit for knot in self.knots[:-1])])

    def _pieces(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """That of each time, and how long the row spent in it."""
        pieces = np.searchsorted(self.knots[:-1], np.abs(y))
        return pieces, np.abs(y) / self.unit - self.starts[pieces]

    def _baseline(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """λ in each piece, and Λ at its start."""
        hazards = np.exp(theta[: self.n_others].clip(-MAX_LOG_HAZARD, MAX_LOG_HAZARD))
        return hazards, np.append(0, np.cumsum(hazards[:-1] * np.diff(self.starts)))

    def cumulative_baseline(self, theta: np.ndarray, times: np.ndarray) -> np.ndarray:
        (pieces, spent), (hazards, before) = self._pieces(times), self._baseline(theta)
        return np.asarray(before[pieces] + hazards[pieces] * spent)

    def _eta(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.asarray((theta[self.n_others :] @ x).clip(-MAX_LOG_HAZARD, MAX_LOG_HAZARD))

    def _expected(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.asarray(self.cumulative_baseline(theta, y) * np.exp(self._eta(theta, x)))

    def _exposures(self, y: np.ndarray, values: np.ndarray) -> np.ndarray:
        """[piece]: Σ a row's value × its time in the piece. Those who outlast one spend it all."""
        pieces, spent = self._pieces(y)
        ending = np.bincount(pieces, values, self.n_others)
        outlasting = np.append(ending[:0:-1].cumsum()[::-1] * np.diff(self.starts), 0)
        return np.asarray(np.bincount(pieces, values * spent, self.n_others) + outlasting)

    def events(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self._pieces(y)[0], weights * (y > 0), self.n_others)

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.asarray(
            np.log((self.events(y, weights) + 0.1) / (self._exposures(y, weights) + 0.1))
        )

    def log_densities(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        log_hazards = theta[self._pieces(y)[0]] + self._eta(theta, x) - math.log(self.unit)
        return np.asarray(np.where(y > 0, log_hazards, 0) - self._expected(theta, x, y))

    def derivatives(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Derivatives:
        hazards, risks = self._baseline(theta)[0], weights * np.exp(self._eta(theta, x))
        of_pieces, *crosses = (hazards * self._exposures(y, v) for v in (risks, *(x * risks)))
        cross = np.reshape(crosses, (len(x), self.n_others))
        expected = risks * self.cumulative_baseline(theta, y)
        gradient = [self.events(y, weights) - of_pieces, x @ (weights * (y > 0) - expected)]
        curvature = np.block([[np.diag(of_pieces), cross.T], [cross, x * expected @ x.T]])
        value = float(self.log_densities(theta, x, y) @ weights)
        return Derivatives(value, np.concatenate(gradient), curvature)

    def in_predictor(
        self, theta: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        expected = self._expected(theta, x, y)
        return ((y > 0) - expected)[None], expected

    def cumulative(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """A censored time stands for all later ones, so nothing lies above it."""
        return np.where(y < 0, 1, -np.expm1(-self._expected(theta, x, y)))

    def draw(self, theta: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The time of the event itself, however late."""
        hazards, before = self._baseline(theta)
        reached = random.exponential(size=x.shape[1]) / np.exp(self._eta(theta, x))
        pieces = before.searchsorted(reached, side="right") - 1
        further = (reached - before[pieces]) / hazards[pieces]
        return np.asarray(self.unit * (self.starts[pieces] + further))

    def child_std(self, theta: np.ndarray) -> float:
        return GUMBEL_STD

    def predictors(self, variable: Variable, theta: np.ndarray) -> Predictors:
        return Predictors(["log of the hazard"], np.append(0, theta[self.n_others :])[None], {})

    def intercepts(
        self, variable: Variable, theta: np.ndarray, constants: np.ndarray
    ) -> dict[str, Any]:
        """The baseline has too many pieces to read, so this is its mean over the follow-up."""
        end = self.knots[-1]
        mean = self.cumulative_baseline(theta, np.array([end])).item() / end
        return {"(intercept)": constants + math.log(mean)}
