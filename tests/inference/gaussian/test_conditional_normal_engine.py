"""Networks with continuous nodes, against the joint normal of each discrete state."""

import dataclasses
import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn

from support.tables import MEASUREMENTS, textbook


def components(network, given, do=None):
    """For each pair of states: its weight with the evidence, and the means and covariances."""
    tables, do = network.tables, do or {}
    for f0, f1 in itertools.product("ab", "abc"):
        states = {"f0": f0, "f1": f1}
        weight = tables["f0"].loc[0, f0] * tables["f1"].loc[f0, f1]
        lines = pd.DataFrame(0.0, MEASUREMENTS, ["(intercept)", *MEASUREMENTS, "(std)"])
        for name in MEASUREMENTS:
            own = tables[name].loc[states.get(tables[name].index.name, 0)]
            own = pd.Series({"(intercept)": do[name]}) if name in do else own
            lines.loc[name, own.index] = own
        spread = np.linalg.inv(np.eye(4) - lines[MEASUREMENTS].to_numpy())
        mean, cov = (
            spread @ lines["(intercept)"],
            (spread * lines["(std)"].to_numpy() ** 2) @ spread.T,
        )
        if seen := [k for k, name in enumerate(MEASUREMENTS) if name in given]:
            values, block = [given[MEASUREMENTS[k]] for k in seen], cov[np.ix_(seen, seen)]
            weight *= stats.multivariate_normal(mean[seen], block).pdf(values)
            gain = cov[:, seen] @ np.linalg.inv(block)
            mean, cov = mean + gain @ (values - mean[seen]), cov - gain @ cov[seen]
        yield weight * all(given.get(v, s) == s for v, s in states.items()), states, mean, cov


@pytest.mark.parametrize(
    ("given", "do"),
    [({}, {}), ({"x3": 1.5}, {}), ({"x0": -1, "x3": 2, "f0": "b"}, {}), ({"x3": 0.5}, {"x2": 3.0})],
)
def test_queries(mixed_network, given, do):
    weights, states, means, covs = zip(*components(mixed_network, given, do), strict=True)
    weights = np.array(weights) / sum(weights)
    assert mixed_network.query(["f0", "f1"], given=given, do=do).tolist() == approx(
        weights.tolist(), abs=1e-10
    )
    found = mixed_network.query("x1", given=given, do=do)
    parts = stats.norm(np.array(means)[:, 1], np.sqrt(np.array(covs)[:, 1, 1]))
    assert [found.mean[0], found.cdf(0.3)[0]] == approx(
        [weights @ parts.mean(), weights @ parts.cdf(0.3)]
    )
    drawn = mixed_network.sample(20_000, given=given, do=do, seed=0)
    assert [drawn["x1"].mean(), drawn["x1"].std()] == approx(
        [found.mean[0], found.std[0]], abs=0.06
    )
    assert (drawn["f1"] == "a").mean() == approx(weights[::3].sum(), abs=0.015)
    assert all((drawn[name] == value).all() for name, value in (given | do).items())
    if not do:
        best, likeliest = weights.argmax(), mixed_network.most_probable(given)
        assert (likeliest["f1"], likeliest["x1"]) == (states[best]["f1"], approx(means[best][1]))


@pytest.mark.parametrize("few_rows", [0, 10**9], ids=["together", "grouped by their labels"])
def test_rows_with_gaps(mixed_frame, mixed_network, few_rows, monkeypatch):
    monkeypatch.setattr("bnscore.inference.gaussian.conditional_normal_engine.FEW_ROWS", few_rows)
    rows = mixed_frame[:25].mask(np.random.default_rng(0).random((25, 6)) < 0.4)
    logs, predicted = mixed_network.log_probability(rows), mixed_network.predict(rows, "x2")
    chances, filled = (
        mixed_network.predict_proba(rows, "f1"),
        mixed_network.impute(rows, likeliest=True),
    )
    for number, row in rows.iterrows():
        given = row.dropna().to_dict()
        assert logs[number] == approx(
            np.log(sum(c[0] for c in components(mixed_network, given))), abs=1e-9
        )
        rest = {name: value for name, value in given.items() if name != "x2"}
        assert predicted.std[number] == approx(mixed_network.query("x2", given=rest).std[0])
        rest = {name: value for name, value in given.items() if name != "f1"}
        assert chances.loc[number].tolist() == approx(
            mixed_network.query("f1", given=rest).tolist()
        )
        assert filled.loc[number].to_dict() == approx(given | mixed_network.most_probable(given))


def test_rows_that_share_a_covariance_are_drawn_as_if_apart(
    mixed_frame, mixed_network, monkeypatch
):
    rows = mixed_frame.loc[mixed_frame["f1"] == mixed_frame["f1"][0], ["f1", "x3"]].head(20)
    (apart,) = mixed_network.impute(rows, draws=1, seed=0)
    monkeypatch.setattr("bnscore.inference.gaussian.conditional_normal_engine.FEW_ROWS", 10**9)
    (shared,) = mixed_network.impute(rows, draws=1, seed=0)
    pd.testing.assert_frame_equal(shared, apart)


def chain(unit):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"A": ["a", "b"] * 30, "x": random.normal(size=60) + [0, 2] * 30})
    frame["y"] = 3 * frame["x"] + random.normal(size=60)
    frame[["x", "y"]] *= unit
    return bn.fit_network(textbook(frame, continuous=["x", "y"]), "A -> x -> y")


@pytest.mark.parametrize("unit", [1e-300, 1e160, 1e300])
def test_an_answer_follows_the_units(unit):
    expected = chain(1).query("x", given={"y": 1}).table().to_numpy()
    assert chain(unit).query("x", given={"y": unit}).table().to_numpy() / unit == approx(expected)


def test_a_mean_that_overflows_is_named():
    network = chain(1)
    huge = dataclasses.replace(network.distributions["x"], intercepts=np.full(2, 1e308))
    network = dataclasses.replace(network, distributions=network.distributions | {"x": huge})
    assert 0.5 < network.query("x").std[0] < 2
    with pytest.raises(bn.BnscoreError, match="'y' overflows"):
        network.query("y")


def test_the_row_that_is_too_hard_is_named(monkeypatch):
    monkeypatch.setattr("bnscore.inference.gaussian.conditional_normal_engine.MAX_COMPONENTS", 1)
    rows = pd.DataFrame({"A": ["a", "b", None, None], "x": [0, None, 1, None]})
    with pytest.raises(bn.BnscoreError, match=r"Row 3 .* leaves 'A' unobserved.* 2 of the 4"):
        chain(1).log_probability(rows.assign(x=[0, 0, 1, 1]))
