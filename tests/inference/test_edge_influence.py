"""The signs and strengths of edges, against closed forms and planted shapes."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.inference.edge_influence import edge_influences

from support.tables import textbook

N = 1500


def influences(frame, graph, model=None, **kinds):
    return edge_influences(bn.fit_network(textbook(frame, **kinds), graph, model=model))


@pytest.mark.parametrize("model", ["tables", "linear"])
def test_a_lines_strength_is_its_partial_correlation(model):
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, N))
    frame = pd.DataFrame({"a": 100 * a, "b": b, "c": c, "y": 2 * a - 0.6 * b + 0.15 * c + noise})
    precision = np.linalg.inv(frame.corr())
    partial = -precision[3, :3] / np.sqrt(precision[3, 3] * precision.diagonal()[:3])
    found = influences(frame, "a -> y; b -> y; c -> y", model, continuous=list(frame))
    assert [i.sign * i.strength for i in found.values()] == approx(partial, abs=0.02)


def test_a_tables_strength_follows_from_its_mutual_information():
    joint = np.array([[0.1, 0.3], [0.45, 0.15]])
    frame = pd.DataFrame({"x": list("aabb"), "y": list("cdcd"), "n": 1e5 * joint.ravel()})
    information = (joint * np.log(joint / np.outer(joint.sum(1), joint.sum(0)))).sum()
    found = influences(frame, "x -> y", weights="n")["x", "y"]
    assert found == approx((-1, np.sqrt(1 - np.exp(-2 * information))), abs=0.01)


def test_signs_for_every_kind():
    random = np.random.default_rng(1)
    x = random.normal(size=N)
    level = np.digitize(-x + random.normal(size=N), [-1, 1])
    columns = {
        "x": x,
        "u": x**2 + random.normal(size=N) / 2,
        "bent": np.tanh(-2 * x) + random.normal(size=N) / 4,
        "income": np.exp(x + random.normal(size=N)),
        "visits": random.poisson(np.exp(x / 2)),
        "grade": level,
        "colour": np.array(["a", "b", "c"])[level],
        "ill": np.where(x + random.normal(size=N) > 0, "yes", "no"),
    }
    signs = {"u": 0, "bent": -1, "income": 1, "visits": 1, "grade": -1, "colour": 0, "ill": 1}
    found = influences(
        pd.DataFrame(columns),
        [("x", child) for child in signs],
        "smooth",
        continuous=["x", "u", "bent", "income"],
        log=["income"],
        counts=["visits"],
        ordered=["grade"],
    )
    assert {child: influence.sign for (_, child), influence in found.items()} == signs
    assert min(influence.strength for influence in found.values()) > 0.3


def test_a_parent_that_works_both_ways_is_strong_but_has_no_sign():
    a, b = np.random.default_rng(2).integers(2, size=(2, N))
    found = influences(pd.DataFrame({"a": a, "b": b, "y": a ^ b}), "a -> y; b -> y")
    assert found["a", "y"] == approx((0, np.sqrt(1 - 1 / 4)), abs=0.01)  # I is ln 2


def test_states_that_no_row_shows_do_not_count():
    """Where b is 1, a is never 0. The prior's even odds there would reverse the sign."""
    cells = {"a": [0, 0, 1, 1, 1, 1], "b": [0, 0, 0, 0, 1, 1], "y": [0, 1] * 3}
    frame = pd.DataFrame(cells | {"n": [900, 100, 700, 300, 950, 50]})
    assert influences(frame, "a -> b; a -> y; b -> y", weights="n")["a", "y"].sign == 1


def test_bins_have_an_order_and_one_edge_can_be_asked_for_alone():
    x, noise = np.random.default_rng(3).normal(size=(2, N))
    frame = pd.DataFrame({"x": x, "y": noise - x, "z": x + noise})
    binned = bn.discretize(frame, {name: [-1, 1] for name in frame})
    network = bn.fit_network(binned, "x -> y; x -> z")
    found = edge_influences(network)
    assert [influence.sign for influence in found.values()] == [-1, 1]
    assert edge_influences(network, [("x", "z")]) == {("x", "z"): found["x", "z"]}


def test_a_parent_in_a_series_has_the_spread_that_the_series_gives_it():
    x, y = np.random.default_rng(0).normal(size=(2, 2000))
    for t in range(2, len(x)):
        x[t] += 1.6 * x[t - 1] - 0.7 * x[t - 2]  # unrelated lags would spread x far wider
    y += 0.1 * x
    data = textbook(pd.DataFrame({"x": x, "y": y}), continuous=["x", "y"], lags=2)
    influences = edge_influences(bn.fit_network(data, "x[t-1] -> x; x[t-2] -> x; x -> y"))
    assert influences["x", "y"].strength == approx(np.corrcoef(x, y)[0, 1], abs=0.03)
    assert (influences["x[t-1]", "x"].sign, influences["x[t-2]", "x"].sign) == (1, -1)
