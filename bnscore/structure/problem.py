"""`Problem`: what a search is to solve: data, a model, a score and constraints."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.jit import Kernel
from bnscore.core.phrases import listing, option
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.missing.available_cases import never_seen_together
from bnscore.fit.resolve import INTO_BETWEEN, fit_graph
from bnscore.fit.score_support import check_score
from bnscore.graph.constraints import Constraints, Parents
from bnscore.graph.dag import DAG
from bnscore.graph.knowledge import Knowledge
from bnscore.nodes.form import NoMaximum, ScoringJob
from bnscore.nodes.model import ANY_PARENT, FROM_EVENT, Model
from bnscore.scorer.plain_scorer import LongScorer, PlainScorer, family_cost
from bnscore.scorer.priced_scorer import PricedScorer
from bnscore.scorer.scorer import Scorer, toggled
from bnscore.scores.base import CriterionScore, Score
from bnscore.structure.edge_prior import UNIFORM, edge_prices

SMALL_JOB = 0.4  # the work up to which NumPy is done before Numba would have loaded

# Why the data rules an edge out, as a message about a required one goes on.
NO_FORM = "would give a discrete variable a continuous parent"
ALWAYS_SET = "leads into a variable that an experiment sets in every row"


@dataclass(frozen=True, eq=False)
class Problem:
    data: Encoded
    model: Model
    score: Score
    constraints: Constraints
    edge_prior: float | None = None  # the probability that a pair is joined

    @classmethod
    def of(
        cls,
        data: Encoded,
        model: Model,
        score: Score,
        knowledge: Knowledge,
        start: DAG | None = None,
    ) -> Problem:
        """The user's constraints, and those that follow from the data and the model.

        The edges of a `start` graph may stay, even between variables that no row shows together.
        """
        check_score(score, data, model)
        # An edge at a constant changes no score, so the prior alone would decide it.
        constants = {v.name for v in data.variables if v.is_discrete and len(v.states) == 1}
        has_no_form = ~model.possible_edges(data)
        impossible = {}
        if any(is_event := [bool(variable.follow_up) for variable in data.variables]):
            impossible[FROM_EVENT] = np.tile(is_event, (len(is_event), 1))
        if has_no_form.any():
            impossible[f"{NO_FORM}. To allow that, give {ANY_PARENT}"] = has_no_form
        if data.experiments:
            is_always_set = np.isin(data.names, data.always_set)
            impossible[ALWAYS_SET] = np.tile(is_always_set[:, None], len(data.names))
        if data.between:
            is_between = np.isin(data.names, list(data.between))
            impossible[INTO_BETWEEN] = np.outer(is_between, ~is_between)
        targets = data.experiments.targets if data.experiments else ()
        constraints = Constraints.build(
            data.names,
            knowledge.without_in_tiers(data.statuses),
            constants,
            impossible,
            targets,
            data.lagged,
        )
        if data.has_gaps:
            constraints = _without_unseen_pairs(data, constraints, start)
            _warn_of_wide_table(data, constraints)
        return cls(data, model, score, constraints)

    def first_graph(self) -> list[Parents]:
        """The required edges. A hidden variable without a child would never gain one, so it
        starts as a parent of all that may have it."""
        data = self.data
        graph = list(self.constraints.required)
        for hidden in map(data.index.__getitem__, data.hidden):
            if graph[hidden] or any(hidden in parents for parents in graph):
                continue
            for child in np.flatnonzero(self.constraints.optional[:, hidden]).tolist():
                has_room = len(graph[child]) < self.constraints.max_parents
                if has_room and data.names[child] not in data.hidden:
                    graph[child] = toggled(graph[child], hidden)
        return graph

    def price_of(self, graph: Iterable[Parents]) -> float:
        """What the prior on edges takes from the score of these parent sets."""
        if self.edge_prior is None:
            return 0.0
        return math.fsum(self.edge_prices[parent] for parents in graph for parent in parents)

    @functools.cached_property
    def edge_prices(self) -> np.ndarray:
        return edge_prices(self.edge_prior or UNIFORM, self.constraints)

    def scorer(self, monitor: Monitor, max_families: float = math.inf) -> Scorer:
        """`max_families` bounds how many the job will score. A small job never loads Numba."""
        return self.priced(self._scorer_of_data(monitor, max_families))

    def in_closed_form(self) -> Problem:
        """Without the forms whose families each cost a fit."""
        return replace(self, model=self.model.with_only(lambda form: not form.is_costly))

    def priced(self, scorer: Scorer) -> Scorer:
        return scorer if self.edge_prior is None else PricedScorer(scorer, self.edge_prices)

    def _scorer_of_data(self, monitor: Monitor, max_families: float) -> Scorer:
        data = self.data
        assert not data.has_gaps, "no score of rows with gaps is a sum over families"
        is_small = max_families * family_cost(data.n_rows) <= SMALL_JOB and not Kernel.must_compile
        if self.model.chooses_on_sample(data):
            return LongScorer(
                data,
                functools.partial(self.model.best_score, self.score),
                self.constraints,
                monitor,
            )
        if isinstance(self.score, CriterionScore):
            job = ScoringJob(data, self.score.criterion, self.constraints, monitor, is_small)
            return self.model.scorer(job)
        score_family = functools.partial(self.model.best_score, self.score)
        return PlainScorer(data, score_family, self.constraints, monitor, is_small=is_small)

    def check_start(self, graph: Sequence[Parents]) -> None:
        """Refuse a start graph with a family that has no maximum, and say what would help."""
        data = self.data
        for child, parents in enumerate(graph):
            if data.variables[child].is_discrete:
                continue
            if self.model.best_score(self.score, data, child, parents) > -math.inf:
                continue
            form = self.model.best_form(data, child, parents, self.score)
            fault = form.fit(data, child, parents).fault
            if fault:
                raise NoMaximum(self._why_no_start(child, parents, fault))

    def _why_no_start(self, child: int, parents: Parents, fault: str) -> str:
        name = self.data.names[child]
        if parents:
            is_required = parents == self.constraints.required[child]
            where = "the required edges" if is_required else "the start graph"
            remedy = f"Take an edge into {name!r} out of {where}, or give"
        elif name in self.data.set_by_hand:
            fault = f"{fault.removesuffix('.')}, in the rows where no experiment sets it."
            remedy = (
                f"If those rows are controls, they set {name!r} too: name it in their cells of the "
                "column of interventions. Or give"
            )
        else:
            remedy = "Give"
        return (
            f"{fault} So the likelihood has no maximum, and {self.score.name} no value. {remedy} "
            f"{option('score', 'evidence')}, which scores every graph."
        )

    def fit(self, graph: DAG, *, is_rough: bool = False) -> GraphFit:
        return fit_graph(self.data, graph, self.model, self.score, is_rough=is_rough)


def _warn_of_wide_table(data: Encoded, constraints: Constraints) -> None:
    """For a table with gaps. EM crawls where a regression all but passes through its rows."""
    if data.continuous and constraints.max_parents >= data.n_samples:
        warn(
            "With more continuous variables than rows, the search fits noise, and with missing "
            f"values it can take many minutes. Limit it, as with {option('max_parents', 2)}."
        )


def _without_unseen_pairs(
    data: Encoded, constraints: Constraints, start: DAG | None
) -> Constraints:
    """No edge is added between two variables that no row shows together."""
    is_unseen = never_seen_together(data)
    if not is_unseen.any():
        return constraints
    pairs = [f"{data.names[a]} – {data.names[b]}" for a, b in np.argwhere(np.triu(is_unseen))]
    warn(
        f"These variables are never seen together: {listing(pairs)}. No edge is added between "
        "them, and its absence is no evidence that they are unrelated."
    )
    is_banned = is_unseen & constraints.optional
    for parent, child in start.edges if start else ():
        is_banned[data.index[child], data.index[parent]] = False
    return replace(constraints, allowed=constraints.allowed & ~is_banned)
