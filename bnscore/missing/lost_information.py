"""The information that gaps lose (Louis, 1982), which turns Cheeseman–Stutz into Laplace."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy

from bnscore.core.errors import BnscoreError
from bnscore.core.jit import helper, kernel
from bnscore.inference.elimination_kernels import (
    Steps,
    TableLayout,
    Workspace,
    arrange,
    is_last,
)
from bnscore.inference.sum_product import pass_back
from bnscore.missing.gap_groups import Group, find_ends, gather, sum_group
from bnscore.missing.table_steps import EM, Point

MAX_CELLS = 5_000  # that gaps can fall in; their matrix takes 200 MB, and some seconds
NEGLIGIBLE = 1e-10  # a cell's posterior, below which its covariances are too
# A direction is not identified if nearly all its information is lost, though it had much, and what
# is left is worth no more than a few observations beyond the prior's.
NEARLY_ALL, MUCH, FEW = 0.98, 20.0, 2.0


class NoCurvature(BnscoreError):
    """Laplace's approximation cannot be had."""


class Covariances(NamedTuple):
    matrix: np.ndarray  # of the cells' counts, summed over the rows
    places: np.ndarray  # [cell]: its row in the matrix
    clamped: np.ndarray  # [cell]: the logs, of which some are −∞ for a moment
    counts: np.ndarray  # [cell]: zero between uses
    chances: np.ndarray  # of a group's cells


def lost_information(em: EM, peak: Point, a: np.ndarray) -> float:
    """−½ ln det(I − J), where J is the share of the information that is lost."""
    row_of = np.arange(len(em.widths)).repeat(em.widths)
    cells = np.flatnonzero((em.row_sums(peak.counts - em.known) > NEGLIGIBLE)[row_of])
    if len(cells) > MAX_CELLS:
        raise NoCurvature(
            f"Gaps fall in {len(cells):,} cells of the tables, and Laplace's limit is "
            f"{MAX_CELLS:,}."
        )
    if not len(cells):
        return 0.0
    # In each row of a table, whiten by the complete information, and project out the row's total.
    weights, roots = (peak.counts + a)[cells], np.exp(peak.logs[cells] / 2)
    rows = scipy.sparse.csr_array((roots, (row_of[cells], np.arange(len(cells)))))
    whiten = (scipy.sparse.eye_array(len(cells)) - rows.T @ rows) / np.sqrt(weights)
    shares = whiten @ (whiten @ _covariances(em, peak.logs, cells)).T
    values, directions = scipy.linalg.eigh(shares, overwrite_a=True, check_finite=False)

    totals = (em.row_sums(v)[row_of[cells]] for v in (peak.counts + a, a))
    complete, imagined = (1 / ((1 / total) @ directions**2) for total in totals)
    is_flat = (values > NEARLY_ALL) & (complete > MUCH) & ((1 - values) * complete < FEW + imagined)
    if (is_flat := is_flat | (values > 1 - 1e-9)).any():
        cell = cells[np.abs(directions[:, is_flat][:, -1]).argmax()]
        name = em.data.names[em.inference.starts.searchsorted(cell, "right") - 1]
        raise NoCurvature(
            f"The rows do not identify the table of {name!r}: in one direction, "
            f"{min(1, values[is_flat][-1]):.2%} of the information is missing. So the curvature "
            "is singular, and Laplace's approximation fails."
        )
    return -0.5 * float(np.log1p(-values).sum())


def _covariances(em: EM, logs: np.ndarray, cells: np.ndarray) -> np.ndarray:
    plan, size = em.inference, len(cells)
    places = np.full(len(logs), size)  # a spare row and column take the cells that are left out
    places[cells] = np.arange(size)
    out = Covariances(
        np.zeros((size + 1, size + 1)), places, logs.copy(), *np.zeros((2, len(logs)))
    )
    group, weights = Group.with_room(len(em.families), len(logs)), em.data.row_weights.astype(float)
    for part in plan.parts(repeats=plan.needs.mean() + 1):
        plan.run(_add_covariances, group, logs, plan.rows[part], weights[part], out)
    return out.matrix[:size, :size]


@kernel
def _add_covariances(
    layout: TableLayout,
    steps: Steps,
    room: Workspace,
    group: Group,
    logs: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    out: Covariances,
) -> None:
    """Cov(c, d) = P(c) (P(d | c) − P(d)), within each group; between groups it is 0."""
    for row in range(len(rows)):
        n_steps = arrange(layout, steps, rows[row])[0]
        find_ends(layout, steps, group, n_steps)
        for last in range(n_steps):
            if not is_last(layout, steps, steps.gaps[last]):
                continue
            n_gaps, n_cells = gather(layout, steps, room, group, last)
            gaps, cells = group.gaps[:n_gaps], group.cells[:n_cells]
            _posteriors(layout, steps, room, gaps, out)
            for at in range(n_cells):
                out.chances[at], out.counts[cells[at]] = out.counts[cells[at]], 0.0
            for given in range(n_cells):
                if out.chances[given] < NEGLIGIBLE:
                    continue
                for at in range(n_cells):
                    if group.families[at] == group.families[given] and at != given:
                        out.clamped[cells[at]] = -math.inf
                _posteriors(layout, steps, room, gaps, out)
                own = out.matrix[out.places[cells[given]]]
                weight = weights[row] * out.chances[given]
                for at in range(n_cells):
                    cell = cells[at]
                    own[out.places[cell]] += weight * (out.counts[cell] - out.chances[at])
                    out.counts[cell], out.clamped[cell] = 0.0, logs[cell]


@helper
def _posteriors(
    layout: TableLayout, steps: Steps, room: Workspace, gaps: np.ndarray, out: Covariances
) -> None:
    sum_group(layout, steps, room, out.clamped, gaps)
    for at in range(len(gaps) - 1, -1, -1):
        pass_back(layout, steps, room, out.counts, gaps[at], 1.0)
