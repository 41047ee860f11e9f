"""The posterior over DAGs by MCMC: where the chains start, and when they have done enough."""

from __future__ import annotations

import contextlib
import itertools
import math
from dataclasses import dataclass

import numpy as np

from bnscore.averaging.mcmc.chains import FIRST_RUNGS, Chains
from bnscore.averaging.mcmc.convergence import Sampled
from bnscore.averaging.mcmc.drawn_graphs import Draws
from bnscore.averaging.mcmc.wide_table import WideTable
from bnscore.batches.scorer import Scorer
from bnscore.core.arguments import check_integer, check_positive
from bnscore.core.running.cluster import Scheduler, connected
from bnscore.core.running.monitor import Monitor, TimeUp
from bnscore.search.incumbent import Ending, Incumbent, Outcome
from bnscore.search.local.hill_climbing import hill_climb
from bnscore.search.order.closed_form_search import search_orders
from bnscore.search.order.order_search import OrderSearch

MAX_CHAINS = 64
# In the scorer's units of work. Rounds start short, while the sampler has much to learn.
FIRST_ROUND, ROUND_GROWTH, LONGEST_ROUND = 0.08, 1.25, 3.0
MIN_WORK, MAX_WORK = 1.0, 60.0
WORK_PER_OPENING, WORK_PER_NEW_SET = 2e-5, 2e-6  # as timed
WARM_UP = 0.3  # the share of the sweeps that is not counted

# The largest standard error that a run aims at, by the number of variables: among more edges, the
# largest estimate is more often too high by chance.
AIMED_ERROR = (20, 30), (0.007, 0.015)
AIMED_UNOPENED = 0.02  # the share of any one variable's draws
MAX_SETS = 2_500_000


@dataclass(frozen=True)
class ChainOptions:
    """The user's options."""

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
        """When a step that comes before the sampling has to end."""
        return monitor.seconds + self.seconds_left(monitor) / 2


def sample_graphs(
    scorer: Scorer, edge_price: float, options: ChainOptions, scheduler: Scheduler | None
) -> tuple[Sampled, Outcome]:
    """Also return the best graph of the search that starts the chains."""
    incumbent, ending = Incumbent("order", scorer.constraints.required), Ending.TIME_UP
    hill_climb(scorer, incumbent.best.parents, incumbent)
    search = OrderSearch(scorer, incumbent, seed=options.seed, effort=options.effort)
    # One chain starts from the best graph. If the others never find its peak, they disagree.
    others = []
    with contextlib.suppress(TimeUp), scorer.monitor.limited_to(options.half_time(scorer.monitor)):
        if scorer.closed_form is not None and scorer.n > 1:
            search_orders(
                scorer, scorer.closed_form, incumbent, seed=options.seed, effort=options.effort
            )
        ending = search.run()
        others = search.dispersed_graphs(options.chains * FIRST_RUNGS - 1)
    starts = [start.parents for start in (incumbent.best, *others)]
    table = WideTable(scorer, search.growing_table, edge_price)
    chains = Chains(table, starts, search.edge_gain, options.chains, options.seed)
    with contextlib.nullcontext() if scheduler is None else connected(scheduler) as client:
        return _run(scorer, table, chains, options, client), incumbent.outcome(ending)


def _run(
    scorer: Scorer,
    table: WideTable,
    chains: Chains,
    options: ChainOptions,
    client: Scheduler | None,
) -> Sampled:
    monitor, effort, searched = scorer.monitor, options.effort, scorer.work
    work, seconds_left = FIRST_ROUND * min(1, effort), math.inf
    aim = np.interp(scorer.n, *AIMED_ERROR) / math.sqrt(effort)
    graphs, unopened = np.empty((options.chains, 0, scorer.n), np.int32), np.empty((0, scorer.n))
    while True:
        latest = chains.advance(min(work, seconds_left), monitor, client)
        is_closed = ~table.is_open[latest]
        graphs, unopened = (
            np.hstack([graphs, latest]),
            np.vstack([unopened, is_closed.mean(axis=0)]),
        )
        first = int(WARM_UP * len(unopened))
        draws, names = Draws(table.sets.lists, graphs[:, first:]), scorer.constraints.names
        found = Sampled(names, draws, unopened[first:].mean(axis=0), len(table), table.margin)
        upkeep = WORK_PER_OPENING * table.is_open.sum() + WORK_PER_NEW_SET * len(table)
        spent = (chains.work + scorer.work - searched + upkeep) / effort
        is_precise = found.converged and found.errors.max() <= aim
        seconds_left = options.seconds_left(monitor)
        if spent >= MAX_WORK or seconds_left <= 0 or (is_precise and spent >= MIN_WORK):
            return found
        monitor.report("Sampling graphs", spent / MAX_WORK)
        if spent < MAX_WORK / 2:  # a set that came later would lack the time to get its share
            is_narrow = is_closed.mean(axis=(0, 1)) > AIMED_UNOPENED
            _widen(table, latest[is_closed & is_narrow], scorer, work)
        work = min(LONGEST_ROUND, work * ROUND_GROWTH)


def _widen(table: WideTable, drawn: np.ndarray, scorer: Scorer, work: float) -> None:
    """Open the sets that were drawn most often, for a few times the work of a round."""
    closed, counts = np.unique(drawn, return_counts=True)
    closed = closed[np.argsort(-counts, kind="stable")][: max(0, MAX_SETS - len(table)) // scorer.n]
    costs = itertools.starmap(scorer.neighbours_cost, table.families(closed))
    spent = np.cumsum([cost + WORK_PER_OPENING + WORK_PER_NEW_SET * scorer.n / 2 for cost in costs])
    table.open(closed[spent <= 2 * work + spent[: scorer.n].max(initial=0)])
