"""A fitted regression: its evidence, its posterior, and its predictions."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bnscore.core.display import Summary, TextTable
from bnscore.core.phrases import counted, plain_number
from bnscore.evidence.predictive import Predictive
from bnscore.evidence.scored_model import Comparability, Evidence
from bnscore.regression.design import Design
from bnscore.regression.inputs import InputsLike
from bnscore.regression.solvers import Solution
from bnscore.regression.spectrum import LOG_2PI
from bnscore.regression.weight_posterior import WeightPosterior

# An interval below this fraction of its proper width gets a caveat: 95% then covers about 92%.


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFit(Evidence):
    """The fit of t = Φw + noise of precision β, under the prior w ~ N(0, I/α)."""

    design: Design
    _solution: Solution
    _settings: Mapping[str, object]

    @property
    def _posterior(self) -> WeightPosterior:
        return self._solution.posterior

    @property
    def alpha(self) -> float:
        """The precision of the prior on the weights; ∞ if the inputs explain nothing.

        Where α and β are summed out, these are their values at the median of their ratio.
        """
        return self._posterior.typical[0]

    @property
    def beta(self) -> float:
        """The precision of the noise; ∞ if the fit is exact."""
        return self._posterior.typical[1]

    @property
    def shares(self) -> np.ndarray:
        """λ / (λ + α) for each of the M directions in weight space, largest first."""
        data_shares, _ = self.design.spectrum.shares(self.alpha, self.beta)
        return np.pad(data_shares, (0, self.n_parameters - len(data_shares)))

    @property
    def gamma(self) -> float:
        """The effective number of parameters: the sum of the `shares`."""
        return float(self.shares.sum())

    @property
    def log_evidence(self) -> float:
        return self._posterior.log_evidence

    @property
    def maximised_log_evidence(self) -> float:
        """The log evidence at the best values of the free α and β, with no penalty for them."""
        best = self._solution.maxima[0] if self._solution.maxima else (self.alpha, self.beta)
        return self.design.spectrum.log_evidence_at(*best)

    @property
    def log_likelihood(self) -> float:
        if math.isinf(self.beta):
            return math.inf
        misfit = self.beta * self.design.spectrum.rss(self.alpha, self.beta)
        return 0.5 * (self.design.spectrum.n * (math.log(self.beta) - LOG_2PI) - misfit)

    @property
    def terms(self) -> dict[str, float]:
        """Terms that add up to the log evidence.

        They are the `log_likelihood` at m_N, the `weight_penalty` −(α/2) m_Nᵀm_N, and the `volume`
        (M/2) ln α − ½ ln|A|. Where α and β are summed out, `precisions` is the difference.
        """
        weights = self.design.spectrum.weights(self.alpha, self.beta)
        _, prior_shares = self.design.spectrum.shares(self.alpha, self.beta)
        with np.errstate(divide="ignore"):
            volume = 0.5 * np.log(prior_shares).sum()
        penalty = -0.5 * self.alpha * (weights @ weights) if weights.any() else 0.0
        terms = {
            "log_likelihood": self.log_likelihood,
            "weight_penalty": float(penalty),
            "volume": float(volume),
        }
        if self._posterior.is_integrated:
            terms["precisions"] = self.log_evidence - sum(terms.values())
        return terms

    @property
    def bic(self) -> float:
        """The least-squares log-likelihood less (M/2) ln N; NaN for an exact fit."""
        n = self.design.spectrum.n
        rss = self.design.spectrum.unexplained
        if rss == 0:
            return math.nan
        return -0.5 * (n * (1 + LOG_2PI + math.log(rss / n)) + self.n_parameters * math.log(n))

    @property
    def method(self) -> str:
        kind = "integrated regression" if self._posterior.is_integrated else "regression"
        intercept = "no" if self.design.intercept == "none" else self.design.intercept
        return f"{kind} ({intercept} intercept)"

    @property
    def n_parameters(self) -> int:
        return self.design.n_parameters

    @property
    def n_samples(self) -> int:
        return len(self.design.t)

    @property
    def coefficient_names(self) -> tuple[str, ...]:
        return tuple(self.design.names)

    @property
    def coefficients(self) -> np.ndarray:
        """The posterior mean of each basis function's weight, without the intercept."""
        return self.design.coefficients(self.weights)

    @property
    def intercept(self) -> float:
        return float(self.design.t_mean + self.design.at_zero @ self.weights)

    @property
    def covariance(self) -> np.ndarray:
        """The posterior covariance of the `coefficients`."""
        return self.design.coefficients(self.design.coefficients(self._posterior.covariance).T)

    @property
    def table(self) -> pd.DataFrame:
        """The intercept and the coefficients, each with its `mean`, `std`, and 95% interval.

        Where α and β were estimated, the spread is that with both summed out. Taking them as known
        would make it too narrow on few rows.
        """
        return self._table.copy()

    @cached_property
    def _table(self) -> pd.DataFrame:
        fitted = self._table_under(self._posterior)
        is_fixed = self._settings["alpha"] or self._settings["beta"]
        if is_fixed or self._posterior.is_integrated or not len(self.design.spectrum.s):
            return fitted
        integrated = WeightPosterior.integrated(self.design.spectrum)
        return self._table_under(integrated).assign(mean=fitted["mean"])

    def _table_under(self, posterior: WeightPosterior) -> pd.DataFrame:
        design = self.design
        # Each coefficient is cᵀw. Split c into its parts inside and outside the row space of Φ.
        # The inputs' units are taken out meanwhile, since their squares may overflow or vanish.
        units = design.units[:, None]
        projections = design.coefficients(design.spectrum.directions).T * units
        if projections.shape[1] < self.n_parameters:
            null_squares = (design.squared_norms - (projections**2).sum(axis=1)).clip(0)
        else:
            null_squares = np.zeros(len(projections))
        coefficients = posterior.of_projections(projections, null_squares)
        parts = [coefficients.table().set_axis(design.names) / units]
        if design.intercept != "none":
            intercept = posterior.of_rows(
                design.at_zero[None], offset=design.t_mean, noise_factor=design.noise_factor - 1
            )
            parts.insert(0, intercept.table().set_axis(["(intercept)"]))
        return pd.concat(parts).rename_axis("coefficient")

    @property
    def converged(self) -> bool:
        """False if an iterative solver gave up."""
        return self._solution.converged

    @property
    def maxima(self) -> pd.DataFrame:
        """Every local maximum of the evidence over the free α and β, best first."""
        return self._tabulate(self._solution.maxima, "maximum")

    @property
    def trace(self) -> pd.DataFrame:
        """The path of an iterative solver."""
        return self._tabulate(self._solution.trace, "iteration")

    @property
    def notes(self) -> tuple[str, ...]:
        """What is unusual about the maximum or, where α and β are summed out, how it differs."""
        if self._posterior.is_integrated:
            return (self._cost_of_maximising(),)
        notes = []
        if math.isinf(self.alpha) and self.n_parameters:
            notes.append("The evidence is highest at α = ∞: the inputs explain nothing.")
        if math.isinf(self.beta):
            notes.append(
                "The evidence is highest at β = ∞: the fit passes through every point, and its "
                "predictions allow for no noise. Fix beta if you know the noise."
            )
        heights = [self.design.spectrum.log_evidence_at(*pair) for pair in self._solution.maxima]
        if len(heights) > 1:
            listed = ", ".join(f"{height:.3f}" for height in heights)
            notes.append(f"The evidence has {len(heights)} local maxima: {listed}.")
        return (*notes, *self.shortfalls())

    def _cost_of_maximising(self) -> str:
        peak = WeightPosterior.at(self.design.spectrum, *self._solution.maxima[0])
        ratio = self._typical_width(peak) / self._typical_width(self._posterior)
        return (
            f"Maximising α and β would put the log evidence at {peak.log_evidence:.3f}, a change "
            f"of {peak.log_evidence - self.log_evidence:+.3f}, and make a typical prediction's "
            f"interval {ratio:.1%} as wide."
        )

    def _typical_width(self, posterior: WeightPosterior) -> np.float64:
        """The width of the predictive interval for a row of Φ that is all zeros."""
        centre = np.zeros((1, len(self.weights)))
        predictive = posterior.of_rows(centre, offset=0, noise_factor=self.design.noise_factor)
        return np.float64(np.ptp(predictive.interval()))

    def shortfalls(self) -> list[str]:
        """A sentence for each way in which an iterative solver missed the highest evidence."""
        solution = self._solution
        messages = []
        if not solution.converged:
            n_iterations = len(solution.trace) - 1
            messages.append(f"The solver did not converge in {n_iterations:,} iterations.")
        if solution.trace:
            shortfall = self.maximised_log_evidence - self.log_evidence
            if shortfall > 0.01:
                messages.append(
                    f"The solver stopped {shortfall:.3f} nats below the highest evidence, which "
                    "solver='global' (--solver global) finds."
                )
        return messages

    def predict(self, x: InputsLike) -> Predictive:
        """The predictive distribution of t at new inputs, noise included."""
        design = self.design
        return self._posterior.of_rows(design.new_rows(x), design.t_mean, design.noise_factor)

    @property
    def weights(self) -> np.ndarray:
        return self._posterior.weights

    def _tabulate(self, pairs: list[tuple[float, float]], index: str) -> pd.DataFrame:
        spectrum = self.design.spectrum
        rows = []
        for alpha, beta in pairs:
            data_shares, _ = spectrum.shares(alpha, beta)
            rows.append((alpha, beta, data_shares.sum(), spectrum.log_evidence_at(alpha, beta)))
        table = pd.DataFrame(rows, columns=["alpha", "beta", "gamma", "log_evidence"])
        return table.rename_axis(index)

    @property
    def comparability(self) -> Comparability:
        is_free = self.design.intercept == "free"
        kind = f"the evidence of a regression {'with' if is_free else 'without'} a free intercept"
        if self._posterior.is_integrated:
            kind += ", with α and β summed out"
        return Comparability(self.design.fingerprints, kind)

    def summary(self) -> Summary:
        design = self.design
        finding = (
            f"The log evidence is {self.log_evidence:.3f}. The data determines {self.gamma:.2f} of "
            f"{counted(self.n_parameters, 'weight')}, and the noise has a standard deviation of "
            f"{plain_number(self.beta**-0.5, 4)}."
        )
        quantities: dict[str, object] = {"log evidence": self.log_evidence}
        if self._posterior.is_integrated:
            quantities["if α and β are maximised"] = self.maximised_log_evidence
        quantities |= {
            "BIC": "undefined" if math.isnan(self.bic) else self.bic,
            "log-likelihood": self.log_likelihood,
            "log Occam factor": self.log_occam_factor,
            "alpha": self.alpha,
            "beta": self.beta,
            "gamma": self.gamma,
        }
        rows = counted(self.n_samples, "row")
        table = self.table.rename(columns={"lower": "2.5%", "upper": "97.5%"})
        notes = [" ".join(design.notes), *self.notes]
        return Summary(
            title=f"Regression of {design.target} with {design.basis!r}, on {rows}",
            finding=[finding],
            tables=[
                TextTable.of("", ["quantity", "value"], quantities.items()),
                TextTable.of_frame("", table),
            ],
            notes=[note for note in notes if note],
            settings=self._settings,
        )
