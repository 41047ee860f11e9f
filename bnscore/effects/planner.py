"""`Planner`: what to adjust for, from the known order if that settles it, and else from graphs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnscore.core.choices import EdgePriorLike
from bnscore.core.errors import BnscoreError
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.defaults import Setup
from bnscore.effects.adjustment import KnownOrder, Plan
from bnscore.effects.assumptions import on_barred_causes
from bnscore.effects.contrast import Contrast
from bnscore.effects.drawn_graphs import DrawnGraphs
from bnscore.effects.study import Unanswerable
from bnscore.fit.score_support import check_score
from bnscore.graph.dag import DAG
from bnscore.graph.knowledge import Knowledge
from bnscore.nodes.model import ANY_PARENT
from bnscore.posterior.mcmc.sampler import ChainOptions
from bnscore.structure.problem import Problem


@dataclass(frozen=True, eq=False)
class Planner:
    setup: Setup
    rows: Encoded
    knowledge: Knowledge
    graph: DAG | None
    edge_prior: EdgePriorLike
    options: ChainOptions
    monitor: Monitor
    count: int  # of draws
    most_sets: int  # of confounders

    @cached_property
    def _order(self) -> KnownOrder:
        return KnownOrder(self.rows, Knowledge() if self.graph else self.knowledge)

    def plan(self, contrast: Contrast, by: str | None, *, is_alone: bool) -> Plan:
        """A contrast that `is_alone` shares its graphs with no other."""
        order, cause = self._order, contrast.cause.name
        if by:
            self._check_subgroups(contrast, by)
            order.put_before(by, cause)
        if self.graph is not None:
            return Plan.of_graphs(self.rows, contrast, self._graphs, self.most_sets)
        if plan := order.plan(contrast, self.count):
            return plan
        self._check_model(contrast)
        graphs = (
            self._graphs
            if not is_alone or cause in self.rows.lagged
            else self._near(order, contrast)
        )
        return Plan.of_graphs(
            self.rows,
            contrast,
            graphs,
            self.most_sets,
            order.affordable(contrast),
            order.after(contrast),
        )

    def doubts(self, contrast: Contrast, plan: Plan) -> list[str]:
        if self.graph is not None and self.graph.settled_edges is None:
            return []
        data, cause = self.rows, contrast.cause.name
        is_barred = self._order.allowed & ~self.setup.model.possible_edges(self.setup.data)
        barred = [name for name in data.names if is_barred[data.index[cause], data.index[name]]]
        return on_barred_causes(cause, barred, plan)

    @cached_property
    def _graphs(self) -> DrawnGraphs:
        if self.graph is not None:
            random = np.random.default_rng(self.options.seed)
            return DrawnGraphs.of_graph(self.graph, self.count, random)
        return self._drawn_for(self._problem)

    @cached_property
    def _problem(self) -> Problem:
        data, model, score = self.setup.data.gathered(), self.setup.model, self.setup.score
        check_score(score, data, model)
        return Problem.of(data, model, score, self.knowledge)

    def _near(self, order: KnownOrder, contrast: Contrast) -> DrawnGraphs:
        """The parents of what comes before the cause do not matter, so none are sought."""
        limits = self._problem.constraints
        is_idle = np.isin(limits.names, order.before(contrast))[:, None] & limits.optional
        narrowed = replace(limits, allowed=limits.allowed & ~is_idle)
        return self._drawn_for(replace(self._problem, constraints=narrowed))

    def _drawn_for(self, problem: Problem) -> DrawnGraphs:
        of_edges = self.setup.edge_prior(self.edge_prior)
        return DrawnGraphs.of_posterior(problem, of_edges, self.options, self.monitor, self.count)

    def _check_model(self, contrast: Contrast) -> None:
        """An effect that the model rules out would be 0 whatever the data shows."""
        cause, outcome, model = contrast.cause.name, contrast.outcome.name, self.setup.model
        index = self.rows.index
        if not model.possible_edges(self.setup.data)[index[outcome], index[cause]]:
            raise Unanswerable(
                f"Under the model {model.name!r}, the continuous {cause!r} cannot move the "
                f"discrete {outcome!r}, whatever the data shows. For that, give {ANY_PARENT}."
            )

    def _check_subgroups(self, contrast: Contrast, by: str) -> None:
        cause = contrast.cause.name
        if self.graph is None:
            is_later = self._order.may_act(cause, by) and not self._order.may_act(by, cause)
        else:
            import networkx

            is_later = networkx.has_path(self.graph.to_networkx(), cause, by)
        if is_later:
            raise BnscoreError(f"{by!r} comes after {cause!r}, so it cannot define subgroups.")
