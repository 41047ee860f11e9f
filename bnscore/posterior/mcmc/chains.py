"""`Chains`: runs the sampler's chains in rounds, and adapts the sampler between rounds.

Within a round, the table of parent sets, the proposals, the blocks and the temperatures are fixed,
so every move leaves its target invariant. Between rounds, each is tuned to what all the chains have
seen. The chains share that tuning, but have their own graphs and random numbers.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnscore.core.running.cluster import Scheduler
from bnscore.core.running.monitor import Monitor
from bnscore.core.running.tasks import run_tasks
from bnscore.graph.constraints import Parents
from bnscore.posterior.mcmc.drawn_graphs import edge_shares
from bnscore.posterior.mcmc.parent_set_proposals import ParentSetProposals
from bnscore.posterior.mcmc.tempering import ChainOutput, Ladder, Replicas, Round
from bnscore.posterior.mcmc.wide_table import WideTable
from bnscore.search.crossover import topological_order

# Chosen on hailfinder, barley, win95pts and some columns of plants, baudio and mushroom.
BLOCK_SIZE = 5  # a move's time doubles with each member
N_BLOCKS = 2000
FIRST_RUNGS = 6


class Tuning(NamedTuple):
    """A cool ladder misses modes and a hot one is slow. So after each round the top temperature
    rises if two chains differ by more than `max_disagreement` on some edge, and else it falls."""

    top_temperatures: tuple[float, float]  # its range, times the mean gain of an edge
    max_disagreement: float
    growth: float  # the work of finding better parent sets, at most, against a round's own


ON_COUNTS = Tuning((0.03, 0.15), 0.6, math.inf)
# The shapes of regressions part graphs that counts would tie, and each new set costs a fit.
ON_FITS = Tuning((0.1, 0.3), 0.2, 0.25)
HEATING = 1.5
COOLING = 0.8

# Work, as timed.
WORK_PER_CANDIDATE = 1.4e-8  # to weigh it
WORK_PER_STEP = 3.5e-9  # of a move's sums
WORK_PER_TABLE_SET = 3e-7  # to lay it out in a round's proposals


class Chains:
    """Several tempered chains, whose replicas take the graphs in `starts` in rotation."""

    def __init__(
        self,
        table: WideTable,
        starts: Sequence[Sequence[Parents]],
        *,
        edge_gain: float,
        n_chains: int,
        seed: int,
        tuning: Tuning = ON_COUNTS,
    ) -> None:
        self._tuning = tuning
        self.work = 0.0  # in the scorer's units
        self._table = table
        self._seed = seed
        self._random = np.random.default_rng(seed)
        self._n = len(starts[0])
        self._block_size = min(BLOCK_SIZE, self._n)
        self._n_rounds = 0
        self._replicas = _first_replicas(table, starts, n_chains)
        self._top_temperature_range = np.maximum(2, edge_gain * np.array(tuning.top_temperatures))

        # These are tuned from round to round.
        self._betas = np.geomspace(1, 1 / self._top_temperature_range[0], FIRST_RUNGS)
        self._visit_rates = np.zeros(0)  # [set]
        self._recent_edges = np.zeros((self._n, self._n))  # [parent, child]
        self._work_per_move = self._work_of_move(n_weighed=100.0 * self._block_size)

    def advance(self, work: float, monitor: Monitor, scheduler: Scheduler | None) -> np.ndarray:
        """Run a round of about this much work. Return each set drawn: [chain, sweep, variable]."""
        self._adapt_to_current_graphs(self._tuning.growth * work)
        job = self._plan_round(work)
        by_chain: dict[int, ChainOutput] = {}
        run_tasks(job, len(job.chains), by_chain.__setitem__, monitor, scheduler, is_compiled=True)
        outputs = [by_chain[chain] for chain in sorted(by_chain)]

        self._update_visit_rates(job, outputs)
        self._retune_ladder(job, outputs)
        self._count_work(job, outputs)
        self._n_rounds += 1
        return np.array([output.graphs for output in outputs])

    def _adapt_to_current_graphs(self, max_work: float) -> None:
        """Add the better parent sets near the replicas' graphs, and note the graphs' edges."""
        table = self._table
        graphs = np.concatenate([replicas.chosen for replicas in self._replicas])
        table.grow_around(graphs, max_work)
        self._visit_rates = np.pad(self._visit_rates, (0, len(table) - len(self._visit_rates)))
        self._recent_edges = self._recent_edges / 2 + edge_shares(table.sets.lists, graphs)

    def _plan_round(self, work: float) -> Round:
        table = self._table
        ladder = Ladder.of(self._betas, self._n / self._block_size)
        moves_per_sweep = len(self._replicas) * len(ladder.move_rungs)
        sweep_pairs = math.ceil(work / (2 * moves_per_sweep * self._work_per_move))
        return Round(
            proposals=ParentSetProposals.of(
                table.sets, table.best_subset_scores, self._visit_rates
            ),
            ladder=ladder,
            blocks=self._draw_blocks(),
            chains=self._replicas,
            sweeps=2 * sweep_pairs,  # even and odd swaps get as many each
            seed=(self._seed, self._n_rounds),
        )

    def _draw_blocks(self) -> np.ndarray:
        """Grow each block from one variable, mostly along the edges of recent graphs."""
        n = self._n
        rows = np.arange(N_BLOCKS)
        affinity = np.sqrt(self._recent_edges + self._recent_edges.T) + 0.01 / n
        blocks = np.empty((N_BLOCKS, self._block_size), int)
        blocks[:, 0] = rows % n
        weights = np.zeros((N_BLOCKS, n))  # of each variable, as the block's next member
        for member in range(1, self._block_size):
            weights += affinity[blocks[:, member - 1]]
            weights[rows[:, None], blocks[:, :member]] = 0
            cumulative = weights.cumsum(axis=1)
            thresholds = self._random.random((N_BLOCKS, 1)) * cumulative[:, -1:]
            blocks[:, member] = np.count_nonzero(cumulative <= thresholds, axis=1)
        return blocks

    def _update_visit_rates(self, job: Round, outputs: list[ChainOutput]) -> None:
        """The latest round counts as much as all the earlier ones."""
        n_graphs = len(outputs) * job.sweeps * len(job.ladder.betas)
        latest = sum(output.visits for output in outputs) / n_graphs
        self._visit_rates = (self._visit_rates + latest) / 2

    def _retune_ladder(self, job: Round, outputs: list[ChainOutput]) -> None:
        """Choose new temperatures, and start each from the replica that was nearest to it."""
        edges = [edge_shares(self._table.sets.lists, output.graphs) for output in outputs]
        disagreement = np.ptp(edges, axis=0).max()
        factor = HEATING if disagreement > self._tuning.max_disagreement else COOLING
        top_temperature = np.clip(factor / self._betas[-1], *self._top_temperature_range)
        rejections = np.sum([output.rejections for output in outputs], axis=0)
        rejection_rates = rejections / (len(outputs) * job.sweeps)
        self._betas, nearest_rungs = job.ladder.retuned(rejection_rates, top_temperature)
        self._replicas = [output.replicas.on_rungs(nearest_rungs) for output in outputs]

    def _count_work(self, job: Round, outputs: list[ChainOutput]) -> None:
        moves_per_sweep = len(outputs) * len(job.ladder.move_rungs)
        n_weighed = sum(output.n_weighed.item() for output in outputs)
        self._work_per_move = self._work_of_move(n_weighed / (job.sweeps * moves_per_sweep))
        sampling_work = self._work_per_move * job.sweeps * moves_per_sweep
        self.work += sampling_work + WORK_PER_TABLE_SET * len(self._table)

    def _work_of_move(self, n_weighed: float) -> float:
        steps = self._block_size**2 * 2**self._block_size + 5 * self._n
        return float(WORK_PER_CANDIDATE * n_weighed + WORK_PER_STEP * steps)


def _first_replicas(
    table: WideTable, starts: Sequence[Sequence[Parents]], n_chains: int
) -> list[Replicas]:
    graphs = Replicas(
        chosen=np.array([table.add_graph(graph) for graph in starts]),
        orders=np.array([topological_order(graph) for graph in starts]),
    )
    start_numbers = np.arange(n_chains * FIRST_RUNGS).reshape(n_chains, -1) % len(starts)
    return [graphs.on_rungs(numbers) for numbers in start_numbers]
