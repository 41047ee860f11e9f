"""Operations on whole candidates: an order that fits one, and the best blend of two."""

from __future__ import annotations

import graphlib
import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from bnscore.graph.constraints import Parents
from bnscore.search.incumbent import Candidate


def fitting_order(parents: Sequence[Parents]) -> np.ndarray:
    return np.array(list(graphlib.TopologicalSorter(dict(enumerate(parents))).static_order()))


def cross(a: Candidate, b: Candidate) -> Candidate:
    """Take the better graph's families in each strong component of the two graphs' union.

    Any cycle in a blend would lie within one such component, where all families are of one DAG.
    """
    n = len(a.parents)
    union = [x if x == y else tuple({*x, *y}) for x, y in zip(a.parents, b.parents, strict=True)]
    ends = np.array([parent for parents in union for parent in parents], np.int32)
    starts = np.cumsum([0, *map(len, union)], dtype=np.int32)
    _, labels = connected_components(
        csr_array((np.ones(len(ends)), ends, starts), (n, n)), connection="strong"
    )
    # A tie goes to b, so that repeated crossing drifts among equivalent graphs.
    takes_b = (np.bincount(labels, np.subtract(b.scores, a.scores)) > -1e-7)[labels].tolist()
    sources = list(enumerate(b if flag else a for flag in takes_b))
    scores = tuple(source.scores[child] for child, source in sources)
    return Candidate(tuple(s.parents[child] for child, s in sources), scores, math.fsum(scores))
