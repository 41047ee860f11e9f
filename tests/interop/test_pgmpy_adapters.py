"""Scores and networks pass between bnscore and pgmpy."""

import pytest
from pytest import approx

import bnscore as bn


@pytest.mark.parametrize("kind", ["dag", "pdag"])
def test_pgmpy_climbs_on_our_laplace_score(coronary, kind):
    from pgmpy.causal_discovery import HillClimbSearch

    score = bn.interop.PgmpyScore(coronary, "laplace")
    graph = (
        HillClimbSearch(score, return_type=kind, show_progress=False).fit(coronary).causal_graph_
    )
    found = bn.score_graph(coronary, graph, score="laplace")
    assert found.score > bn.learn_graph(coronary, score="laplace").score - 20
    if kind == "dag":
        assert score.score(graph) == approx(found.score)


def test_networks_pass_to_pgmpy_and_back(coronary):
    network = bn.fit_network(coronary, "Smoking -> Pressure; Family -> Pressure")
    model = network.to_pgmpy()
    assert model.check_model() and bn.DAG(model) == network.graph
    assert bn.interop.from_pgmpy(model).tables["Pressure"].equals(network.tables["Pressure"])
