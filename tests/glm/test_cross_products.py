"""Least squares from cross-products, against NumPy's on the rows."""

import numpy as np
from pytest import approx

from bnscore.glm.cross_products import LeastSquares


def test_many_regressions_at_once():
    rows = np.random.default_rng(0).normal(size=(3, 40, 5))
    solved = LeastSquares.solve(rows.swapaxes(1, 2) @ rows)
    for number, block in enumerate(rows):
        inputs = block[:, :-1]
        slopes, (residual,), *_ = np.linalg.lstsq(inputs, block[:, -1])
        assert solved.slopes[number] == approx(slopes)
        assert solved.residual[number] == approx(residual)
        assert solved.log_determinant[number] == approx(np.linalg.slogdet(inputs.T @ inputs)[1])


def test_a_repeated_input_is_passed_over():
    x, y = np.random.default_rng(1).normal(size=(2, 40))
    block = np.column_stack([x, x, y])
    solved = LeastSquares.solve(block.T @ block, floor=1e-9)
    assert not solved.is_full_rank
    assert solved.slopes == approx([x @ y / (x @ x), 0])
