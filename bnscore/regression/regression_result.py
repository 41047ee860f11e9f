"""A fitted regression: its evidence, its posterior, and its predictions."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bnscore.core.display import Summary, TextTable
from bnscore.core.phrases import counted, option
from bnscore.evidence.predictive import Predictive
from bnscore.evidence.scored_model import Evidence, Footing
from bnscore.regression.design import Design
from bnscore.regression.inputs import InputsLike
from bnscore.regression.solvers import Solution
from bnscore.regression.spectrum import LOG_2PI
from bnscore.regression.weight_posterior import Posterior

NARROW = 0.9  # of its due width; a 95% interval then covers about 92% of the time


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFit(Evidence):
    """t = Φw + noise of precision β, under the prior w ~ N(0, I/α)."""

    design: Design
    _solution: Solution
    _settings: Mapping[str, object]

    @property
    def _posterior(self) -> Posterior:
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
        found = self.design.spectrum.shares(self.alpha, self.beta)[0]
        return np.pad(found, (0, self.n_parameters - len(found)))

    @property
    def gamma(self) -> float:
        """The effective number of parameters: the sum of the `shares`."""
        return float(self.shares.sum())

    @property
    def log_evidence(self) -> float:
        return self._posterior.log_evidence

    @property
    def maximised_log_evidence(self) -> float:
        """At the best of the free α and β. It pays nothing for having chosen them."""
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
        """Three terms that add up to the log evidence: the log-likelihood at m_N, the
        `weight_penalty` −(α/2) m_Nᵀm_N, and the `volume` (M/2) ln α − ½ ln|A|. Where α and β are
        summed out, a fourth, `precisions`, is what that changes."""
        weights = self.design.spectrum.weights(self.alpha, self.beta)
        with np.errstate(divide="ignore"):
            volume = 0.5 * np.log(self.design.spectrum.shares(self.alpha, self.beta)[1]).sum()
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
        n, rss = self.design.spectrum.n, self.design.spectrum.unexplained
        if rss == 0:
            return math.nan
        return -0.5 * (n * (1 + LOG_2PI + math.log(rss / n)) + self.n_parameters * math.log(n))

    @property
    def method(self) -> str:
        kind = "integrated regression" if self._posterior.is_integrated else "regression"
        return f"{kind} ({self.design.intercept} intercept)".replace("none", "no")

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

        At α = ∞ they would have no spread at all, and so take that with α and β summed out.
        """
        if math.isinf(self.alpha) and self._summed_table is not None:
            return self._summed_table.assign(mean=self._own_table["mean"].copy())
        return self._own_table.copy()

    @cached_property
    def _own_table(self) -> pd.DataFrame:
        return self._table_under(self._posterior)

    @cached_property
    def _summed_table(self) -> pd.DataFrame | None:
        """For a fit that maximised both α and β, the table if it had summed over them."""
        is_fixed = self._settings["alpha"] or self._settings["beta"]
        if is_fixed or self._posterior.is_integrated or not len(self.design.spectrum.s):
            return None
        return self._table_under(Posterior.integrated(self.design.spectrum))

    @property
    def caveat_on_intervals(self) -> str:
        """Empty, unless taking α and β as known makes much difference to them."""
        if (summed := self._summed_table) is None:
            return ""
        if math.isinf(self.alpha):
            return f"The intervals are those of {option('solver', 'integrate')}."
        own = self._own_table
        share = ((own["upper"] - own["lower"]) / (summed["upper"] - summed["lower"])).min()
        if not share < NARROW:
            return ""
        return (
            f"The intervals take α and β as known, and so are as little as {share:.0%} as wide as "
            f"they should be. Use {option('solver', 'integrate')}."
        )

    def _table_under(self, posterior: Posterior) -> pd.DataFrame:
        design = self.design
        along = design.coefficients(design.spectrum.directions).T
        unseen = (design.coefficient_squares - (along**2).sum(axis=1)).clip(0)
        unseen *= along.shape[1] < self.n_parameters
        parts = [posterior.of_parts(along, unseen).table().set_axis(design.names)]
        if design.intercept != "none":
            constant = posterior.of_rows(
                design.at_zero[None], design.t_mean, design.noise_factor - 1
            )
            parts.insert(0, constant.table().set_axis(["(intercept)"]))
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
        peak = Posterior.at(self.design.spectrum, *self._solution.maxima[0])
        centre = np.zeros((1, len(self.weights)))
        theirs, ours = (
            np.ptp(own.of_rows(centre, 0, self.design.noise_factor).interval())
            for own in (peak, self._posterior)
        )
        return (
            f"Maximising α and β would put the log evidence at {peak.log_evidence:.3f}, a change "
            f"of {peak.log_evidence - self.log_evidence:+.3f}, and make a typical prediction's "
            f"interval {theirs / ours:.1%} as wide."
        )

    def shortfalls(self) -> list[str]:
        solution, found = self._solution, []
        if not solution.converged:
            found.append(f"The solver did not converge in {len(solution.trace) - 1:,} iterations.")
        if solution.trace:
            gap = self.maximised_log_evidence - self.log_evidence
            if gap > 0.01:
                found.append(
                    f"The solver stopped {gap:.3f} nats below the highest evidence, which "
                    "solver='global' (--solver global) finds."
                )
        return found

    def predict(self, x: InputsLike) -> Predictive:
        """The predictive distribution of t at new inputs, noise included."""
        design = self.design
        return self._posterior.of_rows(design.new_rows(x), design.t_mean, design.noise_factor)

    @property
    def weights(self) -> np.ndarray:
        return self._posterior.weights

    def _tabulate(self, pairs: list[tuple[float, float]], index: str) -> pd.DataFrame:
        rows = [
            (
                *pair,
                self.design.spectrum.shares(*pair)[0].sum(),
                self.design.spectrum.log_evidence_at(*pair),
            )
            for pair in pairs
        ]
        return pd.DataFrame(rows, columns=["alpha", "beta", "gamma", "log_evidence"]).rename_axis(
            index
        )

    @property
    def footing(self) -> Footing:
        is_free = self.design.intercept == "free"
        kind = f"the evidence of a regression {'with' if is_free else 'without'} a free intercept"
        kind += ", with α and β summed out" * self._posterior.is_integrated
        return Footing(self.design.fingerprints, kind)

    def summary(self) -> Summary:
        design, is_integrated = self.design, self._posterior.is_integrated
        finding = (
            f"The log evidence is {self.log_evidence:.3f}. The data determines {self.gamma:.2f} of "
            f"{counted(self.n_parameters, 'weight')}, and the noise has a standard deviation of "
            f"{self.beta**-0.5:.4g}."
        )
        figures = {
            "log evidence": self.log_evidence,
            **({"if α and β are maximised": self.maximised_log_evidence} if is_integrated else {}),
            "BIC": "undefined" if math.isnan(self.bic) else self.bic,
            "log-likelihood": self.log_likelihood,
            "log Occam factor": self.log_occam_factor,
            "alpha": self.alpha,
            "beta": self.beta,
            "gamma": self.gamma,
        }
        rows = counted(self.n_samples, "row")
        table = self.table.rename(columns={"lower": "2.5%", "upper": "97.5%"})
        return Summary(
            f"Regression of {design.target} with {design.basis!r}, on {rows}",
            [finding],
            [
                TextTable.of("", ["quantity", "value"], figures.items()),
                TextTable.of_frame("", table),
            ],
            list(filter(None, [" ".join(design.notes), *self.notes, self.caveat_on_intervals])),
            self._settings,
        )
