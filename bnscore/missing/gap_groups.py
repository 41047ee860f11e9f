"""Helpers for kernels that take a row's gaps one independent group at a time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper
from bnscore.inference.elimination_kernels import (
    NONE,
    Steps,
    TableLayout,
    Workspace,
    is_last,
    locate,
)
from bnscore.inference.sum_product import sum_out


class Group(NamedTuple):
    ends: np.ndarray  # [gap]: the last of its group
    gaps: np.ndarray  # of the group in hand
    cells: np.ndarray  # that its gaps could fall in, family by family
    families: np.ndarray  # of those cells
    is_listed: np.ndarray  # [cell]

    @classmethod
    def with_room(cls, n: int, n_cells: int) -> Group:
        (ends, gaps), (cells, families) = np.empty((2, n), int), np.empty((2, n_cells), int)
        return cls(ends, gaps, cells, families, np.zeros(n_cells, bool))


@helper
def find_ends(layout: TableLayout, steps: Steps, group: Group, n_gaps: int) -> None:
    for at in range(n_gaps - 1, -1, -1):
        gap = steps.gaps[at]
        receiver = steps.axes[len(layout.sizes) + gap, 0]
        group.ends[gap] = gap if is_last(layout, steps, gap) else group.ends[receiver]


@helper
def gather(
    layout: TableLayout, steps: Steps, room: Workspace, group: Group, last: int
) -> tuple[int, int]:
    """List the gaps and the cells of the group that step number `last` ends. Count both."""
    n_gaps = n_cells = 0
    for gap in steps.gaps[: last + 1]:
        factor = steps.first[gap] if group.ends[gap] == steps.gaps[last] else NONE
        if factor != NONE:
            group.gaps[n_gaps], n_gaps = gap, n_gaps + 1
        while factor != NONE:
            if factor < len(layout.sizes):
                locate(layout, steps, room, gap, factor)
                for cell in room.places[: steps.lengths[gap] * layout.sizes[gap]]:
                    if not group.is_listed[cell]:
                        group.is_listed[cell] = True
                        group.cells[n_cells], group.families[n_cells] = cell, factor
                        n_cells += 1
            factor = steps.following[factor]
    for cell in group.cells[:n_cells]:
        group.is_listed[cell] = False
    return n_gaps, n_cells


@helper
def sum_group(
    layout: TableLayout, steps: Steps, room: Workspace, logs: np.ndarray, gaps: np.ndarray
) -> float:
    total = 0.0
    for gap in gaps:
        total += sum_out(layout, steps, room, logs, gap, False)
    return total
