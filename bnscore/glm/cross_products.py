"""Least squares from cross-products, for any number of regressions at once.

With S the cross-products of the inputs and then the target, Gaussian elimination gives S = UᵀD⁻¹U,
where D is the diagonal of U. The product of the inputs' pivots is their determinant, the last pivot
is the residual sum of squares, and back-substitution gives the slopes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class LeastSquares(NamedTuple):
    upper: np.ndarray  # U; what lies below its diagonal means nothing
    pivots: np.ndarray  # with 1 in place of one that vanished
    is_full_rank: np.ndarray  # whether none vanished

    @classmethod
    def solve(cls, products: np.ndarray, floor: np.ndarray | float = 0.0) -> LeastSquares:
        """A pivot no larger than `floor` has vanished, and its input is passed over."""
        return cls.above(products, np.asarray(floor)[..., None].repeat(products.shape[-1], -1))

    @classmethod
    def above(cls, products: np.ndarray, floors: np.ndarray) -> LeastSquares:
        """As `solve`, with a floor for each variable along the last axis."""
        upper = products.copy()
        for column in range(upper.shape[-1] - 1):
            pivot = upper[..., column, column]
            row = upper[..., column, column + 1 :]
            multipliers = row / np.where(pivot > floors[..., column], pivot, np.inf)[..., None]
            upper[..., column + 1 :, column + 1 :] -= multipliers[..., None] * row[..., None, :]
        pivots = upper.diagonal(axis1=-2, axis2=-1)
        is_real = pivots > floors
        return cls(upper, np.where(is_real, pivots, 1.0), np.asarray(is_real.all(axis=-1)))

    @property
    def residual(self) -> np.ndarray:
        """The residual sum of squares, even if it has vanished."""
        return self.upper[..., -1, -1]

    @property
    def log_determinant(self) -> np.ndarray:
        """That of the inputs' cross-products."""
        return np.asarray(np.log(self.pivots[..., :-1]).sum(axis=-1))

    @property
    def slopes(self) -> np.ndarray:
        slopes = self.upper[..., :-1, -1].copy()
        for column in reversed(range(slopes.shape[-1])):
            slopes[..., column] /= self.pivots[..., column]
            slopes[..., :column] -= self.upper[..., :column, column] * slopes[..., column, None]
        return slopes
