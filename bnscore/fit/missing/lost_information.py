"""The information that gaps lose (Louis, 1982), which turns Cheeseman–Stutz into Laplace.

The observed information is the complete information less the missing, and the missing information
is the posterior covariance of the cells' counts. Let J be that covariance in coordinates in which
the complete information is I. Its eigenvalues are the shares of the information that are lost, and

    Laplace = Cheeseman–Stutz − ½ ln det(I − J).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy

from bnscore.core.errors import BnscoreError
from bnscore.core.jit import helper, kernel
from bnscore.fit.missing.exact_steps import ExactPoint
from bnscore.fit.missing.gap_groups import GapGroup, find_groups, list_group, sum_group
from bnscore.fit.missing.table_steps import TableSteps
from bnscore.inference.elimination.elimination_steps import (
    CellLayout,
    Steps,
    StepWorkspace,
    ends_group,
    plan_steps,
)
from bnscore.inference.elimination.sum_product import pass_back

MAX_CELLS = 5_000  # that gaps can fall in; their matrix takes 200 MB, and some seconds
NEGLIGIBLE = 1e-10  # a cell with a smaller posterior has negligible covariances too

# A direction is not identified if nearly all its information is lost, though it had much, and what
# is left is worth no more than a few observations beyond the prior's.
NEARLY_ALL_LOST = 0.98
MANY_OBSERVATIONS = 20.0
FEW_OBSERVATIONS = 2.0


class NoCurvature(BnscoreError):
    """Laplace's approximation cannot be computed."""


class Covariances(NamedTuple):
    """The matrix that `_add_covariances` fills, and its buffers."""

    matrix: np.ndarray  # of the cells' counts, summed over the rows
    places: np.ndarray  # [cell]: its row in the matrix
    clamped_logs: np.ndarray  # [cell]: ln θ, or −∞ while a condition rules the cell out
    posteriors: np.ndarray  # [cell]: zero between uses
    marginals: np.ndarray  # P(c), for each cell c of the current group


def lost_information(em: TableSteps, peak: ExactPoint, a: np.ndarray) -> float:
    """−½ ln det(I − J) at the posterior's `peak`, where `a` has each cell's prior count."""
    table_row_of = np.arange(len(em.widths)).repeat(em.widths)
    has_gaps = em.row_sums(peak.statistics - em.known) > NEGLIGIBLE
    cells = np.flatnonzero(has_gaps[table_row_of])
    if len(cells) > MAX_CELLS:
        raise NoCurvature(
            f"Missing values fall in {len(cells):,} cells of the tables, and Laplace's limit is "
            f"{MAX_CELLS:,}."
        )
    if not len(cells):
        return 0.0

    table_rows = table_row_of[cells]
    whiten = _whitening((peak.statistics + a)[cells], peak.parameters[cells], table_rows)
    j = whiten @ (whiten @ _covariances(em, peak.parameters, cells)).T
    lost_shares, directions = scipy.linalg.eigh(j, overwrite_a=True, check_finite=False)

    is_flat = _is_unidentified(
        lost_shares,
        n_complete=_observations_along(directions, em.row_sums(peak.statistics + a)[table_rows]),
        n_prior=_observations_along(directions, em.row_sums(a)[table_rows]),
    )
    if is_flat.any():
        flattest = np.flatnonzero(is_flat)[-1]  # the eigenvalues ascend
        cell = cells[np.abs(directions[:, flattest]).argmax()]
        name = em.data.names[em.inference.starts.searchsorted(cell, "right") - 1]
        raise NoCurvature(
            f"The rows do not identify the table of {name!r}: in one direction, "
            f"{min(1, lost_shares[flattest]):.2%} of the information is missing. So the curvature "
            "is singular, and Laplace's approximation fails."
        )
    return -0.5 * float(np.log1p(-lost_shares).sum())


def _whitening(
    counts: np.ndarray, logs: np.ndarray, table_rows: np.ndarray
) -> scipy.sparse.sparray:
    """The matrix W for which J = W Cov Wᵀ.

    Its block for a row of a table is (I − √θ √θᵀ) diag(counts)^(−½), which whitens by the complete
    information, and projects out the row's total.
    """
    n = len(counts)
    roots = scipy.sparse.csr_array((np.exp(logs / 2), (table_rows, np.arange(n))))
    return (scipy.sparse.eye_array(n) - roots.T @ roots) / np.sqrt(counts)


def _observations_along(directions: np.ndarray, row_totals: np.ndarray) -> np.ndarray:
    """For each direction, the harmonic mean of the totals of the tables' rows that it moves."""
    return np.asarray(1 / ((1 / row_totals) @ directions**2))


def _is_unidentified(
    lost_shares: np.ndarray, *, n_complete: np.ndarray, n_prior: np.ndarray
) -> np.ndarray:
    n_left = (1 - lost_shares) * n_complete
    is_nearly_flat = (
        (lost_shares > NEARLY_ALL_LOST)
        & (n_complete > MANY_OBSERVATIONS)
        & (n_left < FEW_OBSERVATIONS + n_prior)
    )
    return np.asarray(is_nearly_flat | (lost_shares > 1 - 1e-9))


def _covariances(em: TableSteps, logs: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The posterior covariance of the counts of these cells, under the tables `logs`."""
    plan = em.inference
    size = len(cells)
    places = np.full(len(logs), size)  # a spare row and column take the cells that are left out
    places[cells] = np.arange(size)
    out = Covariances(
        matrix=np.zeros((size + 1, size + 1)),
        places=places,
        clamped_logs=logs.copy(),
        posteriors=np.zeros(len(logs)),
        marginals=np.zeros(len(logs)),
    )
    group = GapGroup.allocate(len(em.members), len(logs))
    weights = em.data.row_weights.astype(float)
    for part in plan.parts(repeats=plan.workspace_sizes.mean() + 1):
        plan.run(_add_covariances, group, logs, plan.rows[part], weights[part], out)
    return out.matrix[:size, :size]


@kernel
def _add_covariances(
    layout: CellLayout,
    steps: Steps,
    workspace: StepWorkspace,
    group: GapGroup,
    logs: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    out: Covariances,
) -> None:
    """Add Cov(c, d) = P(c) (P(d | c) − P(d)) for the cells of each group. Across groups it is 0."""
    for row in range(len(rows)):
        n_steps, _ = plan_steps(layout, steps, rows[row])
        find_groups(layout, steps, group, n_steps)
        for last_step in range(n_steps):
            if not ends_group(layout, steps, steps.gaps[last_step]):
                continue
            n_gaps, n_cells = list_group(layout, steps, workspace, group, last_step)
            gaps = group.gaps[:n_gaps]
            cells = group.cells[:n_cells]
            _add_posteriors(layout, steps, workspace, gaps, out)
            for c in range(n_cells):
                out.marginals[c] = out.posteriors[cells[c]]
                out.posteriors[cells[c]] = 0.0
            for c in range(n_cells):
                if out.marginals[c] < NEGLIGIBLE:
                    continue
                for d in range(n_cells):  # condition on c, by ruling out the rest of its family
                    if group.families[d] == group.families[c] and d != c:
                        out.clamped_logs[cells[d]] = -math.inf
                _add_posteriors(layout, steps, workspace, gaps, out)
                with_c = out.matrix[out.places[cells[c]]]
                weight = weights[row] * out.marginals[c]
                for d in range(n_cells):
                    cell = cells[d]
                    with_c[out.places[cell]] += weight * (out.posteriors[cell] - out.marginals[d])
                    out.posteriors[cell] = 0.0
                    out.clamped_logs[cell] = logs[cell]


@helper
def _add_posteriors(
    layout: CellLayout, steps: Steps, workspace: StepWorkspace, gaps: np.ndarray, out: Covariances
) -> None:
    """Add the posterior of each of a group's cells, under the clamped tables."""
    sum_group(layout, steps, workspace, out.clamped_logs, gaps)
    for step in range(len(gaps) - 1, -1, -1):
        pass_back(layout, steps, workspace, out.posteriors, gaps[step], 1.0)
