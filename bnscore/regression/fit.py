"""`fit_regression`: check the arguments, decompose Φ, and maximise the evidence."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bnscore.errors import BnscoreError, check_choice, check_positive, counted, warn
from bnscore.regression.bases import Basis, LinearBasis, as_basis
from bnscore.regression.design import INTERCEPTS, MAGNITUDES, Design
from bnscore.regression.inputs import Inputs
from bnscore.regression.result import RegressionFit
from bnscore.regression.solvers import solve

SOLVERS = ("global", "fixed-point", "large-n")


def fit_regression(
    x: Any,
    t: Any,
    *,
    basis: Basis | Callable[[np.ndarray], Any] = LinearBasis(),
    intercept: str = "free",
    alpha: float | None = None,
    beta: float | None = None,
    solver: str = "global",
) -> RegressionFit:
    """Bayesian linear regression, with the α and β that make the data most probable.

    Args:
        x: one input as a vector, or several as the columns of a matrix or a DataFrame.
        t: the target, row for row.
        basis: a basis, or a function from `x` to the columns of Φ, without the constant.
        intercept: `"free"` has a flat prior, `"shrunk"` is a column like any other, or `"none"`.
        alpha, beta: the precisions of the weights and of the noise. None estimates one.
        solver: `"global"` finds the highest maximum; `"fixed-point"` re-estimates α and β in turn,
            to a local one; `"large-n"` does so with γ = M, which suits N ≫ M.

    >>> curve = bn.load_dataset("curve")
    >>> fit = fit_regression(curve["x"], curve["t"], basis=bn.LegendreBasis(3))
    >>> round(fit.log_evidence, 3), round(fit.gamma, 2)
    (-4.914, 2.88)
    """
    check_choice("intercept", intercept, INTERCEPTS)
    check_choice("solver", solver, SOLVERS)
    alpha, beta = _check_precision("alpha", alpha), _check_precision("beta", beta)
    inputs, target = Inputs.read(x), Inputs.read(t, "t")
    _check_rows(inputs, target, fewest=1 + (intercept == "free"))
    _check_alignment(x, t)
    chosen = as_basis(basis, takes_vector=np.ndim(x) == 1)
    design = Design(inputs, target, chosen, intercept)
    settings = {
        "basis": repr(chosen),
        "intercept": intercept,
        "alpha": alpha,
        "beta": beta,
        "solver": solver,
    }
    fit = RegressionFit(design, solve(design.spectrum, alpha, beta, solver), settings)
    if math.isinf(fit.beta) or fit._shortfalls():
        warn(f"{chosen!r}: {' '.join(fit.notes)}")
    return fit


def _check_precision(name: str, value: float | None) -> float | None:
    if (
        value is not None
        and not MAGNITUDES[0] ** 2 <= check_positive(name, value) <= MAGNITUDES[1] ** 2
    ):
        raise BnscoreError(f"{name} must be from {MAGNITUDES[0] ** 2:g} to {MAGNITUDES[1] ** 2:g}.")
    return None if value is None else float(value)


def _check_alignment(x: Any, t: Any) -> None:
    """Rows pair up by position, where a user of pandas might expect them to by label."""
    if all(isinstance(given, pd.Series | pd.DataFrame) for given in (x, t)):
        is_shuffled = not x.index.equals(t.index) and x.index.isin(t.index).all()
        if is_shuffled:
            raise BnscoreError("x and t have the same row labels in different orders. Align them.")


def _check_rows(inputs: Inputs, target: Inputs, fewest: int) -> None:
    rows = len(target.values)
    if len(target.names) != 1:
        raise BnscoreError(f"t must be one column, not {len(target.names):,}.")
    if len(inputs.values) != rows:
        raise BnscoreError(f"x has {counted(len(inputs.values), 'row')}, and t has {rows:,}.")
    if rows < fewest:
        raise BnscoreError(f"The regression has {counted(rows, 'sample')}, and needs {fewest}.")
