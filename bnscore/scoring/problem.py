"""`Problem`: a score bound to data, within constraints."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from bnscore.data.encoded import Encoded
from bnscore.graph.constraints import Constraints
from bnscore.graph.dag import EdgesLike
from bnscore.running.monitor import Monitor
from bnscore.scores.base import CountScore, Score
from bnscore.scoring.family_scorer import FamilyScorer
from bnscore.scoring.scorer import Scorer


class Problem(NamedTuple):
    data: Encoded
    score: Score
    constraints: Constraints

    @classmethod
    def of(
        cls,
        data: Encoded,
        score: Score,
        max_parents: int | None,
        required: EdgesLike,
        forbidden: EdgesLike,
        tiers: Iterable[Iterable[str]],
    ) -> Problem:
        """A constant gets no edges: they change no score, so the prior alone would decide them."""
        constants = {name for name, size in zip(data.names, data.sizes, strict=True) if size == 1}
        limits = Constraints.build(data.names, max_parents, required, forbidden, tiers, constants)
        return cls(data, score, limits)

    def scorer(self, monitor: Monitor) -> Scorer:
        """Numba is loaded here, and no sooner."""
        data, score, constraints = self
        if isinstance(score, CountScore):
            from bnscore.scoring.count_scorer import CountScorer

            return CountScorer(data, score, constraints, monitor)
        return FamilyScorer(data, score, constraints, monitor)
