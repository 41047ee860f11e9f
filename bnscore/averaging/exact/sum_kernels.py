"""Compiled sums over all DAGs, by inclusion–exclusion over sets of sinks (Tian and He, 2009).

A_j(U) is the summed weight of j's parent sets within U. The weight of all DAGs on S is then

    H(S) = Σ over nonempty T ⊆ S of (−1)^(|T|+1) H(S − T) Π_{j ∈ T} A_j(S − T)

Weights span millions of nats, and this sum subtracts, so logarithms would lose the digits that it
needs. Every number is held as a float times an exact power of two instead.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel

NO_WEIGHT = -(1 << 56)  # the exponent of zero
HALVINGS = 0.5 ** np.arange(400)  # anything smaller is nothing


class Weights(NamedTuple):
    """A_j(U) = mantissas[U, j] × 2 ** exponents[U, j], and H(U) is in units of 2 ** scales[U]."""

    mantissas: np.ndarray
    exponents: np.ndarray
    scales: np.ndarray


class Terms(NamedTuple):
    """Room for one entry for each T outside U. T's index has a bit for each variable outside U."""

    unions: np.ndarray  # U ∪ T
    powers: np.ndarray
    values: np.ndarray

    @classmethod
    def allocate(cls, n: int) -> Terms:
        return cls(np.empty(1 << n, int), np.empty(1 << n, int), np.empty(1 << n))


@helper
def halved(times: int) -> float:
    return HALVINGS[np.uint64(times)] if times < len(HALVINGS) else 0.0


@kernel
def sum_over_subsets(mantissas: np.ndarray, exponents: np.ndarray) -> None:
    """Turn one child's weight for each parent set into the sum over that set's subsets."""
    bit = 1
    while bit < len(mantissas):
        for low in range(len(mantissas)):
            if not low & bit:
                high = low | bit
                top = max(exponents[low], exponents[high])
                mantissas[high] *= halved(top - exponents[high])
                mantissas[high] += mantissas[low] * halved(top - exponents[low])
                exponents[high] = top
        bit *= 2


@kernel
def set_scales(weights: Weights) -> None:
    """The largest power of two that any order of each set gives, so that no term overflows."""
    _, exponents, scales = weights
    for union in range(1, len(scales)):
        best = -(1 << 62)
        for sink in range(exponents.shape[1]):
            if union >> sink & 1:
                best = max(best, scales[union ^ 1 << sink] + exponents[union ^ 1 << sink, sink])
        scales[union] = best


@helper
def _fill_terms(weights: Weights, inside: int, terms: Terms) -> int:
    """(−1)^(|T|+1) Π_T A_j(U), from the units of U to those of U ∪ T. Return the number of Ts."""
    mantissas, exponents, scales = weights
    unions, powers, values = terms
    unions[0], powers[0], values[0], count = inside, scales[inside], -1.0, 1
    for j in range(mantissas.shape[1]):
        if not inside >> j & 1:
            factor, power = -mantissas[inside, j], exponents[inside, j]
            for t in range(count):
                place = np.uint64(count + t)
                unions[place], powers[place] = unions[t] | 1 << j, powers[t] + power
                values[place] = values[t] * factor
            count *= 2
    for t in range(count):
        values[t] *= halved(scales[np.uint64(unions[t])] - powers[t])
    return count


@kernel
def push_forward(weights: Weights, start: int, stop: int, terms: Terms, sums: np.ndarray) -> None:
    """Add the terms of each U in a range to H of its supersets. H(U) is whole by then."""
    for inside in range(start, stop):
        for t in range(1, _fill_terms(weights, inside, terms)):
            sums[np.uint64(terms.unions[t])] += sums[inside] * terms.values[t]


@kernel
def pull_back(
    weights: Weights, start: int, stop: int, terms: Terms, rests: np.ndarray, shares: np.ndarray
) -> None:
    """Downward through a range: G(U), the weight of all ways to add the other variables after U.

    shares[U, j] gets the part of G(U) in which U is just the variables that do not descend from j.
    """
    values = terms.values
    for inside in range(stop - 1, start - 1, -1):
        count = _fill_terms(weights, inside, terms)
        values[0] = 0
        for t in range(1, count):
            values[t] *= rests[np.uint64(terms.unions[t])]
        for j in range(shares.shape[1] - 1, -1, -1):
            if not inside >> j & 1:
                count //= 2
                for t in range(count):
                    shares[inside, j] += values[np.uint64(count + t)]
                    values[t] += values[np.uint64(count + t)]
        rests[inside] = values[0]


@kernel
def weigh_next_layers(weights: Weights, inside: int, terms: Terms, rests: np.ndarray) -> int:
    """For each T, the part of G(U) in which just T has all its parents in U."""
    count, values = _fill_terms(weights, inside, terms), terms.values
    for t in range(count):
        values[t] = abs(values[t]) * rests[terms.unions[t]]  # at least T has
    bit = 1
    while bit < count:
        for t in range(count):
            if not t & bit:
                values[t] -= values[t | bit]
        bit *= 2
    return count
