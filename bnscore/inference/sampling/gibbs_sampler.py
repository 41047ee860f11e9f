"""`GibbsSampler`: draws the gaps of many rows, in any network.

It needs only `draw` and `log_density` of a node. A sweep redraws each label from its Markov
blanket. Gaps that are closely tied cannot move one at a time, so Metropolis steps move groups.
"""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType

import numpy as np
import scipy

from bnscore.data.variable import Cells
from bnscore.inference.engine import Nodes
from bnscore.inference.sampling.group_proposals import GroupProposals
from bnscore.inference.sampling.row_gaps import RowGaps, drawn_states, every_state, log_densities_in

SETTLING_STEPS = 2
BURN_IN = 2  # sweeps
LEAST_LOG = -1e300  # for a density of 0, so that a row with no possible state can move too

NONE_SET: Mapping[str, np.ndarray] = MappingProxyType({})


class GibbsSampler:
    """One chain for each row, which is ready to draw from. All is on the scale of the model.

    Attributes:
        cells: the rows as they stand, with every gap filled.
        leanings: for each label, [row, state]: how its children moved that state's probability.
    """

    def __init__(
        self,
        nodes: Nodes,
        cells: Cells,
        random: np.random.Generator,
        is_set: Mapping[str, np.ndarray] = NONE_SET,
        start: Cells | None = None,
    ) -> None:
        """`is_set` marks the rows that set a variable by hand. `start` has the rows as another
        chain filled them, which spares the burn-in."""
        self.gaps = RowGaps(nodes, cells, is_set)
        self.cells = {name: (start or cells)[name].copy() for name in nodes}
        self.leanings: dict[str, np.ndarray] = {}
        self._random = random
        for name in () if start else nodes:
            self._redraw(nodes, name, np.flatnonzero(self.gaps.is_gap[name]))
        self._proposals = GroupProposals(self.gaps, nodes, self.cells, random)
        if not start:
            self._burn_in(nodes)

    def _burn_in(self, nodes: Nodes) -> None:
        for _ in range(SETTLING_STEPS):
            self._move_near(nodes, is_settling=True)
        for _ in range(BURN_IN):
            self.sweep(nodes)

    def sweep(self, nodes: Nodes) -> None:
        """The nodes may have new parameters, but no new parents."""
        self._move_from_parents(nodes)
        for name, node in nodes.items():
            if node.variable.is_discrete and len(self.gaps.rows[name]):
                self._move_label(nodes, name)
        self._move_near(nodes)
        for name in nodes:
            self._redraw(nodes, name, self.gaps.barren[name])

    def _redraw(self, nodes: Nodes, name: str, rows: np.ndarray) -> None:
        if len(rows):
            self.cells[name][rows] = self.gaps.drawn(nodes[name], self.cells, rows, self._random)

    def _move_label(self, nodes: Nodes, name: str) -> None:
        gaps = self.gaps
        node = nodes[name]
        rows = gaps.rows[name][gaps.has_density[name][gaps.rows[name]]]
        of_children = np.zeros((len(rows), len(node.variable.states)))
        for child in gaps.children[name]:
            counts = gaps.has_density[child][rows]
            trials = every_state(node, rows[counts])
            of_children[counts] += log_densities_in(nodes[child], self.cells, rows[counts], trials)
        logs = of_children + log_densities_in(node, self.cells, rows, every_state(node, rows))
        logs = logs.clip(LEAST_LOG)
        self.cells[name][rows] = drawn_states(scipy.special.softmax(logs, axis=1), self._random)
        self.leanings[name] = np.ones((len(self.cells[name]), logs.shape[1]))
        totals = np.logaddexp.reduce(logs, axis=1, keepdims=True)
        self.leanings[name][rows] = np.exp((of_children - totals).clip(None, 600))

    def _move_from_parents(self, nodes: Nodes) -> None:
        """This crosses between modes. The proposal cancels all but the observed cells' density."""
        proposed = self._proposals.from_parents(nodes, self.cells)
        _, before = self.gaps.log_joints(nodes, self.cells)
        _, after = self.gaps.log_joints(nodes, proposed)
        self._accept(proposed, after, before)

    def _move_near(self, nodes: Nodes, *, is_settling: bool = False) -> None:
        """Far from the mode, Newton's step is hard to reverse. So a start just takes what gains."""
        gaps = self.gaps
        every_group = np.ones(gaps.n_groups, bool)
        keeps_labels = (self._random.random(gaps.n_groups) < 0.5) | is_settling
        proposed = {name: column.copy() for name, column in self.cells.items()}

        def log_chances(anchor: Cells, target: Cells, is_drawn: np.ndarray) -> np.ndarray:
            return self._proposals.near(
                nodes, anchor, target, is_drawn=is_drawn, keeps_labels=keeps_labels, leanings={}
            )

        forward = log_chances(self.cells, proposed, every_group)
        before = np.add(*gaps.log_joints(nodes, self.cells))
        after = np.add(*gaps.log_joints(nodes, proposed))
        if not is_settling:
            before += forward
            after += log_chances(proposed, self.cells, ~every_group)
        self._accept(proposed, after, before)

    def _accept(self, proposed: Cells, after: np.ndarray, before: np.ndarray) -> None:
        """Each group takes its proposed values with the probability exp(after − before)."""
        is_accepted = after + self._random.exponential(size=len(after)) >= before
        for name, rows in self.gaps.rows.items():
            moved = rows[is_accepted[self.gaps.group_of[name][rows]]]
            self.cells[name][moved] = proposed[name][moved]
