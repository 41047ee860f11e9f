"""Finds the α and β that maximise a regression's evidence, or integrates over them.

The global solver scans the profile of the evidence along ln(α/β), which may have several maxima.
The two iterative solvers re-estimate α and β in turn, and reach a local one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
import scipy

from bnscore.core.choices import Solver
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option
from bnscore.regression.spectrum import Spectrum
from bnscore.regression.weight_posterior import WeightPosterior

GRID_STEP = 0.2  # in ln(α/β); the evidence bends on a scale of 1
GRID_MARGIN = 30.0  # this far beyond the data's own scales, it has reached its limit
FLAT = 1e-10  # a difference in log evidence below this is rounding error
MAX_ITERATIONS = 5_000
CONVERGED = 1e-10  # the relative change in α and β


class NoiseFree(BnscoreError):
    """The evidence has no maximum, since Φ fits t exactly with rows to spare."""


@dataclass(frozen=True)
class Solution:
    """What a solver found: the posterior, the evidence's maxima, and any path of iterations."""

    posterior: WeightPosterior
    maxima: list[tuple[float, float]] = field(default_factory=list)  # (α, β), best first
    trace: list[tuple[float, float]] = field(default_factory=list)
    converged: bool = True


def solve(spectrum: Spectrum, alpha: float | None, beta: float | None, solver: Solver) -> Solution:
    """Run the solver. `alpha` and `beta` are fixed values, or None where they are free."""
    if solver == "integrate" and (alpha or beta):
        raise BnscoreError("The solver 'integrate' sums over both alpha and beta: fix neither.")
    if alpha is not None and beta is not None:
        return Solution(WeightPosterior.at(spectrum, alpha, beta))
    maxima = _Profile(spectrum, alpha, beta).maxima()
    if solver == "integrate":
        return Solution(WeightPosterior.integrated(spectrum), maxima)
    if solver == "global":
        return Solution(WeightPosterior.at(spectrum, *maxima[0]), maxima)
    trace, converged = _iterate(spectrum, alpha, beta, uses_gamma=solver == "fixed-point")
    return Solution(WeightPosterior.at(spectrum, *trace[-1]), maxima, trace, converged)


def check_noisy(spectrum: Spectrum, way_out: str, alpha: float | None = None) -> None:
    """Raise `NoiseFree` if the evidence grows without bound in β."""
    fits_exactly = spectrum.unexplained == 0 and spectrum.n_spare > 0
    if fits_exactly or (alpha is None and spectrum.total == 0):
        cause = "is constant" if spectrum.total == 0 else "is fitted exactly"
        raise NoiseFree(
            f"The target {cause}, with rows to spare, so the evidence grows without bound as the "
            f"noise shrinks. {way_out}"
        )


class _Profile:
    """The evidence along u = ln(α/β). If both are free, their common scale is at its best."""

    def __init__(self, spectrum: Spectrum, alpha: float | None, beta: float | None) -> None:
        self._spectrum = spectrum
        self._fixed_alpha = alpha
        self._fixed_beta = beta
        if beta is None:
            check_noisy(spectrum, f"Fix the noise precision with {option('beta')}.", alpha)

    def maxima(self) -> list[tuple[float, float]]:
        """(α, β) at each local maximum, the highest first."""
        spectrum = self._spectrum
        if not len(spectrum.s):  # α has nothing to act on
            return [(self._fixed_alpha or math.inf, self._beta_without_weights())]
        grid = self._grid()
        heights = spectrum.log_evidence(*self._variances(grid))
        maxima = [self._refine(grid, peak) for peak in _peaks(heights)]
        return sorted(maxima, key=lambda pair: -spectrum.log_evidence_at(*pair))

    def _beta_without_weights(self) -> float:
        return self._fixed_beta or self._spectrum.n / self._spectrum.total

    def _grid(self) -> np.ndarray:
        """Values of u that span all the scales at which the evidence can have a maximum."""
        spectrum = self._spectrum
        log_s2 = 2 * np.log(spectrum.s)
        log_z2 = 2 * np.log(np.abs(spectrum.z[spectrum.z != 0]))
        log_noise = [math.log(spectrum.unexplained / spectrum.n)] if spectrum.unexplained else []
        scales = [log_s2.min(), log_s2.max()]
        if spectrum.total:
            log_total = math.log(spectrum.total)
            scales += [log_s2.min() + level - log_total for level in log_noise]
            if self._fixed_beta:
                scales.append(log_s2.min() - math.log(self._fixed_beta) - log_total)
            if self._fixed_alpha:
                log_variances = (*log_noise, log_total, *log_z2[:1])
                scales += [math.log(self._fixed_alpha) + level for level in log_variances]
        return np.arange(min(scales) - GRID_MARGIN, max(scales) + GRID_MARGIN, GRID_STEP)

    def _variances(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """1/α and 1/β at each u."""
        spectrum = self._spectrum
        ratio = np.exp(u)
        if self._fixed_alpha:
            noise = ratio / self._fixed_alpha
        elif self._fixed_beta:
            noise = np.full_like(ratio, 1 / self._fixed_beta)
        else:
            # With r = α/β, the best 1/β is (|t − Uz|² + Σ_i z_i² r / (r + s_i²)) / N.
            prior_shares = ratio[..., None] / (ratio[..., None] + spectrum.s**2)
            noise = (spectrum.unexplained + prior_shares @ spectrum.z**2) / spectrum.n
        return noise / ratio, noise

    def _precisions(self, u: float) -> tuple[float, float]:
        prior, noise = self._variances(np.array(u))
        return self._fixed_alpha or float(1 / prior), self._fixed_beta or float(1 / noise)

    def _slope(self, u: float) -> float:
        """Twice the log evidence's derivative in u: γ − α mᵀm, or at fixed α, β RSS − (N − γ).

        Its root can be located more precisely than the peak itself.
        """
        spectrum = self._spectrum
        alpha, beta = self._precisions(u)
        data_shares, prior_shares = spectrum.shares(alpha, beta)
        if self._fixed_alpha:
            return beta * spectrum.rss(alpha, beta) - spectrum.n_spare - float(prior_shares.sum())
        weights = spectrum.weights(alpha, beta)
        return float(data_shares.sum() - alpha * weights @ weights)

    def _refine(self, grid: np.ndarray, peak: int) -> tuple[float, float]:
        """(α, β) at the maximum near a grid point. The grid's ends stand for α = ∞ and β = ∞."""
        spectrum = self._spectrum
        if peak == len(grid) - 1 and not self._fixed_alpha:
            return math.inf, self._beta_without_weights()
        if peak == 0 and not self._fixed_beta and not spectrum.n_spare:
            exact_weights = spectrum.z / spectrum.s
            return self._fixed_alpha or spectrum.n / float(exact_weights @ exact_weights), math.inf
        low = grid[peak] - GRID_STEP
        high = grid[peak] + GRID_STEP
        if self._slope(low) > 0 > self._slope(high):
            return self._precisions(scipy.optimize.brentq(self._slope, low, high))
        return self._precisions(grid[peak])


def _peaks(heights: np.ndarray) -> list[int]:
    """The indices of the local maxima, last first. A plateau at an end counts as the end."""
    tolerance = FLAT + 1e-13 * abs(heights.max())
    peaks = set()
    for peak in _prominent_peaks(heights, tolerance):
        is_level = np.abs(heights - heights[peak]) <= tolerance
        if is_level[peak:].all():
            peaks.add(len(heights) - 1)
        elif is_level[: peak + 1].all():
            peaks.add(0)
        else:
            peaks.add(peak)
    return sorted(peaks, reverse=True)


def _prominent_peaks(heights: np.ndarray, tolerance: float) -> list[int]:
    """The local maxima that are separated by valleys deeper than the `tolerance`."""
    rises = np.diff(heights) > 0
    turning_points = (np.flatnonzero(rises[1:] != rises[:-1]) + 1).tolist()
    peaks = []
    is_rising = True
    top = 0  # the highest point since the last valley
    bottom = 0  # the lowest point since the last peak
    for index in [0, *turning_points, len(heights) - 1]:
        if is_rising and heights[index] < heights[top] - tolerance:
            peaks.append(top)
            is_rising = False
            bottom = index
        elif not is_rising and heights[index] > heights[bottom] + tolerance:
            is_rising = True
            top = index
        if heights[index] > heights[top]:
            top = index
        if heights[index] < heights[bottom]:
            bottom = index
    if is_rising:
        peaks.append(top)
    return peaks


def _iterate(
    spectrum: Spectrum, fixed_alpha: float | None, fixed_beta: float | None, *, uses_gamma: bool
) -> tuple[list[tuple[float, float]], bool]:
    """Re-estimate α and β until they settle. Return their path, and whether it converged."""
    s = spectrum.s
    # Start from a weak prior, in the data's own units.
    beta = fixed_beta or (spectrum.n / spectrum.total if spectrum.total else 1.0)
    alpha = fixed_alpha or (1e-3 * beta * float(s @ s) / len(s) if len(s) else math.inf)
    trace = [(alpha, beta)]
    for _ in range(MAX_ITERATIONS):
        new_alpha, new_beta = _reestimate(spectrum, alpha, beta, uses_gamma=uses_gamma)
        alpha = fixed_alpha or new_alpha
        beta = fixed_beta or new_beta
        trace.append((alpha, beta))
        changes = zip(trace[-2], trace[-1], strict=True)
        if all(math.isclose(old, new, rel_tol=CONVERGED) for old, new in changes):
            return trace, True
    return trace, False


def _reestimate(
    spectrum: Spectrum, alpha: float, beta: float, *, uses_gamma: bool
) -> tuple[float, float]:
    """α = γ / mᵀm and 1/β = RSS / (N − γ); or, for N ≫ M, α = M / mᵀm and 1/β = RSS / N."""
    data_shares, prior_shares = spectrum.shares(alpha, beta)
    squared_norm = float((spectrum.weights(alpha, beta) ** 2).sum())
    rss = spectrum.rss(alpha, beta)
    if uses_gamma:
        model_freedom = float(data_shares.sum())
        residual_freedom = float(spectrum.n_spare + prior_shares.sum())
    else:
        model_freedom = float(spectrum.directions.shape[1])
        residual_freedom = float(spectrum.n)
    has_signal = squared_norm and data_shares.sum() > CONVERGED
    is_exact = not spectrum.n_spare and prior_shares.sum() <= CONVERGED
    new_alpha = model_freedom / squared_norm if has_signal else math.inf
    new_beta = residual_freedom / rss if rss and not is_exact else math.inf
    return new_alpha, new_beta
