"""`Predictive`: a mixture of normal or Student's t distributions at each of several inputs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from bnscore.core.arguments import check_fraction, check_integer
from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import counted

_LEAST_SCALE = np.finfo(float).tiny  # an exact fit has no spread at its own points


@dataclass(frozen=True, eq=False, repr=False)
class Predictive(Displayed):
    """The distribution of t at each input: a normal, a Student's t, or a mixture of them.

    Attributes:
        standard_error: the Monte Carlo error of each `mean`; None unless the answer is sampled.
    """

    weights: np.ndarray  # components, or inputs × components
    means: np.ndarray  # inputs × components
    scales: np.ndarray  # inputs × components
    freedom: float = math.inf  # the degrees of freedom of every component; ∞ for a normal
    standard_error: np.ndarray | None = None

    ERROR_NOTE: ClassVar[str] = (
        "The answer is sampled. The Monte Carlo error is the noise of our own draws in the mean."
    )

    @classmethod
    def normal(cls, means: np.ndarray, stds: np.ndarray | float) -> Predictive:
        """A single component at each input."""
        return cls(np.ones(1), means[:, None], np.broadcast_to(stds, means.shape)[:, None])

    @classmethod
    def mixture(cls, parts: Sequence[tuple[float, Predictive]]) -> Predictive:
        """The mixture of distributions at the same inputs, each given with its weight."""
        part_weights = [weight * part.weights for weight, part in parts]
        input_shape = np.broadcast_shapes(*(w.shape[:-1] for w in part_weights))
        weights = np.hstack([np.broadcast_to(w, (*input_shape, w.shape[-1])) for w in part_weights])
        weights /= weights.sum(axis=-1, keepdims=True)
        means = np.hstack([part.means for _, part in parts])
        scales = np.hstack([part.scales for _, part in parts])
        error = _mean_error([(weight, part.standard_error) for weight, part in parts])
        first = parts[0][1]
        joined = replace(first, weights=weights, means=means, scales=scales, standard_error=error)
        plain = [part for _, part in parts]
        special = next((part for part in plain if type(part) is not Predictive), first)
        return special.side_by_side(joined, plain)

    @classmethod
    def side_by_side(cls, joined: Predictive, parts: Sequence[Predictive]) -> Predictive:
        """A mixture, whose components are those of the parts in turn."""
        return joined

    def as_sampled(self, n_draws: int | None = None) -> Self:
        """With the error of its mean, by the delta method: Σ w² (a draw's mean − the mean)².

        Each weighted draw is one component, or if there are `n_draws`, a run of them.
        """
        means = self.component_means
        offsets = means - means[:, :1]  # so that equal values have no error, even by rounding
        deviations = self.weights * (offsets - self._averaged(offsets)[:, None])
        by_draw = deviations.reshape(len(means), n_draws or means.shape[1], -1).sum(axis=2)
        return replace(self, standard_error=np.hypot.reduce(by_draw, axis=1, initial=0))

    def at(self, inputs: np.ndarray | list[int]) -> Self:
        """The distributions at the inputs with these indices."""
        weights = np.broadcast_to(self.weights, self.means.shape)[inputs]
        error = None if self.standard_error is None else self.standard_error[inputs]
        means = self.means[inputs]
        scales = self.scales[inputs]
        return replace(self, weights=weights, means=means, scales=scales, standard_error=error)

    def merged(self) -> Predictive:
        """A single component with the mixture's mean μ and variance.

        Its squared scale is Σₖ wₖ (sₖ² + (μₖ − μ)² / v), where v is `t_variance`.
        """
        # From the heaviest component, so that the rounding of a large μ does not pass for spread.
        heaviest = np.broadcast_to(self.weights, self.means.shape).argmax(axis=1, keepdims=True)
        offsets = self.means - np.take_along_axis(self.means, heaviest, axis=1)
        offsets = (offsets - self._averaged(offsets)[:, None]) / math.sqrt(t_variance(self.freedom))
        # `hypot` takes no square, which would overflow or vanish in extreme units.
        scales = np.hypot.reduce(np.sqrt(self.weights) * np.hypot(self.scales, offsets), axis=1)
        return Predictive(np.ones(1), self.mean[:, None], scales[:, None], self.freedom)

    @property
    def component_means(self) -> np.ndarray:
        return self.means

    @property
    def mean(self) -> np.ndarray:
        return self._averaged(self.component_means)

    @property
    def std(self) -> np.ndarray:
        return np.asarray(self.merged().scales[:, 0] * math.sqrt(t_variance(self.freedom)))

    def density(self, t: ArrayLike) -> np.ndarray:
        """p(t) at each input. `t` broadcasts against the inputs, which are its last axis."""
        z, scales = self._standardise(t)
        with np.errstate(over="ignore"):
            return self._averaged(scipy.stats.t.pdf(z, self.freedom) / scales)

    def cdf(self, t: ArrayLike) -> np.ndarray:
        """The probability of a value up to `t`, which broadcasts as for `density`."""
        return self._averaged(scipy.special.stdtr(self.freedom, self._standardise(t)[0]))

    def _averaged(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((values * self.weights).sum(axis=-1))

    def _standardise(self, t: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        scales = np.maximum(self.scales, _LEAST_SCALE)
        try:
            with np.errstate(over="ignore"):
                return (np.asarray(t, float)[..., None] - self.means) / scales, scales
        except ValueError:
            raise BnscoreError(
                f"t must be a number, or an array whose last axis fits the {len(scales)} inputs."
            ) from None

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of the central interval that holds `level` of the mass."""
        tail = (1 - check_fraction("level", level)) / 2
        if not 0 < tail < 0.5:
            raise BnscoreError(f"level must lie strictly between 0 and 1, not {level}.")
        return self._quantile(tail), self._quantile(1 - tail)

    def _quantile(self, mass: float) -> np.ndarray:
        quantiles = self.means + self.scales * scipy.special.stdtrit(self.freedom, mass)
        return self.root_among(quantiles, mass)

    def root_among(self, quantiles: np.ndarray, mass: float) -> np.ndarray:
        """Solve cdf(t) = mass. The root lies between the components' own quantiles."""
        low = quantiles.min(axis=1)
        high = quantiles.max(axis=1)
        span = high - low
        if not span.any():
            return np.asarray(low)
        from scipy.optimize.elementwise import find_root

        def excess(t: np.ndarray, inputs: np.ndarray) -> np.ndarray:
            return np.asarray(self.at(inputs).cdf(t) - mass)

        # The tolerance is relative to the root: the span may be that of a far, weightless part.
        root = find_root(excess, (low - span, high + span), args=(np.arange(len(low)),))
        return np.asarray(np.where(root.success, root.x, low + span / 2), float)

    def sample(self, n: int, *, seed: int | None = None) -> np.ndarray:
        """An array of `n` rows of draws, with an independent column for each input."""
        random = random_from(seed)
        shape = (check_integer("n", n), len(self.means))
        components = self._choose_components(random.random(shape))
        if math.isinf(self.freedom):
            noise = random.normal(size=shape)
        else:
            noise = random.standard_t(self.freedom, shape)
        return self._drawn(components, noise)

    def _drawn(self, components: np.ndarray, noise: np.ndarray) -> np.ndarray:
        inputs = np.arange(len(self.means))
        return np.asarray(self.means[inputs, components] + self.scales[inputs, components] * noise)

    def _choose_components(self, uniforms: np.ndarray) -> np.ndarray:
        """For each uniform draw, the number of cumulative weights that it reaches."""
        cumulative = self.weights.cumsum(axis=-1)
        components = np.zeros(uniforms.shape, int)
        for k in range(cumulative.shape[-1] - 1):
            components += np.where(uniforms >= cumulative[..., k], 1, 0)
        return components

    def table(self, level: float = 0.95) -> pd.DataFrame:
        lower, upper = self.interval(level)
        table = pd.DataFrame({"mean": self.mean, "std": self.std, "lower": lower, "upper": upper})
        if self.standard_error is not None:
            table["standard_error"] = self.standard_error
        return table

    def summary(self) -> Summary:
        headings = ["mean", "std", "2.5%", "97.5%"]
        columns = [self.mean, self.std, *self.interval()]
        title = f"Predictions at {counted(len(self.means), 'input')}"
        notes = []
        if self.standard_error is not None:
            headings.append("Monte Carlo error")
            columns.append(self.standard_error)
            title = f"Sampled {title.lower()}"
            notes.append(self.ERROR_NOTE)
        grid = TextTable.of("", headings, zip(*columns, strict=True))
        return Summary(title, tables=[grid], notes=notes)


class CountPredictive(Predictive):
    """That of a count. Each component is one whole number, and `density` is a probability."""

    def density(self, t: ArrayLike) -> np.ndarray:
        return self._averaged(self._standardise(t)[0] == 0)

    def cdf(self, t: ArrayLike) -> np.ndarray:
        return self._averaged(self._standardise(t)[0] >= 0)

    def _quantile(self, mass: float) -> np.ndarray:
        weights = np.broadcast_to(self.weights, self.means.shape)
        quantiles = np.quantile(self.means, mass, axis=1, weights=weights, method="inverted_cdf")
        return np.asarray(quantiles)


def _mean_error(parts: Sequence[tuple[float, ArrayLike | None]]) -> np.ndarray | None:
    """That of a weighted mean, at most: the parts may share their random numbers."""
    errors = [weight * np.asarray(error) for weight, error in parts if error is not None]
    return np.sum(errors, axis=0) / sum(weight for weight, _ in parts) if errors else None


def t_variance(freedom: float) -> float:
    """The variance of Student's t with a scale of 1."""
    return 1 + 2 / (freedom - 2) if freedom > 2 else math.inf


def weighted_mean(parts: Sequence[tuple[float, Any]]) -> Any:
    """Average models' answers: a mixture of `Predictive`s, or a sum of tables of probabilities."""
    if isinstance(parts[0][1], Predictive):
        return Predictive.mixture(parts)
    total, *others = (weight * part for weight, part in parts)
    for other in others:
        total = total.add(other, fill_value=0)
    errors = [(w, getattr(part, "attrs", {}).get("standard_error")) for w, part in parts]
    if (
        len({np.shape(part) for _, part in parts}) == 1
        and (error := _mean_error(errors)) is not None
    ):
        total.attrs = {"standard_error": error.tolist()}
    return total


def random_from(seed: int | None) -> np.random.Generator:
    """The generator for draws that a user asks for. Without a seed, they differ each time."""
    return np.random.default_rng(None if seed is None else check_integer("seed", seed))
