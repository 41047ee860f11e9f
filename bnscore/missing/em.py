"""The EM algorithm: the one driver, and the steps that a kind of network gives it."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.graph.dag import DAG
from bnscore.nodes.criterion import CellPrior
from bnscore.nodes.family_fit import FamilyFit

MAX_STEPS = 1_500
MAX_ROUGH_STEPS = 120  # a graph that a search only tries is not worth a long crawl

# A step's length is Σ information × (change in a parameter)², about twice the nats that it gains.
FINE = 1e-11
FINE_LIKELIHOOD = 1e-8  # only this peak's height counts, and EM creeps toward tables with zeros
ROUGH = 1e-2
UNSETTLED = 1e-5  # a last step longer than this has not converged

# The most that extrapolation moves a parameter, so that none is thrown too far to return soon.
MAX_LEAP = 2.0

NO_PRIOR = CellPrior(pseudocount=1e-12)  # for the highest likelihood, with every logarithm finite


# Random starts are tried in rounds, until enough of them have reached the best peak.
MAX_ROUNDS_OF_STARTS = 4
MIN_AGREEING_STARTS = 3
SAME_PEAK = 0.25  # nats; a rough climb ends about this near its peak


class StartsReport(NamedTuple):
    n_tried: int
    n_at_best: int
    lead: float  # of the best peak over the next

    @classmethod
    def of(cls, heights: Sequence[float]) -> StartsReport:
        drops = [max(heights) - height for height in heights]
        lower = [drop for drop in drops if drop > SAME_PEAK]
        return cls(len(drops), len(drops) - len(lower), min(lower, default=0.0))

    @property
    def are_agreed(self) -> bool:
        return self.n_at_best >= MIN_AGREEING_STARTS


class Point(NamedTuple):
    """Some parameters, and the outcome of the E step under them."""

    parameters: np.ndarray  # free of constraints, such as the logs of probabilities
    statistics: np.ndarray  # the expected sufficient statistics
    log_likelihood: float  # of what was observed
    step: float = math.inf  # the length of the step that led here
    starts: StartsReport | None = None  # for a peak that was chosen among random starts


class EMSteps(ABC):
    """The E and M steps for one graph on rows with gaps."""

    def __init__(self, data: Encoded, graph: DAG, *, is_one_of_many: bool = False) -> None:
        """`data` has distinct rows, in an order that the user's cannot sway.

        `is_one_of_many` says that a search fits many such graphs, which makes compiling pay.
        """
        self.data = data
        self.graph = graph

    @abstractmethod
    def starts(self, prior: CellPrior, random: np.random.Generator) -> list[np.ndarray]:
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
    steps: EMSteps,
    prior: CellPrior,
    tolerance: float,
    start: np.ndarray | None = None,
    *,
    is_thorough: bool = False,
) -> Point:
    """The posterior's mode: climb until a step is shorter than the tolerance.

    If `is_thorough`, it climbs for longer, and random starts that disagree are followed by more.
    """
    climber = _Climber(steps, prior)
    random = np.random.default_rng(0)
    starts = steps.starts(prior, random) if start is None else [start]
    if len(starts) == 1:
        return climber.climb(starts[0], tolerance, MAX_STEPS if is_thorough else MAX_ROUGH_STEPS)
    ends: list[Point] = []
    for _ in range(MAX_ROUNDS_OF_STARTS if is_thorough else 1):
        ends += [climber.climb(one, ROUGH / 10, MAX_STEPS) for one in starts]
        report = StartsReport.of(list(map(climber.height, ends)))
        if report.are_agreed:
            break
        starts = steps.starts(prior, random)
    best = max(ends, key=climber.height)
    peak = climber.climb(steps.maximise(best.statistics, prior), tolerance, MAX_STEPS)
    return peak._replace(starts=report)


class _Climber(NamedTuple):
    steps: EMSteps
    prior: CellPrior

    def height(self, point: Point) -> float:
        return point.log_likelihood + self.steps.log_prior(point.parameters, self.prior)

    def climb(self, parameters: np.ndarray, tolerance: float, max_steps: int) -> Point:
        point = self.steps.expect(parameters)
        for _ in range(max_steps // 3):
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
