"""The order search for scores in closed form: shake the best order, and let it settle again."""

from __future__ import annotations

import graphlib
import itertools
import math
from collections.abc import Sequence

import numpy as np

from bnscore.batches.closed_form import ClosedForm, Factor
from bnscore.batches.scorer import Scorer
from bnscore.graph.constraints import Parents
from bnscore.search.crossover import cross, topological_order
from bnscore.search.incumbent import Candidate, Ending, Incumbent
from bnscore.search.local.hill_climbing import tabu_search
from bnscore.search.order import grow_shrink
from bnscore.search.order.grow_shrink import TIE, Sets, State

# Chosen on random networks, magic-niab, arth150 and ecoli70, with seeds that the race lacks.
# At an effort of 1, there are so many rounds; and more, where they are cheap, until they have taken
# so much work for each pair of variables. But they never take more than the last.
ROUNDS, WORK_PER_PAIR, MAX_WORK = 40, 2e-4, 40.0
WORK_PER_STEP, WORK_PER_START = 2.5e-10, 3e-5  # as timed; the second is Python's, for each variable
SHAKEN = 2.0  # times ln n: the variables that a round throws to random places
CHAINS = 2
MOVES_PER_CALL = 100  # Ctrl-C waits for one call


class Walker:
    """An order, with each variable's parents under it."""

    def __init__(self, scorer: Scorer, linear: ClosedForm, random: np.random.Generator) -> None:
        n, limits, most = scorer.n, scorer.constraints, linear.constants.shape[1] - 2
        self._random, self._monitor, self._starts = random, scorer.monitor, 0
        self._sets = Sets(
            np.empty((n + 2, most + 1), int),
            np.zeros(n + 2, int),
            np.empty(n + 2),
            np.empty((n + 2, n), np.uint8),
        )
        order, ranks = np.empty((2, n), int)
        most = min(most, limits.max_parents)
        self._state = State(
            order, ranks, np.empty(n, bool), limits.optional, most, np.empty(n), np.zeros(1, int)
        )
        self._tools = linear, Factor.for_scores(linear), self._sets, self._state
        self._move = grow_shrink.move_each.fixed_to(*self._tools, order, np.empty(0), 0.0)

    @property
    def work(self) -> float:
        each = WORK_PER_STEP * int(self._state.work[0]) + WORK_PER_START * self._starts
        return each * len(self._state.order)

    def go_to(self, parents: Sequence[Parents], order: np.ndarray) -> None:
        self._state.order[:], self._state.ranks[order] = order, 2 * np.arange(len(order))
        for child, own in enumerate(parents):
            self._sets.parents[child, : len(own)], self._sets.sizes[child] = own, len(own)
        grow_shrink.start(*self._tools)
        self._starts += 1
        self._state.is_restless[:] = False

    def shake(self) -> None:
        n = len(self._state.order)
        self._move_each(self._random.permutation(n)[: math.ceil(SHAKEN * math.log(n))], math.inf)

    def descend(self, *, everyone: bool) -> Candidate:
        """Move the restless variables to their best places, until that gains no more."""
        state, sets, n, before = self._state, self._sets, len(self._state.order), -math.inf
        state.is_restless[:] |= everyone
        while (total := sets.scores[:n].sum()) > before + TIE:
            self._move_each(self._random.permutation(np.flatnonzero(state.is_restless)), 0.0)
            before = total
        listed = zip(
            sets.parents[:n, : sets.sizes.max()].tolist(), sets.sizes.tolist(), strict=False
        )
        parents = (tuple(sorted(own[:size])) for own, size in listed)
        scores = sets.scores[:n].tolist()
        return Candidate(tuple(parents), tuple(scores), math.fsum(scores))

    def _move_each(self, movers: np.ndarray, heat: float) -> None:
        for start in range(0, len(movers), MOVES_PER_CALL):
            part = movers[start : start + MOVES_PER_CALL]
            self._move(*self._tools, part, self._random.random(len(part)), heat)
            self._monitor.check_time()


def search_orders(
    scorer: Scorer, linear: ClosedForm, incumbent: Incumbent, seed: int, effort: float
) -> Ending:
    """The closed form may only be near the real score, so a tabu search has the last word."""
    required, monitor = scorer.constraints.required, scorer.monitor
    walkers = [Walker(scorer, linear, own) for own in np.random.default_rng(seed).spawn(CHAINS)]
    for walker in walkers:
        walker.go_to(required, _explaining_order(linear.products[0], required))
    best, *others = monitor.map(lambda walker: walker.descend(everyone=True), walkers)
    enough = WORK_PER_PAIR * math.comb(scorer.n, 2)

    def one_round(walker: Walker) -> Candidate:
        walker.go_to(best.parents, order)
        walker.shake()
        return walker.descend(everyone=False)

    try:
        for done in itertools.count():
            for other in others:
                best = cross(best, other)
            work = sum(walker.work for walker in walkers)
            spent = max(min(done / ROUNDS, work / enough), work / MAX_WORK) / effort
            monitor.report("Order search", min(1, spent))
            if spent >= 1:
                break
            order = topological_order(best.parents)
            others = monitor.map(one_round, walkers)
    finally:  # if it is cut short, too
        scores = [row[v] for v, row in enumerate(scorer.neighbours(list(enumerate(best.parents))))]
        incumbent.offer("order", best.parents, list(map(float, scores)), math.fsum(scores))
    tabu_search(scorer, incumbent.best.parents, incumbent, effort)
    return Ending.BUDGET_SPENT


def _explaining_order(products: np.ndarray, required: Sequence[Parents]) -> np.ndarray:
    """Next comes the variable that those before it explain best, so neighbours stay near."""
    n, spreads = len(products), np.sqrt(products.diagonal())
    products = products / np.outer(spreads, spreads)
    left, rows = np.ones(n), np.zeros((n, n))
    merits = -np.abs(products - np.eye(n)).max(axis=1)
    waiting = graphlib.TopologicalSorter(dict(enumerate(required)))
    waiting.prepare()
    is_ready, order = np.zeros(n, bool), []
    for place in range(n):
        is_ready[list(waiting.get_ready())] = True
        chosen = int(np.where(is_ready, merits.round(9), np.inf).argmin())
        if left[chosen] > 1e-6:
            rows[place] = (products[chosen] - rows[:place, chosen] @ rows[:place]) / math.sqrt(
                left[chosen]
            )
        merits = left = left - rows[place] ** 2
        is_ready[chosen] = False
        waiting.done(chosen)
        order.append(chosen)
    return np.array(order)
