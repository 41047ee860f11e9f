"""The order search: anneal over orders, grow the tables around the result, and repeat."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from bnscore.batches.scorer import FamilyKey, Scorer
from bnscore.search.crossover import cross, topological_order
from bnscore.search.incumbent import Candidate, Ending, Incumbent
from bnscore.search.order.agreement import Agreement
from bnscore.search.order.annealing import Chain, IndexedSets
from bnscore.search.order.candidate_sets import GrowingTable

# Each constant trades as its comment says. To measure one again, change it and compare the scores
# that `python -m benchmarks tuning` gives: its tables are not those of the published races.

# In the scorer's units of work: the least that settles a small table, and the most that a user
# will wait for unasked.
BUDGET_RANGE = (0.27, 12.0)
BUDGET_PER_CLIMB = 8  # if that is more, so that long tables and slow scores get as many rounds
# While restarts disagree, the search goes on to a budget for each so many variables, up to so many
# budgets. On tables of under forty variables, little was found after the first.
VARIABLES_PER_BUDGET, MAX_BUDGETS = 20, 2.5
WORK_PER_STEP = 7e-9  # of annealing, as timed

GROWTHS_PER_ROUND = 6  # more settle one round better, and leave fewer rounds
# A chain starts at 10 ** this, times the mean gain of an edge. Cool ones mend a detail; hot ones
# turn a whole region round, and mostly come back worse.
HEAT = (-1.8, 0.4)
# Sweeps and leads of the two kinds of round. They keep counting and annealing at equal work.
GROWING, REFINING = (5, 4), (32, 1)
SCATTERING_SWEEPS = 40
FREEZING = (0.3, 1e-4)  # the last temperatures, which leave a local optimum
RETURNS_TO_BEST = 0.7  # otherwise a chain goes on from where it ended, and so may stray further
POLISHES = 0.3  # of the rounds, a chain is only warm enough to settle the weakest edges
POLISHING_HEAT = 5.0
STEPS_PER_CALL = 4e6  # Ctrl-C waits for one call


def usual_budget(scorer: Scorer) -> float:
    """More variables have more orders, and more rows bear out larger parent sets."""
    by_size = 1.7e-5 * scorer.n**1.5 * min(scorer.n_samples, 30_000) ** 0.5
    return max(float(np.clip(by_size, *BUDGET_RANGE)), BUDGET_PER_CLIMB * scorer.work)


class OrderSearch:
    """Improves on the incumbent, which hill-climbing with the same scorer has left."""

    def __init__(self, scorer: Scorer, incumbent: Incumbent, seed: int, effort: float) -> None:
        self._budget = effort * usual_budget(scorer)
        self._most_spent = float(np.clip(scorer.n / VARIABLES_PER_BUDGET, 1, MAX_BUDGETS))
        # The chains depend on the effort, never on the cores, so that any machine repeats a seed.
        self._n_chains = int(np.clip(2 * round(effort / 10), 2, 8))
        self._scorer = scorer
        self._incumbent = incumbent
        self._random = np.random.default_rng(seed)
        self.growth = GrowingTable(scorer)
        self._menu: IndexedSets | None = None
        self._annealing_work = 0.0
        self.edge_gain = 1.0  # the mean, in the first graph: the scale of the temperatures

    def run(self) -> Ending:
        growth, best = self.growth, self._incumbent.best
        growth.extend(growth.around(enumerate(best.parents)) + growth.cheap_pairs(self._budget))
        bare = growth.table.scores[growth.table.starts[1:] - 1].sum()
        n_edges = sum(map(len, best.parents))
        self.edge_gain = edge_gain = max(1.0, (best.total - bare) / max(1, n_edges))
        homes, agreement = [best] * self._n_chains, Agreement(edge_gain)
        while True:
            heats = edge_gain * 10 ** self._random.uniform(*HEAT, len(homes))
            if self._random.random() < POLISHES:
                homes[0], heats[0] = best, POLISHING_HEAT
            orders = (topological_order(home.parents) for home in homes)
            ends = self._round(list(map(Chain, orders, heats, self._random.spawn(len(homes)))))
            for end in ends:
                best = cross(best, end)
            if self._incumbent.offer("order", *best):
                agreement.start_anew(self._spent)
            for heat, end in zip(heats, ends, strict=True):
                agreement.hear(heat, end.total, best.total)
            if agreement.is_reached(self._spent):
                return Ending.AGREED
            if self._spent >= self._most_spent:
                return Ending.BUDGET_SPENT
            homes = [best if self._random.random() < RETURNS_TO_BEST else end for end in ends]

    def scatter(self, count: int) -> list[Candidate]:
        """Good graphs that owe little to the best: each has cooled from a heat that melts it."""
        order, heat = (
            topological_order(self._incumbent.best.parents),
            self.edge_gain * 10 ** HEAT[1],
        )
        chains = [Chain(order, heat, own) for own in self._random.spawn(count)]
        return self._anneal(chains, lambda heat: [*np.geomspace(heat, 1, SCATTERING_SWEEPS)])

    @property
    def _spent(self) -> float:
        return (self._annealing_work + self.growth.work + self._scorer.work) / self._budget

    def _round(self, chains: Sequence[Chain]) -> list[Candidate]:
        """Cool each chain, then let the chains and the tables settle on each other."""
        sweeps, leads = GROWING if self._scorer.work < self._annealing_work else REFINING
        ends = self._anneal(chains, lambda heat: [*np.geomspace(heat, heat / 100, sweeps), 1])
        wanted: list[FamilyKey] = self.growth.take_leads(leads)
        for _ in range(GROWTHS_PER_ROUND):
            wanted += self.growth.around({f: None for end in ends for f in enumerate(end.parents)})
            if not self.growth.extend(wanted):
                break
            ends, wanted = self._anneal(chains, lambda heat: [heat / 10, heat / 50]), []
            if self._spent >= self._most_spent:
                break
        return ends

    def _anneal(
        self, chains: Sequence[Chain], cooling: Callable[[float], list[float]]
    ) -> list[Candidate]:
        table, monitor, n = self.growth.table, self._scorer.monitor, self._scorer.n
        if self._menu is None or self._menu.scores is not table.scores:
            self._menu = IndexedSets.of(table)
        menu = self._menu
        schedules = np.array(
            [[*np.maximum(cooling(c.heat), FREEZING[0]), *FREEZING] for c in chains]
        )
        sweeps = math.ceil(STEPS_PER_CALL / (2 * n * n + len(table.scores)))
        for start in range(0, schedules.shape[1], sweeps):
            jobs = zip(chains, schedules[:, start : start + sweeps], strict=True)
            steps = monitor.map(lambda job: job[0].anneal(menu, job[1]), jobs)
            self._annealing_work += WORK_PER_STEP * sum(steps)
            monitor.report("Order search", min(1, self._spent / self._most_spent))
        self._annealing_work += len(chains) * (4e-4 + 6e-6 * n)  # the Python around it
        return [table.candidate(chain.order.chosen) for chain in chains]
