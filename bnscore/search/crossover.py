"""Operations on whole candidates: an order that fits one, and the best blend of two."""

from __future__ import annotations

import graphlib
import itertools
import math
from collections.abc import Sequence

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.search.incumbent import Candidate

TIE = 1e-7


def topological_order(parents: Sequence[Parents]) -> np.ndarray:
    return np.array(list(graphlib.TopologicalSorter(dict(enumerate(parents))).static_order()))


def cross(a: Candidate, b: Candidate) -> Candidate:
    """The better of two graphs, with those parts of the other in which that one is better.

    A reheated chain gains in some regions and loses in others. This keeps the gains.
    """
    if b.total > a.total - TIE:  # a tie goes to b, so that the search drifts among equivalents
        a, b = b, a
    parents, scores = list(a.parents), list(a.scores)
    part_of = differing_parts(a.parents, b.parents)
    for part in dict.fromkeys(part_of.values()):
        taken = set(part)
        while sum(b.scores[child] - scores[child] for child in taken) > TIE:
            blend = [b.parents[v] if v in taken else own for v, own in enumerate(parents)]
            try:
                topological_order(blend)
            except graphlib.CycleError as error:  # b has no cycle, so it lacks one of these edges
                edges = itertools.pairwise(error.args[1])
                taken.update(part_of[next(v for u, v in edges if u not in b.parents[v])])
            else:
                for child in taken:
                    parents[child], scores[child] = b.parents[child], b.scores[child]
    return Candidate(tuple(parents), tuple(scores), math.fsum(scores))


def differing_parts(a: Sequence[Parents], b: Sequence[Parents]) -> dict[int, frozenset[int]]:
    """Group the variables whose parents differ. A reversed edge's ends change together."""
    part_of = {child: frozenset([child]) for child in range(len(a)) if a[child] != b[child]}
    for child in part_of:
        for parent in a[child]:
            if child in b[parent] and parent not in part_of[child]:
                joined = part_of[child] | part_of[parent]
                part_of.update(dict.fromkeys(joined, joined))
    return part_of
