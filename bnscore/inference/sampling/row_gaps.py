"""`RowGaps`: where some rows have gaps, and how a network ties those together.

A gap with nothing observed below it is *barren*: it sways no other, and just follows its parents.
The others form *groups*, linked by shared families. Given the observed cells, a row's groups are
independent, so each can be drawn or integrated on its own.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import scipy

from bnscore.data.variable import Cells
from bnscore.inference.engine import Nodes
from bnscore.nodes.distribution import Distribution

NO_GROUP = -1


class RowGaps:
    """Every attribute that is a mapping has an entry for each variable.

    Attributes:
        is_set: whether each row sets the variable by hand.
        has_density: whether its density counts toward each row's likelihood.
        rows, barren: the rows in which it is a gap of some group, and those in which it is barren.
        group_of: the group of its gap in each row.
        family_groups: the group that its density belongs to in each row.
        group_rows: the row of each group.
    """

    def __init__(self, nodes: Nodes, cells: Cells, is_set: Mapping[str, np.ndarray]) -> None:
        self.is_gap = {name: ~nodes[name].variable.is_observed(cells[name]) for name in nodes}
        self.is_set = {name: is_set.get(name, np.zeros(len(cells[name]), bool)) for name in nodes}
        self.children = {name: [v for v in nodes if name in nodes[v].parents] for name in nodes}
        self.has_density: dict[str, np.ndarray] = {}
        self.rows: dict[str, np.ndarray] = {}
        self.barren: dict[str, np.ndarray] = {}
        for name in reversed(list(nodes)):
            matters = ~self.is_gap[name]
            for child in self.children[name]:
                matters = matters | self.has_density[child]
            self.has_density[name] = matters & ~self.is_set[name]
            self.rows[name] = np.flatnonzero(self.is_gap[name] & matters)
            self.barren[name] = np.flatnonzero(~matters)
        self._find_groups(nodes)

    def _find_groups(self, nodes: Nodes) -> None:
        numbers = {}  # of each gap among all
        n_gaps = 0
        for name, rows in self.rows.items():
            numbers[name] = np.full(len(self.is_gap[name]), NO_GROUP)
            numbers[name][rows] = n_gaps + np.arange(len(rows))
            n_gaps += len(rows)
        last_gaps = {}  # of each family, in each row; its other gaps are linked to that one
        links = []
        for name, node in nodes.items():
            of_family = np.array([numbers[member] for member in (name, *node.parents)])
            of_family[:, ~self.has_density[name]] = NO_GROUP
            last_gaps[name] = of_family.max(axis=0)
            members, rows = np.nonzero(of_family != NO_GROUP)
            links.append([of_family[members, rows], last_gaps[name][rows]])
        ends = np.hstack(links)
        linked = scipy.sparse.coo_array((np.ones(ends.shape[1]), ends), (n_gaps, n_gaps))
        self.n_groups, groups = scipy.sparse.csgraph.connected_components(linked, directed=False)
        self.group_sizes = np.bincount(groups, minlength=self.n_groups)
        self.group_rows = np.empty(self.n_groups, int)
        self.group_rows[groups] = np.concatenate(list(self.rows.values()))
        groups = np.append(groups, NO_GROUP)
        self.group_of = {name: groups[numbers[name]] for name in nodes}
        self.family_groups = {name: groups[last_gaps[name]] for name in nodes}

    def log_joints(self, nodes: Nodes, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """For each group, the log density of its gaps given their parents, and that of the
        observed cells in its families."""
        logs = np.zeros((2, self.n_groups))
        for name, node in nodes.items():
            rows = np.flatnonzero(self.family_groups[name] != NO_GROUP)
            parts = np.where(self.is_gap[name][rows], 0, 1)
            logs[parts, self.family_groups[name][rows]] += log_density_in(node, cells, rows)
        return logs[0], logs[1]

    def drawn(
        self, node: Distribution, cells: Cells, rows: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """Given the parents alone. A value that was set by hand is like those set elsewhere."""
        name = node.variable.name
        values = node.draw(len(rows), {v: cells[v][rows] for v in node.parents}, random)
        is_set = self.is_set[name][rows]
        if is_set.any():
            is_shown = ~self.is_gap[name]
            is_example = is_shown & self.is_set[name]
            examples = cells[name][is_example if is_example.any() else is_shown]
            values[is_set] = random.choice(examples, np.count_nonzero(is_set))
        return values


def log_densities_in(
    node: Distribution, cells: Cells, rows: np.ndarray, trials: Cells
) -> np.ndarray:
    """[row, trial]. Some members of the family take the values of `trials`, of that shape."""
    shape = next(iter(trials.values())).shape
    if not len(rows):
        return np.empty(shape)
    name = node.variable.name
    family = {
        member: trials[member].ravel() if member in trials else cells[member][rows].repeat(shape[1])
        for member in (name, *node.parents)
    }
    with np.errstate(over="ignore"):  # the density is then 0
        return node.log_density(family[name], family).reshape(shape)


def log_density_in(node: Distribution, cells: Cells, rows: np.ndarray) -> np.ndarray:
    name = node.variable.name
    return log_densities_in(node, cells, rows, {name: cells[name][rows, None]})[:, 0]


def every_state(node: Distribution, rows: np.ndarray) -> Cells:
    """The trials in which a label takes each of its states."""
    return {node.variable.name: np.tile(np.arange(len(node.variable.states)), (len(rows), 1))}


def drawn_states(shares: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """One for each row of `shares`."""
    uniforms = random.random((len(shares), 1))
    return np.asarray(np.count_nonzero(uniforms >= shares.cumsum(axis=1)[:, :-1], axis=1))
