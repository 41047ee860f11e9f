"""Several states, likelihoods, ranges and policies, against brute force and normal formulas."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn

from support.all_kinds import GRAPH, data_of_all_kinds
from support.naive import with_warnings
from support.tables import textbook


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    group = random.choice(3, 300)
    x = group + random.normal(size=300)
    columns = {"group": np.array(list("abc"))[group], "x": x, "y": 2 * x + random.normal(size=300)}
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def lines(frame):
    return bn.fit_network(textbook(frame, continuous=["x", "y"]), "group -> x -> y")


@pytest.fixture(scope="module")
def regressions():
    return bn.fit_network(data_of_all_kinds(), GRAPH, model="linear")


def every_row(network):
    rows = pd.DataFrame(itertools.product(*network.states.values()), columns=list(network.states))
    return rows, np.exp(network.log_probability(rows))


def shares(weights, by):
    return (pd.Series(weights).groupby(by).sum() / weights.sum()).to_dict()


def x_by_group(lines):
    table = lines.tables["x"]
    return lines.tables["group"].to_numpy()[0], *table[["(intercept)", "(std)"]].to_numpy().T


def assert_within_errors(answer, expected):
    errors = np.array(answer.attrs["standard_error"])
    assert (errors < 0.01).all() and (abs(answer.to_numpy() - expected) < 4 * errors).all()


def test_several_states_and_likelihoods_weigh_every_joint_state(discrete_fit):
    _, network = discrete_fit
    rows, weights = every_row(network)
    likelihoods = dict(zip(network.states["D"], [3, 0.5, 7, 2], strict=False))
    some = list(network.states["C"][-2:])
    given = {"D": likelihoods, "c": some, "E": network.states["E"][0]}
    weights *= rows["D"].map(likelihoods) * rows["C"].isin(some) * (rows["E"] == given["E"])
    for target in "AD":
        answer = network.query(target, given=given)
        assert answer.to_dict() == approx(shares(weights, rows[target])) and not answer.attrs
    assert_within_errors(network.query("D", given=given, samples=30_000), answer.to_numpy())
    assert network.most_probable(given) == rows.drop(columns="E").loc[weights.argmax()].to_dict()
    drawn = network.sample(5000, given=given, seed=0)
    assert list(drawn) == list(rows) and set(drawn["C"]) == set(some)
    assert drawn["D"].value_counts(normalize=True).to_dict() == approx(answer.to_dict(), abs=0.03)


def test_a_policy_replaces_the_table(discrete_fit):
    _, network = discrete_fit
    first, last = network.states["C"][0], network.states["C"][-1]
    seen = network.states["D"][0]
    joint = sum(
        chance * network.query(["B", "D"], do={"C": state})
        for state, chance in {first: 0.3, last: 0.7}.items()
    ).xs(seen, level="D")
    do = {"C": {first: 0.3, last: 0.7}}
    answer = network.query("B", given={"D": seen}, do=do)
    assert answer.to_numpy() == approx(joint.to_numpy() / joint.sum())
    assert (network.sample(5000, do=do, seed=0)["C"] == first).mean() == approx(0.3, abs=0.02)


def test_labels_stay_exact_beside_measurements(lines):
    prior, means, stds = x_by_group(lines)
    weights = prior * [0.8, 0.2, 0] * stats.norm.pdf(1, means, stds)
    answer = lines.query("group", given={"group": {"a": 0.8, "b": 0.2}, "x": 1})
    assert answer.to_numpy() == approx(weights / weights.sum())
    x = lines.query("x", do={"group": {"a": 0.5, "b": 0.2}})  # c takes what is left
    assert x.mean == approx(means @ [0.5, 0.2, 0.3]) and x.standard_error is None
    assert lines.query("x", do={"group": lines.query("group")}).mean == approx(means @ prior)


@pytest.mark.parametrize(("low", "high"), [(1, 2), (None, 0), (2.5, None)])
def test_a_range_follows_the_truncated_normal(lines, low, high):
    prior, means, stds = x_by_group(lines)
    ends = (-np.inf if low is None else low, np.inf if high is None else high)
    a, b = ((end - means) / stds for end in ends)
    weights = prior * (stats.norm.cdf(b) - stats.norm.cdf(a))
    weights /= weights.sum()
    truncated = stats.truncnorm(a, b, means, stds)
    given = {"x": slice(low, high)}
    assert_within_errors(lines.query("group", given=given), weights)

    intercept, slope, _ = lines.tables["y"].to_numpy()[0]
    y = lines.query("y", given=given, samples=20_000)
    assert abs(y.mean - intercept - slope * weights @ truncated.mean()) < 4 * y.standard_error
    x = lines.query("x", given=given, samples=20_000)
    assert x.cdf(ends[1]) - x.cdf(ends[0]) > 0.999

    drawn = lines.sample(500, given=given, seed=0)["x"]
    assert drawn.is_unique and drawn.between(*ends).all()
    assert stats.kstest(drawn, lambda t: truncated.cdf(t[:, None]) @ weights).pvalue > 0.01


def test_the_likeliest_values_in_a_far_range_lie_at_its_end(lines):
    intercept, slope, _ = lines.tables["y"].to_numpy()[0]
    best = lines.most_probable({"x": slice(4, None)})
    assert best == approx({"group": "c", "x": 4, "y": intercept + 4 * slope}, abs=0.03)


def test_a_range_of_a_logged_variable_is_in_the_users_units(frame, lines):
    data = textbook(frame.assign(x=np.exp(frame["x"])), continuous="y", log="x")
    logged = bn.fit_network(data, "group -> x -> y")
    for span, of_logs in [(slice(1, np.e), slice(0, 1)), (slice(-5, 1), slice(None, 0))]:
        expected = lines.query("group", given={"x": of_logs}, samples=5000).to_numpy()
        assert logged.query("group", given={"x": span}, samples=5000).to_numpy() == approx(expected)
    given = {"x": slice(20, 30), "group": ["a", "b"]}
    assert logged.sample(50, given=given, seed=0)["x"].between(20, 30).all()
    assert logged.most_probable({"x": slice(20, 30)})["x"] == approx(20, abs=0.5)
    with pytest.raises(bn.BnscoreError, match="must be above 0"):
        logged.query("y", given={"x": slice(None, 0)})


def test_a_range_of_a_count_holds_both_ends(regressions):
    rows = pd.DataFrame({"y": 0.5, "k": [1, 2, 3], "x": 0})
    chances = np.exp(regressions.log_probability(rows))
    given = {"y": 0.5, "x": 0, "k": slice(1, 3)}
    answer = regressions.query("k", given=given, samples=30_000)
    assert answer.density([[0], [1], [2], [3], [4]]).ravel() == approx(
        [0, *chances / chances.sum(), 0], abs=0.015
    )
    assert set(regressions.sample(100, given=given, seed=0)["k"]) == {1, 2, 3}
    assert regressions.most_probable(given)["k"] == 1 + chances.argmax()


def test_labels_that_are_regressions(regressions):
    chances = regressions.predict_proba({"x": 0.3, "y": 0, "c": "a", "k": 1}, "g").to_numpy()[0]
    answer = regressions.query("g", given={"x": 0.3, "g": {0: 1, 1: 2, 2: 4}}, samples=30_000)
    assert_within_errors(answer, chances * [1, 2, 4] / (chances @ [1, 2, 4]))
    assert set(regressions.sample(100, given={"g": slice(1, None)}, seed=0)["g"]) == {"1", "2"}


def test_a_range_of_a_cut_variable_is_whole_bins(frame):
    data = bn.discretize(frame[["group", "x"]], {"x": [0, 1, 2]})
    network = bn.fit_network(data, "group -> x")
    rows, weights = every_row(network)
    expected = shares(weights * rows["x"].isin(["(1, 2]", ">2"]), rows["group"])
    for x in (slice(1, None), [1.5, ">2"]):
        assert network.query("group", given={"x": x}).to_dict() == approx(expected)
    with pytest.raises(bn.BnscoreError, match=r"at a cut \(0, 1, 2\) and not at 1.5"):
        network.query("group", given={"x": slice(0, 1.5)})


def test_the_average_over_graphs(frame, lines):
    edges = bn.edge_posterior(textbook(frame[["group", "x"]], continuous="x"))
    given = {"x": slice(1, 2), "group": ["a", "c"]}
    expected = lines.query("group", given=given).to_numpy()
    assert edges.query("group", given=given, graphs=9).to_numpy() == approx(expected, abs=0.01)
    do = {"group": {"a": 0.5, "c": 0.5}}
    assert edges.query("x", do=do, graphs=9).mean == approx(lines.query("x", do=do).mean)


def test_a_policy_warns_of_a_hidden_common_cause(discrete_fit):
    _, network = discrete_fit
    do = {"C": dict.fromkeys(network.states["C"][:2], 0.5)}
    confounded = bn.fit_network(discrete_fit[0][["B", "C", "D"]], "B -> C -> D; B -> D")
    hidden = bn.Network(confounded.graph.with_hidden("B"), confounded.distributions)
    assert "do not identify" in with_warnings(hidden.query, "D", do=do)[1][0]
    assert not with_warnings(confounded.query, "D", do=do)[1]


@pytest.mark.parametrize(
    ("argument", "name", "value", "message"),
    [
        ("given", "group", [], "list of states"),
        ("given", "group", [["a"]], "flat list"),
        ("given", "group", ["a", "z"], "no state 'z'"),
        ("given", "group", {"a": 0.8}, "no likelihood for 'b', 'c'"),
        ("given", "group", {"a": -1, "b": 2}, "from 0 up"),
        ("given", "group", dict.fromkeys("abc", 0), "above 0"),
        ("given", "group", slice(1, 2), "not all numbers"),
        ("given", "x", [1, 2], "one value or a range"),
        ("given", "x", slice(2, 1), "lower end to the higher"),
        ("given", "x", slice(None), "at most one"),
        ("given", "x", slice(1, 1), "no width"),
        ("given", "x", slice(1, 2, 3), "two numbers"),
        ("given", "x", slice(np.nan, 2), "two numbers"),
        ("given", "x", slice(50, None), "fits? the evidence x >= 50"),
        ("do", "group", ["a", "b"], "each state's probability"),
        ("do", "group", {"a": 0.5}, "sum to 1, not to 0.5"),
        ("do", "x", slice(1, 2), "set to one value"),
    ],
)
def test_refusals(lines, argument, name, value, message):
    for ask, first in [(lines.query, "y"), (lines.sample, 1000)]:
        with pytest.raises(bn.BnscoreError, match=message):
            ask(first, **{argument: {name: value}})
