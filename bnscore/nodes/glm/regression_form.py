"""The regression forms: one for measurements, and one for labels, ordered labels and counts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from bnscore.core.choices import FULL_TABLES
from bnscore.core.errors import BnscoreError, Remedy
from bnscore.core.phrases import listing
from bnscore.core.running.monitor import Monitor
from bnscore.data.cluster.distributed_table import DistributedTable
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.graph.annotations import FormChoice
from bnscore.graph.constraints import Constraints
from bnscore.nodes.criterion import Criterion, Method
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.form import FamilyScore, Form, ScoringJob
from bnscore.nodes.glm.design import Design, too_large
from bnscore.nodes.glm.generalised_family import GeneralisedFamily
from bnscore.nodes.glm.normal_family import NormalFamily
from bnscore.nodes.glm.regression_family import RegressionFamily
from bnscore.nodes.glm.regression_node import RegressionNode
from bnscore.nodes.glm.regression_scorer import RegressionScorer
from bnscore.nodes.glm.stand_in_scorer import StandInScorer
from bnscore.scorer.scorer import Scorer

_LIKELIHOODS = {
    Kind.MEASUREMENT: "normal",
    Kind.LABEL: "softmax",
    Kind.ORDERED: "ordinal",
    Kind.COUNT: "negative binomial",
}
MAX_STAND_IN_LEVEL = 2  # of the curves that propose edges
_LAPLACE = (Method.LAPLACE_MLE, Method.LAPLACE_MAP)


@dataclass(frozen=True)
class RegressionForm(Form):
    """Each parent adds a term to the child's linear predictor.

    Attributes:
        max_level: the freest curve that a parent may have; 0 allows only lines.
        curves: the parents that have a curve, by name and with its level, once that is chosen.
    """

    max_level: int = 0
    curves: tuple[tuple[str, int], ...] = ()

    name = "regression"
    parent_kinds = frozenset(Kind)
    distribution_type = RegressionNode
    is_costly = True
    keeps_ties = False
    family_type: ClassVar[type[NormalFamily | GeneralisedFamily]]

    @property
    def has_curves(self) -> bool:
        return self.max_level > 0

    def obstacle(self, data: Encoded) -> BnscoreError | None:
        if isinstance(data, DistributedTable):
            return BnscoreError(
                "A regression needs the rows in this process, and they are on a cluster.",
                Remedy("take full tables", "model", FULL_TABLES),
            )
        return too_large(data)

    def fit(self, data: Encoded, child: int, parents: Sequence[int]) -> RegressionFamily:
        columns = Design.of(data)
        levels = dict(self.curves)
        is_whole_table = data.rows_key(child) is None
        return self.family_type(
            variable=data.variables[child],
            parent_variables=tuple(data.variables[parent] for parent in parents),
            n_samples=data.n_samples if is_whole_table else float(columns.weights_for(child).sum()),
            columns=columns,
            child_number=child,
            parent_numbers=tuple(parents),
            levels=tuple(levels.get(data.names[parent], 0) for parent in parents),
        )

    def best_fit(
        self, data: Encoded, child: int, parents: Sequence[int], score: FamilyScore
    ) -> RegressionFamily:
        lines = replace(self, curves=()).fit(data, child, parents)
        return lines.with_best_levels(self.max_level, score)

    def chosen_for(self, family: FamilyFit) -> Self:
        assert isinstance(family, RegressionFamily)
        pairs = zip(family.parents, family.levels, strict=True)
        return replace(self, curves=tuple((parent, level) for parent, level in pairs if level))

    @property
    def choice(self) -> FormChoice:
        return FormChoice(self.name, self.curves)

    def recalled(self, choice: FormChoice) -> Self:
        return replace(self, curves=choice.curves)

    def in_words(self, family: FamilyFit) -> str:
        kind = family.variable.kind
        is_logistic = kind is Kind.LABEL and len(family.variable.states) == 2
        words = f"{'logistic' if is_logistic else _LIKELIHOODS[kind]} regression"
        if self.curves:
            words += f", curved in {', '.join(name for name, _ in self.curves)}"
        return words

    def refusal(self, score_name: str, children: Sequence[str]) -> str:
        return (
            f"The score {score_name} has no value for a regression, which {listing(children, 3)} "
            "may be under this model. Use 'evidence', 'laplace', 'bic' or 'aic'."
        )

    def scorers(self, job: ScoringJob, children: Sequence[int]) -> dict[int, Scorer]:
        return dict.fromkeys(children, RegressionScorer(self, job))

    def stand_ins(self, data: Encoded, constraints: Constraints, monitor: Monitor) -> list[Scorer]:
        levels = range(min(MAX_STAND_IN_LEVEL, self.max_level) + 1)
        return [StandInScorer(data, level, constraints, monitor) for level in levels]


class NormalRegression(RegressionForm):
    child_kinds = frozenset({Kind.MEASUREMENT})
    family_type = NormalFamily

    def supports(self, criterion: Criterion) -> bool:
        if criterion.method in (*_LAPLACE, Method.EXACT):
            return criterion.prior.strength is not None
        return criterion.method is Method.LIKELIHOOD


class GeneralisedRegression(RegressionForm):
    child_kinds = frozenset({Kind.LABEL, Kind.ORDERED, Kind.COUNT})
    family_type = GeneralisedFamily

    def supports(self, criterion: Criterion) -> bool:
        if criterion.method is Method.EXACT:
            return criterion.allows_laplace
        return criterion.method in (Method.LIKELIHOOD, *_LAPLACE)
