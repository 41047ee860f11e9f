"""Hill climbing takes the best move each time, and scores no family twice."""

import itertools

import numpy as np
import pytest
from pytest import approx

import bnscore as bn

from support.naive import (
    SCORES,
    graph_scorer,
    keeps,
    neighbours,
    random_constraints,
    random_dag,
    random_frame,
)


@pytest.mark.parametrize("seed", range(2 * len(SCORES)))
def test_hill_climbing_ends_where_no_move_helps(seed):
    random, score = np.random.default_rng(seed), SCORES[seed // 2]
    frame = random_frame(random, 7, 400)
    limits = random_constraints(random, frame.columns) if seed % 2 else {}
    start = None if limits else random_dag(random, frame.columns)
    found = bn.learn_graph(frame, search="hc", score=score, start=start, **limits)
    total = graph_scorer(frame, score)
    assert keeps(found.graph.edges, **limits) and not found.optimal
    assert found.score == approx(total(found.graph.edges)) == found.trace[-1]
    for moved in neighbours(found.graph.edges, frame.columns):
        assert not keeps(moved, **limits) or total(moved) < found.score + 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_each_move_is_the_best_one(seed):
    random = np.random.default_rng(seed)
    frame = random_frame(random, 8, 300)
    edges, total = random_dag(random, frame.columns, 0.4), graph_scorer(frame, "k2")
    trace = bn.learn_graph(frame, search="hc", score="k2", start=edges).trace
    for reached in trace[1:]:
        edges = max(neighbours(edges, frame.columns), key=total)
        assert reached == approx(total(edges), abs=1e-4)


def test_no_family_is_scored_twice(coronary):
    calls = []

    def counting(family):
        calls.append((family.child, family.parents))
        return bn.BIC()(family)

    found = bn.learn_graph(coronary, score=counting, search="hc")
    n, moves = 6, len(found.trace) - 1
    assert len(set(calls)) == len(calls) <= n * n + 2 * (n - 1) * moves
    assert found.graph == bn.learn_graph(coronary, search="hc").graph
    # After the first sweep, a move's new families share at most two children.
    runs = [len(list(run)) for _, run in itertools.groupby(calls[n * n :], lambda call: call[0])]
    assert len(runs) <= 2 * moves
