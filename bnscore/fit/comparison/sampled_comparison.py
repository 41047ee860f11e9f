"""`SampledComparison`: BIC, Cheeseman–Stutz and Laplace, beside the evidence as it is sampled."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from bnscore.core.display import Summary, TextTable
from bnscore.core.errors import warn
from bnscore.core.phrases import option
from bnscore.data.notes import data_notes
from bnscore.fit.comparison.score_comparison import (
    USUAL_ESS,
    ScoreComparison,
    Trust,
    error_in_words,
    largest_error_in_words,
)
from bnscore.fit.missing.em_fit import EMFit
from bnscore.fit.missing.lost_information import NoCurvature
from bnscore.fit.missing.sampled_evidence import Estimate, NotSampled, Sampling, sampled_evidence
from bnscore.scores.base import Prior
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.penalised import BIC


@dataclass(frozen=True, eq=False, repr=False)
class SampledComparison(ScoreComparison):
    """A value that cannot be had is NaN, and the verdict says why."""

    _sampled: Estimate
    _caveats: list[str]

    _METHODS = "BIC, Cheeseman–Stutz, Laplace and the sampled evidence"
    _HOW_FOUND = "sampled"

    @property
    def _approximations(self) -> dict[str, float]:
        return {"BIC": self.bic, "Cheeseman–Stutz": self.cheeseman_stutz, "Laplace": self.laplace}

    @property
    def _bic_errors(self) -> pd.Series:
        """With gaps, the error does not split by variable."""
        return pd.Series([self.bic - self.exact])

    @property
    def _yardstick(self) -> str:
        return f"sampled, {self.prior.name}"

    @property
    def errors(self) -> dict[str, float]:
        return {name: value - self.exact for name, value in self._approximations.items()}

    @property
    def is_sure(self) -> bool:
        return self._sampled.is_sure

    @cached_property
    def _by_ess(self) -> pd.Series:
        bounds = {ess: self.fit.score_parts(BDeu(ess)).total for ess in USUAL_ESS}
        best = self.exact if self.is_sure else self.laplace
        shortfall = 0 if math.isnan(best) else best - self.cheeseman_stutz
        return pd.Series(bounds).rename_axis("ess") + shortfall

    @property
    def verdict(self) -> str:
        if not self.is_sure:
            return " ".join(["There is no yardstick to judge BIC or Laplace by.", *self._caveats])
        errors = {name: error for name, error in self.errors.items() if not math.isnan(error)}
        differences = "; ".join(
            f"{name} is {error_in_words(error)} it" for name, error in errors.items()
        )
        trust = Trust.of(self._bic_errors)
        nearest = min(errors, key=lambda name: abs(errors[name]))
        verdict = (
            f"{trust.value}. The evidence is sampled to within {max(self.exact_error, 0.001):.2g}. "
            f"{differences}. So {nearest} comes nearest."
        )
        if trust is not Trust.FULL and len(self._bic_errors) > 1:
            verdict += f" BIC's {largest_error_in_words(self._bic_errors)}."
        leaning = [self._leaning()] if trust is Trust.NONE and self.has_tables else []
        return " ".join([verdict, *self._caveats, *leaning])

    def totals(self) -> TextTable:
        rows = [
            (name, value, value - self.exact if self.is_sure else None)
            for name, value in self._approximations.items()
        ]
        if not math.isnan(self.exact_error):
            sampled = f"{self._yardstick}{'' if self.is_sure else ', unsure'}"
            rows.append((f"{sampled}, ± {self.exact_error:.2g}", self.exact, None))
        return TextTable.of("", ["method", "log evidence", "error"], rows)

    def emptiness(self) -> str:
        return ""

    def what_to_report(self) -> str:
        if self.is_sure:
            return (
                f"Report the sampled log evidence, {self.exact:,.2f} ± "
                f"{max(self.exact_error, 0.01):.2f}, and name its prior."
            )
        known = {name: v for name, v in self._approximations.items() if not math.isnan(v)}
        name = list(known)[-1]  # the most trusted
        return (
            f"Report the {name} value, {known[name]:,.2f}, as an approximation that is unchecked."
        )

    def _notes_on_sampling(self) -> list[str]:
        shift = (
            "The evidence under another ess is shifted as Cheeseman–Stutz is, and not sampled anew."
        )
        return [*data_notes(self.fit.data, self.fit.model.name), shift]

    def summary(self) -> Summary:
        summary = super().summary()
        return replace(summary, notes=[*self._notes_on_sampling(), *summary.notes])


def compare_with_gaps(fit: EMFit, prior: Prior, sampling: Sampling) -> SampledComparison:
    bound = fit.score_parts(prior)
    caveats = []
    try:
        lost_information = fit.lost_information(prior)
    except NoCurvature as error:
        lost_information = math.nan
        caveats.append(str(error))
    steps = fit.table_steps
    try:
        sampled = sampled_evidence(steps, steps.per_cell(prior.cell_prior), sampling)
    except NotSampled as error:
        sampled = Estimate(math.nan, math.nan, math.nan)
        caveats.append(str(error))
    if sampled.error > 0 and not sampled.is_sure:
        caveats.append(
            f"The sampler is unsure: its runs differ by {sampled.spread:.1f} nats, and then the "
            f"sampled evidence tends to be too low. Raise {option('effort')}."
        )
    for caveat in caveats:
        warn(caveat)
    return SampledComparison(
        fit=fit,
        prior=prior,
        bic=fit.score_parts(BIC()).total,
        laplace=bound.total + lost_information,
        exact=sampled.value,
        exact_error=sampled.error,
        cheeseman_stutz=bound.total,
        _families=_families_table(fit),
        _terms={
            "expected_counts": math.fsum(bound.families),
            "entropy": fit.entropy(prior),
            "symmetry": fit.symmetry(prior),
            "lost_information": lost_information,
        },
        _sampled=sampled,
        _caveats=caveats,
    )


def _families_table(fit: EMFit) -> pd.DataFrame:
    data = fit.data
    steps = fit.table_steps
    columns = {
        "parents": [family.parents for family in fit.families],
        "missing": [data.gap_counts.get(name, 0) / data.n_samples for name in data.names],
        "cells": [family.n_cells for family in fit.families],
        "empty_cells": [int((table == 0).sum()) for table in steps.tables(steps.known)],
    }
    return pd.DataFrame(columns, pd.Index(data.names, name="variable"))
