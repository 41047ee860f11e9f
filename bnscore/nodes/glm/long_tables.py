"""Regressions on a table whose sample has chosen their terms, and whose rows only return sums.

Products, gradients and Hessians are all sums over the rows, so those may lie on a cluster.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from bnscore.data.encoded import Encoded, weights_in_family
from bnscore.data.variable import Variable
from bnscore.glm.likelihoods.likelihood import Derivatives, NewtonLikelihood
from bnscore.glm.terms.term import Term
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.glm.design import Block
from bnscore.nodes.glm.generalised_family import GeneralisedFamily
from bnscore.nodes.glm.normal_family import NormalFamily
from bnscore.nodes.glm.two_parts import TwoPartFamily
from bnscore.nodes.scaled_family import ScaledFamily, as_fitted


def on_all_rows(of_sample: FamilyFit, data: Encoded) -> FamilyFit:
    family = as_fitted(of_sample)
    if isinstance(family, TwoPartFamily):
        part = on_all_rows(family.part, data)
        rest = on_all_rows(family.rest, data)
        return replace(family, n_samples=part.n_samples, part=part, rest=rest)  # type: ignore[arg-type]
    variable = data.variable(family.child)
    if isinstance(family, NormalFamily):
        terms = [block.term for block in (*family.blocks, *family.target.blocks)]
        products = data.summed(functools.partial(_products, variable, terms))
        lifted = replace(family, n_samples=products[0, 0].item(), gram=_KnownProducts(products))  # type: ignore[arg-type]
        return ScaledFamily.of(lifted, data)
    assert isinstance(family, GeneralisedFamily)
    parts: dict[str, Any] = {part.name: getattr(family, part.name) for part in fields(family)}
    is_whole = data.rows_key(family.child_number) is None
    n_samples = data.n_samples if is_whole else data.rows_for(family.child_number).n_samples
    parts.update(n_samples=n_samples, start=family.mode.theta)
    return SummedFamily(**parts, table=data)


def all_products(data: Encoded, child: int, blocks: Sequence[Block]) -> np.ndarray:
    """As `Gram.products`, on the rows that count for a child."""
    terms = [block.term for block in blocks]
    return data.summed(
        functools.partial(_products, replace(data.variables[child], heaps=None), terms)
    )


@dataclass(frozen=True)
class _KnownProducts:
    """It stands for the `Gram` of one family."""

    known: np.ndarray

    def products(self, blocks: Sequence[Block]) -> np.ndarray:
        return self.known


@dataclass(frozen=True, eq=False, repr=False)
class SummedFamily(GeneralisedFamily):
    table: Encoded

    def derivatives(self, theta: np.ndarray) -> Derivatives:
        sums = self.table.summed(functools.partial(_derivatives, *self._regression, theta))
        return Derivatives(
            sums[0].item(), sums[1 : 1 + len(theta)], sums[1 + len(theta) :].reshape(len(theta), -1)
        )

    def log_likelihood_at(self, theta: np.ndarray) -> float:
        return float(
            self.table.summed(functools.partial(_log_likelihood, *self._regression, theta))
        )

    @property
    def _regression(self) -> tuple[Variable, NewtonLikelihood, Sequence[Term]]:
        return self.table.variable(self.child), self.likelihood, self.terms


def _columns(terms: Sequence[Term], rows: Encoded) -> np.ndarray:
    """With the constant first."""
    cells = {v.name: rows.column(v.name) for term in terms for v in term.variables}
    return np.vstack([np.ones(rows.n_rows), *(term.columns(cells) for term in terms)])


def _products(child: Variable, terms: Sequence[Term], rows: Encoded) -> np.ndarray:
    weights = weights_in_family(child, rows) if child.heaps else _weights(child, rows)
    x = _columns(terms, rows) * np.sqrt(weights)
    return np.asarray(x @ x.T)


def _weights(child: Variable, rows: Encoded) -> np.ndarray:
    return np.asarray(rows.row_weights * rows.is_left_alone(child.name))


def _outcomes(child: Variable, rows: Encoded) -> np.ndarray:
    """Of a variable with heaps, its parts."""
    return child.heaps.part_of(rows.column(child.name)) if child.heaps else rows.column(child.name)


def _derivatives(
    child: Variable,
    likelihood: NewtonLikelihood,
    terms: Sequence[Term],
    theta: np.ndarray,
    rows: Encoded,
) -> np.ndarray:
    x, y = _columns(terms, rows)[1:], _outcomes(child, rows)
    return np.concatenate(likelihood.derivatives(theta, x, y, _weights(child, rows)), axis=None)


def _log_likelihood(
    child: Variable,
    likelihood: NewtonLikelihood,
    terms: Sequence[Term],
    theta: np.ndarray,
    rows: Encoded,
) -> np.ndarray:
    x, y = _columns(terms, rows)[1:], _outcomes(child, rows)
    return np.asarray(likelihood.log_densities(theta, x, y) @ _weights(child, rows))
