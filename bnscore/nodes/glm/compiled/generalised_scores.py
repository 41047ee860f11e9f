"""The kernel for `GeneralisedRegression.best_fit`. Its promises are those of a `Quadratic`."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel, routine
from bnscore.glm.newton import MIN_GAIN
from bnscore.glm.quadratic import LEAST_SHARE
from bnscore.nodes.glm.compiled.batch import NONE
from bnscore.nodes.glm.compiled.derivatives import (
    MAX_PARAMETERS,
    MAX_STATES,
    GeneralisedChild,
    Rows,
    mean_bends,
)
from bnscore.nodes.glm.compiled.intercepts import BEST, FITTED, Subjects, by_subject
from bnscore.nodes.glm.compiled.newton import Climb, laplace
from bnscore.nodes.glm.compiled.slots import (
    MAX_SLOTS,
    N_FACTORED,
    N_ROWS,
    WEIGHTING,
    Slots,
    factor,
    load,
    occam_factor,
    reweigh,
    take_rows,
)
from bnscore.nodes.glm.compiled.spreads import laplace_with_subjects
from bnscore.nodes.glm.compiled.term_choice import (
    Choice,
    Terms,
    arrange,
    list_steps,
    offers_at,
)
from bnscore.nodes.glm.compiled.vector_math import (
    aligned_zeros,
    combine,
    copy_first,
    factor_row,
    substitute,
    weighted_products,
    weighted_sum,
)
from bnscore.nodes.glm.generalised_family import OTHER_SD, hopes_for

MAX_OFFERS = 64  # at one step


class Labels(NamedTuple):
    """What merges the rows that agree on a discrete family."""

    codes: np.ndarray  # [variable, row]
    sizes: np.ndarray  # [variable]: 0 unless it is discrete
    cells: np.ndarray  # [row]
    places: np.ndarray  # [cell]: its merged row


class Best(NamedTuple):
    """The best regression so far, and its likelihood as weighted least squares."""

    names: np.ndarray  # [slot]
    theta: np.ndarray
    targets: np.ndarray  # [predictor, row], weighted
    solved: np.ndarray  # [predictor, slot]: their products with the slots, over the factor
    promises: np.ndarray  # [offer]

    @classmethod
    def allocate(cls, n_rows: int) -> Best:
        return cls(
            np.zeros(MAX_SLOTS, int),
            np.zeros(MAX_PARAMETERS),
            aligned_zeros(MAX_STATES, n_rows),
            np.zeros((MAX_STATES, MAX_SLOTS)),
            np.zeros(MAX_OFFERS),
        )


class Workspace(NamedTuple):
    labels: Labels
    rows: Rows
    climb: Climb
    best: Best


@kernel
def score_generalised_families(
    terms: Terms,
    choice: Choice,
    slots: Slots,
    child: GeneralisedChild,
    space: Workspace,
    parents: np.ndarray,
    scores: np.ndarray,
) -> None:
    """`parents` is [family, place]. A score is NaN where the room ran out, or lines had no peak."""
    for family in range(len(scores)):
        _choose_rows(slots, child, space.labels, space.rows, parents[family])
        n_steps = list_steps(terms, choice, parents[family])
        scores[family] = _best_score(terms, choice, slots, child, space, None, n_steps)


@kernel
def score_mixed_families(
    terms: Terms,
    choice: Choice,
    slots: Slots,
    child: GeneralisedChild,
    space: Workspace,
    subjects: Subjects,
    parents: np.ndarray,
    scores: np.ndarray,
) -> None:
    """The same where each subject may have an intercept. Other tables need not compile that."""
    for row, number in enumerate(subjects.rows):
        slots.merged_rows[row] = number
        space.rows.y[row], space.rows.weights[row] = child.y[number], child.weights[number]
    take_rows(slots, len(subjects.rows), True)
    for family in range(len(scores)):
        subjects.spreads_in_hand[BEST] = 0
        n_steps = list_steps(terms, choice, parents[family])
        scores[family] = _best_score(terms, choice, slots, child, space, subjects, n_steps)


@helper
def _choose_rows(
    slots: Slots, child: GeneralisedChild, labels: Labels, rows: Rows, parents: np.ndarray
) -> None:
    n, cells, places = len(child.y), labels.cells, labels.places
    n_cells = float(child.contrasts.shape[1])
    for parent in parents:
        n_cells *= labels.sizes[parent] if parent != NONE else 1
    if not 0 < n_cells <= len(places):
        for row in range(n):
            rows.y[row], rows.weights[row] = child.y[row], child.weights[row]
        take_rows(slots, n, False)
        return
    for row in range(n):
        cells[row] = np.int32(child.y[row])
    for parent in parents:
        size, codes = labels.sizes[parent], labels.codes[parent]
        for row in range(n if parent != NONE else 0):
            cells[row] = cells[row] * size + codes[row]
    for cell in range(int(n_cells)):
        places[cell] = NONE
    n_merged = 0
    for row in range(n):
        if places[cells[row]] == NONE:
            places[cells[row]], slots.merged_rows[n_merged] = n_merged, row
            rows.y[n_merged], rows.weights[n_merged] = child.y[row], 0
            n_merged += 1
        rows.weights[places[cells[row]]] += child.weights[row]
    take_rows(slots, n_merged, True)


@helper
def _best_score(
    terms: Terms,
    choice: Choice,
    slots: Slots,
    child: GeneralisedChild,
    space: Workspace,
    subjects: Subjects | None,
    n_steps: int,
) -> float:
    promises = space.best.promises
    copy_first(space.best.theta, child.start, len(child.start))
    n_best, _, log_prior = arrange(terms, choice, slots, n_steps, NONE, NONE)
    best, log_likelihood = _fit(slots, child, space, subjects, n_best, 1, True)
    if not best > -math.inf:
        return math.nan
    best += log_prior
    _keep_as_best(slots, child, space, subjects, n_best)
    for step in range(n_steps):
        first, stop = offers_at(terms, choice, step, n_best)
        if first == stop:
            continue
        n_parameters = len(child.start) + (n_best - 1) * child.width - (not child.has_constant)
        if subjects is not None:
            n_parameters += subjects.spreads_in_hand[BEST] > 0
        usual_price, base = (log_likelihood - best) / n_parameters, best
        n_own, _, own_prior = arrange(terms, choice, slots, n_steps, step, choice.taken[step])
        fit, occam = _evidence(slots, child, space.best, n_own)
        highest_hope, most_hopeful = -math.inf, 0
        for term in range(first, stop):
            n_slots, _, log_prior = arrange(terms, choice, slots, n_steps, step, term)
            if n_slots > MAX_SLOTS or stop - first > MAX_OFFERS:
                return math.nan
            new_fit, new_occam = _evidence(slots, child, space.best, n_slots)
            price = new_occam - occam - (log_prior - own_prior)
            if n_slots > n_own:
                price = min(price, child.width * (n_slots - n_own) * usual_price)
            hope, promises[term - first] = hopes_for(
                new_fit - fit, price, child.width, choice.n_samples
            )
            if hope > highest_hope:
                highest_hope, most_hopeful = hope, term - first
        promises[most_hopeful] = highest_hope
        while True:
            offer = _highest(promises, stop - first)
            if not promises[offer] > best - base:
                break
            promises[offer] = 0
            n_slots, _, log_prior = arrange(terms, choice, slots, n_steps, step, first + offer)
            score, of_rows = _fit(slots, child, space, subjects, n_slots, n_best, False)
            if math.isnan(score):
                return score
            if score + log_prior > best:
                best, log_likelihood, n_best = score + log_prior, of_rows, n_slots
                choice.taken[step] = first + offer
                _keep_as_best(slots, child, space, subjects, n_best)
    if subjects is not None and not subjects.spreads_in_hand[BEST]:
        log_prior = arrange(terms, choice, slots, n_steps, NONE, NONE)[2]
        best = _fit(slots, child, space, subjects, n_best, n_best, True)[0] + log_prior
    return best


@helper
def _highest(values: np.ndarray, count: int) -> int:
    highest = 0
    for place in range(count):
        if values[place] > values[highest]:
            highest = place
    return highest


@routine
def _fit(
    slots: Slots,
    child: GeneralisedChild,
    space: Workspace,
    subjects: Subjects | None,
    n_slots: int,
    n_best: int,
    may_add_intercepts: bool,
) -> tuple[float, float]:
    """As `laplace`. It starts from the best regression's mode, with any new weights at 0."""
    first, width, climb, best = child.n_extras, child.width, space.climb, space.best
    if n_slots > MAX_SLOTS or first + n_slots * width >= MAX_PARAMETERS:
        return math.nan, math.nan
    for parameter in range(first + width):
        climb.theta[parameter], climb.precisions[parameter] = best.theta[parameter], OTHER_SD**-2
    load(slots, 0)
    for slot in range(1, n_slots):
        load(slots, slot)
        old = 1
        while old < n_best and best.names[old] != slots.names[slot]:
            old += 1
        for predictor in range(width):
            weight = best.theta[first + old * width + predictor] if old < n_best else 0.0
            climb.theta[first + slot * width + predictor] = weight
            climb.precisions[first + slot * width + predictor] = slots.precisions[slot]
    rows, x = space.rows, slots.x
    if subjects is not None:
        return laplace_with_subjects(child, rows, climb, subjects, x, n_slots, may_add_intercepts)
    return laplace(child, rows, climb, None, x, n_slots, slots.state[N_ROWS], MIN_GAIN)


@routine
def _keep_as_best(
    slots: Slots, child: GeneralisedChild, space: Workspace, subjects: Subjects | None, n_slots: int
) -> None:
    """That which was fitted last. The slots then weigh each row by its mean curvature."""
    rows, best, width, n = space.rows, space.best, child.width, slots.state[N_ROWS]
    copy_first(best.names, slots.names, n_slots)
    copy_first(best.theta, space.climb.theta, child.n_extras + n_slots * width)
    bends, weights, turn = slots.weights, rows.weights, rows.products
    reweigh(slots, slots.state[WEIGHTING] + 1)
    mean_bends(child, rows, bends, n)
    turn[0, 0] = 1
    if width > 1:
        weighted_products(turn, weights, rows.slopes, 0, width, rows.slopes, 0, n)
        mean = 0.0
        for p in range(width):
            mean += turn[p, p] / width
        for p in range(width):
            for q in range(p + 1):
                turn[p, q] = turn[p, q] / (mean or 1) + LEAST_SHARE * (p == q)
            factor_row(turn, p)
    mixing, turned = rows.notes[0], rows.bends
    for p in range(width):
        for q in range(p + 1):  # the slopes before this one are turned already
            mixing[q] = (1 if q == p else -turn[p, q]) / turn[p, p]
        combine(turned, mixing, rows.slopes, p + 1, n)
        for q in range(width):
            mixing[q] = turn[q, p] if q >= p else 0
        targets, slopes = best.targets[p], rows.slopes[p]
        combine(targets, mixing, rows.eta, width, n)
        for row in range(n):
            slopes[row] = turned[row]
            targets[row] = bends[row] * targets[row] + weights[row] * turned[row]
    if subjects is not None:
        subjects.spreads_in_hand[BEST] = subjects.spreads_in_hand[FITTED]
        _absorb(slots, subjects, space, width)


@helper
def _absorb(slots: Slots, subjects: Subjects, space: Workspace, width: int) -> None:
    """Take from the products, and from the targets, what the intercepts would take up."""
    take_rows(slots, len(subjects.rows), True)  # the columns' sums need the new weights
    shrinkages, sums, ones = slots.shrinkages[0], subjects.notes[0], space.rows.ones
    variance = subjects.spreads_in_hand[BEST] ** 2
    by_subject(sums, subjects.starts, slots.weights, ones)
    for subject in range(len(sums)):
        shrinkages[subject] = variance / (1 + variance * sums[subject])
    for p in range(width):
        targets = space.best.targets[p]
        by_subject(sums, subjects.starts, targets, ones)
        for row, subject in enumerate(slots.subjects):
            targets[row] -= slots.weights[row] * shrinkages[subject] * sums[subject]


@routine
def _evidence(
    slots: Slots, child: GeneralisedChild, best: Best, n_slots: int
) -> tuple[float, float]:
    """The fit of these slots to the best regression's targets, and their Occam factor."""
    known, n = min(slots.state[N_FACTORED], n_slots), slots.state[N_ROWS]
    factor(slots, n_slots)
    fit = 0.0
    for predictor in range(child.width):
        solved = best.solved[predictor]
        for slot in range(known, n_slots):
            load(slots, slot)
            solved[slot] = weighted_sum(best.targets[predictor], slots.x[slot], n)
        substitute(slots.roots[0], solved, known, n_slots)
        for slot in range(n_slots):
            fit += solved[slot] ** 2 / 2
    return fit, child.width * occam_factor(slots, 0, n_slots)
