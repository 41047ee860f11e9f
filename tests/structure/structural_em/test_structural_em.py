"""Structural EM, against the score of every graph."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import all_dags, keeps, random_frame, with_warnings
from support.tables import kept, punched, textbook

pytestmark = pytest.mark.filterwarnings("ignore:Some declared categories")


@pytest.mark.parametrize("seed", range(4))
def test_structural_em_against_every_graph(seed):
    frame = punched(random_frame(np.random.default_rng(seed), 3, 1500, density=0.7), 0.25)
    limits, score = {"forbidden": [("A", "B")]} if seed % 2 else {}, ["bic", "laplace"][seed // 2]
    data, graphs = kept(frame), [g for g in all_dags(tuple("ABC")) if keeps(g, **limits)]
    found = bn.learn_graph(data, score=score, **limits)
    assert found.score == approx(bn.score_graph(data, found, score=score).score) == found.trace[-1]
    assert found.score == approx(
        max(bn.score_graph(data, g, score=score).score for g in graphs), abs=0.5
    )
    assert not found.optimal and "missing at random" in str(found)
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_a_table_with_more_measurements_than_rows_says_how_to_limit_the_search():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(8, 10))).add_prefix("x")
    frame.iloc[0, 0] = np.nan
    data = with_warnings(textbook, frame, missing="keep", continuous=list(frame))[0]
    with pytest.warns(
        bn.BnscoreWarning, match="more continuous variables than rows.*--max-parents 2"
    ):
        bn.learn_graph(data, time_limit=0.01)
