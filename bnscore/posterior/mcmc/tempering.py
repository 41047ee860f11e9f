"""One chain of the sampler, by parallel tempering.

A chain holds one graph, a *replica*, on each rung of a ladder of temperatures. Hot replicas cross
between the modes of the posterior, and swaps between adjacent rungs pass what they find down to
the coldest. That one targets the posterior itself, and only its graphs are counted.

A *sweep* is some block moves on each rung, followed by proposed swaps.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.posterior.mcmc.block_move import BlockWorkspace, uniforms_per_move, update_block
from bnscore.posterior.mcmc.parent_set_proposals import ParentSetProposals

MOVES_PER_CALL = 2000  # Ctrl-C waits for one call
TARGET_REJECTION_RATE = 0.5  # of the swaps between any two adjacent rungs
MAX_RUNGS = 32


class Ladder(NamedTuple):
    """The temperatures, and how a sweep shares its moves among them."""

    betas: np.ndarray  # [rung]: its inverse temperature, from 1 down
    move_rungs: np.ndarray  # [move]: the rung that makes it

    @classmethod
    def of(cls, betas: np.ndarray, n_moves: float) -> Ladder:
        """The coldest replica makes at least `n_moves` a sweep, and the others share as many."""
        moves_per_hot_rung = math.ceil(n_moves / (len(betas) - 1))
        hot = np.arange(1, len(betas)).repeat(moves_per_hot_rung)
        return cls(betas, np.append(np.zeros_like(hot), hot))

    def retuned(
        self, rejection_rates: np.ndarray, top_temperature: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return new betas, and the old rung that is nearest to each.

        The new rungs are evenly spaced in the cumulative rejection rate, so that all swaps are
        rejected equally often (Syed et al., 2022). They are then stretched, on the log scale, to
        end at the top temperature.
        """
        old_rungs = np.arange(len(self.betas))
        barrier = np.cumsum([0, *(rejection_rates + 1e-3)])  # strictly rising, to interpolate
        n_rungs = min(MAX_RUNGS, 1 + math.ceil(barrier[-1] / TARGET_REJECTION_RATE))
        places = np.interp(np.linspace(0, barrier[-1], n_rungs), barrier, old_rungs)
        heights = np.interp(places, old_rungs, np.log(self.betas) / np.log(self.betas[-1]))
        return top_temperature**-heights, places.round().astype(int)


class Replicas(NamedTuple):
    """The state of one chain: a graph on each rung."""

    chosen: np.ndarray  # [rung, variable]: the index of its parent set
    orders: np.ndarray  # [rung, position]: a topological order

    def on_rungs(self, rungs: np.ndarray) -> Replicas:
        """Copies of the replicas on these rungs."""
        return Replicas(self.chosen[rungs], self.orders[rungs])


class ChainOutput(NamedTuple):
    """What a chain did in one round."""

    replicas: Replicas  # as it left them
    graphs: np.ndarray  # [sweep, variable]: the coldest replica's sets
    rejections: np.ndarray  # [rung]: the rejection rate of swaps with the next, times the sweeps
    visits: np.ndarray  # [set]: how often any replica had it after a sweep
    n_weighed: np.ndarray  # one number: how many candidates the moves weighed


class SweepRandomness(NamedTuple):
    """The random numbers of some sweeps, drawn beforehand since a kernel has no generator."""

    blocks: np.ndarray  # [sweep, move, member]
    move_uniforms: np.ndarray  # [sweep, move, uniform]
    swap_uniforms: np.ndarray  # [sweep, rung]


@dataclass(frozen=True, eq=False)
class Round:
    """All that a worker needs to run any one chain for `sweeps` more sweeps."""

    proposals: ParentSetProposals
    ladder: Ladder
    blocks: np.ndarray  # [block, member]: each move takes one of these at random
    chains: list[Replicas]
    sweeps: int
    seed: tuple[int, int]

    def __call__(self, chain: int) -> ChainOutput:
        random = np.random.default_rng([*self.seed, chain])
        block_size = self.blocks.shape[1]
        n_rungs = len(self.ladder.betas)
        n_moves = len(self.ladder.move_rungs)
        space = BlockWorkspace.allocate(self.proposals, block_size)
        output = ChainOutput(
            replicas=self.chains[chain].on_rungs(np.arange(n_rungs)),
            graphs=np.empty((self.sweeps, self.proposals.n_variables), np.int32),
            rejections=np.zeros(n_rungs - 1),
            visits=np.zeros(len(self.proposals.lists), np.int32),
            n_weighed=np.zeros(1, int),
        )
        # The number is even, so that even and odd swaps go on alternating from call to call.
        sweeps_per_call = 2 * math.ceil(MOVES_PER_CALL / n_moves / 2)
        for start in range(0, self.sweeps, sweeps_per_call):
            count = min(sweeps_per_call, self.sweeps - start)
            randomness = SweepRandomness(
                blocks=self.blocks[random.integers(len(self.blocks), size=(count, n_moves))],
                move_uniforms=random.random((count, n_moves, uniforms_per_move(block_size))),
                swap_uniforms=random.random((count, n_rungs)),
            )
            _run_sweeps(self.proposals, self.ladder, randomness, space, output, start)
        return output


@kernel
def _run_sweeps(
    proposals: ParentSetProposals,
    ladder: Ladder,
    randomness: SweepRandomness,
    space: BlockWorkspace,
    output: ChainOutput,
    first_sweep: int,
) -> None:
    chosen, orders = output.replicas
    n_rungs, n_variables = chosen.shape
    for sweep in range(len(randomness.blocks)):
        for move, rung in enumerate(ladder.move_rungs):
            block = randomness.blocks[sweep, move]
            uniforms = randomness.move_uniforms[sweep, move]
            output.n_weighed[0] += update_block(
                proposals, chosen[rung], orders[rung], block, ladder.betas[rung], uniforms, space
            )
        for variable in range(n_variables):
            output.graphs[first_sweep + sweep, variable] = chosen[0, variable]
            for rung in range(n_rungs):
                output.visits[chosen[rung, variable]] += 1
        # Even and odd pairs alternate, so that a replica keeps going one way along the ladder.
        for cold in range(sweep % 2, n_rungs - 1, 2):
            beta_step = ladder.betas[cold] - ladder.betas[cold + 1]
            uniform = randomness.swap_uniforms[sweep, cold]
            acceptance = _propose_swap(proposals, output.replicas, cold, beta_step, uniform)
            output.rejections[cold] += 2 * (1 - acceptance)  # a pair is tried every other sweep


@helper
def _propose_swap(
    proposals: ParentSetProposals, replicas: Replicas, cold: int, beta_step: float, uniform: float
) -> float:
    """Propose to swap a replica with the next hotter one. Return the acceptance probability:

        min(1, exp((β_cold − β_hot) (B_hot − B_cold)))

    B is the tempered part of a graph's score. The untempered part cancels.
    """
    chosen, orders = replicas
    hot = cold + 1
    gain = 0.0
    for v in range(chosen.shape[1]):
        gain += proposals.tempered[chosen[hot, v]] - proposals.tempered[chosen[cold, v]]
    acceptance = math.exp(min(0.0, beta_step * gain))
    if uniform < acceptance:
        for v in range(chosen.shape[1]):
            chosen[cold, v], chosen[hot, v] = chosen[hot, v], chosen[cold, v]
            orders[cold, v], orders[hot, v] = orders[hot, v], orders[cold, v]
    return acceptance
