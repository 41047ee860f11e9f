"""The fitted distribution of a continuous node."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bnscore.data.joint_states import row_numbers
from bnscore.nodes.criterion import HALF_LOG_2PI
from bnscore.nodes.table.probability_table import Codes


@dataclass(frozen=True, eq=False)
class ConditionalGaussian:
    """A line through the `inputs`, with normal noise, for each joint state of the `factors`."""

    factors: tuple[str, ...]
    factor_sizes: tuple[int, ...]
    inputs: tuple[str, ...]
    intercepts: np.ndarray  # [state]; the last factor varies fastest
    slopes: np.ndarray  # [state, input]
    stds: np.ndarray  # [state]

    states: ClassVar[tuple[str, ...]] = ()

    def held_at(self, value: float) -> ConditionalGaussian:
        return ConditionalGaussian((), (), (), np.array([value]), np.empty((1, 0)), np.zeros(1))

    def cut_off(self) -> ConditionalGaussian:
        """For a variable that each row sets by hand: whatever its value, it adds no density."""
        return self.held_at(0)

    @property
    def index_parents(self) -> tuple[str, ...]:
        return self.factors

    def listed(self) -> tuple[list[str], np.ndarray]:
        """Its columns' names, and a row for each joint state of `index_parents`."""
        names = ["(intercept)", *self.inputs, "(std)"]
        return names, np.column_stack([self.intercepts, self.slopes, self.stds])

    @property
    def parents(self) -> tuple[str, ...]:
        return self.factors + self.inputs

    def states_of(self, given: Codes) -> np.ndarray:
        return row_numbers([given[name] for name in self.factors], self.factor_sizes, 1)

    def mean(self, given: Codes) -> np.ndarray:
        states = self.states_of(given)
        terms = (self.slopes[states, at] * given[name] for at, name in enumerate(self.inputs))
        return np.asarray(sum(terms, self.intercepts[states]))

    def log_density(self, values: np.ndarray, given: Codes) -> np.ndarray:
        stds = self.stds[self.states_of(given)]
        return np.asarray(
            -(((values - self.mean(given)) / stds) ** 2) / 2 - np.log(stds) - HALF_LOG_2PI
        )

    def draw(self, n: int, given: Codes, random: np.random.Generator) -> np.ndarray:
        return random.normal(self.mean(given), self.stds[self.states_of(given)], n)
