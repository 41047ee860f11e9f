"""Compiled counting of families: the fast twin of `Encoded.family`.

A family's cells are counted against every lane at once (see `packing`), which gives the tables of
all its extensions by one parent. Few cells are counted by AND and popcount over masks of rows;
more, by one pass that adds each row's bits to its cell's counters.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.nodes.table.counting.buffers import MAX_COUNTERS, NOBODY, ROUND_COUNTERS, CellCounts
from bnscore.nodes.table.counting.intrinsics import add_row, popcount
from bnscore.nodes.table.counting.packing import Packed

# Masks take a pass for each cell, and rows one for all. To measure where they cross, time
# `python -m benchmarks speed` with other values.
MAX_MASKED_CELLS = 6
FULL_BYTE = 255
SAMPLED_ROWS = 64  # enough to tell the fullest cell, where one is much fuller than the others


class Workspace(NamedTuple):
    keys: np.ndarray  # [row]: its cell
    listed: np.ndarray  # the rows to count
    ranks: np.ndarray  # [key]
    inside: np.ndarray  # [word]: the rows of one cell
    tally: np.ndarray  # [cell × lane]: bytes, which fill a vector best, until they would overflow


def allocate(data: Packed) -> tuple[Workspace, CellCounts]:
    """Room for the largest family. Memory that no family reaches is never touched."""
    rows, width = len(data.weights), 32 * data.row_bits.shape[1]
    most_keys = max(MAX_MASKED_CELLS, min(MAX_COUNTERS, rows * int(data.sizes.max())))
    most_cells = max(MAX_MASKED_CELLS, min(MAX_COUNTERS // width, rows))
    earlier_cells = ROUND_COUNTERS // width
    tally = np.empty(most_cells * width + 64, np.uint8)
    space = Workspace(
        np.empty(rows, np.uint32),
        np.empty(rows, np.uint32),
        np.empty(most_keys, np.uint32),
        np.empty(data.lane_masks.shape[1], np.uint64),
        tally[-tally.ctypes.data % 64 :],  # from the start of a cache line
    )
    found = CellCounts(
        np.zeros(earlier_cells + 2, np.int64),
        np.empty(earlier_cells + most_keys, np.int64),
        np.empty((earlier_cells + most_cells, width), data.weights.dtype),
    )
    return space, found


@kernel
def count_families(data: Packed, families: np.ndarray, space: Workspace, found: CellCounts) -> int:
    """Count the first families, until `found` holds a round's worth. Return how many."""
    used, width = 0, found.counts.shape[1]
    for job in range(len(families)):
        if used * width > ROUND_COUNTERS or job + 1 == len(found.starts):
            return job
        family, cells, counts = families[job], found.cells[used:], found.counts[used:]
        table_size = 1.0
        for member in family:
            table_size *= 1 if member == NOBODY else data.sizes[member]
        if table_size <= MAX_MASKED_CELLS and len(data.mask_shifts):
            for cell in range(int(table_size)):
                cells[cell] = cell
            _count_by_masks(data, family, space.inside, counts[: int(table_size)])
            used += int(table_size)
        elif table_size <= 2.0**62:
            n_cells = _group_rows(data, family, space, cells)
            if 0 < n_cells * width <= MAX_COUNTERS:
                _count_by_rows(data, space, counts[:n_cells])
                used += n_cells
        found.starts[job + 1] = used
    return len(families)


@helper
def _count_by_masks(
    data: Packed, family: np.ndarray, inside: np.ndarray, counts: np.ndarray
) -> None:
    """The first cell gets what the others leave."""
    masks, shifts = data.lane_masks, data.mask_shifts
    for lane in range(len(masks)):
        counts[0, lane] = data.lane_totals[lane]
    for cell in range(1, len(counts)):
        _select_rows(data, family, cell, inside)
        for lane in range(len(masks)):
            count = np.uint64(0)
            for word in range(len(inside)):
                shared = popcount(inside[word] & masks[lane, word])
                count += shared << (shifts[word] & np.uint64(63))
            counts[cell, lane] = count
            counts[0, lane] -= count


@helper
def _select_rows(data: Packed, family: np.ndarray, cell: int, inside: np.ndarray) -> None:
    masks = data.lane_masks
    for word in range(len(inside)):
        inside[word] = masks[0, word]
    for place in range(len(family) - 1, -1, -1):
        if family[place] == NOBODY:
            break
        first, size = data.first_lane[family[place]], data.sizes[family[place]]
        state, cell = cell % size, cell // size
        for other in range(1, size):  # the first state is where no other is
            if state == other or state == 0:
                flip = np.uint64(0) if state else ~np.uint64(0)
                for word in range(len(inside)):
                    inside[word] &= masks[np.uint64(first + other - 1), word] ^ flip


@helper
def _group_rows(data: Packed, family: np.ndarray, space: Workspace, cells: np.ndarray) -> int:
    """Give each row a key, and each key its place in the family's full table, in `cells`.

    Return the number of keys, or 0 if there would be too many.
    """
    keys, n_keys = space.keys, 1
    cells[0] = 0
    for member in family:
        if member == NOBODY:
            continue
        size, column = data.sizes[member], data.codes[member]
        if n_keys > 1 and n_keys * size > len(keys):
            n_keys = _renumbered(space, cells[:n_keys])
        if n_keys * size > MAX_COUNTERS:
            return 0
        factor = np.uint32(size if n_keys > 1 else 0)  # which clears the last family's keys
        for row in range(len(keys)):
            keys[row] = keys[row] * factor + column[row]
        for key in range(n_keys - 1, -1, -1):
            place = cells[key]
            for state in range(size):
                cells[key * size + state] = place * size + state
        n_keys *= size
    # Clearing and reading a cell's counters costs about as much as this many rows do.
    rows_per_cell = 8 * data.row_bits.shape[1]
    return _renumbered(space, cells[:n_keys]) if n_keys * rows_per_cell > len(keys) else n_keys


@helper
def _renumbered(space: Workspace, cells: np.ndarray) -> int:
    """Renumber the keys to leave out those that no row has. Return how many remain."""
    keys, ranks = space.keys, space.ranks
    for key in range(len(cells)):
        ranks[key] = 0
    for row in range(len(keys)):
        ranks[keys[row]] = 1
    count = 0
    for key in range(len(cells)):
        is_used, ranks[key], cells[count] = ranks[key], count, cells[key]
        count += is_used
    for row in range(len(keys)):
        keys[row] = ranks[keys[row]]
    return count


@helper
def _count_by_rows(data: Packed, space: Workspace, counts: np.ndarray) -> None:
    """The fullest cell gets what the others leave, so that its rows need not be counted."""
    row_bits, weights, keys, tally = data.row_bits, data.weights, space.keys, space.tally
    width = counts.shape[1]
    most_tallied = FULL_BYTE if len(data.mask_shifts) else 0  # no byte holds a fraction
    for cell in range(len(counts)):
        for lane in range(width):
            counts[cell, lane] = tally[np.uint64(cell * width + lane)] = 0
    fullest, n_listed = _guess_fullest(keys, space.ranks[: len(counts)]), np.uint64(0)
    for row in range(len(keys)):
        space.listed[n_listed] = row
        n_listed += np.uint64(keys[row] != fullest)
    for row in space.listed[:n_listed]:
        cell, weight = int(keys[row]), weights[row]
        start = cell * width
        if weight > most_tallied:
            add_row(counts, start, row_bits, row, weight)
            continue
        if tally[np.uint64(start)] + weight > FULL_BYTE:  # lane 0 is the fullest
            _carry(tally, counts, cell)
        add_row(tally, start, row_bits, row, np.uint8(weight))
    rest = counts[fullest]
    for lane in range(len(data.lane_totals)):
        rest[lane] = data.lane_totals[lane]
    for cell in range(len(counts)):
        if cell != fullest:
            _carry(tally, counts, cell)
            for lane in range(width):
                rest[lane] -= counts[cell, lane]


@helper
def _guess_fullest(keys: np.ndarray, votes: np.ndarray) -> np.uint32:
    for cell in range(len(votes)):
        votes[cell] = 0
    fullest: np.uint32 = keys[0]
    for row in range(0, len(keys), len(keys) // SAMPLED_ROWS + 1):
        votes[keys[row]] += 1
        fullest = keys[row] if votes[keys[row]] > votes[fullest] else fullest
    return fullest


@helper
def _carry(tally: np.ndarray, counts: np.ndarray, cell: int) -> None:
    whole, part = counts[cell], tally[cell * counts.shape[1] :]
    for lane in range(len(whole)):
        whole[lane] += part[lane]
        part[lane] = 0
