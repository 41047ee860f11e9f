"""Effects that are known to be identified or not, and the hidden nodes that a graph remembers."""

import pickle

import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.graph.dag import over_variables
from bnscore.graph.identification import is_identified

from support.tables import textbook

BOW = "X <- U -> Y; X -> Y"
FRONT_DOOR = "X <- U -> Y; X -> Z -> Y"


@pytest.mark.parametrize(
    ("edges", "given", "expected"),
    [
        (BOW, "", False),
        (BOW, "U", False),
        (FRONT_DOOR, "", True),
        ("X <- U -> Y", "", True),  # no effect
        ("X <- U -> Z -> Y; X -> Y", "", True),  # a back door
        ("Z -> X; " + BOW, "", False),  # an instrument
        ("X <- U -> Z; X -> Z -> Y", "", False),
        ("W -> Z -> X -> Y; W <- U -> X; W <- V -> Y", "", True),  # the napkin
        ("X -> Z -> Y; X -> Y; Z <- U -> Y", "", True),
        ("X -> Y; Z -> Y; X <- U -> Z <- V -> Y", "", False),
        ("X -> Y; X <- U -> Z <- V -> Y", "", True),
        ("X -> Y; X <- U -> Z <- V -> Y; Z -> W", "W", False),
        ("X <- U -> Z; X -> Z -> Y", "Z", True),  # though not without Z
        ("X -> Y -> Z; X <- U -> Z; X -> Z", "", True),
        ("X -> Y -> Z; X <- U -> Z; X -> Z", "Z", False),
        ("X -> U -> Y", "", True),  # a hidden mediator
        ("X <- U -> V -> Y; X -> Y", "", False),
        ("X -> Y; X <- U -> H <- V -> Y", "", True),  # a hidden collider joins nothing
        ("X -> Y; U -> Z", "U", True),
    ],
)
def test_known_graphs(edges, given, expected):
    graph = bn.DAG(edges).to_networkx()
    assert is_identified(graph, set("UVH") & set(graph), {"Y"}, {"X"}, set(given)) is expected


def test_an_adjustment_set_is_observed():
    assert bn.DAG("X <- U -> Z -> Y; X -> Y").with_hidden("U").adjustment_set("X", "Y") == ("Z",)
    with pytest.raises(bn.BnscoreError, match="latent 'U'. Measure"):
        bn.DAG(BOW).with_hidden("U").adjustment_set("X", "Y")
    with pytest.raises(bn.BnscoreError, match="identified in another way"):
        bn.DAG(FRONT_DOOR).with_hidden("U").adjustment_set("X", "Y")
    with pytest.raises(bn.BnscoreError, match="'U' is latent"):
        bn.DAG(BOW).with_hidden("U").adjustment_set("U", "Y")


def test_annotations_are_kept_and_not_compared(tmp_path):
    graph = bn.DAG(BOW, "V").with_hidden(["V", "U"]).as_learned([("X", "Y")])
    assert {graph} == {bn.DAG(BOW, "V")}
    assert pickle.loads(pickle.dumps(graph)).annotations == graph.annotations
    renamed = over_variables(graph, list("uvxyz"))
    assert (renamed.hidden, renamed.settled_edges) == (("u", "v"), (("x", "y"),))
    for ending in ("json", "dagitty", "tetrad"):
        bn.write_graph(graph, tmp_path / f"g.{ending}")
        read = bn.read_graph(tmp_path / f"g.{ending}")
        assert (read, read.hidden) == (graph, ("U", "V"))


def test_a_confounded_do_warns(tmp_path):
    rows = pd.DataFrame({"X": list("0011"), "Y": list("0101"), "n": [814, 177, 197, 812]})
    graph = bn.DAG(BOW).with_hidden("U")
    with pytest.raises(bn.BnscoreError, match=r"hidden=\{'U': 2\}\) \(--hidden U=2\)"):
        bn.fit_network(textbook(rows, weights="n"), graph)
    fitted = bn.fit_network(textbook(rows, weights="n", hidden={"U": 2}), BOW)
    bn.write_network(fitted, tmp_path / "n.json")
    for network in (fitted, bn.read_network(tmp_path / "n.json")):
        with pytest.warns(bn.BnscoreWarning, match="'U' latent, the rows do not identify"):
            network.query("Y", do={"X": "1"})
    assert fitted.query("Y", given={"X": "1"})["1"] == approx(812 / 1009, abs=1e-3)
    fitted.query("X", do={"Y": "1"})
    measured = pd.concat([rows.assign(U="a"), rows.assign(U="b")])
    bn.fit_network(textbook(measured, weights="n"), graph).query("Y", do={"X": "1"})
