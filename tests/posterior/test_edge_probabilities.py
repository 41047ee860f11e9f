"""The consensus graph of a table of edge probabilities."""

import numpy as np

import bnscore as bn
from bnscore.graph.constraints import Constraints
from bnscore.graph.knowledge import Knowledge


def test_a_consensus_turns_the_edge_that_would_close_a_cycle():
    values = np.array([[0, 0.9, 0.1], [0.1, 0, 0.8], [0.6, 0.1, 0]])
    edges = bn.EdgeProbabilities(
        "bootstrap frequency",
        "bic",
        1,
        ("A", "B", "C"),
        values,
        "",
        {},
        Constraints.build("ABC", Knowledge()),
    )
    assert edges.consensus() == bn.DAG("A -> B -> C; A -> C")


def test_the_figure_is_the_consensus_and_has_no_cycle(monkeypatch):
    round_the_ring = np.array([[0, 0.7, 0.2], [0.3, 0, 0.65], [0.6, 0.3, 0]])
    names = ("A", "B", "C")
    constraints = Constraints.build(names, Knowledge())
    edges = bn.EdgeProbabilities("share", "bic", 1, names, round_the_ring, "", {}, constraints)
    monkeypatch.setattr("bnscore.plot.graph_figures.paint", lambda drawing: drawing.strokes)
    drawn = {stroke.edge: stroke.label for stroke in edges.plot()}
    assert drawn == {("A", "B"): "", ("B", "C"): "P 0.95", ("A", "C"): "P 0.80"}
