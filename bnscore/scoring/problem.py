"""`Problem`: a score bound to data, within constraints."""

from __future__ import annotations

import math
from typing import NamedTuple

from bnscore.data.encoded import Encoded
from bnscore.data.spread import Spread
from bnscore.graph.constraints import Constraints
from bnscore.graph.knowledge import Knowledge
from bnscore.running.monitor import Monitor
from bnscore.scores.base import CountScore, Score
from bnscore.scoring.family_scorer import FamilyScorer, family_cost
from bnscore.scoring.scorer import Scorer

# The work up to which NumPy is done before Numba would have loaded, let alone compiled.
SMALL_JOB = 0.4


class Problem(NamedTuple):
    data: Encoded
    score: Score
    constraints: Constraints

    @classmethod
    def of(cls, data: Encoded, score: Score, knowledge: Knowledge) -> Problem:
        """A constant gets no edges: they change no score, so the prior alone would decide them."""
        constants = {name for name, size in zip(data.names, data.sizes, strict=True) if size == 1}
        return cls(data, score, Constraints.build(data.names, knowledge, constants))

    def scorer(self, monitor: Monitor, most_families: float = math.inf) -> Scorer:
        """`most_families` bounds how many the job will score. A small job never loads Numba."""
        data, score, constraints = self
        is_small = most_families * family_cost(data.n_rows) <= SMALL_JOB
        if not isinstance(score, CountScore):
            return FamilyScorer(data, score, constraints, monitor, is_small=is_small)
        if is_small:  # a cluster's distinct rows are then few enough to fetch
            return FamilyScorer(data.gathered(), score, constraints, monitor, is_small=True)
        from bnscore.scoring.cluster_scorer import ClusterScorer  # these load Numba
        from bnscore.scoring.count_scorer import CountScorer

        kind = ClusterScorer if isinstance(data, Spread) else CountScorer
        return kind(data, score, constraints, monitor)
