"""Compiled planning of variable elimination for one row. `sum_product` does the arithmetic.

Only a row's gaps get axes, so gaps that share no family never meet, and a family without a gap is
not looked at. The n variables are numbered in the order of elimination. Each gap is one *step*: it
multiplies its *factors*, sums itself out, and sends the result, its *message*, to a later step.
Factor v is the table of variable v, and factor n + v is the message of step v.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.data.variable import UNOBSERVED

NONE = -1  # ends a list, or stands for no result
BARREN = -2  # unobserved, as are all its descendants: its table sums to 1, and is left out
MAX_CELLS = 1 << 25  # in all the steps of one row; they then take about 500 MB
MAX_AXES = 30


class CellLayout(NamedTuple):
    """Where each family's table lies in one vector of cells. A family has its child's number."""

    sizes: np.ndarray  # [variable]: its number of states
    starts: np.ndarray  # [family]: its first cell
    members: np.ndarray  # [family, place]: ascending, and then NONE
    strides: np.ndarray  # [family, place]
    families_of: np.ndarray  # the families that each variable is in, one variable after another
    families_of_starts: np.ndarray  # [variable]: where its part of `families_of` starts


class Steps(NamedTuple):
    """The plan for one row. The factors of each step are a linked list."""

    gaps: np.ndarray  # ascending
    first_factor: np.ndarray  # [gap]
    next_factor: np.ndarray  # [factor]: the next of the same step, or NONE
    bases: np.ndarray  # [factor]: its cell in which every gap has its first state
    axes: np.ndarray  # [factor, place]: its gaps, ascending, and then NONE
    strides: np.ndarray  # [factor, place]
    lengths: np.ndarray  # [gap]: the number of cells in its message

    @classmethod
    def for_variables(cls, n: int) -> Steps:
        axes, strides = np.empty((2, 2 * n, MAX_AXES + 1), int)
        gaps, first_factor, next_factor, bases, lengths = np.empty((5, 2 * n), int)
        return cls(gaps, first_factor, next_factor, bases, axes, strides, lengths)


class StepWorkspace(NamedTuple):
    """The memory in which one row's steps are taken."""

    values: np.ndarray  # for each step: its message, then its gap's distribution given later gaps
    places: np.ndarray  # where each of a step's cells lies within one of its factors

    @classmethod
    def of_size(cls, size: int) -> StepWorkspace:
        return cls(np.empty(size), np.empty(size, np.int32))


@kernel
def measure_rows(
    layout: CellLayout,
    steps: Steps,
    workspace: StepWorkspace,
    rows: np.ndarray,
    workspace_sizes: np.ndarray,
) -> None:
    """Write the size of the workspace that each row needs, or NONE if it is over the limit."""
    for row in range(len(rows)):
        _, workspace_sizes[row] = plan_steps(layout, steps, rows[row])


@helper
def plan_steps(layout: CellLayout, steps: Steps, row: np.ndarray) -> tuple[int, int]:
    """Plan a row's steps. Return their number, and their workspace's size or else NONE."""
    n = len(row)
    n_gaps = _list_gaps(steps, row)
    workspace_size = 0
    n_cells = 0
    for gap in steps.gaps[:n_gaps]:
        start = layout.families_of_starts[gap]
        end = layout.families_of_starts[gap + 1]
        for family in layout.families_of[start:end]:
            if row[family] == BARREN:
                continue
            _restrict(layout, steps, row, family)
            if steps.axes[family, 0] == gap and not _assign_to_step(steps, n, family):
                return n_gaps, NONE
        message = n + gap
        length = 1
        n_axes = 0
        while steps.axes[message, n_axes] != NONE and length <= MAX_CELLS:
            steps.strides[message, n_axes] = length
            length *= layout.sizes[steps.axes[message, n_axes]]
            n_axes += 1
        steps.bases[message] = workspace_size
        steps.lengths[gap] = length
        workspace_size += length * (1 + layout.sizes[gap])
        n_cells += length * layout.sizes[gap]
        if n_cells > MAX_CELLS or (n_axes and not _assign_to_step(steps, n, message)):
            return n_gaps, NONE
    return n_gaps, workspace_size


@helper
def _list_gaps(steps: Steps, row: np.ndarray) -> int:
    """Start a step with no factors for each gap. Return their number."""
    n = len(row)
    n_gaps = 0
    for variable in range(n):
        if row[variable] == UNOBSERVED:
            steps.gaps[n_gaps] = variable
            steps.first_factor[variable] = NONE
            steps.axes[n + variable, 0] = NONE
            n_gaps += 1
    return n_gaps


@helper
def _restrict(layout: CellLayout, steps: Steps, row: np.ndarray, family: int) -> None:
    """Make a factor of the cells of a family's table that agree with the row."""
    base = layout.starts[family]
    place = 0
    n_axes = 0
    while layout.members[family, place] != NONE:
        member = layout.members[family, place]
        if row[member] == UNOBSERVED:
            steps.axes[family, n_axes] = member
            steps.strides[family, n_axes] = layout.strides[family, place]
            n_axes += 1
        else:
            base += row[member] * layout.strides[family, place]
        place += 1
    steps.bases[family] = base
    steps.axes[family, n_axes] = NONE


@helper
def _assign_to_step(steps: Steps, n: int, factor: int) -> bool:
    """Give a factor to the step of its first gap, and its other gaps to that step's message.

    Return False if the message would have more than `MAX_AXES` axes.
    """
    gap = steps.axes[factor, 0]
    steps.next_factor[factor] = steps.first_factor[gap]
    steps.first_factor[gap] = factor
    message_axes = steps.axes[n + gap]
    place = 1
    while steps.axes[factor, place] != NONE:
        axis = steps.axes[factor, place]
        slot = 0
        while message_axes[slot] != NONE and message_axes[slot] < axis:
            slot += 1
        if message_axes[slot] != axis:  # insert it, and move the later axes up
            while axis != NONE and slot < MAX_AXES:
                message_axes[slot], axis = axis, message_axes[slot]
                slot += 1
            if axis != NONE:
                return False
            message_axes[slot] = NONE
        place += 1
    return True


@helper
def locate(
    layout: CellLayout, steps: Steps, workspace: StepWorkspace, gap: int, factor: int
) -> None:
    """Find each of a step's cells in a factor, as `workspace.places`. The gap varies fastest."""
    message = len(layout.sizes) + gap
    places = workspace.places
    places[0] = steps.bases[factor]
    n_located = 1
    axis = gap
    in_message = 0  # the next axis to read, of the message and of the factor
    in_factor = 0
    while axis != NONE:
        stride = 0  # if the factor lacks this axis
        if steps.axes[factor, in_factor] == axis:
            stride = steps.strides[factor, in_factor]
            in_factor += 1
        for cell in range(n_located * (layout.sizes[axis] - 1)):
            places[np.uint64(n_located + cell)] = places[cell] + stride
        n_located *= layout.sizes[axis]
        axis = steps.axes[message, in_message]
        in_message += 1


@helper
def receiver_of(layout: CellLayout, steps: Steps, gap: int) -> int:
    """The step that gets this step's message, or NONE."""
    receiver: int = steps.axes[len(layout.sizes) + gap, 0]
    return receiver


@helper
def ends_group(layout: CellLayout, steps: Steps, gap: int) -> bool:
    """Whether a step ends a group of gaps, which is independent of the row's others."""
    return bool(receiver_of(layout, steps, gap) == NONE)
