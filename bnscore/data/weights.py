"""Reading and checking a column of weights, which says how many observations each row is."""

from __future__ import annotations

import math

import numpy as np

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import counted
from bnscore.tables.sourced_frame import SourcedFrame

MAX_SAMPLES = 2**53  # the last whole number that a float holds exactly


def read_weights(table: SourcedFrame, name: str) -> np.ndarray:
    """The weights in a column: integers if all are whole, and otherwise floats.

    Floats are rounded so that every sum of them is exact, whatever the order of the rows.
    """
    weights = table.numbers(name)
    is_negative = weights < 0
    if is_negative.any():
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
    """Warn of fractional weights whose mean is far from 1, and refuse a total under 2.

    Fractions suggest a survey, whose weights often add up to a population, or to 1.
    """
    if weights.dtype.kind != "f":
        return
    total = weights.sum()
    advice = "If they are survey weights, divide them by their mean."
    if total < 2:
        raise BnscoreError(f"The weights in {name!r} add up to {total:g} observations. {advice}")
    if not 2 / 3 < total / len(weights) < 3 / 2:
        warn(
            f"The weights in {name!r} make {counted(len(weights), 'row')} count as {total:,.0f} "
            f"observations, and the evidence is as strong as that many would give. {advice}"
        )
