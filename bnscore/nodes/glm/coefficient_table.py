"""A regression node's parameters as users read them: in their own units, against first states."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnscore.data.variable import Kind, Variable
from bnscore.glm.bases import Contrasts, Term
from bnscore.glm.likelihoods.ordinal import Ordinal
from bnscore.glm.likelihoods.softmax import Softmax


def coefficient_table(
    child: Variable, parents: Sequence[Variable], terms: Sequence[Term], theta: np.ndarray
) -> pd.DataFrame:
    """One row for each linear predictor, with a column for each coefficient.

    A label has the log odds of each state against its first. A factor has the effect of each state
    against its first. A line has its slope for one unit, one rank, or one of ln(1 + count). A
    curve's further columns are orthogonal to its line, and have a mean square of 1.
    """
    is_ordinal = child.kind is Kind.ORDERED and len(child.states) > 1
    extra: dict[str, float] = {}
    if is_ordinal:
        predictors = ["log odds of a higher state"]
        coefficients = np.append(0, theta[len(child.states) - 1 :])[None]
    elif child.is_discrete:
        predictors = [
            f"log odds of {state} against {child.states[0]}" for state in child.states[1:]
        ]
        contrasts = Softmax(len(child.states)).contrasts
        by_column = theta.reshape(1 + sum(len(term.levels) for term in terms), len(predictors))
        coefficients = (by_column @ (contrasts[:, 1:] - contrasts[:, :1])).T
    else:
        is_count = child.kind is Kind.COUNT
        predictors = ["log of the mean" if is_count else "mean"]
        coefficients = np.delete(theta, 1)[None]
        extra = {"(size)" if is_count else "(std)": math.exp(theta[1])}

    intercepts, columns = _in_users_units(parents, terms, coefficients)
    if is_ordinal:
        cuts = Ordinal(len(child.states)).cuts(theta) - intercepts
        leading = {
            f"(cut above {state})": cut for state, cut in zip(child.states, cuts, strict=False)
        }
    else:
        leading = {"(intercept)": intercepts}
    table = pd.DataFrame({**leading, **columns, **extra}, pd.Index(predictors, name="predictor"))
    return table.rename_axis(columns=child.name)


def _in_users_units(
    parents: Sequence[Variable], terms: Sequence[Term], coefficients: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """`coefficients` is [predictor, the constant and then each column]."""
    intercepts = coefficients[:, 0].copy()
    columns = {}
    end = 1
    for parent, term in zip(parents, terms, strict=True):
        weights = coefficients[:, end : end + len(term.levels)]
        end += len(term.levels)
        if isinstance(term, Contrasts):
            effects = weights @ term.columns(np.arange(len(parent.states)))
            intercepts += effects[:, 0]
            for state, effect in zip(parent.states[1:], effects.T[1:], strict=True):
                columns[f"{parent.name} = {state}"] = effect - effects[:, 0]
        else:
            name = _line_name(parent)
            columns[name] = weights[:, 0] / term.scale
            intercepts -= columns[name] * term.centre
            for number, weight in enumerate(weights.T[1:], 1):
                columns[f"{name} (curve {number})"] = weight
    return intercepts, columns


def _line_name(parent: Variable) -> str:
    if parent.is_discrete:
        return f"rank of {parent.name}"
    return f"ln(1 + {parent.name})" if parent.kind is Kind.COUNT else parent.name
