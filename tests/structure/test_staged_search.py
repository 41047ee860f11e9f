"""The search in stages, against the exact search and the graph that made the rows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import with_warnings
from support.tables import textbook

TRUTH = bn.DAG("a -> c; b -> c; c -> d; d -> f; e -> f; f -> g")


@pytest.fixture(scope="module")
def frame():
    """The effect of c on d is U-shaped, and f is a label with two measurements as its parents."""
    a, b, e, *noise = np.random.default_rng(0).normal(size=(7, 400))
    c = (a + b + noise[0]) / 2
    d = c**2 + noise[1] / 2
    f = d + e + noise[2] > 1
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": e, "f": f, "g": f + noise[3] / 2})


@pytest.fixture(autouse=True)
def screened_at_any_cost(monkeypatch):
    monkeypatch.setattr("bnscore.structure.strategy.PROOF_WORK", 0)


def learned(frame, **options):
    data = textbook(frame, continuous=[*"abcdeg"])
    return with_warnings(bn.learn_graph, data, model="auto", score="evidence", **options)[0]


def test_it_finds_the_best_graph_but_claims_no_proof(frame):
    found = learned(frame)
    best = learned(frame, search="exact", max_parents=2)
    assert found.graph == best.graph == TRUTH
    assert found.score == approx(best.score)
    assert best.optimal and not found.optimal


def test_no_unit_and_no_order_of_states_changes_the_graph(frame):
    other = frame.assign(c=1e6 * frame["c"] + 3, f=np.where(frame["f"], "a", "b"))
    assert learned(other[::-1]).graph == TRUTH


def test_a_long_table_climbs_from_the_graph_of_a_sample(frame, monkeypatch):
    expected = learned(frame)
    monkeypatch.setattr("bnscore.structure.staged_search.MAX_SKETCHED_ROWS", 399)
    monkeypatch.setattr("bnscore.structure.staged_search.SAMPLED_SHARE", 0.5)
    found = learned(frame)
    assert found.graph == learned(frame[::-1]).graph == TRUTH
    assert found.score == approx(expected.score)


def test_a_sample_in_which_a_column_is_constant_is_set_aside(frame, monkeypatch):
    data = textbook(frame.assign(g=(frame.index == 0) * 1.0), continuous=[*"abcdeg"])
    expected = with_warnings(bn.learn_graph, data, model="linear")[0]
    monkeypatch.setattr("bnscore.structure.staged_search.MAX_SKETCHED_ROWS", 399)
    assert with_warnings(bn.learn_graph, data, model="linear")[0].score == approx(expected.score)


def test_it_keeps_the_constraints_and_is_never_below_its_start(frame):
    found = learned(frame, required="g -> a", forbidden="c -> d", max_parents=2)
    assert ("g", "a") in found.graph.edges and ("c", "d") not in found.graph.edges
    assert max(len(found.graph.parents(name)) for name in frame) <= 2
    assert learned(frame, start=TRUTH, effort=0.01).graph == TRUTH


def test_a_time_limit_gives_a_graph_with_its_true_score(frame):
    found = learned(frame, time_limit=1e-6)
    assert found.stopped
    assert found.score == approx(bn.score_graph(found.fit.data, found, score="evidence").score)


def test_outcomes_get_the_parents_that_tables_deny_them(reference_data):
    pima = reference_data / "mixed/pima.csv.gz"
    data = with_warnings(textbook, pima, missing="drop", continuous="auto")[0]
    tiers = "Age, DiabetesPedigreeFunction, Pregnancies, SkinThickness; *; Outcome"
    found = with_warnings(bn.learn_graph, data, model="auto", score="evidence", tiers=tiers)[0]
    assert "Glucose" in found.graph.parents("Outcome")

    fair = textbook(reference_data / "mixed/fair.csv.gz", ordered=["religious", "rate_marriage"])
    only_outcome = {"allowed": "* -> affair", "score": "evidence"}
    assert "religious" in bn.learn_graph(fair, model="auto", **only_outcome).graph.parents("affair")
