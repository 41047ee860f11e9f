"""The posterior over the graphs of one complete table: summed if that is in reach, or sampled."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnscore.core.choices import EdgeMethod
from bnscore.core.errors import BnscoreError, Remedy
from bnscore.core.running.cluster import Scheduler
from bnscore.core.running.monitor import Monitor, TimeUp
from bnscore.data.encoded import Encoded
from bnscore.posterior.exact.dag_sums import DagSums
from bnscore.posterior.mcmc.convergence import Sampled
from bnscore.posterior.mcmc.drawn_graphs import Draws
from bnscore.posterior.mcmc.sampler import ChainOptions, sample_graphs
from bnscore.posterior.refusals import BOOTSTRAP, SAMPLER, NoPosterior
from bnscore.scorer.scorer import Scorer
from bnscore.search.exact.dynamic_programming import best_graph
from bnscore.search.exact.listing import MAX_WORK, all_families, list_parent_sets
from bnscore.search.incumbent import Ending, Outcome
from bnscore.structure.problem import Problem

MAX_SUMMED = 20  # variables

# Where every family costs a fit. The work is in estimated seconds, at an effort of 1.
MAX_REGRESSION_WORK = 120.0
NEIGHBOURHOODS_TO_SAMPLE = 20  # of each variable: the least that the search and the chains score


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
    method: EdgeMethod
    edge_price: float  # what each edge takes from a graph's log prior
    options: ChainOptions
    scheduler: Scheduler | None
    max_work: float

    @staticmethod
    def usual_work(problem: Problem, effort: float) -> float:
        return MAX_REGRESSION_WORK * effort if problem.model.is_costly else MAX_WORK

    def run(self, problem: Problem, monitor: Monitor) -> GraphPosterior:
        scorer = problem.scorer(monitor, all_families(len(problem.data.names)))
        if self.method != "mcmc":
            passed_over = (TimeUp, NoPosterior) if self.method == "auto" else ()
            deadline = self.options.half_time(monitor)
            with contextlib.suppress(*passed_over), monitor.limited_to(deadline):
                sums, outcome = _sum_graphs(scorer, self.edge_price, self.max_work)
                source = "Each number is an exact sum over all graphs."
                return GraphPosterior(sums, outcome, source, work=scorer.work)
        if problem.model.is_costly:
            _check_sampler_work(scorer, self.max_work)
        chains, outcome = sample_graphs(scorer, self.edge_price, self.options, self.scheduler)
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
            f"Every family costs a regression, and the sampler would need more of them than fit in "
            f"{_duration(max_work)}.",
            fewer,
            Remedy("wait longer", "effort", math.ceil(work / MAX_REGRESSION_WORK)),
            BOOTSTRAP,
        )


def _duration(seconds: float) -> str:
    return "an hour" if seconds == MAX_WORK else f"{seconds:,.0f} seconds"


def _sum_graphs(scorer: Scorer, edge_price: float, max_work: float) -> tuple[DagSums, Outcome]:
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
    priced = table._replace(scores=table.scores - edge_price * np.bitwise_count(table.masks))
    sums = DagSums(priced, scorer.monitor, is_small=scorer.is_small)
    top = best_graph(table, scorer.monitor)
    return sums, Outcome("exact", Ending.PROVEN, top, (("exact", top.total),))
