"""The registry of forms, and `Model`: which of them a family may take.

Scoring and fitting both ask the model, so they cannot disagree. Files ask the registry.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import cast, get_args

import numpy as np

from bnscore.core.arguments import check_choice
from bnscore.core.choices import FULL_TABLES, ModelName
from bnscore.core.errors import BnscoreError, Remedy
from bnscore.core.phrases import listing, option
from bnscore.core.scales import OWN_UNITS
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.graph.annotations import FormChoice
from bnscore.graph.constraints import Parents, parent_numbers
from bnscore.graph.dag import DAG
from bnscore.graph.text import arrow
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.form import FamilyScore, Form, ScoringJob
from bnscore.nodes.gaussian.gaussian_form import GAUSSIAN, ScaledLines
from bnscore.nodes.glm.regression_form import (
    ChangeRegression,
    GeneralisedRegression,
    NormalRegression,
    RobustRegression,
    TwoPartRegression,
)
from bnscore.nodes.glm.regression_scorer import known_scores
from bnscore.nodes.table.table_form import TABLE
from bnscore.schema.skew import needs_log
from bnscore.scorer.combined_scorer import CombinedScorer, Part
from bnscore.scorer.scorer import Scorer

FORMS: list[Form] = [
    TABLE,
    GAUSSIAN,
    ScaledLines(),
    NormalRegression(),
    ChangeRegression(),
    RobustRegression(),
    TwoPartRegression(),
    GeneralisedRegression(),
]

TIE = 1e-7  # nats; two forms of the same distribution differ by rounding alone
NEAR_TIE = 0.1  # a kernel's score is well within this of its twin's

# The options under which any kind of variable may be a parent of any.
ANY_PARENT = f"{option('model', 'auto')} with {option('score', 'evidence')}"
FROM_EVENT = "leads from a time to an event, which may be censored, and so can be no parent"


def model_named(name: str) -> Model:
    check_choice("model", name, get_args(ModelName))
    return Model(tuple(filter(None, (form.under(name) for form in FORMS))), name)


def full_tables() -> Model:
    return model_named(FULL_TABLES)


@dataclass(frozen=True)
class Model:
    """A family takes whichever of the forms that serve it scores best; in a tie, the first."""

    forms: tuple[Form, ...]
    name: str = FULL_TABLES

    @property
    def is_costly(self) -> bool:
        return any(form.is_costly for form in self.forms)

    @property
    def keeps_ties(self) -> bool:
        return all(form.keeps_ties for form in self.forms)

    @property
    def has_curves(self) -> bool:
        return any(form.has_curves for form in self.forms)

    @property
    def is_full_tables(self) -> bool:
        """Whether a variable's kind alone says what its form is: a table, or separate lines."""
        return self.name == FULL_TABLES

    def prepared(self, data: Encoded) -> Encoded:
        """Only regressions allow for subjects, and only "auto" looks for heaps and scales."""
        if self.is_full_tables:
            return data.as_independent.unshaped
        data = data.gathered() if data.sample is None else data
        if self.name != "auto":
            return data.unshaped
        has_two_parts = any(isinstance(form, TwoPartRegression) for form in self.forms)
        return data.shaped if has_two_parts else data.shaped_without_heaps

    def models_kind(self, kind: Kind) -> bool:
        return any(kind in form.child_kinds for form in self.forms)

    def with_only(self, is_kept: Callable[[Form], bool]) -> Model:
        return replace(self, forms=tuple(filter(is_kept, self.forms)))

    def check(self, data: Encoded) -> None:
        counts = [variable.name for variable in data.variables if variable.kind is Kind.COUNT]
        if counts and not self.models_kind(Kind.COUNT):
            raise BnscoreError(
                f"Only a regression can model the counts {listing(counts)}, and this model or "
                "score has none.",
                Remedy("allow regressions", "model", "auto"),
                Remedy("take them as continuous", "continuous", counts),
            )
        events = [variable.name for variable in data.variables if variable.follow_up]
        if events and not self.models_kind(Kind.EVENT_TIME):
            raise BnscoreError(
                f"Only a regression can model the time to an event {listing(events)}, and this "
                f"model or score has none. Give {ANY_PARENT}."
            )
        for form in self.forms:
            if refusal := form.obstacle(data):
                raise refusal

    def has_exact_e_step(self, data: Encoded) -> bool:
        """Whether every graph has one."""
        return have_exact_e_step(self.children_by_form(data), data)

    def forms_serving(self, data: Encoded, child: int, parents: Sequence[int]) -> list[Form]:
        return [form for form in self.forms if form.serves(data, child, parents)]

    def chooses_on_sample(self, data: Encoded) -> bool:
        return self.is_costly and data.choosing_rows is not None

    def _chosen_on_sample(
        self, data: Encoded, child: int, parents: Sequence[int], score: FamilyScore
    ) -> Form:
        """In a tie a regression wins, since it needs only sums of the rows."""
        sample, key = data.choosing_rows, (self, score, child, *parents)
        assert sample is not None
        if key not in data.fitted_families:
            serving = Model(tuple(reversed(self.forms_serving(data, child, parents))), self.name)
            data.fitted_families[key] = serving.best_form(sample, child, parents, score)
        return cast(Form, data.fitted_families[key])

    def _forms_to_fit(self, data: Encoded, child: int, parents: Sequence[int]) -> list[Form]:
        forms = self.forms_serving(data, child, parents)
        if len(forms) < 2:
            return forms
        cheap = (f for f in forms if not any(f.sure_loss(data, child, p) for p in parents))
        return [form for form in cheap if form.is_worth_fitting(data, child, parents)] or forms

    def best_forms(
        self, data: Encoded, graph: DAG, choose: Callable[[int, Parents], Form]
    ) -> list[Form]:
        """The form of each variable, in the data's order.

        A graph keeps those that it remembers, and `choose` gives that of any other family.
        """
        kinds = {variable.kind for variable in data.variables}
        usable = list(self.children_by_form(data))
        is_only_form = len(usable) == 1 and kinds <= usable[0].child_kinds & usable[0].parent_kinds
        if is_only_form and not self.has_curves:
            return usable * len(data.variables)  # nothing to choose, and a small search is quick
        remembered = graph.annotations.forms if graph.annotations.model == self.name else {}
        return [
            self._recalled(data, child, parents, remembered.get(data.names[child]))
            or choose(child, parents)
            for child, parents in enumerate(parent_numbers(graph, data.names))
        ]

    def _recalled(
        self, data: Encoded, child: int, parents: Sequence[int], choice: FormChoice | None
    ) -> Form | None:
        """None if the remembered form no longer serves. Files before version 4 name no scale,
        though their variable may have been logged, so one that needs a logarithm chooses anew."""
        name = data.names[child]
        if choice and not choice.scale and data.shape(name).scales[0] != OWN_UNITS:
            choice = None if needs_log(data.values[name], data.row_weights) else choice
        for form in self.forms_serving(data, child, parents):
            if choice and form.name == choice.name:
                return form.recalled(choice)
        return None

    def best_form(
        self, data: Encoded, child: int, parents: Sequence[int], score: FamilyScore
    ) -> Form:
        """The form of a family in a user's graph. It is an error if none serves."""
        if self.chooses_on_sample(data):
            return self._chosen_on_sample(data, child, parents, score)
        forms = self._forms_to_fit(data, child, parents)
        if len(forms) == 1 and not self.has_curves:
            return forms[0]
        if not forms:
            raise BnscoreError(self._why_unserved(data, child, parents))
        fit = functools.cache(lambda form: form.best_fit(data, child, parents, score))
        if len(forms) > 1:
            known = known_scores(data, forms, (child, tuple(parents)), score)
            rough = {form: known[form] if form in known else score(fit(form)) for form in forms}
            forms = _near_the_best(rough, NEAR_TIE)
        if len(forms) > 1:
            forms = _near_the_best({form: score(fit(form)) for form in forms}, TIE)
        return forms[0].chosen_for(fit(forms[0]))

    def best_score(
        self, score: FamilyScore, data: Encoded, child: int, parents: Sequence[int]
    ) -> float:
        """The score of a family that a search tries. It is −∞ if no form serves."""
        return max(map(score, self.fits(score, data, child, parents)), default=-math.inf)

    def fits(
        self, score: FamilyScore, data: Encoded, child: int, parents: Sequence[int]
    ) -> list[FamilyFit]:
        """The family under each form that serves it."""
        if self.chooses_on_sample(data) and self.forms_serving(data, child, parents):
            return [self._chosen_on_sample(data, child, parents, score).fit(data, child, parents)]
        forms = self._forms_to_fit(data, child, parents)
        return [form.best_fit(data, child, parents, score) for form in forms]

    def children_by_form(self, data: Encoded) -> dict[Form, list[int]]:
        """The forms that some variable of the data may take, with those variables."""
        children = {
            form: [child for child in range(len(data.names)) if form.takes_child(data, child)]
            for form in self.forms
        }
        return {form: served for form, served in children.items() if served}

    def possible_edges(self, data: Encoded) -> np.ndarray:
        """[child, parent]: the edges that some form serves."""
        is_possible = np.zeros((len(data.variables),) * 2, bool)
        for form, children in self.children_by_form(data).items():
            is_possible[children] |= _takes_parent(form, data)
        return is_possible

    def scorer(self, job: ScoringJob) -> Scorer:
        """Each form's batch scorers, joined into the one that a search sees."""
        parts: list[list[Part]] = [[] for _ in job.data.variables]
        for form, children in self.children_by_form(job.data).items():
            takes_parent = _takes_parent(form, job.data)
            constraints = job.constraints
            if not takes_parent.all():
                constraints = replace(constraints, allowed=constraints.allowed & takes_parent)
            scorers = form.scorers(job._replace(constraints=constraints), children)
            part_of = {scorer: Part(scorer, takes_parent) for scorer in set(scorers.values())}
            for child, scorer in scorers.items():
                parts[child].append(part_of[scorer])
        return CombinedScorer.of(parts, job.constraints)

    def _why_unserved(self, data: Encoded, number: int, numbers: Sequence[int]) -> str:
        child, *parents = (data.variables[member] for member in (number, *numbers))
        if events := [parent.name for parent in parents if parent.follow_up]:
            return f"The edge {arrow(events[0], child.name)} {FROM_EVENT}. Turn it round."
        if counts := [v.name for v in (child, *parents) if v.kind is Kind.COUNT]:
            return f"Only a regression can model the counts {listing(counts)}."
        for parent in parents:
            if not any(form.serves(data, number, [data.index[parent.name]]) for form in self.forms):
                return (
                    f"{parent.name!r} is continuous, and cannot be a parent of {child.name!r}: a "
                    "discrete variable has only discrete parents under this model and score. Turn "
                    f"the edge round, cut {parent.name!r} into bins, or give "
                    f"{ANY_PARENT}."
                )
        names = listing(parent.name for parent in parents)
        return f"No form of {child.name!r} takes {names} together as parents. Remove an edge."


def have_exact_e_step(forms: Iterable[Form], data: Encoded) -> bool:
    """EM has one for tables alone, and for normal measurements alone. Sampling serves the rest."""
    return not data.set_by_hand and set(forms) in ({TABLE}, {GAUSSIAN})


def _near_the_best(scores: dict[Form, float], margin: float) -> list[Form]:
    least = max(scores.values()) - margin
    return [form for form, score in scores.items() if score >= least] or list(scores)


def _takes_parent(form: Form, data: Encoded) -> np.ndarray:
    return np.array([variable.kind in form.parent_kinds for variable in data.variables])
