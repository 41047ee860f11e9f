"""The evidence of every possible table adds up to 1."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import with_warnings
from support.tables import textbook


@pytest.mark.parametrize("prior", [bn.BDeu(), bn.K2(), bn.Jeffreys()])
def test_the_evidence_is_a_distribution_that_favours_the_truth(prior):
    graphs = {"apart": [], "linked": "A -> B"}
    evidence = {name: [] for name in graphs}
    for rows in itertools.product(itertools.product("01", repeat=2), repeat=3):
        frame = pd.DataFrame(rows, columns=["A", "B"]).astype(pd.CategoricalDtype(["0", "1"]))
        data, _ = with_warnings(textbook, frame)
        for name, graph in graphs.items():
            evidence[name].append(bn.score_graph(data, graph, score=prior).score)
    spread = bn.enumerate_evidence(graphs, {"A": 2, "B": 2}, 3, prior=prior)
    for true, other in itertools.permutations(graphs):
        expected = np.exp(evidence[true]) @ np.subtract(evidence[true], evidence[other])
        assert np.exp(evidence[true]).sum() == approx(1) == spread.table[true].sum()
        assert 0 < expected == approx(spread.expected_log_bayes_factors.loc[true, other])
