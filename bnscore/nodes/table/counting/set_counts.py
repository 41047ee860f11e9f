"""Compiled counting of many sets of variables, for the methods that visit all subsets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.nodes.table.counting.buffers import ROUND_COUNTERS, SetCounts
from bnscore.nodes.table.counting.packing import MAX_DENSE_STATES, Packed


class Stack(NamedTuple):
    """The rows, grouped by a set's highest variable, by its highest two, and so on.

    Ascending masks share their high bits, so most of the stack serves the next set too.
    """

    masks: np.ndarray  # [depth]: the variables that the rows are grouped by
    n_groups: np.ndarray  # [depth]
    groups: np.ndarray  # [depth, row]
    slots: np.ndarray  # for each possible group: first its count, then its number
    owners: np.ndarray  # [slot]: the group that holds it, where slots are a hash table


def allocate(data: Packed) -> tuple[Stack, SetCounts]:
    n, rows = data.codes.shape
    slots = np.empty(rows * MAX_DENSE_STATES, data.weights.dtype)
    stack = Stack(
        np.zeros(n + 1, np.int64),
        np.ones(n + 1, np.int64),
        np.zeros((n + 1, rows), np.uint32),
        slots,
        np.empty(2 << rows.bit_length(), np.int64),
    )
    counts = np.empty((ROUND_COUNTERS + rows + 1, 1), data.weights.dtype)
    return stack, SetCounts(np.zeros(ROUND_COUNTERS + 1, np.int64), counts)


@kernel
def count_sets(data: Packed, sets: np.ndarray, stack: Stack, found: SetCounts) -> int:
    """Count the first sets, as masks, until `found` holds a round's worth. Return how many."""
    used = 0
    for job in range(len(sets)):
        if used > ROUND_COUNTERS or job + 1 == len(found.starts):
            return job
        counts = found.counts[used:]
        counts[0, 0] = data.lane_totals[0]  # of the empty set
        depth, prefix, n_cells = 0, 0, 1
        for variable in range(len(data.sizes) - 1, -1, -1):
            if not (sets[job] >> variable) & 1:
                continue
            depth, prefix = depth + 1, prefix | (1 << variable)
            if stack.masks[depth] != prefix or prefix == sets[job]:
                if stack.n_groups[depth - 1] * data.sizes[variable] <= len(stack.slots):
                    n_cells = _split_groups(data, variable, stack, depth, counts)
                else:
                    n_cells = _split_by_hashing(data, variable, stack, depth, counts)
                stack.masks[depth], stack.n_groups[depth] = prefix, n_cells
        used += n_cells
        found.starts[job + 1] = used
    return len(sets)


@helper
def _split_groups(data: Packed, variable: int, stack: Stack, depth: int, counts: np.ndarray) -> int:
    """Split the groups of the level above by one more variable. Return how many are occupied."""
    coarse, fine, slots = stack.groups[depth - 1], stack.groups[depth], stack.slots
    size, column, weights = data.sizes[variable], data.codes[variable], data.weights
    n_slots = stack.n_groups[depth - 1] * size
    for slot in range(n_slots):
        slots[slot] = 0
    for row in range(len(fine)):
        fine[row] = coarse[row] * np.uint32(size) + column[row]
    for row in range(len(fine)):
        slots[fine[row]] += weights[row]
    occupied = np.uint64(0)
    for slot in range(n_slots):
        counts[occupied, 0], slots[slot] = slots[slot], occupied
        occupied += np.uint64(counts[occupied, 0] > 0)
    if variable > 0:  # nothing is split after variable 0
        for row in range(len(fine)):
            fine[row] = slots[fine[row]]
    return int(np.int64(occupied))


@helper
def _split_by_hashing(
    data: Packed, variable: int, stack: Stack, depth: int, counts: np.ndarray
) -> int:
    """The same, for a variable of so many states that nearly all possible groups are empty."""
    coarse, fine, owners = stack.groups[depth - 1], stack.groups[depth], stack.owners
    for slot in range(len(owners)):
        owners[slot] = -1
    occupied = 0
    for row in range(len(fine)):
        group = coarse[row] * data.sizes[variable] + data.codes[variable, row]
        slot = ((group * 0x2545F4914F6CDD1D) >> 32) & (len(owners) - 1)
        while owners[slot] >= 0 and owners[slot] != group:
            slot = (slot + 1) & (len(owners) - 1)
        if owners[slot] < 0:
            owners[slot], stack.slots[slot], counts[occupied, 0] = group, occupied, 0
            occupied += 1
        fine[row] = stack.slots[slot]
        counts[fine[row], 0] += data.weights[row]
    return occupied
