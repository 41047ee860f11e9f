"""Helpers for kernels that take a row's gaps one group at a time.

A *group* is a set of gaps that are linked by shared families. Given the observed cells, it is
independent of the row's other gaps, so it can be summed out or drawn on its own.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper
from bnscore.inference.elimination.elimination_steps import (
    NONE,
    CellLayout,
    Steps,
    StepWorkspace,
    ends_group,
    locate,
    receiver_of,
)
from bnscore.inference.elimination.sum_product import sum_out


class GapGroup(NamedTuple):
    """The buffers that describe the current group."""

    last_gaps: np.ndarray  # [gap]: the last gap of its group, for all the row's gaps
    gaps: np.ndarray
    cells: np.ndarray  # the cells of the tables that the gaps could fall in
    families: np.ndarray  # the family of each of those cells
    is_listed: np.ndarray  # [cell]: False between uses

    @classmethod
    def allocate(cls, n_variables: int, n_cells: int) -> GapGroup:
        return cls(
            last_gaps=np.empty(n_variables, int),
            gaps=np.empty(n_variables, int),
            cells=np.empty(n_cells, int),
            families=np.empty(n_cells, int),
            is_listed=np.zeros(n_cells, bool),
        )


@helper
def find_groups(layout: CellLayout, steps: Steps, group: GapGroup, n_gaps: int) -> None:
    """Fill `group.last_gaps` for the row that `steps` plans."""
    for step in range(n_gaps - 1, -1, -1):
        gap = steps.gaps[step]
        if ends_group(layout, steps, gap):
            group.last_gaps[gap] = gap
        else:
            group.last_gaps[gap] = group.last_gaps[receiver_of(layout, steps, gap)]


@helper
def list_group(
    layout: CellLayout, steps: Steps, workspace: StepWorkspace, group: GapGroup, last_step: int
) -> tuple[int, int]:
    """List the gaps and the cells of the group that `last_step` ends. Return how many of each."""
    n_gaps = 0
    n_cells = 0
    for gap in steps.gaps[: last_step + 1]:
        if group.last_gaps[gap] != steps.gaps[last_step]:
            continue
        group.gaps[n_gaps] = gap
        n_gaps += 1
        factor = steps.first_factor[gap]
        while factor != NONE:
            if factor < len(layout.sizes):  # a family's table, and not a message
                locate(layout, steps, workspace, gap, factor)
                for cell in workspace.places[: steps.lengths[gap] * layout.sizes[gap]]:
                    if not group.is_listed[cell]:
                        group.is_listed[cell] = True
                        group.cells[n_cells] = cell
                        group.families[n_cells] = factor
                        n_cells += 1
            factor = steps.next_factor[factor]
    for cell in group.cells[:n_cells]:
        group.is_listed[cell] = False
    return n_gaps, n_cells


@helper
def sum_group(
    layout: CellLayout, steps: Steps, workspace: StepWorkspace, logs: np.ndarray, gaps: np.ndarray
) -> float:
    """Take the forward pass over a group's gaps. Return ln p of the families that they are in."""
    total = 0.0
    for gap in gaps:
        total += sum_out(layout, steps, workspace, logs, gap, False)
    return total
