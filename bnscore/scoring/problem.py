"""`Problem`: a score bound to data, within constraints."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.data.spread import Spread
from bnscore.graph.constraints import Constraints, Parents
from bnscore.graph.knowledge import Knowledge
from bnscore.running.monitor import Monitor
from bnscore.scores.base import CountScore, Score
from bnscore.scoring.family_scorer import FamilyScorer, family_cost
from bnscore.scoring.scorer import Scorer, toggled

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

    def first_graph(self) -> list[Parents]:
        """The required edges. A hidden variable without a child would never gain one, so it
        starts as a parent of all that may have it."""
        data, _, limits = self
        parents = list(limits.required)
        for hidden in map(data.index.__getitem__, data.hidden):
            if not any(hidden in own for own in parents) and not parents[hidden]:
                for child in np.flatnonzero(limits.optional[:, hidden]).tolist():
                    if (
                        len(parents[child]) < limits.max_parents
                        and data.names[child] not in data.hidden
                    ):
                        parents[child] = toggled(parents[child], hidden)
        return parents

    def scorer(self, monitor: Monitor, most_families: float = math.inf) -> Scorer:
        """`most_families` bounds how many the job will score. A small job never loads Numba."""
        data, score, constraints = self
        assert not data.has_gaps, "no score of rows with gaps is a sum over families"
        is_small = most_families * family_cost(data.n_rows) <= SMALL_JOB
        if not isinstance(score, CountScore):
            return FamilyScorer(data, score, constraints, monitor, is_small=is_small)
        if is_small:  # a cluster's distinct rows are then few enough to fetch
            return FamilyScorer(data.gathered(), score, constraints, monitor, is_small=True)
        from bnscore.scoring.cluster_scorer import ClusterScorer  # these load Numba
        from bnscore.scoring.count_scorer import CountScorer

        kind = ClusterScorer if isinstance(data, Spread) else CountScorer
        return kind(data, score, constraints, monitor)
