"""Choosing the scorer for a search. Numba is loaded here, and no sooner."""

from __future__ import annotations

from bnscore.data.encoded import Encoded
from bnscore.graph.constraints import Constraints
from bnscore.progress import Monitor
from bnscore.scoring.scorer import Scorer
from bnscore.scores.base import BuiltInScore, Score

MOST_COMPILED_SAMPLES = 2**32 - 1  # the kernels count in 32 bits


def make_scorer(data: Encoded, score: Score, constraints: Constraints, monitor: Monitor) -> Scorer:
    if isinstance(score, BuiltInScore) and data.n_samples <= MOST_COMPILED_SAMPLES:
        from bnscore.scoring.compiled_scorer import CompiledScorer

        return CompiledScorer(data, score, constraints, monitor)
    return Scorer(data, score, constraints, monitor)
