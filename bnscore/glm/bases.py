"""The columns that one input adds to a regression: a factor's contrasts, or a line and a curve.

Each is fitted to weighted rows, so that its columns have mean 0 and a known scale there, and then
serves any rows.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import numpy as np

# The quantiles at which each level of a curve adds knots, and those of its outer knots.
KNOTS_BY_LEVEL = ((0.5,), (0.275, 0.725), (0.1625, 0.3875, 0.6125, 0.8375))
OUTER_KNOTS = (0.05, 0.95)
MAX_LEVEL = len(KNOTS_BY_LEVEL)
NOTHING_NEW = 1e-7  # the share of a knot's column that the earlier ones leave, if it adds nothing


@functools.cache
def helmert(size: int) -> np.ndarray:
    """(size − 1) × size orthonormal contrasts: row k sets level k + 1 against those before it."""
    contrasts = np.tri(size - 1, size)
    rows = np.arange(size - 1)
    contrasts[rows, rows + 1] = -(rows + 1)
    return np.asarray(contrasts / np.sqrt((rows + 1) * (rows + 2))[:, None])


def factor_scale(shares: np.ndarray) -> float:
    """What a factor's indicators are divided by, so that their variances sum to 1."""
    return math.sqrt(shares @ (1 - shares)) or 1.0


@functools.lru_cache(maxsize=1024)
def _contrasts_by_level(packed_shares: bytes) -> np.ndarray:
    shares = np.frombuffer(packed_shares)
    contrasts = helmert(len(shares))
    return np.asarray((contrasts - (contrasts @ shares)[:, None]) / factor_scale(shares))


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Centred indicators, scaled together and turned into contrasts. No level is a baseline."""

    shares: np.ndarray  # of each level in the rows

    @classmethod
    def fitted(cls, codes: np.ndarray, size: int, weights: np.ndarray) -> Contrasts:
        counts = np.bincount(codes, weights, size)
        return cls(counts / counts.sum())  # so that an only level has a share of exactly 1

    def columns(self, codes: np.ndarray) -> np.ndarray:
        """[column, row]"""
        return np.asarray(_contrasts_by_level(self.shares.tobytes()).take(codes, axis=1))


@dataclass(frozen=True, eq=False)
class Spline:
    """A standardised line, which is level 0, and natural cubic splines, added level by level.

    With the outer knots a and b, the ramp of a knot k is ((x − k)₊³ − (x − b)₊³) / (b − k), and its
    spline is ramp(a) − ramp(k). That goes on straight beyond the outer knots. Each column is made
    orthogonal to the earlier ones, with a mean square of 1.
    """

    centre: float
    scale: float
    outer_knots: np.ndarray  # in standard units, as are the knots
    knots: np.ndarray
    levels: np.ndarray  # of each column
    mixing: np.ndarray  # [column, basis function]: of 1, x, and then each knot's spline

    @classmethod
    def fitted(cls, values: np.ndarray, weights: np.ndarray, max_level: int) -> Spline:
        shares = weights / weights.sum()
        centre = float(np.clip(values @ shares, values.min(), values.max()))  # exact for a constant
        reach = float(np.abs(values - centre).max()) or 1.0  # so that no square overflows
        scale = reach * math.sqrt(((values - centre) / reach) ** 2 @ shares) or 1.0
        x = (values - centre) / scale
        outer_knots, knots, levels = _knots(x, weights, max_level)
        is_new, mixing = _orthonormalised(_basis(x, outer_knots, knots), shares)
        is_kept = is_new[2:]
        levels = np.append(0, levels[is_kept])
        return cls(centre, scale, outer_knots, knots[is_kept], levels, mixing[1:])

    def columns(self, values: np.ndarray) -> np.ndarray:
        """[column, row]"""
        x = (values - self.centre) / self.scale
        if not len(self.knots):
            return np.asarray(x[None])
        return np.asarray(self.mixing @ _basis(x, self.outer_knots, self.knots))

    def up_to(self, level: int) -> Spline:
        """The same spline without its higher levels."""
        width = int(np.count_nonzero(self.levels <= level))
        return Spline(
            self.centre,
            self.scale,
            self.outer_knots,
            self.knots[: width - 1],
            self.levels[:width],
            self.mixing[:width, : width + 1],
        )


def _knots(
    x: np.ndarray, weights: np.ndarray, max_level: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two outer knots, those between them, and the level of each of these."""
    by_level = KNOTS_BY_LEVEL[:max_level]
    quantiles = _quantiles(x, weights, sum(by_level, OUTER_KNOTS))
    outer, inner = quantiles[:2], quantiles[2:]
    levels = np.arange(1, len(by_level) + 1).repeat([len(level) for level in by_level])
    is_between = (outer[0] < inner) & (inner < outer[1])
    return outer, inner[is_between], levels[is_between]


def _orthonormalised(basis: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gram–Schmidt on [function, row], whose first two are orthonormal already.

    Return whether each function adds something new, and [column, function] among those that do.
    """
    columns, mixing = basis.copy(), np.eye(len(basis))
    is_kept = np.ones(len(basis), bool)
    for new in range(2, len(basis)):
        for _ in range(2):  # twice over, against rounding
            overlaps = columns[:new] @ (columns[new] * shares)
            columns[new] -= overlaps @ columns[:new]
            mixing[new] -= overlaps @ mixing[:new]
        size = math.sqrt(columns[new] ** 2 @ shares)
        is_kept[new] = size > NOTHING_NEW * math.sqrt(basis[new] ** 2 @ shares)
        factor = 1 / size if is_kept[new] else 0.0
        columns[new] *= factor
        mixing[new] *= factor
    return is_kept, mixing[np.ix_(is_kept, is_kept)]


def _quantiles(x: np.ndarray, weights: np.ndarray, quantiles: tuple[float, ...]) -> np.ndarray:
    """The least values at which each share of the weight is reached."""
    order = np.argsort(x)
    reached = weights[order].cumsum()
    return np.asarray(
        x[order[reached.searchsorted(np.array(quantiles) * reached[-1] * (1 - 1e-12))]]
    )


def _basis(x: np.ndarray, outer_knots: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """[function, row], in the order that `mixing` takes them."""
    return np.vstack([np.ones(len(x)), x, _splines(x, outer_knots, knots)])


def _splines(x: np.ndarray, outer_knots: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Beyond the last knot, each is continued by its slope, since the cubes there would cancel."""
    if not len(knots):  # the outer ones may then coincide
        return np.empty((0, len(x)))
    low, high = outer_knots
    inside = np.minimum(x, high)
    ends = np.append(low, knots)[:, None]
    beyond = np.maximum(inside - ends, 0)
    ramps = beyond * beyond * beyond / (high - ends)  # several times as quick as a power
    return np.asarray(ramps[0] - ramps[1:] + 3 * (knots[:, None] - low) * (x - inside))
