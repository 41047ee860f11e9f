"""The data as bits, in the two layouts that the counting kernels read.

Each state but the first of each variable has a *lane*; the first follows by subtraction. Lane 0 is
set in every row, so that it counts the rows themselves.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.jit import kernel

# With more states than this, sets are counted in the order in which rows show their cells, so the
# rows must be in an order of our own.
MOST_DENSE_STATES = 16
WIDEST = 256  # a variable with more states gets no lanes, and is counted the plain way


class Packed(NamedTuple):
    """The distinct rows of a table."""

    sizes: np.ndarray  # the number of states of each variable
    first_lane: np.ndarray  # of each variable, and then the number of lanes
    codes: np.ndarray  # [variable, row]
    weights: np.ndarray  # [row]: 32-bit integers, or floats where those would not do
    row_bits: np.ndarray  # [row, word]: the lanes that are set in a row, 32 to a word
    lane_masks: np.ndarray  # [lane, word]: the rows in which a lane is set, 64 to a word,
    mask_shifts: np.ndarray  # [word]: each of which counts 2 ** shift times
    lane_totals: np.ndarray


def pack(data: Encoded, n_samples: float) -> Packed:
    """Counts of up to `n_samples` will fit the type of the weights."""
    sizes = np.array(data.sizes, np.int64)
    if sizes.max() > MOST_DENSE_STATES:  # this also merges the rows that no bits tell apart
        data = data.distinct()
    first_lane = first_lanes(sizes)
    is_narrow = data.is_whole and n_samples < 2**32
    codes, weights = data.codes.view(), data.row_weights.astype(np.uint32 if is_narrow else float)
    codes.flags.writeable = False  # one array type, and so one compilation, for any data
    bits = np.zeros((-(-first_lane[-1] // 32), len(weights)), np.uint32)
    bits[0] = 1
    _set_lanes(codes, first_lane, bits)
    row_bits = np.ascontiguousarray(bits.T)
    if sizes.max() <= MOST_DENSE_STATES:
        _merge_repeats(row_bits, weights, np.zeros(2 << len(weights).bit_length(), np.uint32))
    if not weights.all():
        kept = np.flatnonzero(weights)
        codes, weights, row_bits = codes.take(kept, 1), weights[kept], row_bits.take(kept, 0)
        codes.flags.writeable = False
    if not is_narrow:  # masks can count only whole rows
        masks, shifts = np.empty((first_lane[-1], 0), np.uint64), np.empty(0, np.uint64)
        return Packed(
            sizes, first_lane, codes, weights, row_bits, masks, shifts, weights.sum(keepdims=True)
        )
    masks, shifts = _lane_masks(row_bits, weights)
    masks = masks[: first_lane[-1]]
    totals = (np.bitwise_count(masks) << shifts).sum(axis=1, dtype=np.uint32)
    return Packed(sizes, first_lane, codes, weights, row_bits, masks, shifts, totals)


def first_lanes(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(np.append(1, np.where(sizes > WIDEST, 0, sizes - 1)))


def _lane_masks(row_bits: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks over the rows, in which a row stands once for each binary digit of its weight."""
    digits = np.arange(int(weights.max()).bit_length(), dtype=np.uint32)
    chosen = [np.flatnonzero(weights & 1 << digit != 0) for digit in digits]
    widths = [-(-len(rows) // 64) for rows in chosen]
    padded = np.zeros((64 * sum(widths), row_bits.shape[1]), np.uint32)
    for rows, start in zip(chosen, 64 * np.cumsum([0, *widths]), strict=False):
        row_bits.take(rows, 0, padded[start : start + len(rows)], "clip")
    masks = np.empty((32 * row_bits.shape[1], sum(widths)), np.uint64)
    _transpose(padded, masks)
    return masks, np.repeat(digits, widths).astype(np.uint64)


@kernel
def _set_lanes(codes: np.ndarray, first_lane: np.ndarray, bits: np.ndarray) -> None:
    for variable in range(len(codes)):
        first, end = first_lane[variable], first_lane[variable + 1]
        for word in range(first // 32, (end + 31) // 32 if end > first else 0):
            column, target, offset = codes[variable], bits[word], np.uint32(first - 1 - 32 * word)
            for row in range(len(column)):
                bit = np.uint32(column[row] + offset)
                target[row] |= np.uint32((column[row] > 0) & (bit < 32)) << (bit & np.uint32(31))


@kernel
def _merge_repeats(row_bits: np.ndarray, weights: np.ndarray, seen: np.ndarray) -> None:
    """Move the weight of each repeated row to its first copy. `seen` is an empty hash table."""
    rows, words = row_bits.shape
    for row in range(rows):
        mixed = np.uint64(0)
        for word in range(words):
            mixed = (mixed + np.uint64(row_bits[row, word])) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        slot = np.int64(mixed) & (len(seen) - 1)
        while seen[slot]:
            first_copy, differs = seen[slot] - 1, 0
            for word in range(words):
                differs |= row_bits[row, word] ^ row_bits[first_copy, word]
            if not differs:
                weights[first_copy] += weights[row]
                weights[row] = 0
                break
            slot = (slot + 1) & (len(seen) - 1)
        if weights[row]:
            seen[slot] = row + 1


@kernel
def _transpose(row_bits: np.ndarray, masks: np.ndarray) -> None:
    """Transpose bits in 32 × 32 blocks, two side by side, by swapping ever smaller corners."""
    for word in range(row_bits.shape[1]):
        block = masks[32 * word : 32 * word + 32]
        for column in range(masks.shape[1]):
            for i in range(32):
                low, high = row_bits[64 * column + i, word], row_bits[64 * column + i + 32, word]
                block[i, column] = np.uint64(low) | np.uint64(high) << np.uint64(32)
        step, stripes = 16, np.uint64(0x0000FFFF0000FFFF)
        while step:
            for i in range(16):
                upper, lower = block[i + (i & -step)], block[i + (i & -step) + step]
                for column in range(len(upper)):
                    swap = (upper[column] >> np.uint64(step) ^ lower[column]) & stripes
                    upper[column] ^= swap << np.uint64(step)
                    lower[column] ^= swap
            step >>= 1
            stripes ^= stripes << np.uint64(step)
