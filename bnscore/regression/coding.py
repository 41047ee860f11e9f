"""From the inputs to the columns of Φ, and from their weights back to the user's units.

The basis makes the columns of the numbers. A factor has a column for every level, centred, and
scaled together to a total variance of 1. The prior is the same in all directions, so no level is
special.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.phrases import listing
from bnscore.regression.bases import Basis
from bnscore.regression.inputs import Inputs


class Layout(NamedTuple):
    """Column j is (feature j − origins[j]) / units[j]. Coefficients are those of the features."""

    names: list[str]
    owners: np.ndarray  # the input that each is made from; −1 for those of a user's function
    origins: np.ndarray
    units: np.ndarray
    tied: list[slice]  # each centred factor's columns: the data says nothing of their weights' sum

    def coefficients(self, weights: np.ndarray) -> np.ndarray:
        """Along the last axis. A level's is its distance from the mean of all levels."""
        found = np.asarray(weights / self.units)
        for levels in self.tied:
            found[..., levels] -= found[..., levels].mean(axis=-1, keepdims=True)
        return found

    def squares(self) -> np.ndarray:
        """The squared length of each coefficient, as a sum of weights."""
        return np.asarray((1 - self._level_shares()) / self.units / self.units)

    def at_zero(self) -> np.ndarray:
        """The columns where each number is 0, and each factor at the mean of its levels."""
        return np.asarray((self._level_shares() - self.origins) / self.units)

    def _level_shares(self) -> np.ndarray:
        shares = np.zeros(len(self.units))
        for levels in self.tied:
            shares[levels] = 1 / len(shares[levels])
        return shares


class _Factor(NamedTuple):
    place: int  # among the inputs
    names: list[str]
    origins: np.ndarray
    unit: float

    def columns(self, x: np.ndarray) -> np.ndarray:
        is_level = x[:, self.place, None] == np.arange(len(self.names))
        return np.asarray((is_level - self.origins) / self.unit)


class Coding:
    def __init__(self, inputs: Inputs, basis: Basis, *, centre: bool) -> None:
        self._numbers = np.flatnonzero([name not in inputs.levels for name in inputs.names])
        self._centre, self._factors = centre, list[_Factor]()
        for name, levels in inputs.levels.items():
            place = inputs.names.index(name)
            shares = np.bincount(inputs.values[:, place].astype(int)) / len(inputs.values)
            unit = (float(shares @ (1 - shares)) ** 0.5 or np.inf) if centre else 1.0
            labels = [f"{name} = {level}" for level in levels]
            self._factors.append(_Factor(place, labels, shares * centre, unit))
        names = [inputs.names[place] for place in self._numbers]
        self._expansion = basis.adapt(self._of_numbers(inputs.values), names, centre=centre)
        self._n_levels = sum(map(len, inputs.levels.values()))
        self.least_width = len(self._expansion.names or ()) + self._n_levels
        self.notes = [f"Taken as factors: {listing(inputs.levels, 20)}."] if inputs.levels else []
        if inputs.levels and centre:
            self.notes.append(
                "A level's coefficient is its distance from the mean of its factor's levels."
            )

    def _of_numbers(self, x: np.ndarray) -> np.ndarray:
        return x[:, self._numbers] if self._factors else x

    def columns(self, x: np.ndarray) -> np.ndarray:
        if not self._factors:
            return self._expansion.columns(x)
        numbers = [self._expansion.columns(self._of_numbers(x))] if len(self._numbers) else []
        return np.hstack([*numbers, *(factor.columns(x) for factor in self._factors)])

    def layout(self, width: int) -> Layout:
        """Only the columns themselves tell how many a user's function makes."""
        own, count = self._expansion, width - self._n_levels
        names = list(own.names or (f"φ{j + 1}" for j in range(count)))
        owners = [
            self._numbers.repeat(count // len(self._numbers)) if own.names else np.full(count, -1)
        ]
        origins, units = ([np.broadcast_to(part, count)] for part in (own.origin, own.unit))
        tied = []
        for factor in self._factors:
            size = len(factor.names)
            if self._centre:
                tied.append(slice(len(names), len(names) + size))
            names += factor.names
            owners.append(np.full(size, factor.place))
            origins.append(factor.origins)
            units.append(np.full(size, factor.unit))
        return Layout(names, np.hstack(owners), np.hstack(origins), np.hstack(units), tied)
