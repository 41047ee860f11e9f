"""`LinePosterior`: the doubt about the lines of a `ConditionalGaussian`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bnscore.data.moments import ROUNDING, Moments
from bnscore.glm.cross_products import LeastSquares
from bnscore.nodes.gaussian.gaussian_scores import least_squares, products_with_prior

LEAST_SCALE = 1e-300
MIN_DEGREES = 3  # with fewer, least squares leaves a slope no finite variance


class Spread(NamedTuple):
    """A normal–inverse-gamma about each state's line, in standard units.

    The noise has the variance σ² = stds² × degrees / χ²(degrees). Given σ, the slopes have the
    covariance σ² roots rootsᵀ. The line's height at the `pivots` is independent of them, and has
    the variance σ² / weights. So each coefficient has Student's t distribution.
    """

    degrees: np.ndarray  # [state]
    stds: np.ndarray  # [state]
    roots: np.ndarray  # [state, input, input]
    pivots: np.ndarray  # [state, input]
    weights: np.ndarray  # [state]


@dataclass(frozen=True, eq=False)
class LinePosterior:
    """What the lines were fitted to, and under which prior."""

    n_states: int
    groups: np.ndarray  # the factors' joint states that occur
    moments: Moments  # in each of those: of the inputs and then the child, in standard units
    centres: np.ndarray  # of the inputs and then the child
    scales: np.ndarray
    strength: float
    is_shrunk: bool  # otherwise the prior steps in only where a state has too few rows

    @cached_property
    def _spreads(self) -> dict[float, Spread]:
        return {}

    def spread(self, share: float = 1.0) -> Spread:
        """As from `share` times the rows."""
        if share not in self._spreads:
            self._spreads[share] = self._spread_of(self._in_all_states(share))
        return self._spreads[share]

    def _in_all_states(self, share: float) -> Moments:
        counts, means, scatter = (np.zeros((self.n_states, *a.shape[1:])) for a in self.moments)
        counts[self.groups] = share * self.moments.counts
        means[self.groups] = self.moments.means
        scatter[self.groups] = share * self.moments.scatter
        return Moments(counts, means, scatter)

    def _spread_of(self, moments: Moments) -> Spread:
        counts, means, scatter = moments
        p = len(self.centres) - 1
        is_plain = np.zeros(self.n_states, bool)
        if not self.is_shrunk:
            is_plain[self.groups] = least_squares(self.moments).is_full_rank
            is_plain &= counts - p - 1 >= MIN_DEGREES
        with_prior = products_with_prior(moments, self.strength)
        products = np.where(is_plain[:, None, None], scatter, with_prior)
        degrees = np.where(is_plain, counts - p - 1, counts + p + 3)
        weights = np.where(is_plain, counts, counts + self.strength)
        roots = np.linalg.inv(np.linalg.cholesky(products[:, :p, :p])).swapaxes(1, 2)
        # An input that never varies has no standard units, and its slope stays as it is.
        is_constant = self.scales <= np.maximum(ROUNDING * np.abs(self.centres), LEAST_SCALE)
        roots[:, is_constant[:p]] = 0
        return Spread(
            degrees=degrees,
            stds=np.sqrt(LeastSquares.solve(products).residual / degrees),
            roots=roots,
            pivots=means[:, :p] * (counts / weights)[:, None],
            weights=weights,
        )

    def draw(
        self, random: np.random.Generator, share: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In the user's units: what to add to the intercepts and to the slopes, and new stds."""
        degrees, stds, roots, pivots, weights = self.spread(share)
        stds = stds * np.sqrt(degrees / random.chisquare(degrees))
        noise = stds[:, None] * random.standard_normal((self.n_states, len(self.centres)))
        slopes = (roots @ noise[:, :-1, None])[..., 0]
        intercepts = noise[:, -1] / np.sqrt(weights) - (slopes * pivots).sum(axis=1)
        intercepts -= (slopes / self.scales[:-1]) @ self.centres[:-1]
        scale = self.scales[-1]
        return intercepts * scale, slopes * scale / self.scales[:-1], stds * scale

    def to_json(self) -> dict[str, Any]:
        """The counts are the node's own."""
        return {
            "groups": self.groups.tolist(),
            "means": self.moments.means.tolist(),
            "scatter": self.moments.scatter.tolist(),
            "centres": self.centres.tolist(),
            "scales": self.scales.tolist(),
            "strength": self.strength,
            "is_shrunk": self.is_shrunk,
        }

    @classmethod
    def from_json(cls, entry: Any, counts: np.ndarray, n_inputs: int) -> Self:
        """What is not sound raises one of the errors that `malformed_means` takes."""
        groups = np.array(entry["groups"], int).reshape(-1)
        if not ((groups >= 0) & (groups < len(counts))).all():
            raise ValueError
        k = n_inputs + 1
        means = np.array(entry["means"], float).reshape(len(groups), k)
        scatter = np.array(entry["scatter"], float).reshape(len(groups), k, k)
        posterior = cls(
            n_states=len(counts),
            groups=groups,
            moments=Moments(counts[groups], means, scatter),
            centres=np.array(entry["centres"], float).reshape(k),
            scales=np.array(entry["scales"], float).reshape(k),
            strength=float(entry["strength"]),
            is_shrunk=bool(entry["is_shrunk"]),
        )
        with np.errstate(all="ignore"):
            numbers = [*posterior.spread(), posterior.centres, np.log(posterior.scales)]
        if not posterior.strength > 0 or not all(np.isfinite(array).all() for array in numbers):
            raise ValueError
        return posterior
