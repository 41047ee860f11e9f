"""The log-likelihood of rows with gaps under any network, by importance sampling.

Each group of gaps has an integral of its own. Its labels are proposed given their parents, leaning
as their children made them lean in a Gibbs sampler, and its measurements by Newton's step. So a
lone label, and measurements among lines, are all but exact. One draw of each replicate comes from
the parents alone, which keeps the weights bounded where those proposals miss a mode.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.data.variable import Cells
from bnscore.fit.missing.fillings import MAX_CELLS, Fillings, copies_of_rows
from bnscore.inference.engine import Nodes
from bnscore.inference.sampling.group_proposals import GroupProposals
from bnscore.inference.sampling.row_gaps import NO_GROUP, RowGaps, log_density_in

DOUBT = 0.1  # is added to the leanings of a label that is not alone in its group
DRAWS = (4, 12)  # the fewest and the most in one replicate
MIN_REPLICATES = 3
SMALL_ENOUGH = 0.1  # nats of error


class SampledLikelihood(NamedTuple):
    value: float
    error: float


def sampled_log_likelihood(
    data: Encoded,
    fillings: Fillings,
    nodes: Nodes,
    random: np.random.Generator,
    max_replicates: int,
    other_error: float,
) -> SampledLikelihood:
    """`fillings` were last drawn under these nodes. The replicates take their copies in turn.

    There is no gain in an error far below the `other_error` that will be added to it.
    """
    counts = copies_of_rows(data, 1)[0]
    numbers = np.arange(data.n_rows).repeat(counts)
    weights, cells = (data.row_weights / counts)[numbers], fillings.cells_of(numbers)
    gaps = _gaps_in(data, numbers, nodes)
    without_gaps = 0.0
    for name, node in nodes.items():
        rows = np.flatnonzero((gaps.family_groups[name] == NO_GROUP) & gaps.has_density[name])
        without_gaps += float(weights[rows] @ log_density_in(node, cells, rows))

    importance = _ImportanceSampler(data, numbers, gaps, fillings, nodes, random)
    weights = weights[gaps.group_rows]
    replicates = list(map(importance.log_integrals, range(MIN_REPLICATES)))
    while True:
        logs = np.logaddexp.reduce(replicates) - math.log(len(replicates))
        variances = np.exp(replicates - logs).var(axis=0, ddof=1) / len(replicates)
        error = math.sqrt(weights**2 @ variances)
        if error < max(SMALL_ENOUGH, other_error / 2) or len(replicates) >= max_replicates:
            # The log of a mean is too low by about half its variance.
            return SampledLikelihood(float(without_gaps + weights @ (logs + variances / 2)), error)
        replicates.append(importance.log_integrals(len(replicates)))


def _gaps_in(data: Encoded, rows: np.ndarray, nodes: Nodes) -> RowGaps:
    is_set = {name: ~data.is_left_alone(name)[rows] for name in data.partly_counted}
    return RowGaps(nodes, _taken(data.cells(), rows), is_set)


def _taken(columns: Cells, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {name: column[rows] for name, column in columns.items()}


class _ImportanceSampler:
    """It works on a table in which each of the rows `numbers` stands once for each draw."""

    def __init__(
        self,
        data: Encoded,
        numbers: np.ndarray,
        gaps: RowGaps,
        fillings: Fillings,
        nodes: Nodes,
        random: np.random.Generator,
    ) -> None:
        self._fillings = fillings
        self._numbers = numbers
        self._nodes = nodes
        self._n_draws = int(np.clip(MAX_CELLS // (len(numbers) * len(data.names)), *DRAWS))
        self._rows = np.arange(len(numbers)).repeat(self._n_draws)
        self._gaps = _gaps_in(data, numbers[self._rows], nodes)
        self._proposals = GroupProposals(self._gaps, nodes, self._anchor(0), random)
        self._originals = np.empty(self._gaps.n_groups, int)  # each group's number in `gaps`
        for name, rows in self._gaps.rows.items():
            self._originals[self._gaps.group_of[name][rows]] = gaps.group_of[name][self._rows[rows]]
        self._leanings = {}
        for name, leanings in fillings.leanings_of(numbers).items():
            is_alone = gaps.group_sizes[gaps.group_of[name], None] == 1
            self._leanings[name] = (leanings + np.where(is_alone, 0, DOUBT))[self._rows]

    def _anchor(self, turn: int) -> Cells:
        return _taken(self._fillings.cells_of(self._numbers, turn), self._rows)

    def log_integrals(self, turn: int) -> np.ndarray:
        """One estimate for each group: the log of its mean weight."""
        anchor = self._anchor(turn)
        cells = self._proposals.from_parents(self._nodes, anchor)
        is_near = self._gaps.group_rows % self._n_draws > 0
        near = self._proposals.near(
            self._nodes,
            anchor,
            cells,
            is_drawn=is_near,
            keeps_labels=np.zeros_like(is_near),
            leanings=self._leanings,
        )
        of_gaps, of_observed = self._gaps.log_joints(self._nodes, cells)
        logs = of_gaps + of_observed - np.logaddexp(near + math.log(self._n_draws - 1), of_gaps)
        by_group = logs[np.argsort(self._originals, kind="stable")].reshape(-1, self._n_draws)
        return np.asarray(np.logaddexp.reduce(by_group, axis=1))
