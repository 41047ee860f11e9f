"""The compiled twin of `glm/intercepts.py`. The subjects lie along each array's last axis."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, routine
from bnscore.glm.intercepts import (
    FIRST_REACH,
    MAX_SETTLING_STEPS,
    NUDGE,
    REACH_KEPT,
    SETTLED,
    Spreads,
)
from bnscore.glm.likelihoods.likelihood import Likelihood
from bnscore.nodes.glm.compiled.derivatives import (
    MAX_PARAMETERS,
    GeneralisedChild,
    Rows,
    bend_between,
    mean_bends,
    of_each_row,
    predict,
    sum_over_rows,
)
from bnscore.nodes.glm.compiled.vector_math import exp, log, weighted_sum

# The places in `Subjects.spreads_in_hand`: the τ from which a climb measures its last parameter,
# that of the last fit, and that of the best regression so far. Those two are 0 without intercepts.
ORIGIN, FITTED, BEST = range(3)


class Subjects(NamedTuple):
    rows: np.ndarray  # the bank's, by subject
    starts: np.ndarray  # [subject and then the end], among those
    spreads: Spreads
    points: np.ndarray  # of the quadrature
    shares: np.ndarray
    spreads_in_hand: np.ndarray
    modes: np.ndarray  # [predictor, subject]
    slopes: np.ndarray  # [predictor, subject]: the sums of the rows', at the modes
    steps: np.ndarray  # [predictor, subject]
    roots: np.ndarray  # [predictor, predictor, subject]: the Cholesky factor of each block
    crosses: np.ndarray  # [parameter, predictor, subject]: their curvatures with the intercepts
    doubts: np.ndarray  # [subject]: the share of its prior's variance that is left
    notes: np.ndarray  # a few vectors of scratch, [subject]
    bends: np.ndarray  # [row]: the mean ones at the modes
    falls: np.ndarray  # [row]
    pulls: np.ndarray  # [parameter]: the slopes of the blocks' determinants
    peak: np.ndarray  # [parameter]

    @classmethod
    def allocate(cls, rows: np.ndarray, of_rows: np.ndarray, likelihood: Likelihood) -> Subjects:
        """`of_rows` numbers each row's subject, rising from 0 and skipping none."""
        starts = np.append(0, np.cumsum(np.bincount(of_rows)))
        n_subjects, width = len(starts) - 1, likelihood.width
        points, shares = likelihood.normal_points
        modes, slopes, steps = np.zeros((3, width, n_subjects))
        return cls(
            rows=rows,
            starts=starts,
            spreads=Spreads.of(n_subjects),
            points=points.ravel(),
            shares=shares,
            spreads_in_hand=np.zeros(3),
            modes=modes,
            slopes=slopes,
            steps=steps,
            roots=np.zeros((width, width, n_subjects)),
            crosses=np.zeros((MAX_PARAMETERS + 1, width, n_subjects)),
            doubts=np.zeros(n_subjects),
            notes=np.zeros((3, n_subjects)),
            bends=np.zeros(len(rows)),
            falls=np.zeros(len(rows)),
            pulls=np.zeros(MAX_PARAMETERS),
            peak=np.zeros(MAX_PARAMETERS),
        )


@routine
def by_subject(out: np.ndarray, starts: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """The sums of a × b."""
    for subject in range(len(out)):
        total = 0.0
        for row in range(np.uint64(starts[subject]), np.uint64(starts[subject + 1])):
            total += a[row] * b[row]
        out[subject] = total


@routine
def _add_by_subject(eta: np.ndarray, starts: np.ndarray, values: np.ndarray, times: float) -> None:
    for subject, value in enumerate(values):
        for row in range(np.uint64(starts[subject]), np.uint64(starts[subject + 1])):
            eta[row] += times * value


@routine
def _substitute(roots: np.ndarray, sides: np.ndarray, stop: int) -> None:
    """Solve root × y = side in place, for each subject's first predictors."""
    for p in range(stop):
        for q in range(p):
            for subject in range(sides.shape[1]):
                sides[p, subject] -= roots[p, q, subject] * sides[q, subject]
        for subject in range(sides.shape[1]):
            sides[p, subject] /= roots[p, p, subject]


@helper
def _newton_steps(
    child: GeneralisedChild, rows: Rows, subjects: Subjects, precision: float
) -> float:
    """Those of the intercepts alone. It returns twice what they promise."""
    roots, steps, starts = subjects.roots, subjects.steps, subjects.starts
    each = range(len(subjects.doubts))
    for p in range(child.width):
        for q in range(p + 1):
            bend_between(child, rows, p, q, starts[-1])
            by_subject(roots[p, q], starts, rows.bends, rows.ones)
        _substitute(roots, roots[p], p)
        by_subject(subjects.slopes[p], starts, rows.weights, rows.slopes[p])
        for subject in each:
            left = roots[p, p, subject] + precision
            for q in range(p):
                left -= roots[p, q, subject] ** 2
            roots[p, p, subject] = math.sqrt(left)
            steps[p, subject] = subjects.slopes[p, subject] - precision * subjects.modes[p, subject]
    _substitute(roots, steps, child.width)
    promise = 0.0
    for p in range(child.width):
        promise += weighted_sum(steps[p], steps[p], len(each))
    for p in range(child.width - 1, -1, -1):
        for subject in each:
            steps[p, subject] /= roots[p, p, subject]
            for q in range(p):
                steps[q, subject] -= roots[p, q, subject] * steps[p, subject]
    return promise


@routine
def _settle(
    child: GeneralisedChild, rows: Rows, subjects: Subjects, theta: np.ndarray, precision: float
) -> None:
    """Take the intercepts to their mode, and add them to `rows.eta`."""
    modes, steps, starts, reach = subjects.modes, subjects.steps, subjects.starts, FIRST_REACH
    for p in range(child.width):
        _add_by_subject(rows.eta[p], starts, modes[p], 1.0)
    for _ in range(MAX_SETTLING_STEPS):
        of_each_row(child, rows, theta, starts[-1])
        if not _newton_steps(child, rows, subjects, precision) >= SETTLED:
            break
        for p in range(child.width):
            for subject in range(modes.shape[1]):
                steps[p, subject] = min(max(steps[p, subject], -reach), reach)
                modes[p, subject] += steps[p, subject]
            _add_by_subject(rows.eta[p], starts, steps[p], 1.0)
        reach *= REACH_KEPT


@routine
def _note_falls(
    child: GeneralisedChild, rows: Rows, subjects: Subjects, theta: np.ndarray, precision: float
) -> None:
    """After a nudge: how fast each row makes the log of its block's determinant fall, halved."""
    starts, falls = subjects.starts, subjects.falls
    of_each_row(child, rows, theta, starts[-1])
    mean_bends(child, rows, falls, starts[-1])
    for subject, doubt in enumerate(subjects.doubts):
        per_bend = child.width / 2 * doubt / precision / NUDGE
        for row in range(np.uint64(starts[subject]), np.uint64(starts[subject + 1])):
            falls[row] = per_bend * (subjects.bends[row] - falls[row])


@helper
def _cross_and_pull(
    child: GeneralisedChild,
    rows: Rows,
    subjects: Subjects,
    theta: np.ndarray,
    x: np.ndarray,
    n_slots: int,
    precision: float,
) -> None:
    """`crosses` gets θ's parameters, then ln τ, and last the determinants' own slopes."""
    first, width, starts, crosses = child.n_extras, child.width, subjects.starts, subjects.crosses
    n, d = starts[-1], first + n_slots * width
    for p in range(width):
        for q in range(width):
            bend_between(child, rows, p, q, n)
            for slot in range(n_slots):
                by_subject(crosses[first + slot * width + p, q], starts, rows.bends, x[slot])
    for p in range(width):
        _add_by_subject(rows.eta[p], starts, rows.ones[: len(starts) - 1], NUDGE)
        _note_falls(child, rows, subjects, theta, precision)
        _add_by_subject(rows.eta[p], starts, rows.ones[: len(starts) - 1], -NUDGE)
        by_subject(crosses[d + 1, p], starts, subjects.falls, rows.ones)
        for slot in range(n_slots):
            subjects.pulls[first + slot * width + p] = weighted_sum(subjects.falls, x[slot], n)
    for extra in range(first):
        value, cross = theta[extra], crosses[extra, 0]
        theta[extra] += NUDGE
        _note_falls(child, rows, subjects, theta, precision)
        theta[extra] = value
        subjects.pulls[extra] = weighted_sum(subjects.falls, rows.ones, n)
        by_subject(cross, starts, rows.weights, rows.slopes[0])
        for subject in range(len(cross)):
            cross[subject] = (subjects.slopes[0, subject] - cross[subject]) / NUDGE
    for p in range(width):
        for subject in range(len(starts) - 1):
            crosses[d, p, subject] = -2 * precision * subjects.modes[p, subject]
            crosses[first + p, 0, subject] *= child.has_constant
    subjects.pulls[first] *= child.has_constant


@routine
def integrated(
    child: GeneralisedChild,
    rows: Rows,
    subjects: Subjects,
    theta: np.ndarray,
    x: np.ndarray,
    n_slots: int,
) -> float:
    """As `derivatives`, with the intercepts integrated out. The last parameter is ln τ."""
    width, doubts, crosses, n = child.width, subjects.doubts, subjects.crosses, subjects.starts[-1]
    d = child.n_extras + n_slots * width
    precision = math.exp(-2 * theta[d]) / subjects.spreads_in_hand[ORIGIN] ** 2
    predict(child, rows, theta, x, n_slots, n)
    _settle(child, rows, subjects, theta, precision)
    mean_bends(child, rows, subjects.bends, n)
    by_subject(doubts, subjects.starts, subjects.bends, rows.ones)
    of_doubts = explained = spread_of_explained = squares = 0.0
    for subject in range(len(doubts)):
        doubt = doubts[subject] = precision / (doubts[subject] + precision)
        of_doubts += width * log(doubt)
        explained += width * (1 - doubt)
        spread_of_explained += width * doubt * (1 - doubt)
    for modes in subjects.modes:
        squares += precision * weighted_sum(modes, modes, len(modes))
    _cross_and_pull(child, rows, subjects, theta, x, n_slots, precision)

    value = of_each_row(child, rows, theta, n)
    sum_over_rows(child, rows, x, n_slots, n)
    for i in range(d):
        rows.gradient[i] += subjects.pulls[i]
        rows.curvature[d, i] = 0
    rows.gradient[d] = squares - explained
    rows.curvature[d, d] = 2 * (squares + spread_of_explained)
    for i in range(d + 2):
        _substitute(subjects.roots, crosses[i], width)
    for p in range(width):
        for i in range(d + 1):
            rows.gradient[i] -= weighted_sum(crosses[i, p], crosses[d + 1, p], len(doubts))
            for j in range(i + 1):
                rows.curvature[i, j] -= weighted_sum(crosses[i, p], crosses[j, p], len(doubts))
    return value + (of_doubts - squares) / 2


@routine
def correction(
    child: GeneralisedChild, rows: Rows, subjects: Subjects, theta: np.ndarray, spread: float
) -> float:
    """What `InterceptFit.corrected` adds to the value that `integrated` last gave.

    It leaves `rows` at the last point of the quadrature, and not at the mode.
    """
    starts, roots, each = subjects.starts, subjects.roots, range(len(subjects.doubts))
    total = 0.0
    for p in range(child.width):
        for subject in each:
            total -= log((spread * roots[p, p, subject]) ** 2 * subjects.doubts[subject]) / 2
    if child.width > 1:
        return total
    modes, stds = subjects.modes[0], subjects.steps[0]
    at_mode, at_point, sums = subjects.notes[0], subjects.notes[1], subjects.notes[2]
    by_subject(at_mode, starts, rows.weights, rows.log_densities)
    for subject in each:
        stds[subject], sums[subject] = 1 / roots[0, 0, subject], 0
    before = 0.0
    for place, point in enumerate(subjects.points):
        _add_by_subject(rows.eta[0], starts, stds, point - before)
        of_each_row(child, rows, theta, starts[-1])
        by_subject(at_point, starts, rows.weights, rows.log_densities)
        for subject in each:
            shift = point * stds[subject]
            of_prior = (point**2 - shift * (2 * modes[subject] + shift) / spread**2) / 2
            sums[subject] += subjects.shares[place] * exp(
                at_point[subject] - at_mode[subject] + of_prior
            )
        before = point
    for subject in each:
        total += log(sums[subject])
    return total
