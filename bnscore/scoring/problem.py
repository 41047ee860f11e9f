"""`Problem`: a score bound to data, within constraints."""

from __future__ import annotations

from typing import NamedTuple

from bnscore.data.encoded import Encoded
from bnscore.graph.constraints import Constraints
from bnscore.running.monitor import Monitor
from bnscore.scores.base import CountScore, Score
from bnscore.scoring.family_scorer import FamilyScorer
from bnscore.scoring.scorer import Scorer


class Problem(NamedTuple):
    data: Encoded
    score: Score
    constraints: Constraints

    def scorer(self, monitor: Monitor) -> Scorer:
        """Numba is loaded here, and no sooner."""
        data, score, constraints = self
        if isinstance(score, CountScore):
            from bnscore.scoring.count_scorer import CountScorer

            return CountScorer(data, score, constraints, monitor)
        return FamilyScorer(data, score, constraints, monitor)
