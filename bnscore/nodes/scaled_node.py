"""Distributions that were fitted on other scales, in the units that the rest of a network has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.scales import OWN_UNITS, Scale, scale_from_json
from bnscore.data.variable import Cells, Kind, Variable
from bnscore.evidence.predictive import Predictive
from bnscore.evidence.scaled_predictive import ScaledPredictive
from bnscore.glm.coefficient import AVERAGE, Coefficient, Measure
from bnscore.nodes.distribution import SHAPES_VERSION, Distribution, UnseenStates
from bnscore.nodes.json_entries import malformed_means
from bnscore.nodes.row_context import RowContext


@dataclass(frozen=True, eq=False)
class ScaledNode(Distribution):
    """The child, or some of its parents, are on a scale that the evidence chose for this family."""

    fitted: Distribution  # its variables say what their scales are

    @cached_property
    def unseen(self) -> UnseenStates | None:
        return self.fitted.unseen

    @property
    def scale(self) -> Scale:
        return self.fitted.variable.scale

    def _modelled(self, variable: Variable, cells: np.ndarray) -> np.ndarray:
        return cells if variable.is_discrete else variable.scale.forward(cells)

    def _inputs(self, given: Cells) -> Cells:
        return {v.name: self._modelled(v, given[v.name]) for v in self.fitted.parent_variables}

    def log_density(self, values: np.ndarray, given: Cells) -> np.ndarray:
        modelled = self._modelled(self.fitted.variable, values)
        densities = self.fitted.log_density(modelled, self._inputs(given))
        return np.asarray(densities + self.scale.log_slope(values))

    def log_typicality(self, values: np.ndarray, given: Cells) -> np.ndarray:
        modelled = self._modelled(self.fitted.variable, values)
        return self.fitted.log_density(modelled, self._inputs(given))

    def cumulative(self, values: np.ndarray, given: Cells) -> np.ndarray:
        modelled = self._modelled(self.fitted.variable, values)
        return self.fitted.cumulative(modelled, self._inputs(given))

    def draw(self, n: int, given: Cells, random: np.random.Generator) -> np.ndarray:
        return self.scale.values(self.fitted.draw(n, self._inputs(given), random))

    def predictive(self, n: int, given: Cells) -> Predictive | None:
        modelled = self.fitted.predictive(n, self._inputs(given))
        return modelled and ScaledPredictive.of(modelled, self.scale)

    def expectation(self, n: int, given: Cells) -> np.ndarray:
        return self.fitted.expectation(n, self._inputs(given))

    def in_context(self, context: RowContext) -> Self:
        members = (self.fitted.variable, *self.fitted.parent_variables)
        modelled = {v.name: self._modelled(v, context.cells[v.name]) for v in members}
        known = context.ranges
        ranges = {v.name: self._modelled(v, known[v.name]) for v in members if v.name in known}
        context = context.updated(modelled)._replace(ranges={**known, **ranges})
        fitted = self.fitted.in_context(context)
        further = fitted.parent_variables[len(self.parents) :]
        return replace(self, parent_variables=self.parent_variables + further, fitted=fitted)

    @property
    def subject_share(self) -> float:
        return self.fitted.subject_share

    def redrawn(self, random: np.random.Generator, share: float = 1.0) -> Self:
        return replace(self, fitted=self.fitted.redrawn(random, share))

    def coefficients(self, share: float = 1.0) -> list[Coefficient]:
        """On a scale that people cannot read, each is averaged in the child's own units."""
        found = self.fitted.coefficients(share)
        if self.scale.is_readable:
            return [
                c._replace(measure=c.measure or Measure.of(self.fitted.variable)) for c in found
            ]
        rise = self.scale.rise
        return [
            c.noted(AVERAGE)._replace(
                estimate=c.estimate / rise, error=c.error / rise, to_standard=c.to_standard * rise
            )
            for c in found
        ]

    @property
    def row_counts(self) -> np.ndarray | None:
        return self.fitted.row_counts

    def parameter_table(self) -> pd.DataFrame:
        return self.fitted.parameter_table()

    @property
    def section(self) -> tuple[str, int]:
        return self.fitted.section[0], SHAPES_VERSION

    def to_json(self) -> dict[str, Any]:
        members = (self.fitted.variable, *self.fitted.parent_variables)
        return self.fitted.to_json() | scales_to_json(members)

    @classmethod
    def variable_from_json(cls, name: str, entry: Any) -> Variable:
        raise NotImplementedError("The fitted node's class reads the entry.")

    @classmethod
    def from_json(cls, name: str, entry: Any, variables: Mapping[str, Variable]) -> Self:
        raise NotImplementedError("The fitted node's class reads the entry.")


class LoggedNode(ScaledNode):
    """The user logged the child, or some of its parents. A file holds `fitted`, and the shifts."""

    @property
    def scale(self) -> Scale:
        return self.variable.modelled_scale

    def _modelled(self, variable: Variable, cells: np.ndarray) -> np.ndarray:
        return variable.to_model_scale(cells)

    def draw(self, n: int, given: Cells, random: np.random.Generator) -> np.ndarray:
        return self.variable.to_user_units(self.fitted.draw(n, self._inputs(given), random))


def in_own_units(fitted: Distribution) -> Distribution:
    members = (fitted.variable, *fitted.parent_variables)
    child, *parents = (variable.on(OWN_UNITS) for variable in members)
    return fitted if (child, *parents) == members else ScaledNode(child, tuple(parents), fitted)


def scales_to_json(variables: tuple[Variable, ...]) -> dict[str, Any]:
    scales = {v.name: v.scale.to_json() for v in variables if v.scale != OWN_UNITS}
    return {"scales": scales} if scales else {}


def on_scales_of(entry: Any, variables: Mapping[str, Variable]) -> dict[str, Variable]:
    """The inverse of `scales_to_json`."""
    rule = "'scales' must map continuous variables to rising functions, as bnscore writes them."
    with malformed_means(rule):
        scales = entry.get("scales", {}).items()
        scaled = {name: variables[name].on(scale_from_json(scale)) for name, scale in scales}
    if any(v.kind is not Kind.MEASUREMENT or v.is_logged for v in scaled.values()):
        raise BnscoreError(rule)
    return {**variables, **scaled}


def node_from_json(
    node_type: type[Distribution], name: str, entry: Any, variables: Mapping[str, Variable]
) -> Distribution:
    return in_own_units(node_type.from_json(name, entry, on_scales_of(entry, variables)))


def in_user_units(fitted: Distribution) -> Distribution:
    if any(variable.is_logged for variable in (fitted.variable, *fitted.parent_variables)):
        return LoggedNode(fitted.variable, fitted.parent_variables, fitted)
    return fitted


def on_model_scale(node: Distribution) -> Distribution:
    return node.fitted if isinstance(node, LoggedNode) else node


def all_on_model_scale(nodes: Mapping[str, Distribution]) -> dict[str, Distribution]:
    return {name: on_model_scale(node) for name, node in nodes.items()}
