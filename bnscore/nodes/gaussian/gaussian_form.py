"""The form `GAUSSIAN`: a measurement is linear in its continuous parents, with normal noise.

Each joint state of its discrete parents has a line of its own.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bnscore.core.choices import FULL_TABLES
from bnscore.core.jit import Kernel
from bnscore.core.phrases import listing
from bnscore.data.encoded import Encoded
from bnscore.data.variable import DISCRETE, Kind
from bnscore.nodes.criterion import Criterion, Method
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.form import Form, ScoringJob, check_table_size
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.gaussian.gaussian_family import GaussianFamily
from bnscore.nodes.gaussian.gaussian_scorer import GaussianScorer
from bnscore.nodes.glm.compiled.batch import Batch
from bnscore.nodes.glm.compiled.separate_lines import score_separate_lines, separate_lines
from bnscore.nodes.glm.design import too_large
from bnscore.nodes.glm.regression_scorer import RegressionScorer
from bnscore.nodes.scaled_family import ScaledFamily, as_fitted
from bnscore.scorer.priced_scorer import PricedScorer
from bnscore.scorer.scorer import Scorer


@dataclass(frozen=True)
class GaussianForm(Form):
    # The evidence accepts groups of two or three rows, which least squares would fit far too well.
    is_shrunk: bool = False

    name = "separate lines"
    child_kinds = frozenset({Kind.MEASUREMENT})
    parent_kinds = DISCRETE | {Kind.MEASUREMENT}
    distribution_type = ConditionalGaussian

    def under(self, model: str) -> Self | None:
        return replace(self, is_shrunk=True) if model == "auto" else super().under(model)

    def fit(self, data: Encoded, child: int, parents: Sequence[int]) -> FamilyFit:
        check_table_size(data, child, parents)
        cache = data.moments
        factors = tuple(parent for parent in parents if data.variables[parent].is_discrete)
        inputs = [parent for parent in parents if parent not in factors]
        columns = np.array([cache.columns[member] for member in (*inputs, child)])
        moments, factor_codes = cache.by_group(child, factors, columns)
        return GaussianFamily(
            variable=data.variables[child],
            parent_variables=tuple(data.variables[parent] for parent in parents),
            n_samples=float(moments.counts.sum()),
            moments=moments,
            factor_codes=factor_codes,
            centres=cache.standard.centres[columns],
            scales=cache.standard.scales[columns],
            is_shrunk=self.is_shrunk,
        )

    def batch(self, data: Encoded, child: int, criterion: Criterion) -> Batch | None:
        lines = separate_lines(self._as_modelled(data).moments, child, criterion)
        if lines is None:
            return None
        of_units = self.fit(data, child, ()).score(criterion) - lines([()])[0]
        return lambda sets: lines(sets) + of_units

    def kernel(self, data: Encoded, child: int) -> Kernel[..., None]:
        return score_separate_lines

    def _as_modelled(self, data: Encoded) -> Encoded:
        return data

    def _is_among_regressions(self, job: ScoringJob) -> bool:
        """Then few families share their factors, and so their moments."""
        is_evidence = job.criterion.method is Method.EXACT
        return (
            self.is_shrunk and is_evidence and bool(job.data.discrete) and not too_large(job.data)
        )

    def in_words(self, family: FamilyFit) -> str:
        if any(parent.is_discrete for parent in family.parent_variables):
            return self.name
        return "normal regression"

    def supports(self, criterion: Criterion) -> bool:
        if criterion.method in (Method.LIKELIHOOD, Method.INTEGRATED):
            return True
        return criterion.prior.strength is not None

    def refusal(self, score_name: str, children: Sequence[str]) -> str:
        return (
            f"The score {score_name} is for discrete variables, and not for the continuous "
            f"{listing(children, 3)}. Use 'bic', 'aic', 'laplace', or for the exact evidence, "
            "'bge'."
        )

    def scorers(self, job: ScoringJob, children: Sequence[int]) -> dict[int, Scorer]:
        if job.criterion.method is Method.INTEGRATED:  # each family needs a quadrature
            return super().scorers(job, children)
        scorer_type = RegressionScorer if self._is_among_regressions(job) else GaussianScorer
        return dict.fromkeys(children, scorer_type(self, job))


class ScaledLines(GaussianForm):
    """The same, with each measurement on the scale that is best for it alone."""

    name = "scaled lines"

    def under(self, model: str) -> Self | None:
        return None if model == FULL_TABLES else super().under(model)

    def takes_child(self, data: Encoded, child: int) -> bool:
        """Without a discrete parent, a regression has the same lines."""
        return bool(data.discrete) and data.has_scales and super().takes_child(data, child)

    def fit(self, data: Encoded, child: int, parents: Sequence[int]) -> FamilyFit:
        return ScaledFamily.of(super().fit(data.on_best_scales, child, parents), data)

    def _as_modelled(self, data: Encoded) -> Encoded:
        return data.on_best_scales

    def in_words(self, family: FamilyFit) -> str:
        return GAUSSIAN.in_words(family) + as_fitted(family).variable.scale.in_words

    def supports(self, criterion: Criterion) -> bool:
        return criterion.method is not Method.INTEGRATED and super().supports(criterion)

    def scorers(self, job: ScoringJob, children: Sequence[int]) -> dict[int, Scorer]:
        if self._is_among_regressions(job):
            return super().scorers(job, children)
        data, criterion = job.data, job.criterion
        of_scales = np.zeros(len(data.variables))
        for child in children:
            alone = self.fit(data, child, ())
            if math.isfinite(score := alone.score(criterion)):
                of_scales[child] = score - as_fitted(alone).score(criterion)
        scorer = GaussianScorer(GAUSSIAN, job._replace(data=data.on_best_scales))
        return dict.fromkeys(children, PricedScorer(scorer, np.zeros(scorer.n), -of_scales))


GAUSSIAN = GaussianForm()
