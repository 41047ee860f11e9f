"""`select_inputs` and its result: which inputs matter, judged by the evidence of their subsets."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnscore.core.arguments import check_integer, check_positive
from bnscore.core.choices import Intercept
from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import counted, listing, option
from bnscore.core.provenance import with_provenance
from bnscore.core.running.monitor import Monitor
from bnscore.evidence.predictive import Predictive
from bnscore.regression.bases import Basis, LinearBasis
from bnscore.regression.design import Design
from bnscore.regression.fit_regression import design_of
from bnscore.regression.input_subsets import (
    CHAINS,
    MIN_SWEEPS,
    SubsetPosterior,
    Subsets,
    columns_used,
)
from bnscore.regression.inputs import InputsLike
from bnscore.regression.solvers import check_noisy
from bnscore.regression.weight_posterior import WeightPosterior

MAX_COLUMNS = 1_000
MAX_ERROR = 0.025  # with a larger standard error, the sampling has not converged
MAX_LISTED = 1_000  # subsets in `.table`
MAX_SHOWN = 10  # subsets in the summary
MIN_AVERAGED = 5e-4  # a prediction uses only a sample of the subsets that are less probable


@dataclass(frozen=True, eq=False, repr=False)
class InputSelection(Displayed):
    """The posterior over the subsets of a regression's inputs."""

    design: Design
    _posterior: SubsetPosterior
    _settings: Mapping[str, object]

    @property
    def inclusion(self) -> pd.Series:
        """The probability that each input belongs in the model."""
        return self._by_input(self._posterior.inclusion, "inclusion")

    @property
    def error(self) -> pd.Series:
        """The standard error of each probability of `inclusion`: 0, unless they are `sampled`."""
        return self._by_input(self._posterior.errors, "error")

    def _by_input(self, values: np.ndarray, name: str) -> pd.Series:
        return pd.Series(
            values, pd.Index(self.design.inputs.names, name="input"), name=name, copy=True
        )

    @property
    def sampled(self) -> bool:
        """Whether the subsets were too many to list."""
        return bool(self._posterior.n_draws)

    @property
    def converged(self) -> bool:
        """False if the numbers are sampled, and not to be trusted."""
        is_short = 0 < self._posterior.n_draws < CHAINS * MIN_SWEEPS / 2
        return not is_short and bool(self._posterior.errors.max() <= MAX_ERROR)

    @property
    def table(self) -> pd.DataFrame:
        """The most probable subsets, best first. If sampled, a probability is a share of draws."""
        names = self.design.inputs.names
        members = self._posterior.members[:MAX_LISTED]
        return pd.DataFrame(
            {
                "inputs": [tuple(itertools.compress(names, subset)) for subset in members],
                "log_evidence": self._posterior.log_evidence[:MAX_LISTED],
                "probability": self._posterior.probabilities[:MAX_LISTED],
            }
        )

    def predict(self, x: InputsLike) -> Predictive:
        """The subsets' predictive distributions, averaged by their probabilities."""
        design = self.design
        phi = design.new_rows(x)
        probabilities = _resample_rare(self._posterior.probabilities)
        kept = np.flatnonzero(probabilities > 1e-12)
        columns_by_subset = columns_used(design, self._posterior.members[kept])
        components = []
        for probability, is_used in zip(probabilities[kept], columns_by_subset, strict=True):
            weights = WeightPosterior.integrated(
                design.spectrum.of_columns(np.flatnonzero(is_used))
            )
            predictive = weights.of_rows(phi[:, is_used], design.t_mean, design.noise_factor)
            # With many rows, the mixture over α and β is close to a single Student's t.
            if probability <= 0.01 or weights.freedom >= 100:
                predictive = predictive.merged()
            components.append((probability, predictive))
        return Predictive.mixture(components)

    def account(self) -> str:
        """A sentence on how the posterior was computed, and whether it can be trusted."""
        if not self.sampled:
            return f"All {2 ** len(self.inclusion):,} subsets were weighed."
        if self.converged:
            return (
                f"The subsets were sampled, {self._posterior.n_draws:,} times, with standard "
                f"errors up to {self.error.max():.3f}."
            )
        return (
            "The sampling of subsets has not converged: do not trust its numbers. It is least sure "
            f"of {listing(self.error.nlargest(3).index)}. Raise {option('effort')}, or leave out "
            "inputs that repeat others."
        )

    def summary(self) -> Summary:
        ranked = self.inclusion.sort_values(ascending=False, kind="stable")
        finding = self.account()
        if self.converged:
            finding = f"{self._likely_inputs(ranked)} {finding}"
        inputs = ranked.to_frame()
        if self.sampled:
            inputs["error"] = self.error
        best = [(names or "(none)", *rest) for names, *rest in self.table[:MAX_SHOWN].to_numpy()]
        note = (
            "Inputs that stand in for each other share their probability, so each may look weak "
            "though one is needed. Under the prior, every number of inputs is equally likely."
        )
        rows = counted(len(self.design.t), "row")
        return Summary(
            title=f"Which inputs explain {self.design.target}, on {rows}",
            finding=[finding],
            tables=[
                TextTable.of_frame("", inputs),
                TextTable.of("The best subsets", ["inputs", "log evidence", "probability"], best),
            ],
            notes=[note, *self.design.notes[:1]],
            settings=self._settings,
        )

    def _likely_inputs(self, ranked: pd.Series) -> str:
        likely = ranked.index[ranked > 0.5].difference(self.design.constants, sort=False)
        if not len(likely):
            return "No single input is more likely than not to matter."
        return (
            f"More likely than not, {len(likely):,} of {counted(len(ranked), 'input')} "
            f"{'matters' if len(likely) == 1 else 'matter'}: {listing(likely, 12)}."
        )


def _resample_rare(probabilities: np.ndarray) -> np.ndarray:
    """Thin out the improbable subsets by systematic resampling, if there are very many.

    Each one that is drawn gets the weight `MIN_AVERAGED`, and the others get 0.
    """
    if len(probabilities) <= 1 / MIN_AVERAGED:
        return probabilities
    is_rare = probabilities < MIN_AVERAGED
    cumulative = np.cumsum(np.where(is_rare, probabilities, 0))
    n_draws = np.diff(np.round(cumulative / MIN_AVERAGED), prepend=0)
    return np.where(is_rare, n_draws * MIN_AVERAGED, probabilities)


@with_provenance
def select_inputs(
    x: InputsLike,
    t: InputsLike,
    *,
    basis: Basis = LinearBasis(),
    intercept: Intercept = "free",
    factors: Iterable[str] = (),
    effort: float = 1.0,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> InputSelection:
    """Rank the subsets of the inputs by the evidence of `fit_regression(solver="integrate")`.

    An input's columns go in or out together, be they a factor's levels or a basis's functions. All
    subsets are weighed where that is quick, which is up to about 16 inputs; otherwise they are
    sampled. `effort` multiplies the work of either.

    >>> longley = bn.load_dataset("longley")
    >>> selection = select_inputs(longley.drop(columns=["Obs", "TOTEMP"]), longley["TOTEMP"])
    >>> round(float(selection.inclusion["UNEMP"]), 3)
    0.956
    """
    if not isinstance(basis, Basis):
        raise BnscoreError(
            "select_inputs takes a built-in basis, whose columns each belong to one input. Make "
            "the columns of your own the inputs."
        )
    settings = {"effort": check_positive("effort", effort), "seed": check_integer("seed", seed)}
    design = design_of(x, t, basis=basis, intercept=intercept, factors=factors)
    if not design.inputs.names or len(design.owners) > MAX_COLUMNS:
        raise BnscoreError(
            f"select_inputs takes one input or more, with at most {MAX_COLUMNS:,} columns of Φ."
        )
    if design.constants:
        warn(
            f"{listing(design.constants)} never varies, so the data says nothing of its "
            f"inclusion. Leave it out with {option('drop', list(design.constants))}."
        )
    check_noisy(design.spectrum, "Leave out any input that was computed from it.")
    with Monitor(n_jobs, progress) as monitor:
        posterior = Subsets(design, monitor).posterior(effort, seed)
    selection = InputSelection(design, posterior, design.settings | settings)
    if not selection.converged:
        warn(selection.account())
    return selection
