"""`LoggedNode`: a distribution that was fitted to logarithms, in the user's units."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bnscore.data.variable import Cells, Variable
from bnscore.glm.coefficient import Coefficient
from bnscore.nodes.distribution import Distribution, UnseenStates


@dataclass(frozen=True, eq=False)
class LoggedNode(Distribution):
    """The child is logged, or some of its parents are. A file holds `fitted`, and the shifts."""

    fitted: Distribution

    @cached_property
    def unseen(self) -> UnseenStates | None:
        return self.fitted.unseen

    def _inputs(self, given: Cells) -> Cells:
        return {v.name: v.to_model_scale(given[v.name]) for v in self.parent_variables}

    def log_density(self, values: np.ndarray, given: Cells) -> np.ndarray:
        modelled = self.variable.to_model_scale(values)
        densities = self.fitted.log_density(modelled, self._inputs(given))
        return densities - modelled if self.variable.is_logged else densities

    def cumulative(self, values: np.ndarray, given: Cells) -> np.ndarray:
        return self.fitted.cumulative(self.variable.to_model_scale(values), self._inputs(given))

    def draw(self, n: int, given: Cells, random: np.random.Generator) -> np.ndarray:
        return self.variable.to_user_units(self.fitted.draw(n, self._inputs(given), random))

    def redrawn(self, random: np.random.Generator, share: float = 1.0) -> Self:
        return replace(self, fitted=self.fitted.redrawn(random, share))

    def coefficients(self, share: float = 1.0) -> list[Coefficient]:
        return self.fitted.coefficients(share)

    @property
    def row_counts(self) -> np.ndarray | None:
        return self.fitted.row_counts

    def parameter_table(self) -> pd.DataFrame:
        """The parameters are those of the logarithms, and their labels say so."""
        child, *parents = (
            replace(v, name=v.modelled_name) for v in (self.variable, *self.parent_variables)
        )
        renamed = replace(self.fitted, variable=child, parent_variables=tuple(parents))
        return renamed.parameter_table()

    def to_json(self) -> dict[str, Any]:
        return self.fitted.to_json()

    @classmethod
    def variable_from_json(cls, name: str, entry: Any) -> Variable:
        raise NotImplementedError("The fitted node's class reads the entry.")

    @classmethod
    def from_json(cls, name: str, entry: Any, variables: Mapping[str, Variable]) -> Self:
        raise NotImplementedError("The fitted node's class reads the entry.")


def in_user_units(fitted: Distribution) -> Distribution:
    if any(variable.is_logged for variable in (fitted.variable, *fitted.parent_variables)):
        return LoggedNode(fitted.variable, fitted.parent_variables, fitted)
    return fitted


def on_model_scale(node: Distribution) -> Distribution:
    return node.fitted if isinstance(node, LoggedNode) else node


def all_on_model_scale(nodes: Mapping[str, Distribution]) -> dict[str, Distribution]:
    return {name: on_model_scale(node) for name, node in nodes.items()}
