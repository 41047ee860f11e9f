"""What a column's values alone say of its shape: its heaps, its scales, and whether it is codes."""

from __future__ import annotations

import math
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bnscore.core.scales import OWN_UNITS, Asinh, Log, Logit, NormalScores, Scale
from bnscore.data.variable import Heaps, Kind, Variable

MIN_HEAP_SHARE = 0.05
MIN_HEAP_ROWS = 10
HEAP_HEIGHT = 3  # times the rows in one rounding step beside it
MIN_SPREAD_VALUES = 8  # fewer have no shape, beside a heap or on a scale
MAX_CODES = 100
MIN_ROWS_PER_CODE = 4

MIN_EXCESS = 0.3  # of kurtosis
N_KNOTS = 9
MAX_POINTS = 300  # that stand for a column while asinh is fitted to it
LEAST_WIDTH = 0.02  # of asinh, as a share of the middle of the data
FAR = 1e100  # times that middle; no square may overflow
FURTHEST_SHARE = 0.005
REACH = 1.0  # times a column's range; no draw goes further beyond it, except in a series
WILD_GAP = 3  # times the middle of the data
ROOM_TO_BOUND = 0.1  # of the way from 0, 1 or a heap to the nearest value; no draw comes closer


class Shape(NamedTuple):
    """The forms that a variable may take, beside a line.

    Attributes:
        scales: those that a family may take. The first is the best for the variable alone.
        codes: its cells, if they are whole numbers that repeat, and so may be no amounts.
        has_heavy_tails: whether it has far values that no logarithm or logit accounts for. Its
            noise may then have them too.
    """

    scales: tuple[Scale, ...] = (OWN_UNITS,)
    codes: tuple[float, ...] = ()
    has_heavy_tails: bool = False

    def scale_named(self, name: str) -> Scale:
        """Or else the best: other rows may not allow a scale that a graph remembers."""
        return next((scale for scale in self.scales if scale.name == name), self.scales[0])


class Margin(NamedTuple):
    """The different values of a column, rising, and the weight of each."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, column: np.ndarray, weights: np.ndarray) -> Margin:
        is_shown = ~np.isnan(column)
        values, places = np.unique(column[is_shown], return_inverse=True)
        return cls(values, np.bincount(places, weights[is_shown], len(values)))

    def only(self, is_kept: np.ndarray) -> Margin:
        return Margin(self.values[is_kept], self.counts[is_kept])

    def places_of(self, shares: np.ndarray | list[float]) -> np.ndarray:
        reached = self.counts.cumsum()
        return np.asarray(reached.searchsorted(np.asarray(shares) * reached[-1] * (1 - 1e-12)))

    @property
    def middle(self) -> np.ndarray:
        """The ends of nine tenths of the rows, or of all where those are alike."""
        ends = self.values[self.places_of([0.05, 0.95])]
        return np.asarray(ends if ends[0] < ends[1] else self.values[[0, -1]])

    @property
    def rounding_step(self) -> float:
        return float(np.diff(self.values).min())


def heaps_of(margin: Margin) -> Heaps | None:
    values, counts = margin
    if len(values) < MIN_SPREAD_VALUES + 2:
        return None

    def is_heap(end: int, nearest: slice) -> bool:
        n_steps = np.abs(values[nearest] - values[end]).max() / margin.rounding_step
        of_rest = max(counts[nearest].sum() / n_steps, counts[nearest].max() / 2)
        return bool(counts[end] >= max(least_count, HEAP_HEIGHT * of_rest))

    least_count = max(MIN_HEAP_SHARE * counts.sum(), MIN_HEAP_ROWS)
    least = values[0].item() if is_heap(0, slice(1, 4)) else -math.inf
    heaps = Heaps(least, values[-1].item() if is_heap(-1, slice(-4, -1)) else math.inf)
    return None if heaps == Heaps() else heaps


def shape_of(
    variable: Variable, column: np.ndarray, weights: np.ndarray, *, may_drift: bool = False
) -> Shape:
    if variable.kind is Kind.ORDERED:
        are_whole = all(state.removeprefix("-").isdigit() for state in variable.states)
        r = len(variable.states)
        return Shape(codes=tuple(range(r)) if are_whole and r > 2 else ())
    if variable.is_discrete or variable.is_logged or variable.follow_up:
        return Shape()
    margin = Margin.of(column, weights)
    most_codes = min(MAX_CODES, margin.counts.sum() / MIN_ROWS_PER_CODE)
    are_codes = 2 < len(margin.values) <= most_codes and not (margin.values % 1).any()
    codes = tuple(margin.values.tolist()) if are_codes else ()
    if variable.kind is Kind.COUNT:
        return Shape(codes=codes)
    scales = _scales_of(margin, variable.heaps, math.inf if may_drift else REACH)
    is_explained = variable.heaps or isinstance(scales[0], Log | Logit)
    return Shape(scales, codes, not is_explained and _has_heavy_tails(margin))


def _has_heavy_tails(margin: Margin) -> bool:
    """Whether its kurtosis is clearly above a normal's."""
    if len(margin.values) < MIN_SPREAD_VALUES:
        return False
    shares = margin.counts / margin.counts.sum()
    deviations = (margin.values - margin.values @ shares) / np.ptp(margin.values)
    squares = deviations**2
    kurtosis = squares**2 @ shares / (squares @ shares) ** 2
    return bool(kurtosis > 3 + max(MIN_EXCESS, 3 * math.sqrt(24 / margin.counts.sum())))


def log_prior_of(scale: Scale, n_samples: float) -> float:
    """That of the scale itself, less BIC's price for its fitted constants."""
    return scale.log_prior - scale.n_constants * math.log(max(1, n_samples)) / 2


def _scales_of(margin: Margin, heaps: Heaps | None, reach: float) -> tuple[Scale, ...]:
    """One that is fitted, and yet does no better than the own units, is all but the same."""
    if heaps:
        margin = margin.only(heaps.is_in_rest(margin.values))
    if not len(margin.values):
        return (OWN_UNITS,)
    own = _within_range(OWN_UNITS, margin, heaps, reach) if heaps else OWN_UNITS
    if len(margin.values) < MIN_SPREAD_VALUES:
        return (own,)
    evidences = {own: _evidence(own, margin)}
    for plain in _candidates(margin):
        scale = _within_range(plain, margin, heaps, reach)
        evidence = _evidence(scale, margin)
        if evidence > (evidences[own] if scale.n_constants else -math.inf):
            evidences[scale] = evidence
    return tuple(sorted(evidences, key=lambda scale: -evidences[scale]))


def _candidates(margin: Margin) -> list[Scale]:
    least, next_least, greatest = margin.values[[0, 1, -1]].tolist()
    scales: list[Scale] = [_asinh_of(margin), _normal_scores_of(margin)]
    if least >= 0:
        scales.append(Log(0.0 if least else next_least, ends=(least, math.inf)))
    if least > 0 and greatest < 1:
        scales.append(Logit(ends=(least, greatest)))
    return scales


def _within_range(scale: Scale, margin: Margin, heaps: Heaps | None, reach: float) -> Scale:
    """The rest never reaches a heap, what was positive stays so, and so does a proportion."""
    extremes = margin.values[[0, -1]].tolist()
    least, greatest = (_tame(margin) if isinstance(scale, NormalScores) else margin).values[[0, -1]]
    ends, limits = list(scale.ends), list(natural_range(least.item(), greatest.item(), reach))
    for side, wall in enumerate(heaps or ()):
        if math.isfinite(wall):
            ends[side] = extremes[side]
            limits[side] = wall + ROOM_TO_BOUND * (extremes[side] - wall)
    walls = heaps or Heaps()
    return replace(
        scale,
        ends=(ends[0], ends[1]),
        walls=(walls.least, walls.greatest),
        limits=(limits[0], limits[1]),
        rise=1.0 if scale.is_readable else _mean_rise(scale, margin),
    )


def _tame(margin: Margin) -> Margin:
    """Without a few values that a wide gap parts from all the others, as typing errors."""
    first, last = _places_of_furthest(margin)
    is_wide = np.diff(margin.values) > WILD_GAP * np.ptp(margin.middle)
    stretches = np.append(0, is_wide.cumsum())
    is_kept = (stretches >= stretches[first]) & (stretches <= stretches[last])
    return margin.only(is_kept) if is_kept.sum() >= MIN_SPREAD_VALUES else margin


def _places_of_furthest(margin: Margin) -> np.ndarray:
    tail = min(0.5, max(FURTHEST_SHARE, 1.5 / margin.counts.sum()))
    return margin.places_of([tail, 1 - tail])


def _mean_rise(scale: Scale, margin: Margin) -> float:
    """If h(y) is normal, the slope of y on it is the mean slope of the inverse (Stein, 1981).

    The furthest values are drawn in first, so that no typing error sways it.
    """
    shares = margin.counts / margin.counts.sum()
    ends = margin.values[_places_of_furthest(margin)]
    y = margin.values.clip(*ends) if ends[0] < ends[1] else margin.values
    z = scale.forward(y)
    z -= z @ shares
    return float(z**2 @ shares / (z * (y - y @ shares) @ shares))


def natural_range(least: float, greatest: float, reach: float = REACH) -> tuple[float, float]:
    """The values that a column with these extremes can be taken to allow."""
    room = reach * (greatest - least) if least < greatest else math.inf
    low, high = least - room, greatest + room
    if least < 0:
        return low, min(high, ROOM_TO_BOUND * greatest) if greatest <= 0 else high
    if 0.5 < greatest <= 1:  # a proportion
        high = min(high, 1 - ROOM_TO_BOUND * (1 - greatest))
    return max(low, ROOM_TO_BOUND * least), high


def _evidence(scale: Scale, margin: Margin) -> float:
    """That of the variable alone, as BIC has it, and up to what all scales share."""
    values, counts = margin
    fit = _highest_likelihood(scale.forward(values), scale.log_slope(values), counts)
    return float(fit) + log_prior_of(scale, counts.sum())


def _highest_likelihood(z: np.ndarray, log_slopes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of a normal z, in the units of y. The last axis is that of the values."""
    shares = counts / counts.sum()
    deviations = z - (z @ shares)[..., None]
    reach = np.abs(deviations).max(axis=-1).clip(np.finfo(float).tiny)  # no square may overflow
    variances = ((deviations / reach[..., None]) ** 2 @ shares).clip(np.finfo(float).tiny)
    return np.asarray(log_slopes @ counts - counts.sum() * (np.log(variances) / 2 + np.log(reach)))


def _asinh_of(margin: Margin) -> Asinh:
    """By maximum likelihood, on ever finer grids, in units of the middle of the data."""
    low, high = margin.middle.tolist()
    y, counts = _thinned(margin)
    y = ((y - low) / (high - low)).clip(-FAR, FAR)
    least_log_width = math.log(max(LEAST_WIDTH, margin.rounding_step / (high - low)))
    centre, log_width, reach = 0.5, -1.5, 1.0
    steps = np.linspace(-1, 1, 7)
    for _ in range(5):
        centres = (centre + reach * steps).repeat(len(steps))[:, None]
        log_widths = np.tile(log_width + 2.5 * reach * steps, len(steps)).clip(least_log_width)
        u = (y - centres) * np.exp(-log_widths)[:, None]
        cosh = np.sqrt(1 + u * u)  # NumPy's own hyperbolic functions take three times as long
        z = np.copysign(np.log(np.abs(u) + cosh), u)
        log_slopes = -log_widths[:, None] - np.log(cosh)
        best = _highest_likelihood(z, log_slopes, counts).round(6).argmax()
        centre, log_width, reach = centres[best].item(), log_widths[best].item(), reach / 2.5
    return Asinh(low + centre * (high - low), math.exp(log_width) * (high - low))


def _thinned(margin: Margin) -> Margin:
    """Neighbours are merged, and least so in the tails, where single rows decide."""
    if len(margin.values) <= MAX_POINTS:
        return margin
    values, counts = margin
    shares = (counts.cumsum() - counts / 2) / counts.sum()
    logits = np.log(shares) - np.log1p(-shares)
    groups = np.unique(np.round(logits * MAX_POINTS / np.ptp(logits)), return_inverse=True)[1]
    merged = np.bincount(groups, counts)
    return Margin(np.bincount(groups, values * (counts / merged[groups])), merged)


def _normal_scores_of(margin: Margin) -> NormalScores:
    """The knots run from the least value to the greatest, and lie between two neighbours.

    So rows that share a value share a stretch that is at least one rounding step wide. Wild
    values have only the outermost stretches, so that they bend the scale for no other row.
    """
    tame = _tame(margin)
    values, counts = tame
    normal, m = NormalDist(), max(counts.sum(), len(counts))
    top = normal.inv_cdf(1 - min(0.05, 0.5 / m))
    shares = [normal.cdf(score) for score in np.linspace(-top, top, N_KNOTS)[1:-1]]
    below = np.unique(tame.places_of(shares).clip(None, len(values) - 2))
    reached = counts.cumsum()[below] / counts.sum()
    half_step = margin.rounding_step / 2
    knots = np.array(
        [
            values[0] - half_step,
            *(values[below] / 2 + values[below + 1] / 2),
            values[-1] + half_step,
        ]
    )
    scores = np.array([-top, *map(normal.inv_cdf, reached.clip(0.6 / m, 1 - 0.6 / m)), top])
    is_new = np.append(True, (np.diff(knots) > 0) & (np.diff(scores) > 0))
    knots, scores = knots[is_new], scores[is_new]
    # A hard edge of the data has a steep last stretch, which would make any new value wild.
    slopes = np.minimum(np.diff(scores) / np.diff(knots), np.ptp(scores) / np.ptp(knots))
    low, high = knots[0] - 1 / slopes[0], knots[-1] + 1 / slopes[-1]
    least, greatest = margin.values[[0, -1]]
    knots = np.array([min(low, least), *knots, max(high, greatest)])
    scores = np.array([scores[0] - 1, *scores, scores[-1] + 1])
    return NormalScores(tuple(knots.tolist()), tuple(scores.tolist()), ends=(knots[0], knots[-1]))
