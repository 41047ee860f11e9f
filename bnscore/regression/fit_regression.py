"""`fit_regression`: check the arguments, decompose Φ, and maximise the evidence."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import get_args

import pandas as pd

from bnscore.core.arguments import check_choice, check_positive
from bnscore.core.choices import Intercept, Solver
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import as_names
from bnscore.core.phrases import counted
from bnscore.core.provenance import with_provenance
from bnscore.regression.bases import BasisLike, LinearBasis, as_basis
from bnscore.regression.design import MAX_MAGNITUDE, MIN_MAGNITUDE, Design
from bnscore.regression.inputs import Inputs, InputsLike, is_vector, read_target
from bnscore.regression.regression_result import RegressionFit
from bnscore.regression.solvers import solve


@with_provenance
def fit_regression(
    x: InputsLike,
    t: InputsLike,
    *,
    basis: BasisLike = LinearBasis(),
    intercept: Intercept = "free",
    alpha: float | None = None,
    beta: float | None = None,
    solver: Solver = "global",
    factors: Iterable[str] = (),
) -> RegressionFit:
    """Bayesian linear regression, with the α and β that make the data most probable.

    Args:
        x: one input as a vector, or several as the columns of a matrix or a DataFrame.
        t: the target, row for row.
        basis: a basis, or a function from `x` to the columns of Φ, without the constant.
        intercept: `"free"` has a flat prior, `"shrunk"` is a column like any other, or `"none"`.
        alpha, beta: the precisions of the weights and of the noise. None estimates one.
        solver: `"global"` finds the highest maximum; `"fixed-point"` re-estimates α and β in turn,
            to a local one; `"large-n"` does so with γ = M, which suits N ≫ M. `"integrate"`
            sums over both instead.
        factors: columns of numbers that are labels. A column of text is a factor in any case.

    >>> curve = bn.load_dataset("curve")
    >>> fit = fit_regression(curve["x"], curve["t"], basis=bn.LegendreBasis(3))
    >>> round(fit.log_evidence, 3), round(fit.gamma, 2)
    (-4.914, 2.88)
    """
    check_choice("solver", solver, get_args(Solver))
    alpha = _check_precision("alpha", alpha)
    beta = _check_precision("beta", beta)
    design = design_of(x, t, basis=basis, intercept=intercept, factors=factors)
    settings = design.settings | {"alpha": alpha, "beta": beta, "solver": solver}
    fit = RegressionFit(design, solve(design.spectrum, alpha, beta, solver), settings)
    if math.isinf(fit.beta) or fit.shortfalls():
        warn(f"{design.basis!r}: {' '.join(fit.notes)}")
    return fit


def design_of(
    x: InputsLike, t: InputsLike, *, basis: BasisLike, intercept: Intercept, factors: Iterable[str]
) -> Design:
    """Read and check the user's inputs and target, and build their design matrix."""
    check_choice("intercept", intercept, get_args(Intercept))
    inputs = Inputs.read(x, as_names(factors))
    values, target = read_target(t)
    _check_rows(len(inputs.values), len(values), min_rows=2 if intercept == "free" else 1)
    _check_alignment(x, t)
    basis = as_basis(basis, takes_vector=is_vector(x))
    return Design(inputs, values, target=target, basis=basis, intercept=intercept)


def _check_precision(name: str, value: float | None) -> float | None:
    if value is None:
        return None
    low = MIN_MAGNITUDE**2
    high = MAX_MAGNITUDE**2
    if not low <= check_positive(name, value) <= high:
        raise BnscoreError(f"{name} must be from {low:g} to {high:g}.")
    return float(value)


def _check_alignment(x: object, t: object) -> None:
    """Rows pair up by position, where a user of pandas might expect them to by label."""
    if isinstance(x, pd.Series | pd.DataFrame) and isinstance(t, pd.Series | pd.DataFrame):
        is_shuffled = not x.index.equals(t.index) and x.index.isin(t.index).all()
        if is_shuffled:
            raise BnscoreError("x and t have the same row labels in different orders. Align them.")


def _check_rows(x_rows: int, t_rows: int, min_rows: int) -> None:
    if x_rows != t_rows:
        raise BnscoreError(f"x has {counted(x_rows, 'row')}, and t has {t_rows:,}.")
    if t_rows < min_rows:
        raise BnscoreError(f"The regression has {counted(t_rows, 'sample')}, and needs {min_rows}.")
