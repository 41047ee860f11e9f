"""Compiled counting of many sets of variables, for the methods that visit all subsets.

A set is a bit mask. Its counts are the weights of the groups of rows that agree on its variables,
and the groups are made by splitting the rows by one variable after another.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.nodes.table.counting.buffers import ROUND_COUNTERS, SetCounts
from bnscore.nodes.table.counting.packing import MAX_DENSE_STATES, Packed


class GroupStack(NamedTuple):
    """The rows, grouped by a set's highest variable, by its highest two, and so on.

    Ascending masks share their high bits, so most of the stack serves the next set too.
    """

    masks: np.ndarray  # [depth]: the variables that the rows are grouped by
    n_groups: np.ndarray  # [depth]
    groups: np.ndarray  # [depth, row]
    slots: np.ndarray  # for each possible group: first its count, then its number
    keys: np.ndarray  # [slot]: the group in it, or −1, when the slots are a hash table


def allocate(data: Packed) -> tuple[GroupStack, SetCounts]:
    """The buffers of `count_sets`."""
    n_variables, n_rows = data.codes.shape
    stack = GroupStack(
        masks=np.zeros(n_variables + 1, np.int64),
        n_groups=np.ones(n_variables + 1, np.int64),
        groups=np.zeros((n_variables + 1, n_rows), np.uint32),
        slots=np.empty(n_rows * MAX_DENSE_STATES, data.weights.dtype),
        keys=np.empty(2 << n_rows.bit_length(), np.int64),
    )
    out = SetCounts(
        starts=np.zeros(ROUND_COUNTERS + 1, np.int64),
        counts=np.empty((ROUND_COUNTERS + n_rows + 1, 1), data.weights.dtype),
    )
    return stack, out


@kernel
def count_sets(data: Packed, sets: np.ndarray, stack: GroupStack, out: SetCounts) -> int:
    """Count the first sets, until `out` holds a round's worth. Return how many."""
    n_used = 0
    for job in range(len(sets)):
        if n_used > ROUND_COUNTERS or job + 1 == len(out.starts):
            return job
        counts = out.counts[n_used:]
        counts[0, 0] = data.lane_totals[0]  # the empty set has one cell, with every row
        n_cells = 1
        depth = 0
        prefix = 0
        for variable in range(len(data.sizes) - 1, -1, -1):
            if not ((sets[job] >> variable) & 1):
                continue
            depth += 1
            prefix |= 1 << variable
            # The last split is always made, since it writes the counts.
            if stack.masks[depth] != prefix or prefix == sets[job]:
                if stack.n_groups[depth - 1] * data.sizes[variable] <= len(stack.slots):
                    n_cells = _split_groups(data, variable, stack, depth, counts)
                else:
                    n_cells = _split_by_hashing(data, variable, stack, depth, counts)
                stack.masks[depth] = prefix
                stack.n_groups[depth] = n_cells
        n_used += n_cells
        out.starts[job + 1] = n_used
    return len(sets)


@helper
def _split_groups(
    data: Packed, variable: int, stack: GroupStack, depth: int, counts: np.ndarray
) -> int:
    """Split the groups of the level above by one more variable. Return how many are occupied."""
    coarse = stack.groups[depth - 1]
    fine = stack.groups[depth]
    slots = stack.slots
    size = data.sizes[variable]
    column = data.codes[variable]
    weights = data.weights
    n_slots = stack.n_groups[depth - 1] * size
    for slot in range(n_slots):
        slots[slot] = 0
    for row in range(len(fine)):
        fine[row] = coarse[row] * np.uint32(size) + column[row]
    for row in range(len(fine)):
        slots[fine[row]] += weights[row]
    n_occupied = np.uint64(0)
    for slot in range(n_slots):  # with no branch, since which slots are empty is unpredictable
        counts[n_occupied, 0] = slots[slot]
        slots[slot] = n_occupied
        n_occupied += np.uint64(counts[n_occupied, 0] > 0)
    if variable > 0:  # nothing is split after variable 0
        for row in range(len(fine)):
            fine[row] = slots[fine[row]]
    return int(np.int64(n_occupied))


@helper
def _split_by_hashing(
    data: Packed, variable: int, stack: GroupStack, depth: int, counts: np.ndarray
) -> int:
    """Do as `_split_groups`, for a variable of so many states that most groups are empty."""
    coarse = stack.groups[depth - 1]
    fine = stack.groups[depth]
    keys = stack.keys
    for slot in range(len(keys)):
        keys[slot] = -1
    n_occupied = 0
    for row in range(len(fine)):
        key = coarse[row] * data.sizes[variable] + data.codes[variable, row]
        slot = ((key * 0x2545F4914F6CDD1D) >> 32) & (len(keys) - 1)
        while keys[slot] >= 0 and keys[slot] != key:
            slot = (slot + 1) & (len(keys) - 1)
        if keys[slot] < 0:
            keys[slot] = key
            stack.slots[slot] = n_occupied
            counts[n_occupied, 0] = 0
            n_occupied += 1
        fine[row] = stack.slots[slot]
        counts[fine[row], 0] += data.weights[row]
    return n_occupied
