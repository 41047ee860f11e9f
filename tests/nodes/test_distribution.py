"""Draws of a node's parameters, against the textbook's posteriors."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import bnscore as bn

from support.tables import textbook

N_DRAWS = 1500


def table(n=40, x_unit=1.0, y_unit=1.0):
    random = np.random.default_rng(0)
    x = random.normal(5, 2, n)
    y = 1 + 3 * x + random.normal(size=n)
    f = np.where(random.random(n) < special.expit(x - 5), "yes", "no")
    return pd.DataFrame({"x": x * x_unit, "y": y * y_unit, "f": f})


def fitted(frame, graph, **options):
    return bn.fit_network(textbook(frame, continuous=["x", "y"]), graph, **options)


def redraws(node, share=1.0, n=N_DRAWS):
    random = np.random.default_rng(1)
    return [node.redrawn(random, share) for _ in range(n)]


@pytest.mark.parametrize("share", [1.0, 0.25])
def test_a_table_is_dirichlet(share):
    frame = pd.DataFrame({"f": ["a"] * 3 + ["b"] * 9})
    node = bn.fit_network(frame, bn.DAG(), prior=bn.BDeu(1)).distributions["f"]
    drawn = [other.probabilities[0, 0] for other in redraws(node, share)]
    assert stats.kstest(drawn, stats.beta(3 * share + 0.5, 9 * share + 0.5).cdf).pvalue > 0.01


def test_a_weak_prior_leaves_no_state_impossible():
    frame = pd.DataFrame({"a": list("xy"), "b": list("xy"), "c": list("xy")})
    node = bn.fit_network(frame, "a -> c; b -> c", prior=bn.BDeu(1e-4)).distributions["c"]
    drawn = np.array([other.probabilities for other in redraws(node, n=200)])
    assert drawn.min() > 0
    assert drawn[:, 1, 0].mean() == approx(0.5, abs=0.12)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1), (1e-150, 1e150), (1e150, 1e-150)])
def test_a_line_has_the_intervals_of_least_squares(x_unit, y_unit):
    plain = table(8)
    line = stats.linregress(plain["x"], plain["y"])
    nodes = redraws(fitted(table(8, x_unit, y_unit), "x -> y; f").distributions["y"])
    slopes = [node.slopes[0, 0] * x_unit / y_unit for node in nodes]
    intercepts = [node.intercepts[0] / y_unit for node in nodes]
    assert stats.kstest(slopes, stats.t(6, line.slope, line.stderr).cdf).pvalue > 0.01
    of_intercept = stats.t(6, line.intercept, line.intercept_stderr)
    assert stats.kstest(intercepts, of_intercept.cdf).pvalue > 0.01


def test_a_state_without_rows_follows_the_prior_whatever_the_share():
    frame = table().assign(g=lambda rows: rows["f"])
    node = fitted(frame, "f -> y; g -> y; x -> y").distributions["y"]
    variances = [(other.stds[1] / frame["y"].std(ddof=0)) ** 2 for other in redraws(node, 0.1)]
    assert stats.kstest(variances, stats.invgamma(2, scale=1 / 4).cdf).pvalue > 0.01


@pytest.mark.parametrize("share", [1.0, 0.5])
def test_a_regression_has_the_usual_standard_errors(share):
    frame = table(600, y_unit=1e150)
    nodes = fitted(frame, "x -> y; x -> f", model="linear").distributions
    at = {"x": np.array([0.0, 1.0])}
    slopes = [np.diff(node.expectation(2, at)) / 1e150 for node in redraws(nodes["y"], share)]
    error = stats.linregress(frame["x"], frame["y"] / 1e150).stderr
    assert np.std(slopes) == approx(error / share**0.5, rel=0.08)

    chances = np.exp(nodes["f"].log_density(np.ones(600, int), {"x": frame["x"].to_numpy()}))
    design = np.vander(frame["x"], 2)
    error = np.linalg.inv(design.T * chances * (1 - chances) @ design)[0, 0] ** 0.5
    logs = [node.log_density(np.ones(2, int), at) for node in redraws(nodes["f"], share)]
    assert np.diff(special.logit(np.exp(logs))).std() == approx(error / share**0.5, rel=0.08)


@pytest.mark.parametrize("model", ["tables", "linear"])
def test_a_saved_network_draws_alike(model, tmp_path):
    data = textbook(table(), continuous=["x", "y"], log=["y"])
    network = bn.fit_network(data, "f -> y; x -> y", model=model)
    bn.write_network(network, tmp_path / "n.json")
    for name, node in bn.read_network(tmp_path / "n.json").distributions.items():
        (drawn,) = redraws(node, 0.5, 1)
        assert drawn.to_json() == redraws(network.distributions[name], 0.5, 1)[0].to_json()
        assert drawn.to_json() != node.to_json()


def test_a_file_without_a_sound_posterior_is_refused_by_name(tmp_path):
    path = tmp_path / "n.json"
    bn.write_network(fitted(table(), "f -> y; x -> y"), path)
    document = json.loads(path.read_text())
    del document["tables"]["f"]["prior_count"], document["continuous"]["y"]["posterior"]
    path.write_text(json.dumps(document))
    for name in "fy":
        with pytest.raises(bn.BnscoreError, match=f"'{name}' cannot be drawn.*fit_network"):
            redraws(bn.read_network(path).distributions[name])
    document["continuous"]["x"]["posterior"]["scatter"] = [[[-1]]]
    document["continuous"]["x"]["posterior"]["scales"] = [0]
    path.write_text(json.dumps(document))
    with pytest.raises(bn.BnscoreError, match="'posterior' of 'x'"):
        bn.read_network(path)
