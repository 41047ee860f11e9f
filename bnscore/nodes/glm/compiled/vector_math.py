"""Arithmetic over the rows, written so that the compiler can use vector instructions."""

from __future__ import annotations

import math

import numpy as np

from bnscore.core.jit import helper, routine

LN_2 = math.log(2)
MAX_EXPONENT = 300.0
PADDING = 3  # the rows beyond the last that `weighted_products` may read, and write the results of
ROWS_PER_BLOCK = 1024  # whose columns stay in the processor's cache
NUMBERS_PER_LINE = 8  # of that cache

_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_ATANH_SERIES = tuple(1 / k for k in range(21, 0, -2))


def aligned_zeros(n_columns: int, n_rows: int) -> np.ndarray:
    """[column, row], with a few rows more, so that no vector straddles two lines of the cache."""
    length = NUMBERS_PER_LINE * (math.ceil(n_rows / NUMBERS_PER_LINE) | 1)
    numbers = np.zeros(n_columns * length + NUMBERS_PER_LINE)
    start = -numbers.ctypes.data // numbers.itemsize % NUMBERS_PER_LINE
    return numbers[start : start + n_columns * length].reshape(n_columns, length)


@helper
def exp(x: float) -> float:
    """The C library's takes one number at a time. This is 2ᵏ exp(r), with |r| ≤ ½ ln 2."""
    x = min(max(x, -MAX_EXPONENT), MAX_EXPONENT)
    k = np.floor(x * (1 / LN_2) + 0.5)
    r = x - k * LN_2
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * r + coefficient
    power = np.int64((np.int64(np.int32(k)) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float64)
    return float(series * power)


@helper
def log(x: float) -> float:
    """Of a positive, finite x = 2ᵏ m, with m near 1: k ln 2 + 2 atanh((m − 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    k = (bits - _BITS_OF_ROOT_HALF) >> _MANTISSA_BITS
    m = np.int64(bits - (k << _MANTISSA_BITS)).view(np.float64)
    s = (m - 1) / (m + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (s * s) + coefficient
    return float(np.float64(np.int32(k)) * LN_2 + 2 * s * series)


@helper
def copy_first(out: np.ndarray, values: np.ndarray, count: int) -> None:
    for place in range(count):
        out[place] = values[place]


@routine
def weighted_sum(weights: np.ndarray, values: np.ndarray, n: int) -> float:
    total = 0.0
    for row in range(n):
        total += weights[row] * values[row]
    return total


@routine
def weighted_dot(weights: np.ndarray, a: np.ndarray, b: np.ndarray, n: int) -> float:
    total = 0.0
    for row in range(n):
        total += weights[row] * a[row] * b[row]
    return total


@routine
def combine(out: np.ndarray, weights: np.ndarray, x: np.ndarray, count: int, n: int) -> None:
    """out = Σ weights[k] x[k], over the first `count`."""
    odd = count % 4
    a, b, c = x[0], x[min(1, count - 1)], x[min(2, count - 1)]
    of_a, of_b, of_c = (
        weights[0] * (odd > 0),
        weights[min(1, count - 1)] * (odd > 1),
        weights[min(2, count - 1)] * (odd > 2),
    )
    for row in range(n):
        out[row] = of_a * a[row] + of_b * b[row] + of_c * c[row]
    for k in range(odd, count, 4):
        a, b, c, d = x[k], x[k + 1], x[k + 2], x[k + 3]
        of_a, of_b, of_c, of_d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for row in range(n):
            out[row] += of_a * a[row] + of_b * b[row] + of_c * c[row] + of_d * d[row]


@routine
def weighted_products(
    out: np.ndarray,
    weights: np.ndarray,
    left: np.ndarray,
    first: int,
    stop: int,
    right: np.ndarray,
    n_right: int,
    n: int,
) -> None:
    """out[i, j] = Σ weights left[i] right[j], for i from `first`. An `n_right` of 0 means j ≤ i.

    Eight sums share each pass, or loading would take longer than multiplying.
    """
    for i in range(first, stop):
        for j in range(n_right or i + 1):
            out[i, j] = 0
    for at in range(0, n, ROWS_PER_BLOCK):
        w = weights[at:]
        for i in range(first, stop, 2):
            a0, a1, above, below = left[i, at:], left[i + 1, at:], out[i], out[i + 1]
            for j in range(0, n_right or min(i + 2, stop), 4):
                b0, b1, b2 = right[j, at:], right[j + 1, at:], right[j + 2, at:]
                b3 = right[j + 3, at:]
                s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = 0.0
                for row in range(min(ROWS_PER_BLOCK, n - at)):
                    u0, u1 = w[row] * a0[row], w[row] * a1[row]
                    s00, s10 = s00 + u0 * b0[row], s10 + u1 * b0[row]
                    s01, s11 = s01 + u0 * b1[row], s11 + u1 * b1[row]
                    s02, s12 = s02 + u0 * b2[row], s12 + u1 * b2[row]
                    s03, s13 = s03 + u0 * b3[row], s13 + u1 * b3[row]
                _add_four(above, j, s00, s01, s02, s03)
                _add_four(below, j, s10, s11, s12, s13)


@helper
def _add_four(out: np.ndarray, j: int, a: float, b: float, c: float, d: float) -> None:
    out[j] += a
    out[j + 1] += b
    out[j + 2] += c
    out[j + 3] += d


@routine
def substitute(root: np.ndarray, side: np.ndarray, start: int, stop: int) -> None:
    """Solve root × y = side in place, for a lower triangle, where y is known before `start`."""
    for i in range(start, stop):
        left = side[i]
        for j in range(i):
            left -= root[i, j] * side[j]
        side[i] = left / root[i, i]


@routine
def factor_row(root: np.ndarray, i: int) -> None:
    """Turn a row of a matrix into that of its Cholesky factor. A failure leaves NaN."""
    row = root[i]
    substitute(root, row, 0, i)
    left = row[i]
    for j in range(i):
        left -= row[j] * row[j]
    row[i] = math.sqrt(left) if left > 0 else math.nan
