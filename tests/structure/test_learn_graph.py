"""What holds for every search: the optima, repeatable results, and stopping early."""

import functools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import (
    SCORES,
    all_dags,
    graph_scorer,
    is_acyclic,
    keeps,
    pattern,
    random_constraints,
    random_frame,
)
from support.tables import textbook

LOCAL_SEARCHES = ["hc", "tabu"]
SEARCHES = [*LOCAL_SEARCHES, "order", "exact"]


@functools.cache
def medium():
    return random_frame(np.random.default_rng(5), 28, 1500, density=0.15)


@pytest.mark.parametrize("search", ["hc", "tabu", "order"])
def test_no_order_of_rows_columns_or_threads_matters(search):
    options = {"search": search, "effort": 0.3, "restarts": 0 if search == "order" else 2}
    expected = bn.learn_graph(medium(), n_jobs=1, **options)
    for seed in (1, 2):
        shuffled = (
            medium().sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
        )
        found = bn.learn_graph(shuffled, n_jobs=seed + 1, **options)
        assert (found.graph, found.trace) == (expected.graph, expected.trace)


@pytest.mark.parametrize("seed", range(3 * len(SCORES)))
def test_searches_against_enumeration(seed):
    random, score = np.random.default_rng(seed), SCORES[seed // 3]
    frame = random_frame(random, 4 + seed % 2 * (seed < 6), 150)
    limits = random_constraints(random, frame.columns) if seed % 3 else {}
    allowed = [edges for edges in all_dags(tuple(frame.columns)) if keeps(edges, **limits)]
    best = max(map(graph_scorer(frame, score), allowed))
    for search in SEARCHES:
        restarts = 3 * (search in ("hc", "tabu"))
        found = bn.learn_graph(
            frame, score=score, search=search, effort=0.3, restarts=restarts, **limits
        )
        assert keeps(found.graph.edges, **limits) and found.optimal == (search == "exact")
        assert found.score < best + 1e-7
        assert search in LOCAL_SEARCHES or found.score == approx(best, abs=1e-7)
    own = pattern(found.graph.edges)
    fixed = frozenset.intersection(*(edges for edges in allowed if pattern(edges) == own))
    assert set(found.reversible_edges) == set(found.graph.edges) - fixed


@pytest.mark.parametrize("search", ["auto", "order", "exact"])
def test_coronary_optima(coronary, search):
    found = bn.learn_graph(coronary, search=search)
    assert found.score == approx(-6717.265384, abs=1e-6)
    assert found.search == search.replace("auto", "exact")
    constrained = bn.learn_graph(
        coronary,
        search=search,
        tiers=[["Family"], ["Smoking", "M. Work", "P. Work"], ["Pressure", "Proteins"]],
        forbidden=[("Family", "Smoking")],
        required="Smoking -> Pressure",
        max_parents=3,
    )
    assert constrained.score == approx(-6724.545985, abs=1e-6)


# From dynamic programming, and from the optima published with GOBNILP.
@pytest.mark.parametrize(
    ("table", "options", "optimum"),
    [
        ("college-plans", {}, -45609.423197),
        ("sachs", {}, -36943.408784),
        ("nltcs", {}, -98402.516411),
        ("nltcs", {"search": "exact"}, -98402.516411),
        ("learning-test", {"score": "bdeu"}, -24028.094778),
        ("learning-test", {"score": "bdeu", "max_parents": 1}, -24933.777023),
        ("alarm", {"max_parents": 3}, -218632.315680),
        ("insurance", {"max_parents": 3}, -264708.859751),
        ("hailfinder", {"max_parents": 3}, -990162.805040),
        (
            "college-plans",
            {
                "score": bn.BDeu(5),
                "tiers": [["sex", "ses"], ["iq", "pe"], ["cp"]],
                "forbidden": "sex -> ses -> sex",
            },
            -45652.726872,
        ),
    ],
)
def test_published_optima(reference_data, table, options, optimum):
    data = textbook(reference_data / f"tables/{table}.csv.gz")
    for seed in range(1 if "search" in options or table == "hailfinder" else 2):
        assert bn.learn_graph(data, seed=seed, **options).score == approx(optimum, abs=2e-6)


def test_longer_searches_beat_hill_climbing():
    data = textbook(bn.load_dataset("alarm"))
    climbed = bn.learn_graph(data, search="hc").score
    assert bn.learn_graph(data, search="tabu").score > climbed + 1
    assert bn.learn_graph(data, search="hc", restarts=10).score > climbed + 1
    truth = bn.score_graph(data, bn.load_dataset("alarm-graph")).score
    assert bn.learn_graph(data).score >= max(climbed, truth)


@pytest.mark.parametrize("search", SEARCHES)
def test_a_users_score_can_rule_families_out(coronary, search):
    def one_parent(family):
        return bn.BIC()(family) if len(family.parents) < 2 else -math.inf

    found = bn.learn_graph(coronary, score=one_parent, search=search, effort=0.1)
    assert found.score == approx(bn.learn_graph(coronary, max_parents=1).score)
    assert "bias of one_parent" in " ".join(str(pickle.loads(pickle.dumps(found))).split())


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(
    "columns", [{"A": "xyxy"}, {"A": "xyxy", "B": "cccc", "C": "dddd"}, {"A": "x", "B": "y"}]
)
def test_tables_with_nothing_to_learn(search, columns):
    frame = pd.DataFrame({name: list(cells) for name, cells in columns.items()})
    assert bn.learn_graph(textbook(frame), search=search, effort=0.05).graph == bn.DAG([], columns)


@pytest.mark.parametrize("search", ["auto", "hc"])
def test_a_time_limit_leaves_a_valid_graph(search):
    found = bn.learn_graph(medium(), search=search, time_limit=1e-9, required="V001 -> V002")
    assert found.stopped and not found.optimal and ("V001", "V002") in found.graph.edges
    assert is_acyclic(found.graph.edges)
    assert found.score == approx(bn.score_graph(medium(), found.graph).score)


def test_ctrl_c_propagates(coronary):
    def impatient(family):
        if len(family.parents) == 3:
            raise KeyboardInterrupt
        return bn.BIC()(family)

    with pytest.raises(KeyboardInterrupt) as caught:
        bn.learn_graph(coronary, score=impatient)
    assert caught.value.best_so_far.stopped and caught.value.best_so_far.graph.edges


def test_exact_search_refuses_what_would_not_fit():
    with pytest.raises(bn.BnscoreError, match="at most 25 variables.*--search order"):
        bn.learn_graph(medium(), search="exact")
    with pytest.raises(bn.BnscoreError, match="max_parents.*--search order"):
        bn.learn_graph(medium().iloc[:, :24], search="exact", score="bdeu")
