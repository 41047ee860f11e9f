"""The registry of forms, and `Model`: which of them a family may take.

Scoring and fitting both ask the model, so they cannot disagree. Files ask the registry.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnscore.core.arguments import check_choice
from bnscore.core.choices import FULL_TABLES
from bnscore.core.errors import BnscoreError, Remedy
from bnscore.core.phrases import listing, option
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind, Variable
from bnscore.glm.bases import MAX_LEVEL
from bnscore.graph.annotations import FormChoice
from bnscore.graph.constraints import Constraints, Parents, parent_numbers
from bnscore.graph.dag import DAG
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.form import FamilyScore, Form, ScoringJob
from bnscore.nodes.gaussian.gaussian_form import GAUSSIAN
from bnscore.nodes.glm.regression_form import (
    GeneralisedRegression,
    NormalRegression,
    RegressionForm,
)
from bnscore.nodes.table.table_form import TABLE
from bnscore.scorer.combined_scorer import CombinedScorer, Part
from bnscore.scorer.scorer import Scorer

FORMS: list[Form] = [TABLE, GAUSSIAN, NormalRegression(), GeneralisedRegression()]


# The options under which any kind of variable may be a parent of any.
ANY_PARENT = f"{option('model', 'auto')} with {option('score', 'evidence')}"


def model_named(name: str) -> Model:
    tables = [form for form in FORMS if not isinstance(form, RegressionForm)]
    lines = [form for form in FORMS if isinstance(form, RegressionForm)]
    curves = [replace(form, max_level=MAX_LEVEL) for form in lines]
    shrunk = [replace(GAUSSIAN, is_shrunk=True) if form is GAUSSIAN else form for form in tables]
    forms: dict[str, Sequence[Form]] = {
        FULL_TABLES: tables,
        "linear": lines,
        "smooth": curves,
        "auto": [*shrunk, *curves],
    }
    return Model(tuple(forms[check_choice("model", name, forms)]), name)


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
                Remedy("take them as measurements", "continuous", counts),
            )
        for form in self.forms:
            if refusal := form.obstacle(data):
                raise refusal

    def has_exact_e_step(self, data: Encoded) -> bool:
        """Whether every graph has one."""
        return have_exact_e_step(self.children_by_form(data), data)

    def stand_ins(self, data: Encoded, constraints: Constraints, monitor: Monitor) -> list[Scorer]:
        """Those of its costly forms, which are alike."""
        costly = next(form for form in self.forms if form.is_costly)
        return costly.stand_ins(data, constraints, monitor)

    def forms_serving(self, data: Encoded, child: int, parents: Sequence[int]) -> list[Form]:
        child_kind = data.variables[child].kind
        parent_kinds = {data.variables[parent].kind for parent in parents}
        return [form for form in self.forms if form.serves(child_kind, parent_kinds)]

    def best_forms(
        self, data: Encoded, graph: DAG, choose: Callable[[int, Parents], Form]
    ) -> list[Form]:
        """The form of each variable, in the data's order.

        A graph keeps those that it remembers, and `choose` gives that of any other family.
        """
        kinds = {variable.kind for variable in data.variables}
        usable = [form for form in self.forms if form.child_kinds & kinds]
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
        """None if the variables are no longer of kinds that the remembered form serves."""
        for form in self.forms_serving(data, child, parents):
            if choice is not None and form.name == choice.name:
                return form.recalled(choice)
        return None

    def best_form(
        self, data: Encoded, child: int, parents: Sequence[int], score: FamilyScore
    ) -> Form:
        """The form of a family in a user's graph. It is an error if none serves."""
        forms = self.forms_serving(data, child, parents)
        if len(forms) == 1 and not self.has_curves:
            return forms[0]
        if not forms:
            parent_variables = [data.variables[parent] for parent in parents]
            raise BnscoreError(self._why_unserved(data.variables[child], parent_variables))
        fits = {form: form.best_fit(data, child, parents, score) for form in forms}
        best = max(fits, key=lambda form: score(fits[form]))
        return best.chosen_for(fits[best])

    def best_score(
        self, score: FamilyScore, data: Encoded, child: int, parents: Sequence[int]
    ) -> float:
        """The score of a family that a search tries. It is −∞ if no form serves."""
        return max(map(score, self.fits(score, data, child, parents)), default=-math.inf)

    def fits(
        self, score: FamilyScore, data: Encoded, child: int, parents: Sequence[int]
    ) -> list[FamilyFit]:
        """The family under each form that serves it."""
        forms = self.forms_serving(data, child, parents)
        return [form.best_fit(data, child, parents, score) for form in forms]

    def children_by_form(self, data: Encoded) -> dict[Form, list[int]]:
        """The forms that some variable of the data may take, with those variables."""
        kinds = [variable.kind for variable in data.variables]
        children = {
            form: [number for number, kind in enumerate(kinds) if kind in form.child_kinds]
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

    def _why_unserved(self, child: Variable, parents: Sequence[Variable]) -> str:
        if counts := [v.name for v in (child, *parents) if v.kind is Kind.COUNT]:
            return f"Only a regression can model the counts {listing(counts)}."
        for parent in parents:
            if not any(form.serves(child.kind, {parent.kind}) for form in self.forms):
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


def _takes_parent(form: Form, data: Encoded) -> np.ndarray:
    return np.array([variable.kind in form.parent_kinds for variable in data.variables])
