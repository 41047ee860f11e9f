"""The EM algorithm: the one driver, and the steps that a kind of network gives it."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.graph.dag import DAG
from bnscore.nodes.criterion import CellPrior
from bnscore.nodes.family_fit import FamilyFit

MAX_STEPS = 1_500

# A step's length is Σ information × (change in a parameter)², about twice the nats that it gains.
FINE = 1e-11
FINE_LIKELIHOOD = 1e-8  # only this peak's height counts, and EM creeps toward tables with zeros
ROUGH = 1e-2
UNSETTLED = 1e-5  # a last step longer than this has not converged

# The most that extrapolation moves a parameter, so that none is thrown too far to return soon.
MAX_LEAP = 2.0

NO_PRIOR = CellPrior(pseudocount=1e-12)  # for the highest likelihood, with every logarithm finite


class Point(NamedTuple):
    """Some parameters, and the outcome of the E step under them."""

    parameters: np.ndarray  # free of constraints, such as the logs of probabilities
    statistics: np.ndarray  # the expected sufficient statistics
    log_likelihood: float  # of what was observed
    step: float = math.inf  # the length of the step that led here


class EMSteps(ABC):
    """The E and M steps for one graph on rows with gaps."""

    def __init__(self, data: Encoded, graph: DAG) -> None:
        """`data` has distinct rows, in an order that the user's cannot sway."""
        self.data = data
        self.graph = graph

    @abstractmethod
    def starts(self, prior: CellPrior) -> list[np.ndarray]:
        """Parameters to climb from. If there are several, the best after a rough climb goes on."""

    @abstractmethod
    def expect(self, parameters: np.ndarray) -> Point:
        """The E step."""

    @abstractmethod
    def maximise(self, statistics: np.ndarray, prior: CellPrior) -> np.ndarray:
        """The M step."""

    @abstractmethod
    def information(self, point: Point, prior: CellPrior) -> np.ndarray:
        """About the curvature that complete rows would give along each parameter."""

    @abstractmethod
    def log_prior(self, parameters: np.ndarray, prior: CellPrior) -> float:
        """Up to a constant."""

    @abstractmethod
    def families(self, point: Point) -> list[FamilyFit]:
        """Each variable's family, on its expected statistics."""

    @abstractmethod
    def filled(self, point: Point, random: np.random.Generator) -> Encoded:
        """Rows without gaps, whose statistics are about those expected."""


def find_peak(
    steps: EMSteps, prior: CellPrior, tolerance: float, start: np.ndarray | None = None
) -> Point:
    """The posterior's mode: climb until a step is shorter than the tolerance."""
    climber = _Climber(steps, prior)
    starts = steps.starts(prior) if start is None else [start]
    if len(starts) > 1:
        best = max((climber.climb(one, ROUGH / 10) for one in starts), key=climber.height)
        starts = [steps.maximise(best.statistics, prior)]
    return climber.climb(starts[0], tolerance)


class _Climber(NamedTuple):
    steps: EMSteps
    prior: CellPrior

    def height(self, point: Point) -> float:
        return point.log_likelihood + self.steps.log_prior(point.parameters, self.prior)

    def climb(self, parameters: np.ndarray, tolerance: float) -> Point:
        point = self.steps.expect(parameters)
        for _ in range(MAX_STEPS // 3):
            first = self._step(point)
            if first.step < tolerance:
                return first
            point = self._extrapolated(point, first, self._step(first))
        return point

    def _step(self, point: Point) -> Point:
        after = self.steps.expect(self.steps.maximise(point.statistics, self.prior))
        change = after.parameters - point.parameters
        return after._replace(step=float(self.steps.information(after, self.prior) @ change**2))

    def _extrapolated(self, origin: Point, first: Point, second: Point) -> Point:
        """Leap on along the curve of two steps, if that gains (SQUAREM; Varadhan and Roland, 2008).

        With r the first step, v the second less the first, and s = |r| / |v|, the leap goes to
        origin + 2 s r + s² v. One more step follows it.
        """
        r = first.parameters - origin.parameters
        v = second.parameters - first.parameters - r
        weights = self.steps.information(second, self.prior)
        s = math.sqrt((weights @ r**2) / (weights @ v**2 + 1e-300))
        if s <= 1:
            return second
        leap = 2 * s * r + s**2 * v + origin.parameters - second.parameters
        landed = self.steps.expect(second.parameters + leap.clip(-MAX_LEAP, MAX_LEAP))
        return max(self._step(landed), second, key=self.height)
