"""When two scores are the same."""

from __future__ import annotations

import math

# Gains are ranked on a grid of so many tolerances, so that a tie goes to the first name whatever
# the rounding.
TOLERANCES_PER_STEP = 100


def tolerance(total: float) -> float:
    """Scores this close are tied: above rounding error, and far below any real difference."""
    return 1e-9 + 1e-12 * abs(total)


def is_tied(a: float, b: float) -> bool:
    return a == b or (math.isfinite(a) and abs(a - b) <= tolerance(a))
