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
from bnscore.fit.missing.fillings import MAX_CELLS, Fillings
from bnscore.inference.engine import Nodes
from bnscore.inference.sampling.gibbs_sampler import GibbsSampler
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
    nodes: Nodes,
    random: np.random.Generator,
    tuning_sweeps: int,
    max_replicates: int,
) -> SampledLikelihood:
    """The tuning sweeps only gather the leanings."""
    fillings = Fillings(data, nodes, 1, random)
    sampler = fillings.sampler
    weights = fillings.rows.row_weights
    without_gaps = 0.0
    for name, node in nodes.items():
        is_whole = sampler.gaps.family_groups[name] == NO_GROUP
        rows = np.flatnonzero(is_whole & sampler.gaps.has_density[name])
        without_gaps += float(weights[rows] @ log_density_in(node, sampler.cells, rows))

    importance = _ImportanceSampler(fillings.rows, sampler, nodes, random)
    if (sampler.gaps.group_sizes > 1).any():
        for _ in range(tuning_sweeps):
            importance.sweep()
    weights = weights[sampler.gaps.group_rows]
    replicates = [importance.log_integrals() for _ in range(MIN_REPLICATES)]
    while True:
        logs = np.logaddexp.reduce(replicates) - math.log(len(replicates))
        variances = np.exp(replicates - logs).var(axis=0, ddof=1) / len(replicates)
        error = math.sqrt(weights**2 @ variances)
        if error < SMALL_ENOUGH or len(replicates) >= max_replicates:
            # The log of a mean is too low by about half its variance.
            return SampledLikelihood(float(without_gaps + weights @ (logs + variances / 2)), error)
        replicates.append(importance.log_integrals())


class _ImportanceSampler:
    """It works on a table in which each row of the sampler's stands once for each draw."""

    def __init__(
        self, data: Encoded, sampler: GibbsSampler, nodes: Nodes, random: np.random.Generator
    ) -> None:
        self._sampler = sampler
        self._nodes = nodes
        self._n_draws = int(np.clip(MAX_CELLS // data.codes.size, *DRAWS))
        self._rows = np.arange(data.n_rows).repeat(self._n_draws)
        self._gaps = RowGaps(
            nodes, self._repeated(data.cells()), self._repeated(sampler.gaps.is_set)
        )
        self._proposals = GroupProposals(self._gaps, nodes, self._repeated(sampler.cells), random)
        self._originals = np.empty(self._gaps.n_groups, int)  # the sampler's number of each group
        for name, rows in self._gaps.rows.items():
            originals = sampler.gaps.group_of[name][self._rows[rows]]
            self._originals[self._gaps.group_of[name][rows]] = originals
        self._leanings = {name: [leaning] for name, leaning in sampler.leanings.items()}

    def _repeated(self, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: column[self._rows] for name, column in columns.items()}

    def sweep(self) -> None:
        self._sampler.sweep(self._nodes)
        for name, leaning in self._sampler.leanings.items():
            self._leanings[name].append(leaning)

    def log_integrals(self) -> np.ndarray:
        """One estimate for each of the sampler's groups: the log of its mean weight."""
        self.sweep()
        gaps = self._sampler.gaps
        leanings = {}
        for name, so_far in self._leanings.items():
            is_alone = gaps.group_sizes[gaps.group_of[name], None] == 1
            leanings[name] = np.mean(so_far, axis=0) + np.where(is_alone, 0, DOUBT)
        anchor = self._repeated(self._sampler.cells)
        cells = self._proposals.from_parents(self._nodes, anchor)
        is_near = self._gaps.group_rows % self._n_draws > 0
        near = self._proposals.near(
            self._nodes,
            anchor,
            cells,
            is_drawn=is_near,
            keeps_labels=np.zeros_like(is_near),
            leanings=self._repeated(leanings),
        )
        of_gaps, of_observed = self._gaps.log_joints(self._nodes, cells)
        logs = of_gaps + of_observed - np.logaddexp(near + math.log(self._n_draws - 1), of_gaps)
        by_group = logs[np.argsort(self._originals, kind="stable")].reshape(-1, self._n_draws)
        return np.asarray(np.logaddexp.reduce(by_group, axis=1))
