"""`MeanRegression`: the mean of some numbers given some variables, in their own units.

It is least squares, or for zeros and ones logistic, with the terms that the evidence chooses. No
other scale would do, since the mean of a logarithm is not that of the numbers.
"""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from bnscore.core.context import FIRST, SUBJECT
from bnscore.core.provenance import recording_provenance
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Cells, Kind, Variable
from bnscore.glm.likelihoods.softmax import Softmax
from bnscore.glm.terms.term import Term
from bnscore.nodes.glm.design import TermTypes
from bnscore.nodes.glm.regression_form import (
    GeneralisedRegression,
    NormalRegression,
    RegressionForm,
)
from bnscore.nodes.glm.regression_node import RegressionNode
from bnscore.scores.evidence import BestEvidence

TARGET = "(target)"
_EVIDENCE = BestEvidence()


def target_for(numbers: np.ndarray, *, may_be_binary: bool = True) -> Variable:
    if may_be_binary and np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
        return Variable.label(TARGET, ("0", "1"))
    return Variable(TARGET, Kind.MEASUREMENT)


def with_target(table: Encoded, like: Variable, numbers: np.ndarray) -> Encoded:
    """One more variable, `TARGET`. NaN is a gap."""
    variable, is_binary = replace(like, name=TARGET), like.is_discrete
    codes = np.nan_to_num(numbers, nan=2) if is_binary else np.isnan(numbers)
    place = bisect.bisect(table.names, TARGET)
    return replace(
        table,
        variables=(*table.variables[:place], variable, *table.variables[place:]),
        codes=np.insert(table.codes, place, codes, axis=0),
        values={**table.values, **({} if is_binary else {TARGET: numbers})},
    )


def fitted_target(
    table: Encoded,
    like: Variable,
    numbers: np.ndarray,
    parents: Sequence[str],
    terms: TermTypes | RegressionForm,
    *,
    is_within_subjects: bool,
) -> tuple[RegressionNode, RegressionForm]:
    """`terms` are those to choose from, or a form that has chosen. NaN is passed over."""
    rows = table.of_variables(sorted(table.index[name] for name in parents))
    unheeded = {FIRST} if is_within_subjects else {FIRST, SUBJECT}
    context = {name: column for name, column in rows.context.items() if name not in unheeded}
    between = rows.between if is_within_subjects else frozenset()
    rows = with_target(replace(rows, context=context, between=between), like, numbers)
    rows = rows.reweighted(rows.row_weights * ~np.isnan(numbers))
    family = (rows, rows.index[TARGET], sorted(rows.index[name] for name in parents))
    if isinstance(terms, RegressionForm):
        form, fit = terms, terms.fit(*family)
    else:
        form = (NormalRegression if like.has_density else GeneralisedRegression)(terms)
        fit = form.best_fit(*family, _EVIDENCE)
    with recording_provenance(quietly=True):  # the correction does not rest on a good fit
        node = fit.distribution(_EVIDENCE.hyperparameters)
    assert isinstance(node, RegressionNode)
    return node, form.chosen_for(fit)


@dataclass(frozen=True, eq=False)
class MeanRegression:
    """A fitted one.

    Attributes:
        weights: of a constant, and then of the terms' columns, at the posterior's mode.
        root: R, such that those have the covariance R Rᵀ.
        has_levels: whether subjects differ by more than the terms say.
        form: with those terms chosen.
    """

    terms: tuple[Term, ...]
    weights: np.ndarray
    root: np.ndarray
    is_logistic: bool
    has_levels: bool
    form: RegressionForm

    @classmethod
    def fitted(
        cls,
        table: Encoded,
        numbers: np.ndarray,
        parents: Sequence[str],
        terms: TermTypes | MeanRegression,
        is_within_subjects: bool,
    ) -> MeanRegression:
        """`terms` are those to choose from, or a regression that has chosen. NaN is passed over."""
        like = target_for(numbers, may_be_binary=not is_within_subjects)
        chosen = terms.form if isinstance(terms, MeanRegression) else terms
        node, form = fitted_target(
            table, like, numbers, parents, chosen, is_within_subjects=is_within_subjects
        )
        weights, root = node.theta, node.posterior_root()
        if isinstance(node.likelihood, Softmax):
            weights = weights * np.diff(node.likelihood.contrasts).item()
        else:  # without the noise
            weights, root = np.delete(weights, 1), np.delete(root, 1, axis=0)
        has_levels = bool(node.subject_std) or any(term.is_by_subject for term in node.terms)
        return cls(node.terms, weights, root, like.is_discrete, has_levels, form)

    def drawn_weights(self, n: int, random: np.random.Generator) -> np.ndarray:
        """[draw, column]"""
        return np.asarray(
            self.weights + random.standard_normal((n, self.root.shape[1])) @ self.root.T
        )

    def columns(self, cells: Cells, n_rows: int) -> np.ndarray:
        """[column, row]"""
        return np.vstack([np.ones(n_rows), *(term.columns(cells) for term in self.terms)])

    def moved_by(self, name: str) -> tuple[np.ndarray, list[Term]]:
        """The columns that change if that variable is set in one row, and their terms."""
        flags = [
            not term.needs_context and any(variable.name == name for variable in term.variables)
            for term in self.terms
        ]
        is_moved = np.append(False, np.repeat(flags, [len(term.levels) for term in self.terms]))
        return is_moved, [term for term, flag in zip(self.terms, flags, strict=True) if flag]

    def means(self, predictors: np.ndarray) -> np.ndarray:
        return scipy.special.expit(predictors) if self.is_logistic else predictors
