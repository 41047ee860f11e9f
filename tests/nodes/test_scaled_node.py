"""A network with logarithms: its densities, draws, tables and files."""

import json

import numpy as np
import pytest
from pytest import approx

import bnscore as bn

from support.tables import incomes, textbook

GRAPH = "group -> income; income -> spent"


def fitted(model="tables"):
    frame = incomes().round()
    frame.loc[:1, "income"] = 0, 1  # so the shift is 1
    twin = textbook(frame.assign(income=np.log1p(frame["income"])), continuous=["income", "spent"])
    data = textbook(frame, continuous="spent", log="income")
    return frame, *(bn.fit_network(table, GRAPH, model=model) for table in (data, twin))


@pytest.mark.parametrize("model", ["tables", "linear"])
def test_it_is_the_network_of_the_logarithms_in_the_users_units(model, tmp_path):
    frame, network, twin = fitted(model)
    logs = np.log1p(frame["income"])
    expected = twin.log_probability(frame.assign(income=logs)) - logs.to_numpy()
    bn.write_graph(network, tmp_path / "net.json")
    document = json.loads((tmp_path / "net.json").read_text())
    assert (document["format_version"], document["log_shifts"]) == (3, {"income": 1})
    for version in (network, bn.read_network(tmp_path / "net.json")):
        assert version.log_probability(frame) == approx(expected)
        assert version.ranges["income"] == (0, frame["income"].max())
        assert "ln(income + 1)" in version.tables["spent"].to_string()
    drawn = twin.sample(5, seed=1)
    assert network.sample(5, seed=1)["income"].to_numpy() == approx(np.expm1(drawn["income"]))


@pytest.mark.parametrize("argument", ["given", "do"])
def test_a_value_without_a_logarithm_is_refused(argument):
    _, network, _ = fitted()
    with pytest.raises(bn.BnscoreError, match="must be above -1, and cannot be -1"):
        network.query("spent", **{argument: {"income": -1}})


@pytest.mark.parametrize("shifts", [{"group": 0}, {"income": -1}, {"income": None}, ["income"]])
def test_mangled_shifts_are_refused(shifts, tmp_path):
    path = tmp_path / "net.json"
    bn.write_graph(fitted()[1], path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"log_shifts": shifts}))
    with pytest.raises(bn.BnscoreError, match="'log_shifts' must map"):
        bn.read_network(path)
