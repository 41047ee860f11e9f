"""Variable elimination, one row at a time, in logarithms so that nothing underflows.

Only a row's gaps get axes, so gaps that share no family never meet, and a family without a gap is
not looked at. Variables are numbered in the order of elimination. Each gap is one *step*: it
multiplies its *factors*, and sums itself out. Factor v is the table of variable v, and factor
n + v is the sum that step v sends on.
"""

from __future__ import annotations

import math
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


class Expectations(NamedTuple):
    weights: np.ndarray  # [row]
    logs: np.ndarray  # [row]: ln p, of its families with a gap
    counts: np.ndarray  # [cell]: the weighted posteriors of those families are added here


@kernel
def measure(
    layout: TableLayout, steps: Steps, room: Workspace, rows: np.ndarray, needs: np.ndarray
) -> None:
    """The room that each row needs, or NONE if it is too much."""
    for row in range(len(rows)):
        _, needs[row] = arrange(layout, steps, rows[row])


@kernel
def expect(
    layout: TableLayout,
    steps: Steps,
    room: Workspace,
    logs: np.ndarray,
    rows: np.ndarray,
    out: Expectations,
) -> None:
    """Every family's posterior, by one pass forward and one back."""
    for row in range(len(rows)):
        n_gaps, out.logs[row] = pass_forward(layout, steps, room, logs, rows[row], False)
        for at in range(n_gaps - 1, -1, -1):
            pass_back(layout, steps, room, out.counts, steps.gaps[at], out.weights[row])


@kernel
def probe(
    layout: TableLayout,
    steps: Steps,
    room: Workspace,
    logs: np.ndarray,
    rows: np.ndarray,
    out: Expectations,
    by_row: np.ndarray,
) -> None:
    """Each row's posterior of the family of variable 0, a gap whose table ends the vector."""
    own = out.counts[layout.starts[0] :]
    for row in range(len(rows)):
        _, out.logs[row] = pass_forward(layout, steps, room, logs, rows[row], False)
        last = 0
        while not is_last(layout, steps, steps.gaps[last]):  # only the steps that it leads to
            steps.gaps[last + 1] = steps.axes[len(layout.sizes) + steps.gaps[last], 0]
            last += 1
        for at in range(last, -1, -1):
            pass_back(layout, steps, room, out.counts, steps.gaps[at], 1.0)
        for cell in range(len(own)):
            by_row[row, cell], own[cell] = own[cell], 0.0


@kernel
def complete(
    layout: TableLayout,
    steps: Steps,
    room: Workspace,
    logs: np.ndarray,
    copies: np.ndarray,
    draws: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Fill in [row, copy, variable]: by uniform `draws`, or else at the likeliest states."""
    used, maximise = 0, len(draws) == 0
    for row in range(len(copies)):
        n_gaps, totals[row] = pass_forward(layout, steps, room, logs, copies[row, 0], maximise)
        for copy in range(copies.shape[1]):
            for at in range(n_gaps - 1, -1, -1):
                draw = 0.0 if maximise else draws[used]
                choose(layout, steps, room, copies[row, copy], steps.gaps[at], draw)
                used += 1


@helper
def pass_forward(
    layout: TableLayout,
    steps: Steps,
    room: Workspace,
    logs: np.ndarray,
    row: np.ndarray,
    maximise: bool,
) -> tuple[int, float]:
    """Take all of a row's steps. Return their number, and ln p of its families with a gap."""
    n_gaps, total = arrange(layout, steps, row)[0], 0.0
    for gap in steps.gaps[:n_gaps]:
        total += sum_out(layout, steps, room, logs, gap, maximise)
    return n_gaps, total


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
def _parts(
    layout: TableLayout, steps: Steps, room: Workspace, gap: int
) -> tuple[np.ndarray, np.ndarray]:
    """A step's sum and its table."""
    start, length = steps.bases[len(layout.sizes) + gap], steps.lengths[gap]
    own = room.values[start : start + length * (1 + layout.sizes[gap])]
    return own[:length], own[length:]


@helper
def is_last(layout: TableLayout, steps: Steps, gap: int) -> bool:
    """Whether a step ends a group of gaps, which is independent of the row's others."""
    return bool(steps.axes[len(layout.sizes) + gap, 0] == NONE)


@helper
def sum_out(
    layout: TableLayout, steps: Steps, room: Workspace, logs: np.ndarray, gap: int, maximise: bool
) -> float:
    """Take one step. The last of a group returns the group's log probability, and others 0."""
    sums, table = _parts(layout, steps, room, gap)
    factor, r = steps.first[gap], layout.sizes[gap]
    for cell in range(len(table)):
        table[cell] = 0.0
    while factor != NONE:
        locate(layout, steps, room, gap, factor)
        source = logs if factor < len(layout.sizes) else room.values
        for cell in range(len(table)):
            table[cell] += source[np.uint64(room.places[cell])]
        factor = steps.following[factor]
    for rest in range(len(sums)):
        sums[rest] = _normalise(table[rest * r : rest * r + r], maximise)
    return sums[0] if is_last(layout, steps, gap) else 0.0


@helper
def _normalise(logs: np.ndarray, maximise: bool) -> float:
    """Turn logarithms into shares, and return the log of their sum; or give all to the highest."""
    best, total = 0, 0.0
    for state in range(len(logs)):
        best = state if logs[state] > logs[best] else best
    peak: float = logs[best]
    for state in range(len(logs)):
        is_idle = state == best or maximise or peak == -math.inf
        logs[state] = (1.0 if state == best else 0.0) if is_idle else math.exp(logs[state] - peak)
        total += logs[state]
    for state in range(len(logs)):
        logs[state] /= total
    return peak + math.log(total)


@helper
def pass_back(
    layout: TableLayout, steps: Steps, room: Workspace, counts: np.ndarray, gap: int, weight: float
) -> None:
    """After the later steps: add a step's posterior to its families, and send it to its sums."""
    n, r = len(layout.sizes), layout.sizes[gap]
    given, table = _parts(layout, steps, room, gap)
    if is_last(layout, steps, gap):
        given[0] = weight
    for rest in range(len(given)):
        for cell in range(rest * r, rest * r + r):
            table[cell] *= given[rest]
    factor = steps.first[gap]
    while factor != NONE:
        for cell in range(steps.lengths[factor - n] if factor >= n else 0):
            room.values[steps.bases[factor] + cell] = 0.0
        locate(layout, steps, room, gap, factor)
        target = counts if factor < n else room.values
        for cell in range(len(table)):
            target[np.uint64(room.places[cell])] += table[cell]
        factor = steps.following[factor]


@helper
def choose(
    layout: TableLayout, steps: Steps, room: Workspace, row: np.ndarray, gap: int, draw: float
) -> None:
    """Fill a gap by a uniform draw, given the later gaps."""
    sent, r, rest, place = len(layout.sizes) + gap, layout.sizes[gap], 0, 0
    while steps.axes[sent, place] != NONE:
        rest += row[steps.axes[sent, place]] * steps.strides[sent, place]
        place += 1
    chances = _parts(layout, steps, room, gap)[1][rest * r : rest * r + r]
    for state in range(r):
        if chances[state] > 0 and draw >= 0:  # so that rounding cannot reach an impossible state
            row[gap], draw = state, draw - chances[state]
