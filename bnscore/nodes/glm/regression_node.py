"""`RegressionNode`: the fitted distribution of a regression node, of any kind."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bnscore.core.context import CONTEXT, ROW, SUBJECT
from bnscore.core.errors import BnscoreError
from bnscore.core.scales import OWN_UNITS
from bnscore.data.follow_up import FollowUp
from bnscore.data.variable import Cells, Kind, Variable, context_variable
from bnscore.evidence.predictive import Predictive
from bnscore.glm.coefficient import Coefficient
from bnscore.glm.likelihoods.likelihood import Likelihood
from bnscore.glm.likelihoods.normal import Normal
from bnscore.glm.likelihoods.registry import likelihood_named, usual_likelihood
from bnscore.glm.terms.curve import line_type
from bnscore.glm.terms.registry import term_named
from bnscore.glm.terms.subject_mean import SubjectMean
from bnscore.glm.terms.term import Term
from bnscore.nodes.distribution import SHAPES_VERSION, Distribution
from bnscore.nodes.glm.offsets import Offsets, subject_offsets
from bnscore.nodes.json_entries import amounts_in, malformed_means, names_in
from bnscore.nodes.row_context import ROW_VARIABLE, RowContext
from bnscore.nodes.scaled_node import on_scales_of, scales_to_json
from bnscore.nodes.table.probability_table import ProbabilityTable

# Its share of a mixture, its likelihood, and the θ and the columns that that takes.
Component = tuple[float, Likelihood, np.ndarray, np.ndarray]

_JSON_RULE = (
    "Each regression needs its 'kind', any 'states', a term for each parent in 'terms', and a "
    "finite 'mode', 'covariance' and 'unit' of the sizes that those imply."
)


@dataclass(frozen=True, eq=False)
class RegressionNode(Distribution):
    """Each term adds to a linear predictor: first each parent's own, and then any further ones.

    Attributes:
        theta: the posterior's mode, laid out as the likelihood has it.
        covariance: that of the posterior, in the likelihood's `units`.
        prior_precisions: if known, the prior's part of the diagonal of that matrix's inverse.
        subject_std: that of the subjects' intercepts.
        context_std: that of what the terms of the context add, such as a season.
        offsets: both, for some rows. Without them, a row is of a new subject at any time.
        ranges: as in `RowContext`.
    """

    likelihood: Likelihood
    terms: tuple[Term, ...]
    theta: np.ndarray
    covariance: np.ndarray
    prior_precisions: np.ndarray | None = None
    subject_std: float = 0.0
    context_std: float = 0.0
    offsets: Offsets | None = None
    ranges: Cells = field(default_factory=dict)

    json_key = "regressions"
    format_version = 3

    def _columns(self, given: Cells, n: int) -> np.ndarray:
        cells = {
            name: given[name] if np.shape(given[name]) == (n,) else np.broadcast_to(given[name], n)
            for name in self.parents
        }
        blocks = (
            np.zeros((len(term.levels), n))
            if term.needs_context
            else term.held_columns(cells, self.ranges)
            for term in self.terms
        )
        return np.vstack([np.empty((0, n)), *blocks])

    def _offsets_in(self, given: Cells, n: int) -> Offsets | None:
        if self.offsets is not None:
            rows = np.broadcast_to(given[ROW], n).astype(int)
            return Offsets(self.offsets.means[:, rows], self.offsets.stds[rows])
        if std := math.hypot(self.subject_std, self.context_std):
            return Offsets(np.zeros((self.likelihood.width, n)), np.full(n, std))
        return None

    @cached_property
    def _with_offsets(self) -> np.ndarray:
        """θ, if the offsets are the last columns."""
        return np.append(self.theta, np.eye(self.likelihood.width))

    def _mixture(self, given: Cells, n: int) -> Iterator[Component]:
        x, offsets = self._columns(given, n), self._offsets_in(given, n)
        if offsets is None:
            yield 1.0, self.likelihood, self.theta, x
            return
        is_sharp = not offsets.stds.any()
        blurred = [(1.0, self.likelihood, 0)] if is_sharp else self.likelihood.blurred(offsets.stds)
        for share, likelihood, shifts in blurred:
            yield share, likelihood, self._with_offsets, np.vstack([x, offsets.means + shifts])

    def predictive(self, n: int, given: Cells) -> Predictive | None:
        share, likelihood, theta, x = next(self._mixture(given, n))
        return likelihood.predictive(theta, x) if share == 1 else None

    def expectation(self, n: int, given: Cells) -> np.ndarray:
        if self.variable.modelled_scale != OWN_UNITS and (normal := self.predictive(n, given)):
            return self.variable.mean_of_normal(normal.means[:, 0], normal.scales[:, 0])
        parts = self._mixture(given, n)
        return np.asarray(sum(share * of.mean(theta, x) for share, of, theta, x in parts))

    def log_density(self, values: np.ndarray, given: Cells) -> np.ndarray:
        parts = self._mixture(given, len(values))
        logs = (
            math.log(share) + of.log_densities(theta, x, values) for share, of, theta, x in parts
        )
        return np.asarray(functools.reduce(np.logaddexp, logs))

    def cumulative(self, values: np.ndarray, given: Cells) -> np.ndarray:
        parts = self._mixture(given, len(values))
        return np.asarray(
            sum(share * of.cumulative(theta, x, values) for share, of, theta, x in parts)
        )

    def draw(self, n: int, given: Cells, random: np.random.Generator) -> np.ndarray:
        x, offsets = self._columns(given, n), self._offsets_in(given, n)
        if offsets is None:
            return self.likelihood.draw(self.theta, x, random)
        added = random.normal(offsets.means, offsets.stds)
        return self.likelihood.draw(self._with_offsets, np.vstack([x, added]), random)

    def in_context(self, context: RowContext) -> Self:
        cells, n, width = context.cells, context.n_rows, self.likelihood.width
        means, stds, is_known = np.zeros((width, n)), np.full(n, self.subject_std), []
        weights = self.theta[self.likelihood.n_others :].reshape(-1, width or 1)
        for term, columns in self.terms_and_columns():
            if term.needs_context:
                is_known.append(all(variable.name in cells for variable in term.variables))
                means += weights[columns].T @ _of_context(term, context) if is_known[-1] else 0
        if self.subject_std and SUBJECT in cells and (context.learns or context.random):
            members = (self.variable, *self.parent_variables)
            is_shown = np.all([v.is_observed(cells[v.name]) for v in members], axis=0)
            shown = np.flatnonzero(is_shown & context.learns)
            x = self._columns({name: cells[name][shown] for name in self.parents}, len(shown))
            y, fixed = cells[self.variable.name][shown], means[:, shown]

            def in_predictor(added: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
                whole = np.vstack([x, fixed + added])
                return self.likelihood.in_predictor(self._with_offsets, whole, y)

            of_subjects, stds = subject_offsets(
                context, shown, in_predictor, width, self.subject_std
            )
            means = means + of_subjects
        elif not any(is_known):
            return replace(self, ranges=context.ranges) if context.ranges else self
        stds = np.hypot(stds, 0 if all(is_known) else self.context_std)
        if context.is_rough and not isinstance(self.likelihood, Normal):
            stds = np.zeros(n)
        parents = (*self.parent_variables, ROW_VARIABLE)
        offsets = Offsets(means, stds)
        return replace(self, parent_variables=parents, offsets=offsets, ranges=context.ranges)

    @property
    def subject_share(self) -> float:
        noise = self.likelihood.noise_std(self.theta)
        return (self.subject_std / math.hypot(self.subject_std, noise)) ** 2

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

    def terms_and_columns(self) -> Iterator[tuple[Term, slice]]:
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
        for term, columns in self.terms_and_columns():
            if term.variables[0].name in CONTEXT:  # it is no edge's
                continue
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
        for term, places in self.terms_and_columns() if names else ():
            readable = term.readable(weights[:, 1:][:, places])
            constants = constants + readable.constant
            columns |= readable.weights
        intercepts = self.likelihood.intercepts(self.variable, self.theta, constants)
        others |= {"(std of subjects)": self.subject_std} if self.subject_std else {}
        table = pd.DataFrame(intercepts | columns | others, pd.Index(names, name="predictor"))
        return table.rename_axis(columns=self.variable.modelled_name)

    @property
    def section(self) -> tuple[str, int]:
        is_usual = type(self.likelihood) is usual_likelihood(self.variable)
        is_plain = is_usual and not self.subject_std and all(map(_is_plain, self.terms))
        is_plain &= self.variable.follow_up is None
        return self.json_key, self.format_version if is_plain else SHAPES_VERSION

    def to_json(self) -> dict[str, Any]:
        of_parents, further = self.terms[: len(self.parents)], self.terms[len(self.parents) :]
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
        if self.variable.follow_up:
            entry["follow_up"] = self.variable.follow_up._asdict()
        if further:
            entry["further_terms"] = [
                {"parents": [v.name for v in term.variables], **_term_to_json(term)}
                for term in further
            ]
        stds = {"subject_std": self.subject_std, "context_std": self.context_std}
        entry |= {key: std for key, std in stds.items() if std}
        if self.prior_precisions is not None:
            entry["prior_precisions"] = self.prior_precisions.tolist()
        return entry

    @classmethod
    def variable_from_json(cls, name: str, entry: Any) -> Variable:
        with malformed_means(_JSON_RULE):
            variable = Variable(name, Kind(entry["kind"]), names_in(entry["states"], "'states'"))
            if variable.kind is Kind.EVENT_TIME:
                variable = replace(variable, follow_up=_follow_up_from_json(entry["follow_up"]))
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
                tuple(
                    _term_from_json(t, parents) for t in [*listed, *entry.get("further_terms", [])]
                ),
                theta,
                np.array(entry["covariance"], float).reshape(len(theta), len(theta)),
                subject_std=abs(float(entry.get("subject_std", 0))),
                context_std=abs(float(entry.get("context_std", 0))),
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


def _follow_up_from_json(entry: Any) -> FollowUp:
    labels, knots = names_in(entry["labels"], "'labels'"), tuple(map(float, entry["knots"]))
    if len(labels) < 2 or not knots or not (np.diff([0, *knots, math.inf]) > 0).all():
        raise ValueError(entry)
    return FollowUp(str(entry["status"]), labels, knots)


def _of_context(term: Term, context: RowContext) -> np.ndarray:
    if isinstance(term, SubjectMean) and term.variables[0].name == context.hidden:
        return term.columns(context.cells, is_own_row_left_out=True)
    return term.held_columns(context.cells, context.ranges if not term.is_by_subject else {})


def _is_plain(term: Term) -> bool:
    """Whether version 3 of our JSON has it."""
    variable = term.variables[0]
    is_line = type(term) is line_type(variable) and not term.needs_context
    return is_line and variable.scale == OWN_UNITS and not variable.heaps


def _term_to_json(term: Term) -> dict[str, Any]:
    return {"term": term.name, **term.to_json(), **scales_to_json(term.variables)}


def _term_from_json(entry: Any, parents: Mapping[str, Variable]) -> Term:
    known = {name: context_variable(name) for name in CONTEXT} | on_scales_of(entry, parents)
    variables = tuple(known[name] for name in entry["parents"])
    term_type = term_named(entry["term"]) if "term" in entry else line_type(variables[0])
    return term_type.from_json(variables, entry)
