"""The best graph that a search has met so far."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from bnscore.graph.constraints import Parents


class Candidate(NamedTuple):
    """A graph, with the score of each family and their sum."""

    parents: tuple[Parents, ...]
    scores: tuple[float, ...]
    total: float


def tolerance(total: float) -> float:
    """Scores this close are tied: above rounding error, and far below any real difference."""
    return 1e-9 + 1e-12 * abs(total)


class Incumbent:
    """Searches offer their graphs here, so that one is at hand whenever they are cut short."""

    def __init__(self, start: Sequence[Parents]) -> None:
        self.best = Candidate(tuple(start), (), -math.inf)  # not scored yet
        self.trace: list[tuple[str, float]] = []  # each improvement, with the search that made it

    def offer(
        self, search: str, parents: Sequence[Parents], scores: Sequence[float], total: float
    ) -> bool:
        """Keep the graph if it is better, and say so."""
        if not total - tolerance(total) > self.best.total:
            return False
        self.best = Candidate(tuple(parents), tuple(scores), total)
        self.trace.append((search, total))
        return True
