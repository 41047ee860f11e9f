"""A measurement with heaps: one regression for its part, and another for the value of the rest."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.scales import Scale
from bnscore.data.variable import UNOBSERVED, Cells, Heaps, Kind, Variable
from bnscore.evidence.predictive import Predictive
from bnscore.evidence.scaled_predictive import ScaledPredictive
from bnscore.glm.coefficient import Coefficient, Measure
from bnscore.nodes.criterion import Hyperparameters, Method
from bnscore.nodes.distribution import SHAPES_VERSION, Distribution
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.glm.generalised_family import GeneralisedFamily
from bnscore.nodes.glm.regression_node import RegressionNode
from bnscore.nodes.json_entries import malformed_means
from bnscore.nodes.row_context import RowContext
from bnscore.nodes.scaled_node import node_from_json

_JSON_RULE = "A variable in two parts needs its 'heaps', and regressions for 'part' and 'rest'."


def part_variable(variable: Variable) -> Variable:
    return Variable.label(variable.name, (variable.heaps or Heaps()).parts)


@dataclass(frozen=True, eq=False, repr=False)
class TwoPartFamily(FamilyFit):
    part: GeneralisedFamily
    rest: FamilyFit

    @property
    def n_parameters(self) -> int:
        return self.part.n_parameters + self.rest.n_parameters

    @property
    def n_cells(self) -> int:
        return 0

    @property
    def fault(self) -> str:
        return self.part.fault or self.rest.fault

    @cached_property
    def log_likelihood(self) -> float:
        return self.part.log_likelihood + self.rest.log_likelihood

    def log_fit(self, method: Method, prior: Hyperparameters) -> float:
        return self.part.log_fit(method, prior) + self.rest.log_fit(method, prior)

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        of_rest = self.rest.laplace_terms(prior)
        return {name: term + of_rest[name] for name, term in self.part.laplace_terms(prior).items()}

    def distribution(self, prior: Hyperparameters) -> TwoPartNode:
        part, rest = self.part.distribution(prior), self.rest.distribution(prior)
        return TwoPartNode(self.variable, self.parent_variables, part, rest)


@dataclass(frozen=True, eq=False)
class TwoPartNode(Distribution):
    """At a heap, its `log_density` is that of a probability."""

    part: Distribution
    rest: Distribution

    json_key = "two_parts"
    format_version = SHAPES_VERSION

    @property
    def _heaps(self) -> Heaps:
        return self.variable.heaps or Heaps()

    @property
    def scale(self) -> Scale:
        return self.rest.scale

    def _shares(self, n: int, given: Cells) -> np.ndarray:
        """[row, part]"""
        parts = range(len(self._heaps.parts))
        return np.exp([self.part.log_density(np.full(n, part), given) for part in parts]).T

    def log_density(self, values: np.ndarray, given: Cells) -> np.ndarray:
        of_rest = np.where(self._heaps.is_in_rest(values), self.rest.log_density(values, given), 0)
        return np.asarray(self.part.log_density(self._heaps.part_of(values), given) + of_rest)

    def log_typicality(self, values: np.ndarray, given: Cells) -> np.ndarray:
        """The rest's median counts for that whole part, so that no unit sways the choice."""
        rest = self.predictive(len(values), given)
        means, stds = rest.means[:, self._heaps.rest], rest.scales[:, self._heaps.rest]
        scores = np.where(
            self._heaps.is_in_rest(values), self.scale.scores_of(values, means, stds), 0
        )
        return np.asarray(self.part.log_density(self._heaps.part_of(values), given) - scores**2 / 2)

    def cumulative(self, values: np.ndarray, given: Cells) -> np.ndarray:
        reached = (self._heaps.values <= values[:, None]).astype(float)
        reached[:, self._heaps.rest] = self.rest.cumulative(values, given)
        return np.asarray((self._shares(len(values), given) * reached).sum(axis=1))

    def draw(self, n: int, given: Cells, random: np.random.Generator) -> np.ndarray:
        values = self._heaps.values[self.part.draw(n, given, random)]
        return np.where(np.isnan(values), self.rest.draw(n, given, random), values)

    def predictive(self, n: int, given: Cells) -> Predictive:
        rest = self.rest.predictive(n, given)
        assert rest is not None, "the rest is normal"
        is_rest = np.isnan(self._heaps.values)
        means = np.where(is_rest, rest.means, self._heaps.values)
        runs = ((self.scale, 0),)
        return ScaledPredictive(self._shares(n, given), means, is_rest * rest.scales, runs=runs)

    def expectation(self, n: int, given: Cells) -> np.ndarray:
        return self.predictive(n, given).mean

    def in_context(self, context: RowContext) -> Self:
        name, values = self.variable.name, context.cells[self.variable.name]
        parts = np.where(np.isnan(values), UNOBSERVED, self._heaps.part_of(values))
        of_rest = np.where(self._heaps.is_in_rest(values), values, np.nan)
        part = self.part.in_context(context.updated({name: parts}))
        rest = self.rest.in_context(context.updated({name: of_rest}))
        parents = max(part.parent_variables, rest.parent_variables, key=len)
        return replace(self, parent_variables=parents, part=part, rest=rest)

    @property
    def subject_share(self) -> float:
        return self.rest.subject_share

    def redrawn(self, random: np.random.Generator, share: float = 1.0) -> Self:
        part, rest = self.part.redrawn(random, share), self.rest.redrawn(random, share)
        return replace(self, part=part, rest=rest)

    def coefficients(self, share: float = 1.0) -> list[Coefficient]:
        outcome = f"if {self._heaps.parts[self._heaps.rest]}"
        return [
            *(c._replace(measure=Measure.ODDS_RATIO) for c in self.part.coefficients(share)),
            *(c._replace(outcome=outcome) for c in self.rest.coefficients(share)),
        ]

    def parameter_table(self) -> pd.DataFrame:
        """A term that only one of the regressions has is 0 in the other."""
        rest = self.rest.parameter_table()
        mean = f"mean of {rest.columns.name}, if {self._heaps.parts[self._heaps.rest]}"
        table = pd.concat([self.part.parameter_table(), rest.rename(index={"mean": mean})])
        return table.fillna(0).rename_axis(columns=self.variable.name)

    def to_json(self) -> dict[str, Any]:
        heaps = [value if math.isfinite(value) else None for value in self._heaps]
        return {"heaps": heaps, "part": self.part.to_json(), "rest": self.rest.to_json()}

    @classmethod
    def variable_from_json(cls, name: str, entry: Any) -> Variable:
        with malformed_means(_JSON_RULE):
            pairs = zip(entry["heaps"], Heaps(), strict=True)
            heaps = Heaps(*(none if value is None else float(value) for value, none in pairs))
        if heaps == Heaps() or not heaps.least < heaps.greatest:
            raise BnscoreError(_JSON_RULE)
        return Variable(name, Kind.MEASUREMENT, heaps=heaps)

    @classmethod
    def from_json(cls, name: str, entry: Any, variables: Mapping[str, Variable]) -> Self:
        with malformed_means(_JSON_RULE):
            as_parts = {**variables, name: part_variable(variables[name])}
            part = RegressionNode.from_json(name, entry["part"], as_parts)
            rest = node_from_json(RegressionNode, name, entry["rest"], variables)
        if part.parents != rest.parents or rest.scale.walls != variables[name].heaps:
            raise BnscoreError(_JSON_RULE)
        return cls(variables[name], rest.parent_variables, part, rest)
