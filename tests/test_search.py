import functools
import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from naive import (
    SCORES,
    all_dags,
    graph_scorer,
    is_acyclic,
    keeps,
    neighbours,
    pattern,
    random_constraints,
    random_dag,
    random_frame,
)
from pytest import approx

import bnscore as bn
from bnscore.search.order.annealing import Chain, IndexedSets
from bnscore.search.order.ranked_sets import FoundSets, merged
from bnscore.search.parent_sets import END, ParentSetTable

LOCAL_SEARCHES = ["hc", "tabu"]
SEARCHES = [*LOCAL_SEARCHES, "order", "exact"]


@functools.cache
def medium():
    return random_frame(np.random.default_rng(5), 28, 1500, density=0.15)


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
    listed = FoundSets(np.array([v for v, _ in sets]), scores, members)
    tables = ParentSetTable.with_room(n)
    for half in (slice(0, None, 2), slice(1, None, 2), slice(0, 9)):
        tables = merged(tables, FoundSets(*(column[half] for column in listed)))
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
    data = bn.Dataset(reference_data / f"tables/{table}.csv.gz")
    for seed in range(1 if "search" in options else 5):
        assert bn.learn_graph(data, seed=seed, **options).score == approx(optimum, abs=2e-6)


def test_longer_searches_beat_hill_climbing():
    data = bn.Dataset(bn.load_dataset("alarm"))
    climbed = bn.learn_graph(data, search="hc").score
    assert bn.learn_graph(data, search="tabu").score > climbed + 1
    assert bn.learn_graph(data, search="hc", restarts=10).score > climbed + 1
    truth = bn.score_graph(data, bn.load_dataset("alarm-graph")).score
    assert bn.learn_graph(data).score >= max(climbed, truth)


@pytest.mark.parametrize("rows", [500, 50_000])
def test_a_hidden_xor(rows):
    frame = pd.DataFrame(np.random.default_rng(rows).integers(0, 2, (rows, 32)))
    frame["xor"] = frame[7] ^ frame[21]
    graph = bn.learn_graph(frame).graph
    trio = {"7", "21", "xor"}
    assert any(trio - {v} <= set(graph.parents(v)) for v in trio)


@pytest.mark.parametrize("search", SEARCHES)
def test_a_users_score_can_rule_families_out(coronary, search):
    def one_parent(family):
        return bn.BIC()(family) if len(family.parents) < 2 else -math.inf

    found = bn.learn_graph(coronary, score=one_parent, search=search, effort=0.1)
    assert found.score == approx(bn.learn_graph(coronary, max_parents=1).score)
    assert "need not score the same" in " ".join(str(pickle.loads(pickle.dumps(found))).split())


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(
    "columns", [{"A": "xyxy"}, {"A": "xyxy", "B": "cccc", "C": "dddd"}, {"A": "x", "B": "y"}]
)
def test_tables_with_nothing_to_learn(search, columns):
    frame = pd.DataFrame({name: list(cells) for name, cells in columns.items()})
    assert bn.learn_graph(frame, search=search, effort=0.05).graph == bn.DAG([], columns)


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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"required": "A -> B", "forbidden": [("A", "B")]},
            "A -> B is both required and forbidden",
        ),
        ({"required": "A -> B -> C -> A"}, "contradict.*cycle"),
        ({"required": "B -> A", "tiers": [["A"], ["B"]]}, "B -> A runs back"),
        ({"required": "A -> C; B -> C", "max_parents": 1}, "'C' has 2 required parents"),
        ({"tiers": [["A"], ["A", "B"]]}, "'A' is in two tiers"),
        ({"start": "A -> B", "forbidden": "A -> B"}, "start graph has the edge A -> B"),
        ({"start": "A -> B", "required": "B -> C"}, "lacks the required edge B -> C"),
        ({"start": "A -> B", "max_parents": 0}, "'B' has 1 start-graph parent"),
        ({"required": ("A", "B")}, "as a list of pairs or as 'A -> B'"),
        ({"forbidden": "A -> Z"}, "forbidden edge names 'Z'"),
        ({"restarts": 2}, "restarts is for"),
        ({"effort": 0}, "effort must be"),
        ({"search": "best"}, "search must be one of"),
        ({"score": "bde"}, "score must be one of"),
    ],
)
def test_conflicts_are_named(options, message):
    with pytest.raises(bn.BnscoreError, match=message):
        bn.learn_graph(random_frame(np.random.default_rng(0), 3, 50), **options)


def test_the_order_search_stops_once_its_restarts_agree(monkeypatch):
    easy = random_frame(np.random.default_rng(3), 30, 3000, density=0.05)
    found = bn.learn_graph(easy)
    assert "restarts kept finding" in " ".join(str(found).split())
    monkeypatch.setattr("bnscore.search.order.agreement.MIN_VOTES", math.inf)
    longer = bn.learn_graph(easy)
    assert longer.score == approx(found.score) and "A higher effort" in " ".join(
        str(longer).split()
    )
