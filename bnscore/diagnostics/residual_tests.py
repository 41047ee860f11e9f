"""The statistics of residuals that the checks go by. Each gives a size, and a p-value.

Residuals have NaN for the rows that do not count.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy

from bnscore.data.encoded import Encoded
from bnscore.data.follow_up import sums_at_risk
from bnscore.data.variable import Kind
from bnscore.glm.bases import Contrasts, Spline
from bnscore.glm.terms.curve import as_input
from bnscore.nodes.glm.design import MAX_STATES

MIN_ROWS = 20
CURVE_LEVEL = 2


class Statistic(NamedTuple):
    size: float
    chi_square: float
    degrees: int

    def p_value(self, share: float = 1.0) -> float:
        """As from that share of the rows."""
        return float(scipy.special.chdtrc(self.degrees, self.chi_square * share))


NOTHING = Statistic(0.0, 0.0, 1)


def shape(residuals: np.ndarray) -> tuple[Statistic, Statistic]:
    """Their skew, and their excess kurtosis."""
    z = _standardised(residuals)
    n = np.count_nonzero(~np.isnan(residuals))
    squares = z * z
    skew = float(squares @ z / n)
    excess = float(squares @ squares / n - 3)
    return Statistic(skew, skew**2 * n / 6, 1), Statistic(excess, max(0, excess) ** 2 * n / 24, 1)


def association(residuals: np.ndarray, columns: np.ndarray) -> Statistic:
    """The share of their variance that some of `columns_of` explain, by a robust score test."""
    n = np.count_nonzero(~np.isnan(residuals) & columns.any(axis=0))
    if n < MIN_ROWS:
        return NOTHING
    terms = columns * _standardised(residuals)
    sums = terms.sum(axis=1)
    sizes = (columns**2) @ ~np.isnan(residuals)
    explained = float(np.sum(sums**2 / sizes.clip(1e-300)) / n)
    return Statistic(
        explained, float(np.sum(sums**2 / (terms**2).sum(axis=1).clip(1e-300))), len(sums)
    )


def changing_hazard_ratio(
    cells: np.ndarray, risks: np.ndarray, columns: np.ndarray, weights: np.ndarray
) -> tuple[Statistic, np.ndarray]:
    """The share of the variance of some columns' Schoenfeld residuals that the rank of the events'
    times explains (Grambsch and Therneau, 1994). With the residuals of the worst column.

    `cells` are times to an event, and `risks` each row's relative hazard.
    """
    is_seen = cells > 0
    residuals = np.full((len(columns), len(cells)), np.nan)
    times, counts = cells[is_seen], weights[is_seen]
    if counts.sum() < MIN_ROWS or not len(columns) or not np.ptp(times):
        return NOTHING, np.full(len(cells), np.nan)
    sums = sums_at_risk(cells, np.vstack([np.ones(len(cells)), columns]) * weights * risks, times)
    residuals[:, is_seen] = own = columns[:, is_seen] - sums[1:] / sums[0]
    ranks = scipy.stats.rankdata(times)
    ranks -= np.average(ranks, weights=counts)
    squares = (own * ranks @ counts) ** 2
    explained = squares / (ranks**2 @ counts) / (own**2 @ counts).clip(1e-300)
    chi_square = np.sum(squares / ((own * ranks) ** 2 @ counts).clip(1e-300))
    statistic = Statistic(float(explained.sum()), float(chi_square), len(columns))
    return statistic, residuals[explained.argmax()]


def without_trend(residuals: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """What is left of them once those columns have explained what they can."""
    is_shown = ~np.isnan(residuals)
    design = np.vstack([np.ones(len(residuals)), columns])
    return np.asarray(
        residuals - np.linalg.lstsq(design[:, is_shown].T, residuals[is_shown])[0] @ design
    )


def serial_correlation(residuals: np.ndarray, groups: np.ndarray) -> Statistic:
    """With the row before, within groups that stand together. Each has its own mean taken out."""
    z = _standardised(residuals - _group_means(residuals, groups)[groups])
    is_pair = ~np.isnan(residuals[1:] + residuals[:-1]) & (groups[1:] == groups[:-1])
    n = np.count_nonzero(is_pair)
    if n < MIN_ROWS:
        return NOTHING
    correlation = float((z[1:] * z[:-1])[is_pair].mean())
    return Statistic(correlation, max(0, correlation) ** 2 * n, 1)


def intraclass_correlation(residuals: np.ndarray, subjects: np.ndarray) -> Statistic:
    """By the analysis of variance. Its F is given as the chi-square of the same p-value."""
    is_shown = ~np.isnan(residuals)
    z = residuals[is_shown] - residuals[is_shown].mean()
    groups = np.unique(subjects[is_shown], return_inverse=True)[1]
    k = groups.max() + 1
    if k < 2 or len(z) - k < MIN_ROWS:
        return NOTHING
    means = _group_means(z, groups)[groups]
    f = np.sum(means**2) / (k - 1) / max(np.sum((z - means) ** 2) / (len(z) - k), 1e-12)
    p_value = max(scipy.special.fdtrc(k - 1, len(z) - k, f), 1e-300)
    return Statistic(
        float((f - 1) / (f - 1 + len(z) / k)), float(scipy.special.chdtri(1, p_value)), 1
    )


def columns_of(rows: Encoded, name: str, level: int = CURVE_LEVEL) -> np.ndarray:
    """[column, row]: orthogonal, and 0 at a gap. A number has its line first, and then curves."""
    variable = rows.variable(name)
    cells = rows.column(name)
    is_shown = variable.is_observed(cells)
    values = as_input(rows.on_best_scale(variable), cells[is_shown])
    if len(values) < MIN_ROWS or not np.ptp(values) or len(variable.states) > MAX_STATES:
        return np.empty((0, rows.n_rows))
    weights = np.ones(len(values))
    if variable.kind is Kind.LABEL:
        states, codes = np.unique(values, return_inverse=True)
        contrasts = Contrasts.fitted(codes, len(states), weights).columns(codes)
        shown = np.linalg.qr(contrasts.T)[0].T * math.sqrt(len(values))
    else:
        shown = Spline.fitted(values.astype(float), weights, level).columns(values)
    columns = np.zeros((len(shown), rows.n_rows))
    columns[:, is_shown] = shown
    return columns


def _standardised(residuals: np.ndarray) -> np.ndarray:
    """With 0 for NaN."""
    is_shown = ~np.isnan(residuals)
    z = np.zeros(len(residuals))
    if is_shown.any():
        deviations = residuals[is_shown] - residuals[is_shown].mean()
        z[is_shown] = deviations / (math.sqrt(deviations @ deviations / len(deviations)) or 1)
    return z


def _group_means(residuals: np.ndarray, groups: np.ndarray) -> np.ndarray:
    counts = np.bincount(groups, ~np.isnan(residuals))
    return np.asarray(np.bincount(groups, np.nan_to_num(residuals)) / counts.clip(1))
