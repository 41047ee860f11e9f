"""The evidence of a regression that has no closed form, by importance sampling.

Draws θ come from a Student t at the posterior's mode, with the scale A⁻¹ that Laplace takes. The
evidence is the mean of p(rows | θ) p(θ) / t(θ), and the spread of those ratios gives the error.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from bnscore.fit.missing.sampled_evidence import Sampling
from bnscore.nodes.glm.generalised_family import GeneralisedFamily

DEGREES_OF_FREEDOM = 10  # the tails are heavier than any posterior's, whose prior is normal
BATCH = 250  # draws between two looks at the error

# These are for one family at an effort of 1. The sampler stops at the first that it reaches.
TARGET_ERROR = 0.005
MAX_DRAWS = 20_000
BUDGET = 1e8  # draws × rows × states: some seconds

# The error is about 1 / √(effective draws), and fewer than 100 of those can hide a heavy tail.
MAX_SURE_ERROR = 0.1


class FamilyEvidence(NamedTuple):
    value: float
    error: float = 0.0  # the standard error, if the value is sampled


def sample_evidence(
    family: GeneralisedFamily, sampling: Sampling, on_batch: Callable[[], object]
) -> FamilyEvidence:
    """The draws depend on the seed and the family alone, so graphs that share it agree on it."""
    random = np.random.default_rng([sampling.seed, family.child_number])
    mode = family.mode
    # Draws are made in units in which A is the identity, however ill-conditioned it is.
    curvatures, axes = np.linalg.eigh(mode.curvature)
    steps = axes.T / np.sqrt(np.abs(curvatures))[:, None]
    log_volume = np.linalg.slogdet(steps)[1]
    standard = scipy.stats.multivariate_t(np.zeros(len(steps)), df=DEGREES_OF_FREEDOM, seed=random)

    work = family.design.table.n_rows * family.variable.n_groups
    max_draws = sampling.effort * min(MAX_DRAWS, BUDGET / work)
    log_ratios = np.empty(0)
    while True:
        draws = standard.rvs(BATCH).reshape(BATCH, -1)
        heights = np.array([family.log_posterior(theta) for theta in mode.theta + draws @ steps])
        log_ratios = np.append(log_ratios, heights + log_volume - standard.logpdf(draws))
        evidence = _log_mean(log_ratios)
        on_batch()
        is_precise = evidence.error <= TARGET_ERROR / math.sqrt(sampling.effort)
        if is_precise or len(log_ratios) >= max_draws:
            return evidence


def _log_mean(log_ratios: np.ndarray) -> FamilyEvidence:
    highest = log_ratios.max()
    ratios = np.exp(log_ratios - highest)
    error = ratios.std(ddof=1) / ratios.mean() / math.sqrt(len(ratios))
    return FamilyEvidence(float(highest + np.log(ratios.mean())), float(error))
