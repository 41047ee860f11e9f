"""`ResidualScreen`: finds the parents that no line or curve shows, in a family's residuals.

With r those residuals and X the other variables' lines, (r ∘ X)ᵀX ranks every interaction, and
(r²)ᵀX every change of spread. The means of r by code rank the numbers that are no amounts. Each
gives a χ², and a parent is proposed if that is far above what chance gives.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from bnscore.core.context import SUBJECT
from bnscore.data.encoded import Encoded
from bnscore.graph.constraints import Constraints, Parents
from bnscore.nodes.glm.design import Design

MAX_ROWS = 20_000
MAX_PRODUCTS = 2e10  # over all the pairs and children; a wide table has fewer of its rows looked at
MIN_ROWS = 50
MAX_WIDTH = 8  # a variable with more lines is in no pair
MAX_PAIRS = 2  # for each family


class ResidualScreen:
    def __init__(self, data: Encoded, constraints: Constraints) -> None:
        self._design = design = Design.of(data)
        self._constraints = constraints
        blocks = [design.line(name) for name in data.names]
        n_columns = sum(min(len(block.levels), MAX_WIDTH) for block in blocks)
        n_rows = min(MAX_ROWS, MAX_PRODUCTS / max(1, n_columns) ** 3)
        self._rows = slice(None, None, math.ceil(design.table.n_rows / max(n_rows, MIN_ROWS)))
        self._is_affordable = n_rows >= MIN_ROWS
        weights = design.table.row_weights[self._rows]
        self._lines = [_whitened(design.columns([b], self._rows)[1:], weights) for b in blocks]
        narrow = [lines if len(lines) <= MAX_WIDTH else lines[:0] for lines in self._lines]
        self._x = np.vstack(narrow)
        self._in_single_precision = self._x.astype(np.float32)  # twice as quick, and enough to rank
        owners = np.arange(len(narrow)).repeat(list(map(len, narrow)))
        self._owns = (owners == np.arange(len(narrow))[:, None]).astype(float)  # [variable, column]
        self.proposals = functools.cache(self._proposals)

    def _proposals(self, child: int, parents: Parents) -> list[Parents]:
        """Each is one variable, or a pair."""
        table = self._design.table
        n = len(self._lines)
        is_proposed = np.zeros(n, bool)
        weights = self._design.weights_for(child)[self._rows]
        m = weights.sum()
        if m < MIN_ROWS or not self._is_affordable or not self._constraints.optional[child].any():
            return []
        if not len(self._lines[child]):
            return []
        residuals = self._residuals(child, parents, weights)
        weighted = residuals * weights
        for other, name in enumerate(table.names):
            if codes := table.shape(name).codes:
                places = np.searchsorted(codes, table.column(name)[self._rows])
                counts = np.bincount(places, weights).clip(1e-9)
                between = sum(np.bincount(places, r) ** 2 @ (1 / counts) for r in weighted)
                is_proposed[other] = _surprise(between, len(residuals) * (len(codes) - 1), n) > 0
        widths = self._owns.sum(axis=1)
        if table.variables[child].has_density:
            spread = _whitened(residuals**2, weights) * weights
            of_spread = self._owns @ ((self._x @ spread.T) ** 2).sum(axis=1) / m
            is_proposed |= (_surprise(of_spread, widths, n) > 0) & (np.array(table.sizes) > 1)
        is_open = self._constraints.allowed[child]
        proposals: list[Parents] = [(v,) for v in np.flatnonzero(is_proposed & is_open).tolist()]
        if 0 < len(residuals) <= MAX_WIDTH:
            x = self._in_single_precision
            squares = sum(((x * r) @ x.T) ** 2 for r in weighted.astype(np.float32))
            freedom = len(residuals) * np.outer(widths, widths)
            surprises = _surprise(self._owns @ squares @ self._owns.T / m, freedom, n * n)
            surprises[~np.triu(np.outer(is_open, is_open), 1)] = 0
            surprises[np.ix_(parents, parents)] = 0
            for pair in np.argsort(-surprises.round(6), axis=None, kind="stable")[:MAX_PAIRS]:
                first, second = divmod(int(pair), n)
                if surprises[first, second] > 0:  # one of the two may be all that matters
                    proposals += [(first, second), (first,), (second,)]
        return proposals

    def _residuals(self, child: int, parents: Parents, weights: np.ndarray) -> np.ndarray:
        x = np.vstack([np.ones(len(weights)), *(self._lines[parent] for parent in parents)])
        y = self._lines[child]
        slopes = np.linalg.lstsq((x * weights) @ x.T, (x * weights) @ y.T, rcond=1e-10)[0]
        residuals = y - slopes.T @ x
        if self._design.has_intercepts(child):  # or their levels would pass for anything
            subjects = self._design.table.context[SUBJECT][self._rows]
            sizes = np.bincount(subjects, weights) + 1
            residuals -= np.array([np.bincount(subjects, r * weights) / sizes for r in residuals])[
                :, subjects
            ]
        return _whitened(residuals, weights)


def _whitened(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Centred, unrelated, and of variance 1. Any that vanish are left out."""
    shares = weights / weights.sum()
    centred = columns - (columns @ shares)[:, None]
    variances, axes = np.linalg.eigh((centred * shares) @ centred.T)
    is_kept = variances > 1e-9
    return np.asarray((axes[:, is_kept] / np.sqrt(variances[is_kept])).T @ centred)


def _surprise(
    chi_square: np.ndarray | float, freedom: np.ndarray | float, n_tried: int
) -> np.ndarray:
    """How far a χ² lies above what the best of so many would reach by chance."""
    tail = math.log(n_tried) + 1
    return np.asarray(chi_square - freedom - 2 * np.sqrt(freedom * tail) - 2 * tail)
