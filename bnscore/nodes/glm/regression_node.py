"""`RegressionNode`: the fitted distribution of a regression node, of any kind."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.scales import OWN_UNITS
from bnscore.data.variable import Cells, Kind, Variable
from bnscore.evidence.predictive import Predictive
from bnscore.glm.coefficient import Coefficient
from bnscore.glm.likelihoods.likelihood import Likelihood
from bnscore.glm.likelihoods.registry import likelihood_named, usual_likelihood
from bnscore.glm.terms.curve import line_type
from bnscore.glm.terms.registry import term_named
from bnscore.glm.terms.term import Term
from bnscore.nodes.distribution import SHAPES_VERSION, Distribution
from bnscore.nodes.json_entries import amounts_in, malformed_means, names_in
from bnscore.nodes.scaled_node import on_scales_of, scales_to_json
from bnscore.nodes.table.probability_table import ProbabilityTable

_JSON_RULE = (
    "Each regression needs its 'kind', any 'states', a term for each parent in 'terms', and a "
    "finite 'mode', 'covariance' and 'unit' of the sizes that those imply."
)


@dataclass(frozen=True, eq=False)
class RegressionNode(Distribution):
    """Each term adds to a linear predictor: first each parent's own, and then any of pairs.

    Attributes:
        theta: the posterior's mode, laid out as the likelihood has it.
        covariance: that of the posterior, in the likelihood's `units`.
        prior_precisions: if known, the prior's part of the diagonal of that matrix's inverse.
    """

    likelihood: Likelihood
    terms: tuple[Term, ...]
    theta: np.ndarray
    covariance: np.ndarray
    prior_precisions: np.ndarray | None = None

    json_key = "regressions"
    format_version = 3

    def _columns(self, given: Cells, n: int) -> np.ndarray:
        cells = {
            name: given[name] if np.shape(given[name]) == (n,) else np.broadcast_to(given[name], n)
            for name in self.parents
        }
        return np.vstack([np.empty((0, n)), *(term.columns(cells) for term in self.terms)])

    def predictive(self, n: int, given: Cells) -> Predictive | None:
        return self.likelihood.predictive(self.theta, self._columns(given, n))

    def expectation(self, n: int, given: Cells) -> np.ndarray:
        if self.variable.modelled_scale != OWN_UNITS and (normal := self.predictive(n, given)):
            return self.variable.mean_of_normal(normal.means[:, 0], normal.scales[:, 0])
        return self.likelihood.mean(self.theta, self._columns(given, n))

    def log_density(self, values: np.ndarray, given: Cells) -> np.ndarray:
        return self.likelihood.log_densities(self.theta, self._columns(given, len(values)), values)

    def cumulative(self, values: np.ndarray, given: Cells) -> np.ndarray:
        return self.likelihood.cumulative(self.theta, self._columns(given, len(values)), values)

    def draw(self, n: int, given: Cells, random: np.random.Generator) -> np.ndarray:
        return self.likelihood.draw(self.theta, self._columns(given, n), random)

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
            self._roots[share] = root * self.likelihood.units(len(root))[:, None]
        return self._roots[share]

    def _terms_and_columns(self) -> Iterator[tuple[Term, slice]]:
        end = 0
        for term in self.terms:
            yield term, slice(end, end := end + len(term.levels))

    def coefficients(self, share: float = 1.0) -> list[Coefficient]:
        """Each is linear in the weights, so its error is too."""
        try:
            root = self.posterior_root(share)
        except BnscoreError:
            raise self._no_intervals() from None
        likelihood = self.likelihood
        outcomes = likelihood.outcomes(self.variable).items()
        found = []
        for term, columns in self._terms_and_columns():
            first, end = (
                likelihood.n_others + likelihood.width * k for k in (columns.start, columns.stop)
            )
            for (outcome, mixing), change in itertools.product(outcomes, term.changes()):
                contrast = np.kron(change.columns, mixing)
                coefficient = Coefficient(
                    term.variables[0].name,
                    change.words,
                    estimate=float(contrast @ self.theta[first:end]),
                    error=math.hypot(*contrast @ root[first:end]),
                    to_standard=change.to_standard / likelihood.child_std(self.theta),
                    degrees=likelihood.degrees(root),
                    per=change.per,
                    outcome=outcome,
                    note=change.note,
                )
                found.append(coefficient)
        return found

    def parameter_table(self) -> pd.DataFrame:
        """One row for each linear predictor, in the parents' own units, against first states."""
        names, weights, others = self.likelihood.predictors(self.variable, self.theta)
        columns: dict[str, np.ndarray] = {}
        constants = weights[:, :1].sum(axis=1)
        for term, places in self._terms_and_columns() if names else ():
            readable = term.readable(weights[:, 1:][:, places])
            constants = constants + readable.constant
            columns |= readable.weights
        intercepts = self.likelihood.intercepts(self.variable, self.theta, constants)
        table = pd.DataFrame(intercepts | columns | others, pd.Index(names, name="predictor"))
        return table.rename_axis(columns=self.variable.modelled_name)

    @property
    def section(self) -> tuple[str, int]:
        is_usual = type(self.likelihood) is usual_likelihood(self.variable)
        is_plain = is_usual and all(map(_is_plain, self.terms))
        return self.json_key, self.format_version if is_plain else SHAPES_VERSION

    def to_json(self) -> dict[str, Any]:
        of_parents, of_pairs = self.terms[: len(self.parents)], self.terms[len(self.parents) :]
        entry = {
            "kind": self.variable.kind.value,
            "states": self.variable.states,
            "likelihood": self.likelihood.name,
            "terms": dict(zip(self.parents, map(_term_to_json, of_parents), strict=True)),
            "mode": self.theta.tolist(),
            "covariance": self.covariance.tolist(),
            "unit": 1.0,
            **self.likelihood.to_json(),
        }
        if of_pairs:
            entry["pair_terms"] = [
                {"parents": [v.name for v in term.variables], **_term_to_json(term)}
                for term in of_pairs
            ]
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
        variable = variables[name]
        with malformed_means(_JSON_RULE):
            parents = {parent: variables[parent] for parent in entry["terms"]}
            listed = [{"parents": [parent], **term} for parent, term in entry["terms"].items()]
            named = entry.get("likelihood") or usual_likelihood(variable).name
            theta = np.array(entry["mode"], float)
            node = cls(
                variable,
                tuple(parents.values()),
                likelihood_named(named).from_json(variable, entry),
                tuple(_term_from_json(t, parents) for t in [*listed, *entry.get("pair_terms", [])]),
                theta,
                np.array(entry["covariance"], float).reshape(len(theta), len(theta)),
            )
            node._check_by_use()
        precisions = amounts_in(entry, "prior_precisions", name, theta.shape)
        return replace(node, prior_precisions=precisions)

    def _check_by_use(self) -> None:
        """Numbers of the wrong sizes raise as they are used; those out of range give no density."""
        given = {
            term.variables[0].name: term.usual_cell for term in self.terms[: len(self.parents)]
        }
        with np.errstate(all="ignore"):
            drawn = self.draw(1, given, np.random.default_rng(0))
            numbers = [self.theta, self.covariance, self.log_density(drawn, given)]
            numbers.append(self.likelihood.units(1))
        is_finite = all(np.isfinite(array).all() for array in numbers)
        serves = self.variable.kind in self.likelihood.kinds or len(self.variable.states) == 1
        if self.theta.ndim != 1 or not is_finite or not serves:
            raise ValueError


def _is_plain(term: Term) -> bool:
    """Whether version 3 of our JSON has it."""
    variable = term.variables[0]
    return type(term) is line_type(variable) and variable.scale == OWN_UNITS and not variable.heaps


def _term_to_json(term: Term) -> dict[str, Any]:
    return {"term": term.name, **term.to_json(), **scales_to_json(term.variables)}


def _term_from_json(entry: Any, parents: Mapping[str, Variable]) -> Term:
    variables = tuple(map(on_scales_of(entry, parents).__getitem__, entry["parents"]))
    term_type = term_named(entry["term"]) if "term" in entry else line_type(variables[0])
    return term_type.from_json(variables, entry)
