"""An answer that goes beyond the data says so, and any other is silent."""

import json

import numpy as np
import pandas as pd
import pytest

import bnscore as bn

from support.tables import textbook

UNSEEN = "'C' where A = 'y' and B = 'y', which no row"


@pytest.fixture(scope="module")
def labels():
    """No row has A = B = y. The network gives that (1/12)² of its probability."""
    rows = pd.DataFrame([list("nnnn"), list("nnyy"), list("nyyn"), list("ynny")], columns=[*"ABCD"])
    data = textbook(rows.assign(n=[50, 50, 10, 10]), weights="n")
    return bn.fit_network(data, "A -> C <- B; C -> D")


@pytest.fixture(scope="module")
def lines():
    """x runs from 0 to 10, and no row has A = B = y."""
    random = np.random.default_rng(0)
    x = np.linspace(0, 10, 60)
    noise = random.normal(size=(2, 60))
    rows = pd.DataFrame({"A": [*"nny"] * 20, "B": [*"nyn"] * 20, "x": x})
    data = textbook(rows.assign(y=x + noise[0], z=x + noise[1]), continuous=[*"xyz"])
    return bn.fit_network(data, "A -> y <- B; x -> y -> z")


@pytest.mark.parametrize("samples", [None, 1000])
def test_an_unseen_row_warns_where_it_has_weight(labels, samples):
    both = {"A": "y", "B": "y"}
    for asked in ({"given": both}, {"do": both}):
        with pytest.warns(bn.BnscoreWarning, match=UNSEEN):
            labels.query("D", samples=samples, **asked)
    with pytest.warns(bn.BnscoreWarning, match=UNSEEN):  # only the prior lets C be y here
        labels.query("B", given={"A": "y", "C": "y"}, samples=samples and 5000)
    labels.query("D", given={"A": "y"}, samples=samples)  # a weight of 1/12
    labels.query("D", given=both | {"C": "y"}, samples=samples and 5000)
    labels.query("D", given=both, do={"C": "y"}, samples=samples)
    labels.query("B", given={"A": "y"}, samples=samples)


def test_every_kind_of_answer_warns(labels, lines):
    both = {"A": "y", "B": "y"}
    rows = pd.DataFrame({"A": [*"nyy"], "B": [*"nyy"]})
    for ask in (labels.impute, lambda rows: labels.predict_proba(rows, "C")):
        with pytest.warns(bn.BnscoreWarning, match=f"1 other row.*{UNSEEN}"):
            ask(rows)
    for ask in (labels.most_probable, lambda both: labels.sample(2, do=both)):
        with pytest.warns(bn.BnscoreWarning, match=UNSEEN):
            ask(both)
    with pytest.warns(bn.BnscoreWarning, match="'y' where A = 'y' and B = 'y'"):
        lines.query("z", given=both)
    labels.impute(rows.assign(C="y"))
    labels.log_probability(rows.assign(C="y"))


def test_a_far_value_warns_where_it_matters(lines):
    far = "'x' is 16, and was seen from 0 to 10"
    for ask in (
        lambda row: lines.query("z", given=row),
        lambda row: lines.query("z", do=row),
        lambda row: lines.predict(row, "z"),
        lines.impute,
    ):
        with pytest.warns(bn.BnscoreWarning, match=far):
            ask({"x": 16})
        ask({"x": 14})
    lines.query("z", given={"x": 16, "y": 5})


def test_our_json_keeps_counts_and_ranges(labels, lines, tmp_path):
    both = {"A": "y", "B": "y"}
    bn.write_network(labels, path := tmp_path / "n.json")
    document = json.loads(path.read_text())
    assert document["format_version"] == 1
    assert document["tables"]["C"]["counts"] == [[50, 50], [0, 10], [10, 0], [0, 0]]
    with pytest.warns(bn.BnscoreWarning, match=UNSEEN):
        bn.read_network(path).query("C", given=both)
    bn.write_network(labels, tmp_path / "n.bif")
    bn.read_network(tmp_path / "n.bif").query("C", given=both)

    bn.write_network(lines, path)
    document = json.loads(path.read_text())
    assert document["continuous"]["y"]["counts"] == [20, 20, 20, 0]
    with pytest.warns(bn.BnscoreWarning, match="'x' is 99, and was seen from 0 to 10"):
        bn.read_network(path).query("y", given={"x": 99})
    for ranges in ({"x": [1, 0]}, {"A": [0, 1]}, {"x": 1}, []):
        path.write_text(json.dumps(document | {"ranges": ranges}))
        with pytest.raises(bn.BnscoreError, match="'ranges' must"):
            bn.read_network(path)
    for counts in ([1], [-1, 1, 1, 1], ["a"] * 4, None):
        document["continuous"]["y"]["counts"] = counts
        path.write_text(json.dumps(document))
        with pytest.raises(bn.BnscoreError, match="'counts' of 'y' must be 4 numbers"):
            bn.read_network(path)
