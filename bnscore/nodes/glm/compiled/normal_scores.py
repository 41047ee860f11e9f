"""The kernel for `NormalRegression.best_fit`, with or without intercepts for subjects."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel, routine
from bnscore.nodes.glm.compiled.batch import NONE
from bnscore.nodes.glm.compiled.slots import (
    MAX_SLOTS,
    Slots,
    factor,
    name_of,
    occam_factor,
    place,
    reweigh,
    take_rows,
)
from bnscore.nodes.glm.compiled.term_choice import (
    Choice,
    Terms,
    arrange,
    list_steps,
    offers_at,
)


class NormalChild(NamedTuple):
    number: int  # from 1, and no other child's
    weighting: int  # from 1, and the same for children with the same rows
    constants: np.ndarray  # [the number of columns of level 0]
    powers: np.ndarray
    of_scales: np.ndarray  # what each adds to a score
    of_spreads: np.ndarray


@kernel
def score_normal_families(
    terms: Terms,
    choice: Choice,
    slots: Slots,
    child: NormalChild,
    parents: np.ndarray,
    scores: np.ndarray,
) -> None:
    """`parents` is [family, place]. A score is NaN where the slots or the digits ran out."""
    take_rows(slots, len(slots.weights), False)
    reweigh(slots, child.weighting)
    for family in range(len(scores)):
        n_steps = list_steps(terms, choice, parents[family])
        scores[family] = _best_score(terms, choice, slots, child, n_steps)


@helper
def _best_score(
    terms: Terms, choice: Choice, slots: Slots, child: NormalChild, n_steps: int
) -> float:
    best_terms = arrange(terms, choice, slots, n_steps, NONE, NONE)
    best, scale = _on_best_scale(slots, child, best_terms)
    for step in range(n_steps):
        first, stop = offers_at(terms, choice, step, best_terms[0])
        for term in range(first, stop):
            tried = arrange(terms, choice, slots, n_steps, step, term)
            score = _score(slots, child, tried, scale)
            if math.isnan(score):
                return score
            if score > best:
                best, best_terms, choice.taken[step] = score, tried, term
    return _on_best_scale(slots, child, arrange(terms, choice, slots, n_steps, NONE, NONE))[0]


@helper
def _on_best_scale(
    slots: Slots, child: NormalChild, arranged: tuple[int, int, float]
) -> tuple[float, int]:
    best, best_scale = _score(slots, child, arranged, 0), 0
    for scale in range(1, len(child.of_scales)):
        score = _score(slots, child, arranged, scale)
        if score > best:
            best, best_scale = score, scale
    return best, best_scale


@routine
def _score(slots: Slots, child: NormalChild, arranged: tuple[int, int, float], scale: int) -> float:
    """The target follows the columns. The prior of the noise adds to it what a line's does."""
    last, n_lines, log_prior = arranged
    if last >= MAX_SLOTS:
        return math.nan
    place(slots, last, name_of(scale, -child.number), slots.precisions[0] / 2)
    factor(slots, last + 1)
    total = -math.inf
    for spread in range(len(slots.roots)):
        root = slots.roots[spread]
        of_rows = -math.log(root[0, 0]) - 2 * child.powers[n_lines] * math.log(root[last, last])
        joint = of_rows - occam_factor(slots, spread, last) + child.of_spreads[spread]
        total = np.logaddexp(total, joint)
    return float(total + child.constants[n_lines] + log_prior + child.of_scales[scale])
