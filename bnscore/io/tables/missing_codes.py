"""Numbers that may be codes for a missing cell, such as −999."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import listing, option

MISSING_CODES = frozenset(sign * (10**digits - 1) for sign in (-1, 1) for digits in range(2, 10))


def warn_of_missing_codes(columns: Mapping[str, np.ndarray], source: str) -> None:
    """Such as −999 for "not asked": all nines, and further from the rest than those spread."""
    found = {}
    for name, values in columns.items():
        for end in {np.fmin.reduce(values), np.fmax.reduce(values)} & MISSING_CODES:
            rest = np.unique(values[np.isfinite(values) & (values != end)])
            if len(rest) > 2 and np.abs(rest - end).min() > 2 * np.ptp(rest):
                found[name] = f"{end:.0f}"
    if codes := sorted(set(found.values())):
        warn(
            f"{source}: {listing(codes)} in {listing(found)} lies far from all other values, and "
            f"counts as a number. If it means missing, give {option('na', codes)}, spelled as in "
            "the cells."
        )
