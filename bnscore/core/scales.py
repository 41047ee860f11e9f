"""The scales on which a measurement y may be normal. Each is a rising function h(y)."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

Bounds = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)
N_NODES = 40  # of the quadrature that gives a mean


@dataclass(frozen=True, kw_only=True)
class Scale:
    """This class is y itself, and each subclass has another h between the `ends`.

    Attributes:
        ends: beyond these, h goes on straight, so that no new value is impossible.
        walls: toward one that is finite, h goes on as a logarithm instead, and never passes it.
        limits: a value that is drawn or predicted stays within these.
        rise: how much h rises with y, on average over the rows.
    """

    ends: Bounds = UNBOUNDED
    walls: Bounds = UNBOUNDED
    limits: Bounds = UNBOUNDED
    rise: float = 1.0

    name: ClassVar[str] = "own units"
    n_constants: ClassVar[int] = 0  # that were fitted to the rows
    log_prior: ClassVar[float] = 0.0  # of its odds against the variable's own units
    is_readable: ClassVar[bool] = True  # whether people understand a slope on it

    def _h(self, y: np.ndarray) -> np.ndarray:
        return y

    def _inverse_of_h(self, z: np.ndarray) -> np.ndarray:
        return z

    def _log_slope_of_h(self, y: np.ndarray) -> np.ndarray:
        return np.zeros(np.shape(y))

    def label(self, name: str) -> str:
        """What parameters on this scale speak of."""
        return name

    @property
    def in_words(self) -> str:
        """To follow the name of a form."""
        return "" if self.name == Scale.name else f" on the {self.name} scale"

    def _inside(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(np.clip(y, *self.ends)) if self._tails else y

    @cached_property
    def _tails(self) -> list[tuple[int, float, float, float, float]]:
        """For each finite end: its side, itself, h and its slope there, and its wall's distance."""
        return [
            (side, end, self._h(np.array(end)).item(), self._slope_at(end), end - wall)
            for side, end, wall in zip((-1, 1), self.ends, self.walls, strict=True)
            if math.isfinite(end)
        ]

    def _slope_at(self, end: float) -> float:
        return math.exp(self._log_slope_of_h(np.array(end)).item())

    @np.errstate(divide="ignore")  # at a wall
    def forward(self, y: np.ndarray) -> np.ndarray:
        z = self._h(self._inside(y))
        for side, end, _, slope, room in self._tails:
            beyond = side * np.maximum(side * (y - end), 0)
            if math.isfinite(room):
                beyond = room * np.log1p(np.maximum(beyond / room, -1))
            z = z + slope * beyond
        return np.asarray(z)

    def log_slope(self, y: np.ndarray) -> np.ndarray:
        """ln h′(y), which takes a density to the units of y."""
        logs = self._log_slope_of_h(self._inside(y))
        for side, end, _, _, room in self._tails:
            beyond = side * np.maximum(side * (y - end), 0)
            logs = logs - np.log((1 + beyond / room).clip(np.finfo(float).tiny))
        return logs

    @np.errstate(over="ignore")
    def inverse(self, z: np.ndarray) -> np.ndarray:
        past_ends = 0.0
        for side, _, height, slope, room in self._tails:
            beyond = side * np.maximum(side * (z - height), 0) / slope
            past_ends += room * np.expm1(beyond / room) if math.isfinite(room) else beyond
            z = side * np.minimum(side * z, side * height)
        return np.asarray(self._inverse_of_h(z) + past_ends)

    def values(self, z: np.ndarray) -> np.ndarray:
        """The inverse, within the variable's range."""
        return np.asarray(np.clip(self.inverse(z), *self.limits))

    # The distribution of y, where h(y) is normal with some means and standard deviations

    def scores_of(self, y: np.ndarray, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
        """They are standard normal."""
        return np.asarray((self.forward(y) - means) / stds)

    def log_rates(self, y: np.ndarray, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
        """Of those scores in y."""
        return np.asarray(self.log_slope(y) - np.log(stds))

    def at_scores(self, z: np.ndarray | float, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
        return self.values(means + stds * z)

    def moments(self, means: np.ndarray, stds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of y."""
        if self == OWN_UNITS:
            return means, stds
        nodes, weights = np.polynomial.hermite_e.hermegauss(N_NODES)
        low, median, high = (self.at_scores(z, means, stds) for z in (-1, 0, 1))
        unit = np.where(high > low, high - low, 1.0)  # so that no square overflows
        first, second = np.zeros((2, *unit.shape))
        for node, weight in zip(nodes, weights / weights.sum(), strict=True):
            offsets = (self.at_scores(node, means, stds) - median) / unit
            first += weight * offsets
            second += weight * offsets**2
        return median + unit * first, unit * np.sqrt((second - first**2).clip(0))

    def to_json(self) -> dict[str, Any]:
        """JSON has no infinity, so a bound that is not there is null."""
        entry = asdict(self)
        for key in _BOUNDS:
            entry[key] = [bound if math.isfinite(bound) else None for bound in entry[key]]
        return {"scale": self.name, **entry}


OWN_UNITS = Scale()
_BOUNDS = ("ends", "walls", "limits")


@dataclass(frozen=True)
class Log(Scale):
    shift: float = 0.0

    name = "log"
    log_prior = -math.log(10)

    @np.errstate(divide="ignore")
    def _h(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(np.maximum(y + self.shift, 0)))

    def _inverse_of_h(self, z: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(z) - self.shift)

    def _log_slope_of_h(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(-np.log(np.maximum(y + self.shift, np.finfo(float).tiny)))

    def label(self, name: str) -> str:
        return f"ln({name} + {self.shift:g})" if self.shift else f"ln({name})"

    def moments(self, means: np.ndarray, stds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.ends != UNBOUNDED:
            return super().moments(means, stds)
        of_shifted = np.exp(means + stds**2 / 2)
        return of_shifted - self.shift, of_shifted * np.sqrt(np.expm1(stds**2))


@dataclass(frozen=True)
class Logit(Scale):
    name = "logit"
    log_prior = -math.log(100)
    is_readable = False

    def _h(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(y) - np.log1p(-y))

    def _inverse_of_h(self, z: np.ndarray) -> np.ndarray:
        return np.asarray(1 / (1 + np.exp(-z)))

    def _log_slope_of_h(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(-np.log(y) - np.log1p(-y))

    def label(self, name: str) -> str:
        return f"logit({name})"


@dataclass(frozen=True)
class Asinh(Scale):
    """It is straight within about a `width` of its `centre`, and like a logarithm further out."""

    centre: float
    width: float

    name = "asinh"
    n_constants = 2
    log_prior = -math.log(100)
    is_readable = False

    def _h(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(np.arcsinh((y - self.centre) / self.width))

    def _inverse_of_h(self, z: np.ndarray) -> np.ndarray:
        return np.asarray(self.centre + self.width * np.sinh(z))

    def _log_slope_of_h(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(-np.log(np.hypot(self.width, y - self.centre)))

    def label(self, name: str) -> str:
        sign = "−" if self.centre >= 0 else "+"
        return f"asinh(({name} {sign} {abs(self.centre):.4g}) / {self.width:.4g})"


@dataclass(frozen=True)
class NormalScores(Scale):
    """The broken line that takes some quantiles, the `knots`, to their normal `scores`."""

    knots: tuple[float, ...]
    scores: tuple[float, ...]

    name = "normal scores"
    n_constants = 7  # of its nine knots; a regression has a level and a spread anyway
    log_prior = -math.log(100)
    is_readable = False

    def _h(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(y, self.knots, self.scores))

    def _inverse_of_h(self, z: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(z, self.scores, self.knots))

    def _log_slope_of_h(self, y: np.ndarray) -> np.ndarray:
        log_slopes = np.log(np.diff(self.scores)) - np.log(np.diff(self.knots))
        return np.asarray(log_slopes[np.searchsorted(self.knots[1:-1], y)])

    def label(self, name: str) -> str:
        return f"normal score({name})"


SCALES = {scale.name: scale for scale in (Scale, Log, Logit, Asinh, NormalScores)}


def scale_from_json(entry: Any) -> Scale:
    """What is not sound raises one of the errors that `malformed_means` takes."""
    fields: dict[str, Any] = {}
    for key, value in entry.items():
        if key in _BOUNDS:
            pairs = zip(value, UNBOUNDED, strict=True)
            fields[key] = tuple(none if bound is None else float(bound) for bound, none in pairs)
        elif key != "scale":
            fields[key] = tuple(map(float, value)) if isinstance(value, list) else float(value)
    scale: Scale = SCALES[entry["scale"]](**fields)
    with np.errstate(all="ignore"):
        points = scale.inverse(np.array([-1.0, 0.0, 1.0]))
        is_finite = np.isfinite([points, scale.log_slope(points)]).all()
    is_rising = (np.diff(points) >= 0).all() and 0 < scale.rise < math.inf
    if not (is_finite and is_rising and scale.limits[0] < scale.limits[1]):
        raise ValueError
    return scale
