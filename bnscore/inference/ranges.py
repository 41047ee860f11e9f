"""The least and the greatest value of each measurement, which a fitted network keeps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from bnscore.data.cluster.distributed_table import at_least_extremes
from bnscore.data.encoded import Encoded

Ranges: TypeAlias = Mapping[str, tuple[float, float]]


def ranges_of(data: Encoded) -> Ranges:
    """Gaps are passed over. A time to an event has its follow-up instead."""
    return {
        name: (float(np.fmin.reduce(column)), float(np.fmax.reduce(column)))
        for name, column in at_least_extremes(data.raw_values).items()
        if not data.variable(name).follow_up
    }


def is_far_outside(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """By more than half the range's width. New rows often fall a little outside."""
    margin = high / 2 - low / 2
    return (values < low - margin) | (values > high + margin)
