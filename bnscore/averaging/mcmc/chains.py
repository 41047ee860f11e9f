"""`Chains`: independent runs of the sampler, which learns from each round how to do the next."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bnscore.averaging.mcmc.drawn_graphs import edge_shares
from bnscore.averaging.mcmc.parent_set_proposals import ParentSetProposals
from bnscore.averaging.mcmc.tempering import Copies, Ladder, Round, Stretch
from bnscore.averaging.mcmc.wide_table import WideTable
from bnscore.core.running.cluster import Scheduler
from bnscore.core.running.monitor import Monitor
from bnscore.core.running.tasks import run_tasks
from bnscore.graph.constraints import Parents
from bnscore.search.crossover import topological_order

# Chosen on hailfinder, barley, win95pts and some columns of plants, baudio and mushroom.
BLOCK_SIZE = 5  # a move's time doubles with each member
# The range of the top temperature, as shares of an edge's mean gain. A cool ladder misses peaks and
# a hot one is slow, so it heats up only while two chains are so far apart on some edge.
HOTTEST, APART = (0.03, 0.15), 0.6
HEATING, COOLING = 1.5, 0.8  # in a round
FIRST_RUNGS = 6
N_BLOCKS = 2000
# Work, as timed: of weighing a set, of a step of a move's sums, and of a set in a new deck.
WORK_PER_SET, WORK_PER_STEP, WORK_PER_CARD = 1.4e-8, 3.5e-9, 3e-7


class Chains:
    def __init__(
        self,
        table: WideTable,
        starts: Sequence[Sequence[Parents]],
        edge_gain: float,
        count: int,
        seed: int,
    ) -> None:
        self.work = 0.0  # in the scorer's units
        self._table, self._seed, self._n = table, seed, len(starts[0])
        self._random, self._n_rounds = np.random.default_rng(seed), 0
        self._size = min(BLOCK_SIZE, self._n)
        self._heats = np.maximum(2, edge_gain * np.array(HOTTEST))
        self._betas = np.geomspace(1, 1 / self._heats[0], FIRST_RUNGS)
        chosen, orders = map(
            np.array, ([*map(table.take_in, starts)], [*map(topological_order, starts)])
        )
        rungs = np.arange(count * FIRST_RUNGS).reshape(count, -1) % len(starts)
        self._copies = list(map(Copies(chosen, orders).on_rungs, rungs))
        self._use, self._links = np.zeros(0), np.zeros((self._n, self._n))
        self._move_work = self._work_of_move(100.0 * self._size)

    def advance(self, work: float, monitor: Monitor, scheduler: Scheduler | None) -> np.ndarray:
        """Do about so much work. Return the graphs drawn, as sets: [chain, sweep, variable]."""
        table, held = self._table, np.concatenate([own.chosen for own in self._copies])
        table.grow_around(np.unique(held))
        self._links = self._links / 2 + edge_shares(table.sets.lists, held)
        use = np.pad(self._use, (0, len(table) - len(self._use)))
        ladder = Ladder.of(self._betas, self._n / self._size)
        n_moves = len(self._copies) * len(ladder.turns)
        sweeps = 2 * math.ceil(work / (2 * n_moves * self._move_work))
        deck, seed = (
            ParentSetProposals.of(table.sets, table.merits, use),
            (self._seed, self._n_rounds),
        )
        job = Round(deck, ladder, self._blocks(), self._copies, sweeps, seed)
        found: dict[int, Stretch] = {}
        run_tasks(job, len(self._copies), found.__setitem__, monitor, scheduler, is_compiled=True)
        ends = [found[chain] for chain in sorted(found)]

        n_sweeps = len(ends) * sweeps
        self._use = (use + sum(end.visits for end in ends) / (n_sweeps * len(self._betas))) / 2
        spread = np.ptp([edge_shares(table.sets.lists, end.graphs) for end in ends], axis=0).max()
        hottest = np.clip((HEATING if spread > APART else COOLING) / self._betas[-1], *self._heats)
        refusals = np.sum([end.refusals for end in ends], axis=0) / n_sweeps
        self._betas, rungs = ladder.retuned(refusals, hottest)
        self._copies = [end.copies.on_rungs(rungs) for end in ends]
        weighed = sum(end.weighed.item() for end in ends)
        self._move_work = self._work_of_move(weighed / (sweeps * n_moves))
        self.work += self._move_work * sweeps * n_moves + WORK_PER_CARD * len(table)
        self._n_rounds += 1
        return np.array([end.graphs for end in ends])

    def _work_of_move(self, weighed: float) -> float:
        steps = self._size**2 * 2**self._size + 5 * self._n
        return float(WORK_PER_SET * weighed + WORK_PER_STEP * steps)

    def _blocks(self) -> np.ndarray:
        """Each grows from one variable, mostly along the edges that the copies have had."""
        n, every = self._n, np.arange(N_BLOCKS)
        links = np.sqrt(self._links + self._links.T) + 0.01 / n
        blocks, pull = np.empty((N_BLOCKS, self._size), int), np.zeros((N_BLOCKS, n))
        blocks[:, 0] = every % n
        for member in range(1, self._size):
            pull += links[blocks[:, member - 1]]
            pull[every[:, None], blocks[:, :member]] = 0
            bounds = pull.cumsum(axis=1)
            draws = self._random.random((N_BLOCKS, 1)) * bounds[:, -1:]
            blocks[:, member] = (bounds <= draws).sum(axis=1)
        return blocks
