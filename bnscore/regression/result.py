"""A fitted regression: its evidence, its posterior, and its predictions."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bnscore.errors import BnscoreError, counted
from bnscore.evidence.display import Summary, TextTable
from bnscore.evidence.model import Evidence, Footing
from bnscore.evidence.predictive import Predictive
from bnscore.regression.design import Design
from bnscore.regression.inputs import InputsLike
from bnscore.regression.solvers import Solution
from bnscore.regression.spectrum import LOG_2PI


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFit(Evidence):
    """t = Φw + noise of precision β, under the prior w ~ N(0, I/α)."""

    design: Design
    _solution: Solution
    _settings: Mapping[str, object]

    @property
    def alpha(self) -> float:
        """The precision of the prior on the weights; ∞ if the inputs explain nothing."""
        return self._solution.alpha

    @property
    def beta(self) -> float:
        """The precision of the noise; ∞ if the fit is exact."""
        return self._solution.beta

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
        return self.design.spectrum.log_evidence_at(self.alpha, self.beta)

    @property
    def log_likelihood(self) -> float:
        if math.isinf(self.beta):
            return math.inf
        misfit = self.beta * self.design.spectrum.rss(self.alpha, self.beta)
        return 0.5 * (self.design.spectrum.n * (math.log(self.beta) - LOG_2PI) - misfit)

    @property
    def terms(self) -> dict[str, float]:
        """Three terms that add up to the log evidence: the log-likelihood at m_N, the
        `weight_penalty` −(α/2) m_Nᵀm_N, and the `volume` (M/2) ln α − ½ ln|A|."""
        weights = self.design.spectrum.weights(self.alpha, self.beta)
        with np.errstate(divide="ignore"):
            volume = 0.5 * np.log(self.design.spectrum.shares(self.alpha, self.beta)[1]).sum()
        penalty = -0.5 * self.alpha * (weights @ weights) if weights.any() else 0.0
        return {
            "log_likelihood": self.log_likelihood,
            "weight_penalty": float(penalty),
            "volume": float(volume),
        }

    @property
    def bic(self) -> float:
        """The least-squares log-likelihood less (M/2) ln N; NaN for an exact fit."""
        n, rss = self.design.spectrum.n, self.design.spectrum.unexplained
        if rss == 0:
            return math.nan
        return -0.5 * (n * (1 + LOG_2PI + math.log(rss / n)) + self.n_parameters * math.log(n))

    @property
    def method(self) -> str:
        return f"regression ({self.design.intercept} intercept)".replace("none", "no")

    @property
    def n_parameters(self) -> int:
        return int(self.design.spectrum.directions.shape[1])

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
        return self.design.constant(self.weights)

    @property
    def covariance(self) -> np.ndarray:
        """The posterior covariance of the `coefficients`."""
        directions = self.design.spectrum.directions
        covariance = directions.T * self._variances @ directions
        if len(directions) < self.n_parameters:
            covariance += (np.eye(self.n_parameters) - directions.T @ directions) / self.alpha
        return self.design.coefficients(self.design.coefficients(covariance).T)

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
        """What is unusual about the maximum."""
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

    def shortfalls(self) -> list[str]:
        solution, found = self._solution, []
        if not solution.converged:
            found.append(f"The solver did not converge in {len(solution.trace) - 1:,} iterations.")
        if solution.trace:
            gap = self.design.spectrum.log_evidence_at(*solution.maxima[0]) - self.log_evidence
            if gap > 0.01:
                found.append(
                    f"The solver stopped {gap:.3f} nats below the highest evidence, which "
                    "solver='global' (--solver global) finds."
                )
        return found

    def predict(self, x: InputsLike) -> Predictive:
        """The predictive distribution of t at new inputs, noise included."""
        design, directions = self.design, self.design.spectrum.directions
        phi = design.centred_columns(design.inputs.read_alike(x))
        along = phi @ directions.T
        variance = design.noise_factor / self.beta + along**2 @ self._variances
        if len(directions) < self.n_parameters:
            variance += ((phi - along @ directions) ** 2).sum(axis=1) / self.alpha
        if not np.isfinite(variance).all():
            raise BnscoreError("An input lies so far out that its prediction overflows.")
        return Predictive.normal(design.t_mean + phi @ self.weights, np.sqrt(variance))

    @cached_property
    def weights(self) -> np.ndarray:
        return np.asarray(
            self.design.spectrum.weights(self.alpha, self.beta) @ self.design.spectrum.directions
        )

    @property
    def _variances(self) -> np.ndarray:
        """The posterior's variance along each direction."""
        return np.asarray(1 / (self.alpha + self.beta * self.design.spectrum.s**2))

    def _coefficient_stds(self) -> np.ndarray:
        squares = self.design.spectrum.directions**2
        unseen = (1 - squares.sum(axis=0)).clip(0) * (len(squares) < self.n_parameters)
        return self.design.coefficients(np.sqrt(self._variances @ squares + unseen / self.alpha))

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
        return Footing(self.design.fingerprints, kind)

    def summary(self) -> Summary:
        design = self.design
        finding = (
            f"The log evidence is {self.log_evidence:.3f}. The data determines {self.gamma:.2f} of "
            f"{counted(self.n_parameters, 'weight')}, and the noise has a standard deviation of "
            f"{self.beta**-0.5:.4g}."
        )
        figures = {
            "log evidence": self.log_evidence,
            "BIC": "undefined" if math.isnan(self.bic) else self.bic,
            "log-likelihood": self.log_likelihood,
            "log Occam factor": self.log_occam_factor,
            "alpha": self.alpha,
            "beta": self.beta,
            "gamma": self.gamma,
        }
        weights = list(zip(design.names, self.coefficients, self._coefficient_stds(), strict=True))
        rows = counted(self.n_samples, "row")
        constant = [] if design.intercept == "none" else [("intercept", self.intercept, None)]
        return Summary(
            f"Regression of {design.target} with {design.basis!r}, on {rows}",
            [finding],
            [
                TextTable.of("", ["quantity", "value"], figures.items()),
                TextTable.of("", ["coefficient", "mean", "std"], [*constant, *weights]),
            ],
            self.notes,
            self._settings,
        )
