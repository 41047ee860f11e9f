"""The fitted distribution of a discrete node."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bnscore.data.joint_states import row_numbers

Codes = Mapping[str, np.ndarray]  # the state of each variable in each of some rows


@dataclass(frozen=True, eq=False)
class ProbabilityTable:
    """A row of `probabilities` for each joint state of `parents`; the last varies fastest."""

    states: tuple[str, ...]
    parents: tuple[str, ...]
    parent_sizes: tuple[int, ...]
    probabilities: np.ndarray

    def held_at(self, code: int) -> ProbabilityTable:
        return ProbabilityTable(self.states, (), (), np.eye(1, len(self.states), code))

    def cut_off(self) -> ProbabilityTable:
        """For a variable that each row sets by hand: whatever its state, it has probability 1."""
        return ProbabilityTable(self.states, (), (), np.ones((1, len(self.states))))

    @property
    def index_parents(self) -> tuple[str, ...]:
        return self.parents

    def listed(self) -> tuple[list[str], np.ndarray]:
        """Its columns' names, and a row for each joint state of `index_parents`."""
        return list(self.states), self.probabilities

    def log_density(self, values: np.ndarray, given: Codes) -> np.ndarray:
        """ln p(value | parents) in each row."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.probabilities[self._rows(given, len(values)), values]))

    def draw(self, n: int, given: Codes, random: np.random.Generator) -> np.ndarray:
        """A value for each of `n` rows."""
        rows, draws = self._rows(given, n), random.random(n)
        values = np.zeros(n, np.min_scalar_type(-len(self.states)))
        for bound in self.probabilities.cumsum(axis=1).T[:-1]:
            values += draws >= bound[rows]
        return values

    def _rows(self, given: Codes, n: int) -> np.ndarray:
        return row_numbers([given[parent] for parent in self.parents], self.parent_sizes, n)
