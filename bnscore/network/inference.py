"""Exact inference on many rows: plan once, and run the plan on batches of them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bnscore.local.table import Codes
from bnscore.network.elimination import UNOBSERVED, Elimination
from bnscore.network.planning import (
    MOST_CELLS,
    Scope,
    Tables,
    ancestral,
    make_plan,
    refuse_if_large,
)

# A batch has about this many cells in all its steps. More leave the cache; fewer leave the time
# to Python. `python -m benchmarks inference` measures it.
CELLS_PER_BATCH = 1 << 23


def eliminations(
    tables: Tables,
    codes: Codes,
    n_rows: int,
    targets: Scope = (),
    *,
    maximise: bool = False,
    keep: bool = False,
) -> Iterator[tuple[np.ndarray, Elimination]]:
    """Batches of rows, by number, each with its forward pass. `codes` may leave out a variable."""
    if not n_rows:
        return
    seen = {name: own for name, own in codes.items() if own.max() != UNOBSERVED}
    needed = tables if keep else ancestral(tables, [*seen, *targets])
    fixed = {name for name, own in seen.items() if own.min() != UNOBSERVED} - set(targets)
    plan = make_plan(needed, fixed, targets, n_rows)
    if plan.n_cells > MOST_CELLS and (varying := seen.keys() - fixed - set(targets)):
        # Rows with the same gaps may still fit, since what they all observe needs no axis.
        gaps = np.array([seen[name] == UNOBSERVED for name in sorted(varying)])
        patterns = np.unique(gaps, axis=1, return_inverse=True)[1].ravel()
        for rows in (np.flatnonzero(patterns == k) for k in range(patterns.max() + 1)):
            alike = {name: own[rows] for name, own in seen.items()}
            for batch, done in eliminations(
                tables, alike, len(rows), targets, maximise=maximise, keep=keep
            ):
                yield rows[batch], done
        return
    size = max(1, CELLS_PER_BATCH // (refuse_if_large(plan).n_cells + len(needed)))
    for start in range(0, n_rows, size):
        batch = np.arange(start, min(n_rows, start + size))
        part = {name: own[start : start + size] for name, own in seen.items()}
        yield batch, Elimination(needed, plan, part, len(batch), maximise=maximise, keep=keep)


def log_joints(tables: Tables, codes: Codes, n_rows: int, targets: Scope = ()) -> np.ndarray:
    """[row, state of each target…]: ln p(those states, the row's observed cells)."""
    found = np.empty((n_rows, *(len(tables[name].states) for name in targets)))
    for batch, done in eliminations(tables, codes, n_rows, targets):
        found[batch] = np.moveaxis(done.log_joint, -1, 0)
    return found


def likeliest(
    tables: Tables, codes: Codes, n_rows: int
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each row's most probable completion, and the log of its probability."""
    filled = {name: np.array(codes.get(name, np.full(n_rows, UNOBSERVED))) for name in tables}
    logs = np.empty(n_rows)
    for batch, done in eliminations(tables, codes, n_rows, maximise=True, keep=True):
        logs[batch] = done.log_joint
        for name, states in done.completion().items():
            filled[name][batch] = states
    return filled, logs


def normalised(logs: np.ndarray) -> np.ndarray:
    """Along the last axis, from logarithms to probabilities."""
    chances = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return np.asarray(chances / chances.sum(axis=-1, keepdims=True))
