"""Counting by subtraction, from a smaller table whose counts are known: a *margin*.

Each cell of the margin is the sum of a *group* of the family's cells, so one cell of every group
need not be counted. A search mostly adds one parent to the child's last family, which is therefore
kept as a margin. Any other family has only the totals of the data, and so a single group.
Counts are exact, so which margin served cannot change a result.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper
from bnscore.nodes.table.counting.buffers import PADDING
from bnscore.nodes.table.counting.packing import Packed

MAX_KEPT_COUNTERS = 1 << 22  # of all children together
MAX_KEPT_MEMBERS = 8
ROWS_PER_KEPT_CELL = 128  # with fewer, to keep a table costs more than it saves


class Margins(NamedTuple):
    families: np.ndarray  # [child, place]: its last family, from the child backwards, then PADDING
    tables: np.ndarray  # [child, cell, lane]: the counts of that; after the children, the totals
    groups: np.ndarray  # [listed cell of the family in hand]: its cell in the margin
    spared: np.ndarray  # [group]: its listed cell that follows by subtraction

    @classmethod
    def of(cls, data: Packed, max_cells: int) -> Margins:
        """The totals alone, for families that list up to `max_cells`."""
        n = len(data.sizes)
        n_lanes = len(data.lane_totals)
        n_cells = min(MAX_KEPT_COUNTERS // (n * n_lanes), len(data.weights) // ROWS_PER_KEPT_CELL)
        tables = np.empty((n + 1, max(1, n_cells), n_lanes), data.weights.dtype)
        tables[n, 0] = data.lane_totals
        return cls(
            families=np.full((n, MAX_KEPT_MEMBERS + 1), PADDING),
            tables=tables,
            groups=np.empty(max_cells, np.uint32),
            spared=np.empty(tables.shape[1], np.uint32),
        )


@helper
def group_cells(margins: Margins, sizes: np.ndarray, family: np.ndarray, cells: np.ndarray) -> int:
    """Group the cells, and spare the first of each group. Return which table is the margin."""
    child: int = family[-1]
    last_family = margins.families[child]
    n_shared = 0
    n_added = 0
    stride = 1  # of the added parent's state, in a cell's place
    size = 1
    for place in range(len(family) - 1, -1, -1):
        member = family[place]
        if member == PADDING:
            break
        if member == last_family[n_shared]:
            n_shared += 1
            stride *= 1 if n_added else sizes[member]
        else:
            n_added += 1
            size = sizes[member]
    extends_last = n_shared > 0 and n_added == 1 and last_family[n_shared] == PADDING
    for cell in range(len(cells) - 1, -1, -1):
        group = 0
        if extends_last:
            group = cells[cell] // (stride * size) * stride + cells[cell] % stride
        margins.groups[cell] = group
        margins.spared[group] = cell
    return child if extends_last else len(sizes)


@helper
def is_spared(margins: Margins, cell: int) -> bool:
    return bool(margins.spared[margins.groups[cell]] == cell)


@helper
def fill_spared(margins: Margins, table: int, counts: np.ndarray) -> None:
    """Give each spared cell what the others of its group leave of the margin."""
    margin = margins.tables[table]
    for cell in range(len(counts)):
        if is_spared(margins, cell):
            for lane in range(margin.shape[1]):
                counts[cell, lane] = margin[margins.groups[cell], lane]
    for cell in range(len(counts)):
        if not is_spared(margins, cell):
            rest = counts[margins.spared[margins.groups[cell]]]
            for lane in range(margin.shape[1]):
                rest[lane] -= counts[cell, lane]


@helper
def keep_as_margin(
    margins: Margins, family: np.ndarray, table_size: float, counts: np.ndarray
) -> None:
    """Make a family its child's last, if it is small and lists all its cells."""
    table = margins.tables[family[-1]]
    is_too_long = len(family) > MAX_KEPT_MEMBERS and family[-1 - MAX_KEPT_MEMBERS] != PADDING
    if is_too_long or table_size > min(len(table), len(counts)):
        return
    for place in range(MAX_KEPT_MEMBERS):
        margins.families[family[-1], place] = family[-1 - place] if place < len(family) else PADDING
    for cell in range(len(counts)):
        for lane in range(table.shape[1]):
            table[cell, lane] = counts[cell, lane]
