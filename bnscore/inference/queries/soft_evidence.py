"""Evidence that leaves a variable's value open, as Pearl's virtual evidence.

The variable gains a child, its witness, that is observed. The witness is as likely under each of
the variable's values as the evidence is. So the engines need to know nothing of soft evidence.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from bnscore.core.scales import OWN_UNITS
from bnscore.data.variable import Cells, Variable
from bnscore.evidence.predictive import Predictive
from bnscore.evidence.scaled_predictive import ScaledPredictive
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.scaled_node import in_user_units
from bnscore.nodes.table.probability_table import ProbabilityTable

WITNESS_STATES = ("seen", "not seen")
SEEN = 0
KERNEL_REACH = 3  # in standard deviations


class StateWeights(NamedTuple):
    """A number for each state of a label: its likelihood or, in a policy, its probability."""

    variable: Variable
    weights: np.ndarray

    def witness(self, name: str) -> Distribution:
        seen = self.weights / self.weights.max()
        child = Variable.label(name, WITNESS_STATES)
        return ProbabilityTable(child, (self.variable,), np.column_stack([seen, 1 - seen]))

    def __str__(self) -> str:
        pairs = zip(self.variable.states, self.weights.tolist(), strict=True)
        weights = {state: weight for state, weight in pairs if weight}
        if set(weights.values()) == {1}:
            return f"{self.variable.name} in {list(weights)}"
        return f"{self.variable.name} weighted {weights}"


class ValueRange(NamedTuple):
    """The values of a measurement or a count from `low` to `high`, both included."""

    variable: Variable
    low: float
    high: float

    def holds(self, values: np.ndarray) -> np.ndarray:
        return (self.low <= values) & (values <= self.high)

    def witness(self, name: str) -> Distribution:
        child = Variable.label(name, WITNESS_STATES)
        return in_user_units(RangeWitness(child, (self.variable,), self._on_model_scale()))

    def _on_model_scale(self) -> ValueRange:
        shift = self.variable.log_shift
        if shift is None:
            return self
        low = math.log(self.low + shift) if self.low > -shift else -math.inf
        return self._replace(low=low, high=math.log(self.high + shift))

    def confine(self, smoothed: Predictive) -> Predictive:
        """Narrow the kernels round this variable's draws, where they would spill over an end."""
        scale = smoothed.runs[0][0] if isinstance(smoothed, ScaledPredictive) else OWN_UNITS
        low, high = (
            scale.forward(np.array(end)) if math.isfinite(end) else end for end in self[1:]
        )
        room = np.minimum(smoothed.means - low, high - smoothed.means) / KERNEL_REACH
        return replace(
            smoothed, scales=np.minimum(smoothed.scales, room.clip(np.finfo(float).tiny))
        )

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"{self.variable.name} >= {self.low:.10g}"
        lower = "" if self.low == -math.inf else f"{self.low:.10g} <= "
        return f"{lower}{self.variable.name} <= {self.high:.10g}"


SoftEvidence: TypeAlias = StateWeights | ValueRange


@dataclass(frozen=True, eq=False)
class RangeWitness(Distribution):
    """It is seen if its parent lies in a range. Only the sampling engine can serve it."""

    within: ValueRange

    def _states(self, given: Cells) -> np.ndarray:
        return np.where(self.within.holds(given[self.parents[0]]), SEEN, 1 - SEEN)

    def log_density(self, values: np.ndarray, given: Cells) -> np.ndarray:
        return np.where(values == self._states(given), 0, -np.inf)

    def draw(self, n: int, given: Cells, random: np.random.Generator) -> np.ndarray:
        return np.broadcast_to(self._states(given), n)

    def parameter_table(self) -> NoReturn:
        raise TypeError("A witness belongs to a query, and is never shown.")

    def to_json(self) -> NoReturn:
        raise TypeError("A witness belongs to a query, and is never saved.")

    @classmethod
    def variable_from_json(cls, name: str, entry: Any) -> NoReturn:
        raise TypeError("No file holds a witness.")

    @classmethod
    def from_json(cls, name: str, entry: Any, variables: Mapping[str, Variable]) -> NoReturn:
        raise TypeError("No file holds a witness.")
