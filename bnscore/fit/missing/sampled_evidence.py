"""The evidence of a table with gaps, by sequential imputation (Kong, Liu and Wong, 1994).

The evidence of a filled-in table is a product of predictions, in any order. So every family without
a gap is counted first, exactly. Each particle then predicts one group of gaps after another, draws
it, and adds it to its own counts. One run of this particle filter estimates

    p(D) = p(the families without a gap) × Π over the groups of the particles' mean prediction,

and the spread of several independent runs gives the error.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.jit import helper, kernel
from bnscore.core.phrases import option
from bnscore.core.running.monitor import Monitor
from bnscore.core.special import log_gamma
from bnscore.data.variable import UNOBSERVED
from bnscore.fit.missing.gap_groups import GapGroup, find_groups, list_group, sum_group
from bnscore.fit.missing.table_steps import TableSteps
from bnscore.inference.elimination.elimination_plan import CELLS_PER_CALL, CELLS_PER_STEP
from bnscore.inference.elimination.elimination_steps import (
    NONE,
    CellLayout,
    Steps,
    StepWorkspace,
    ends_group,
    plan_steps,
)
from bnscore.inference.elimination.sum_product import draw_state

# Work is counted in cells. These three are for an effort of 1, and grow in proportion to it.
BUDGET = 4e8  # of all runs together: some seconds
MAX_WORK = 10 * BUDGET
MAX_PARTICLES = 1_000

MIN_PARTICLES = 20
MAX_PARTICLE_CELLS = 20_000_000  # in the tables of all the particles of a run
MIN_RUNS = 8
MAX_RUNS = 32
MAX_SPREAD = 1.0  # nats between the runs; beyond this, their mean tends to be too low


class NotSampled(BnscoreError):
    """The evidence cannot be sampled."""


class Estimate(NamedTuple):
    """A sampled log evidence, with its standard error."""

    value: float
    error: float
    spread: float  # the standard deviation of the runs

    @property
    def is_sure(self) -> bool:
        return self.spread <= MAX_SPREAD


class Sampling(NamedTuple):
    """The user's options for the sampler."""

    effort: float = 1.0
    seed: int = 0
    n_jobs: int | None = None
    progress: bool | None = False


class Particles(NamedTuple):
    """The state of one run."""

    counts: np.ndarray  # [particle]: each cell's count with the prior's, then each row's total
    total_of: np.ndarray  # [cell]: where in `counts` the total of its table's row is
    weights: np.ndarray  # [particle]: their mean is 1
    offspring: np.ndarray  # [particle]: how many copies of it a resampling keeps
    logs: np.ndarray  # [cell]: ln of the current particle's predictive probability
    filled: np.ndarray  # [variable]: the states that the current particle drew


def sampled_evidence(em: TableSteps, a: np.ndarray, sampling: Sampling) -> Estimate:
    """The log evidence, where `a` has each cell's prior count."""
    if not em.data.has_whole_weights:
        raise NotSampled(
            "The evidence is sampled one observation at a time, so it needs whole weights."
        )
    n_gaps = np.count_nonzero(em.inference.rows == UNOBSERVED, axis=1)
    row_work = em.inference.workspace_sizes + CELLS_PER_STEP * n_gaps
    particle_work = float(row_work @ em.data.row_weights.astype(float))
    n_particles, n_runs = _share_budget(particle_work, n_cells=len(a), effort=sampling.effort)

    def run(number: int) -> float:
        random = np.random.default_rng([sampling.seed, number])
        particles = _new_particles(em, a, n_particles)
        return _run_filter(em, particles, random, n_gaps=n_gaps, row_work=row_work)

    with Monitor(sampling.n_jobs, sampling.progress) as monitor:
        runs = np.array(monitor.map(run, range(n_runs), "Sampling the evidence"))
    log_mean = np.logaddexp.reduce(runs) - math.log(n_runs)
    spread = float(runs.std(ddof=1))
    return Estimate(
        value=float(_known_evidence(em, a) + log_mean),
        error=spread / math.sqrt(n_runs),
        spread=spread,
    )


def _share_budget(particle_work: float, *, n_cells: int, effort: float) -> tuple[int, int]:
    """The numbers of particles and of runs. What the particles leave is spent on more runs."""
    work = MIN_RUNS * particle_work
    if work * MIN_PARTICLES > effort * MAX_WORK:
        raise NotSampled(
            f"Sampling the evidence would take long. Raise {option('effort')} to wait."
        )
    affordable = effort * BUDGET / max(work, 1)
    limit = min(affordable, effort * MAX_PARTICLES, MAX_PARTICLE_CELLS / n_cells)
    n_particles = max(MIN_PARTICLES, int(limit))
    n_runs = MIN_RUNS * effort * BUDGET / max(work * n_particles, 1)
    return n_particles, int(np.clip(n_runs, MIN_RUNS, MAX_RUNS))


def _with_row_totals(em: TableSteps, counts: np.ndarray) -> np.ndarray:
    return np.append(counts, em.row_sums(counts))


def _known_evidence(em: TableSteps, a: np.ndarray) -> float:
    """The log evidence of the families without a gap.

    It is the sum of ln Γ(count + a) − ln Γ(a) over the cells, less the same over the rows' totals.
    """
    terms = log_gamma(_with_row_totals(em, em.known + a)) - log_gamma(_with_row_totals(em, a))
    return float(terms[: len(a)].sum() - terms[len(a) :].sum())


def _new_particles(em: TableSteps, a: np.ndarray, n_particles: int) -> Particles:
    """Particles that have counted only the families without a gap."""
    return Particles(
        counts=np.tile(_with_row_totals(em, em.known + a), (n_particles, 1)),
        total_of=len(a) + np.arange(len(em.widths)).repeat(em.widths),
        weights=np.ones(n_particles),
        offspring=np.empty(n_particles, int),
        logs=np.empty(len(a)),
        filled=np.empty(len(em.members), np.int32),
    )


def _run_filter(
    em: TableSteps,
    particles: Particles,
    random: np.random.Generator,
    *,
    n_gaps: np.ndarray,
    row_work: np.ndarray,
) -> float:
    """One run's estimate of ln p(the families with a gap | those without)."""
    plan = em.inference
    n_particles = len(particles.weights)
    # Each observation with a gap comes once: those with the fewest first, and ties at random.
    repeats = np.where(n_gaps > 0, em.data.row_weights, 0)
    rows = random.permutation(np.arange(plan.n_rows).repeat(repeats))
    rows = rows[np.argsort(n_gaps[rows], kind="stable")]

    # Runs may be on several threads, so each has its own buffers.
    steps = Steps.for_variables(len(em.members))
    workspace = StepWorkspace.of_size(len(plan.workspace.values))
    group = GapGroup.allocate(len(em.members), len(particles.logs))

    call_of_row = row_work[rows].cumsum() * n_particles // CELLS_PER_CALL
    total = 0.0
    for part in np.split(rows, np.flatnonzero(np.diff(call_of_row)) + 1):
        # For each gap: one for each particle, and at most one for resampling.
        uniforms = random.random(n_gaps[part].sum() * (n_particles + 1))
        total += _impute(plan.layout, steps, workspace, group, plan.rows[part], particles, uniforms)
    return total


@kernel
def _impute(
    layout: CellLayout,
    steps: Steps,
    workspace: StepWorkspace,
    group: GapGroup,
    rows: np.ndarray,
    particles: Particles,
    uniforms: np.ndarray,
) -> float:
    """Take the particles through these rows. Return the log of the rows' predicted probability."""
    total = 0.0
    n_used = 0
    weights = particles.weights
    for row in rows:
        n_steps, _ = plan_steps(layout, steps, row)
        find_groups(layout, steps, group, n_steps)
        for last_step in range(n_steps):
            if not ends_group(layout, steps, steps.gaps[last_step]):
                continue
            n_gaps, n_cells = list_group(layout, steps, workspace, group, last_step)
            gaps = group.gaps[:n_gaps]
            peak = -math.inf
            for particle in range(len(weights)):
                counts = particles.counts[particle]
                for cell in group.cells[:n_cells]:
                    particles.logs[cell] = math.log(counts[cell] / counts[particles.total_of[cell]])
                log_prediction = sum_group(layout, steps, workspace, particles.logs, gaps)
                # The weights are logarithms from here until `_reweigh`.
                weights[particle] = math.log(weights[particle] + 1e-300) + log_prediction
                peak = weights[particle] if weights[particle] > peak else peak
                for step in range(n_gaps - 1, -1, -1):
                    gap = gaps[step]
                    draw_state(layout, steps, workspace, particles.filled, gap, uniforms[n_used])
                    _count_filled(layout, steps, particles, counts, gap)
                    n_used += 1
            total += _reweigh(particles, peak, uniforms[n_used])
            n_used += 1
    return total


@helper
def _count_filled(
    layout: CellLayout, steps: Steps, particles: Particles, counts: np.ndarray, gap: int
) -> None:
    """Count the cell of each family that this gap, with the later ones, has filled."""
    factor = steps.first_factor[gap]
    while factor != NONE:
        if factor < len(layout.sizes):  # a family's table, and not a message
            cell = steps.bases[factor]
            place = 0
            while steps.axes[factor, place] != NONE:
                cell += particles.filled[steps.axes[factor, place]] * steps.strides[factor, place]
                place += 1
            counts[cell] += 1
            counts[particles.total_of[cell]] += 1
        factor = steps.next_factor[factor]


@helper
def _reweigh(particles: Particles, peak: float, uniform: float) -> float:
    """Turn log weights, the highest being `peak`, into weights of mean 1. Resample if need be.

    Return the log of their former mean.
    """
    weights = particles.weights
    n = len(weights)
    total = 0.0
    squares = 0.0
    for particle in range(n):
        weights[particle] = math.exp(weights[particle] - peak)
        total += weights[particle]
    for particle in range(n):
        weights[particle] *= n / total
        squares += weights[particle] ** 2
    if squares > 2 * n:  # the effective sample size, n² / squares, is under n / 2
        _resample(particles, uniform)
    return peak + math.log(total / n)


@helper
def _resample(particles: Particles, uniform: float) -> None:
    """Resample systematically, in place, and set every weight to 1."""
    weights = particles.weights
    offspring = particles.offspring
    n = len(weights)
    position = uniform
    for particle in range(n):
        offspring[particle] = int(position + weights[particle]) - int(position)
        position += weights[particle]
        weights[particle] = 1.0
    parent = 0
    for particle in range(n):  # each with no offspring becomes a copy of one with several
        while parent < n and offspring[parent] < 2:
            parent += 1
        if offspring[particle] == 0 and parent < n:
            offspring[parent] -= 1
            for cell in range(particles.counts.shape[1]):
                particles.counts[particle, cell] = particles.counts[parent, cell]
