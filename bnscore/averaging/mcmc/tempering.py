"""One chain of the sampler: copies of a graph at rising temperatures, which swap places."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnscore.averaging.mcmc.block_move import Room, draws_per_move, redraw
from bnscore.averaging.mcmc.parent_set_proposals import ParentSetProposals
from bnscore.core.jit import helper, kernel

MOVES_PER_CALL = 2000  # Ctrl-C waits for one call
REFUSED_SWAPS = 0.5  # the share that the ladder aims at, between any two rungs
MAX_RUNGS = 32


class Ladder(NamedTuple):
    betas: np.ndarray  # [rung]: 1 over its temperature, from 1 down
    turns: np.ndarray  # the rung that makes each move of a sweep

    @classmethod
    def of(cls, betas: np.ndarray, n_moves: float) -> Ladder:
        """The coldest copy, which alone is counted, makes as many moves as all the others."""
        hot = np.arange(1, len(betas)).repeat(math.ceil(n_moves / (len(betas) - 1)))
        return cls(betas, np.append(np.zeros_like(hot), hot))

    def retuned(self, refusals: np.ndarray, hottest: float) -> tuple[np.ndarray, np.ndarray]:
        """Betas whose swaps would be refused equally often (Syed et al., 2022), stretched to end
        at a temperature; and the old rung that is nearest to each."""
        barrier, rungs = np.cumsum([0, *(refusals + 1e-3)]), np.arange(len(self.betas))
        count = min(MAX_RUNGS, 1 + math.ceil(barrier[-1] / REFUSED_SWAPS))
        places = np.interp(np.linspace(0, barrier[-1], count), barrier, rungs)
        heights = np.interp(places, rungs, np.log(self.betas) / np.log(self.betas[-1]))
        return hottest**-heights, places.round().astype(int)


class Copies(NamedTuple):
    """[rung, variable]"""

    chosen: np.ndarray  # its parent set
    orders: np.ndarray  # an order that fits

    def on_rungs(self, rungs: np.ndarray) -> Copies:
        return Copies(self.chosen[rungs], self.orders[rungs])


class Stretch(NamedTuple):
    """What a chain did in one round."""

    copies: Copies  # as it left them
    graphs: np.ndarray  # [sweep, variable]: the coldest copy's sets
    refusals: np.ndarray  # [rung]: the chances of a refused swap with the next, summed over sweeps
    visits: np.ndarray  # [set]: of any copy, after any sweep
    weighed: np.ndarray  # one number: how many sets the moves weighed


class Luck(NamedTuple):
    blocks: np.ndarray  # [sweep, move, member]
    moves: np.ndarray  # [sweep, move, draw]
    swaps: np.ndarray  # [sweep, rung]


@dataclass(frozen=True, eq=False)
class Round:
    """All that a worker needs to take any one chain so many sweeps further."""

    deck: ParentSetProposals
    ladder: Ladder
    blocks: np.ndarray  # [block, member]: those to choose from
    chains: list[Copies]
    sweeps: int
    seed: tuple[int, int]

    def __call__(self, chain: int) -> Stretch:
        random, size = np.random.default_rng([*self.seed, chain]), self.blocks.shape[1]
        n_rungs, n_moves = map(len, self.ladder)
        done = Stretch(
            self.chains[chain].on_rungs(np.arange(n_rungs)),
            np.empty((self.sweeps, len(self.deck.strides)), np.int32),
            np.zeros(n_rungs - 1),
            np.zeros(len(self.deck.merits), np.int32),
            np.zeros(1, int),
        )
        room, step = Room.allocate(self.deck, size), 2 * math.ceil(MOVES_PER_CALL / n_moves / 2)
        for start in range(0, self.sweeps, step):
            count = min(step, self.sweeps - start)
            luck = Luck(
                self.blocks[random.integers(len(self.blocks), size=(count, n_moves))],
                random.random((count, n_moves, draws_per_move(size))),
                random.random((count, n_rungs)),
            )
            _sweep(self.deck, self.ladder, luck, room, done, start)
        return done


@kernel
def _sweep(
    deck: ParentSetProposals, ladder: Ladder, luck: Luck, room: Room, done: Stretch, start: int
) -> None:
    chosen, orders = done.copies
    for sweep in range(len(luck.blocks)):
        for move, rung in enumerate(ladder.turns):
            block, draws, beta = (
                luck.blocks[sweep, move],
                luck.moves[sweep, move],
                ladder.betas[rung],
            )
            done.weighed[0] += redraw(deck, chosen[rung], orders[rung], block, beta, draws, room)
        for v in range(chosen.shape[1]):
            done.graphs[start + sweep, v] = chosen[0, v]
            for rung in range(len(chosen)):
                done.visits[chosen[rung, v]] += 1
        # Even and odd pairs take turns, so that a copy keeps going one way along the ladder.
        for cold in range(sweep % 2, len(chosen) - 1, 2):
            gap = ladder.betas[cold] - ladder.betas[cold + 1]
            chance = _offer_swap(deck, done.copies, cold, gap, luck.swaps[sweep, cold])
            done.refusals[cold] += 2 * (1 - chance)


@helper
def _offer_swap(
    deck: ParentSetProposals, copies: Copies, cold: int, gap: float, draw: float
) -> float:
    """Return the chance that it had."""
    (chosen, orders), hot, gain = copies, cold + 1, 0.0
    for v in range(chosen.shape[1]):
        gain += deck.merits[chosen[hot, v]] - deck.merits[chosen[cold, v]]
    chance = math.exp(min(0.0, gap * gain))
    if draw < chance:
        for v in range(chosen.shape[1]):
            chosen[cold, v], chosen[hot, v] = chosen[hot, v], chosen[cold, v]
            orders[cold, v], orders[hot, v] = orders[hot, v], orders[cold, v]
    return chance
