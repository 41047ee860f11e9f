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
