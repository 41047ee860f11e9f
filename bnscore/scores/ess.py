"""Letting the evidence choose a prior's equivalent sample size."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from bnscore.core.errors import warn
from bnscore.nodes.criterion import Criterion
from bnscore.scores.base import CriterionScore, EssPrior, Prior, Score
from bnscore.scores.laplace import Laplace

AnyScore = TypeVar("AnyScore", bound=Score)

AUTO_RANGE = (1e-4, 1e6)
HEAVY_ESS = 50  # an ess is heavy above this, and above a tenth of the rows
SCAN_POINTS = 21  # the evidence can have several peaks


def ess_prior_of(score: Score) -> EssPrior | None:
    """The prior of a score that has an equivalent sample size."""
    prior = score.prior if isinstance(score, Laplace) else score
    return prior if isinstance(prior, EssPrior) else None


def is_auto(score: Score) -> bool:
    prior = ess_prior_of(score)
    return prior is not None and prior.ess == "auto"


def with_ess(score: AnyScore, ess: float) -> AnyScore:
    prior = replace(cast(EssPrior, ess_prior_of(score)), ess=ess)
    return cast(AnyScore, replace(score, prior=prior) if isinstance(score, Laplace) else prior)


def with_provisional_ess(score: AnyScore) -> AnyScore:
    """The score, with 1 in place of an `ess` that is yet to be chosen."""
    return with_ess(score, 1) if is_auto(score) else score


def with_best_ess(score: AnyScore, exact_evidence: Callable[[Prior], float]) -> AnyScore:
    """The score, with the ess of the highest exact evidence in place of "auto".

    Laplace takes that ess too: with an empty cell, its own value has no maximum in the ess.
    """
    prior = ess_prior_of(score)
    if prior is None or prior.ess != "auto":
        return score

    from scipy.optimize import minimize_scalar

    def loss(log_ess: float) -> float:
        return -exact_evidence(with_ess(prior, math.exp(log_ess)))

    scan = np.log(np.geomspace(*AUTO_RANGE, SCAN_POINTS))
    losses = list(map(loss, scan))
    if min(losses) == max(losses):  # no family has a table
        return with_ess(score, 1)
    best = int(np.argmin(losses))
    if best == 0:
        return with_ess(score, AUTO_RANGE[0])
    if best == SCAN_POINTS - 1:
        return with_ess(score, AUTO_RANGE[1])
    refined = minimize_scalar(loss, bounds=scan[[best - 1, best + 1]], options={"xatol": 1e-7})
    return with_ess(score, math.exp(refined.x))


def warn_of_chosen_ess(asked: Score, chosen: Prior, n_samples: float) -> None:
    if not is_auto(asked):
        return
    ess = cast(EssPrior, chosen).imagined_rows
    if ess == AUTO_RANGE[0]:
        warn(
            f"The evidence is highest at the least ess that is tried, {ess:g}, as when the tables "
            "are all but deterministic. Give ess a value of your own."
        )
    elif ess > min(max(HEAVY_ESS, n_samples / 10), AUTO_RANGE[1] / 2):
        warn(
            f"The evidence is highest at ess={ess:.4g}, as when the tables are all but uniform. "
            "Under so heavy a prior an edge costs next to nothing, and even noise earns some. "
            "Give ess a value of your own."
        )


def criterion_of(score: Score) -> Criterion | None:
    """None for a user's score, which may ask anything of a family."""
    fixed = with_provisional_ess(score)
    return fixed.criterion if isinstance(fixed, CriterionScore) else None
