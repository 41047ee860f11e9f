"""Which columns are so skewed that a logarithm suits them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

STRONG_SKEW = 2.0  # that of an exponential distribution
MAX_SKEW_LEFT = 0.75  # as a share; no logarithm changes the shape of a column of two values
MIN_GAIN = 10.0  # nats; a few rows can look skewed by chance


def log_shift_for(values: np.ndarray) -> float:
    """Beside a zero, the least positive value: unlike 1, it changes with the units."""
    return float(values[values > 0].min()) if (values == 0).any() else 0.0


def needs_log(column: np.ndarray, row_weights: np.ndarray) -> bool:
    """Whether it is strongly skewed, and its logarithm is less so, and fits a normal better."""
    if np.fmin.reduce(column) < 0:
        return False
    is_observed = ~np.isnan(column)
    values = column[is_observed]
    values /= values.max()  # so that no cube overflows
    weights = row_weights[is_observed]
    plain = Shape.of(values, weights)
    if plain.skew <= STRONG_SKEW:
        return False
    logs = Shape.of(np.log(values + log_shift_for(values)), weights)
    if abs(logs.skew) > MAX_SKEW_LEFT * plain.skew or not logs.variance:
        return False
    gain_per_row = math.log(plain.variance / logs.variance) / 2 - logs.mean
    return bool(gain_per_row * weights.sum() > MIN_GAIN)


class Shape(NamedTuple):
    mean: float
    variance: float
    skew: float

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> Shape:
        shares = weights / weights.sum()
        mean = float(shares @ values)
        deviations = values - mean
        squares = shares * deviations**2
        variance = float(squares.sum())
        skew = float(squares @ deviations) / variance / math.sqrt(variance) if variance else 0.0
        return cls(mean, variance, skew)
