"""The order search, which works with any score.

Each round reheats a few chains and anneals them over orders. It then scores more parent sets
around the graphs that they end at, and anneals again. Crossover merges those graphs into the best
so far. The search stops when its restarts agree, or its budget of work is spent.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from bnscore.scorer.scorer import Scorer
from bnscore.search.crossover import cross, topological_order
from bnscore.search.incumbent import Candidate, Ending, Incumbent
from bnscore.search.order.agreement import Agreement
from bnscore.search.order.annealing import Chain, IndexedSets
from bnscore.search.order.candidate_sets import GrowingTable

# To tune one of these constants again, change it and compare the scores that
# `python -m benchmarks tuning` gives. Its tables are not those of the published benchmarks.

# In the scorer's units of work: from what a small table needs, to what a user will wait by default.
BUDGET_RANGE = (0.27, 12.0)
# The budget is at least the work of this many hill-climbs, so that long tables and slow scores get
# as many rounds as others.
MIN_BUDGET_IN_CLIMBS = 8
# While restarts disagree, the search may spend n / VARIABLES_PER_BUDGET budgets, from 1 up to
# MAX_BUDGETS. On tables of under forty variables, little was found after the first.
VARIABLES_PER_BUDGET = 20
MAX_BUDGETS = 2.5
WORK_PER_STEP = 7e-9  # of annealing, as timed
STEPS_PER_CALL = 4e6  # Ctrl-C waits for one call

# The range of log₁₀ of a chain's first temperature, in units of the mean gain of an edge. Cool
# chains mend a detail. Hot ones reverse a whole region, and mostly come back worse.
LOG_TEMPERATURE_RANGE = (-1.8, 0.4)
FINAL_TEMPERATURES = (0.3, 1e-4)  # these end every annealing, at a local optimum
RETURN_PROBABILITY = 0.7  # that a chain starts from the best graph, and not from where it ended
# In some rounds, one chain starts from the best graph, only warm enough to move the weakest edges.
POLISH_PROBABILITY = 0.3
POLISH_TEMPERATURE = 5.0

# The two kinds of round, as (sweeps of annealing, sets taken from each frontier). Choosing between
# them keeps the work of scoring and of annealing equal.
SCORING_ROUND = (5, 4)
ANNEALING_ROUND = (32, 1)
GROWTHS_PER_ROUND = 6  # more make each round better, and leave fewer rounds
DISPERSING_SWEEPS = 40


def default_budget(scorer: Scorer) -> float:
    """The work to spend at an effort of 1, after the hill-climb.

    More variables have more orders, and more rows support larger parent sets.
    """
    by_size = 1.7e-5 * scorer.n**1.5 * min(scorer.n_samples, 30_000) ** 0.5
    return max(float(np.clip(by_size, *BUDGET_RANGE)), MIN_BUDGET_IN_CLIMBS * scorer.work)


class OrderSearch:
    """Improves on the incumbent, which must come from hill-climbing with the same scorer."""

    def __init__(self, scorer: Scorer, incumbent: Incumbent, *, seed: int, effort: float) -> None:
        self._budget = effort * default_budget(scorer)
        self._max_spent = float(np.clip(scorer.n / VARIABLES_PER_BUDGET, 1, MAX_BUDGETS))
        # The chains depend on the effort, never on the cores, so that any machine repeats a seed.
        self._n_chains = int(np.clip(2 * round(effort / 10), 2, 8))
        self._scorer = scorer
        self._incumbent = incumbent
        self._random = np.random.default_rng(seed)
        self._indexed_sets: IndexedSets | None = None
        self._annealing_work = 0.0
        self.growing_table = GrowingTable(scorer)
        self.edge_gain = 1.0  # the mean gain of an edge, which is the scale of the temperatures

    def run(self) -> Ending:
        best = self._incumbent.best
        self._scorer.monitor.expect("the search", self._budget * self._max_spent)
        growing = self.growing_table
        nearby = growing.around(enumerate(best.parents))
        growing.extend(nearby + growing.singles_if_cheap(self._budget))
        self.edge_gain = self._mean_edge_gain(best)
        agreement = Agreement(self.edge_gain)
        starts = [best] * self._n_chains
        while True:
            chains = self._reheated_chains(starts, best)
            ends = self._run_round(chains)
            for end in ends:
                best = cross(best, end)
            if self._incumbent.offer("order", *best):
                agreement.reset(self._spent)
            for chain, end in zip(chains, ends, strict=True):
                agreement.record(chain.start_temperature, end.total, best.total)
            if agreement.is_reached(self._spent):
                return Ending.AGREED
            if self._spent >= self._max_spent:
                return Ending.BUDGET_SPENT
            starts = [best if self._random.random() < RETURN_PROBABILITY else end for end in ends]

    def dispersed_graphs(self, count: int) -> list[Candidate]:
        """Good graphs that depend little on the best: each is annealed from the top temperature."""
        order = topological_order(self._incumbent.best.parents)
        temperature = self.edge_gain * 10 ** LOG_TEMPERATURE_RANGE[1]
        chains = [Chain(order, temperature, random) for random in self._random.spawn(count)]
        return self._anneal(chains, lambda start: [*np.geomspace(start, 1, DISPERSING_SWEEPS)])

    @property
    def _spent(self) -> float:
        """The work so far, in budgets."""
        return (self._annealing_work + self.growing_table.work + self._scorer.work) / self._budget

    def _mean_edge_gain(self, graph: Candidate) -> float:
        """What a graph gains for each edge over the required parents alone; at least 1."""
        table = self.growing_table.table
        required_total = table.scores[table.starts[1:] - 1].sum()
        n_edges = sum(map(len, graph.parents))
        return max(1.0, float(graph.total - required_total) / max(1, n_edges))

    def _reheated_chains(self, starts: Sequence[Candidate], best: Candidate) -> list[Chain]:
        """A chain from each graph, at a random temperature. The first may polish `best` instead."""
        log_temperatures = self._random.uniform(*LOG_TEMPERATURE_RANGE, len(starts))
        temperatures = self.edge_gain * 10**log_temperatures
        if self._random.random() < POLISH_PROBABILITY:
            starts = [best, *starts[1:]]
            temperatures[0] = POLISH_TEMPERATURE
        generators = self._random.spawn(len(starts))
        return [
            Chain(topological_order(start.parents), temperature, random)
            for start, temperature, random in zip(starts, temperatures, generators, strict=True)
        ]

    def _run_round(self, chains: Sequence[Chain]) -> list[Candidate]:
        """Cool each chain. Then alternate between growing the table and annealing briefly."""
        growing = self.growing_table
        is_scoring_behind = self._scorer.work < self._annealing_work
        sweeps, n_from_frontier = SCORING_ROUND if is_scoring_behind else ANNEALING_ROUND
        ends = self._anneal(chains, lambda start: [*np.geomspace(start, start / 100, sweeps), 1])
        to_extend = growing.pop_frontiers(n_from_frontier)
        for _ in range(GROWTHS_PER_ROUND):
            families = dict.fromkeys(family for end in ends for family in enumerate(end.parents))
            to_extend += growing.around(families)
            if not growing.extend(to_extend):
                break
            to_extend = []
            ends = self._anneal(chains, lambda start: [start / 10, start / 50])
            if self._spent >= self._max_spent:
                break
        return ends

    def _anneal(
        self, chains: Sequence[Chain], cooling: Callable[[float], list[float]]
    ) -> list[Candidate]:
        """Anneal the chains in parallel, and return the graphs that they end at.

        `cooling` turns a chain's start temperature into the temperature of each sweep.
        """
        n = self._scorer.n
        monitor = self._scorer.monitor
        table = self.growing_table.table
        sets = self._current_sets()
        schedules = np.array([_schedule(cooling(chain.start_temperature)) for chain in chains])

        def anneal_one(job: tuple[Chain, np.ndarray]) -> int:
            chain, temperatures = job
            return chain.anneal(sets, temperatures)

        sweeps_per_call = math.ceil(STEPS_PER_CALL / (2 * n * n + len(table.scores)))
        for start in range(0, schedules.shape[1], sweeps_per_call):
            jobs = zip(chains, schedules[:, start : start + sweeps_per_call], strict=True)
            self._annealing_work += WORK_PER_STEP * sum(monitor.map(anneal_one, jobs))
            monitor.report("Order search", min(1, self._spent / self._max_spent))
        self._annealing_work += len(chains) * (4e-4 + 6e-6 * n)  # the Python around the kernel
        return [table.candidate(chain.order.chosen) for chain in chains]

    def _current_sets(self) -> IndexedSets:
        """The table with its index, which is built again only when the table has changed."""
        table = self.growing_table.table
        if self._indexed_sets is None or self._indexed_sets.scores is not table.scores:
            self._indexed_sets = IndexedSets.of(table)
        return self._indexed_sets


def _schedule(temperatures: list[float]) -> list[float]:
    """Append the final temperatures, and raise any earlier one that is below them."""
    return [*np.maximum(temperatures, FINAL_TEMPERATURES[0]), *FINAL_TEMPERATURES]
