"""Two operations on bits, in plain Python. Compiled kernels take their twins in `intrinsics`."""

from __future__ import annotations

import numpy as np

from bnscore.core.jit import helper, with_twin_in

_INTRINSICS = "bnscore.nodes.table.counting.intrinsics"


@with_twin_in(_INTRINSICS)
@helper
def popcount(word: np.uint64) -> np.uint64:
    """The number of bits that are set in a 64-bit word."""
    count = 0
    while word:
        word &= word - np.uint64(1)  # clears the lowest
        count += 1
    return np.uint64(count)


@with_twin_in(_INTRINSICS)
@helper
def add_row(
    counters: np.ndarray, start: int, row_bits: np.ndarray, row: int, weight: float | np.number
) -> None:
    """Add `weight` to counters.flat[start + i] for each bit i of a row of 32-bit words."""
    for place in range(row_bits.shape[1]):
        word = int(row_bits[row, place])
        for bit in range(32):
            if (word >> bit) & 1:
                counters.flat[start + 32 * place + bit] += weight
