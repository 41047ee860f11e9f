"""How the cause depends on the confounders, and so how each row's residual is to be weighed.

The outcome's regression is corrected by a function of the cause, T(x)ᵀδ. The equations that fix δ
have an *instrument* R for each entry of T, which is unrelated to the confounders.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.data.variable import Variable
from bnscore.glm.terms.curve import as_input

RARE_STATE = 0.01  # its chance among like rows
RARE_SCORE = 3.3  # standard deviations from what like rows have

# From some numbers, of which NaN is passed over, to their means given the confounders.
Regression = Callable[[np.ndarray], np.ndarray]


class Propensity(NamedTuple):
    """All is 0 in a row that tells nothing of the outcome.

    Attributes:
        exposures: [feature, row]. They are the arms; or a constant, and a numeric cause.
        features: T, in the same shape. A numeric cause has only what the confounders leave of it.
        instruments: R, in the same shape.
        at_values: T, as [value, feature].
        shares_without_overlap: for each value, that of the rows among whose like it hardly occurs.
    """

    exposures: np.ndarray
    features: np.ndarray
    instruments: np.ndarray
    at_values: np.ndarray
    shares_without_overlap: np.ndarray

    @classmethod
    def of_states(
        cls,
        table: Encoded,
        cause: Variable,
        values: np.ndarray,
        is_shown: np.ndarray,
        regress: Regression,
    ) -> Propensity:
        """T says which arm a row is in, and R is that over its probability."""
        arms = (table.column(cause.name) == values[:, None]) & is_shown
        if len(arms) == 2 and arms.any(axis=0).all():
            chances = np.array([1 - (of_second := regress(arms[1] * 1.0)), of_second])
        else:
            chances = np.array([regress(arm * 1.0) for arm in arms])
        shares = np.average(arms, axis=1, weights=table.row_weights)[:, None]
        n = max(table.n_samples, 3)
        floors = np.minimum(5 / np.sqrt(n) / np.log(n), shares / 5)  # after Gruber et al. (2022)
        others = [rest] if (rest := is_shown & ~arms.any(axis=0)).any() else []
        features = np.vstack([arms, *others]).astype(float)
        is_rare = chances < np.minimum(RARE_STATE, shares / 10)
        return cls(
            features,
            features,
            np.vstack([arms / chances.clip(floors), *others]),
            np.eye(len(values), len(features)),
            np.average(is_rare, axis=1, weights=table.row_weights),
        )

    @classmethod
    def of_numbers(
        cls,
        table: Encoded,
        cause: Variable,
        values: np.ndarray,
        is_shown: np.ndarray,
        regress: Regression,
    ) -> Propensity:
        """T is a line in the cause, on its scale. That mends a slope, but no bend."""
        inputs, settings = as_input(cause, table.column(cause.name)), as_input(cause, values)
        weights = table.row_weights * is_shown
        middle, reach = np.average(inputs, weights=weights), np.ptp(inputs[is_shown]) or 1.0
        inputs, settings = (inputs - middle) / reach, (settings - middle) / reach
        expected = regress(np.where(is_shown, inputs, np.nan))
        std = np.sqrt(np.average((inputs - expected) ** 2, weights=weights))
        features = np.array([is_shown, (inputs - expected) / std * is_shown])
        is_rare = np.abs(settings[:, None] - expected) > RARE_SCORE * std
        return cls(
            np.array([is_shown, inputs * is_shown]),
            features,
            features,
            np.column_stack([np.ones(len(values)), settings / std]),
            np.average(is_rare, axis=1, weights=table.row_weights),
        )
