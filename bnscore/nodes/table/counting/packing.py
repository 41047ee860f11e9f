"""The data as bits, in the two layouts that the counting kernels read.

Each state but the first of each variable has a *lane*; the first follows by subtraction. Lane 0 is
set in every row, so that it counts the rows themselves.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import kernel
from bnscore.data.encoded import Encoded

# With more states than this, `set_counts` may list cells in the order in which the rows reach them.
# The rows are then put in a fixed order first, so that the user's order cannot change a sum.
MAX_DENSE_STATES = 16
MAX_LANE_STATES = 256  # a variable with more states gets no lanes, and is counted by NumPy
_ROWS_PER_BLOCK = 1 << 15  # few enough for their bits to stay in the processor's cache


class Packed(NamedTuple):
    """The distinct rows of a table."""

    sizes: np.ndarray  # the number of states of each variable
    first_lane: np.ndarray  # of each variable, and then the number of lanes
    codes: np.ndarray  # [variable, row]
    weights: np.ndarray  # [row]: 32-bit integers, or floats where those would not do
    row_bits: np.ndarray  # [row, word]: the lanes that are set in a row, 32 to a word
    lane_masks: np.ndarray  # [lane, word]: the rows in which a lane is set, 64 to a word
    mask_shifts: np.ndarray  # [word]: each row in that word of a mask counts 2 ** shift times
    lane_totals: np.ndarray  # [lane]: its count in the whole table


class _KeptRows(NamedTuple):
    """The distinct rows that have been met so far."""

    bits: np.ndarray  # [kept row, word]
    weights: np.ndarray
    rows: np.ndarray  # where each first occurs in the data
    hash_table: np.ndarray  # their numbers, from 1; an empty slot has 0


def pack(data: Encoded, n_samples: float) -> Packed:
    """Merge equal rows and turn them into bits. The weights' type holds counts to `n_samples`."""
    sizes = np.array(data.sizes, np.int64)
    if sizes.max() > MAX_DENSE_STATES:  # this also merges rows by the variables that have no lanes
        data = data.distinct()
    first_lane = first_lanes(sizes)
    n_lanes = first_lane[-1]
    if data.has_whole_weights and n_samples < 2**32:
        codes, weights, row_bits = _distinct_rows(data, first_lane, np.uint32)
        masks, shifts = _lane_masks(row_bits, weights)
        masks = masks[:n_lanes]
        totals = (np.bitwise_count(masks) << shifts).sum(axis=1, dtype=np.uint32)
    else:  # masks can count only whole rows, so there are none
        codes, weights, row_bits = _distinct_rows(data, first_lane, float)
        masks = np.empty((n_lanes, 0), np.uint64)
        shifts = np.empty(0, np.uint64)
        totals = _float_totals(codes, weights, first_lane)
    return Packed(
        sizes=sizes,
        first_lane=first_lane,
        codes=codes,
        weights=weights,
        row_bits=row_bits,
        lane_masks=masks,
        mask_shifts=shifts,
        lane_totals=totals,
    )


def first_lanes(sizes: np.ndarray) -> np.ndarray:
    """Each variable's first lane, and then the number of lanes."""
    return np.cumsum(np.append(1, np.where(sizes > MAX_LANE_STATES, 0, sizes - 1)))


def _distinct_rows(
    data: Encoded, first_lane: np.ndarray, weight_type: type
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The codes, weights and bits of each distinct row."""
    n_words = (first_lane[-1] + 31) // 32
    are_distinct = max(data.sizes) > MAX_DENSE_STATES  # though their bits may not be
    # These could hold every row, but only the memory that the distinct rows fill is touched.
    kept = _KeptRows(
        bits=np.empty((data.n_rows, n_words), np.uint32),
        weights=np.empty(data.n_rows, weight_type),
        rows=np.empty(data.n_rows, np.int64),
        hash_table=np.zeros(1 << (3 * data.n_rows // 2).bit_length(), np.uint32),
    )
    n_kept = 0
    for start in range(0, data.n_rows, _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        codes = _read_only(np.ascontiguousarray(data.codes[:, block]))
        bits = np.zeros((n_words, codes.shape[1]), np.uint32)
        hashes = np.zeros(codes.shape[1], np.uint32)
        _set_lanes(codes, first_lane, bits, hashes)
        weights: np.ndarray
        if data.weights is None:
            weights = np.ones(len(hashes), weight_type)
        else:
            weights = data.weights[block].astype(weight_type)
        n_kept = _keep_new_rows((bits, hashes, weights), start, kept, n_kept, are_distinct)
    codes = data.codes if n_kept == data.n_rows else data.codes.take(kept.rows[:n_kept], axis=1)
    return _read_only(codes), kept.weights[:n_kept], kept.bits[:n_kept]


def _read_only(array: np.ndarray) -> np.ndarray:
    """A read-only view. Numba would compile a kernel again for codes that can be written."""
    view = array.view()
    view.flags.writeable = False
    return view


def _float_totals(codes: np.ndarray, weights: np.ndarray, first_lane: np.ndarray) -> np.ndarray:
    """Each lane's total weight."""
    totals = [weights.sum(keepdims=True)]
    for column, n_lanes in zip(codes, np.diff(first_lane), strict=True):
        totals.append(np.bincount(column, weights, minlength=n_lanes + 1)[1 : n_lanes + 1])
    return np.concatenate(totals)


def _lane_masks(row_bits: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The masks and their shifts. A row occurs once for each binary digit 1 of its weight."""
    digits = np.arange(int(weights.max()).bit_length(), dtype=np.uint32)
    rows_by_digit = [np.flatnonzero((weights & (1 << digit)) != 0) for digit in digits]
    words_by_digit = [(len(rows) + 63) // 64 for rows in rows_by_digit]
    n_words = sum(words_by_digit)
    padded = np.zeros((64 * n_words, row_bits.shape[1]), np.uint32)
    for rows, start in zip(rows_by_digit, 64 * np.cumsum([0, *words_by_digit]), strict=False):
        # With "clip", NumPy writes straight to `out`, and not through a buffer.
        row_bits.take(rows, axis=0, out=padded[start : start + len(rows)], mode="clip")
    masks = np.empty((32 * row_bits.shape[1], n_words), np.uint64)
    _transpose(padded, masks)
    return masks, np.repeat(digits, words_by_digit).astype(np.uint64)


@kernel
def _set_lanes(
    codes: np.ndarray, first_lane: np.ndarray, bits: np.ndarray, hashes: np.ndarray
) -> None:
    """Fill bits[word, row], and hash each row's bits."""
    for row in range(len(hashes)):
        bits[0, row] = 1
    for variable in range(len(codes)):
        first = first_lane[variable]
        end = first_lane[variable + 1]
        end_word = (end + 31) // 32 if end > first else 0
        for word in range(first // 32, end_word):
            column = codes[variable]
            target = bits[word]
            offset = np.uint32(first - 1 - 32 * word)
            for row in range(len(column)):  # with no branch, so that it compiles to vectors
                bit = np.uint32(column[row] + offset)  # wraps around if in an earlier word
                is_in_word = (column[row] > 0) & (bit < 32)
                target[row] |= np.uint32(is_in_word) << (bit & np.uint32(31))
    for word in range(len(bits)):
        for row in range(len(hashes)):
            mixed = np.uint32(np.uint32(hashes[row] + bits[word, row]) * np.uint32(0x9E3779B1))
            mixed = np.uint32((mixed ^ (mixed >> np.uint32(15))) * np.uint32(0x85EBCA6B))
            hashes[row] = mixed ^ (mixed >> np.uint32(13))


@kernel
def _keep_new_rows(
    block: tuple[np.ndarray, np.ndarray, np.ndarray],
    start: int,
    kept: _KeptRows,
    n_kept: int,
    are_distinct: bool,
) -> int:
    """Append each row, or add its weight to its first copy. Return how many are kept by then."""
    bits, hashes, weights = block
    hash_table = kept.hash_table
    last_slot = len(hash_table) - 1
    for row in range(len(hashes)):
        slot = np.uint64(hashes[row] & last_slot)
        while hash_table[slot] and not are_distinct:
            earlier = np.uint64(hash_table[slot] - 1)
            differing_bits = 0
            for word in range(len(bits)):
                differing_bits |= bits[word, row] ^ kept.bits[earlier, word]
            if not differing_bits:
                kept.weights[earlier] += weights[row]
                break
            slot = (slot + np.uint64(1)) & np.uint64(last_slot)
        else:  # the row is new
            for word in range(len(bits)):
                kept.bits[n_kept, word] = bits[word, row]
            kept.weights[n_kept] = weights[row]
            kept.rows[n_kept] = start + row
            n_kept += 1
            hash_table[slot] = n_kept
    return n_kept


@kernel
def _transpose(row_bits: np.ndarray, masks: np.ndarray) -> None:
    """Transpose bits in 32 × 32 blocks, two side by side, by swapping ever smaller corners."""
    for word in range(row_bits.shape[1]):
        block = masks[32 * word : 32 * word + 32]
        for column in range(masks.shape[1]):
            for i in range(32):
                low = row_bits[64 * column + i, word]
                high = row_bits[64 * column + i + 32, word]
                block[i, column] = np.uint64(low) | (np.uint64(high) << np.uint64(32))
        step = 16  # the side of the corners
        stripes = np.uint64(0x0000FFFF0000FFFF)  # runs of `step` ones and `step` zeros
        while step:
            for pair in range(16):
                i = pair + (pair & -step)  # goes through the numbers that lack the bit `step`
                upper = block[i]
                lower = block[i + step]
                for column in range(len(upper)):
                    swap = ((upper[column] >> np.uint64(step)) ^ lower[column]) & stripes
                    upper[column] ^= swap << np.uint64(step)
                    lower[column] ^= swap
            step >>= 1
            stripes ^= stripes << np.uint64(step)
