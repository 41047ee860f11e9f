"""The evidence itself, by sequential imputation (Kong, Liu and Wong, 1994).

The evidence of a filled-in table is a product of predictions, in any order. So every family without
a gap is counted first. Each particle then predicts one group of gaps after another, draws it, and
adds it to its own counts.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.jit import helper, kernel
from bnscore.core.phrases import option
from bnscore.core.running.monitor import Monitor
from bnscore.inference.elimination_kernels import (
    NONE,
    UNOBSERVED,
    Steps,
    TableLayout,
    Workspace,
    arrange,
    is_last,
)
from bnscore.inference.elimination_plan import CELLS_PER_CALL, CELLS_PER_STEP
from bnscore.inference.sum_product import choose
from bnscore.missing.gap_groups import Group, find_ends, gather, sum_group
from bnscore.missing.table_steps import EM
from bnscore.nodes.criterion import log_gamma

RUNS = (8, 32)  # more give a surer error, and are made where the budget is not spent on particles
BUDGET = 4e8  # cells, in all runs together at an effort of 1: some seconds
PARTICLES = (20, 1_000)  # the second times the effort
MAX_WORK, MAX_PARTICLE_CELLS = 10 * BUDGET, 20_000_000
UNSURE = 1.0  # nats between the runs, from which on their mean is too low


class NotSampled(BnscoreError):
    """The evidence cannot be sampled."""


class Estimate(NamedTuple):
    value: float
    error: float
    spread: float  # the standard deviation of the runs

    @property
    def is_sure(self) -> bool:
        return self.spread <= UNSURE


class Sampling(NamedTuple):
    effort: float = 1.0
    seed: int = 0
    n_jobs: int | None = None
    progress: bool | None = False


class Particles(NamedTuple):
    counts: np.ndarray  # [particle, cell and then row of a table], with the prior's
    total_of: np.ndarray  # [cell]: where its row's total is
    weights: np.ndarray  # their mean is 1
    offspring: np.ndarray
    logs: np.ndarray  # [cell], of the particle in hand
    filled: np.ndarray  # [variable]


def sampled_evidence(em: EM, a: np.ndarray, sampling: Sampling) -> Estimate:
    plan, data, (effort, seed, n_jobs, progress) = em.inference, em.data, sampling
    if not data.is_whole:
        raise NotSampled(
            "The evidence is sampled one observation at a time, so it needs whole weights."
        )
    n_gaps = np.count_nonzero(plan.rows == UNOBSERVED, axis=1)
    costs = plan.needs + CELLS_PER_STEP * n_gaps
    work = RUNS[0] * float(costs @ data.row_weights.astype(float))
    if work * PARTICLES[0] > effort * MAX_WORK:
        raise NotSampled(
            f"Sampling the evidence would take long. Raise {option('effort')} to wait."
        )
    most = min(effort * BUDGET / max(work, 1), effort * PARTICLES[1], MAX_PARTICLE_CELLS / len(a))
    count = max(PARTICLES[0], int(most))
    n_runs = int(np.clip(RUNS[0] * effort * BUDGET / max(work * count, 1), *RUNS))
    start = np.append(em.known + a, em.row_sums(em.known + a))
    total_of = len(a) + np.arange(len(em.widths)).repeat(em.widths)
    gains = log_gamma(start) - log_gamma(np.append(a, em.row_sums(a)))
    of_known = gains[: len(a)].sum() - gains[len(a) :].sum()

    def run(number: int) -> float:
        random = np.random.default_rng([seed, number])
        rows = random.permutation(np.arange(plan.n_rows).repeat(data.row_weights * (n_gaps > 0)))
        rows = rows[np.argsort(n_gaps[rows], kind="stable")]
        n, total = len(em.families), 0.0
        counts, own = np.tile(start, (count, 1)), (np.ones(count), np.empty(count, int))
        particles = Particles(counts, total_of, *own, np.empty(len(a)), np.empty(n, np.int32))
        tools = (
            Steps.for_variables(n),
            Workspace(*map(np.empty_like, plan.room)),
            Group.with_room(n, len(a)),
        )
        calls = costs[rows].cumsum() * count // CELLS_PER_CALL
        for part in np.split(rows, np.flatnonzero(np.diff(calls)) + 1):
            draws = random.random(n_gaps[part].sum() * (count + 1))
            total += _impute(plan.layout, *tools, plan.rows[part], particles, draws)
        return total

    with Monitor(n_jobs, progress) as monitor:
        runs = np.array(monitor.map(run, range(n_runs), "Sampling the evidence"))
    mean = np.logaddexp.reduce(runs) - math.log(n_runs)
    spread = float(runs.std(ddof=1))
    return Estimate(float(of_known + mean), spread / math.sqrt(n_runs), spread)


@kernel
def _impute(
    layout: TableLayout,
    steps: Steps,
    room: Workspace,
    group: Group,
    rows: np.ndarray,
    particles: Particles,
    draws: np.ndarray,
) -> float:
    """Return the log of the rows' predicted probability."""
    total, used, weights = 0.0, 0, particles.weights
    for row in rows:
        n_steps = arrange(layout, steps, row)[0]
        find_ends(layout, steps, group, n_steps)
        for last in range(n_steps):
            if not is_last(layout, steps, steps.gaps[last]):
                continue
            n_gaps, n_cells = gather(layout, steps, room, group, last)
            gaps, peak = group.gaps[:n_gaps], -math.inf
            for particle in range(len(weights)):
                counts = particles.counts[particle]
                for cell in group.cells[:n_cells]:
                    particles.logs[cell] = math.log(counts[cell] / counts[particles.total_of[cell]])
                chance = sum_group(layout, steps, room, particles.logs, gaps)
                weights[particle] = math.log(weights[particle] + 1e-300) + chance
                peak = weights[particle] if weights[particle] > peak else peak
                for at in range(n_gaps - 1, -1, -1):
                    choose(layout, steps, room, particles.filled, gaps[at], draws[used])
                    _count(layout, steps, particles, counts, gaps[at])
                    used += 1
            total += _reweigh(particles, peak, draws[used])
            used += 1
    return total


@helper
def _count(
    layout: TableLayout, steps: Steps, particles: Particles, counts: np.ndarray, gap: int
) -> None:
    """Add the cells of the families that this gap, with the later ones, has filled."""
    factor = steps.first[gap]
    while factor != NONE:
        if factor < len(layout.sizes):
            cell, place = steps.bases[factor], 0
            while steps.axes[factor, place] != NONE:
                cell += particles.filled[steps.axes[factor, place]] * steps.strides[factor, place]
                place += 1
            counts[cell] += 1
            counts[particles.total_of[cell]] += 1
        factor = steps.following[factor]


@helper
def _reweigh(particles: Particles, peak: float, draw: float) -> float:
    """From logs to weights of mean 1, resampled if they are uneven. Return the log of the mean."""
    weights, offspring = particles.weights, particles.offspring
    n, total, squares = len(weights), 0.0, 0.0
    for at in range(n):
        weights[at] = math.exp(weights[at] - peak)
        total += weights[at]
    for at in range(n):
        weights[at] *= n / total
        squares += weights[at] ** 2
    if squares > 2 * n:
        for at in range(n):
            offspring[at] = int(draw + weights[at]) - int(draw)
            draw, weights[at] = draw + weights[at], 1.0
        parent = 0
        for at in range(n):  # each that has died becomes a copy of one with several offspring
            while parent < n and offspring[parent] < 2:
                parent += 1
            if offspring[at] == 0 and parent < n:
                offspring[parent] -= 1
                for cell in range(particles.counts.shape[1]):
                    particles.counts[at, cell] = particles.counts[parent, cell]
    return peak + math.log(total / n)
