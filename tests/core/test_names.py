"""Names are matched to the data's columns, and shown in their natural order."""

import pandas as pd
import pytest

import bnscore as bn

from support.naive import unguessed
from support.output import printed
from support.tables import textbook


def test_names_are_matched_to_the_data(coronary):
    assert bn.score_graph(coronary, "smoking -> m.work").graph.edges == (("Smoking", "M. Work"),)
    with pytest.raises(bn.BnscoreError, match="'Smokng'.*Did you mean 'Smoking'"):
        bn.score_graph(coronary, "Smokng -> Family")
    with pytest.raises(bn.BnscoreError, match="could be any of"):
        bn.score_graph(coronary.assign(SMOKING="x"), "smoking -> Family")


def test_people_see_v2_before_v10():
    frame = pd.DataFrame({"V10": [9, 10, -20, -10] * 5, "V2": [0, 1] * 10, "V1": [0, 1] * 10})
    frame = unguessed(frame)
    network = bn.fit_network(frame, "V10 -> V1; V2 -> V1")
    assert "V1 0, 1 V2, V10 16 V2 0, 1 2 V10 -20, -10, 9, 10 4" in printed(network)
    assert repr(network.graph) == "DAG('V2 -> V1; V10 -> V1')"
    for result in (
        network.graph,
        bn.score_graph(frame, []),
        bn.compare_scores(frame, []),
        textbook(frame),
    ):
        assert printed(result).rindex("V2") < printed(result).rindex("V10")
    assert (network.graph.nodes, network.states["V10"]) == (
        ("V1", "V10", "V2"),
        ("-10", "-20", "10", "9"),
    )
