"""The search in stages, against the exact search and the graph that made the rows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import with_warnings
from support.tables import take_samples_of, textbook, weak_and_strong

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


def test_a_long_table_climbs_from_the_graph_of_a_sample(monkeypatch):
    frame = weak_and_strong(6000)
    whole = with_warnings(bn.learn_graph, frame, probabilities=False)[0]
    take_samples_of(monkeypatch, 300)
    found, again = (with_warnings(bn.learn_graph, rows)[0] for rows in (frame, frame[::-1]))
    assert found.fit.data.choosing_rows.n_rows < 400 and found.probabilities is None
    assert (found.graph, found.score) == (again.graph, again.score)
    assert found.graph.cpdag() == whole.graph.cpdag() and "faint" in found.graph.parents("y")
    weights = found.fit.network(found.traits.prior).coefficients.set_index(["child", "parent"])
    slopes = np.linalg.lstsq(frame[["x", "faint"]].assign(c=1), frame["y"])[0]
    assert weights.loc[("y", "faint"), "estimate"] == approx(slopes[1], abs=0.003)


def test_the_sums_over_a_long_table_give_the_scores_of_its_rows(monkeypatch):
    """But for the priors, whose units are now the sample's."""
    frame, graph = weak_and_strong(6000), "x -> y; x -> label; x -> dose; label -> count"
    expected = with_warnings(bn.score_graph, frame, graph, model="linear")[0]
    of_auto = with_warnings(bn.score_graph, frame, graph)[0]
    take_samples_of(monkeypatch, 2000)
    found = with_warnings(bn.score_graph, frame, graph, model="linear")[0]
    assert found.log_likelihood == approx(expected.log_likelihood, abs=1e-5)
    assert found.score == approx(expected.score, abs=0.5)
    found = with_warnings(bn.score_graph, frame, graph)[0]
    assert found.forms["dose"].startswith("heaped") and found.score == approx(
        of_auto.score, rel=1e-3
    )


def test_a_sample_keeps_what_is_rare(frame, monkeypatch):
    rare = frame.assign(g=(frame.index == 0) * 1.0, f=np.where(frame.index == 1, "odd", frame["f"]))
    take_samples_of(monkeypatch, 50)
    sample = textbook(rare, continuous=[*"abcdeg"]).encoded.sample
    assert np.ptp(sample.values["g"]) == 1 and len(set(sample.column("f"))) == 3
    assert [sample.values[name].max() for name in "abcde"] == rare[[*"abcde"]].max().tolist()
    assert sample.n_samples == approx(50, abs=20)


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


def test_labels_whose_regressions_would_take_long_are_searched_as_tables():
    random = np.random.default_rng(0)
    codes = (
        random.integers(8, size=(600, 1)) + random.integers(2, size=(600, 12)).cumsum(axis=1)
    ) % 8
    frame = pd.DataFrame(np.array(list("abcdefgh"))[codes]).add_prefix("v")
    found = bn.learn_graph(frame, effort=0.02)
    assert "Full tables chose its edges" in " ".join(str(found).split())
    assert found.graph.cpdag() == bn.DAG([(f"v{k}", f"v{k + 1}") for k in range(11)]).cpdag()
    assert found.score == approx(bn.score_graph(frame, list(found.graph.edges)).score)
    assert "of full tables alone" in " ".join(str(found.probabilities).split())
    matrix = found.probabilities.matrix
    assert (matrix + matrix.T).loc["v3", "v4"] > 0.99


def test_the_fits_of_a_dense_discrete_table_stop_with_their_budget():
    random = np.random.default_rng(0)
    tastes = random.normal(size=(3000, 3)) @ random.normal(size=(3, 16))
    frame = pd.DataFrame(tastes + random.logistic(size=tastes.shape) > 0).add_prefix("v")
    found = bn.learn_graph(frame, effort=0.03, probabilities=False)
    assert "A higher effort may find a better one" in found.summary().method[0]
    assert found.score == approx(bn.score_graph(frame, list(found.graph.edges)).score)
    by_tables = bn.learn_graph(frame, model="tables", probabilities=False)
    assert found.score > by_tables.score + 20


def test_the_scores_that_a_search_leaves_choose_the_same_forms(frame):
    """A graph without annotations, on a table that no search has seen, has every form fitted."""
    rows = frame.assign(h=np.where(frame["f"], 1, -1) * frame["a"] + frame["e"] / 3)
    found = with_warnings(bn.learn_graph, rows, probabilities=False)[0]
    fresh = with_warnings(bn.score_graph, rows, list(found.graph.edges))[0]
    assert found.fit.forms == fresh.fit.forms and len({form.name for form in fresh.fit.forms}) > 1
    assert found.score == approx(fresh.score, abs=1e-6)
