"""The arithmetic of variable elimination, on the steps that `elimination_kernels` plans.

Let x be a step's gap, and y the later gaps in its factors. The forward pass, in logarithms so that
nothing underflows, stores the message m(y) = Σₓ Π factors(x, y), and p(x | y) = Π factors / m(y).
The backward pass gets p(y) from a later step, and makes the posterior p(x, y) = p(x | y) p(y).

In every kernel, `logs` is the vector of all the tables' log probabilities.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.inference.elimination.elimination_steps import (
    NONE,
    CellLayout,
    Steps,
    StepWorkspace,
    ends_group,
    locate,
    plan_steps,
    receiver_of,
)


class Expectations(NamedTuple):
    """The weights that go into an E step, and what comes out of it."""

    weights: np.ndarray  # [row]
    logs: np.ndarray  # [row]: ln p, of its families with a gap
    counts: np.ndarray  # [cell]: the weighted posteriors of those families are added here


@kernel
def expect(
    layout: CellLayout,
    steps: Steps,
    workspace: StepWorkspace,
    logs: np.ndarray,
    rows: np.ndarray,
    out: Expectations,
) -> None:
    """Add up every family's posterior, by one pass forward and one back for each row."""
    for row in range(len(rows)):
        n_gaps, out.logs[row] = _pass_forward(layout, steps, workspace, logs, rows[row], False)
        for step in range(n_gaps - 1, -1, -1):
            pass_back(layout, steps, workspace, out.counts, steps.gaps[step], out.weights[row])


@kernel
def probe(
    layout: CellLayout,
    steps: Steps,
    workspace: StepWorkspace,
    logs: np.ndarray,
    rows: np.ndarray,
    out: Expectations,
    by_row: np.ndarray,
) -> None:
    """Write each row's posterior of the family of variable 0, a gap whose table ends the vector."""
    posterior = out.counts[layout.starts[0] :]
    for row in range(len(rows)):
        _, out.logs[row] = _pass_forward(layout, steps, workspace, logs, rows[row], False)
        # The backward pass needs only the steps that the message of variable 0 passes through.
        last = 0
        while not ends_group(layout, steps, steps.gaps[last]):
            steps.gaps[last + 1] = receiver_of(layout, steps, steps.gaps[last])
            last += 1
        for step in range(last, -1, -1):
            pass_back(layout, steps, workspace, out.counts, steps.gaps[step], 1.0)
        for cell in range(len(posterior)):
            by_row[row, cell] = posterior[cell]
            posterior[cell] = 0.0


@kernel
def complete(
    layout: CellLayout,
    steps: Steps,
    workspace: StepWorkspace,
    logs: np.ndarray,
    copies: np.ndarray,
    uniforms: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Fill the gaps in copies[row, copy, variable], and write each row's ln p in `totals`.

    Each gap is drawn with one of the `uniforms`. With none, the most probable completion is taken.
    """
    maximise = len(uniforms) == 0
    n_used = 0
    for row in range(len(copies)):
        original = copies[row, 0]
        n_gaps, totals[row] = _pass_forward(layout, steps, workspace, logs, original, maximise)
        for copy in range(copies.shape[1]):
            for step in range(n_gaps - 1, -1, -1):
                uniform = 0.0 if maximise else uniforms[n_used]
                draw_state(layout, steps, workspace, copies[row, copy], steps.gaps[step], uniform)
                n_used += 1


@helper
def _pass_forward(
    layout: CellLayout,
    steps: Steps,
    workspace: StepWorkspace,
    logs: np.ndarray,
    row: np.ndarray,
    maximise: bool,
) -> tuple[int, float]:
    """Take all of a row's steps. Return their number, and ln p of its families with a gap."""
    n_gaps, _ = plan_steps(layout, steps, row)
    total = 0.0
    for gap in steps.gaps[:n_gaps]:
        total += sum_out(layout, steps, workspace, logs, gap, maximise)
    return n_gaps, total


@helper
def _message_and_table(
    layout: CellLayout, steps: Steps, workspace: StepWorkspace, gap: int
) -> tuple[np.ndarray, np.ndarray]:
    """A step's two parts of the workspace: one over y, and one over (y, x)."""
    start = steps.bases[len(layout.sizes) + gap]
    length = steps.lengths[gap]
    both = workspace.values[start : start + length * (1 + layout.sizes[gap])]
    return both[:length], both[length:]


@helper
def sum_out(
    layout: CellLayout,
    steps: Steps,
    workspace: StepWorkspace,
    logs: np.ndarray,
    gap: int,
    maximise: bool,
) -> float:
    """Take one step. The last of a group returns the group's log probability, and others 0."""
    message, table = _message_and_table(layout, steps, workspace, gap)
    factor = steps.first_factor[gap]
    r = layout.sizes[gap]
    for cell in range(len(table)):
        table[cell] = 0.0
    while factor != NONE:
        locate(layout, steps, workspace, gap, factor)
        source = logs if factor < len(layout.sizes) else workspace.values
        for cell in range(len(table)):
            table[cell] += source[np.uint64(workspace.places[cell])]
        factor = steps.next_factor[factor]
    for y in range(len(message)):
        message[y] = _normalise(table[y * r : y * r + r], maximise)
    return message[0] if ends_group(layout, steps, gap) else 0.0


@helper
def _normalise(values: np.ndarray, maximise: bool) -> float:
    """Turn logarithms into probabilities, in place, and return the log of their former sum.

    With `maximise`, the highest gets probability 1, and its log is returned.
    """
    best = 0
    for state in range(len(values)):
        best = state if values[state] > values[best] else best
    peak: float = values[best]
    total = 0.0
    for state in range(len(values)):
        if state == best or maximise or peak == -math.inf:
            values[state] = 1.0 if state == best else 0.0
        else:
            values[state] = math.exp(values[state] - peak)
        total += values[state]
    for state in range(len(values)):
        values[state] /= total
    return peak + math.log(total)


@helper
def pass_back(
    layout: CellLayout,
    steps: Steps,
    workspace: StepWorkspace,
    counts: np.ndarray,
    gap: int,
    weight: float,
) -> None:
    """Add a step's weighted posterior to its families' counts. The later steps must come first.

    Each message that the step received is overwritten by its p(y), for the step that sent it.
    """
    n = len(layout.sizes)
    r = layout.sizes[gap]
    marginal, table = _message_and_table(layout, steps, workspace, gap)
    if ends_group(layout, steps, gap):
        marginal[0] = weight
    for y in range(len(marginal)):
        for cell in range(y * r, y * r + r):
            table[cell] *= marginal[y]
    factor = steps.first_factor[gap]
    while factor != NONE:
        if factor >= n:  # a message
            for cell in range(steps.lengths[factor - n]):
                workspace.values[steps.bases[factor] + cell] = 0.0
        locate(layout, steps, workspace, gap, factor)
        target = counts if factor < n else workspace.values
        for cell in range(len(table)):
            target[np.uint64(workspace.places[cell])] += table[cell]
        factor = steps.next_factor[factor]


@helper
def draw_state(
    layout: CellLayout,
    steps: Steps,
    workspace: StepWorkspace,
    row: np.ndarray,
    gap: int,
    uniform: float,
) -> None:
    """Fill a gap with a draw from p(x | y). The later gaps must be filled already."""
    message = len(layout.sizes) + gap
    r = layout.sizes[gap]
    y = 0
    place = 0
    while steps.axes[message, place] != NONE:
        y += row[steps.axes[message, place]] * steps.strides[message, place]
        place += 1
    _, table = _message_and_table(layout, steps, workspace, gap)
    probabilities = table[y * r : y * r + r]
    for state in range(r):
        if probabilities[state] > 0 and uniform >= 0:  # rounding must not reach an impossible state
            row[gap] = state
            uniform -= probabilities[state]
