"""Variable elimination, one row at a time, in logarithms so that nothing underflows.

Only a row's gaps get axes, so gaps that share no family never meet, and a family without a gap is
not looked at. Variables are numbered in the order of elimination. Each gap is one *step*: it
multiplies its *factors*, and sums itself out. Factor v is the table of variable v, and factor
n + v is the sum that step v sends on.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel

UNOBSERVED = NONE = -1
BARREN = -2  # unobserved, as is all below it: its table sums to 1, and is left out
MAX_CELLS = 1 << 25  # in all the steps of one row; they then take about 500 MB
MAX_AXES = 30


class TableLayout(NamedTuple):
    """Where each family's table lies in one vector of cells."""

    sizes: np.ndarray
    starts: np.ndarray  # [family]: its first cell
    members: np.ndarray  # [family, place]: ascending, and then NONE
    strides: np.ndarray  # [family, place]
    holders: np.ndarray  # the families that hold each variable, one variable after another
    holder_starts: np.ndarray


class Steps(NamedTuple):
    """The plan for one row."""

    gaps: np.ndarray  # ascending
    first: np.ndarray  # [gap]: one of its factors
    following: np.ndarray  # [factor]: the next of the same step, or NONE
    bases: np.ndarray  # [factor]: its cell in which every gap has its first state
    axes: np.ndarray  # [factor, place]: its gaps, ascending, and then NONE
    strides: np.ndarray  # [factor, place]
    lengths: np.ndarray  # [gap]: of its sum

    @classmethod
    def for_variables(cls, n: int) -> Steps:
        axes, strides = np.empty((2, 2 * n, MAX_AXES + 1), int)
        gaps, first, following, bases, lengths = np.empty((5, 2 * n), int)
        return cls(gaps, first, following, bases, axes, strides, lengths)


class Workspace(NamedTuple):
    values: np.ndarray  # for each step: its sum, then its variable's distribution given the rest
    places: np.ndarray  # of each of a step's cells, within one of its factors


@kernel
def measure(
    layout: TableLayout, steps: Steps, room: Workspace, rows: np.ndarray, needs: np.ndarray
) -> None:
    """The room that each row needs, or NONE if it is too much."""
    for row in range(len(rows)):
        _, needs[row] = arrange(layout, steps, rows[row])


@helper
def arrange(layout: TableLayout, steps: Steps, row: np.ndarray) -> tuple[int, int]:
    """Plan a row's steps. Return their number, and the room that they need or else NONE."""
    n, n_gaps, used, n_cells = len(row), 0, 0, 0
    for variable in range(n):
        if row[variable] == UNOBSERVED:
            steps.gaps[n_gaps], steps.first[variable] = variable, NONE
            steps.axes[n + variable, 0] = NONE
            n_gaps += 1
    for gap in steps.gaps[:n_gaps]:
        for family in layout.holders[layout.holder_starts[gap] : layout.holder_starts[gap + 1]]:
            if row[family] == BARREN:
                continue
            _restrict(layout, steps, row, family)
            if steps.axes[family, 0] == gap and not _hand_over(steps, n, family):
                return n_gaps, NONE
        sent, length, place = n + gap, 1, 0
        while steps.axes[sent, place] != NONE and length <= MAX_CELLS:
            steps.strides[sent, place] = length
            length *= layout.sizes[steps.axes[sent, place]]
            place += 1
        steps.bases[sent], steps.lengths[gap] = used, length
        used += length * (1 + layout.sizes[gap])
        n_cells += length * layout.sizes[gap]
        if n_cells > MAX_CELLS or (place and not _hand_over(steps, n, sent)):
            return n_gaps, NONE
    return n_gaps, used


@helper
def _restrict(layout: TableLayout, steps: Steps, row: np.ndarray, family: int) -> None:
    """Make a factor of the cells of a family's table that fit the row."""
    base, place, width = layout.starts[family], 0, 0
    while layout.members[family, place] != NONE:
        member = layout.members[family, place]
        if row[member] == UNOBSERVED:
            steps.axes[family, width] = member
            steps.strides[family, width] = layout.strides[family, place]
            width += 1
        else:
            base += row[member] * layout.strides[family, place]
        place += 1
    steps.bases[family], steps.axes[family, width] = base, NONE


@helper
def _hand_over(steps: Steps, n: int, factor: int) -> bool:
    """Give a factor to the step of its first gap, whose sum takes on the others if they fit."""
    gap, place = steps.axes[factor, 0], 1
    steps.following[factor], steps.first[gap] = steps.first[gap], factor
    axes = steps.axes[n + gap]
    while steps.axes[factor, place] != NONE:
        new, at = steps.axes[factor, place], 0
        while axes[at] != NONE and axes[at] < new:
            at += 1
        if axes[at] != new:
            while new != NONE and at < MAX_AXES:
                axes[at], new = new, axes[at]
                at += 1
            if new != NONE:
                return False
            axes[at] = NONE
        place += 1
    return True


@helper
def locate(layout: TableLayout, steps: Steps, room: Workspace, gap: int, factor: int) -> None:
    """Find each of a step's cells in a factor. The step's own variable varies fastest."""
    places, sent = room.places, len(layout.sizes) + gap
    places[0], known, axis, place, own = steps.bases[factor], 1, gap, 0, 0
    while axis != NONE:
        stride = 0
        if steps.axes[factor, own] == axis:
            stride, own = steps.strides[factor, own], own + 1
        for cell in range(known * (layout.sizes[axis] - 1)):
            places[np.uint64(known + cell)] = places[cell] + stride
        known, axis, place = known * layout.sizes[axis], steps.axes[sent, place], place + 1


@helper
def is_last(layout: TableLayout, steps: Steps, gap: int) -> bool:
    """Whether a step ends a group of gaps, which is independent of the row's others."""
    return bool(steps.axes[len(layout.sizes) + gap, 0] == NONE)
