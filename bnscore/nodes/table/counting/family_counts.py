"""Compiled counting of families: the fast twin of `Encoded.family`.

A family's cells are counted against every lane at once (see `packing`), which gives the tables of
all its extensions by one parent. Few cells are counted by AND and popcount over masks of rows;
more, by one pass that adds each row's bits to its cell's counters. Either way, some cells are
spared, and follow by subtraction (see `margins`).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.nodes.table.counting.bit_operations import add_row, popcount
from bnscore.nodes.table.counting.buffers import MAX_COUNTERS, PADDING, ROUND_COUNTERS, CellCounts
from bnscore.nodes.table.counting.margins import (
    Margins,
    fill_spared,
    group_cells,
    is_spared,
    keep_as_margin,
)
from bnscore.nodes.table.counting.packing import Packed

# Masks take a pass for each cell, and rows one pass for all. To measure where their times cross,
# run `python -m benchmarks speed` with other values.
MAX_MASKED_CELLS = 6
MAX_TALLY = 255  # what a byte holds
SAMPLED_ROWS = (
    256  # enough to tell a group's fullest cell, where one is much fuller than the others
)


class CountingWorkspace(NamedTuple):
    """The buffers of `count_families`. A *key* numbers a cell among those that are listed."""

    keys: np.ndarray  # [row]: the key of its cell
    rows_to_count: np.ndarray
    ranks: np.ndarray  # [key]: its new number, when the keys are renumbered
    cell_mask: np.ndarray  # [word]: the rows of one cell, as bits
    tallies: np.ndarray  # [cell × lane]: partial counts in bytes, of which a vector adds the most
    margins: Margins


def allocate(data: Packed) -> tuple[CountingWorkspace, CellCounts]:
    """Buffers for the largest family. Memory that no family reaches is never touched."""
    n_rows = len(data.weights)
    width = 32 * data.row_bits.shape[1]
    max_keys = max(MAX_MASKED_CELLS, min(MAX_COUNTERS, n_rows * int(data.sizes.max())))
    max_cells = max(MAX_MASKED_CELLS, min(MAX_COUNTERS // width, n_rows))
    earlier_cells = ROUND_COUNTERS // width  # of the families before the last of a round
    tallies = np.empty(max_cells * width + 64, np.uint8)
    workspace = CountingWorkspace(
        keys=np.empty(n_rows, np.uint32),
        rows_to_count=np.empty(n_rows, np.uint32),
        ranks=np.empty(max_keys, np.uint32),
        cell_mask=np.empty(data.lane_masks.shape[1], np.uint64),
        tallies=tallies[-tallies.ctypes.data % 64 :],  # from the start of a cache line
        margins=Margins.of(data, max_cells),
    )
    out = CellCounts(
        starts=np.zeros(earlier_cells + 2, np.int64),
        cells=np.empty(earlier_cells + max_keys, np.int64),
        counts=np.empty((earlier_cells + max_cells, width), data.weights.dtype),
    )
    return workspace, out


@kernel
def count_families(
    data: Packed, families: np.ndarray, workspace: CountingWorkspace, out: CellCounts
) -> int:
    """Count the first families, until `out` holds a round's worth. Return how many."""
    n_used = 0
    width = out.counts.shape[1]
    for job in range(len(families)):
        if n_used * width > ROUND_COUNTERS or job + 1 == len(out.starts):
            return job
        family = families[job]
        cells = out.cells[n_used:]
        table_size = 1.0  # a float, which cannot wrap around
        for member in family:
            table_size *= 1 if member == PADDING else data.sizes[member]
        by_masks = table_size <= MAX_MASKED_CELLS and len(data.mask_shifts) > 0
        n_cells = 0
        if by_masks:
            n_cells = int(table_size)
            for cell in range(n_cells):
                cells[cell] = cell
        elif table_size <= 2.0**62:
            n_cells = _group_rows(data, family, workspace, cells)
        if 0 < n_cells * width <= MAX_COUNTERS:
            counts = out.counts[n_used : n_used + n_cells]
            margin = group_cells(workspace.margins, data.sizes, family, cells[:n_cells])
            if by_masks:
                _count_by_masks(data, family, workspace, counts)
            else:
                _count_by_rows(data, workspace, counts)
            fill_spared(workspace.margins, margin, counts)
            keep_as_margin(workspace.margins, family, table_size, counts)
            n_used += n_cells
        out.starts[job + 1] = n_used
    return len(families)


@helper
def _count_by_masks(
    data: Packed, family: np.ndarray, workspace: CountingWorkspace, counts: np.ndarray
) -> None:
    """Fill counts[cell, lane] by AND and popcount, but for the spared cells."""
    masks = data.lane_masks
    shifts = data.mask_shifts
    cell_mask = workspace.cell_mask
    for cell in range(len(counts)):
        if is_spared(workspace.margins, cell):
            continue
        _select_rows(data, family, cell, cell_mask)
        for lane in range(len(masks)):
            count = np.uint64(0)
            for word in range(len(cell_mask)):
                shared = popcount(cell_mask[word] & masks[lane, word])
                count += shared << (shifts[word] & np.uint64(63))
            counts[cell, lane] = count


@helper
def _select_rows(data: Packed, family: np.ndarray, cell: int, cell_mask: np.ndarray) -> None:
    """Fill `cell_mask` with the rows that fall in one cell of the family's table."""
    masks = data.lane_masks
    for word in range(len(cell_mask)):
        cell_mask[word] = masks[0, word]
    for place in range(len(family) - 1, -1, -1):
        if family[place] == PADDING:
            break
        first_lane = data.first_lane[family[place]]
        size = data.sizes[family[place]]
        state = cell % size
        cell //= size
        for other in range(1, size):  # state 0 has no lane: its rows are in no other state's
            if state == other or state == 0:
                flip = np.uint64(0) if state else ~np.uint64(0)
                for word in range(len(cell_mask)):
                    cell_mask[word] &= masks[np.uint64(first_lane + other - 1), word] ^ flip


@helper
def _group_rows(
    data: Packed, family: np.ndarray, workspace: CountingWorkspace, cells: np.ndarray
) -> int:
    """Give each row a key, and each key its place in the family's full table, in `cells`.

    Return the number of keys, or 0 if there would be too many.
    """
    keys = workspace.keys
    n_keys = 1
    cells[0] = 0
    for member in family:
        if member == PADDING:
            continue
        size = data.sizes[member]
        column = data.codes[member]
        if n_keys > 1 and n_keys * size > len(keys):
            n_keys = _renumber_keys(workspace, cells[:n_keys])
        if n_keys * size > MAX_COUNTERS:
            return 0
        factor = np.uint32(size if n_keys > 1 else 0)  # 0 clears the last family's keys
        for row in range(len(keys)):
            keys[row] = keys[row] * factor + column[row]
        for key in range(n_keys - 1, -1, -1):
            place = cells[key]
            for state in range(size):
                cells[key * size + state] = place * size + state
        n_keys *= size
    # Clearing and reading a cell's counters costs about as much as this many rows do.
    rows_per_cell = 8 * data.row_bits.shape[1]
    if n_keys * rows_per_cell > len(keys):
        return _renumber_keys(workspace, cells[:n_keys])
    return n_keys


@helper
def _renumber_keys(workspace: CountingWorkspace, cells: np.ndarray) -> int:
    """Renumber the keys to leave out those that no row has. Return how many remain."""
    keys = workspace.keys
    ranks = workspace.ranks
    for key in range(len(cells)):
        ranks[key] = 0
    for row in range(len(keys)):
        ranks[keys[row]] = 1
    n_kept = 0
    for key in range(len(cells)):  # with no branch, since which keys are used is unpredictable
        is_used = ranks[key]
        cells[n_kept] = cells[key]
        ranks[key] = n_kept
        n_kept += is_used
    for row in range(len(keys)):
        keys[row] = ranks[keys[row]]
    return n_kept


@helper
def _count_by_rows(data: Packed, workspace: CountingWorkspace, counts: np.ndarray) -> None:
    """Fill counts[cell, lane] by adding up rows, but for the fullest cell of each group."""
    row_bits = data.row_bits
    weights = data.weights
    keys = workspace.keys
    tallies = workspace.tallies
    width = counts.shape[1]
    max_tallied_weight = MAX_TALLY if len(data.mask_shifts) else 0  # no byte holds a fraction
    for cell in range(len(counts)):
        for lane in range(width):
            counts[cell, lane] = 0
            tallies[np.uint64(cell * width + lane)] = 0

    is_counted = workspace.ranks[: len(counts)]
    _spare_fullest(workspace.margins, keys, is_counted)
    for cell in range(len(counts)):
        is_counted[cell] = not is_spared(workspace.margins, cell)
    n_listed = np.uint64(0)
    for row in range(len(keys)):  # with no branch, since a row's cell is unpredictable
        workspace.rows_to_count[n_listed] = row
        n_listed += np.uint64(is_counted[keys[row]])

    for place in range(n_listed):
        row = workspace.rows_to_count[place]
        cell = int(keys[row])
        weight = weights[row]
        start = cell * width
        if weight > max_tallied_weight:
            add_row(counts, start, row_bits, row, weight)
            continue
        byte = np.uint8(weight)
        if tallies[np.uint64(start)] > np.uint8(MAX_TALLY - byte):  # no lane exceeds lane 0
            _carry(tallies, counts, cell)
        add_row(tallies, start, row_bits, row, byte)

    for cell in range(len(counts)):
        if is_counted[cell]:
            _carry(tallies, counts, cell)


@helper
def _spare_fullest(margins: Margins, keys: np.ndarray, votes: np.ndarray) -> None:
    """Spare each group's commonest key in an evenly spaced sample of the rows."""
    for cell in range(len(votes)):
        votes[cell] = 0
    for row in range(0, len(keys), len(keys) // SAMPLED_ROWS + 1):
        votes[keys[row]] += 1
    for cell in range(len(votes)):
        group = margins.groups[cell]
        if votes[cell] > votes[margins.spared[group]]:
            margins.spared[group] = cell


@helper
def _carry(tallies: np.ndarray, counts: np.ndarray, cell: int) -> None:
    """Move a cell's tally into its counts."""
    full = counts[cell]
    partial = tallies[cell * counts.shape[1] :]
    for lane in range(len(full)):
        full[lane] += partial[lane]
        partial[lane] = 0
