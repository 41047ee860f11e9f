"""Reading and checking a column of weights, which says how much each row counts."""

from __future__ import annotations

import math
import re
from dataclasses import replace

import numpy as np

from bnscore.core.choices import WeightType
from bnscore.core.errors import BnscoreError, Remedy, warn, with_remedies
from bnscore.core.phrases import counted
from bnscore.data.encoded import Encoded
from bnscore.tables.sourced_frame import SourcedFrame

MAX_SAMPLES = 2**53  # the last whole number that a float holds exactly
MAX_UNASKED = 10  # the mean weight up to which whole numbers are surely frequencies
_AS_SURVEY = Remedy("take them as survey weights", "weight_type", "survey")
_COUNT_NAME = re.compile(r"freq\w*|n|counts?|number|total|cases", re.IGNORECASE)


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
    return _summing_exactly(weights)


def _summing_exactly(weights: np.ndarray) -> np.ndarray:
    step = 2 * math.ulp(math.fsum(weights))  # whole multiples of this lose nothing when added
    return np.where(weights > 0, np.maximum(np.round(weights / step), 1) * step, 0)


def weighted_as(
    data: Encoded, name: str, weight_type: WeightType | None, *, is_auto: bool
) -> Encoded:
    """Survey weights are scaled to add up to their effective size, (Σ w)² / Σ w²."""
    weights = data.row_weights
    if (weight_type or (is_auto and _likely_type(data, name))) != "survey":
        if not data.has_whole_weights:
            _check_fractions(data, name, is_named=weight_type is not None)
        return data
    shares = weights / weights.max()
    scaled = shares * (math.fsum(shares) / math.fsum(shares**2))
    return replace(data, weights=_summing_exactly(scaled), survey_weights=name)


def _check_fractions(data: Encoded, name: str, *, is_named: bool) -> None:
    """A survey's weights often add up to a population, or to 1."""
    total = data.n_samples
    if total < 2:
        raise BnscoreError(f"The weights in {name!r} add up to {total:g} observations.", _AS_SURVEY)
    if not is_named and not 2 / 3 < total / data.n_rows < 3 / 2:
        rows = counted(data.n_rows, "row")
        problem = f"The weights in {name!r} make {rows} count as {total:,.0f} observations."
        warn(with_remedies(problem, _AS_SURVEY))


def _likely_type(data: Encoded, name: str) -> WeightType:
    if not data.has_whole_weights:
        return "survey"
    if data.n_samples <= MAX_UNASKED * data.n_rows or _COUNT_NAME.fullmatch(name):
        return "frequency"
    # A table of frequencies has each combination once, or equally often if a column was left out.
    repeats = replace(data, weights=None).distinct().row_weights
    is_measured = any(len(np.unique(v)) > data.n_rows / 2 for v in data.values.values())
    if np.ptp(repeats) or is_measured:
        raise BnscoreError(
            f"As frequencies, the weights in {name!r} would make {counted(data.n_rows, 'row')} "
            f"count as {data.n_samples:,} observations. But the rows look like individuals.",
            _AS_SURVEY,
            Remedy("as frequencies", "weight_type", "frequency"),
        )
    return "frequency"
