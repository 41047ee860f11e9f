"""`CountScorer`: the scores of tables in batches, by the compiled counting kernels."""

from __future__ import annotations

import collections
import math
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from bnscore.core.jit import Stopgap
from bnscore.graph.constraints import Parents
from bnscore.nodes.criterion import CellPrior
from bnscore.nodes.form import Form, ScoringJob
from bnscore.nodes.table.count_terms import OCCUPANCY
from bnscore.nodes.table.counting import family_counts, score_sums
from bnscore.nodes.table.counting.buffers import CellCounts, family_matrix
from bnscore.nodes.table.counting.counter import Counter
from bnscore.nodes.table.counting.numpy_twin import NumpyTwin
from bnscore.nodes.table.counting.packing import first_lanes
from bnscore.nodes.table.counting.score_sums import Request, SumSpace
from bnscore.nodes.table.table_scorer import TableScorer
from bnscore.scorer.cache import BoundedCache
from bnscore.scorer.scorer import FamilyKey

# The work of one call: less is not worth a thread, and more would keep Ctrl-C waiting.
SHORTEST_CALL = 1e-3
LONGEST_CALL = 0.03

# Half of what compiling takes, since a long job spends this and then compiles all the same.
_STOPGAP = Stopgap(family_counts.count_families, score_sums.score_neighbours, seconds=4.0)


class _TableShape(NamedTuple):
    """What all families with the same q and r have in common."""

    penalties: np.ndarray  # as in a `Request`
    cost: float


class _ThreadState(threading.local):
    """Each thread's workspace for summing, and the kernel compiled for its buffer of counts."""

    counts: CellCounts | None = None
    space: SumSpace
    kernel: Callable[..., bool]


class CountScorer(TableScorer):
    """The rare table that is too large for the kernels goes back to the plain scorer.

    Until they are compiled, NumPy stands in for them, with the same scores and the same `work`.
    """

    _twin: NumpyTwin | None = None

    def __init__(self, form: Form, job: ScoringJob) -> None:
        super().__init__(form, job)
        sizes = np.array(job.data.sizes)
        # A family's q is multiplied by an added parent's size, and divided by a removed one's.
        self._q_factors = np.ones((1, 3, self.n))
        self._q_factors[0, score_sums.ADDED] = sizes
        self._q_divisors = np.ones((1, 3, self.n))
        self._q_divisors[0, score_sums.REMOVED] = sizes
        self._formula = score_sums.Formula.of(
            job.criterion, self.n_samples, has_whole_weights=job.data.has_whole_weights
        )
        self._variables = score_sums.Variables(
            sizes=sizes,
            first_lane=first_lanes(sizes),
            optional=job.constraints.optional,
            max_parents=job.constraints.max_parents,
        )
        self._words_per_row = math.ceil(self._variables.first_lane[-1] / 32)
        self._rows: BoundedCache[np.ndarray] = BoundedCache(8 * self.n)
        self._shapes: dict[tuple[float, int], _TableShape] = {}
        self._thread = _ThreadState()
        self._n_rows = self._start_counting()

    def _start_counting(self) -> int:
        """Return the number of distinct rows."""
        if _STOPGAP.takes() and NumpyTwin.serves(self._data):
            self._twin = NumpyTwin(self._data, self._formula, self._variables)
            return self._twin.n_rows
        return self._counter.n_rows

    @cached_property
    def _counter(self) -> Counter:
        return Counter(self._data)

    def _count(self, families: np.ndarray) -> tuple[int, CellCounts]:
        return self._counter.count_families(families)

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        if len(families) == 1:  # as for a move, where Python's overhead counts most
            return [self._neighbours_of(families[0])]
        rows = {family: self._rows.get(family) for family in families}
        new = [family for family, row in rows.items() if row is None]
        if new:
            penalties, costs = zip(*[self._shape(*family) for family in new], strict=True)
            scores = np.empty((len(new), self.n))
            request = Request(family_matrix(new), np.concatenate(penalties), scores)
            self.work += sum(costs)
            is_complete = self._answer_by_numpy(request) or self._answer_batch(request, sum(costs))
            for family, row in zip(new, scores, strict=True):
                rows[family] = self._keep(family, row, is_complete)
        return cast(list[np.ndarray], [rows[family] for family in families])

    def scores_of(self, families: Sequence[FamilyKey]) -> list[float]:
        """Families that each add a parent to the same set take their scores from its one row."""
        reductions = {family: self._reductions(family) for family in families}
        uses = collections.Counter(base for family in families for base in reductions[family])
        sources = {}
        for family, lacking in reductions.items():
            base = max(lacking, key=uses.__getitem__, default=family)
            if lacking and uses[base] > 1:
                sources[family] = base, lacking[base]
        bases = [base for base, _ in sources.values()]
        rows = dict(zip(bases, self.neighbours(bases), strict=True))
        scores = {family: rows[base].item(added) for family, (base, added) in sources.items()}
        others = [family for family in families if family not in scores]
        scores.update(zip(others, super().scores_of(others), strict=True))
        return [scores[family] for family in families]

    def _reductions(self, family: FamilyKey) -> dict[FamilyKey, int]:
        """The families whose rows hold this one, each with the parent that it lacks."""
        child, parents = family
        is_optional = self.constraints.optional[child]
        return {
            (child, parents[:place] + parents[place + 1 :]): parent
            for place, parent in enumerate(parents)
            if is_optional[parent] and len(parents) <= self.constraints.max_parents
        }

    def _neighbours_of(self, family: FamilyKey) -> np.ndarray:
        row = self._rows.get(family)
        if row is not None:
            return row
        child, parents = family
        penalties, cost = self._shape(child, parents)
        scores = np.empty((1, self.n))
        self.work += cost
        request = Request(np.array([(*parents, child)]), penalties, scores)
        is_complete = self._answer_by_numpy(request) or self._answer(request)
        return self._keep(family, scores[0], is_complete)

    def _keep(self, family: FamilyKey, row: np.ndarray, is_complete: bool) -> np.ndarray:
        if not is_complete:
            self._fill_in(row, *family)
        self._rows.put(family, row)
        return row

    def _answer_by_numpy(self, request: Request) -> bool:
        """Fill in the scores by NumPy, if that is still the quicker way, and say whether it was."""
        if self._twin is None:
            return False
        if not _STOPGAP.takes(self._twin.seconds_for(request.families)):
            self._twin = None
            self._counter = Counter(self._data)  # now, or each thread would make its own
            return False
        with _STOPGAP.timed():
            for job in zip(*request, strict=True):
                self._twin.fill(*job)
                self.monitor.check_time()
        return True

    def _answer_batch(self, request: Request, cost: float) -> bool:
        parts = self._split(len(request.families), cost)
        if len(parts) > 1:
            return all(self.monitor.map(self._answer, map(request.part, parts)))
        is_complete = self._answer(request)  # a short search then never starts the threads
        self.monitor.check_time()
        return is_complete

    def _answer(self, request: Request) -> bool:
        """Fill in the scores, and say whether all could be counted."""
        is_complete = True
        thread = self._thread
        while True:
            n_counted, counts = self._count(request.families)
            is_last = n_counted == len(request.families)
            counted = request if is_last else request.part(slice(n_counted))
            arguments = (self._formula, self._variables, counted, counts)
            if thread.counts is not counts:
                thread.counts = counts
                thread.space = SumSpace.beside(counts)
                thread.kernel = score_sums.score_neighbours.fixed_to(*arguments, thread.space)
            if not thread.kernel(*arguments, thread.space):
                is_complete = False
            if is_last:
                return is_complete
            request = request.part(slice(n_counted, None))

    def _shape(self, child: int, parents: Parents) -> _TableShape:
        q = self._joint_size(parents)
        r = self._data.sizes[child]
        if (q, r) not in self._shapes:
            penalties = self._penalties(q * self._q_factors / self._q_divisors, r)
            self._shapes[q, r] = _TableShape(penalties, self._table_cost(q * r))
        return self._shapes[q, r]

    def _split(self, count: int, cost: float) -> list[slice]:
        """Cut a batch into calls that keep the threads busy, and that each end soon."""
        for_threads = min(4 * self.monitor.threads, cost / SHORTEST_CALL)
        n_calls = int(max(1, for_threads, cost / LONGEST_CALL))
        size = max(1, math.ceil(count / n_calls))
        return [slice(start, start + size) for start in range(0, count, size)]

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        prior = self._criterion.prior.cells
        if prior.skips_empty_rows:
            scores = self._fit_apart(masks, prior)
        else:
            scores = self._fit_shared(masks, prior)
        for child, child_masks in enumerate(masks):
            q = self._joint_sizes(child_masks)
            scores[child] -= self._penalties(q, self._data.sizes[child])
        return scores

    def _fit_shared(self, masks: Sequence[np.ndarray], prior: CellPrior) -> list[np.ndarray]:
        """Each fit is F(parents and child) − F(parents), and families share the Fs."""
        # Under a pseudocount, the parents' term has r times as much of it.
        row_priors = [prior._replace(pseudocount=prior.pseudocount * r) for r in self._data.sizes]
        scores = [np.zeros(len(child_masks)) for child_masks in masks]
        for shared in dict.fromkeys([prior, *row_priors]):
            # Each use of F under this prior: the child, its bit if the set holds it, and a sign.
            uses = [(child, 1 << child, 1) for child in range(self.n) if shared == prior]
            uses += [(child, 0, -1) for child in range(self.n) if shared == row_priors[child]]
            is_needed = np.zeros(1 << self.n, bool)
            for child, bit, _ in uses:
                is_needed[masks[child] | bit] = True
            needed = np.flatnonzero(is_needed)
            a = shared.per_cell(self._joint_sizes(needed))
            by_mask = np.empty(1 << self.n)
            by_mask[needed] = self._sum_sets(self._formula.term, needed, a)
            for child, bit, sign in uses:
                scores[child] += sign * by_mask[masks[child] | bit]
        return scores

    def _fit_apart(self, masks: Sequence[np.ndarray], prior: CellPrior) -> list[np.ndarray]:
        """Where the prior depends on which of the parents' states occur, no F serves twice."""
        term = self._formula.term
        scores = []
        for child, (sets, r) in enumerate(zip(masks, self._data.sizes, strict=True)):
            a = prior.per_cell(r * self._sum_sets(OCCUPANCY, sets, np.zeros(len(sets))))
            in_cells = self._sum_sets(term, sets | (1 << child), a)
            scores.append(in_cells - self._sum_sets(term, sets, a * r))
        return scores

    def _sum_sets(self, term: int, masks: np.ndarray, a: np.ndarray) -> np.ndarray:
        """F of each set of variables: Σ f(m, a) over its nonzero counts."""
        sums = np.empty(len(masks))
        logs = self._formula.logs

        def sum_part(part: slice) -> None:
            for done, counts in self._counter.count_sets(masks[part]):
                score_sums.sum_sets(term, logs, counts, a[part][done], sums[part][done])

        cost = len(masks) * self._set_cost()
        self.work += cost
        self.monitor.map(sum_part, self._split(len(masks), cost), "Scoring parent sets")
        return sums

    # The costs are fits to timings of the kernels, in nanoseconds. They set how much a search does
    # for its budget, and so which graph it finds: fit them anew only with the budget itself.

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        return self._table_cost(self._joint_size((*parents, child)))

    def _table_cost(self, n_cells: float) -> float:
        words = self._words_per_row
        passes = min(n_cells / family_counts.MAX_MASKED_CELLS, 1)
        counting = self._n_rows * (1.5 + 1.5 * words) * passes
        summing = 5 * min(n_cells, self._n_rows) ** 0.88 * (32 * words + self.n)
        return float(1e-9 * (8_000 + counting + summing))

    def parent_sets_cost(self, count: float) -> float:
        if self._criterion.prior.cells.skips_empty_rows:
            n_sets = 3 * count
        else:
            n_sets = min(2 * count, 2.0**self.n)
        return n_sets * self._set_cost() + 1e-7 * count

    def _set_cost(self) -> float:
        return 1e-9 * (300 + 4 * self._n_rows)
