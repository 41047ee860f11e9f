"""BIC and Laplace beside the exact evidence, and the verdicts and rankings that follow."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.published import CORONARY
from support.tables import textbook


def test_laplace_converges_and_bic_does_not():
    cells = pd.DataFrame(itertools.product("ab", "xyz"), columns=["A", "B"])
    counts, laplace, bic = np.array([50, 31, 82, 23, 90, 44]), [], []
    for factor in (1, 10, 100, 1000):
        both = bn.compare_scores(textbook(cells.assign(n=counts * factor), weights="n"), "A -> B")
        laplace.append(both.laplace - both.exact)
        bic.append(both.bic - both.exact)
    assert np.divide(laplace[:-1], laplace[1:]) == approx(10, rel=0.05)
    assert abs(bic[-1]) > 1 and bic[-1] == approx(bic[-2], abs=1e-3)


def test_rankings_that_disagree_say_so(coronary):
    shared = "[Smoking][P. Work|Smoking][M. Work|Smoking:P. Work]"
    graphs = {
        "dense": shared + "[Proteins|M. Work:Smoking:P. Work]",
        "sparse": shared + "[Proteins|M. Work]",
    }
    graphs["middle"] = shared + "[Proteins|M. Work:Smoking]"
    ranking = bn.compare_scores(coronary, graphs, prior=bn.BDeu(1e-4))
    exact = {
        name: bn.score_graph(coronary, g, score=bn.BDeu(1e-4)).score for name, g in graphs.items()
    }
    assert ranking.table.index.tolist() == sorted(exact, key=exact.get, reverse=True)
    assert ranking.table["bic_probability"].sum() == approx(1)
    assert not ranking.agree and "disagree" in str(ranking)
    assert bn.compare_scores(coronary, {"none": [], "some": CORONARY}).agree


def test_the_verdict_says_how_the_error_goes_with_the_prior(coronary):
    graph = bn.learn_graph(coronary).graph
    compared = bn.compare_scores(coronary, graph)
    errors = {
        ess: compared.bic - bn.score_graph(coronary, graph, score=bn.BDeu(ess)).score
        for ess in (1, 20)
    }
    assert errors[1] > 0 > errors[20] and "changes sign" in compared.verdict
    assert all(f"{error:+.2f} at ess={ess}" in compared.verdict for ess, error in errors.items())


def test_a_ranking_says_when_it_rests_on_the_prior(coronary):
    graphs = {"apart": "Smoking -> Pressure", "linked": "Smoking -> Pressure; Family -> Proteins"}
    ranked = bn.compare_scores(coronary, graphs)
    for ess, chances in ranked.by_ess.items():
        scored = {k: bn.score_graph(coronary, g, score=bn.BDeu(ess)) for k, g in graphs.items()}
        assert chances.to_dict() == pytest.approx(
            bn.compare_models(scored).table["probability"].to_dict()
        )
    assert ranked.by_ess.idxmax().nunique() == 2 and ranked.depends_on_ess
    assert "depends on the prior" in str(ranked)
    clear = bn.compare_scores(coronary, {"apart": [], "linked": "M. Work -> P. Work"})
    assert not clear.depends_on_ess and "order is the same" in str(clear)
