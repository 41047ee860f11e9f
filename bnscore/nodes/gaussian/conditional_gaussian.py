"""`ConditionalGaussian`: the fitted distribution of a measurement."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy

from bnscore.core.errors import BnscoreError
from bnscore.core.special import HALF_LOG_2PI
from bnscore.data.joint_states import row_numbers
from bnscore.data.variable import Cells, Kind, Variable
from bnscore.evidence.predictive import Predictive
from bnscore.glm.coefficient import Coefficient
from bnscore.nodes.distribution import Distribution, UnseenStates, table_by_states
from bnscore.nodes.gaussian.line_coefficients import LineCoefficients
from bnscore.nodes.gaussian.line_posterior import LinePosterior
from bnscore.nodes.json_entries import amounts_in, malformed_means, names_in

LARGEST = 1e305  # this leaves room for sums and intervals
MAX_STDS_FROM_ZERO = 1e150  # the square of a standardised residual must be finite
_JSON_RULE = (
    "Each continuous variable needs discrete 'factors' and continuous 'inputs'; and for each state "
    "of the factors, finite 'intercepts', 'slopes' and 'stds', the last above 0."
)


@dataclass(frozen=True, eq=False)
class ConditionalGaussian(Distribution):
    """A line through the `inputs`, with normal noise, for each joint state of the `factors`.

    The parents are the factors, which are discrete, and then the inputs, which are continuous.
    """

    intercepts: np.ndarray  # [state]; the last factor varies fastest
    slopes: np.ndarray  # [state, input]
    stds: np.ndarray  # [state]; 0 only for a variable that is set by hand
    counts: np.ndarray | None = None  # [state], if known: the rows that each line was fitted to
    posterior: LinePosterior | None = None

    json_key = "continuous"
    format_version = 2

    @cached_property
    def factor_variables(self) -> tuple[Variable, ...]:
        return tuple(parent for parent in self.parent_variables if parent.is_discrete)

    @cached_property
    def factors(self) -> tuple[str, ...]:
        return tuple(factor.name for factor in self.factor_variables)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(parent.name for parent in self.parent_variables if not parent.is_discrete)

    @cached_property
    def unseen(self) -> UnseenStates | None:
        return None if self.counts is None else UnseenStates.of(self.factor_variables, self.counts)

    def states_of(self, given: Cells) -> np.ndarray:
        """The factors' joint state in each row."""
        sizes = [len(factor.states) for factor in self.factor_variables]
        return row_numbers([given[name] for name in self.factors], sizes, 1)

    def mean(self, given: Cells) -> np.ndarray:
        states = self.states_of(given)
        mean = self.intercepts[states]
        for place, name in enumerate(self.inputs):
            mean = mean + self.slopes[states, place] * given[name]
        return np.asarray(mean)

    def expectation(self, n: int, given: Cells) -> np.ndarray:
        means = np.broadcast_to(self.mean(given), n)
        return self.variable.mean_of_normal(means, self.stds[self.states_of(given)])

    def predictive(self, n: int, given: Cells) -> Predictive:
        means = np.broadcast_to(self.mean(given), n)
        return Predictive.normal(means, self.stds[self.states_of(given)])

    def log_density(self, values: np.ndarray, given: Cells) -> np.ndarray:
        if not self.stds.any():  # a value that was set by hand has probability 1
            return np.zeros(np.shape(values))
        stds = self.stds[self.states_of(given)]
        residuals = (values - self.mean(given)) / stds
        return np.asarray(-(residuals**2) / 2 - np.log(stds) - HALF_LOG_2PI)

    def cumulative(self, values: np.ndarray, given: Cells) -> np.ndarray:
        residuals = (values - self.mean(given)) / self.stds[self.states_of(given)]
        return np.asarray(scipy.special.ndtr(residuals))

    def draw(self, n: int, given: Cells, random: np.random.Generator) -> np.ndarray:
        return random.normal(self.mean(given), self.stds[self.states_of(given)], n)

    def redrawn(self, random: np.random.Generator, share: float = 1.0) -> Self:
        if self.posterior is None:
            raise self._no_posterior()
        to_intercepts, to_slopes, stds = self.posterior.draw(random, share)
        intercepts = self.intercepts + to_intercepts
        return replace(self, intercepts=intercepts, slopes=self.slopes + to_slopes, stds=stds)

    def coefficients(self, share: float = 1.0) -> list[Coefficient]:
        if self.counts is None or self.posterior is None:
            raise self._no_intervals()
        lines = LineCoefficients(
            factors=self.factor_variables,
            inputs=self.parent_variables[len(self.factors) :],
            intercepts=self.intercepts,
            slopes=self.slopes,
            rows=share * self.counts,
            posterior=self.posterior,
            spread=self.posterior.spread(share),
        )
        return list(lines)

    @property
    def row_counts(self) -> np.ndarray | None:
        return None if self.posterior is None else self.counts

    def parameter_table(self) -> pd.DataFrame:
        inputs = (v.modelled_name for v in self.parent_variables if not v.is_discrete)
        columns = ["(intercept)", *inputs, "(std)"]
        numbers = np.column_stack([self.intercepts, self.slopes, self.stds])
        return table_by_states(self.variable, self.factor_variables, columns, numbers)

    def to_json(self) -> dict[str, Any]:
        entry: dict[str, Any] = {
            "factors": self.factors,
            "inputs": self.inputs,
            "intercepts": self.intercepts.tolist(),
            "slopes": self.slopes.tolist(),
            "stds": self.stds.tolist(),
        }
        if self.counts is not None:
            entry["counts"] = self.counts.tolist()
        if self.posterior is not None:
            entry["posterior"] = self.posterior.to_json()
        return entry

    @classmethod
    def variable_from_json(cls, name: str, entry: Any) -> Variable:
        return Variable(name, Kind.MEASUREMENT)

    @classmethod
    def from_json(cls, name: str, entry: Any, variables: Mapping[str, Variable]) -> Self:
        with malformed_means(_JSON_RULE):
            factors = names_in(entry["factors"], "'factors'")
            inputs = names_in(entry["inputs"], "'inputs'")
            node = cls(
                variables[name],
                tuple(variables[parent] for parent in factors + inputs),
                intercepts=np.array(entry["intercepts"], float),
                slopes=np.array(entry["slopes"], float),
                stds=np.array(entry["stds"], float),
            )
        if node.factors != factors or not node._is_sound():
            raise BnscoreError(_JSON_RULE)
        if node._would_overflow():
            raise BnscoreError(
                f"The numbers of {name!r} are too extreme to compute with. None may pass "
                f"{LARGEST:g}, nor an intercept be {MAX_STDS_FROM_ZERO:g} times its 'stds'."
            )
        counts = amounts_in(entry, "counts", name, node.stds.shape)
        if counts is None or "posterior" not in entry:
            return replace(node, counts=counts)
        with malformed_means(f"The 'posterior' of {name!r} does not fit its lines. Remove it."):
            posterior = LinePosterior.from_json(entry["posterior"], counts, len(inputs))
        return replace(node, counts=counts, posterior=posterior)

    def _would_overflow(self) -> bool:
        numbers = np.concatenate([self.intercepts, self.slopes.ravel(), self.stds])
        is_too_far = np.abs(self.intercepts) / MAX_STDS_FROM_ZERO > self.stds
        return bool(np.abs(numbers).max() > LARGEST or is_too_far.any())

    def _is_sound(self) -> bool:
        q = math.prod(len(factor.states) for factor in self.factor_variables)
        numbers = (self.intercepts, self.slopes, self.stds)
        return (
            len(set(self.parents)) == len(self.parents)
            and [array.shape for array in numbers] == [(q,), (q, len(self.inputs)), (q,)]
            and all(np.isfinite(array).all() for array in numbers)
            and bool((self.stds > 0).all())
        )
