"""When two scores are the same, and the order of models that tie."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

# Gains in score are rounded to a grid before they are ranked, so that rounding error cannot break
# a tie. A step of the grid is this many tolerances.
TOLERANCES_PER_STEP = 100


def tolerance(total: float) -> float:
    """The largest difference that is a tie: above rounding error, and far below a real one."""
    return 1e-9 + 1e-12 * abs(total)


def is_tied(a: float, b: float) -> bool:
    return a == b or (math.isfinite(a) and abs(a - b) <= tolerance(a))


def best_first(values: Mapping[Any, float]) -> list[list[Any]]:
    """The keys by falling value, in groups that tie. Within one, numbers come before names."""
    groups: list[list[Any]] = []
    for name in sorted(values, key=values.__getitem__, reverse=True):
        if not groups or not is_tied(values[groups[-1][0]], values[name]):
            groups.append([])
        groups[-1].append(name)
    return [sorted(group, key=_by_name) for group in groups]


def _by_name(name: object) -> tuple[int, Any]:
    if isinstance(name, int | float):
        return 0, name
    return 1, str(name)
