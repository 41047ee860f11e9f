"""Scoring a graph with very many parents, and scoring an equivalence class."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.published import CORONARY, PUBLISHED_SCORES


def test_seventy_parents():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (4, 71)))
    frame.iloc[0], frame.iloc[1] = 0, 1
    edges = [(parent, 70) for parent in range(70)]
    family = bn.score_graph(frame, edges, score="bic").families.loc["70"]
    assert (family.n_parameters, family.score) == (2**70, approx(-8.1832375329e20))
    compared = bn.compare_scores(frame, edges)
    assert compared.families.loc["70", "exact"] == approx(-2.772589, abs=1e-6)
    assert compared.n_empty_cells == 2**71 - 4
    assert "cannot be trusted" in str(compared)


def test_a_class_is_scored_only_where_its_graphs_agree(coronary):
    cpdag = bn.DAG(CORONARY).cpdag()
    assert bn.score_graph(coronary, cpdag).score == approx(PUBLISHED_SCORES["bic"][0], abs=1e-6)
    with pytest.raises(bn.BnscoreError, match="under k2 the direction matters"):
        bn.score_graph(coronary, cpdag, score="k2")
