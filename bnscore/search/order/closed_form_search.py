"""The order search for scores in closed form, which is an iterated local search.

Each round perturbs an order of the best graph, climbs to a local optimum by the moves of
`grow_shrink`, and merges the result into the best graph by crossover.
"""

from __future__ import annotations

import functools
import graphlib
import itertools
import math
from collections.abc import Sequence

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.scorer.closed_form import ClosedForm, Factor
from bnscore.scorer.scorer import Scorer
from bnscore.search.crossover import cross, topological_order
from bnscore.search.incumbent import Candidate, Ending, Incumbent
from bnscore.search.local.hill_climbing import tabu_search
from bnscore.search.order import grow_shrink
from bnscore.search.order.grow_shrink import TIE, OrderState, SetSlots

# Chosen on random networks, magic-niab, arth150 and ecoli70, with seeds that no benchmark uses.
# At an effort of 1, the search stops once it has reached both minimums, or else the maximum.
MIN_ROUNDS = 40
MIN_WORK_PER_PAIR = 2e-4  # for each pair of variables; this gives more rounds where they are cheap
MAX_WORK = 40.0
PERTURBED = 2.0  # times ln n: how many variables a round moves to random positions
N_CLIMBERS = 2

# Work for each variable, as timed.
WORK_PER_STEP = 2.5e-10  # of the kernels
WORK_PER_START = 3e-5  # of the Python around one climb
MOVES_PER_CALL = 100  # Ctrl-C waits for one call


class OrderClimber:
    """A local search over orders. It holds one order, and each variable's parents under it."""

    def __init__(
        self, scorer: Scorer, closed_form: ClosedForm, random: np.random.Generator
    ) -> None:
        self._n = scorer.n
        self._random = random
        self._monitor = scorer.monitor
        self._n_starts = 0
        max_size = closed_form.constants.shape[1] - 2  # the last column is for too many parents
        limits = scorer.constraints
        self._sets = SetSlots.allocate(scorer.n, max_size)
        self._state = OrderState.allocate(limits.optional, min(max_size, limits.max_parents))
        self._arguments = (closed_form, Factor.for_scores(closed_form), self._sets, self._state)
        self._move_kernel = grow_shrink.move_each.fixed_to(
            *self._arguments, np.empty(0, int), np.empty(0), 0.0
        )

    @property
    def work(self) -> float:
        per_variable = WORK_PER_STEP * int(self._state.steps[0]) + WORK_PER_START * self._n_starts
        return per_variable * self._n

    def start_from(self, graph: Sequence[Parents], order: np.ndarray) -> None:
        """Take a graph and a topological order of it, and optimise each parent set under that."""
        self._state.order[:] = order
        self._state.ranks[order] = 2 * np.arange(self._n)
        for child, parents in enumerate(graph):
            self._sets.parents[child, : len(parents)] = parents
            self._sets.sizes[child] = len(parents)
        grow_shrink.optimise_all(*self._arguments)
        self._n_starts += 1

    def climb_all(self) -> Candidate:
        """Climb to a local optimum, trying every variable."""
        self._state.needs_move[:] = True
        return self._climb()

    def perturb_and_climb(self, graph: Sequence[Parents], order: np.ndarray) -> Candidate:
        """From a graph, move a few variables at random, and climb with those that are affected."""
        self.start_from(graph, order)
        self._state.needs_move[:] = False
        count = math.ceil(PERTURBED * math.log(self._n))
        self._move_each(self._random.permutation(self._n)[:count], temperature=math.inf)
        return self._climb()

    def _climb(self) -> Candidate:
        """Move each variable that needs it to its best position, until that gains no more."""
        scores = self._sets.scores[: self._n]  # a view, which the kernel updates
        previous_total = -math.inf
        while scores.sum() > previous_total + TIE:
            previous_total = scores.sum()
            movers = self._random.permutation(np.flatnonzero(self._state.needs_move))
            self._move_each(movers, temperature=0.0)
        return self._graph()

    def _graph(self) -> Candidate:
        sizes = self._sets.sizes[: self._n].tolist()
        rows = self._sets.parents[: self._n, : max(sizes)].tolist()
        parents = tuple(tuple(sorted(row[:size])) for row, size in zip(rows, sizes, strict=True))
        scores = self._sets.scores[: self._n].tolist()
        return Candidate(parents, tuple(scores), math.fsum(scores))

    def _move_each(self, movers: np.ndarray, temperature: float) -> None:
        for start in range(0, len(movers), MOVES_PER_CALL):
            batch = movers[start : start + MOVES_PER_CALL]
            self._move_kernel(*self._arguments, batch, self._random.random(len(batch)), temperature)
            self._monitor.check_time()


def search_orders(
    scorer: Scorer, closed_form: ClosedForm, incumbent: Incumbent, *, seed: int, effort: float
) -> Ending:
    """Run the search. The closed form may only approximate the score, so a tabu search ends it."""
    required = scorer.constraints.required
    monitor = scorer.monitor
    generators = np.random.default_rng(seed).spawn(N_CLIMBERS)
    climbers = [OrderClimber(scorer, closed_form, random) for random in generators]
    first_order = _first_order(closed_form.products[0], required)
    for climber in climbers:
        climber.start_from(required, first_order)
    best, *ends = monitor.map(OrderClimber.climb_all, climbers)

    try:
        for n_rounds in itertools.count():
            for end in ends:
                best = cross(best, end)
            work = sum(climber.work for climber in climbers)
            spent = _budget_spent(n_rounds, work, scorer.n) / effort
            monitor.report("Order search", min(1, spent))
            if spent >= 1:
                break
            one_round = functools.partial(
                OrderClimber.perturb_and_climb,
                graph=best.parents,
                order=topological_order(best.parents),
            )
            ends = monitor.map(one_round, climbers)
    finally:  # also when the search is cut short
        _offer_rescored(scorer, incumbent, best.parents)
    tabu_search(scorer, incumbent.best.parents, incumbent, effort=effort)
    return Ending.BUDGET_SPENT


def _budget_spent(n_rounds: int, work: float, n: int) -> float:
    """The share that is spent of the budget for an effort of 1."""
    min_work = MIN_WORK_PER_PAIR * math.comb(n, 2)
    share_of_minimums = min(n_rounds / MIN_ROUNDS, work / min_work)
    return max(share_of_minimums, work / MAX_WORK)


def _offer_rescored(scorer: Scorer, incumbent: Incumbent, graph: Sequence[Parents]) -> None:
    """Offer a graph with the scorer's scores, in place of the closed form's."""
    rows = scorer.neighbours(list(enumerate(graph)))
    scores = [float(row[child]) for child, row in enumerate(rows)]
    incumbent.offer("order", graph, scores, math.fsum(scores))


def _first_order(products: np.ndarray, required: Sequence[Parents]) -> np.ndarray:
    """An order that keeps related variables near each other, and each after its required parents.

    It starts with a variable of the most correlated pair. Next always comes the one with the least
    residual variance given those before it, which a pivoted Cholesky factorisation tracks.
    """
    n = len(products)
    scales = np.sqrt(products.diagonal())
    correlations = products / np.outer(scales, scales)
    residuals = np.ones(n)
    factor = np.zeros((n, n))
    priorities = -np.abs(correlations - np.eye(n)).max(axis=1)  # the lowest goes next
    sorter = graphlib.TopologicalSorter(dict(enumerate(required)))
    sorter.prepare()
    is_ready = np.zeros(n, bool)
    order = []
    for position in range(n):
        is_ready[list(sorter.get_ready())] = True
        # Rounding sends a tie to the first name.
        chosen = int(np.where(is_ready, priorities.round(9), np.inf).argmin())
        if residuals[chosen] > 1e-6:
            covariances = correlations[chosen] - factor[:position, chosen] @ factor[:position]
            factor[position] = covariances / math.sqrt(residuals[chosen])
        residuals = residuals - factor[position] ** 2
        priorities = residuals
        is_ready[chosen] = False
        sorter.done(chosen)
        order.append(chosen)
    return np.array(order)
