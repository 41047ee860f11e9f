"""The posterior over graphs on rows with gaps, by data augmentation (Tanner and Wong, 1987).

The gaps are drawn given a graph, and then graphs given that table, in turns. The chain starts
from the best graph of structural EM. Where few rows show a pair together, a filled table all but
repeats the graph that filled it. So between turns, such an edge is redrawn from those rows alone.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from bnscore.core.phrases import option
from bnscore.core.provenance import recording_provenance
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.fit.missing.available_cases import shares_seen_together
from bnscore.fit.missing.drawn_tables import drawn_tables
from bnscore.fit.missing.em_fit import check_enough_complete_rows
from bnscore.graph.constraints import graph_of
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.nodes.form import NoMaximum
from bnscore.posterior.graph_posterior import GraphPosterior, PosteriorPlan
from bnscore.posterior.mcmc.convergence import MAX_UNEXPANDED
from bnscore.posterior.mcmc.drawn_graphs import Draws
from bnscore.posterior.mcmc.sampler import MAX_WORK, ChainOptions
from bnscore.scorer.scorer import toggled
from bnscore.scores.traits import Traits
from bnscore.search.incumbent import Outcome
from bnscore.search.methods import Plan
from bnscore.structure.problem import Problem
from bnscore.structure.single_moves import ADD, REMOVE, allowed_moves
from bnscore.structure.strategy import Graph, Run
from bnscore.structure.structural_em.available_case_gains import AvailableCases

# At an effort of 1, there are as many tables as this work pays for, within these bounds.
WORK = 15.0
TABLES = (10, 40)
FEWEST_TABLES = 4  # at any effort
GRAPHS_PER_TABLE = 400
MAX_SUMMED = 15  # variables, unless the exact sum is asked for
CHAIN_EFFORT = 0.05  # of the sampler on one table
SELDOM_SEEN = 0.5  # the share of the rows that show a pair


def posterior_with_gaps(
    plan: PosteriorPlan, problem: Problem, monitor: Monitor, outcome: Outcome
) -> GraphPosterior:
    """`outcome` is that of structural EM."""
    options = plan.options
    chain = _Augmentation(plan, problem, monitor, outcome.best.parents)
    n_tables = FEWEST_TABLES
    while len(chain.tables) < n_tables:
        monitor.report("Imputing", len(chain.tables) / n_tables)
        work = chain.take_turn()
        if len(chain.tables) == 1 and not plan.short_work:
            n_tables = max(n_tables, round(options.effort * np.clip(WORK / work, *TABLES)))
        if len(chain.tables) >= FEWEST_TABLES and options.seconds_left(monitor) <= 0:
            break
    draws = Draws.of_series(chain.graphs)
    source = (
        f"The numbers are averaged over {len(chain.tables)} randomly imputed tables, "
        f"with standard errors up to {draws.pair_errors.max():.2f}. A higher {option('effort')} "
        "draws more."
    )
    converged = np.mean(chain.unexpanded, axis=0).max() <= MAX_UNEXPANDED
    if not converged:
        source += (
            " The sampler has not converged: some variable has more likely parent sets than were "
            f"scored, so weak edges come out too low. Give {option('edge_prior', 0.1)}."
        )
    return GraphPosterior(draws, outcome, source, bool(converged), tables=tuple(chain.tables))


class _Augmentation:
    def __init__(
        self, plan: PosteriorPlan, problem: Problem, monitor: Monitor, start: Graph
    ) -> None:
        self._plan = plan
        self._problem = problem
        self._monitor = monitor
        self._random = np.random.default_rng(plan.options.seed)
        self._cases = AvailableCases(plan.as_summed(problem), monitor)
        is_seldom_seen = shares_seen_together(problem.data) < SELDOM_SEEN
        self._seldom_seen = np.argwhere(is_seldom_seen & problem.constraints.optional).tolist()
        self._start = self._graph = start
        self.tables: list[Encoded] = []
        self.graphs: list[Sequence[Graph]] = []  # [table, draw]
        self.unexpanded: list[np.ndarray] = []  # [table, variable], as in `Sampled`

    def take_turn(self) -> float:
        """Return the work that it took."""
        problem = self._problem
        with recording_provenance(quietly=True):  # one filling's quirks are not the data's
            try:
                table = self._filled_under(self._with_edges_redrawn(self._graph))
            except (NoMaximum, TooLarge):
                table = self._filled_under(self._start)
            plan = self._plan_for_one_table()
            search = Run(Plan("auto", plan.options.seed), self._monitor)
            start = self._graph if problem.model.is_costly or plan.short_work else None
            posterior = plan.run(replace(problem, data=table), search, start)
        graphs = posterior.graphs.sample(GRAPHS_PER_TABLE, self._random)
        self._graph = graphs[self._random.integers(len(graphs))]
        self.tables.append(table)
        self.graphs.append(graphs)
        if posterior.chains is None:
            self.unexpanded.append(np.zeros(len(self._graph)))
            return posterior.work
        self.unexpanded.append(posterior.chains.unexpanded)
        return posterior.work + MAX_WORK * plan.options.effort

    def _filled_under(self, graph: Graph) -> Encoded:
        problem = self._problem
        fit = problem.fit(graph_of(graph, problem.data.names), is_rough=True)
        check_enough_complete_rows(fit)
        return next(drawn_tables(fit, Traits.of(problem.score).prior, self._random))

    def _plan_for_one_table(self) -> PosteriorPlan:
        plan = self._plan
        is_long_sum = plan.method == "auto" and len(self._graph) > MAX_SUMMED
        effort = CHAIN_EFFORT * min(1, plan.options.effort)
        options = ChainOptions(effort, 2, int(self._random.integers(2**32)), None)
        if plan.short_work:
            return replace(plan, options=options, short_work=plan.short_work / FEWEST_TABLES)
        return replace(plan, method="mcmc" if is_long_sum else plan.method, options=options)

    def _with_edges_redrawn(self, graph: Graph) -> Graph:
        """A Gibbs step for each edge between variables that are seldom seen together."""
        graph = list(graph)
        constraints = self._problem.constraints
        is_allowed = allowed_moves(graph, constraints)
        for child, other in self._random.permutation(self._seldom_seen).tolist():
            has_edge = other in graph[child]
            if not is_allowed[REMOVE if has_edge else ADD, child, other]:
                continue
            changed = toggled(graph[child], other)
            gain = self._cases.change({child: graph[child]}, {child: changed}).gain
            gain += self._plan.edge_price if has_edge else -self._plan.edge_price
            if not math.isnan(gain) and self._random.random() < scipy.special.expit(gain):
                graph[child] = changed
                is_allowed = allowed_moves(graph, constraints)
        return graph
