"""A far measurement changes no answer that it does not bear on, in any engine."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn
from bnscore.inference.new_rows import Rows
from bnscore.inference.sampling.sampling_engine import SamplingEngine

from support.tables import textbook

FAR = [1e8, 999999999, 9.97e36]

pytestmark = pytest.mark.filterwarnings("ignore:.*rests on a value far outside the data")


@pytest.fixture(scope="module")
def network():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.integers(0, 2, 200) for name in "AB"})
    frame["x"] = 2 * frame["A"] + random.normal(size=200)
    frame["y"] = frame["x"] + frame["B"] + random.normal(size=200)
    frame["z"] = frame["y"] + random.normal(size=200)
    frame["w"] = frame["y"] * frame["A"] + random.normal(size=200)
    data = textbook(frame, continuous=list("xyzw"))
    return bn.fit_network(data, "A -> x -> y -> z; B -> y -> w; A -> w")


def by_bayes_rule(network):
    """P(A | x = 0)"""
    line = network.tables["x"]
    joint = network.tables["A"].iloc[0] * stats.norm.pdf(0, line["(intercept)"], line["(std)"])
    return (joint / joint.sum()).to_numpy()


@pytest.mark.parametrize("far", FAR)
@pytest.mark.parametrize("name", ["y", "z"])
def test_exact_answers(network, name, far):
    given = {"x": 0, name: far}
    expected = by_bayes_rule(network)
    assert network.query("A", given=given).to_numpy() == approx(expected)
    assert network.predict_proba(given, "A").to_numpy()[0] == approx(expected)
    assert network.most_probable(given | {"x": 3})["A"] == "1"
    weights = network.query("w", given=given).weights[0]
    assert sorted(weights)[-2:] == approx(sorted(expected))


@pytest.mark.parametrize("far", FAR)
def test_sampled_answers(network, far):
    given = {"x": 0, "y": far}
    expected = by_bayes_rule(network)
    assert network.query("A", given=given, samples=5000).to_numpy() == approx(expected, abs=0.02)
    cells = Rows.read(given | {"B": "0"}, network.variables, {}).cells
    probabilities, _ = SamplingEngine(network.distributions).posteriors(cells, 1, ("A",))
    assert probabilities[0] == approx(expected)


def test_a_density_that_vanishes_is_refused(network):
    with pytest.raises(bn.BnscoreError, match="probability 0"):
        network.query("A", given={"z": 1e200})
