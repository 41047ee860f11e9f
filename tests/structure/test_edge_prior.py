import math

import numpy as np
import pytest
from pytest import approx

import bnscore as bn

from support.naive import all_dags, family_score, random_frame, random_measurements
from support.tables import kept, measured, punched


@pytest.mark.parametrize("p", [0.01, 0.9])
@pytest.mark.parametrize("search", ["exact", "order"])
def test_the_search_finds_the_most_probable_graph(p, search):
    frame = random_frame(np.random.default_rng(3), 3, 80)

    def log_posterior(edges):
        families = (
            family_score(frame, v, tuple(a for a, b in edges if b == v), "bic") for v in frame
        )
        return sum(families) - len(edges) * math.log(2 * (1 - p) / p)

    found = bn.learn_graph(frame, edge_prior=p, search=search, effort=0.05)
    assert log_posterior(found.graph.edges) == approx(
        max(map(log_posterior, all_dags(tuple(frame))))
    )
    assert found.score == approx(bn.score_graph(frame, found.graph).score)


def test_a_low_prior_thins_measurements_and_rows_with_gaps(coronary):
    lines = measured(random_measurements(np.random.default_rng(0), 6, 60))
    for data in (lines, kept(punched(coronary[::4], 0.05))):
        sparse, usual = (bn.learn_graph(data, edge_prior=p, search="hc") for p in (1e-4, None))
        assert len(sparse.graph.edges) < len(usual.graph.edges) and sparse.score < usual.score


def test_auto_agrees_with_its_own_graph(coronary):
    found = bn.learn_graph(coronary, edge_prior="auto")
    assert found.edge_prior == approx((len(found.graph.edges) + 1) / 17)
    for wrong in (0, 1, "often"):
        with pytest.raises(bn.BnscoreError, match="edge_prior"):
            bn.learn_graph(coronary, edge_prior=wrong)
