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
from bnscore.fitting.em_fit import EMFit
from bnscore.fitting.score_comparison import USUAL_ESS, ScoreComparison, Trust, gap_in_words
from bnscore.missing.lost_information import NoCurvature
from bnscore.missing.sampled_evidence import Estimate, NotSampled, Sampling, sampled_evidence
from bnscore.scores.base import Prior
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.penalised import BIC


@dataclass(frozen=True, eq=False, repr=False)
class SampledComparison(ScoreComparison):
    """A value that cannot be had is NaN, and the verdict says why."""

    _sampled: Estimate
    _doubts: list[str]

    _METHODS = "BIC, Cheeseman–Stutz, Laplace and the sampled evidence"

    @property
    def errors(self) -> dict[str, float]:
        values = {"BIC": self.bic, "Cheeseman–Stutz": self.cheeseman_stutz, "Laplace": self.laplace}
        return {name: value - self.exact for name, value in values.items()}

    @property
    def is_sure(self) -> bool:
        return self._sampled.is_sure

    @cached_property
    def _by_ess(self) -> pd.Series:
        bounds = {ess: self.fit.tally(BDeu(ess)).total for ess in USUAL_ESS}
        best = self.exact if self.is_sure else self.laplace
        shortfall = 0 if math.isnan(best) else best - self.cheeseman_stutz
        return pd.Series(bounds).rename_axis("ess") + shortfall

    @property
    def verdict(self) -> str:
        if not self.is_sure:
            return " ".join(["There is no yardstick to judge BIC or Laplace by.", *self._doubts])
        errors = {name: error for name, error in self.errors.items() if not math.isnan(error)}
        gaps = "; ".join(f"{name} is {gap_in_words(error)} it" for name, error in errors.items())
        trust = Trust.of(pd.Series([errors["BIC"]]))
        nearest = min(errors, key=lambda name: abs(errors[name]))
        verdict = (
            f"{trust.value}. The evidence is sampled to within {max(self.exact_error, 0.001):.2g}. "
            f"{gaps}. So {nearest} comes nearest."
        )
        leaning = [self._leaning()] if trust is Trust.NONE else []
        return " ".join([verdict, *self._doubts, *leaning])

    def totals(self) -> TextTable:
        values = (self.bic, self.cheeseman_stutz, self.laplace)
        rows = [
            (name, value, error if self.is_sure else None)
            for value, (name, error) in zip(values, self.errors.items(), strict=True)
        ]
        if not math.isnan(self.exact_error):
            sampled = f"sampled, {self.prior.name}{'' if self.is_sure else ', unsure'}"
            rows.append((f"{sampled}, ± {self.exact_error:.2g}", self.exact, None))
        return TextTable.of("", ["method", "log evidence", "error"], rows)

    def emptiness(self) -> str:
        return ""

    def summary(self) -> Summary:
        own = super().summary()
        shift = (
            "The evidence under another ess is shifted as Cheeseman–Stutz is, and not sampled anew."
        )
        return replace(own, notes=[*data_notes(self.fit.data), shift, *own.notes])


def compare_with_gaps(fit: EMFit, prior: Prior, sampling: Sampling) -> SampledComparison:
    bound, cells, doubts = fit.tally(prior), prior.cell_prior, []
    terms = {
        "expected_counts": math.fsum(bound.families),
        "entropy": fit.peak(cells).entropy,
        "symmetry": fit.symmetry(prior),
        "lost_information": math.nan,
    }
    try:
        terms["lost_information"] = fit.lost_information(prior)
    except NoCurvature as error:
        doubts.append(str(error))
    try:
        exact = sampled_evidence(fit.em, fit.em.per_cell(cells), sampling)
    except NotSampled as error:
        exact = Estimate(math.nan, math.nan, math.nan)
        doubts.append(str(error))
    if exact.error > 0 and not exact.is_sure:
        doubts.append(
            f"The sampler is unsure: its runs differ by {exact.spread:.1f} nats, and then the "
            f"sampled evidence tends to be too low. Raise {option('effort')}."
        )
    for doubt in doubts:
        warn(doubt)
    data = fit.data
    columns = {
        "parents": [model.family.parents for model in fit.models],
        "missing": [data.gap_counts.get(name, 0) / data.n_samples for name in data.names],
        "cells": [model.n_cells for model in fit.models],
        "empty_cells": [int((table == 0).sum()) for table in fit.em.tables(fit.em.known)],
    }
    families = pd.DataFrame(columns, pd.Index(data.names, name="variable"))
    bic, laplace = fit.tally(BIC()).total, bound.total + terms["lost_information"]
    return SampledComparison(
        fit,
        prior,
        bic,
        laplace,
        exact.value,
        exact.error,
        bound.total,
        families,
        terms,
        exact,
        doubts,
    )
