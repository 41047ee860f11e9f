"""The kernel for the evidence of separate lines, one for each joint state of the factors."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.data.moment_cache import MomentCache
from bnscore.nodes.criterion import Criterion, Method
from bnscore.nodes.gaussian.gaussian_scores import strength_of
from bnscore.nodes.glm.compiled.batch import MAX_PARENTS, NONE, Batch, as_batch
from bnscore.nodes.glm.compiled.vector_math import factor_row, weighted_dot

MAX_GROUPS = 1 << 16
MAX_ROWS = 100_000  # a longer table's moments are worth keeping


class Table(NamedTuple):
    codes: np.ndarray  # [variable, row]
    sizes: np.ndarray  # [variable]
    values: np.ndarray  # [measurement, row], in standard units
    columns: np.ndarray  # [variable]: its place among those, or NONE
    weights: np.ndarray


class Workspace(NamedTuple):
    groups: np.ndarray  # [row]
    ends: np.ndarray  # [group], once the rows are sorted by it
    order: np.ndarray
    x: np.ndarray  # [the weights, a constant, each input and the child, sorted row]
    root: np.ndarray


def separate_lines(moments: MomentCache, child: int, criterion: Criterion) -> Batch | None:
    """Its scores are in standard units."""
    data = moments.rows
    if criterion.method is not Method.EXACT or data.n_rows > MAX_ROWS:
        return None
    n, strength = data.n_rows, float(strength_of(criterion.prior))
    table = Table(
        moments.wide_codes,
        np.array(data.sizes),
        moments.standard.values,
        np.array([moments.columns.get(v, NONE) for v in range(len(data.names))]),
        data.row_weights * data.is_left_alone(data.names[child]).astype(float),
    )

    score = score_separate_lines.fixed_by_first_call()

    def run(parents: np.ndarray, scores: np.ndarray) -> None:
        groups, ends, order = (np.empty(size, np.uint32) for size in (n, MAX_GROUPS, n))
        x, root = np.empty((MAX_PARENTS + 3, n)), np.empty((MAX_PARENTS + 2, MAX_PARENTS + 2))
        score(table, Workspace(groups, ends, order, x, root), child, strength, parents, scores)

    return as_batch(run)


@kernel
def score_separate_lines(
    table: Table,
    space: Workspace,
    child: int,
    strength: float,
    parents: np.ndarray,
    scores: np.ndarray,
) -> None:
    """`parents` is [family, place]. A score is NaN where the groups are too many."""
    for row in range(len(space.order)):
        space.x[1, row] = 1
    for family in range(len(scores)):
        n_groups = _sort_rows(table, space, parents[family])
        n_columns = 0
        for place in range(parents.shape[1] + 1):
            member = parents[family, place] if place < parents.shape[1] else child
            if n_groups and member != NONE and table.columns[member] != NONE:
                _gather(space.x[2 + n_columns], table.values[table.columns[member]], space.order)
                n_columns += 1
        scores[family], start = 0 if n_groups else math.nan, 0
        for group in range(n_groups):
            if space.ends[group] > start:
                scores[family] += _evidence(space, start, space.ends[group], n_columns, strength)
            start = int(space.ends[group])


@helper
def _sort_rows(table: Table, space: Workspace, parents: np.ndarray) -> int:
    """By counting. Return the number of joint states, or 0."""
    groups, ends, n_groups = space.groups, space.ends, 1
    for row in range(len(groups)):
        groups[row] = 0
    for parent in parents:
        if parent != NONE and table.columns[parent] == NONE:
            size, codes = table.sizes[parent], table.codes[parent]
            n_groups *= size
            if n_groups >= MAX_GROUPS:
                return 0
            for row in range(len(groups)):
                groups[row] = groups[row] * size + codes[row]
    for group in range(n_groups + 1):
        ends[group] = 0
    for row in range(len(groups)):
        ends[groups[row] + 1] += 1
    for group in range(n_groups):
        ends[group + 1] += ends[group]
    for row in range(len(groups)):
        space.order[ends[groups[row]]] = row
        ends[groups[row]] += 1
    _gather(space.x[0], table.weights, space.order)
    return n_groups


@helper
def _gather(out: np.ndarray, values: np.ndarray, order: np.ndarray) -> None:
    for row in range(len(order)):
        out[row] = values[order[row]]


@helper
def _evidence(space: Workspace, start: int, stop: int, last: int, strength: float) -> float:
    """Of one group, as in `glm/conjugate.py`. The child is the `last` of the columns."""
    x, root, m, score = space.x, space.root, 0.0, 0.0
    for a in range(last + 1):
        for b in range(a + 1):
            root[a, b] = weighted_dot(
                x[0, start:], x[1 + a, start:], x[1 + b, start:], stop - start
            )
        precision = strength / 2 if a else strength
        m = m if a else root[0, 0]
        root[a, a] += precision
        factor_row(root, a)
        score += math.log(precision / root[a, a] ** 2) / 2 if a < last else 0
    shape = (last + 2) / 2
    of_prior = shape * math.log(strength / 2) - math.lgamma(shape) - m / 2 * math.log(math.pi)
    return (
        score + of_prior + math.lgamma(shape + m / 2) - (2 * shape + m) * math.log(root[last, last])
    )
