"""Compiled counting and scoring: the fast twin of `Encoded.family` and `Formula.score`.

A family's occupied cells are counted against every lane at once (see `packing`), which gives the
tables of all its extensions by one parent. Few cells are counted by AND and popcount over masks of
rows; more, by one pass that adds each row's bits to its cell's counters.

Counts are exact and are summed in the order of their cells, so no order of rows or threads can
change a result by a bit. What would need too large a table comes back as NaN, for the plain twin.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bnscore.jit import helper, kernel
from bnscore.local.formula import DIRICHLET, HALF_LOG_2PI, LAPLACE_MAP, LIKELIHOOD, Formula
from bnscore.counting.packing import Packed

MOST_MASKED_CELLS = 6
MOST_COUNTERS = 1 << 25


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), emit


@intrinsic
def _add_where_set(_: Any, counters: Any, start: Any, word: Any, weight: Any) -> Any:
    """Add `weight` to counters[start + i] for each bit i of `word`, as one vector operation."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, offset, bits, amount = arguments
        vector = ir.VectorType(amount.type, 32)
        data = context.make_array(counters)(context, builder, array).data
        place = builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())
        amounts = builder.insert_element(vector(None), amount, ir.IntType(32)(0))
        amounts = builder.shuffle_vector(amounts, amounts, ir.VectorType(ir.IntType(32), 32)(None))
        is_set = builder.bitcast(bits, ir.VectorType(ir.IntType(1), 32))
        added = builder.select(is_set, amounts, vector(None))
        builder.store(builder.add(builder.load(place, align=1), added), place, align=1)

    return types.void(counters, types.int64, types.uint32, counters.dtype), emit


@helper
def _count_by_masks(data: Packed, members: np.ndarray, n_cells: int) -> np.ndarray:
    masks, shifts = data.lane_masks, data.mask_shifts
    n_lanes, words = masks.shape
    counts, inside = np.zeros((n_cells, n_lanes), np.uint32), np.empty(words, np.uint64)
    for lane in range(n_lanes):
        counts[0, lane] = data.lane_totals[lane]
    for cell in range(1, n_cells):
        for word in range(words):
            inside[word] = masks[0, word]
        rest = cell
        for place in range(len(members) - 1, -1, -1):
            first, size = data.first_lane[members[place]], data.sizes[members[place]]
            state, rest = rest % size, rest // size
            if state:
                for word in range(words):
                    inside[word] &= masks[np.uint64(first + state - 1), word]
            for lane in range(first, first if state else first + size - 1):
                for word in range(words):
                    inside[word] &= ~masks[np.uint64(lane), word]
        for lane in range(n_lanes):
            count = np.uint64(0)
            for word in range(words):
                count += _popcount(inside[word] & masks[lane, word]) << (
                    shifts[word] & np.uint64(63)
                )
            counts[cell, lane] = count
            counts[0, lane] -= count
    return counts


@helper
def _close_gaps(keys: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Renumber the keys to leave out those that no row has; return the cells that remain."""
    ranks = np.zeros(len(cells), np.uint32)
    for row in range(len(keys)):
        ranks[keys[row]] = 1
    count = 0
    for key in range(len(cells)):
        is_used, ranks[key], cells[count] = ranks[key], count, cells[key]
        count += is_used
    for row in range(len(keys)):
        keys[row] = ranks[keys[row]]
    return cells[:count]


@helper
def _group_rows(data: Packed, members: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Give each row the key of its cell. Return each key's place in the full table, or nothing."""
    cells = np.zeros(1, np.int64)
    for member in members:
        size, column = data.sizes[member], data.codes[member]
        if len(cells) * size > len(keys):
            cells = _close_gaps(keys, cells)
        if len(cells) * size > MOST_COUNTERS:
            return cells[:0]
        for row in range(len(keys)):
            keys[row] = keys[row] * np.uint32(size) + column[row]
        coarse, cells = cells, np.empty(len(cells) * size, np.int64)
        for key in range(len(coarse)):
            for state in range(size):
                cells[key * size + state] = coarse[key] * size + state
    return (
        _close_gaps(keys, cells) if 8 * len(cells) * data.row_bits.shape[1] > len(keys) else cells
    )


@helper
def _count_by_rows(data: Packed, keys: np.ndarray, counts: np.ndarray, tally: np.ndarray) -> None:
    row_bits, weights = data.row_bits, data.weights
    rows, words = row_bits.shape
    aligned = (-np.int64(tally.ctypes.data) & 63) // tally.itemsize  # to a cache line
    for row in range(rows):
        start = aligned + 32 * words * np.int64(keys[row])
        weight = weights[row]
        for word in range(words):
            _add_where_set(tally, start + 32 * word, row_bits[row, word], weight)
    for cell in range(len(counts)):
        for lane in range(counts.shape[1]):
            counts[cell, lane] = tally[np.uint64(aligned + 32 * words * cell + lane)]


@helper
def _count(data: Packed, members: np.ndarray, n_cells: float) -> tuple[np.ndarray, np.ndarray]:
    """Some cells, among them all that are occupied, and each one's count in every lane."""
    if n_cells <= MOST_MASKED_CELLS:
        cells = np.empty(int(n_cells), np.int64)
        for cell in range(len(cells)):
            cells[cell] = cell
        return cells, _count_by_masks(data, members, len(cells))
    keys = np.zeros(len(data.weights), np.uint32)
    cells = _group_rows(data, members, keys)
    n_counters = 32 * data.row_bits.shape[1] * len(cells)
    if n_cells > 2.0**62 or n_counters > MOST_COUNTERS:
        cells = cells[:0]
    counts = np.empty((len(cells), len(data.lane_totals)), np.uint32)
    if len(cells) and data.lane_totals[0] < 1 << 16:
        _count_by_rows(data, keys, counts, np.zeros(n_counters + 32, np.uint16))
    elif len(cells):
        _count_by_rows(data, keys, counts, np.zeros(n_counters + 32, np.uint32))
    return cells, counts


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


@helper
def _constant(form: int, a: float) -> float:
    """The part of f(m, a) that is the same for every m above 0."""
    if form == LIKELIHOOD:
        return 0.0
    return (form != DIRICHLET) * HALF_LOG_2PI - (form == LAPLACE_MAP) * a - _log_gamma(a)


@helper
def _variable(form: int, m: np.uint32, a: float, log_m: float) -> float:
    """The rest of f(m, a)."""
    if form == DIRICHLET:
        return _log_gamma(m + a)
    if form == LAPLACE_MAP:
        return (m + a - 0.5) * math.log(m + a)
    return (m if form == LIKELIHOOD else m + a - 0.5) * log_m


@helper
def _sum_terms(counts: np.ndarray, form: int, a: float, logs: np.ndarray) -> float:
    total, constant = 0.0, _constant(form, a)
    for m in counts:
        if m:
            total += _variable(form, m, a, logs[m] if m < len(logs) else math.log(m)) + constant
    return total


@helper
def _merge_cells(keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Add up the counts whose keys are equal, in a hash table that has zeros in its free slots."""
    slots = 2
    while slots < 2 * len(keys):
        slots *= 2
    owners, sums = np.empty(slots, np.int64), np.zeros(slots, np.uint32)
    for cell in range(len(keys)):
        slot = (keys[cell] * 0x2545F4914F6CDD1D >> 32) & (slots - 1)
        while sums[slot] and owners[slot] != keys[cell]:
            slot = (slot + 1) & (slots - 1)
        owners[slot] = keys[cell]
        sums[slot] += counts[cell, 0]
    return sums


@helper
def _score_removals(
    sizes: np.ndarray,
    members: np.ndarray,
    cells: np.ndarray,
    counts: np.ndarray,
    n_cells: float,
    formula: Formula,
    logs: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Score the family as it is, and without each parent, from its own table."""
    child = members[-1]
    r, stride = sizes[child], 1
    cell_keys, row_keys = np.empty(len(cells), np.int64), np.empty(len(cells), np.int64)
    for place in range(len(members) - 1, -1, -1):
        size = 1 if members[place] == child else sizes[members[place]]
        for i in range(len(cells)):
            cell_keys[i] = cells[i] - cells[i] // stride % size * stride
            row_keys[i] = cell_keys[i] // r
        a = formula.ess * size / n_cells + formula.pseudocount
        scores[members[place]] = (
            _sum_terms(_merge_cells(cell_keys, counts), formula.form, a, logs)
            - _sum_terms(_merge_cells(row_keys, counts), formula.form, a * r, logs)
            - formula.penalty * (n_cells / size / r * (r - 1))
        )
        stride *= sizes[members[place]]


@helper
def _lane_priors(data: Packed, form: int, spread: float, fixed: float) -> np.ndarray:
    """a = spread / size + fixed, and f's constant, for each lane and then each first state."""
    n, n_lanes = len(data.sizes), len(data.lane_totals)
    priors = np.zeros((2, n_lanes + n))
    last_size, a, constant = 0, 0.0, 0.0
    for variable in range(n if form != LIKELIHOOD else 0):
        if data.sizes[variable] != last_size:
            last_size = data.sizes[variable]
            a = spread / last_size + fixed
            constant = _constant(form, a)
        priors[0, n_lanes + variable], priors[1, n_lanes + variable] = a, constant
        for lane in range(data.first_lane[variable], data.first_lane[variable + 1]):
            priors[0, lane], priors[1, lane] = a, constant
    return priors


@helper
def _add_terms(
    sums: np.ndarray, counts: np.ndarray, form: int, priors: np.ndarray, logs: np.ndarray
) -> None:
    if form == LIKELIHOOD and counts[0] < len(logs):  # the usual case, without a branch
        for lane in range(len(sums)):
            sums[lane] += counts[lane] * logs[counts[lane]]
        return
    for lane in range(len(sums)):
        m = counts[lane]
        if m:
            log_m = logs[m] if m < len(logs) else math.log(m)
            sums[lane] += _variable(form, m, priors[0, lane], log_m) + priors[1, lane]


@helper
def _score_additions(
    data: Packed,
    r: int,
    cells: np.ndarray,
    counts: np.ndarray,
    n_cells: float,
    formula: Formula,
    logs: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Score the family with each variable as one more parent."""
    n, n_lanes, first_lane, form = len(data.sizes), counts.shape[1], data.first_lane, formula.form
    spread = formula.ess / n_cells
    cell_priors = _lane_priors(data, form, spread, formula.pseudocount)
    row_priors = _lane_priors(data, form, spread * r, formula.pseudocount * r)
    cell_sums, row_sums = np.zeros(n_lanes + n), np.zeros(n_lanes + n)
    in_cell, in_row = np.zeros(n_lanes + n, np.uint32), np.zeros(n_lanes + n, np.uint32)
    before = np.zeros(n_lanes + 1, np.uint32)  # running sums, which may wrap round
    for i in range(len(cells)):
        if counts[i, 0]:
            running = 0
            for lane in range(n_lanes):
                in_cell[lane] = counts[i, lane]
                running += counts[i, lane]
                before[lane + 1] = running
            for variable in range(n):
                first, end = np.uint64(first_lane[variable]), np.uint64(first_lane[variable + 1])
                in_cell[np.uint64(n_lanes + variable)] = counts[i, 0] - before[end] + before[first]
            _add_terms(cell_sums, in_cell, form, cell_priors, logs)
            for lane in range(n_lanes + n):
                in_row[lane] += in_cell[lane]
        if in_row[0] and (i + 1 == len(cells) or cells[i + 1] // r != cells[i] // r):
            _add_terms(row_sums, in_row, form, row_priors, logs)
            for lane in range(n_lanes + n):
                in_row[lane] = 0
    for variable in range(n):
        first, end, size = first_lane[variable], first_lane[variable + 1], data.sizes[variable]
        fit = cell_sums[n_lanes + variable] - row_sums[n_lanes + variable]
        for lane in range(first, end):
            fit += cell_sums[lane] - row_sums[lane]
        penalty = formula.penalty * (n_cells / r * size * (r - 1))
        scores[variable] = fit - penalty if end - first == size - 1 else np.nan


@kernel
def score_neighbours(
    data: Packed,
    formula: Formula,
    logs: np.ndarray,
    optional: np.ndarray,
    max_parents: int,
    families: np.ndarray,
    scores: np.ndarray,
) -> bool:
    """Fill `scores` as `Scorer.neighbours` does, and say whether it is free of NaN.

    `families` lists each family as its number of parents, its parents, and its child.
    `logs` holds ln m for small m, and 0 for 0.
    """
    is_complete, start = True, 0
    for job in range(len(scores)):
        row, members = scores[job], families[start + 1 : start + families[start] + 2]
        start += len(members) + 1
        child, n_cells = members[-1], 1.0
        for member in members:
            n_cells *= data.sizes[member]
        cells, counts = _count(data, members, n_cells)
        has_room = len(members) <= max_parents
        for other in range(len(row)):
            row[other] = np.nan if has_room or not len(cells) else -np.inf
        if len(cells):
            if has_room:
                _score_additions(
                    data, data.sizes[child], cells, counts, n_cells, formula, logs, row
                )
            _score_removals(data.sizes, members, cells, counts, n_cells, formula, logs, row)
        for other in range(len(row)):
            if other != child and not optional[child, other]:
                row[other] = -np.inf
            is_complete &= not math.isnan(row[other])
    return is_complete


@kernel
def sum_over_sets(
    data: Packed, formula: Formula, logs: np.ndarray, sets: np.ndarray, sums: np.ndarray
) -> None:
    """For each set of variables, a bit mask, the sum of f over its nonzero counts.

    Ascending masks share their high bits, so the grouping of the rows by those is kept on a stack.
    """
    n, rows = data.codes.shape
    keys, counts = np.zeros((n + 1, rows), np.uint32), np.empty(rows + 1, np.uint32)
    stacked, groups, n_cells = np.zeros(n + 1, np.int64), np.empty(n + 1, np.int64), 1.0
    groups[0] = 1
    for index in range(len(sets)):
        depth, prefix, n_cells, counts[0] = 0, 0, 1.0, data.lane_totals[0]
        for variable in range(n - 1, -1, -1):
            if not sets[index] >> variable & 1:
                continue
            size = data.sizes[variable]
            depth, prefix, n_cells = depth + 1, prefix | 1 << variable, n_cells * size
            if groups[depth - 1] * size > MOST_COUNTERS:
                depth = -1
                break
            if stacked[depth] == prefix and prefix != sets[index]:
                continue
            coarse, fine, column = keys[depth - 1], keys[depth], data.codes[variable]
            ranks = np.zeros(groups[depth - 1] * size, np.uint32)
            for row in range(rows):
                fine[row] = coarse[row] * np.uint32(size) + column[row]
            for row in range(rows):
                ranks[fine[row]] += data.weights[row]
            used = np.uint64(0)
            for key in range(len(ranks)):
                counts[used], ranks[key] = ranks[key], used
                used += np.uint64(counts[used] > 0)
            for row in range(rows if variable else 0):  # nothing comes after variable 0
                fine[row] = ranks[fine[row]]
            stacked[depth], groups[depth] = prefix, used
        a = formula.ess / n_cells + formula.pseudocount
        found = _sum_terms(counts[: groups[depth]], formula.form, a, logs) if depth >= 0 else np.nan
        sums[index] = found
