"""A regression node's coefficients. Each is linear in the weights, so its error is too."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnscore.data.variable import Kind, Variable
from bnscore.glm.bases import Contrasts, Spline, Term
from bnscore.glm.coefficient import LOGISTIC_STD, Coefficient, Step, contrasts_of, value_in_words
from bnscore.glm.likelihoods.softmax import Softmax

MAX_LEVEL_SHOWN = 2  # its knots cut a curve into four stretches, each with about as many rows


class _Change(NamedTuple):
    """A change in one parent."""

    term: str
    columns: np.ndarray  # what it adds to each of the parent's columns
    per: str = ""
    to_standard: float = 1.0


def term_coefficients(
    child: Variable,
    parents: Sequence[Variable],
    terms: Sequence[Term],
    theta: np.ndarray,
    root: np.ndarray,
    unit: float,
) -> Iterator[Coefficient]:
    """θ has the covariance `root` `root`ᵀ, and `unit` is a measurement's standard deviation."""
    outcomes = _outcomes(child)
    child_std = _linear_predictors_unit(child, theta, unit)
    # The log of a measurement's noise has the variance 1 / (2 degrees).
    degrees = 1 / (2 * root[1] @ root[1]) if child.kind is Kind.MEASUREMENT else math.inf
    width = len(outcomes)
    end = len(theta) - width * sum(len(term.levels) for term in terms)
    for parent, term in zip(parents, terms, strict=True):
        weights = slice(end, end + width * len(term.levels))
        end = weights.stop
        changes = _contrasts(parent, term) if isinstance(term, Contrasts) else _slopes(parent, term)
        for (outcome, mixing), change in itertools.product(outcomes.items(), changes):
            contrast = np.kron(change.columns, mixing)
            yield Coefficient(
                parent.name,
                change.term,
                estimate=float(contrast @ theta[weights]),
                error=math.hypot(*contrast @ root[weights]),
                to_standard=change.to_standard / child_std,
                degrees=degrees,
                per=change.per,
                outcome=outcome,
            )


def _outcomes(child: Variable) -> dict[str, np.ndarray]:
    """For each linear predictor, how it mixes the weights of one column."""
    if not child.is_discrete:
        return {"": np.ones(1)}
    pairs = contrasts_of(child, np.ones(len(child.states)))
    if child.kind is Kind.ORDERED and pairs:
        return {"higher vs lower" if len(pairs) > 1 else pairs[0][2]: np.ones(1)}
    logits = Softmax(len(child.states)).contrasts.T
    return {words: logits[state] - logits[first] for state, first, words in pairs}


def _linear_predictors_unit(child: Variable, theta: np.ndarray, unit: float) -> float:
    """The child's standard deviation, on the scale of its linear predictor."""
    if child.kind is Kind.COUNT:  # over its mean μ, in the average row: √(1/μ + 1/size)
        return math.sqrt(np.exp(-theta[:2]).sum())
    return LOGISTIC_STD if child.is_discrete else unit


def _contrasts(parent: Variable, term: Contrasts) -> list[_Change]:
    by_state = term.columns(np.arange(len(parent.states))).T
    pairs = contrasts_of(parent, term.shares)
    return [_Change(words, by_state[state] - by_state[first]) for state, first, words in pairs]


def _slopes(parent: Variable, term: Spline) -> list[_Change]:
    """A line's slope. A curve's weights mean nothing, so it has its mean slope between knots."""
    step = Step.of(parent)
    steps_per_std = term.scale / step.size
    if not len(term.knots):
        return [_Change("slope", np.array([1 / steps_per_std]), step.name, steps_per_std)]
    knots = np.unique([*term.outer_knots, *term.up_to(MAX_LEVEL_SHOWN).knots])
    points = term.centre + term.scale * knots
    slopes = np.diff(term.columns(points)) / np.diff(points) * step.size
    stretches = itertools.pairwise(value_in_words(parent, point, term.scale) for point in points)
    return [
        _Change(f"slope from {low} to {high}", columns, step.name, steps_per_std)
        for (low, high), columns in zip(stretches, slopes.T, strict=True)
    ]
