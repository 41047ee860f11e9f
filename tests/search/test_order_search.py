"""The search over orders: annealing, parents that only help together, and when it stops."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.scorer.parent_lists import END
from bnscore.search.order.annealing import Chain, IndexedSets
from bnscore.search.order.ranked_sets import ScoredSets, merged
from bnscore.search.parent_sets import ParentSetTable

from support.naive import random_frame


def test_annealing_leaves_each_variable_its_best_fitting_set():
    random, n = np.random.default_rng(0), 6
    sets = [
        (v, s)
        for v in range(n)
        for k in range(3)
        for s in itertools.combinations(set(range(n)) - {v}, k)
    ]
    scores = random.normal(size=len(sets))
    members = np.array([[*s, END, END, END][:3] for _, s in sets], np.int32)
    listed = ScoredSets(np.array([v for v, _ in sets]), scores, members)
    tables = ParentSetTable.with_room(n)
    for half in (slice(0, None, 2), slice(1, None, 2), slice(0, 9)):
        tables = merged(tables, ScoredSets(*(column[half] for column in listed)))
    scored = list(zip(sets, scores, strict=True))
    needed = [
        x
        for (v, s), x in scored
        if not any(u == v and set(t) < set(s) and y >= x for (u, t), y in scored)
    ]
    assert sorted(tables.scores) == sorted(needed)

    chain = Chain(np.arange(n), 1.0, random)
    for temperature in (5, 1, 0.1):
        chain.anneal(IndexedSets.of(tables), np.full(3, float(temperature)))
        for place, child in enumerate(chain.order.variables):
            fitting = [
                x
                for (v, s), x in scored
                if v == child and set(s) <= set(chain.order.variables[:place])
            ]
            assert tables.scores[chain.order.chosen[child]] == max(fitting)


@pytest.mark.parametrize("rows", [500, 50_000])
def test_a_hidden_xor(rows):
    frame = pd.DataFrame(np.random.default_rng(rows).integers(0, 2, (rows, 32)))
    frame["xor"] = frame[7] ^ frame[21]
    graph = bn.learn_graph(frame).graph
    trio = {"7", "21", "xor"}
    assert any(trio - {v} <= set(graph.parents(v)) for v in trio)


def test_the_order_search_stops_once_its_restarts_agree(monkeypatch):
    easy = random_frame(np.random.default_rng(3), 30, 3000, density=0.05)
    found = bn.learn_graph(easy)
    assert "Restarts kept finding" in found.summary().method[0]
    monkeypatch.setattr("bnscore.search.order.agreement.MIN_VOTES", math.inf)
    longer = bn.learn_graph(easy)
    assert longer.score == approx(found.score) and "A higher effort" in longer.summary().method[0]
