"""A column of weights: how many observations each row stands for."""

from __future__ import annotations

import math

import numpy as np

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import counted
from bnscore.io.tables.sourced_frame import SourcedFrame

MAX_SAMPLES = 2**53  # the last whole number that a float holds exactly


def read_weights(table: SourcedFrame, name: str) -> np.ndarray:
    """Integers if all are whole. Otherwise floats, every sum of which is exact in any order."""
    weights = table.numbers(name)
    if (is_negative := weights < 0).any():
        row = int(is_negative.argmax())
        raise BnscoreError(
            f"{table.place(row, name)}: a weight is a number from 0 up, not {weights[row]:g}."
        )
    if weights.max(initial=0) > MAX_SAMPLES or weights.sum() > MAX_SAMPLES:
        raise BnscoreError(f"The weights in {name!r} add up to more than {MAX_SAMPLES:,}.")
    if (weights == np.round(weights)).all():
        return weights.astype(np.int64)
    step = 2 * math.ulp(math.fsum(weights))  # whole multiples of this lose nothing when added
    return np.where(weights > 0, np.maximum(np.round(weights / step), 1) * step, 0)


def warn_of_fractions(weights: np.ndarray, name: str) -> None:
    """Fractions suggest a survey, whose weights often add up to a population, or to 1."""
    total, rescale = weights.sum(), "If they are survey weights, divide them by their mean."
    if weights.dtype.kind == "f" and total < 2:
        raise BnscoreError(f"The weights in {name!r} add up to {total:g} observations. {rescale}")
    if weights.dtype.kind == "f" and not 2 / 3 < total / len(weights) < 3 / 2:
        warn(
            f"The weights in {name!r} make {counted(len(weights), 'row')} count as {total:,.0f} "
            f"observations, and the evidence is as strong as that many would give. {rescale}"
        )
