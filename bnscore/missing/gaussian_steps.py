"""EM for continuous variables with gaps. It needs only their expected means and covariances."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import counted, listing, option
from bnscore.data.encoded import Encoded
from bnscore.data.moments import NO_VARIANCE
from bnscore.graph.constraints import Parents
from bnscore.nodes.criterion import HALF_LOG_2PI

MAX_STEPS = 2_000
NUMBERS_PER_BATCH = 1 << 22


class Expected(NamedTuple):
    """In standard units, but for the log-likelihood."""

    means: np.ndarray
    covariances: np.ndarray
    log_likelihood: float  # of what was observed
    gain: float = math.inf  # of the last step


def expected_moments(data: Encoded, parents: Sequence[Parents], least_gain: float) -> Expected:
    """Under the graph's best fit. `data` has distinct rows."""
    _check_seen_enough(data, parents)
    n = len(parents)
    found = Expected(np.zeros(n), np.eye(n), -math.inf)
    for _ in range(MAX_STEPS):
        after = _expect(data, found.means, *_precision(found.covariances, parents, data.names))
        found = after._replace(gain=after.log_likelihood - found.log_likelihood)
        if found.gain < least_gain:
            break
    return found


def _check_seen_enough(data: Encoded, parents: Sequence[Parents]) -> None:
    """A line can pass through all of so few values. EM nears that too slowly for us to notice."""
    for name, own in zip(data.names, parents, strict=True):
        if (seen := np.count_nonzero(~np.isnan(data.measured[name]))) <= len(own) + 1:
            raise BnscoreError(
                f"{name!r} shows in only {counted(int(seen), 'row')}, too few for a regression on "
                f"{counted(len(own), 'parent')}. Leave it out with {option('drop', [name])}."
            )


def _precision(
    covariances: np.ndarray, parents: Sequence[Parents], names: Sequence[str]
) -> tuple[np.ndarray, float]:
    """The M step: the inverse covariance of the graph's regressions, and its log determinant."""
    residuals, log_det = np.eye(len(parents)), 0.0
    for child, own in enumerate(map(list, parents)):
        slopes = np.linalg.lstsq(covariances[np.ix_(own, own)], covariances[own, child])[0]
        variance = covariances[child, child] - slopes @ covariances[own, child]
        if variance < NO_VARIANCE:
            raise BnscoreError(
                f"In the rows that show them, {listing(names[v] for v in (*own, child))} have an "
                "exact linear relation, so the likelihood has no maximum. Leave one out."
            )
        residuals[child, own] = -slopes
        residuals[child] /= math.sqrt(variance)
        log_det -= math.log(variance)
    return residuals.T @ residuals, log_det


def _expect(data: Encoded, means: np.ndarray, precision: np.ndarray, log_det: float) -> Expected:
    standard, weights = data.measurements.standard, data.row_weights
    is_gap = np.isnan(standard.values.T)
    rows, spread = np.where(is_gap, 0, standard.values.T - means), np.zeros_like(precision)
    pulls, n_gaps, total = rows @ precision, is_gap.sum(axis=1), 0.0
    for size in np.unique(n_gaps[n_gaps > 0]).tolist():
        alike = np.flatnonzero(n_gaps == size)
        for at in np.array_split(alike, 1 + len(alike) * size**2 // NUMBERS_PER_BATCH):
            gaps = np.nonzero(is_gap[at])[1].reshape(-1, size)
            block = gaps[:, :, None], gaps[:, None, :]
            given_the_rest = np.linalg.inv(precision[block])
            rows[at[:, None], gaps] = -(given_the_rest @ pulls[at[:, None], gaps, None])[..., 0]
            np.add.at(spread, block, given_the_rest * weights[at, None, None])
            total += weights[at] @ np.linalg.slogdet(given_the_rest)[1] / 2
    m, products = data.n_samples, (rows.T * weights) @ rows
    total += (m * log_det - (products * precision).sum()) / 2
    total -= weights @ ~is_gap @ (HALF_LOG_2PI + np.log(standard.scales))
    shift = weights @ rows / m
    return Expected(means + shift, (products + spread) / m - np.outer(shift, shift), float(total))


def rows_with(data: Encoded, moments: Expected) -> Encoded:
    """A few weighted rows without gaps, that have just these moments."""
    spreads, directions = np.linalg.eigh(moments.covariances)
    n, standard = len(spreads), data.measurements.standard
    steps = directions * np.sqrt(n * spreads.clip(0))
    points = moments.means[:, None] + np.hstack([steps, -steps])
    values = standard.centres[:, None] + standard.scales[:, None] * points
    return replace(
        data,
        codes=np.zeros((n, 2 * n), np.uint8),
        weights=np.full(2 * n, data.n_samples / (2 * n)),
        measured=dict(zip(data.names, values, strict=True)),
    )
