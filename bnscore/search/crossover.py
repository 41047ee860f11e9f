"""Crossover of two graphs: the better one takes over the parts in which the other scores higher.

A restarted search gains in some regions of the graph and loses in others. This keeps the gains.
"""

from __future__ import annotations

import graphlib
import itertools
import math
from collections.abc import Sequence

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.search.incumbent import Candidate

TIE = 1e-7  # scores this close are equal


def topological_order(parents: Sequence[Parents]) -> np.ndarray:
    """The variables, each after its parents. A cycle raises `graphlib.CycleError`."""
    return np.array(list(graphlib.TopologicalSorter(dict(enumerate(parents))).static_order()))


def find_cycle(parents: Sequence[Parents]) -> list[tuple[int, int]]:
    """The edges of some cycle, as (parent, child), or none if the graph is acyclic."""
    try:
        topological_order(parents)
    except graphlib.CycleError as error:
        return list(itertools.pairwise(error.args[1]))
    return []


def cross(a: Candidate, b: Candidate) -> Candidate:
    """The better of two graphs, with those parts of the other in which that one is better."""
    # A tie goes to b, so that the search drifts among equivalent graphs.
    base, donor = (b, a) if b.total > a.total - TIE else (a, b)
    parents = list(base.parents)
    scores = list(base.scores)
    part_of = differing_parts(base.parents, donor.parents)
    for part in dict.fromkeys(part_of.values()):
        taken = set(part)
        while sum(donor.scores[child] - scores[child] for child in taken) > TIE:
            blend = [donor.parents[v] if v in taken else kept for v, kept in enumerate(parents)]
            if cycle := find_cycle(blend):
                # The donor is acyclic, so it lacks one of these edges. Take that part of it too.
                head = next(child for parent, child in cycle if parent not in donor.parents[child])
                taken.update(part_of[head])
            else:
                for child in taken:
                    parents[child] = donor.parents[child]
                    scores[child] = donor.scores[child]
    return Candidate(tuple(parents), tuple(scores), math.fsum(scores))


def differing_parts(a: Sequence[Parents], b: Sequence[Parents]) -> dict[int, frozenset[int]]:
    """Map each variable whose parents differ to its part: the variables that must change with it.

    The two ends of a reversed edge are in the same part.
    """
    part_of = {child: frozenset([child]) for child in range(len(a)) if a[child] != b[child]}
    for child in part_of:
        for parent in a[child]:
            if child in b[parent] and parent not in part_of[child]:
                joined = part_of[child] | part_of[parent]
                part_of.update(dict.fromkeys(joined, joined))
    return part_of
