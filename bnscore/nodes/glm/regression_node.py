"""`RegressionNode`: the fitted distribution of a regression node, of any kind."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy

from bnscore.core.errors import BnscoreError
from bnscore.core.special import HALF_LOG_2PI
from bnscore.data.variable import Cells, Kind, Variable
from bnscore.glm.bases import Contrasts, Spline, Term
from bnscore.glm.coefficient import Coefficient
from bnscore.glm.likelihoods.likelihood import Likelihood
from bnscore.glm.likelihoods.negative_binomial import NegativeBinomial
from bnscore.glm.likelihoods.ordinal import Ordinal
from bnscore.glm.likelihoods.softmax import Softmax
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.glm.coefficient_table import coefficient_table
from bnscore.nodes.glm.design import as_input
from bnscore.nodes.glm.term_coefficients import term_coefficients
from bnscore.nodes.json_entries import amounts_in, malformed_means, names_in
from bnscore.nodes.table.probability_table import ProbabilityTable

_JSON_RULE = (
    "Each regression needs its 'kind', any 'states', a term for each parent in 'terms', and a "
    "finite 'mode', 'covariance' and 'unit' of the sizes that those imply."
)


@functools.lru_cache(maxsize=1024)
def likelihood_of(variable: Variable) -> Likelihood:
    """That of any kind but a measurement, whose regression has a closed form."""
    if variable.kind is Kind.COUNT:
        return NegativeBinomial()
    r = len(variable.states)
    return Ordinal(r) if variable.kind is Kind.ORDERED and r > 1 else Softmax(r)


@dataclass(frozen=True, eq=False)
class RegressionNode(Distribution):
    """Each parent's term adds to a linear predictor.

    Attributes:
        theta: the posterior's mode, laid out as in `likelihoods`. A measurement has its intercept,
            the log of its standard deviation, and then the weights.
        covariance: that of the posterior, with a measurement's intercept and weights in `unit`s.
        prior_precisions: if known, the prior's part of the diagonal of that matrix's inverse.
    """

    terms: tuple[Term, ...]
    theta: np.ndarray
    covariance: np.ndarray
    unit: float = 1.0
    prior_precisions: np.ndarray | None = None

    json_key = "regressions"
    format_version = 3

    def _columns(self, given: Cells, n: int) -> np.ndarray:
        blocks = [np.empty((0, n))]
        for parent, term in zip(self.parent_variables, self.terms, strict=True):
            cells = given[parent.name]
            if np.shape(cells) != (n,):
                cells = np.broadcast_to(cells, n)
            blocks.append(term.columns(as_input(parent, cells)))
        return np.vstack(blocks)

    def _residuals(self, values: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.asarray((values - self.theta[0] - self.theta[2:] @ x) / np.exp(self.theta[1]))

    def normal_given(self, given: Cells, n: int) -> tuple[np.ndarray, float]:
        """The means and the standard deviation of a measurement, in `n` rows."""
        means = self.theta[0] + self.theta[2:] @ self._columns(given, n)
        return means, float(np.exp(self.theta[1]))

    def expectation(self, n: int, given: Cells) -> np.ndarray:
        if self.variable.kind is Kind.MEASUREMENT:
            return self.variable.mean_of_normal(*self.normal_given(given, n))
        return np.asarray(np.exp(self.theta[0] + self.theta[2:] @ self._columns(given, n)))

    def log_density(self, values: np.ndarray, given: Cells) -> np.ndarray:
        x = self._columns(given, len(values))
        if self.variable.kind is Kind.MEASUREMENT:
            return np.asarray(-(self._residuals(values, x) ** 2) / 2 - self.theta[1] - HALF_LOG_2PI)
        return likelihood_of(self.variable).log_densities(self.theta, x, values)

    def cumulative(self, values: np.ndarray, given: Cells) -> np.ndarray:
        if self.variable.is_discrete:
            return super().cumulative(values, given)
        x = self._columns(given, len(values))
        if self.variable.kind is Kind.COUNT:
            return NegativeBinomial().cumulative(self.theta, x, values)
        return np.asarray(scipy.special.ndtr(self._residuals(values, x)))

    def draw(self, n: int, given: Cells, random: np.random.Generator) -> np.ndarray:
        if self.variable.kind is Kind.MEASUREMENT:
            return np.asarray(random.normal(*self.normal_given(given, n)))
        return likelihood_of(self.variable).draw(self.theta, self._columns(given, n), random)

    def as_table(self) -> ProbabilityTable | None:
        return self._table

    @cached_property
    def _table(self) -> ProbabilityTable | None:
        return ProbabilityTable.of(self)

    def redrawn(self, random: np.random.Generator, share: float = 1.0) -> Self:
        """From Laplace's approximation: a normal about the mode."""
        noise = random.standard_normal(len(self.theta))
        return replace(self, theta=self.theta + self.posterior_root(share) @ noise)

    @cached_property
    def _roots(self) -> dict[float, np.ndarray]:
        return {}

    def posterior_root(self, share: float = 1.0) -> np.ndarray:
        """R, such that θ has the covariance R Rᵀ, as from `share` times the rows."""
        if share not in self._roots:
            try:
                precision = share * np.linalg.inv(self.covariance)
                if self.prior_precisions is not None:
                    precision += (1 - share) * np.diag(self.prior_precisions)
                root = np.linalg.inv(np.linalg.cholesky(precision)).T
            except np.linalg.LinAlgError:
                raise self._no_posterior() from None
            if self.variable.kind is Kind.MEASUREMENT:
                root[np.arange(len(root)) != 1] *= self.unit  # the noise's logarithm has no unit
            self._roots[share] = root
        return self._roots[share]

    def coefficients(self, share: float = 1.0) -> list[Coefficient]:
        try:
            root = self.posterior_root(share)
        except BnscoreError:
            raise self._no_intervals() from None
        family = (self.variable, self.parent_variables, self.terms)
        return list(term_coefficients(*family, self.theta, root, self.unit))

    def parameter_table(self) -> pd.DataFrame:
        return coefficient_table(self.variable, self.parent_variables, self.terms, self.theta)

    def to_json(self) -> dict[str, Any]:
        entry = {
            "kind": self.variable.kind.value,
            "states": self.variable.states,
            "terms": dict(zip(self.parents, map(_term_to_json, self.terms), strict=True)),
            "mode": self.theta.tolist(),
            "covariance": self.covariance.tolist(),
            "unit": self.unit,
        }
        if self.prior_precisions is not None:
            entry["prior_precisions"] = self.prior_precisions.tolist()
        return entry

    @classmethod
    def variable_from_json(cls, name: str, entry: Any) -> Variable:
        with malformed_means(_JSON_RULE):
            variable = Variable(name, Kind(entry["kind"]), names_in(entry["states"], "'states'"))
        is_distinct = len(set(variable.states) - {""}) == len(variable.states)
        if variable.is_discrete != bool(variable.states) or not is_distinct:
            raise BnscoreError(_JSON_RULE)
        return variable

    @classmethod
    def from_json(cls, name: str, entry: Any, variables: Mapping[str, Variable]) -> Self:
        with malformed_means(_JSON_RULE):
            parents = tuple(variables[parent] for parent in entry["terms"])
            theta = np.array(entry["mode"], float)
            node = cls(
                variables[name],
                parents,
                terms=tuple(_term_from_json(v, entry["terms"][v.name]) for v in parents),
                theta=theta,
                covariance=np.array(entry["covariance"], float).reshape(len(theta), len(theta)),
                unit=float(entry["unit"]),
            )
            node._check_by_use()
        precisions = amounts_in(entry, "prior_precisions", name, theta.shape)
        return replace(node, prior_precisions=precisions)

    def _check_by_use(self) -> None:
        """Numbers of the wrong sizes raise as they are used; those out of range give no density."""
        given = {
            parent.name: np.array([getattr(term, "centre", 0)]).astype(parent.empty_cells(0).dtype)
            for parent, term in zip(self.parent_variables, self.terms, strict=True)
        }
        with np.errstate(all="ignore"):
            drawn = self.draw(1, given, np.random.default_rng(0))
            numbers = [self.theta, self.covariance, self.log_density(drawn, given)]
        if self.theta.ndim != 1 or not all(np.isfinite(array).all() for array in numbers):
            raise ValueError


def _term_to_json(term: Term) -> dict[str, Any]:
    return {key: np.asarray(value).tolist() for key, value in vars(term).items()}


def _term_from_json(parent: Variable, entry: Any) -> Term:
    if parent.kind is Kind.LABEL:
        return Contrasts(np.array(entry["shares"], float).reshape(len(parent.states)))
    knots = np.array(entry["knots"], float)
    return Spline(
        centre=float(entry["centre"]),
        scale=float(entry["scale"]),
        outer_knots=np.array(entry["outer_knots"], float).reshape(2),
        knots=knots,
        levels=np.array(entry["levels"], int).reshape(len(knots) + 1),
        mixing=np.array(entry["mixing"], float).reshape(len(knots) + 1, len(knots) + 2),
    )
