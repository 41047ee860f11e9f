"""The score `regression`, against fitting each node's regression."""

import pytest
from pytest import approx

import bnscore as bn

from support.tables import integrated, plots, textbook


def test_the_score_of_a_node_is_its_regression():
    x, t = plots()
    frame = x.assign(crop=1e6 * t, set=["crop"] * 10 + [""] * 50)
    numbers = ["rain", "wind", "crop"]
    data = textbook(frame, continuous=numbers, interventions="set")
    families = bn.score_graph(data, "rain -> crop; wind -> crop", score="regression").families
    rest = frame[10:]
    assert families["score"]["crop"] == approx(
        integrated(rest[numbers[:2]], rest["crop"]).log_evidence
    )
    assert families["score"]["rain"] == approx(integrated(frame[[]], frame["rain"]).log_evidence)
    with pytest.raises(bn.BnscoreError, match="no discrete parent.*'soil'"):
        bn.learn_graph(data, score="regression")
    found = bn.learn_graph(data, score="regression", forbidden="soil -> *")
    assert list(map(set, found.graph.edges)) == [{"rain", "crop"}]
