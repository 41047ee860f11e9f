"""Three ways to find the α and β that maximise the evidence, and one to do without."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
import scipy

from bnscore.core.choices import Solver
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option
from bnscore.regression.spectrum import Spectrum
from bnscore.regression.weight_posterior import Posterior

GRID_STEP = 0.2  # in ln(α/β); the evidence bends on a scale of 1
GRID_MARGIN = 30.0  # this far beyond the data's own scales, it has reached its limit
FLAT = 1e-10  # nats
MAX_ITERATIONS = 5_000
CONVERGED = 1e-10  # the relative change in α and β


class NoiseFree(BnscoreError):
    """The evidence has no maximum, since Φ fits t exactly with rows to spare."""


@dataclass(frozen=True)
class Solution:
    posterior: Posterior
    maxima: list[tuple[float, float]] = field(default_factory=list)  # (α, β), best first
    trace: list[tuple[float, float]] = field(default_factory=list)
    converged: bool = True


def solve(spectrum: Spectrum, alpha: float | None, beta: float | None, solver: Solver) -> Solution:
    if solver == "integrate" and (alpha or beta):
        raise BnscoreError("The solver 'integrate' sums over both alpha and beta: fix neither.")
    if alpha is not None and beta is not None:
        return Solution(Posterior.at(spectrum, alpha, beta))
    maxima = _Profile(spectrum, alpha, beta).maxima()
    if solver == "integrate":
        return Solution(Posterior.integrated(spectrum), maxima)
    if solver == "global":
        return Solution(Posterior.at(spectrum, *maxima[0]), maxima)
    trace, converged = _iterate(spectrum, alpha, beta, uses_gamma=solver == "fixed-point")
    return Solution(Posterior.at(spectrum, *trace[-1]), maxima, trace, converged)


def check_noisy(spectrum: Spectrum, way_out: str, alpha: float | None = None) -> None:
    fits_exactly = spectrum.unexplained == 0 and spectrum.n_spare > 0
    if fits_exactly or (alpha is None and spectrum.total == 0):
        cause = "is constant" if spectrum.total == 0 else "is fitted exactly"
        raise NoiseFree(
            f"The target {cause}, with rows to spare, so the evidence grows without bound as the "
            f"noise shrinks. {way_out}"
        )


class _Profile:
    """The evidence along u = ln(α/β), with whichever of the two is free at its best."""

    def __init__(self, spectrum: Spectrum, alpha: float | None, beta: float | None) -> None:
        self._spectrum, self._alpha, self._beta = spectrum, alpha, beta
        if beta is None:
            check_noisy(spectrum, f"Fix the noise precision with {option('beta')}.", alpha)

    def maxima(self) -> list[tuple[float, float]]:
        spectrum = self._spectrum
        if not len(spectrum.s):  # α has nothing to act on
            return [(self._alpha or math.inf, self._beta or spectrum.n / spectrum.total)]
        grid = self._grid()
        heights = spectrum.log_evidence(*self._variances(grid))
        found = [self._polish(grid, peak) for peak in _peaks(heights)]
        return sorted(found, key=lambda pair: -spectrum.log_evidence_at(*pair))

    def _grid(self) -> np.ndarray:
        """Values of u round all the scales at which the evidence can turn."""
        spectrum = self._spectrum
        log_s2 = 2 * np.log(spectrum.s)
        log_z2 = 2 * np.log(np.abs(spectrum.z[spectrum.z != 0]))
        noise = [math.log(spectrum.unexplained / spectrum.n)] if spectrum.unexplained else []
        scales = [log_s2.min(), log_s2.max()]
        if spectrum.total:
            log_total = math.log(spectrum.total)
            scales += [log_s2.min() + level - log_total for level in noise]
            if self._beta:
                scales.append(log_s2.min() - math.log(self._beta) - log_total)
            if self._alpha:
                scales += [math.log(self._alpha) + v for v in (*noise, log_total, *log_z2[:1])]
        return np.arange(min(scales) - GRID_MARGIN, max(scales) + GRID_MARGIN, GRID_STEP)

    def _variances(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """1/α and 1/β."""
        ratio, spectrum = np.exp(u), self._spectrum
        if self._alpha:
            noise = ratio / self._alpha
        elif self._beta:
            noise = np.full_like(ratio, 1 / self._beta)
        else:
            left = ratio[..., None] / (ratio[..., None] + spectrum.s**2)
            noise = (spectrum.unexplained + left @ spectrum.z**2) / spectrum.n
        return noise / ratio, noise

    def _precisions(self, u: float) -> tuple[float, float]:
        prior, noise = self._variances(np.array(u))
        return self._alpha or float(1 / prior), self._beta or float(1 / noise)

    def _slope(self, u: float) -> float:
        """Twice the evidence's derivative in u. Its root is sharper than the peak itself."""
        spectrum, (alpha, beta) = self._spectrum, self._precisions(u)
        shares, rest = spectrum.shares(alpha, beta)
        if self._alpha:
            return beta * spectrum.rss(alpha, beta) - spectrum.n_spare - float(rest.sum())
        weights = spectrum.weights(alpha, beta)
        return float(shares.sum() - alpha * weights @ weights)

    def _polish(self, grid: np.ndarray, peak: int) -> tuple[float, float]:
        spectrum = self._spectrum
        if peak == len(grid) - 1 and not self._alpha:
            return math.inf, self._beta or spectrum.n / spectrum.total
        if peak == 0 and not self._beta and not spectrum.n_spare:
            exact = spectrum.z / spectrum.s
            return self._alpha or spectrum.n / float(exact @ exact), math.inf
        low, high = grid[peak] - GRID_STEP, grid[peak] + GRID_STEP
        is_bracketed = self._slope(low) > 0 > self._slope(high)
        return self._precisions(
            scipy.optimize.brentq(self._slope, low, high) if is_bracketed else grid[peak]
        )


def _peaks(heights: np.ndarray) -> list[int]:
    """The local maxima that stand out from rounding. A plateau at an end counts as the end."""
    slack = FLAT + 1e-13 * abs(heights.max())
    peaks, top, bottom, is_rising = [], 0, 0, True
    rises = np.diff(heights) > 0
    turns = [0, *(np.flatnonzero(rises[1:] != rises[:-1]) + 1).tolist(), len(heights) - 1]
    for index in turns:
        if is_rising and heights[index] < heights[top] - slack:
            peaks.append(top)
            is_rising, bottom = False, index
        elif not is_rising and heights[index] > heights[bottom] + slack:
            is_rising, top = True, index
        top = index if heights[index] > heights[top] else top
        bottom = index if heights[index] < heights[bottom] else bottom
    found = set()
    for peak in [*peaks, top] if is_rising else peaks:
        is_level = np.abs(heights - heights[peak]) <= slack
        found.add(
            len(heights) - 1 if is_level[peak:].all() else 0 if is_level[: peak + 1].all() else peak
        )
    return sorted(found, reverse=True)


def _iterate(
    spectrum: Spectrum, fixed_alpha: float | None, fixed_beta: float | None, *, uses_gamma: bool
) -> tuple[list[tuple[float, float]], bool]:
    """α = γ / mᵀm and 1/β = RSS / (N − γ); or, for N ≫ M, α = M / mᵀm and 1/β = RSS / N."""
    s, n = spectrum.s, spectrum.n
    # Start from a weak prior, in the data's own units.
    beta = fixed_beta or (n / spectrum.total if spectrum.total else 1.0)
    alpha = fixed_alpha or (1e-3 * beta * float(s @ s) / len(s) if len(s) else math.inf)
    trace = [(alpha, beta)]
    for _ in range(MAX_ITERATIONS):
        shares, rest = spectrum.shares(alpha, beta)
        size, rss = float((spectrum.weights(alpha, beta) ** 2).sum()), spectrum.rss(alpha, beta)
        used, left = float(spectrum.directions.shape[1]), float(n)
        if uses_gamma:
            used, left = float(shares.sum()), float(spectrum.n_spare + rest.sum())
        alpha = fixed_alpha or (used / size if size and shares.sum() > CONVERGED else math.inf)
        is_exact = not spectrum.n_spare and rest.sum() <= CONVERGED
        beta = fixed_beta or (left / rss if rss and not is_exact else math.inf)
        trace.append((alpha, beta))
        if all(math.isclose(*pair, rel_tol=CONVERGED) for pair in zip(*trace[-2:], strict=True)):
            return trace, True
    return trace, False
