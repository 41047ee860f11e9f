"""Compiled sums over counts: the fast twin of `Family.log_fit`.

Counts are exact and are summed in the order of their cells, so no order of rows or threads can
change a result by a bit. What was not counted comes back as NaN, for the plain twin.
`numpy_twin` adds the same terms in the same order: change the two together.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.core.special import HALF_LOG_2PI
from bnscore.nodes.criterion import Criterion
from bnscore.nodes.table.count_terms import DIRICHLET, LAPLACE_MAP, LIKELIHOOD, OCCUPANCY, TERM_OF
from bnscore.nodes.table.counting.buffers import PADDING, CellCounts, SetCounts

ADDED, REMOVED, KEPT = range(3)
MAX_LOGS = 1 << 16  # counts above this are too few to be worth a look-up
HASH_FACTOR = 0x2545F4914F6CDD1D


class Formula(NamedTuple):
    """The choice of f in `count_terms` and the prior, as plain numbers for the kernels."""

    term: int
    ess: float
    pseudocount: float
    skips_empty_rows: bool
    logs: np.ndarray  # ln m for small m, and 0 for 0

    @classmethod
    def of(cls, criterion: Criterion, n_samples: float, *, has_whole_weights: bool) -> Formula:
        logs = np.arange(min(n_samples, MAX_LOGS) + 1.0 if has_whole_weights else 0.0)
        np.log(logs[1:], out=logs[1:])
        return cls(TERM_OF[criterion.method], *criterion.prior.cells, logs)


class Variables(NamedTuple):
    sizes: np.ndarray  # the number of states of each
    first_lane: np.ndarray
    optional: np.ndarray  # as in `Constraints`
    max_parents: int


class Request(NamedTuple):
    families: np.ndarray  # as `family_matrix` lists them
    penalties: np.ndarray  # [family, change, variable]: what it pays with that one ADDED or REMOVED
    scores: np.ndarray  # to fill, as `Scorer.neighbours` does

    def part(self, chosen: slice) -> Request:
        return Request(self.families[chosen], self.penalties[chosen], self.scores[chosen])


class CountedFamily(NamedTuple):
    members: np.ndarray  # the parents, and then the child
    q: float
    r: int
    cells: np.ndarray
    counts: np.ndarray


class SumSpace(NamedTuple):
    rows: np.ndarray  # [row of a family's table, lane]
    keys: np.ndarray  # [cell]: the cell or row that it falls in, without one parent
    owners: np.ndarray  # [slot]: the keys of a hash table,
    merged: np.ndarray  # [table, slot, 1]: and its sums, of cells and of rows

    @classmethod
    def beside(cls, counted: CellCounts) -> SumSpace:
        n_cells = len(counted.counts) + 1
        keys = np.empty(n_cells, np.int64)
        owners = np.empty(4 * n_cells, np.int64)
        merged = np.empty((2, len(owners), 1), counted.counts.dtype)
        return cls(np.empty_like(counted.counts), keys, owners, merged)


@kernel
def score_neighbours(
    formula: Formula, variables: Variables, request: Request, counted: CellCounts, space: SumSpace
) -> bool:
    """Fill the request's scores, and say whether they are free of NaN."""
    is_complete = True
    for job in range(len(request.families)):
        family = request.families[job]
        penalties = request.penalties[job]
        scores = request.scores[job]
        child = family[-1]
        q = 1.0
        n_parents = 0
        for parent in family[:-1]:
            if parent != PADDING:
                q *= variables.sizes[parent]
                n_parents += 1
        members = family[len(family) - 1 - n_parents :]
        r = variables.sizes[child]
        first = counted.starts[job]
        end = counted.starts[job + 1]
        table = CountedFamily(members, q, r, counted.cells[first:end], counted.counts[first:end])

        has_room = n_parents < variables.max_parents
        optional = variables.optional[child]
        for other in range(len(scores)):
            scores[other] = -penalties[ADDED, other] if has_room and optional[other] else -np.inf
        for member in members:
            scores[member] = -np.inf
        _add_fits_with_one_more(formula, variables, table, space, scores)
        for member in members:
            scores[member] = -penalties[REMOVED, member] if optional[member] else -np.inf
        scores[child] = -penalties[KEPT, child]
        _add_fits_with_one_fewer(formula, variables, table, space, scores)
        for other in range(len(scores)):
            is_complete &= not math.isnan(scores[other])
    return is_complete


@kernel
def sum_sets(
    term: int, logs: np.ndarray, counted: SetCounts, a: np.ndarray, sums: np.ndarray
) -> None:
    """Σ f(m, a) over the counts of each set, each with an a of its own."""
    for job in range(len(sums)):
        counts = counted.counts[counted.starts[job] : counted.starts[job + 1]]
        total, n_terms = _sum_terms(term, logs, counts, (0, 0), a[job])
        sums[job] = total + n_terms * constant_of(term, a[job])


@helper
def _add_up_rows(cells: np.ndarray, counts: np.ndarray, r: int, space: SumSpace) -> int:
    """Sum the counts over the child's states. Return the number of rows."""
    rows = space.rows
    n_rows = 0
    row_end = 0
    for i in range(len(cells)):
        if cells[i] >= row_end:
            row_end = (cells[i] // r + 1) * r
            for lane in range(rows.shape[1]):
                rows[np.uint64(n_rows), lane] = 0
            n_rows += 1
        for lane in range(rows.shape[1]):
            rows[np.uint64(n_rows - 1), lane] += counts[i, lane]
    return n_rows


@helper
def _add_fits_with_one_more(
    formula: Formula,
    variables: Variables,
    table: CountedFamily,
    space: SumSpace,
    scores: np.ndarray,
) -> None:
    """The family with each variable as one more parent, unless its score is −∞ already."""
    _, q, r, cells, counts = table
    rows = space.rows[: _add_up_rows(cells, counts, r, space)]
    cached = (0.0, 0.0, 0.0)
    logs = formula.logs
    for other in range(len(scores)):
        first = variables.first_lane[other]
        end = variables.first_lane[other + 1]
        size = variables.sizes[other]
        if scores[other] == -np.inf:
            continue
        if not len(cells) or end - first < size - 1:  # not counted, or too wide to have lanes
            fit = np.nan
        elif formula.term == LIKELIHOOD:
            fit = _sum_m_log_m(logs, counts, first, end) - _sum_m_log_m(logs, rows, first, end)
        else:
            fit, cached = _fit(formula, (counts, rows), (first, end), (q * size, r), cached)
        scores[other] += fit


@helper
def _add_fits_with_one_fewer(
    formula: Formula,
    variables: Variables,
    table: CountedFamily,
    space: SumSpace,
    scores: np.ndarray,
) -> None:
    """The family without each parent, and under its child the family as it is."""
    members, q, r, cells, counts = table
    keys = space.keys
    stride = 1
    for place in range(len(members) - 1, -1, -1):
        size = 1 if place == len(members) - 1 else variables.sizes[members[place]]
        for i in range(len(cells)):
            keys[i] = cells[i] - cells[i] // stride % size * stride
        n_slots = _merge(counts, space, space.merged[0])
        for i in range(len(cells)):
            keys[i] //= r
        _merge(counts, space, space.merged[1])
        merged = space.merged[0][:n_slots], space.merged[1][:n_slots]
        fit = _fit(formula, merged, (0, 0), (q / size, r), (0.0, 0.0, 0.0))[0]
        scores[members[place]] += fit if len(cells) else np.nan
        stride *= variables.sizes[members[place]]


@helper
def _merge(counts: np.ndarray, space: SumSpace, sums: np.ndarray) -> int:
    """Add up the counts whose keys are equal, in a hash table. Return its number of slots."""
    keys = space.keys
    owners = space.owners
    n_slots = 2
    occupied = 0
    for cell in range(len(counts)):  # whether empty cells are listed must not sway the sums' order
        if counts[cell, 0] > 0:
            occupied += 1
    while n_slots < 2 * occupied:
        n_slots *= 2
    for slot in range(n_slots):
        sums[slot, 0] = 0
    for cell in range(len(counts)):
        if not counts[cell, 0]:
            continue
        slot = ((keys[cell] * HASH_FACTOR) >> 32) & (n_slots - 1)
        while sums[slot, 0] and owners[slot] != keys[cell]:
            slot = (slot + 1) & (n_slots - 1)
        owners[slot] = keys[cell]
        sums[slot, 0] += counts[cell, 0]
    return n_slots


@helper
def _fit(
    formula: Formula,
    table: tuple[np.ndarray, np.ndarray],
    lanes: tuple[int, int],
    shape: tuple[float, int],
    cached: tuple[float, float, float],
) -> tuple[float, tuple[float, float, float]]:
    """The fit of a table's cells and rows, once both are split by the variable with these lanes.

    `cached` is the last a with its two constants, which take longer than many a whole table.
    """
    (cells, rows) = table
    (q, r) = shape
    term = formula.term
    logs = formula.logs
    if formula.skips_empty_rows:
        q = _sum_terms(int(np.int64(OCCUPANCY)), logs, rows, lanes, 0.0)[1]
    a = formula.ess / (q * r) + formula.pseudocount
    if a != cached[0]:
        cached = a, constant_of(term, a), constant_of(term, a * r)
    in_cells, n_cells = _sum_terms(term, logs, cells, lanes, a)
    in_rows, n_rows = _sum_terms(term, logs, rows, lanes, a * r)
    return (in_cells + n_cells * cached[1]) - (in_rows + n_rows * cached[2]), cached


@helper
def _sum_terms(
    term: int, logs: np.ndarray, counts: np.ndarray, lanes: tuple[int, int], a: float
) -> tuple[float, int]:
    """Σ f(m, a) without its constant, and the number of nonzero m where that constant is not 0."""
    if term == LIKELIHOOD:
        return _sum_m_log_m(logs, counts, lanes[0], lanes[1]), 0
    total = 0.0
    n_terms = 0
    first = np.uint64(lanes[0])
    end = np.uint64(lanes[1])
    for cell in range(len(counts)):
        rest = counts[cell, 0]
        for lane in range(first, end + np.uint64(1)):
            m = counts[cell, lane] if lane < end else rest  # the first state has no lane
            rest -= m
            if m:
                total += term_of(term, logs, m, a)
                n_terms += 1
    return total, n_terms


@helper
def _sum_m_log_m(logs: np.ndarray, counts: np.ndarray, first: int, end: int) -> float:
    """The usual case, with no branch on an empty cell."""
    total = 0.0
    if end - first == 1:  # as is a variable of two states
        for cell in range(len(counts)):
            m = counts[cell, np.uint64(first)]
            total += m * _log(logs, m) + (counts[cell, 0] - m) * _log(logs, counts[cell, 0] - m)
        return total
    for cell in range(len(counts)):
        rest = counts[cell, 0]
        part = 0.0
        if rest:
            for lane in range(np.uint64(first), np.uint64(end)):
                rest -= counts[cell, lane]
                part += counts[cell, lane] * _log(logs, counts[cell, lane])
            total += part + rest * _log(logs, rest)
    return total


@helper
def _log(logs: np.ndarray, m: int) -> float:
    if np.uint64(m) < np.uint64(len(logs)):
        looked_up: float = logs[np.uint64(m)]
        return looked_up
    return math.log(m) if m else 0.0


@helper
def term_of(term: int, logs: np.ndarray, m: int, a: float) -> float:
    if term == OCCUPANCY:
        return 1.0
    if term == DIRICHLET:
        return _log_gamma(m + a)
    return (m + a - 0.5) * (math.log(m + a) if term == LAPLACE_MAP else _log(logs, m))


@helper
def constant_of(term: int, a: float) -> float:
    """The part of f(m, a) that is the same for every m above 0."""
    if term in (LIKELIHOOD, OCCUPANCY):
        return 0.0
    if term == DIRICHLET:
        return -_log_gamma(a)
    if term == LAPLACE_MAP:
        return HALF_LOG_2PI - a - _log_gamma(a)
    return HALF_LOG_2PI - _log_gamma(a)


@helper
def _log_gamma(x: float) -> float:
    """Stirling's series, good to 1e-14. The C library's is slower, and writes to a global."""
    shift = 1.0
    while x < 12.0:
        shift *= x
        x += 1.0
    y = 1.0 / (x * x)
    series = (1 / 12 - y * (1 / 360 - y * (1 / 1260 - y * (1 / 1680 - y / 1188)))) / x
    unshifted = (x - 0.5) * math.log(x) - x + HALF_LOG_2PI + series
    return unshifted if shift == 1.0 else unshifted - math.log(shift)
