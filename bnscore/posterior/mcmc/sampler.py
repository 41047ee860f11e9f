"""The posterior over DAGs by MCMC: where the chains start, and when they stop.

An order search finds good graphs to start from. The chains then run in rounds of growing length,
until the standard errors are small enough or the budget of work is spent. The other parts are:

    chains                 tunes the sampler between rounds
    tempering              runs one chain for one round
    block_move             makes one Metropolis–Hastings move
    parent_set_proposals   chooses the parent sets that a move considers
    wide_table             holds all the parent sets scored so far
    drawn_graphs           estimates probabilities from the draws
    convergence            says whether to trust them
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnscore.core.arguments import check_integer, check_positive
from bnscore.core.running.cluster import Scheduler, connected
from bnscore.core.running.monitor import Monitor, TimeUp
from bnscore.graph.constraints import Parents
from bnscore.posterior.mcmc.chains import FIRST_RUNGS, ON_COUNTS, ON_FITS, Chains
from bnscore.posterior.mcmc.convergence import MAX_ERROR, Sampled
from bnscore.posterior.mcmc.drawn_graphs import Draws
from bnscore.posterior.mcmc.wide_table import WideTable
from bnscore.scorer.scorer import Scorer
from bnscore.search.incumbent import Candidate, Ending, Incumbent, Outcome
from bnscore.search.local.hill_climbing import hill_climb
from bnscore.search.order.closed_form_search import search_orders
from bnscore.search.order.order_search import OrderSearch

MAX_CHAINS = 64
BURN_IN = 0.3  # the share of the sweeps that is discarded

# In the scorer's units of work. Rounds start short, while the sampler has much to tune.
FIRST_ROUND = 0.08
ROUND_GROWTH = 1.25
LONGEST_ROUND = 3.0
MIN_WORK = 1.0  # of a whole run, at an effort of 1
MAX_WORK = 60.0
WORK_PER_EXPANSION = 2e-5  # as timed
WORK_PER_NEW_SET = 2e-6

# The largest standard error that a run aims at, interpolated between two numbers of variables.
# Among more edges, the largest estimated error is more often too high by chance.
TARGET_ERRORS = (0.007, 0.015)
TARGET_ERROR_OF_FITS = 0.012  # their hotter chains are slower
TARGET_ERROR_VARIABLES = (20, 30)
MAX_SHORT_ERROR = 0.1
TARGET_UNEXPANDED = 0.02  # the share of any one variable's draws
MAX_SETS = 2_500_000


@dataclass(frozen=True)
class ChainOptions:
    """The user's options for the sampler."""

    effort: float
    chains: int
    seed: int
    time_limit: float | None

    def __post_init__(self) -> None:
        check_positive("effort", self.effort)
        check_integer("chains", self.chains, 2, MAX_CHAINS)
        check_integer("seed", self.seed)
        if self.time_limit is not None:
            check_positive("time_limit", self.time_limit)

    def seconds_left(self, monitor: Monitor) -> float:
        return (self.time_limit or math.inf) - monitor.seconds

    def half_time(self, monitor: Monitor) -> float:
        """The deadline for a step that comes before the sampling: half the time that is left."""
        return monitor.seconds + self.seconds_left(monitor) / 2


class Budget(NamedTuple):
    """When the chains stop. Work is in the scorer's units."""

    first_round: float
    min_work: float
    max_work: float
    target_error: float
    max_error: float  # of a run that counts as converged
    expanding_share: float  # of the work; a set that came later would lack the time to get its due
    counts_the_search: bool = False

    @classmethod
    def of(cls, options: ChainOptions, n: int, *, has_fits: bool) -> Budget:
        effort = options.effort
        error = float(np.interp(n, TARGET_ERROR_VARIABLES, TARGET_ERRORS))
        error = (max(error, TARGET_ERROR_OF_FITS) if has_fits else error) / math.sqrt(effort)
        first_round = FIRST_ROUND * min(1, effort)
        return cls(
            first_round,
            MIN_WORK * effort,
            MAX_WORK * effort,
            error,
            MAX_ERROR,
            0.8 if has_fits else 0.5,
        )

    @classmethod
    def short(cls, work: float) -> Budget:
        return cls(
            work / 25, work / 3, work, MAX_ERROR, MAX_SHORT_ERROR, 1.0, counts_the_search=True
        )


def sample_graphs(
    scorer: Scorer,
    edge_price: float,
    options: ChainOptions,
    budget: Budget,
    scheduler: Scheduler | None = None,
    start: Sequence[Parents] | None = None,
) -> tuple[Sampled, Outcome]:
    """Return the sample, and the outcome of the search that started the chains.

    The log prior of a graph falls by `edge_price` for each edge. A `start` is taken for the best
    graph, and a brief search only gathers the parent sets of other orders.
    """
    incumbent = Incumbent("order", scorer.constraints.required)
    if start is None:
        hill_climb(scorer, incumbent.best.parents, incumbent)
    else:
        incumbent.offer("order", *Candidate.of(start, scorer))
    given = incumbent.outcome(Ending.CANDIDATES_SEARCHED)
    effort = options.effort if start is None else budget.first_round
    search = OrderSearch(scorer, incumbent, seed=options.seed, effort=effort)
    ending = Ending.TIME_UP
    dispersed = []
    with contextlib.suppress(TimeUp), scorer.monitor.limited_to(options.half_time(scorer.monitor)):
        if start is None and scorer.closed_form is not None and scorer.n > 1:
            search_orders(
                scorer, scorer.closed_form, incumbent, seed=options.seed, effort=options.effort
            )
        ending = search.run()
        dispersed = search.dispersed_graphs(options.chains * FIRST_RUNGS - 1)

    # One chain starts from the best graph. If the others never find its mode, they disagree.
    outcome = incumbent.outcome(ending) if start is None else given
    starts = [graph.parents for graph in (outcome.best, *dispersed)]
    table = WideTable(scorer, search.growing_table, edge_price)
    chains = Chains(
        table,
        starts,
        edge_gain=search.edge_gain,
        n_chains=options.chains,
        seed=options.seed,
        tuning=ON_COUNTS if start is None else ON_FITS,
    )
    with contextlib.nullcontext() if scheduler is None else connected(scheduler) as client:
        sampled = _run_rounds(scorer, table, chains, budget, options=options, client=client)
    return sampled, outcome


def _run_rounds(
    scorer: Scorer,
    table: WideTable,
    chains: Chains,
    budget: Budget,
    *,
    options: ChainOptions,
    client: Scheduler | None,
) -> Sampled:
    """Sample until the errors are small enough, or the work or the time runs out."""
    search_work = 0.0 if budget.counts_the_search else scorer.work
    round_work = budget.first_round
    seconds_left = math.inf
    graphs = np.empty((options.chains, 0, scorer.n), np.int32)  # [chain, sweep, variable]
    unexpanded = np.empty((0, scorer.n))  # [sweep, variable]: the share of the chains
    while True:
        latest = chains.advance(min(round_work, seconds_left), scorer.monitor, client)
        is_unexpanded = ~table.is_expanded[latest]
        graphs = np.hstack([graphs, latest])
        unexpanded = np.vstack([unexpanded, is_unexpanded.mean(axis=0)])
        sampled = _after_burn_in(scorer, table, graphs, unexpanded, budget.max_error)

        table_work = WORK_PER_EXPANSION * table.is_expanded.sum() + WORK_PER_NEW_SET * len(table)
        spent = chains.work + scorer.work - search_work + table_work
        is_precise = sampled.converged and sampled.errors.max() <= budget.target_error
        seconds_left = options.seconds_left(scorer.monitor)
        if (
            spent >= budget.max_work
            or seconds_left <= 0
            or (is_precise and spent >= budget.min_work)
        ):
            return sampled

        scorer.monitor.report("Sampling graphs", spent / budget.max_work)
        if spent < budget.max_work * budget.expanding_share:
            needs_more_sets = is_unexpanded.mean(axis=(0, 1)) > TARGET_UNEXPANDED
            _expand_most_drawn(scorer, table, latest[is_unexpanded & needs_more_sets], round_work)
        round_work = min(LONGEST_ROUND, round_work * ROUND_GROWTH)


def _after_burn_in(
    scorer: Scorer, table: WideTable, graphs: np.ndarray, unexpanded: np.ndarray, max_error: float
) -> Sampled:
    first = int(BURN_IN * len(unexpanded))
    return Sampled(
        names=scorer.constraints.names,
        draws=Draws(table.sets.lists, graphs[:, first:]),
        unexpanded=unexpanded[first:].mean(axis=0),
        n_sets=len(table),
        margin=table.margin,
        max_error=max_error,
    )


def _expand_most_drawn(
    scorer: Scorer, table: WideTable, drawn: np.ndarray, round_work: float
) -> None:
    """Expand the sets drawn most often: the first n, and more for twice the work of a round."""
    indices, counts = np.unique(drawn, return_counts=True)
    max_expansions = max(0, MAX_SETS - len(table)) // scorer.n  # each adds up to n sets
    indices = indices[np.argsort(-counts, kind="stable")][:max_expansions]
    costs = [
        scorer.neighbours_cost(*family) + WORK_PER_EXPANSION + WORK_PER_NEW_SET * scorer.n / 2
        for family in table.families(indices)
    ]
    cumulative = np.cumsum(costs)
    budget = 2 * round_work + cumulative[: scorer.n].max(initial=0)
    table.expand(indices[cumulative <= budget])
