"""`GibbsSampler`: draws the gaps of many rows, in any network.

It needs only `draw` and `log_density` of a node. Every move sets a gap's present value beside some
candidates, and chooses among them by the densities of its Markov blanket.
"""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType

import numpy as np

from bnscore.data.variable import Cells, Kind
from bnscore.inference.engine import Nodes
from bnscore.nodes.distribution import Distribution

FRESH_CANDIDATES = 5  # of a number, drawn given its parents
LATTICE_POINTS = 5
FINEST_SPACING = 0.03  # of a lattice, in standard deviations given the parents

NONE_SET: Mapping[str, np.ndarray] = MappingProxyType({})


class GibbsSampler:
    """One chain for each row. All is on the scale of the model.

    A gap with nothing observed below it is *barren*. It sways no other, and follows its parents.

    Attributes:
        cells: the rows as they stand, with every gap filled.
        gaps: for each variable, the rows in which it is a gap, and not barren.
        has_density: for each variable, whether its density counts toward each row's likelihood.
        state_shares: for each label, [gap, state] of its last move.
    """

    def __init__(
        self,
        nodes: Nodes,
        cells: Cells,
        random: np.random.Generator,
        is_set: Mapping[str, np.ndarray] = NONE_SET,
    ) -> None:
        """The chains start from draws given the parents. `is_set` marks what rows set by hand."""
        self.random = random
        self.cells = {name: cells[name].copy() for name in nodes}
        self.is_gap = {name: ~nodes[name].variable.is_observed(cells[name]) for name in nodes}
        self.is_set = {name: is_set.get(name, np.zeros(len(cells[name]), bool)) for name in nodes}
        self.state_shares: dict[str, np.ndarray] = {}
        self._children = {
            name: [child for child in nodes if name in nodes[child].parents] for name in nodes
        }
        self.gaps: dict[str, np.ndarray] = {}
        self.has_density: dict[str, np.ndarray] = {}
        self._barren: dict[str, np.ndarray] = {}
        for name in reversed(list(nodes)):
            matters = ~self.is_gap[name]
            for child in self._children[name]:
                matters = matters | self.has_density[child]
            self.has_density[name] = matters & ~self.is_set[name]
            self.gaps[name] = np.flatnonzero(self.is_gap[name] & matters)
            self._barren[name] = np.flatnonzero(~matters)
        for name, node in nodes.items():
            self._redraw(node, np.flatnonzero(self.is_gap[name]))

    def sweep(self, nodes: Nodes) -> None:
        """Move every gap once. The nodes may have new parameters, but no new parents."""
        for name, node in nodes.items():
            rows = self.gaps[name]
            if len(rows) and node.variable.is_discrete:
                self._move_label(nodes, name, rows)
            elif len(rows):
                self._move_number(nodes, name, rows)
            self._redraw(node, self._barren[name])

    def log_densities(self, node: Distribution, rows: np.ndarray, trials: Cells) -> np.ndarray:
        """[row, trial]. Some members of the family take the values of `trials`, of that shape."""
        shape = next(iter(trials.values())).shape
        name = node.variable.name
        family = {
            member: trials[member].ravel()
            if member in trials
            else self.cells[member][rows].repeat(shape[1])
            for member in (name, *node.parents)
        }
        with np.errstate(over="ignore"):  # the density is then 0
            return node.log_density(family[name], family).reshape(shape)

    def values_set_elsewhere(self, name: str) -> np.ndarray:
        """Where a row sets a variable and hides its value, it is like those that others set."""
        is_shown = ~self.is_gap[name]
        is_example = is_shown & self.is_set[name]
        return np.asarray(self.cells[name][is_example if is_example.any() else is_shown])

    def _drawn(self, node: Distribution, rows: np.ndarray, n: int) -> np.ndarray:
        """[row, n], given the parents alone."""
        name = node.variable.name
        parents = {parent: self.cells[parent][rows].repeat(n) for parent in node.parents}
        values = node.draw(len(rows) * n, parents, self.random).reshape(len(rows), n)
        is_set = self.is_set[name][rows]
        if is_set.any():
            values[is_set] = self.random.choice(self.values_set_elsewhere(name), (is_set.sum(), n))
        return values

    def _redraw(self, node: Distribution, rows: np.ndarray) -> None:
        if len(rows):
            self.cells[node.variable.name][rows] = self._drawn(node, rows, 1)[:, 0]

    def _move_label(self, nodes: Nodes, name: str, rows: np.ndarray) -> None:
        n_states = len(nodes[name].variable.states)
        states = np.tile(np.arange(n_states), (len(rows), 1))
        logs = self.log_densities(nodes[name], rows, {name: states})
        is_set = self.is_set[name][rows]
        if is_set.any():
            with np.errstate(divide="ignore"):
                logs[is_set] = np.log(np.bincount(self.values_set_elsewhere(name), None, n_states))
        self.state_shares[name] = self._choose(nodes, name, rows, states, logs)

    def _move_number(self, nodes: Nodes, name: str, rows: np.ndarray) -> None:
        """Fresh draws cross between modes. A lattice then serves a value that its children pin.

        The present value has a random place in the lattice, which keeps the move reversible.
        """
        node = nodes[name]
        fresh = self._drawn(node, rows, FRESH_CANDIDATES)
        candidates = np.column_stack([self.cells[name][rows], fresh])
        self._choose(nodes, name, rows, candidates, np.zeros(candidates.shape))

        is_free = ~self.is_set[name][rows]
        rows = rows[is_free]
        spacings = np.ptp(fresh[is_free], axis=1) / 2
        spacings *= FINEST_SPACING ** self.random.random(len(rows))
        if node.variable.kind is Kind.COUNT:
            spacings = np.ceil(spacings).clip(1)
        places = self.random.integers(LATTICE_POINTS, size=(len(rows), 1))
        offsets = (np.arange(LATTICE_POINTS) - places) * spacings[:, None]
        lattice = self.cells[name][rows, None] + offsets
        self._choose(nodes, name, rows, lattice, self.log_densities(node, rows, {name: lattice}))

    def _choose(
        self, nodes: Nodes, name: str, rows: np.ndarray, candidates: np.ndarray, logs: np.ndarray
    ) -> np.ndarray:
        """Weigh the candidates by the children too, and take one. Return the shares of all."""
        for child in self._children[name]:
            counts = self.has_density[child][rows]
            trials = {name: candidates[counts]}
            logs[counts] += self.log_densities(nodes[child], rows[counts], trials)
        logs = logs.clip(np.finfo(float).min)  # so that a row with no possible candidate moves too
        shares = np.exp(logs - logs.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        uniforms = self.random.random((len(rows), 1))
        chosen = np.count_nonzero(uniforms >= shares.cumsum(axis=1)[:, :-1], axis=1)
        self.cells[name][rows] = candidates[np.arange(len(rows)), chosen]
        return np.asarray(shares)
