"""Several states, likelihoods, ranges and policies, as commands take them and spell them."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn

from support.tables import textbook


@pytest.fixture(scope="module")
def fitted():
    random = np.random.default_rng(0)
    columns = {
        "A": random.choice(["x", "y", "x:1", "1..2"], 200),
        "B": random.choice(["no", "yes"], 200),
        "age": random.uniform(0, 30, 200),
        "t": random.normal(size=200),
    }
    data = textbook(bn.discretize(pd.DataFrame(columns), {"age": [10, 20]}), continuous="t")
    return bn.fit_network(data, "A -> B -> age")


@pytest.fixture
def network(fitted, run):
    bn.write_network(fitted, "n.json")
    return fitted


@pytest.mark.parametrize(
    ("flag", "typed", "meant", "heading"),
    [
        ("given", "A=y --given A=x", {"A": ["x", "y"]}, "A in {x, y}"),
        ("given", "A=x --given a=x", {"A": "x"}, "A = x"),
        ("given", "A=x:1", {"A": "x:1"}, "A = x:1"),
        ("given", "A=1..2", {"A": "1..2"}, "A = 1..2"),
        (
            "given",
            "A=x:1:0.8,A=y:0.2",
            {"A": {"x:1": 0.8, "y": 0.2}},
            "A with likelihoods {x:1: 0.8, y: 0.2}",
        ),
        ("given", "age=10..", {"age": ["(10, 20]", ">20"]}, "age in {(10, 20], >20}"),
        ("given", "t=-1..0.5", {"t": slice(-1, 0.5)}, "-1 <= t <= 0.5"),
        ("given", "t=..0,5 --decimal ,", {"t": slice(None, 0.5)}, "t <= 0.5"),
        ("given", "t=1..", {"t": slice(1, None)}, "t >= 1"),
        (
            "do",
            "A=x:0.3 --do A=y:0.7",
            {"A": {"x": 0.3, "y": 0.7}},
            "do(A with probabilities {x: 0.3, y: 0.7})",
        ),
    ],
)
def test_what_is_typed_is_asked_and_spelled(flag, typed, meant, heading, network, run):
    line = f"query n.json B --{flag} {typed}"
    assert f"P(B | {heading})" in run(line).stdout
    said = json.loads(run(f"{line} --json").stdout)
    assert said["probabilities"] == approx(network.query("B", **{flag: meant}).tolist())
    ((name, value),) = meant.items()
    in_json = {"range": [value.start, value.stop]} if isinstance(value, slice) else value
    assert said[flag] == {name: in_json}


def test_the_explanation_is_weighed_against_the_soft_evidence(network, run):
    line = "query n.json --most-probable --given B=no:1 --given B=yes:9 --given t=1.. --json"
    said = json.loads(run(line).stdout)
    joint = network.query(["B", "A", "age"]).mul(pd.Series({"no": 1, "yes": 9}), level="B")
    t = stats.norm(*network.tables["t"].to_numpy()[0])
    assert tuple(said["states"][name] for name in joint.index.names) == joint.idxmax()
    expected = joint.max() / joint.sum() * t.pdf(said["states"]["t"]) / t.sf(1)
    assert abs(said["probability"] - expected) < 4 * said["standard_error"] < 0.05 * expected


def test_sample(network, run):
    said = json.loads(run("sample n.json -n 200 --given t=1..2 --do B=yes:0.9 --json").stdout)
    rows = pd.DataFrame(said["rows"], columns=said["columns"])
    assert rows["t"].between(1, 2).all() and (rows["B"] == "yes").mean() == approx(0.9, abs=0.06)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("A=x --given A=y:0.5", "each state once"),
        ("A=y:0.2 --given A=y:0.5", "each state once"),
        ("t=0..1 --given t=2..3", "one range"),
        ("t=0 --given t=1", "one value or a range"),
        ("t=1,500..", "--decimal"),
        ("t=1...5", "such as 1..2"),
    ],
)
def test_refusals(typed, message, network, run):
    assert message in run(f"query n.json B --given {typed}", code=2).stderr
