"""`GraphFit`: a graph on some data, from which its scores and its network follow."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnscore.core.scales import OWN_UNITS
from bnscore.data.cluster.distributed_table import DistributedTable
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind, Variable
from bnscore.fit.score_support import prior_for
from bnscore.graph.annotations import FormChoice
from bnscore.graph.constraints import parent_numbers
from bnscore.graph.dag import DAG
from bnscore.graph.equivalence import compelled_edges, split_by
from bnscore.inference.assembly import network_on_data
from bnscore.inference.network import Network
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.form import Form, NoMaximum
from bnscore.nodes.model import Model
from bnscore.nodes.unscored_family import UnscoredFamily
from bnscore.scores.base import Prior, Score
from bnscore.scores.ess import AnyScore, with_best_ess
from bnscore.scores.evidence import BestEvidence
from bnscore.scores.traits import Traits


class ScoreParts(NamedTuple):
    """A graph's score, in its parts."""

    families: tuple[float, ...]
    rest: float = 0.0  # with gaps, the part that belongs to no one family
    error: float = 0.0  # the standard error of a total that is sampled

    @property
    def total(self) -> float:
        return math.fsum((*self.families, self.rest))


class GraphFit:
    """On complete rows, every score is a sum over the families.

    `forms` has the form that the model chose for each variable, in the data's order.
    """

    def __init__(self, data: Encoded, graph: DAG, model: Model, forms: Sequence[Form]) -> None:
        self.data = data
        choices = {
            variable.name: _remembered(form, variable, data)
            for variable, form in zip(data.variables, forms, strict=True)
        }
        annotations = replace(
            graph.annotations,
            hidden=data.hidden,
            model=model.name,
            forms=choices,
            series=data.series,
            subject=data.subject if data.n_subjects else None,
            between=tuple(sorted(data.between)),
        )
        self.graph = graph.annotated(annotations)
        self.model = model
        self.forms = forms

    @cached_property
    def families(self) -> list[FamilyFit]:
        self.prefetch()
        parents = parent_numbers(self.graph, self.data.names)
        families = self._given_the_past(
            form.fit(self.data, child, parents[child]) for child, form in enumerate(self.forms)
        )
        if isinstance(self.data, DistributedTable):  # a regression keeps this once it has it
            _ = [family.log_likelihood for family in families]
        return families

    def _given_the_past(self, families: Iterable[FamilyFit]) -> list[FamilyFit]:
        lagged = set(self.data.lagged)
        return [UnscoredFamily.of(one) if one.child in lagged else one for one in families]

    @property
    def forms_in_words(self) -> dict[str, str]:
        fitted = (f.margin if isinstance(f, UnscoredFamily) else f for f in self.families)
        return {f.child: form.in_words(f) for form, f in zip(self.forms, fitted, strict=True)}

    def prefetch(self) -> None:
        """Have a cluster count the families now, so that the fit can outlive it."""
        parents = parent_numbers(self.graph, self.data.names)
        self.data.prefetch((*members, child) for child, members in enumerate(parents))

    @property
    def log_likelihood(self) -> float:
        return math.fsum(self.family_log_likelihoods)

    @property
    def family_log_likelihoods(self) -> tuple[float, ...]:
        return self.in_user_units([family.log_likelihood for family in self.families])

    def in_user_units(self, scores: Sequence[float]) -> tuple[float, ...]:
        """A family knows only the scale of its model. `scores` has a number for each."""
        return tuple(np.add(scores, self.data.log_jacobians).tolist())

    @property
    def log_jacobian(self) -> float:
        """What the logged measurements add to the score of any graph."""
        return math.fsum(self.data.log_jacobians)

    @property
    def hypothesis(self) -> object:
        """Equal for two graphs that these data cannot tell apart."""
        data = self.data
        edges = self.graph.edges
        tested = split_by(data.experiments.targets, edges) if data.experiments else ()
        sizes = tuple(data.sizes) if data.hidden else ()
        if not self.model.keeps_ties:
            return self.graph, tuple(self.forms), data.variables
        logged = frozenset(data.before_logs)
        return self.graph.cpdag(), frozenset(compelled_edges(edges, tested)), sizes, logged

    def score_parts(self, score: Score) -> ScoreParts:
        scores = [0.0 if isinstance(f, UnscoredFamily) else score(f) for f in self.families]
        for family, value in zip(self.families, scores, strict=True):
            if value == -math.inf and family.fault:
                other = "" if isinstance(score, BestEvidence) else ", or use the score 'evidence'"
                raise NoMaximum(
                    f"{family.fault} So the likelihood has no maximum, and {score.name} no value. "
                    f"Give it fewer parents{other}."
                )
        return ScoreParts(self.in_user_units(scores))

    def traits(self, score: Score) -> Traits:
        traits = Traits.of(score)
        return traits._replace(
            prior=prior_for(self.data, traits.prior),
            is_equivalent=traits.is_equivalent and self.model.keeps_ties,
        )

    def filled(self, random: np.random.Generator) -> Encoded:
        """Rows without gaps, whose statistics are about those that this graph expects."""
        return self.data

    def tuned(self, score: AnyScore) -> AnyScore:
        """The score, with the best number for this graph in place of an `ess` of "auto"."""
        return with_best_ess(score, lambda prior: self.score_parts(prior).total)

    def network(self, prior: Prior) -> Network:
        return network_on_data(self.graph, self.families, prior.hyperparameters, self.data)


def _remembered(form: Form, variable: Variable, data: Encoded) -> FormChoice:
    """A measurement that could have had another scale says which it has."""
    had_choice = data.shapes is not None and variable.kind is Kind.MEASUREMENT
    scale = form.choice.scale or OWN_UNITS.name if had_choice else ""
    return form.choice._replace(kind=variable.kind.value, scale=scale)
