"""`select_inputs`: which inputs matter, by the evidence of their subsets."""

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
from bnscore.regression.input_subsets import CHAINS, MIN_SWEEPS, Subsets, Weighed, columns_used
from bnscore.regression.inputs import InputsLike
from bnscore.regression.solvers import check_noisy
from bnscore.regression.weight_posterior import Posterior

MAX_COLUMNS = 1_000
MAX_ERROR = 0.025
MAX_LISTED, MAX_SHOWN = 1_000, 10  # subsets
MIN_AVERAGED = 5e-4  # less probable subsets are represented by some of their number


@dataclass(frozen=True, eq=False, repr=False)
class InputSelection(Displayed):
    """The posterior over the subsets of a regression's inputs."""

    design: Design
    _weighed: Weighed
    _settings: Mapping[str, object]

    @property
    def inclusion(self) -> pd.Series:
        """The probability that each input belongs in the model."""
        return self._by_input(self._weighed.inclusion, "inclusion")

    @property
    def error(self) -> pd.Series:
        """The standard error of each of those: 0, unless they are `sampled`."""
        return self._by_input(self._weighed.errors, "error")

    def _by_input(self, values: np.ndarray, name: str) -> pd.Series:
        return pd.Series(
            values, pd.Index(self.design.inputs.names, name="input"), name=name, copy=True
        )

    @property
    def sampled(self) -> bool:
        """Whether the subsets were too many to list."""
        return bool(self._weighed.n_draws)

    @property
    def converged(self) -> bool:
        """False if the numbers are sampled, and not to be trusted."""
        is_short = 0 < self._weighed.n_draws < CHAINS * MIN_SWEEPS / 2
        return not is_short and bool(self._weighed.errors.max() <= MAX_ERROR)

    @property
    def table(self) -> pd.DataFrame:
        """The most probable subsets, best first. If sampled, a probability is a share of draws."""
        members, logs, chances = (part[:MAX_LISTED] for part in self._weighed[:3])
        inputs = [tuple(itertools.compress(self.design.inputs.names, own)) for own in members]
        return pd.DataFrame({"inputs": inputs, "log_evidence": logs, "probability": chances})

    def predict(self, x: InputsLike) -> Predictive:
        """The subsets' predictive distributions, averaged by their probabilities."""
        design, chances = self.design, self._weighed.chances
        phi, parts = design.new_rows(x), []
        if len(chances) > 1 / MIN_AVERAGED:
            is_rare = chances < MIN_AVERAGED
            drawn = np.diff(np.round(np.cumsum(chances * is_rare) / MIN_AVERAGED), prepend=0)
            chances = np.where(is_rare, drawn * MIN_AVERAGED, chances)
        kept = np.flatnonzero(chances > 1e-12)
        for chance, is_used in zip(
            chances[kept], columns_used(design, self._weighed.members[kept]), strict=True
        ):
            own = Posterior.integrated(design.spectrum.of_columns(np.flatnonzero(is_used)))
            found = own.of_rows(phi[:, is_used], design.t_mean, design.noise_factor)
            # Its mixture over α and β is all but one t, unless the rows are few.
            parts.append((chance, found if chance > 0.01 and own.freedom < 100 else found.merged()))
        return Predictive.mixture(parts)

    def account(self) -> str:
        if not self.sampled:
            return f"All {2 ** len(self.inclusion):,} subsets were weighed."
        if self.converged:
            return (
                f"The subsets were sampled, {self._weighed.n_draws:,} times, with standard errors "
                f"up to {self.error.max():.3f}."
            )
        return (
            "The sampling of subsets has not converged: do not trust its numbers. It is least sure "
            f"of {listing(self.error.nlargest(3).index)}. Raise {option('effort')}, or leave out "
            "inputs that repeat others."
        )

    def summary(self) -> Summary:
        ranked = self.inclusion.sort_values(ascending=False, kind="stable")
        likely = ranked.index[ranked > 0.5].difference(self.design.constants, sort=False)
        finding = (
            f"More likely than not, {len(likely):,} of {counted(len(ranked), 'input')} "
            f"{'matters' if len(likely) == 1 else 'matter'}: {listing(likely, 12)}."
            if len(likely)
            else "No single input is more likely than not to matter."
        )
        inputs = ranked.to_frame().assign(**({"error": self.error} if self.sampled else {}))
        best = [(names or "(none)", *rest) for names, *rest in self.table[:MAX_SHOWN].to_numpy()]
        note = (
            "Inputs that stand in for each other share their probability, so each may look weak "
            "though one is needed. Beforehand, every number of inputs is equally likely."
        )
        return Summary(
            f"Which inputs explain {self.design.target}, on {counted(len(self.design.t), 'row')}",
            [f"{finding} {self.account()}" if self.converged else self.account()],
            [
                TextTable.of_frame("", inputs),
                TextTable.of("The best subsets", ["inputs", "log evidence", "probability"], best),
            ],
            [note, *self.design.notes[:1]],
            self._settings,
        )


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
    >>> found = select_inputs(longley.drop(columns=["Obs", "TOTEMP"]), longley["TOTEMP"])
    >>> round(float(found.inclusion["UNEMP"]), 3)
    0.956
    """
    if not isinstance(basis, Basis):
        raise BnscoreError(
            "select_inputs takes a built-in basis, whose columns each belong to one input. Make "
            "the columns of your own the inputs."
        )
    settings = {"effort": check_positive("effort", effort), "seed": check_integer("seed", seed)}
    design = design_of(x, t, basis, intercept, factors)
    if not design.inputs.names or len(design.owners) > MAX_COLUMNS:
        raise BnscoreError(
            f"select_inputs takes one input or more, with at most {MAX_COLUMNS:,} columns of Φ."
        )
    if constant := design.constants:
        warn(
            f"{listing(constant)} never varies, so the data says nothing of its inclusion. Leave "
            f"it out with {option('drop', constant[:5])}."
        )
    check_noisy(design.spectrum, "Leave out any input that was computed from it.")
    with Monitor(n_jobs, progress) as monitor:
        weighed = Subsets(design, monitor).weigh(effort, seed)
    found = InputSelection(design, weighed, design.settings | settings)
    if not found.converged:
        warn(found.account())
    return found
