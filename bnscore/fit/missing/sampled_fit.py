"""`SampledFit`: a graph on rows with gaps, where no exact E step serves.

With θ the parameters that filled the gaps, and Q the log-likelihood of the filled rows, the highest
log-likelihood of the observed rows is taken as l(θ) + max Q − Q(θ). That is one more step of EM.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.fit.graph_fit import GraphFit, ScoreParts
from bnscore.fit.missing.em_fit import USUAL_PRIOR, EMFit
from bnscore.fit.missing.sampled_steps import SampledSteps, log_densities
from bnscore.scores.base import Score
from bnscore.scores.penalised import BIC


class SampledFit(EMFit):
    @cached_property
    def steps(self) -> SampledSteps:
        rows = replace(self.data.distinct(), before_logs={})
        return SampledSteps(rows, self.graph, self.forms, is_rough=self._is_rough)

    def filled(self, random: np.random.Generator) -> Encoded:
        if self.data.hidden or self._peaks:
            return super().filled(random)
        return self.steps.rough_filling(USUAL_PRIOR, random)

    @cached_property
    def _as_filled(self) -> tuple[float, ...]:
        """Q(θ) of each family."""
        peak = self.peak()
        by_row = log_densities(peak.statistics, peak.parameters)
        by_row[np.isin(self.data.names, self.data.lagged)] = 0
        return self.in_user_units(by_row @ peak.statistics.row_weights)

    @property
    def family_log_likelihoods(self) -> tuple[float, ...]:
        """A family whose likelihood has no maximum is taken as its prior lets it be fitted."""
        pairs = zip(super().family_log_likelihoods, self._as_filled, strict=True)
        return tuple(highest if math.isfinite(highest) else fitted for highest, fitted in pairs)

    @property
    def log_likelihood(self) -> float:
        last_gain = math.fsum(self.family_log_likelihoods) - math.fsum(self._as_filled)
        return super().log_likelihood + last_gain

    def score_parts(self, score: Score) -> ScoreParts:
        if not self.is_only_steered_by(score):  # under a prior, this is Cheeseman–Stutz
            families = GraphFit.score_parts(self, score).families
            return ScoreParts(families, self._of_gaps, self.peak().error)
        penalties = (BIC().criterion.penalty(f.n_parameters, f.n_samples) for f in self.families)
        pairs = zip(self.family_log_likelihoods, penalties, strict=True)
        families = tuple(fit - penalty for fit, penalty in pairs)
        return ScoreParts(families, self._of_gaps, self.peak().error)
