"""Letting the evidence choose a prior's equivalent sample size."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from bnscore.core.errors import warn
from bnscore.scores.base import Prior, Score, SpreadPrior
from bnscore.scores.laplace import Laplace

AnyScore = TypeVar("AnyScore", bound=Score)

AUTO_RANGE = (1e-4, 1e6)
HEAVY_ESS = 50  # on few rows; on many, a tenth of their number
SCAN_POINTS = 21  # the evidence can have several peaks


def spread_prior(score: Score) -> SpreadPrior | None:
    """The prior of a score that has an equivalent sample size."""
    prior = score.prior if isinstance(score, Laplace) else score
    return prior if isinstance(prior, SpreadPrior) else None


def is_auto(score: Score) -> bool:
    return (prior := spread_prior(score)) is not None and prior.ess == "auto"


def with_ess(score: AnyScore, ess: float) -> AnyScore:
    prior = replace(cast(SpreadPrior, spread_prior(score)), ess=ess)
    return cast(AnyScore, replace(score, prior=prior) if isinstance(score, Laplace) else prior)


def with_best_ess(score: AnyScore, exact_evidence: Callable[[Prior], float]) -> AnyScore:
    """Laplace takes the exact evidence's choice too: with an empty cell, its own has no top."""
    if (prior := spread_prior(score)) is None or prior.ess != "auto":
        return score

    from scipy.optimize import minimize_scalar

    def loss(log_ess: float) -> float:
        return -exact_evidence(with_ess(prior, math.exp(log_ess)))

    scan = np.log(np.geomspace(*AUTO_RANGE, SCAN_POINTS))
    best = int(np.argmin(list(map(loss, scan))))
    if best in (0, SCAN_POINTS - 1):
        return with_ess(score, AUTO_RANGE[bool(best)])
    bounds, precision = scan[[best - 1, best + 1]], {"xatol": 1e-7}
    found = minimize_scalar(loss, bounds=bounds, options=precision)
    return with_ess(score, math.exp(found.x))


def warn_of_chosen_ess(asked: Score, chosen: Prior, n_samples: float) -> None:
    if not is_auto(asked):
        return
    if (ess := cast(SpreadPrior, chosen).imagined_rows) == AUTO_RANGE[0]:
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
