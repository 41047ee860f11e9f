"""The posterior over the graphs of one complete table: summed if that is in reach, or sampled."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bnscore.core.choices import EdgeMethod
from bnscore.core.errors import BnscoreError, Remedy
from bnscore.core.jit import Stopgap
from bnscore.core.running.cluster import Scheduler
from bnscore.core.running.monitor import TimeUp
from bnscore.data.encoded import Encoded
from bnscore.posterior.exact import sum_kernels
from bnscore.posterior.exact.dag_sums import DagSums
from bnscore.posterior.mcmc.convergence import Sampled
from bnscore.posterior.mcmc.drawn_graphs import Draws
from bnscore.posterior.mcmc.sampler import Budget, ChainOptions, sample_graphs
from bnscore.posterior.refusals import BOOTSTRAP, SAMPLER, NoPosterior
from bnscore.scorer.scorer import Scorer
from bnscore.search.exact import guided
from bnscore.search.exact.dynamic_programming import best_graph
from bnscore.search.exact.listing import MAX_WORK, all_families, list_parent_sets
from bnscore.search.incumbent import Ending, Incumbent, Outcome
from bnscore.search.parent_sets import ParentSetTable
from bnscore.structure.edge_prior import UNIFORM, edge_price
from bnscore.structure.problem import Problem
from bnscore.structure.solve import solve_quietly
from bnscore.structure.strategy import FEW_VARIABLES, Graph, Run

MAX_SUMMED = 20  # variables
MAX_INTERPRETED = 10  # variables, whose sums need not wait for the compiler
QUICK_WORK = 5.0  # about what the sampler needs, where an exact sum could be had
WORK_PER_TERM = 1.5e-8  # of the sums, which have 3ⁿ

# Where every family costs a fit. The work is in estimated seconds, at an effort of 1.
MAX_REGRESSION_WORK = 120.0
NEIGHBOURHOODS_TO_SAMPLE = 10  # of each variable: the least that the search and the chains score

_STOPGAP = Stopgap(
    sum_kernels.sum_forward, sum_kernels.sum_backward, seconds=math.inf, unasked=math.inf
)


class GraphPosterior(NamedTuple):
    graphs: DagSums | Draws
    outcome: Outcome  # of the search for the best graph
    source: str  # where the numbers come from, in words
    converged: bool = True
    work: float = 0.0  # that of the scoring
    chains: Sampled | None = None
    tables: tuple[Encoded, ...] = ()  # with gaps: the filled table behind each chain of `graphs`


@dataclass(frozen=True)
class PosteriorPlan:
    """With `short_work`, it is a short run beside a search, which refuses nothing."""

    method: EdgeMethod
    edge_prior: float | None
    options: ChainOptions
    scheduler: Scheduler | None = None
    short_work: float | None = None

    @property
    def edge_price(self) -> float:
        """What each edge takes from a graph's log prior."""
        return edge_price(self.edge_prior) if self.edge_prior else 0.0

    def as_summed(self, problem: Problem) -> Problem:
        """The sums and the sampler take one price for all edges. A scorer makes up the rest."""
        return replace(
            problem, edge_prior=UNIFORM if self.edge_prior and problem.data.lagged else None
        )

    def run(self, problem: Problem, search: Run, start: Graph | None = None) -> GraphPosterior:
        """`start` is a good graph, if one is known. `search` has what was learned in finding it."""
        monitor, n = search.monitor, len(problem.data.names)
        max_work = (
            MAX_REGRESSION_WORK * self.options.effort if problem.model.is_costly else MAX_WORK
        )
        scorer = self.as_summed(problem).scorer(monitor, all_families(n))
        if self.method == "exact":
            return self._summed(scorer, max_work)
        if (
            self.short_work
            and problem.model.is_costly
            and FEW_VARIABLES < n <= guided.MAX_VARIABLES
        ):
            return self._guided(problem, search, start or problem.constraints.required)
        quick_work = self.short_work or QUICK_WORK * self.options.effort
        if self.method == "auto" and (summed := self._summed_within(scorer, quick_work)):
            return summed
        sampled = self._sampled(problem, search, scorer, start, max_work)
        if self.method == "auto" and not sampled.converged and not self.short_work:
            return self._summed_within(scorer, max_work) or sampled
        return sampled

    def _summed_within(self, scorer: Scorer, work: float) -> GraphPosterior | None:
        """A few variables are summed in any case, since a sampler would score as many sets."""
        if scorer.n <= FEW_VARIABLES:
            work = MAX_WORK
        deadline = self.options.half_time(scorer.monitor)
        with contextlib.suppress(TimeUp, NoPosterior), scorer.monitor.limited_to(deadline):
            return self._summed(scorer, work - WORK_PER_TERM * 3.0 ** min(scorer.n, MAX_SUMMED))
        return None

    def _summed(self, scorer: Scorer, max_work: float) -> GraphPosterior:
        table = _all_parent_sets(scorer, max_work)
        source = "Each number is an exact sum over all graphs."
        return GraphPosterior(*self._sums(table, scorer, Ending.PROVEN), source, work=scorer.work)

    def _sums(
        self, table: ParentSetTable, scorer: Scorer, ending: Ending
    ) -> tuple[DagSums, Outcome]:
        priced = table._replace(
            scores=table.scores - self.edge_price * np.bitwise_count(table.masks)
        )
        is_small = scorer.n <= MAX_INTERPRETED and _STOPGAP.takes()
        top = best_graph(table, scorer.monitor)
        outcome = Outcome("exact", ending, top, (("exact", top.total),))
        return DagSums(priced, scorer.monitor, is_small=is_small), outcome

    def _guided(self, problem: Problem, run: Run, start: Graph) -> GraphPosterior:
        scorer = replace(problem, edge_prior=self.edge_prior).scorer(run.monitor, max_families=1)
        search = guided.GuidedSearch(
            scorer, run.staged(problem).known.guide, Incumbent("order", start), 1
        )
        search.run()
        priced, is_whole = search.widened(self.short_work or 0.0)
        table = priced._replace(
            scores=priced.scores + self.edge_price * np.bitwise_count(priced.masks)
        )
        source = "Each number is a sum over all graphs, with estimated scores for unlikely parents."
        sums, outcome = self._sums(table, scorer, Ending.CANDIDATES_SEARCHED)
        return GraphPosterior(sums, outcome, source, is_whole, scorer.work)

    def _sampled(
        self, problem: Problem, search: Run, scorer: Scorer, start: Graph | None, max_work: float
    ) -> GraphPosterior:
        if problem.model.is_costly:
            if start is None:
                start = solve_quietly(problem, search, self.edge_prior)[1].best.parents
            priced = replace(problem, edge_prior=self.edge_prior)
            scorer = self.as_summed(problem).priced(
                search.staged(problem).scorer_around(priced, start)
            )
            if not self.short_work:
                _check_sampler_work(scorer, max_work)
        budget = (
            Budget.short(self.short_work)
            if self.short_work
            else Budget.of(self.options, scorer.n, has_fits=problem.model.is_costly)
        )
        chains, outcome = sample_graphs(
            scorer, self.edge_price, self.options, budget, self.scheduler, start
        )
        return GraphPosterior(
            chains.draws, outcome, chains.account(), chains.converged, scorer.work, chains
        )


def _check_sampler_work(scorer: Scorer, max_work: float) -> None:
    limits = scorer.constraints
    neighbourhoods = min(NEIGHBOURHOODS_TO_SAMPLE, max(1, limits.max_parents) ** 3)
    work = scorer.parent_sets_cost(neighbourhoods * int(limits.optional.sum()))
    if work > max_work:
        can_limit = limits.max_parents > 2 and work * 2**3 / neighbourhoods <= max_work
        fewer = (
            Remedy("limit the parents", "max_parents", 2)
            if can_limit
            else Remedy("limit the edges", "allowed")
        )
        raise NoPosterior(
            f"Each set of parents costs a regression, and the sampler needs more than fit in "
            f"{_duration(max_work)}.",
            fewer,
            Remedy("wait longer", "effort", math.ceil(work / MAX_REGRESSION_WORK)),
            BOOTSTRAP,
        )


def _duration(seconds: float) -> str:
    return "an hour" if seconds == MAX_WORK else f"{seconds:,.0f} seconds"


def _all_parent_sets(scorer: Scorer, max_work: float) -> ParentSetTable:
    if scorer.n > MAX_SUMMED:
        raise NoPosterior(
            f"Exact edge probabilities take at most {MAX_SUMMED} variables, and here are "
            f"{scorer.n:,}.",
            SAMPLER,
            BOOTSTRAP,
        )
    listing = list_parent_sets(scorer, max_work, prune=False)
    if listing is None:
        raise NoPosterior(
            f"Scoring every parent set would take more than {_duration(max_work)}.",
            Remedy("limit the parents", "max_parents"),
            SAMPLER,
            BOOTSTRAP,
        )
    table = listing.scored_by(scorer)
    if (table.best_scores() == -np.inf).any():
        raise BnscoreError("No graph has any weight under this score.")
    return table
