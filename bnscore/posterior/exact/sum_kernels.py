"""Compiled sums over all DAGs, by inclusion–exclusion over sets of sinks (Tian and He, 2009).

Sets of variables are bit masks. A_j(U) is the summed weight of j's parent sets within U, and

    t(U, T) = (−1)^(|T|+1) Π_{j ∈ T} A_j(U)

is the term for adding the variables T, all outside U, as sinks. The forward sum H(S) is the weight
of all DAGs on S. The backward sum G(U) is the weight of all ways to give parents to the variables
outside U, without a cycle among them. Over nonempty T,

    H(S) = Σ_T H(S − T) t(S − T, T),    H(∅) = 1
    G(U) = Σ_T t(U, T) G(U ∪ T)

G of all the variables is set to 1 / H of them, which makes products of H and G probabilities.

Weights span millions of nats, and these sums subtract, so logarithms would lose the digits that
they need. Every number is held as a float times an exact power of two instead. Indices in the inner
loops are unsigned, which spares Numba's test for negative ones.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel

NO_WEIGHT = -(1 << 56)  # the exponent of zero
HALVINGS = 0.5 ** np.arange(400)  # anything smaller counts as zero


class SubsetWeights(NamedTuple):
    """A_j(U) = mantissas[U, j] × 2 ** exponents[U, j].

    H(U) is held in units of 2 ** scales[U], and G(U) in units of 2 ** −scales[U].
    """

    mantissas: np.ndarray
    exponents: np.ndarray
    scales: np.ndarray


class SinkTerms(NamedTuple):
    """Workspace for the terms t(U, T) of one U. T's index has a bit for each variable outside U."""

    unions: np.ndarray  # U ∪ T
    exponents: np.ndarray
    values: np.ndarray

    @classmethod
    def allocate(cls, n: int) -> SinkTerms:
        return cls(np.empty(1 << n, int), np.empty(1 << n, int), np.empty(1 << n))


@helper
def halved(times: int) -> float:
    """2 ** −times, for times ≥ 0."""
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
def set_scales(weights: SubsetWeights) -> None:
    """Scale each set by the largest exponent that any order of it gives, so no term overflows."""
    _, exponents, scales = weights
    for subset in range(1, len(scales)):
        largest = -(1 << 62)
        for sink in range(exponents.shape[1]):
            if (subset >> sink) & 1:
                rest = subset ^ (1 << sink)
                largest = max(largest, scales[rest] + exponents[rest, sink])
        scales[subset] = largest


@helper
def _fill_terms(weights: SubsetWeights, inside: int, terms: SinkTerms) -> int:
    """Compute t(U, T) for U = `inside` and every T, and return the number of Ts.

    Each value also converts from the units of H(U) to those of H(U ∪ T).
    """
    mantissas, exponents, scales = weights
    unions, term_exponents, values = terms
    unions[0] = inside
    term_exponents[0] = scales[inside]
    values[0] = -1.0
    count = 1
    for j in range(mantissas.shape[1]):
        if not (inside >> j) & 1:  # double the list, by adding j to each T so far
            factor = -mantissas[inside, j]
            exponent = exponents[inside, j]
            for t in range(count):
                with_j = np.uint64(count + t)
                union = unions[t] | (1 << j)
                term_exponent = term_exponents[t] + exponent
                unions[with_j] = union
                term_exponents[with_j] = term_exponent
                values[with_j] = values[t] * factor
            count *= 2
    for t in range(count):
        values[t] *= halved(scales[np.uint64(unions[t])] - term_exponents[t])
    return count


@kernel
def sum_forward(
    weights: SubsetWeights, start: int, stop: int, terms: SinkTerms, forward: np.ndarray
) -> None:
    """For each U in a range, upward, add its terms to H of its supersets. H(U) is final by then."""
    for inside in range(start, stop):
        for t in range(1, _fill_terms(weights, inside, terms)):
            forward[np.uint64(terms.unions[t])] += forward[inside] * terms.values[t]


@kernel
def sum_backward(
    weights: SubsetWeights,
    start: int,
    stop: int,
    terms: SinkTerms,
    backward: np.ndarray,
    backward_parts: np.ndarray,
) -> None:
    """For each U in a range, downward, compute G(U).

    backward_parts[U, j] gets the sum of the terms with j in T. That is the part of G(U) in which U
    is exactly the set of j's non-descendants.
    """
    values = terms.values
    for inside in range(stop - 1, start - 1, -1):
        count = _fill_terms(weights, inside, terms)
        values[0] = 0
        for t in range(1, count):
            values[t] *= backward[np.uint64(terms.unions[t])]
        for j in range(backward_parts.shape[1] - 1, -1, -1):
            if not (inside >> j) & 1:  # fold the upper half, whose Ts have j, onto the lower
                count //= 2
                for t in range(count):
                    backward_parts[inside, j] += values[np.uint64(count + t)]
                    values[t] += values[np.uint64(count + t)]
        backward[inside] = values[0]


@kernel
def weigh_next_layers(
    weights: SubsetWeights, inside: int, terms: SinkTerms, backward: np.ndarray
) -> int:
    """For each T, find the part of G(U) in which exactly the variables T have all parents in U.

    The parts are left in `terms.values`. Return their number.
    """
    count = _fill_terms(weights, inside, terms)
    values = terms.values
    for t in range(count):  # the part in which at least the variables T do
        values[t] = abs(values[t]) * backward[terms.unions[t]]
    bit = 1
    while bit < count:  # Möbius inversion turns "at least" into "exactly"
        for t in range(count):
            if not t & bit:
                values[t] -= values[t | bit]
        bit *= 2
    return count
