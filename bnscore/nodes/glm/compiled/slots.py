"""`Slots`: the columns of the regression in hand, and the Cholesky factor of their products.

Successive regressions share most of their columns. So a slot keeps its values and its row of the
factor until it, or one before it, gets another column. Products are cached by the columns' names.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, routine
from bnscore.nodes.glm.compiled.vector_math import (
    PADDING,
    aligned_zeros,
    factor_row,
    weighted_dot,
    weighted_products,
)

MAX_SLOTS = 250  # enough for two parents with the most codes, beside the usual terms
NAME_BITS = 20
CONSTANT = 0  # the name of that column

# The places in `Slots.state`.
N_ROWS, IS_MERGED, N_FACTORED, WEIGHTING = range(4)


class Slots(NamedTuple):
    """A column is named by the two rows of `bank` whose product it is, or by one of `targets`."""

    bank: np.ndarray  # [column, row]
    targets: np.ndarray  # [scale, row]
    weights: np.ndarray  # [row]; `state[WEIGHTING]` tells them from any others
    subjects: np.ndarray  # [row], or empty
    shrinkages: np.ndarray  # [spread, subject]: what intercepts take from a product of their sums
    merged_rows: np.ndarray  # the bank's row for each one here, if `state[IS_MERGED]`
    state: np.ndarray
    names: np.ndarray
    precisions: np.ndarray
    is_loaded: np.ndarray
    x: np.ndarray  # [slot, row]
    sums: np.ndarray  # [slot, subject]
    products: np.ndarray  # [slot, slot]
    roots: np.ndarray  # [spread, slot, slot]
    cache_keys: np.ndarray  # [entry, the two names and the weighting]
    cache: np.ndarray  # [entry, spread]

    @classmethod
    def allocate(cls, bank: np.ndarray, shrinkages: np.ndarray, n_entries: int) -> Slots:
        """`n_entries` is a power of 2."""
        n_rows, (n_spreads, n_subjects) = bank.shape[1], shrinkages.shape
        return cls(
            bank=bank,
            targets=bank[:0],
            weights=aligned_zeros(1, n_rows)[0],
            subjects=np.zeros(0, int),
            shrinkages=shrinkages,
            merged_rows=np.zeros(n_rows, int),
            state=np.zeros(4, int),
            names=np.zeros(MAX_SLOTS, int),
            precisions=np.zeros(MAX_SLOTS),
            is_loaded=np.zeros(MAX_SLOTS, bool),
            x=aligned_zeros(MAX_SLOTS + PADDING, n_rows),
            sums=np.zeros((MAX_SLOTS, n_subjects)),
            products=np.zeros((MAX_SLOTS + PADDING, MAX_SLOTS + PADDING)),
            roots=np.zeros((n_spreads, MAX_SLOTS, MAX_SLOTS)),
            cache_keys=np.zeros((n_entries, 3), int),
            cache=np.zeros((n_entries, n_spreads)),
        )


@helper
def name_of(column: int, factor: int) -> int:
    """A negative `factor` is the number of a child, and `column` is then among its targets."""
    return column + (factor << NAME_BITS)


@helper
def take_rows(slots: Slots, n_rows: int, is_merged: bool) -> None:
    slots.state[N_ROWS], slots.state[IS_MERGED] = n_rows, is_merged
    slots.state[N_FACTORED] = 0
    for slot in range(MAX_SLOTS):
        slots.is_loaded[slot] = False


@helper
def reweigh(slots: Slots, weighting: int) -> None:
    slots.state[WEIGHTING], slots.state[N_FACTORED] = weighting, 0


@helper
def place(slots: Slots, slot: int, name: int, precision: float) -> None:
    if slot < MAX_SLOTS and (slots.names[slot] != name or slots.precisions[slot] != precision):
        slots.is_loaded[slot] &= slots.names[slot] == name
        slots.names[slot], slots.precisions[slot] = name, precision
        slots.state[N_FACTORED] = min(slots.state[N_FACTORED], slot)


@routine
def load(slots: Slots, slot: int) -> None:
    if slots.is_loaded[slot]:
        return
    slots.is_loaded[slot] = True
    column, factor = slots.names[slot] & ((1 << NAME_BITS) - 1), slots.names[slot] >> NAME_BITS
    first = slots.targets[column] if factor < 0 else slots.bank[column]
    second, x = slots.bank[max(factor, CONSTANT)], slots.x[slot]
    if slots.state[IS_MERGED]:
        for row in range(slots.state[N_ROWS]):
            x[row] = first[slots.merged_rows[row]] * second[slots.merged_rows[row]]
    else:
        for row in range(slots.state[N_ROWS]):
            x[row] = first[row] * second[row]
    sums = slots.sums[slot]
    for subject in range(len(sums)):
        sums[subject] = 0
    for row in range(len(slots.subjects)):
        sums[slots.subjects[row]] += slots.weights[row] * x[row]


@helper
def _entry_of(slots: Slots, a: int, b: int) -> tuple[int, bool]:
    """The place in the cache for the product of two slots, and whether it is there."""
    first, second, weighting = slots.names[a], slots.names[b], slots.state[WEIGHTING]
    mixed = (first * 0x1E3779B97F4A7C15 + second) * 0x3F58476D1CE4E5B9 + (weighting << 40)
    entry = int(mixed >> 40) & (len(slots.cache) - 1)
    key = slots.cache_keys[entry]
    return entry, key[0] == first and key[1] == second and key[2] == weighting


@helper
def _work_out(slots: Slots, first: int, stop: int) -> None:
    for slot in range(stop):
        load(slots, slot)
    x, n = slots.x, slots.state[N_ROWS]
    weighted_products(slots.products, slots.weights, x, first, stop, x, 0, n)


@routine
def factor(slots: Slots, n_slots: int) -> None:
    """The products of the first slots, with their precisions added, under each spread."""
    n_worked_out = 0
    for slot in range(slots.state[N_FACTORED], n_slots):
        for other in range(slot + 1):
            entry, is_known = _entry_of(slots, slot, other)
            if not is_known:
                if slot >= n_worked_out:
                    n_worked_out = min(slot + 2, n_slots)
                    _work_out(slots, slot, n_worked_out)
                key, sums = slots.cache_keys[entry], slots.sums
                key[0], key[1], key[2] = (
                    slots.names[slot],
                    slots.names[other],
                    slots.state[WEIGHTING],
                )
                for spread, shrinkages in enumerate(slots.shrinkages):
                    taken = weighted_dot(shrinkages, sums[slot], sums[other], len(shrinkages))
                    slots.cache[entry, spread] = slots.products[slot, other] - taken
            for spread in range(len(slots.roots)):
                slots.roots[spread, slot, other] = slots.cache[entry, spread]
        for spread in range(len(slots.roots)):
            slots.roots[spread, slot, slot] += slots.precisions[slot]
            factor_row(slots.roots[spread], slot)
    slots.state[N_FACTORED] = n_slots


@helper
def occam_factor(slots: Slots, spread: int, n_slots: int) -> float:
    """How many nats the rows narrow the prior by, in the slots after the constant."""
    total = 0.0
    for slot in range(1, n_slots):
        total += math.log(slots.roots[spread, slot, slot] ** 2 / slots.precisions[slot]) / 2
    return total
