"""Searches on continuous and mixed tables, against every graph and in any units."""

import functools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import (
    all_dags,
    family_score,
    keeps,
    random_constraints,
    random_measurements,
    regression_score,
    with_warnings,
)
from support.tables import measured, textbook


def total(frame, score):
    @functools.cache
    def family(child, parents):
        if child[0] == "x":
            return regression_score(frame, child, parents, score)
        if any(parent[0] == "x" for parent in parents):
            return -math.inf
        return family_score(frame.astype("category"), child, parents, score.replace("bge", "bdeu"))

    return lambda edges: sum(family(v, tuple(sorted(a for a, b in edges if b == v))) for v in frame)


@pytest.mark.parametrize("seed", range(6))
def test_searches_and_sums_against_every_graph(seed):
    random, score = np.random.default_rng(seed), ["bic", "bge"][seed % 2]
    factors = [0, 0, 1, 1, 2, 0][seed]
    frame = random_measurements(random, 4 - factors, 60, 0.7, factors)
    limits = random_constraints(random, frame.columns) if seed == 5 else {}
    scores = [
        total_of(g)
        for total_of in [total(frame, score)]
        for g in all_dags(tuple(frame))
        if keeps(g, **limits)
    ]
    for search in ("exact", "order"):
        found = bn.learn_graph(measured(frame), score=score, search=search, **limits)
        assert found.score == approx(max(scores)) and keeps(found.graph.edges, **limits)
    posterior = bn.edge_posterior(measured(frame), score=score, **limits)
    assert posterior.log_sum == approx(np.logaddexp.reduce(scores))
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


@pytest.mark.parametrize("seed", range(4))
def test_the_order_search_reaches_the_proven_best(seed):
    random = np.random.default_rng(seed)
    data = measured(random_measurements(random, 11, 300, 0.6))
    options = {
        "score": ["bic", "bge"][seed % 2],
        **(random_constraints(random, data.variables) if seed > 1 else {}),
    }
    found, best = (
        with_warnings(bn.learn_graph, data, search=s, **options)[0] for s in ("order", "exact")
    )
    assert found.score == approx(best.score) == found.trace[-1]


@pytest.mark.parametrize(("n", "factors", "score"), [(25, 0, "bic"), (25, 0, "bge"), (5, 2, "bic")])
def test_units_origins_and_orders_change_no_graph(n, factors, score):
    frame = random_measurements(np.random.default_rng(n), n, 400, 3 / n, factors)
    found = bn.learn_graph(measured(frame), score=score, effort=0.3)
    moved = frame.assign(x1=frame["x1"] * 1e9 + 1e12, x2=frame["x2"] * 1e-9)
    assert bn.learn_graph(measured(moved), score=score, effort=0.3).graph == found.graph
    again = bn.learn_graph(measured(frame.iloc[::-1, ::-1]), score=score, effort=0.3, n_jobs=1)
    assert (again.graph, again.score) == (found.graph, found.score)


def test_a_dose_that_cures_is_found():
    random = np.random.default_rng(0)
    dose = random.uniform(0, 10, 400)
    trial = pd.DataFrame({"dose": dose, "cured": random.uniform(0, 10, 400) < dose, "set": "dose"})
    randomised = bn.Dataset(trial, interventions="set")
    assert bn.learn_graph(randomised).graph.edges == (("dose", "cured"),)
    cut = textbook(trial, discretize="dose", interventions="set")
    assert bn.learn_graph(cut).graph.edges == (("dose", "cured"),)
