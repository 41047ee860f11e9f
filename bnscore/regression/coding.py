"""Codes a regression's inputs as the columns of Φ, and turns weights back into the user's units.

The basis makes the columns of the numeric inputs. A factor has a column for every level, centred,
and scaled together to a total variance of 1. The prior is the same in all directions, so there is
no reference level.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.phrases import listing
from bnscore.glm.bases import factor_scale
from bnscore.regression.bases import Basis
from bnscore.regression.inputs import Inputs


class ColumnLayout(NamedTuple):
    """What each column of Φ stands for.

    Column j is (feature j − origins[j]) / units[j]. Coefficients are those of the features.
    """

    names: list[str]
    owners: np.ndarray  # the input that each is made from; −1 for those of a user's function
    origins: np.ndarray
    units: np.ndarray
    centred_factors: list[slice]  # the columns of each; the data says nothing of their weights' sum

    def coefficients(self, weights: np.ndarray) -> np.ndarray:
        """Turn the weights along the last axis into coefficients.

        A level's coefficient is its distance from the mean of its factor's levels.
        """
        coefficients = np.asarray(weights / self.units)
        for levels in self.centred_factors:
            coefficients[..., levels] -= coefficients[..., levels].mean(axis=-1, keepdims=True)
        return coefficients

    @property
    def finite_units(self) -> np.ndarray:
        """`units`, with 1 for a column that is all zeros."""
        return np.where(np.isfinite(self.units), self.units, 1)

    def squared_norms(self) -> np.ndarray:
        """|c|² for each coefficient, where the coefficient times its unit is cᵀw."""
        return np.where(np.isfinite(self.units), 1 - self._level_shares(), 0)

    def at_zero(self) -> np.ndarray:
        """The row of Φ where each number is 0, and each factor is at the mean of its levels."""
        return np.asarray((self._level_shares() - self.origins) / self.units)

    def _level_shares(self) -> np.ndarray:
        """1/K for each column of a centred factor with K levels, and 0 for other columns."""
        shares = np.zeros(len(self.units))
        for levels in self.centred_factors:
            shares[levels] = 1 / len(shares[levels])
        return shares


class _Factor(NamedTuple):
    """The indicator columns of one factor."""

    position: int  # among the inputs
    names: list[str]
    origins: np.ndarray
    unit: float

    @classmethod
    def of(cls, inputs: Inputs, name: str, *, centre: bool) -> _Factor:
        position = inputs.names.index(name)
        labels = [f"{name} = {level}" for level in inputs.levels[name]]
        shares = np.bincount(inputs.values[:, position].astype(int)) / len(inputs.values)
        if not centre:
            return cls(position, labels, origins=np.zeros_like(shares), unit=1.0)
        return cls(position, labels, origins=shares, unit=factor_scale(shares))

    def columns(self, x: np.ndarray) -> np.ndarray:
        is_level = x[:, self.position, None] == np.arange(len(self.names))
        indicators = is_level.astype(float)
        return np.asarray((indicators - self.origins) / self.unit)


class Coding:
    """Makes Φ for any rows: the basis's columns first, and then each factor's."""

    def __init__(self, inputs: Inputs, basis: Basis, *, centre: bool) -> None:
        self._centre = centre
        self._factors = [_Factor.of(inputs, name, centre=centre) for name in inputs.levels]
        self._n_levels = sum(map(len, inputs.levels.values()))
        self._numeric = np.flatnonzero([name not in inputs.levels for name in inputs.names])
        names = [inputs.names[position] for position in self._numeric]
        self._expansion = basis.adapt(self._numeric_inputs(inputs.values), names, centre=centre)
        self.min_width = len(self._expansion.names or ()) + self._n_levels
        self.notes = [f"Taken as factors: {listing(inputs.levels, 20)}."] if inputs.levels else []
        if inputs.levels and centre:
            self.notes.append(
                "A level's coefficient is its distance from the mean of its factor's levels."
            )

    def _numeric_inputs(self, x: np.ndarray) -> np.ndarray:
        return x[:, self._numeric] if self._factors else x

    def columns(self, x: np.ndarray) -> np.ndarray:
        if not self._factors:
            return self._expansion.columns(x)
        blocks = [self._expansion.columns(self._numeric_inputs(x))] if len(self._numeric) else []
        blocks += [factor.columns(x) for factor in self._factors]
        return np.hstack(blocks)

    def layout(self, width: int) -> ColumnLayout:
        """Describe the `width` columns. A user's function must be run to learn that number."""
        expansion = self._expansion
        n_basis_columns = width - self._n_levels
        if expansion.names:
            names = list(expansion.names)
            owners = [self._numeric.repeat(n_basis_columns // len(self._numeric))]
        else:
            names = [f"φ{j + 1}" for j in range(n_basis_columns)]
            owners = [np.full(n_basis_columns, -1)]
        origins = [np.broadcast_to(expansion.origin, n_basis_columns)]
        units = [np.broadcast_to(expansion.unit, n_basis_columns)]
        centred_factors = []
        for factor in self._factors:
            n_levels = len(factor.names)
            if self._centre:
                centred_factors.append(slice(len(names), len(names) + n_levels))
            names += factor.names
            owners.append(np.full(n_levels, factor.position))
            origins.append(factor.origins)
            units.append(np.full(n_levels, factor.unit))
        return ColumnLayout(
            names=names,
            owners=np.hstack(owners),
            origins=np.hstack(origins),
            units=np.hstack(units),
            centred_factors=centred_factors,
        )
