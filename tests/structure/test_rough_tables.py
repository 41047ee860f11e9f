"""The default search on columns that are far from normal, and on edges that no line shows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.nodes.glm.generalised_family import GeneralisedFamily

from support.rough import rough_frame


def pairs(graph):
    return set(map(frozenset, graph.edges))


def noise(random, n_rows, n_columns):
    return pd.DataFrame(random.normal(size=(n_rows, n_columns))).add_prefix("n")


@pytest.mark.parametrize("seed", range(3))
def test_far_values_and_skew_draw_no_edges(seed):
    random = np.random.default_rng(seed)
    z = random.normal(size=(3, 300))
    columns = {
        "typo": np.append(z[0, 1:], 9_000),
        "profit": np.exp(z[1]) - 2,
        "left": -np.exp(z[2]),
    }
    labels = {"coin": random.choice(["h", "t"], 300), "ward": random.choice(list("abc"), 300)}
    assert not bn.learn_graph(pd.DataFrame(columns | labels)).graph.edges


@pytest.mark.parametrize("n_others", [2, 8], ids=["few variables", "many"])
def test_a_spread_an_interaction_and_codes_are_found_without_any_slope(n_others):
    random = np.random.default_rng(0)
    x, *errors = random.normal(size=(4, 500))
    arm, side, ward = (random.integers(size, size=500) for size in (2, 2, 30))
    columns = {
        "arm": np.where(arm, "a", "b"),
        "spread": errors[0] * (1 + arm),
        "side": np.where(side, "l", "r"),
        "x": x,
        "y": (2 * side - 1) * x + errors[1],
        "ward": ward + 1,
        "cost": 0.6 * (-1) ** ward + errors[2],
    }
    found = bn.learn_graph(noise(random, 500, n_others).assign(**columns), tiers="x,side; *").graph
    assert pairs(found) == pairs(bn.DAG("arm -> spread; side -> y; x -> y; ward -> cost"))


def test_a_slope_that_differs_by_group_is_queried_in_each():
    random = np.random.default_rng(0)
    is_male, quits = random.random((2, 1_500)) < 0.5
    age = random.normal(size=1_500)
    gain = quits * np.where(is_male, 6.3, 0.6) - 2 * age + random.normal(0, 5, 1_500)
    frame = pd.DataFrame({"male": is_male, "quits": quits, "age": age, "gain": gain})
    network = bn.fit_network(frame, "male -> gain; quits -> gain; age -> gain")
    means = [
        [
            network.query("gain", given={"male": m, "quits": q, "age": 0}).mean[0]
            for q in (False, True)
        ]
        for m in (False, True)
    ]
    of_rows = gain + 2 * age
    expected = [
        of_rows[(is_male == m) & quits].mean() - of_rows[(is_male == m) & ~quits].mean()
        for m in (False, True)
    ]
    assert np.diff(means)[:, 0] == approx(expected, abs=0.1)


def test_a_seldom_seen_variable_gets_both_its_parents():
    random = np.random.default_rng(1)
    frame = noise(random, 800, 3)
    frame["n2"] = (frame["n0"] - frame["n1"] + frame["n2"] / 2).where(random.random(800) < 0.07)
    assert bn.learn_graph(frame, edge_prior=0.3).graph == bn.DAG("n0 -> n2; n1 -> n2")


def test_many_states_are_ruled_out_before_they_are_fitted(monkeypatch):
    random = np.random.default_rng(0)
    country, job = random.integers(60, size=800), random.integers(40, size=800)
    pay = random.normal(size=60)[country] + random.normal(size=800)
    frame = pd.DataFrame({"country": [f"c{k}" for k in country], "job": [f"j{k}" for k in job]})
    derivatives = GeneralisedFamily.derivatives

    def of_few_weights(family, theta):
        assert len(theta) < 500
        return derivatives(family, theta)

    monkeypatch.setattr(GeneralisedFamily, "derivatives", of_few_weights)
    assert pairs(bn.learn_graph(frame.assign(pay=pay)).graph) == {frozenset(["country", "pay"])}


def test_the_guided_search_ends_where_the_exact_one_does():
    frame = rough_frame(120)[["x", "w", "gain", "income", "share", "profit", "flat", "sex"]]
    guided, exact = (bn.learn_graph(frame, search=s, edge_prior=0.3) for s in ("auto", "exact"))
    assert not guided.optimal and exact.optimal and guided.score == approx(exact.score)


def test_the_prior_on_edges_never_rewards_one():
    found = bn.learn_graph(
        noise(np.random.default_rng(0), 200, 4).add(rough_frame(200)["x"], axis=0)
    )
    assert len(found.graph.edges) == 6 and found.edge_prior == approx(2 / 3)


def test_a_fit_that_does_not_converge_says_so(monkeypatch):
    frame = rough_frame()[["x", "buys"]]
    scored = bn.score_graph(frame, "x -> buys")
    monkeypatch.setattr("bnscore.glm.newton.MAX_ITERATIONS", 1)
    with pytest.raises(bn.BnscoreError, match="regression of 'buys' did not converge"):
        bn.score_graph(frame, scored)
    with pytest.warns(bn.BnscoreWarning, match="regression of 'buys' did not converge"):
        bn.fit_network(frame, scored)


def test_a_typing_error_does_not_bend_the_predictions_for_other_rows():
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    y = 50 + 5 * x + 3 * noise
    y[0] *= 100
    network = bn.fit_network(pd.DataFrame({"x": x, "y": y}), "x -> y")
    predicted = network.query("y", given={"x": 2})
    assert predicted.mean == pytest.approx(60, abs=3) and predicted.interval()[1] < 80


@pytest.mark.parametrize("unit", [1, 1e15])
def test_the_likeliest_value_is_a_heap_or_the_median_of_the_rest(unit):
    random = np.random.default_rng(0)
    x = random.normal(size=600)
    y = (random.logistic(size=600) < 2 * x) * random.lognormal(0.2 * x, 1) * unit
    network = bn.fit_network(pd.DataFrame({"x": x, "y": y}), "x -> y")
    likeliest = [network.most_probable({"x": value})["y"] / unit for value in (-1, 1)]
    assert likeliest == [0, pytest.approx(np.exp(0.2), rel=0.2)]
    assert network.sample(20_000, seed=0)["y"].max() <= 2 * y.max()
