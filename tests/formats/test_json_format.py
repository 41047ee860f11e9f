"""Our own JSON: what each version holds, and that older files still open."""

import json

import pytest
from pytest import approx

import bnscore as bn

from support.paths import SAMPLES


def test_files_of_format_version_1_still_open():
    assert bn.read_graph(SAMPLES / "graph-1.json") == bn.DAG("Rain -> Wet; Sun")
    network = bn.read_network(SAMPLES / "network-1.json")
    assert network.tables["Wet"].loc["yes"].to_dict() == {"dry": 0.1, "wet": 0.9}


def test_only_our_json_holds_them(mixed_network, tmp_path, coronary):
    bn.write_network(mixed_network, path := tmp_path / "n.json")
    assert json.loads(path.read_text())["format_version"] == 2
    assert all(t.equals(mixed_network.tables[v]) for v, t in bn.read_network(path).tables.items())
    assert bn.read_graph(path) == mixed_network.graph
    with pytest.raises(bn.BnscoreError, match="bif cannot hold the continuous"):
        bn.write_network(mixed_network, tmp_path / "n.bif")
    path.write_text(path.read_text().replace('"stds": [', '"stds": [-'))
    with pytest.raises(bn.BnscoreError, match="above 0"):
        bn.read_network(path)
    bn.write_network(bn.fit_network(coronary, []), path)
    assert json.loads(path.read_text())["format_version"] == 1


@pytest.mark.parametrize(
    ("key", "number"),
    [
        ("intercepts", 1e308),
        ("intercepts", -1e200),
        ("slopes", 1e308),
        ("stds", 1e308),
        ("stds", 1e-300),
    ],
)
def test_numbers_that_would_overflow_are_refused(key, number, tmp_path):
    document = json.loads((SAMPLES / "network-2.json").read_text())
    mass = document["continuous"]["mass"]
    mass[key][0] = [number] if key == "slopes" else number
    (path := tmp_path / "n.json").write_text(json.dumps(document))
    with pytest.raises(bn.BnscoreError, match="'mass' are too extreme"):
        bn.read_network(path)


def test_the_sample_of_version_2_opens():
    network = bn.read_network(SAMPLES / "network-2.json")
    found = network.query("mass", given={"sex": "male", "length": 50})
    assert [found.mean[0], found.std[0]] == approx([300 + 80 * 50, 400])


def test_the_sample_of_version_3_opens():
    """It was fitted to y = x² − 1 with noise of 0.5, and has a node of every kind."""
    network = bn.read_network(SAMPLES / "network-3.json")
    found = network.query("y", given={"x": -1.5}, samples=200)
    assert [found.mean[0], found.std[0]] == approx([1.25, 0.5], abs=0.25)
    row = {"x": 1, "y": 0.5, "c": "b", "g": 2, "k": 3}
    assert network.log_probability(row) == approx(-6.020342)  # as when it was written
