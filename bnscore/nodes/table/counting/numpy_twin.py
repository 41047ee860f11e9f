"""The NumPy twin of `count_families` and `score_neighbours`, for use until those are compiled.

One matrix product counts all of a family's extensions: cells by rows, times rows by states. The
terms are the kernels' own, and are added in the kernels' order, so the scores agree to the last
bit. Any less would let the state of the cache break a tie, and send a search another way.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterable

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.nodes.table.count_terms import LIKELIHOOD
from bnscore.nodes.table.counting import score_sums
from bnscore.nodes.table.counting.buffers import PADDING
from bnscore.nodes.table.counting.packing import MAX_LANE_STATES
from bnscore.nodes.table.counting.score_sums import ADDED, KEPT, REMOVED, Formula

MAX_SAMPLES = 1 << 20  # a table holds the term of every count up to this
MAX_ENTRIES = 1 << 24  # of any matrix


class NumpyTwin:
    """Scores neighbours as the kernels would, on a table that it `serves`."""

    def __init__(self, data: Encoded, formula: Formula, variables: score_sums.Variables) -> None:
        distinct = data.distinct()
        self.n_rows = distinct.n_rows
        self._codes = distinct.codes
        self._formula = formula
        self._variables = variables
        sizes = variables.sizes
        n_samples = int(data.n_samples)
        # [row, state]: the row's weight, if it has that state. The columns fill whole words.
        width = 8 * (sizes.sum() // 8 + 1)
        self._weights = np.zeros((self.n_rows, width), np.min_scalar_type(n_samples))
        starts = sizes.cumsum() - sizes
        for codes, start, size in zip(self._codes, starts, sizes, strict=True):
            columns = start + (codes + size - 1) % size  # the kernels take the first state last
            self._weights[np.arange(self.n_rows), columns] = distinct.row_weights
        # [state, variable]: its column there. Short variables are padded with the last, of zeros.
        states = np.arange(sizes.max())[:, None]
        self._columns = np.where(states < sizes, starts + states, -1)
        logs = [*formula.logs.tolist(), *map(math.log, range(len(formula.logs), n_samples + 1))]
        self._m_log_m = np.arange(n_samples + 1) * np.array(logs)
        self._term = functools.lru_cache(1 << 18)(
            functools.partial(score_sums.term_of, formula.term, formula.logs)
        )

    @staticmethod
    def serves(data: Encoded) -> bool:
        """Sums of fractions depend on their order, so the weights must be whole."""
        return (
            data.has_whole_weights
            and data.n_samples <= MAX_SAMPLES
            and max(data.sizes) <= MAX_LANE_STATES
            and data.n_rows * sum(data.sizes) <= MAX_ENTRIES
        )

    def seconds_for(self, families: np.ndarray) -> float:
        """A rough estimate, which is infinite if a table is too large."""
        sizes = np.where(families == PADDING, 1.0, self._variables.sizes[families])
        log_cells = np.log2(sizes).sum(axis=1)
        if log_cells.max() >= 62:
            return math.inf
        n_cells = np.minimum(2**log_cells, self.n_rows)
        if n_cells.max() * self._columns.size > MAX_ENTRIES:
            return math.inf
        n_steps = len(families) * self._weights.size + 20 * n_cells.sum() * self._columns.size
        return float(2e-4 * len(families) + 5e-10 * n_steps)

    def fill(self, family: np.ndarray, penalties: np.ndarray, scores: np.ndarray) -> None:
        """Answer one row of a `Request`."""
        sizes = self._variables.sizes
        *parents, child = members = family[family != PADDING].tolist()
        q = math.prod(sizes[parents].tolist(), start=1.0)
        r = int(sizes[child])
        cells, counts = self._count(members)
        optional = self._variables.optional[child]
        scores[:] = -np.inf
        if len(parents) < self._variables.max_parents:
            fits = self._fits_with_one_more(cells, counts, q, r)
            scores[optional] = (fits - penalties[ADDED])[optional]
        totals = counts[:, : sizes[0]].sum(axis=1).tolist()
        scores[child] = self._fit(cells, totals, q, r) - penalties[KEPT, child]
        stride = r
        for parent in reversed(parents):
            size = int(sizes[parent])
            scores[parent] = -np.inf
            if optional[parent]:
                without = cells - cells // stride % size * stride
                fit = self._fit(without, totals, q / size, r)
                scores[parent] = fit - penalties[REMOVED, parent]
            stride *= size

    def _count(self, members: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The family's occupied cells, and in each the count of every state of every variable."""
        keys = np.zeros(self.n_rows, np.int64)
        for member in members:
            keys = keys * self._variables.sizes[member] + self._codes[member]
        # The first matrix has a single 1 in each column, so the product is a sum of rows by cell.
        # No count overflows, so several may be added as one word.
        order = keys.astype(np.min_scalar_type(keys.max())).argsort(kind="stable")
        keys = keys[order]
        starts = _run_starts(keys)
        words = np.add.reduceat(self._weights.view(np.uint64).take(order, axis=0), starts)
        return keys[starts], words.view(self._weights.dtype)

    def _fits_with_one_more(
        self, cells: np.ndarray, counts: np.ndarray, q: float, r: int
    ) -> np.ndarray:
        """The fit with each variable as a further parent."""
        by_row = np.add.reduceat(counts.view(np.uint64), _run_starts(cells // r))
        in_cells = counts.take(self._columns, axis=1)  # [cell, state, variable]
        in_rows = by_row.view(counts.dtype).take(self._columns, axis=1)
        if self._formula.term == LIKELIHOOD:
            return np.asarray(self._sums_of_m_log_m(in_cells) - self._sums_of_m_log_m(in_rows))
        n_rows = q * self._variables.sizes
        if self._formula.skips_empty_rows:
            n_rows = np.count_nonzero(in_rows, axis=(0, 1))
        a = self._formula.ess / (n_rows * r) + self._formula.pseudocount
        return np.asarray(self._sums(in_cells, a) - self._sums(in_rows, a * r))

    def _sums_of_m_log_m(self, counts: np.ndarray) -> np.ndarray:
        by_cell = functools.reduce(operator.add, self._m_log_m.take(counts).swapaxes(0, 1))
        return np.asarray(by_cell.cumsum(axis=0)[-1])  # `sum` may add in any order

    def _sums(self, counts: np.ndarray, a: np.ndarray) -> np.ndarray:
        by_variable = counts.reshape(-1, len(a)).T.tolist()
        return np.array(list(map(self._sum, by_variable, a.tolist())))

    def _fit(self, cells: np.ndarray, counts: list[int], q: float, r: int) -> float:
        """The fit of one table, in which a cell may be listed several times."""
        in_cells = _merged(cells.tolist(), counts)
        in_rows = _merged((cells // r).tolist(), counts)
        n_rows = len(in_rows) if self._formula.skips_empty_rows else q
        a = self._formula.ess / (n_rows * r) + self._formula.pseudocount
        return self._sum(in_cells, a) - self._sum(in_rows, a * r)

    def _sum(self, counts: Iterable[int], a: float) -> float:
        """Σ f(m, a) over the nonzero counts, from left to right."""
        term = self._formula.term
        if term == LIKELIHOOD:
            return functools.reduce(operator.add, map(self._m_log_m.item, counts), 0.0)
        terms = [self._term(m, a) for m in counts if m]
        constant = score_sums.constant_of(term, a)
        return functools.reduce(operator.add, terms, 0.0) + len(terms) * constant


def _run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    is_start = np.ones(len(values), bool)
    is_start[1:] = values[1:] != values[:-1]
    return is_start.nonzero()[0]


def _merged(keys: list[int], counts: list[int]) -> list[int]:
    """The total count of each key, in the order of the kernels' hash table."""
    totals: dict[int, int] = dict.fromkeys(keys, 0)
    for key, count in zip(keys, counts, strict=True):
        totals[key] += count
    last_slot = (1 << (2 * len(keys) - 1).bit_length()) - 1
    slots = [0] * (last_slot + 1)
    for key, total in totals.items():
        slot = ((key * score_sums.HASH_FACTOR) >> 32) & last_slot
        while slots[slot]:
            slot = (slot + 1) & last_slot
        slots[slot] = total
    return list(filter(None, slots))
