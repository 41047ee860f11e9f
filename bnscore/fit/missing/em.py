"""The EM algorithm: the one driver, and the steps that a kind of network gives it."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.graph.dag import DAG
from bnscore.nodes.criterion import CellPrior
from bnscore.nodes.family_fit import FamilyFit

Parameters = TypeVar("Parameters")
Statistics = TypeVar("Statistics")

MAX_STEPS = 1_500
MAX_ROUGH_STEPS = 120  # a graph that a search only tries is not worth a long crawl

# A step's length is Σ information × (change in a parameter)², about twice the nats that it gains.
FINE = 1e-11
FINE_LIKELIHOOD = 1e-8  # only this peak's height counts, and EM creeps toward tables with zeros
ROUGH = 1e-2
UNSETTLED = 1e-5  # a last step longer than this has not converged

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
    def of(cls, heights: Sequence[float], error: float = 0.0) -> StartsReport:
        drops = [max(heights) - height for height in heights]
        lower = [drop for drop in drops if drop > SAME_PEAK + 3 * error]
        return cls(len(drops), len(drops) - len(lower), min(lower, default=0.0))

    @property
    def are_agreed(self) -> bool:
        return self.n_at_best >= MIN_AGREEING_STARTS


class Point(NamedTuple, Generic[Parameters, Statistics]):
    """Some parameters, and the outcome of the E step under them."""

    parameters: Parameters
    statistics: Statistics  # the expected sufficient statistics, or rows that have them
    log_likelihood: float  # of what was observed
    step: float = math.inf  # the length of the step that led here
    starts: StartsReport | None = None  # for a peak that was chosen among random starts
    error: float = 0.0  # of the log-likelihood, if that is sampled


class EMSteps(ABC, Generic[Parameters, Statistics]):
    """The E and M steps for one graph on rows with gaps."""

    def __init__(self, data: Encoded, graph: DAG) -> None:
        """`data` has distinct rows, in an order that the user's cannot sway."""
        self.data = data
        self.graph = graph

    @abstractmethod
    def starts(self, prior: CellPrior, random: np.random.Generator) -> list[Parameters]:
        """Parameters to climb from. If there are several, the best after a rough climb goes on."""

    @abstractmethod
    def maximise(self, statistics: Statistics, prior: CellPrior) -> Parameters:
        """The M step."""

    @abstractmethod
    def climb(
        self, parameters: Parameters, prior: CellPrior, tolerance: float, max_steps: int
    ) -> Point[Parameters, Statistics]:
        """Take E and M steps in turn, until one is shorter than the tolerance."""

    def height(self, point: Point[Parameters, Statistics], prior: CellPrior) -> float:
        """What the climb raises."""
        return point.log_likelihood

    @abstractmethod
    def families(self, point: Point[Parameters, Statistics]) -> list[FamilyFit]:
        """Each variable's family, on its expected statistics."""

    @abstractmethod
    def filled(self, point: Point[Parameters, Statistics], random: np.random.Generator) -> Encoded:
        """Rows without gaps, whose statistics are about those expected."""


def find_peak(
    steps: EMSteps[Parameters, Statistics],
    prior: CellPrior,
    tolerance: float,
    start: Parameters | None = None,
    *,
    is_thorough: bool = False,
) -> Point[Parameters, Statistics]:
    """The posterior's mode: climb until a step is shorter than the tolerance.

    If `is_thorough`, it climbs for longer, and random starts that disagree are followed by more.
    """
    random = np.random.default_rng(0)
    starts = steps.starts(prior, random) if start is None else [start]
    if len(starts) == 1:
        max_steps = MAX_STEPS if is_thorough else MAX_ROUGH_STEPS
        return steps.climb(starts[0], prior, tolerance, max_steps)
    ends: list[Point[Parameters, Statistics]] = []
    for _ in range(MAX_ROUNDS_OF_STARTS if is_thorough else 1):
        ends += [steps.climb(one, prior, ROUGH / 10, MAX_STEPS) for one in starts]
        heights = [steps.height(end, prior) for end in ends]
        best = ends[np.argmax(heights)]
        report = StartsReport.of(heights, best.error)
        if report.are_agreed:
            break
        starts = steps.starts(prior, random)
    peak = steps.climb(steps.maximise(best.statistics, prior), prior, tolerance, MAX_STEPS)
    return peak._replace(starts=report)
