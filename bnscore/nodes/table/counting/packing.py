"""The data as bits, in the two layouts that the counting kernels read.

Each state but the first of each variable has a *lane*; the first follows by subtraction. Lane 0 is
set in every row, so that it counts the rows themselves.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import kernel
from bnscore.data.encoded import Encoded

# With more states than this, sets are counted in the order in which rows show their cells, so the
# rows must be in an order of our own.
MAX_DENSE_STATES = 16
WIDEST = 256  # a variable with more states gets no lanes, and is counted the plain way
_ROWS_PER_BLOCK = 1 << 15  # whose bits stay in the processor's cache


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


class _Kept(NamedTuple):
    bits: np.ndarray
    weights: np.ndarray
    rows: np.ndarray  # where each first stood
    seen: np.ndarray  # a hash table of their numbers, from 1


def pack(data: Encoded, n_samples: float) -> Packed:
    """Counts of up to `n_samples` will fit the type of the weights."""
    sizes = np.array(data.sizes, np.int64)
    if sizes.max() > MAX_DENSE_STATES:  # this also merges the rows that no bits tell apart
        data = data.distinct()
    first_lane = first_lanes(sizes)
    is_narrow = data.is_whole and n_samples < 2**32
    codes, weights, row_bits = _distinct_rows(data, first_lane, np.uint32 if is_narrow else float)
    if not is_narrow:  # masks can count only whole rows
        masks, shifts = np.empty((first_lane[-1], 0), np.uint64), np.empty(0, np.uint64)
        totals = _float_totals(codes, weights, first_lane)
        return Packed(sizes, first_lane, codes, weights, row_bits, masks, shifts, totals)
    masks, shifts = _lane_masks(row_bits, weights)
    masks = masks[: first_lane[-1]]
    totals = (np.bitwise_count(masks) << shifts).sum(axis=1, dtype=np.uint32)
    return Packed(sizes, first_lane, codes, weights, row_bits, masks, shifts, totals)


def first_lanes(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(np.append(1, np.where(sizes > WIDEST, 0, sizes - 1)))


def _distinct_rows(data: Encoded, first_lane: np.ndarray, kind: type) -> tuple[np.ndarray, ...]:
    """The codes, weights and bits of each distinct row. Only the room that they fill is touched."""
    words, n_kept = -(-first_lane[-1] // 32), 0
    are_distinct = max(data.sizes) > MAX_DENSE_STATES  # though their bits may not be
    kept = _Kept(
        np.empty((data.n_rows, words), np.uint32),
        np.empty(data.n_rows, kind),
        np.empty(data.n_rows, np.int64),
        np.zeros(1 << (3 * data.n_rows // 2).bit_length(), np.uint32),
    )
    for start in range(0, data.n_rows, _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        codes = np.ascontiguousarray(data.codes[:, block]).view()
        codes.flags.writeable = False  # one array type, and so one compilation, for any data
        bits = np.zeros((words, codes.shape[1]), np.uint32)
        hashes = np.zeros(codes.shape[1], np.uint32)
        _set_lanes(codes, first_lane, bits, hashes)
        weights: np.ndarray = (
            np.ones(len(hashes), kind) if data.weights is None else data.weights[block].astype(kind)
        )
        n_kept = _keep_new_rows((bits, hashes, weights), start, kept, n_kept, are_distinct)
    codes = data.codes.view() if n_kept == data.n_rows else data.codes.take(kept.rows[:n_kept], 1)
    codes.flags.writeable = False
    return codes, kept.weights[:n_kept], kept.bits[:n_kept]


def _float_totals(codes: np.ndarray, weights: np.ndarray, first_lane: np.ndarray) -> np.ndarray:
    lanes = zip(codes, np.diff(first_lane), strict=True)
    totals = [np.bincount(column, weights, count + 1)[1 : count + 1] for column, count in lanes]
    return np.concatenate([weights.sum(keepdims=True), *totals])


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
def _set_lanes(
    codes: np.ndarray, first_lane: np.ndarray, bits: np.ndarray, hashes: np.ndarray
) -> None:
    """Fill bits[word, row], and hash each row's."""
    for row in range(len(hashes)):
        bits[0, row] = 1
    for variable in range(len(codes)):
        first, end = first_lane[variable], first_lane[variable + 1]
        for word in range(first // 32, (end + 31) // 32 if end > first else 0):
            column, target, offset = codes[variable], bits[word], np.uint32(first - 1 - 32 * word)
            for row in range(len(column)):
                bit = np.uint32(column[row] + offset)
                target[row] |= np.uint32((column[row] > 0) & (bit < 32)) << (bit & np.uint32(31))
    for word in range(len(bits)):
        for row in range(len(hashes)):
            mixed = np.uint32(np.uint32(hashes[row] + bits[word, row]) * np.uint32(0x9E3779B1))
            mixed = np.uint32((mixed ^ mixed >> np.uint32(15)) * np.uint32(0x85EBCA6B))
            hashes[row] = mixed ^ mixed >> np.uint32(13)


@kernel
def _keep_new_rows(
    block: tuple[np.ndarray, np.ndarray, np.ndarray],
    start: int,
    kept: _Kept,
    n_kept: int,
    all_new: bool,
) -> int:
    """Append each row, or add its weight to its first copy. Return how many are kept by then."""
    (bits, hashes, weights), seen, last_slot = block, kept.seen, len(kept.seen) - 1
    for row in range(len(hashes)):
        slot = np.uint64(hashes[row] & last_slot)
        while seen[slot] and not all_new:
            copy, differs = np.uint64(seen[slot] - 1), 0
            for word in range(len(bits)):
                differs |= bits[word, row] ^ kept.bits[copy, word]
            if not differs:
                kept.weights[copy] += weights[row]
                break
            slot = (slot + np.uint64(1)) & np.uint64(last_slot)
        else:
            for word in range(len(bits)):
                kept.bits[n_kept, word] = bits[word, row]
            kept.weights[n_kept], kept.rows[n_kept] = weights[row], start + row
            n_kept += 1
            seen[slot] = n_kept
    return n_kept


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
