"""The arithmetic of variable elimination, on the steps that `elimination_kernels` plans."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.inference.elimination_kernels import (
    NONE,
    Steps,
    TableLayout,
    Workspace,
    arrange,
    is_last,
    locate,
)


class Expectations(NamedTuple):
    weights: np.ndarray  # [row]
    logs: np.ndarray  # [row]: ln p, of its families with a gap
    counts: np.ndarray  # [cell]: the weighted posteriors of those families are added here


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
def _parts(
    layout: TableLayout, steps: Steps, room: Workspace, gap: int
) -> tuple[np.ndarray, np.ndarray]:
    """A step's sum and its table."""
    start, length = steps.bases[len(layout.sizes) + gap], steps.lengths[gap]
    own = room.values[start : start + length * (1 + layout.sizes[gap])]
    return own[:length], own[length:]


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
