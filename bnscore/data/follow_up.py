"""Times to an event. A cell is the time, with a minus sign if it was censored."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

MAX_PIECES = 30  # of a baseline hazard


class FollowUp(NamedTuple):
    """How a time to an event is written in a table, and where its baseline hazard may change.

    Attributes:
        status: the column that says whether the event was seen.
        labels: those of that column. The last is the event's, and the others mean censored.
        knots: the end of each piece of the baseline hazard. The last is the longest time.
    """

    status: str
    labels: tuple[str, ...]
    knots: tuple[float, ...]

    @property
    def end(self) -> float:
        return self.knots[-1]

    def as_written(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The times and the statuses of drawn cells. What outlasts the follow-up is censored."""
        is_seen = (cells > 0) & (cells <= self.end)
        return np.abs(cells).clip(max=self.end), np.where(is_seen, self.labels[-1], self.labels[0])


def signed_times(times: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
    """A time of 0 would have no sign and no exposure, so it is half of the shortest other."""
    shortest = np.min(times[times > 0], initial=math.inf)
    times = np.where(times == 0, shortest / 2 if shortest < math.inf else 1e-300, times)
    return np.where(is_seen, times, -times)


def knots_of(cells: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """About the root of the number of events, at their quantiles. The time after the last event is
    a piece of its own, so that it tells nothing of the ratios, as in Cox's model."""
    times, counts = cells[cells > 0], weights[cells > 0]
    n_pieces = min(MAX_PIECES, math.ceil(math.sqrt(counts.sum())))
    knots = np.unique(times)
    if len(knots) > MAX_PIECES or counts.sum() < 2 * len(knots):  # unless ties leave few
        shares = np.arange(1, n_pieces + 1) / n_pieces
        knots = np.quantile(times, shares, weights=counts, method="inverted_cdf")
    return tuple(np.unique([*knots, np.nanmax(np.abs(cells))]).tolist())


def sums_at_risk(cells: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Along the last axis of `values`, over the rows that last until each of the times."""
    order = np.argsort(-np.abs(cells), kind="stable")  # a gap comes last, and so never counts
    n_at_risk = np.searchsorted(-np.abs(cells[order]), -times, side="right")
    return np.asarray(values[..., order].cumsum(axis=-1)[..., n_at_risk - 1])


def hazard_steps(cells: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The times of the events, and the share of those at risk who have one then."""
    is_seen = (cells > 0) & (weights > 0)
    times, places = np.unique(cells[is_seen], return_inverse=True)
    counts = np.bincount(places, weights[is_seen], len(times))
    return times, (counts / sums_at_risk(cells, weights, times)).clip(max=1)


def kaplan_meier(cells: np.ndarray, weights: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The share that is free of the event after each of the times `at`."""
    times, steps = hazard_steps(cells, weights)
    return np.asarray(np.append(1, np.cumprod(1 - steps))[times.searchsorted(at, side="right")])


def martingale_residuals(cells: np.ndarray) -> np.ndarray:
    """Each row's events, less those expected in its time. A line in them tests a hazard ratio."""
    times, steps = hazard_steps(cells, np.ones(len(cells)))
    expected = np.append(0, steps.cumsum())[times.searchsorted(np.abs(cells), side="right")]
    return np.asarray((cells > 0) - expected)


def times_free(cells: np.ndarray, weights: np.ndarray, horizon: float) -> np.ndarray:
    """Each row's time without the event, up to a horizon. One that is censored sooner gets what
    those who outlast it have on average."""
    lengths = np.abs(cells).clip(max=horizon)
    grid = np.unique([0, horizon, *lengths[~np.isnan(lengths)]])
    free = kaplan_meier(cells, weights, grid)
    areas_left = np.append((free[:-1] * np.diff(grid))[::-1].cumsum()[::-1], 0)
    further = np.interp(lengths, grid, areas_left / free.clip(np.finfo(float).tiny))
    return np.asarray(lengths + np.where(cells < 0, further, 0))
