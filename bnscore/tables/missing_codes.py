"""Numbers that may be codes for a missing cell, such as −999."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import listing
from bnscore.tables.label_warnings import missing_remedy

MISSING_CODES = frozenset(sign * (10**digits - 1) for sign in (-1, 1) for digits in range(2, 10))


def missing_codes(values: np.ndarray) -> list[float]:
    """A minimum or maximum that is all nines, and lies over twice their range from the rest."""
    codes = []
    for extreme in sorted({np.fmin.reduce(values), np.fmax.reduce(values)} & MISSING_CODES):
        rest = np.unique(values[np.isfinite(values) & (values != extreme)])
        if len(rest) > 2 and np.abs(rest - extreme).min() > 2 * np.ptp(rest):
            codes.append(extreme)
    return codes


def warn_of_missing_codes(
    columns: Mapping[str, np.ndarray], source: str, *, can_keep: bool = True
) -> None:
    suspects = {
        name: f"{code:.0f}" for name, values in columns.items() for code in missing_codes(values)
    }
    if codes := sorted(set(suspects.values())):
        remedy = missing_remedy(codes, can_keep=can_keep)
        warn(
            f"{source}: {listing(codes)} in {listing(suspects)} lies far from all other values, "
            f"and counts as a number. If it means missing, {remedy}. Spell it as in "
            "the cells."
        )
