"""A graph remembers how it was scored."""

import pytest

import bnscore as bn

from support.all_kinds import GRAPH, data_of_all_kinds, frame_of_all_kinds
from support.tables import textbook


def test_a_saved_graph_tells_when_a_kind_has_changed(tmp_path):
    scored = bn.score_graph(data_of_all_kinds(), GRAPH, model="smooth")
    bn.write_graph(scored.graph, tmp_path / "graph.json")
    assert bn.score_graph(data_of_all_kinds(), tmp_path / "graph.json").forms == scored.forms
    without_order = textbook(frame_of_all_kinds(), continuous=["x", "y"], counts=["k"])
    with pytest.warns(bn.BnscoreWarning, match="'g' from ordered to label.*--ordered"):
        bn.fit_network(without_order, tmp_path / "graph.json")
