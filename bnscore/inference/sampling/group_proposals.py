"""`GroupProposals`: new values for all the gaps of each group at once, and their chances.

They serve both Metropolis moves and importance sampling.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from bnscore.data.variable import Cells
from bnscore.inference.engine import Nodes
from bnscore.inference.sampling.newton_proposal import NewtonProposal
from bnscore.inference.sampling.row_gaps import (
    RowGaps,
    drawn_states,
    every_state,
    log_densities_in,
    log_density_in,
)
from bnscore.nodes.distribution import Distribution


class GroupProposals:
    def __init__(
        self, gaps: RowGaps, nodes: Nodes, cells: Cells, random: np.random.Generator
    ) -> None:
        self._gaps = gaps
        self._random = random
        self._newton = NewtonProposal(gaps, nodes, cells, random)

    def from_parents(self, nodes: Nodes, cells: Cells) -> dict[str, np.ndarray]:
        """Each gap is drawn given its parents, blind to what is observed below it."""
        target = {name: column.copy() for name, column in cells.items()}
        for name, node in nodes.items():
            rows = self._gaps.rows[name]
            if len(rows):
                target[name][rows] = self._gaps.drawn(node, target, rows, self._random)
        return target

    def near(
        self,
        nodes: Nodes,
        anchor: Cells,
        target: Cells,
        *,
        is_drawn: np.ndarray,
        keeps_labels: np.ndarray,
        leanings: Mapping[str, np.ndarray],
    ) -> np.ndarray:
        """What has no density is drawn given its parents, and then the rest by Newton.

        Return the log chance of each group's values in `target`.

        Args:
            is_drawn: the groups whose values are first drawn into `target`.
            keeps_labels: the groups of which only the measurements move.
            leanings: for some labels, [row, state]: a factor on the chance of each state.
        """
        gaps = self._gaps
        so_far = dict(anchor)
        logs = np.zeros(gaps.n_groups)
        for name, node in nodes.items():
            is_newtons = gaps.has_density[name] & node.variable.has_density
            rows = gaps.rows[name]
            rows = rows[~is_newtons[rows] & ~keeps_labels[gaps.group_of[name][rows]]]
            if not len(rows):
                continue
            fresh = rows[is_drawn[gaps.group_of[name][rows]]]
            target[name][fresh] = gaps.drawn(node, so_far, fresh, self._random)
            so_far[name] = np.where(is_newtons, anchor[name], target[name])
            rows = rows[gaps.has_density[name][rows]]
            groups = gaps.group_of[name][rows]
            if name in leanings:
                logs[groups] += self._lean(node, so_far, rows, leanings[name], is_drawn[groups])
                target[name][rows] = so_far[name][rows]
            else:
                logs[groups] += log_density_in(node, so_far, rows)
        return np.asarray(logs + self._newton.log_chances(nodes, so_far, target, is_drawn))

    def _lean(
        self,
        node: Distribution,
        cells: Cells,
        rows: np.ndarray,
        leanings: np.ndarray,
        is_drawn: np.ndarray,
    ) -> np.ndarray:
        chances = np.exp(log_densities_in(node, cells, rows, every_state(node, rows)))
        chances = (chances * leanings[rows]).clip(np.finfo(float).tiny)
        chances /= chances.sum(axis=1, keepdims=True)
        states = cells[node.variable.name]
        states[rows[is_drawn]] = drawn_states(chances[is_drawn], self._random)
        return np.asarray(np.log(chances[np.arange(len(rows)), states[rows]]))
