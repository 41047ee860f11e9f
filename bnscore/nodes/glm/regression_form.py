"""The regression forms: one in closed form, one by Newton's method, and one of both parts."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self, cast

import numpy as np

from bnscore.core.context import CYCLES, STEP, SUBJECT, TIME
from bnscore.core.errors import BnscoreError
from bnscore.core.jit import Kernel
from bnscore.core.phrases import listing, plain_number
from bnscore.core.scales import OWN_UNITS, Scale
from bnscore.core.series import Lagged
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.glm.likelihoods.likelihood import NewtonLikelihood
from bnscore.glm.likelihoods.registry import usual_likelihood
from bnscore.glm.likelihoods.sinh_arcsinh import SinhArcsinh
from bnscore.glm.terms.curve import Curve
from bnscore.glm.terms.registry import TERMS, term_named
from bnscore.graph.annotations import FormChoice, TermChoice
from bnscore.nodes.criterion import Criterion, Method
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.form import FamilyScore, Form, ScoringJob
from bnscore.nodes.glm.compiled.bank import Bank
from bnscore.nodes.glm.compiled.batch import Batch
from bnscore.nodes.glm.compiled.generalised_scores import (
    score_generalised_families,
    score_mixed_families,
)
from bnscore.nodes.glm.compiled.normal_scores import score_normal_families
from bnscore.nodes.glm.design import Block, Design, TermTypes, too_large
from bnscore.nodes.glm.generalised_family import GeneralisedFamily, rows_of_family
from bnscore.nodes.glm.gram import Gram
from bnscore.nodes.glm.long_tables import on_all_rows
from bnscore.nodes.glm.mixed_families import MixedNormalFamily, SubjectlessFamily
from bnscore.nodes.glm.noise_gain import gain_of_free_noise
from bnscore.nodes.glm.normal_family import NormalFamily, Target
from bnscore.nodes.glm.regression_family import RegressionFamily
from bnscore.nodes.glm.regression_node import RegressionNode
from bnscore.nodes.glm.regression_scorer import RegressionScorer
from bnscore.nodes.glm.two_parts import TwoPartFamily, TwoPartNode, part_variable
from bnscore.nodes.scaled_family import ScaledFamily, as_fitted
from bnscore.scorer.scorer import Scorer

MIN_WIDE = 10  # predictors
SURE_LOSS = 10.0  # nats
MIN_GAIN_OF_NOISE = 0.02  # nats a row
_LAPLACE = (Method.LAPLACE_MLE, Method.LAPLACE_MAP)


@dataclass(frozen=True)
class RegressionForm(Form):
    """Each parent adds a term to the child's linear predictor.

    Attributes:
        term_types: those that may take the place of a line or a factor, or join them.
        chosen: the terms and the scale, once they are chosen.
    """

    term_types: TermTypes = ()
    chosen: FormChoice = FormChoice("")  # noqa: RUF009 (it is a tuple)

    name = "regression"
    parent_kinds = frozenset(Kind) - {Kind.EVENT_TIME}
    distribution_type: ClassVar[type[Distribution]] = RegressionNode
    is_costly = True
    keeps_ties = False

    def under(self, model: str) -> Self | None:
        types: dict[str, TermTypes] = {"linear": (), "smooth": (Curve,), "auto": tuple(TERMS)}
        return replace(self, term_types=types[model]) if model in types else None

    @property
    def has_curves(self) -> bool:
        return bool(self.term_types)

    def obstacle(self, data: Encoded) -> BnscoreError | None:
        return too_large(data.choosing_rows or data)

    def fit(self, data: Encoded, child: int, parents: Sequence[int]) -> FamilyFit:
        sample, key = data.choosing_rows, (self, child, *parents)
        if sample is None:
            return self.fit_directly(data, child, parents)
        if key not in data.fitted_families:
            data.fitted_families[key] = on_all_rows(self.fit_directly(sample, child, parents), data)
        return cast(FamilyFit, data.fitted_families[key])

    @abstractmethod
    def fit_directly(self, data: Encoded, child: int, parents: Sequence[int]) -> FamilyFit:
        """From the table's own `Design`."""

    @abstractmethod
    def best_fit(
        self, data: Encoded, child: int, parents: Sequence[int], score: FamilyScore
    ) -> FamilyFit: ...

    def chosen_for(self, family: FamilyFit) -> Self:
        regression = cast(RegressionFamily, as_fitted(family))
        scale = regression.variable.scale.name
        return self.recalled(FormChoice("", regression.choices, scale=scale))

    @property
    def choice(self) -> FormChoice:
        return self.chosen._replace(name=self.name)

    def recalled(self, choice: FormChoice) -> Self:
        return replace(self, chosen=choice._replace(name="", kind=""))

    def refusal(self, score_name: str, children: Sequence[str]) -> str:
        return (
            f"The score {score_name} has no value for a regression, which {listing(children, 3)} "
            "may be under this model. Use 'evidence', 'laplace', 'bic' or 'aic'."
        )

    def scorers(self, job: ScoringJob, children: Sequence[int]) -> dict[int, Scorer]:
        return dict.fromkeys(children, RegressionScorer(self, job))


class NormalRegression(RegressionForm):
    child_kinds = frozenset({Kind.MEASUREMENT})
    target_in_words: ClassVar[str] = ""

    def supports(self, criterion: Criterion) -> bool:
        if criterion.method in (*_LAPLACE, Method.EXACT):
            return criterion.prior.strength is not None
        return criterion.method is Method.LIKELIHOOD

    def fit_directly(self, data: Encoded, child: int, parents: Sequence[int]) -> FamilyFit:
        design = Design.of(data)
        scale = data.shape(data.names[child]).scale_named(self.chosen.scale or OWN_UNITS.name)
        blocks = _remembered(design, self._with_terms(data, child, parents), self.chosen.terms)
        return self._family(design, child, parents, blocks, scale)

    def best_fit(
        self, data: Encoded, child: int, parents: Sequence[int], score: FamilyScore
    ) -> FamilyFit:
        """The scale is chosen under lines, and again once the terms are."""
        design = Design.of(data)
        scales = data.shape(data.names[child]).scales

        def on_best_scale(blocks: tuple[Block, ...]) -> FamilyFit:
            scaled = [self._family(design, child, parents, blocks, scale) for scale in scales]
            return max(scaled, key=score) if len(scaled) > 1 else scaled[0]

        lines = on_best_scale(_lines(design, self._with_terms(data, child, parents)))
        best = cast(NormalFamily, as_fitted(lines)).with_best_terms(self.term_types, score)
        return lines if best is as_fitted(lines) else on_best_scale(best.blocks)

    def batch(self, data: Encoded, child: int, criterion: Criterion) -> Batch | None:
        design = Design.of(data)
        bank, scales = Bank.of(design, self.term_types), data.shape(data.names[child]).scales
        roots = [as_fitted(self._family(design, child, (), (), scale)) for scale in scales]
        scores = bank.normal(cast(list[NormalFamily], roots), criterion) if bank else None
        return scores and (
            lambda sets: scores([self._with_terms(design.table, child, s) for s in sets])
        )

    def kernel(self, data: Encoded, child: int) -> Kernel[..., None]:
        return score_normal_families

    def in_words(self, family: FamilyFit) -> str:
        regression = cast(RegressionFamily, as_fitted(family))
        on_scale = regression.variable.scale.in_words
        return f"normal regression{self.target_in_words}{on_scale}{_terms_in_words(regression)}"

    def _with_terms(self, data: Encoded, child: int, parents: Sequence[int]) -> Sequence[int]:
        return parents

    def _target(self, design: Design, gram: Gram, name: str, scale: Scale) -> Target:
        return Target.level(design.line(name, scale))

    def _family(
        self,
        design: Design,
        child: int,
        parents: Sequence[int],
        blocks: tuple[Block, ...],
        scale: Scale,
    ) -> FamilyFit:
        table, gram = design.table, Gram.of(design, child, omits_heaps=True)
        variable = table.variables[child]
        is_whole_table = table.rows_key(child) is None and not variable.heaps
        family = (MixedNormalFamily if design.has_intercepts(child) else NormalFamily)(
            variable.on(scale),
            tuple(table.variables[parent] for parent in parents),
            table.n_samples if is_whole_table else gram.n_samples,
            design,
            child,
            blocks,
            gram,
            self._target(design, gram, variable.name, scale),
        )
        return ScaledFamily.of(family, table)


class ChangeRegression(NormalRegression):
    """It explains a measurement's change since the step before, which is then one of its parents.

    Like that of its level, this gives the density of the measurement, so the two compare.
    """

    name = "changes"
    target_in_words = " of its changes"

    def under(self, model: str) -> Self | None:
        return super().under(model) if model == "auto" else None

    def takes_child(self, data: Encoded, child: int) -> bool:
        has_step_before = STEP in data.context and _step_before(data, child) is not None
        return has_step_before and super().takes_child(data, child)

    def serves(self, data: Encoded, child: int, parents: Sequence[int]) -> bool:
        return super().serves(data, child, parents) and _step_before(data, child) in parents

    def _with_terms(self, data: Encoded, child: int, parents: Sequence[int]) -> Sequence[int]:
        return [parent for parent in parents if parent != _step_before(data, child)]

    def _target(self, design: Design, gram: Gram, name: str, scale: Scale) -> Target:
        return Target.change(gram, *(design.line(n, scale) for n in (Lagged(name, 1).name, name)))


def _step_before(data: Encoded, child: int) -> int | None:
    return data.index.get(Lagged(data.names[child], 1).name)


class GeneralisedRegression(RegressionForm):
    """For a new likelihood, a subclass names it, and the kinds that it serves."""

    child_kinds = frozenset({Kind.LABEL, Kind.ORDERED, Kind.COUNT, Kind.EVENT_TIME})
    likelihood_type: ClassVar[type[NewtonLikelihood] | None] = None  # by default, the kind's own
    takes_intercepts: ClassVar[bool] = True  # which needs a concave log-likelihood

    def supports(self, criterion: Criterion) -> bool:
        if criterion.method is Method.EXACT:
            return criterion.allows_laplace
        return criterion.method in (Method.LIKELIHOOD, *_LAPLACE)

    def fit_directly(self, data: Encoded, child: int, parents: Sequence[int]) -> GeneralisedFamily:
        design = Design.of(data)
        blocks = _remembered(design, parents, self.chosen.terms)
        return self._family(design, child, parents, blocks).with_any_intercepts()

    def best_fit(
        self, data: Encoded, child: int, parents: Sequence[int], score: FamilyScore
    ) -> GeneralisedFamily:
        """A kernel chooses the terms, if a search of this table has used one."""
        design = Design.of(data)
        bank, criterion = design.banks.get(self.term_types), getattr(score, "criterion", None)
        if bank and criterion and len(parents) > 1 and not design.has_intercepts(child):
            root = self._family(design, child, (), ())
            if terms := bank.best_terms(root, parents, criterion):
                return self._family(design, child, parents, tuple(map(design.block, terms)))
        lines = self._family(design, child, parents, _lines(design, parents)).with_any_intercepts()
        return lines.with_best_terms(self.term_types, score).with_any_intercepts()

    def batch(self, data: Encoded, child: int, criterion: Criterion) -> Batch | None:
        design = Design.of(data)
        bank = Bank.of(design, self.term_types)
        return bank.generalised(self._family(design, child, (), ()), criterion) if bank else None

    def kernel(self, data: Encoded, child: int) -> Kernel[..., None]:
        if self.takes_intercepts and Design.of(data).has_intercepts(child):
            return score_mixed_families
        return score_generalised_families

    def sure_loss(self, data: Encoded, child: int, parent: int) -> float:
        """A softmax of many states is judged by the first Newton step from no parents at all."""
        variable, design = data.variables[child], Design.of(data)
        width = len(variable.states) - 1 if variable.kind is Kind.LABEL else 1
        if width < MIN_WIDE:
            return 0.0
        if (child, parent, self.term_types) not in design.losses:
            line = design.line(data.names[parent])
            alone = self._family(design, child, [parent], (line,))
            root = replace(alone, blocks=(), start=alone.start[: alone.likelihood.n_others])
            offers = [line, *design.offers(self.term_types, (line.choice,))]
            promises = root.promises(offers, -math.inf) if root.n_samples else [(0.0, line)]
            has_table = self.term_types == tuple(TERMS)  # which serves a parent with more weights
            loss = -promises[0][0] if promises else has_table * alone.n_parameters
            design.losses[child, parent, self.term_types] = loss if loss > SURE_LOSS else 0.0
        return design.losses[child, parent, self.term_types]

    def _family(
        self, design: Design, child: int, parents: Sequence[int], blocks: tuple[Block, ...]
    ) -> GeneralisedFamily:
        """Of a variable with heaps, this is the regression of its part."""
        table, weights = design.table, design.weights_for(child)
        variable, y = table.variables[child], table.column(table.names[child])
        if heaps := variable.heaps:
            variable, y = part_variable(variable), heaps.part_of(y)
        likelihood_type = self.likelihood_type or usual_likelihood(variable)
        likelihood = cast(NewtonLikelihood, likelihood_type.of(variable, y, weights))
        n_weights = likelihood.width * sum(len(block.levels) for block in blocks)
        has_subjects = self.takes_intercepts and design.has_intercepts(child) and weights.any()
        return (SubjectlessFamily if has_subjects else GeneralisedFamily)(
            variable=variable,
            parent_variables=tuple(table.variables[parent] for parent in parents),
            design=design,
            child_number=child,
            blocks=blocks,
            n_samples=table.n_samples if table.rows_key(child) is None else float(weights.sum()),
            likelihood=likelihood,
            y=y,
            rows=rows_of_family(design, child, parents, y),
            start=np.append(likelihood.start(y, weights), np.zeros(n_weights)),
        )

    def in_words(self, family: FamilyFit) -> str:
        assert isinstance(family, GeneralisedFamily)
        return f"{family.likelihood.in_words} regression{_terms_in_words(family)}"


class RobustRegression(GeneralisedRegression):
    """A scale tames the far values of a variable, and this those of its noise."""

    name = "robust regression"
    child_kinds = frozenset({Kind.MEASUREMENT})
    likelihood_type = SinhArcsinh
    takes_intercepts = False

    def under(self, model: str) -> Self | None:
        return super().under(model) if model == "auto" else None

    def takes_child(self, data: Encoded, child: int) -> bool:
        return data.shape(data.names[child]).has_heavy_tails

    def is_worth_fitting(self, data: Encoded, child: int, parents: Sequence[int]) -> bool:
        return gain_of_free_noise(Design.of(data), child, parents) > MIN_GAIN_OF_NOISE


class TwoPartRegression(RegressionForm):
    name = "two parts"
    child_kinds = frozenset({Kind.MEASUREMENT})
    distribution_type = TwoPartNode

    def under(self, model: str) -> Self | None:
        return super().under(model) if model == "auto" else None

    def takes_child(self, data: Encoded, child: int) -> bool:
        return data.variables[child].heaps is not None

    def _forms(self) -> tuple[GeneralisedRegression, NormalRegression]:
        of_part = FormChoice("", self.chosen.heap_terms)
        types = self.term_types
        return GeneralisedRegression(types, of_part), NormalRegression(types, self.chosen)

    def supports(self, criterion: Criterion) -> bool:
        return all(form.supports(criterion) for form in self._forms())

    def fit_directly(self, data: Encoded, child: int, parents: Sequence[int]) -> TwoPartFamily:
        of_part, of_rest = self._forms()
        family = (data, child, parents)
        return _joined(of_part.fit_directly(*family), of_rest.fit_directly(*family))

    def best_fit(
        self, data: Encoded, child: int, parents: Sequence[int], score: FamilyScore
    ) -> TwoPartFamily:
        of_part, of_rest = self._forms()
        family = (data, child, parents, score)
        return _joined(of_part.best_fit(*family), of_rest.best_fit(*family))

    def batch(self, data: Encoded, child: int, criterion: Criterion) -> Batch | None:
        of_part, of_rest = (form.batch(data, child, criterion) for form in self._forms())
        return of_part and of_rest and (lambda sets: of_part(sets) + of_rest(sets))

    def kernel(self, data: Encoded, child: int) -> Kernel[..., None]:
        return self._forms()[0].kernel(data, child)

    def chosen_for(self, family: FamilyFit) -> Self:
        assert isinstance(family, TwoPartFamily)
        of_rest = super().chosen_for(family.rest).chosen
        return self.recalled(of_rest._replace(heap_terms=family.part.choices))

    def in_words(self, family: FamilyFit) -> str:
        assert isinstance(family, TwoPartFamily) and family.variable.heaps
        at = " and ".join(
            plain_number(value) for value in family.variable.heaps if np.isfinite(value)
        )
        of_part = _terms_in_words(family.part).removeprefix(", ")
        at += f" ({of_part})" if of_part else ""
        return f"heaped at {at}, and otherwise a {self._forms()[1].in_words(family.rest)}"


def _joined(part: GeneralisedFamily, rest: FamilyFit) -> TwoPartFamily:
    return TwoPartFamily(rest.variable, rest.parent_variables, part.n_samples, part, rest)


def _lines(design: Design, parents: Sequence[int]) -> tuple[Block, ...]:
    return tuple(design.line(design.table.names[parent]) for parent in parents)


def _remembered(
    design: Design, parents: Sequence[int], choices: Iterable[TermChoice]
) -> tuple[Block, ...]:
    """A term that these rows do not offer, as where a kind has changed, gives way to a line."""
    lines = (design.line(design.table.names[parent], OWN_UNITS) for parent in parents)
    blocks = {block.choice.parents: block for block in lines}
    context = design.table.context
    for choice in choices:
        present = [blocks[parent,].choice for parent in choice.parents if (parent,) in blocks]
        if len(present) + len(context.keys() & choice.parents) < len(choice.parents):
            continue
        if choice.parents[0] in context or term_named(choice.name).offers(design.table, present):
            blocks[choice.parents] = design.block(choice)
    return tuple(blocks.values())


def _terms_in_words(family: RegressionFamily) -> str:
    by_words: dict[str, list[str]] = {}
    for choice, term, *_ in family.blocks:
        first = choice.parents[0]
        if first == TIME:
            by_words.setdefault("with a", []).append("trend")
        elif first in CYCLES:
            by_words.setdefault("with a season by", []).append(first.strip("()"))
        else:
            names = (name for name in choice.parents if name != SUBJECT)
            by_words.setdefault(term.in_words, []).append(" × ".join(names))
    if family.has_intercepts:
        by_words["with an intercept for each"] = ["subject"]
    return "".join(f", {words} {', '.join(names)}" for words, names in by_words.items() if words)
