"""The labels of one column that mean missing: markers such as `NA`, and codes such as −999.

Each column is judged alone, since 99 may be a real score beside a code for hours of sleep.
"""

from __future__ import annotations

import re

import numpy as np

from bnscore.schema.profile import Profile
from bnscore.tables.labels import MISSING_MARKERS, label_of
from bnscore.tables.numbers import are_numbers

NINES = {10**digits - 1 for digits in range(2, 10)}


def missing_labels(profile: Profile) -> set[str]:
    if profile.is_typed_number:
        return set(map(label_of, missing_codes(profile.numbers))) if profile.n_distinct else set()
    labels = profile.labels
    markers = {label for label in labels if label.lower() in MISSING_MARKERS}
    rest = [label for label in labels if label not in markers]
    if len(markers) > 1 and not rest:  # then they are the column's own words
        return set()
    if len(rest) > 2 and all(re.fullmatch("[A-Z]{2}", label) for label in rest):
        markers.discard("NA")  # Namibia, or North America
    if len(rest) > 3 and are_numbers(rest):
        codes = missing_codes(profile.numbers)
        markers |= {s for s, number in zip(labels, profile.numbers, strict=True) if number in codes}
    return markers


def missing_codes(values: np.ndarray) -> list[float]:
    """A minimum or maximum that is all nines, and lies over twice their range from the rest."""
    codes = []
    for extreme in sorted({np.fmin.reduce(values), np.fmax.reduce(values)}):
        if abs(extreme) in NINES:
            rest = np.unique(values[np.isfinite(values) & (values != extreme)])
            if len(rest) > 2 and np.abs(rest - extreme).min() > 2 * np.ptp(rest):
                codes.append(extreme)
    return codes
