"""Bayes ball against d-separation."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd

import bnscore as bn
from bnscore.inference.queries.requisite import requisite


def test_every_set_of_observations():
    """A distribution matters if a new parent of its node would not be d-separated."""
    graph = bn.DAG("T -> A <- B -> C <- D -> E; A -> F; B -> E")
    others = [name for name in graph.nodes if name != "T"]
    nodes = bn.fit_network(pd.DataFrame(dict.fromkeys(graph.nodes, [*"ab"] * 9)), graph)
    patterns = np.array(list(itertools.product([False, True], repeat=len(others))))
    is_observed = dict(zip(others, patterns.T, strict=True)) | {"T": np.zeros(64, bool)}
    is_target = {name: np.full(64, name == "T") for name in graph.nodes}
    found = requisite(nodes.distributions, is_observed, is_target)
    peer = nx.DiGraph([*graph.edges, *((name.lower(), name) for name in others)])
    for row, name in itertools.product(range(64), others):
        given = set(itertools.compress(others, patterns[row]))
        assert found.distributions[name][row] != nx.is_d_separator(peer, name.lower(), "T", given)
        if name in given:
            assert found.observations[name][row] != nx.is_d_separator(
                peer, name, "T", given - {name}
            )
