"""`ScaledPredictive`: the prediction of a measurement that is normal on another scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from bnscore.core.scales import OWN_UNITS, Scale
from bnscore.core.special import HALF_LOG_2PI
from bnscore.evidence.predictive import Predictive


@dataclass(frozen=True, eq=False, repr=False)
class ScaledPredictive(Predictive):
    """In each component h(t) is normal, and `means` and `scales` are those of h(t).

    A component without spread is a single value, as a heap is, and its mean is that value itself.

    Attributes:
        runs: each h, and the first component that has it.
    """

    runs: tuple[tuple[Scale, int], ...] = ((OWN_UNITS, 0),)

    @classmethod
    def of(cls, modelled: Predictive, scale: Scale) -> Predictive:
        """From the prediction of h(t). If that is sampled, each component is one weighted draw."""
        if scale == OWN_UNITS:
            return modelled
        means = np.where(modelled.scales > 0, modelled.means, scale.values(modelled.means))
        found = cls(modelled.weights, means, modelled.scales, runs=((scale, 0),))
        return found if modelled.standard_error is None else found.as_sampled()

    @classmethod
    def side_by_side(cls, joined: Predictive, parts: Sequence[Predictive]) -> Predictive:
        runs, start = [], 0
        for part in parts:
            own = part.runs if isinstance(part, ScaledPredictive) else cls.runs
            runs += [(scale, start + first) for scale, first in own]
            start += part.means.shape[1]
        error = joined.standard_error
        return cls(
            joined.weights, joined.means, joined.scales, standard_error=error, runs=tuple(runs)
        )

    def _each(self, method: str, *arrays: np.ndarray) -> np.ndarray:
        """That method of each run's scale, on its components. Those are the arrays' last axis."""
        ends = [*(first for _, first in self.runs[1:]), None]
        arrays = (*arrays, np.where(self.scales > 0, self.means, 0), self.scales)
        parts = [
            getattr(scale, method)(*(array[..., first:end] for array in arrays))
            for (scale, first), end in zip(self.runs, ends, strict=True)
        ]
        return np.concatenate(parts, axis=-1)

    def _at_scores(self, z: np.ndarray) -> np.ndarray:
        z = np.broadcast_to(z, np.broadcast_shapes(z.shape, self.means.shape))
        return np.where(self.scales > 0, self._each("at_scores", z), self.means)

    @cached_property
    def _by_moments(self) -> Predictive:
        """Normal components with the same means and standard deviations, in the units of t."""
        means, stds = self._each("moments")
        return Predictive(self.weights, np.where(self.scales > 0, means, self.means), stds)

    @property
    def component_means(self) -> np.ndarray:
        return self._by_moments.means

    def merged(self) -> Predictive:
        return self._by_moments.merged()

    def _by_component(self, t: ArrayLike) -> np.ndarray:
        shape = self._standardise(t)[0].shape
        return np.broadcast_to(np.asarray(t, float)[..., None], shape)

    @np.errstate(over="ignore", divide="ignore", invalid="ignore")
    def density(self, t: ArrayLike) -> np.ndarray:
        """At a heap, its probability."""
        t = self._by_component(t)
        logs = self._each("log_rates", t) - self._each("scores_of", t) ** 2 / 2 - HALF_LOG_2PI
        return self._averaged(np.where(self.scales > 0, np.exp(logs), t == self.means))

    @np.errstate(over="ignore", divide="ignore", invalid="ignore")
    def cdf(self, t: ArrayLike) -> np.ndarray:
        t = self._by_component(t)
        below = scipy.special.ndtr(self._each("scores_of", t))
        return self._averaged(np.where(self.scales > 0, below, t >= self.means))

    def _quantile(self, mass: float) -> np.ndarray:
        """It may be a heap, where the distribution function jumps."""
        quantiles = self._at_scores(np.array(scipy.special.ndtri(mass)))
        low, high = quantiles.min(axis=1), quantiles.max(axis=1)
        is_at_top = self.cdf(np.nextafter(high, -np.inf)) < mass
        found = np.where(self.cdf(low) >= mass, low, np.where(is_at_top, high, np.nan))
        (inside,) = np.nonzero(np.isnan(found))  # a root at a jump would take a thousand steps
        if len(inside):
            found[inside] = self.at(inside).root_among(quantiles[inside], mass)
        return found

    def _drawn(self, components: np.ndarray, noise: np.ndarray) -> np.ndarray:
        inputs = np.arange(len(self.means))
        drawn, stds = self.means[inputs, components], self.scales[inputs, components]
        run_of = np.searchsorted([first for _, first in self.runs], components, "right") - 1
        for run, (scale, _) in enumerate(self.runs):
            is_own = (stds > 0) & (run_of == run)
            drawn[is_own] = scale.at_scores(noise[is_own], drawn[is_own], stds[is_own])
        return np.asarray(drawn)
