"""`LogWeights`: products of densities, compared so that a tiny factor swallows no other.

A far measurement has a log density such as −10¹⁷. Added to that, the terms that tell a row's
alternatives apart would be lost in rounding. So each term is first taken as its difference from the
heaviest alternative's, which is exactly 0 wherever the two share it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class LogWeights(NamedTuple):
    """The weights of each row's alternatives, such as its components or its draws."""

    heaviest: np.ndarray  # [term, row]: the terms of the heaviest alternative
    relative: np.ndarray  # [row, alternative]: ln(weight / that one's); −∞ in an impossible row

    @classmethod
    def of(cls, terms: Sequence[np.ndarray], shape: tuple[int, ...]) -> LogWeights:
        """A log weight is the sum of the terms, each of which broadcasts to [row, alternative]."""
        rough = sum(terms, np.zeros(shape))
        best = (np.arange(shape[0]), rough.argmax(axis=1))
        is_possible = rough[best] > -np.inf
        heaviest = np.empty((len(terms), shape[0]))
        relative = np.zeros(shape)
        for place, term in enumerate(terms):
            heaviest[place] = np.where(is_possible, np.broadcast_to(term, shape)[best], 0)
            relative += term - heaviest[place, :, None]
        return cls(heaviest, relative)

    @property
    def terms_of_totals(self) -> np.ndarray:
        """[term, row]: `totals`, before its terms are added up."""
        return np.vstack([self.heaviest, np.logaddexp.reduce(self.relative, axis=1)])

    @property
    def totals(self) -> np.ndarray:
        """The log of each row's total weight."""
        return np.asarray(self.terms_of_totals.sum(axis=0))

    @property
    def shares(self) -> np.ndarray:
        """Each row's weights, summing to 1. Those of an impossible row are equal."""
        highest = self.relative.max(axis=1, keepdims=True)
        is_possible = highest > -np.inf
        logs = np.where(is_possible, self.relative - np.where(is_possible, highest, 0), 0)
        weights = np.exp(logs)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))
