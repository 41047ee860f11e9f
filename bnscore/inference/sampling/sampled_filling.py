"""Fills the gaps of rows that no exact engine serves. All is on the scale of the model."""

from __future__ import annotations

import numpy as np

from bnscore.core.errors import warn
from bnscore.data.variable import Cells
from bnscore.inference.engine import Nodes
from bnscore.inference.sampling.gibbs_sampler import GibbsSampler
from bnscore.inference.sampling.sampling_engine import (
    CELLS_PER_BATCH,
    WeightedDraws,
    likeliest_among,
)

N_STARTS = 50  # weighted draws of a row, of which one starts its chain
SWEEPS_PER_ROUND = 8
MAX_ROUNDS = 50
N_VISITS = 60  # further sweeps, among whose values the likeliest are sought


def sampled_completions(
    nodes: Nodes, cells: Cells, n_rows: int, random: np.random.Generator | None
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each row with its gaps drawn, and its log density. Without `random`, a likeliest filling."""
    source = random or np.random.default_rng(0)
    size = max(1, CELLS_PER_BATCH // (max(N_STARTS, N_VISITS) * len(nodes)))
    filled = {name: cells[name].copy() for name in nodes}
    for start in range(0, n_rows, size):
        rows = slice(start, start + size)
        sampler = _settled(nodes, {name: cells[name][rows] for name in nodes}, source)
        chosen = _likeliest(nodes, sampler) if random is None else sampler.cells
        for name in nodes:
            filled[name][rows] = chosen[name]
    return filled, _log_densities(nodes, filled)


def _log_densities(nodes: Nodes, cells: Cells) -> np.ndarray:
    with np.errstate(over="ignore"):  # the density is then 0
        logs = [node.log_density(cells[name], cells) for name, node in nodes.items()]
    return np.asarray(np.sum(logs, axis=0))


def _settled(nodes: Nodes, cells: Cells, random: np.random.Generator) -> GibbsSampler:
    """Gaps that are tied to each other move slowly one by one, so they start from a joint draw."""
    n_rows = len(next(iter(cells.values())))
    starts = WeightedDraws.of(nodes, cells, n_rows, N_STARTS, random)
    chosen = (starts.log_weights + random.gumbel(size=(n_rows, N_STARTS))).argmax(axis=1)
    sampler = GibbsSampler(nodes, cells, random)
    for name in nodes:
        sampler.cells[name][:] = starts.cells[name][np.arange(n_rows), chosen]
    before = None
    for _ in range(MAX_ROUNDS):
        for _ in range(SWEEPS_PER_ROUND):
            sampler.sweep(nodes)
        after = _log_densities(nodes, sampler.cells)
        if before is not None and not _is_climbing(before, after):
            return sampler
        before = after
    warn(
        "Some missing values are drawn by a sampler that did not settle, so they are unreliable. "
        "Leave out any variable that others all but fix."
    )
    return sampler


def _is_climbing(before: np.ndarray, after: np.ndarray) -> bool:
    """Once the chains have settled, a row's density is as likely to fall as to rise."""
    is_possible = np.isfinite(before) & np.isfinite(after)
    gains = after[is_possible] - before[is_possible]
    return bool(gains.sum() > 2 * np.hypot.reduce(gains, initial=0))


def _likeliest(nodes: Nodes, sampler: GibbsSampler) -> Cells:
    visits = []
    for _ in range(N_VISITS):
        sampler.sweep(nodes)
        visits.append({name: values.copy() for name, values in sampler.cells.items()})
    by_row = {name: np.column_stack([visit[name] for visit in visits]) for name in nodes}
    return {name: values[:, 0] for name, values in likeliest_among(nodes, by_row).items()}
