"""The equivalent sample size that the evidence chooses."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import all_dags, random_frame
from support.published import CORONARY
from support.tables import textbook


def test_the_published_best_ess(coronary):
    best = bn.BDeu("auto")
    scored = bn.score_graph(coronary, CORONARY, score=best)
    assert (scored.ess, scored.score) == (approx(12.2117, abs=6e-5), approx(-6738.399256, abs=1e-6))
    assert bn.score_graph(coronary, CORONARY, score=bn.Laplace(best)).ess == scored.ess
    assert (
        bn.compare_scores(coronary, {1: CORONARY, 2: []}, prior=best).table["exact"][1]
        == scored.score
    )
    tables = (
        bn.fit_network(coronary, CORONARY, prior=bn.BDeu(e)).tables for e in ("auto", scored.ess)
    )
    assert pd.DataFrame.equals(*(own["Pressure"] for own in tables))
    assert bn.score_graph(coronary, CORONARY).ess is None
    with pytest.raises(bn.BnscoreError, match="needs a number"):
        bn.edge_posterior(coronary, score=best)


def test_alarms_best_ess(reference_data):
    data, graph = (
        reference_data / "tables/alarm.csv.gz",
        reference_data / "graphs/alarm-bnlearn-hc.csv",
    )
    scored = bn.score_graph(data, graph, score=bn.BDeu("auto"))
    assert (scored.ess, scored.score) == (
        approx(7.4556, abs=6e-5),
        approx(-219193.965915, abs=1e-6),
    )


@pytest.mark.filterwarnings("ignore:The evidence is highest")
@pytest.mark.parametrize("seed", range(6))
def test_a_search_finds_the_best_pair_of_graph_and_ess(seed):
    data = textbook(random_frame(np.random.default_rng(seed), 3, 40 + 60 * seed))
    best = max(
        bn.score_graph(data, edges, score=bn.BDeu("auto")).score for edges in all_dags(tuple("ABC"))
    )
    found = bn.learn_graph(data, score=bn.BDeu("auto"))
    assert found.score == approx(best) and not found.optimal
    assert found.score == approx(bn.score_graph(data, found, score=bn.BDeu(found.ess)).score)


def test_an_ess_at_the_end_of_its_range_is_doubted():
    with pytest.warns(bn.BnscoreWarning, match="uniform"):
        bn.score_graph(pd.DataFrame({"A": list("xyxy")}), [], score=bn.BDeu("auto"))
    with pytest.warns(bn.BnscoreWarning, match="even noise"):
        bn.learn_graph(np.random.default_rng(0).integers(0, 2, (500, 6)), score=bn.BDeu("auto"))
