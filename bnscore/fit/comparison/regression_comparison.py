"""`RegressionComparison`: BIC and Laplace, beside an evidence that is sampled family by family."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bnscore.core.errors import warn
from bnscore.core.phrases import listing, option
from bnscore.core.running.monitor import Monitor
from bnscore.fit.comparison.importance_sampling import (
    MAX_SURE_ERROR,
    FamilyEvidence,
    sample_evidence,
)
from bnscore.fit.comparison.sampled_comparison import SampledComparison
from bnscore.fit.comparison.score_comparison import (
    ScoreComparison,
    families_beside,
    summed_laplace_terms,
)
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.missing.sampled_evidence import Estimate, Sampling
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.glm.generalised_family import GeneralisedFamily
from bnscore.nodes.glm.two_parts import TwoPartFamily
from bnscore.scores.base import Prior


@dataclass(frozen=True, eq=False, repr=False)
class RegressionComparison(SampledComparison):
    """The rows are complete, so the errors split by variable, and tables have their cells."""

    _METHODS = "BIC, Laplace and the sampled evidence"

    @property
    def _approximations(self) -> dict[str, float]:
        return {"BIC": self.bic, "Laplace": self.laplace}

    @property
    def _bic_errors(self) -> pd.Series:
        return self._families["bic_error"]

    @property
    def _yardstick(self) -> str:
        return "sampled"  # no one prior's name covers the regressions

    @property
    def is_sure(self) -> bool:
        return not self._caveats

    @cached_property
    def _by_ess(self) -> pd.Series:
        """No ess bears on a sampled family."""
        is_sampled = self._families["exact_error"] > 0
        return self._exact_by_ess[~is_sampled].sum() + self._families["exact"][is_sampled].sum()

    def emptiness(self) -> str:
        return ScoreComparison.emptiness(self)

    def _notes_on_sampling(self) -> list[str]:
        sampled = self._families.index[self._families["exact_error"] > 0]
        note = (
            f"The evidence of {listing(sampled)} has no closed form. It is sampled, under a "
            "regression's normal priors, and its standard error is the column 'exact error'."
        )
        return [note]


def needs_sampling(family: FamilyFit) -> bool:
    return _without_closed_form(family) is not None


def _without_closed_form(family: FamilyFit) -> GeneralisedFamily | None:
    """The family, or its part, whose evidence has to be sampled."""
    part = family.part if isinstance(family, TwoPartFamily) else family
    is_fitted = part.n_parameters and part.n_samples
    return part if isinstance(part, GeneralisedFamily) and is_fitted else None


def compare_regressions(fit: GraphFit, prior: Prior, sampling: Sampling) -> RegressionComparison:
    evidences = []
    with Monitor(sampling.n_jobs, sampling.progress) as monitor:
        for done, family in enumerate(fit.families):
            report = functools.partial(
                monitor.report, "Sampling the evidence", done / len(fit.families)
            )
            if part := _without_closed_form(family):
                value, error = sample_evidence(part, sampling, report)
                of_rest = prior(family.rest) if isinstance(family, TwoPartFamily) else 0.0
                evidences.append(FamilyEvidence(value + of_rest, error))
            else:
                evidences.append(FamilyEvidence(prior(family)))
    values, errors = np.array(evidences).T
    values = values + fit.data.log_jacobians
    families = families_beside(fit, prior, values)
    families.insert(families.columns.get_loc("exact") + 1, "exact_error", errors)

    caveats = []
    if unsure := families.index[~(errors <= MAX_SURE_ERROR)].tolist():
        caveats.append(
            f"The sampler is unsure of {listing(unsure)}: a few draws carry nearly all the weight, "
            f"and then the sampled evidence tends to be too low. Raise {option('effort')}, or "
            "merge rare states."
        )
        warn(caveats[0])
    sampled = Estimate(math.fsum(values), math.hypot(*errors), spread=math.nan)
    return RegressionComparison(
        fit=fit,
        prior=prior,
        bic=math.fsum(families["bic"]),
        laplace=math.fsum(families["laplace"]),
        exact=sampled.value,
        exact_error=sampled.error,
        cheeseman_stutz=sampled.value,
        _families=families,
        _terms=summed_laplace_terms(fit, prior),
        _sampled=sampled,
        _caveats=caveats,
    )
