"""`ExactSteps`: EM where the E step is exact, so that the climb can leap ahead."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import TypeAlias

import numpy as np

from bnscore.fit.missing.em import EMSteps, Point
from bnscore.nodes.criterion import CellPrior

# The parameters are free of constraints, such as the logs of probabilities.
ExactPoint: TypeAlias = Point[np.ndarray, np.ndarray]

# The most that extrapolation moves a parameter, so that none is thrown too far to return soon.
MAX_LEAP = 2.0


class ExactSteps(EMSteps[np.ndarray, np.ndarray]):
    @abstractmethod
    def expect(self, parameters: np.ndarray) -> ExactPoint:
        """The E step."""

    @abstractmethod
    def information(self, point: ExactPoint, prior: CellPrior) -> np.ndarray:
        """About the curvature that complete rows would give along each parameter."""

    @abstractmethod
    def log_prior(self, parameters: np.ndarray, prior: CellPrior) -> float:
        """Up to a constant."""

    def height(self, point: ExactPoint, prior: CellPrior) -> float:
        return point.log_likelihood + self.log_prior(point.parameters, prior)

    def climb(
        self, parameters: np.ndarray, prior: CellPrior, tolerance: float, max_steps: int
    ) -> ExactPoint:
        point = self.expect(parameters)
        for _ in range(max_steps // 3):
            first = self._step(point, prior)
            if first.step < tolerance:
                return first
            point = self._extrapolated(point, first, self._step(first, prior), prior)
        return point

    def _step(self, point: ExactPoint, prior: CellPrior) -> ExactPoint:
        after = self.expect(self.maximise(point.statistics, prior))
        change = after.parameters - point.parameters
        return after._replace(step=float(self.information(after, prior) @ change**2))

    def _extrapolated(
        self, origin: ExactPoint, first: ExactPoint, second: ExactPoint, prior: CellPrior
    ) -> ExactPoint:
        """Leap on along the curve of two steps, if that gains (SQUAREM; Varadhan and Roland, 2008).

        With r the first step, v the second less the first, and s = |r| / |v|, the leap goes to
        origin + 2 s r + s² v. One more step follows it.
        """
        r = first.parameters - origin.parameters
        v = second.parameters - first.parameters - r
        weights = self.information(second, prior)
        s = math.sqrt((weights @ r**2) / (weights @ v**2 + 1e-300))
        if s <= 1:
            return second
        leap = 2 * s * r + s**2 * v + origin.parameters - second.parameters
        landed = self.expect(second.parameters + leap.clip(-MAX_LEAP, MAX_LEAP))
        return max(self._step(landed, prior), second, key=lambda end: self.height(end, prior))
