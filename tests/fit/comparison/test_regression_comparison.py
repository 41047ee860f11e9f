"""`compare_scores` and `compare_models` under the models with regressions."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest

import bnscore as bn

from support.output import printed
from support.regressions import dataset, problem

FRAME = problem(0)[["f", "x", "logistic", "normal"]]
GRAPH = "x -> logistic; x -> normal; f -> normal"
QUICK = {"effort": 0.02}


@pytest.fixture(scope="module")
def data():
    return dataset(FRAME)


@pytest.fixture(scope="module")
def compared(data):
    return bn.compare_scores(data, GRAPH, model="linear", **QUICK)


def test_each_number_is_the_score_of_that_name(data, compared):
    for score in ("bic", "laplace"):
        expected = bn.score_graph(data, GRAPH, model="linear", score=score).score
        assert getattr(compared, score) == pytest.approx(expected)
    assert sum(compared.terms.values()) == pytest.approx(compared.laplace)
    families = compared.families
    assert families.index[families["exact_error"] > 0].tolist() == ["f", "logistic"]
    assert compared.exact_error == pytest.approx(np.linalg.norm(families["exact_error"]))
    evidence = bn.score_graph(data, GRAPH, model="linear", score="evidence").families["score"]
    assert families["exact"]["normal"] == evidence["normal"]
    assert 0 < abs(families["exact"]["logistic"] - evidence["logistic"]) < 0.1


def test_it_says_that_the_evidence_is_sampled_and_speaks_of_no_tables(compared):
    text = str(pickle.loads(pickle.dumps(compared)))
    assert "sampled, ± " in text and not re.search(r"  exact  ", text)
    assert text.split("\n\n")[-1].startswith(
        f"Report the sampled log evidence, {compared.exact:,.2f}"
    )
    assert not any(words in text for words in ("exact evidence", "Cheeseman", "ess=", "tables'"))
    assert compared.provenance.settings["seed"] == "0"


def test_ess_moves_only_the_tables(data):
    table = bn.score_graph(data, [], score="evidence", model="auto").families["score"]["f"]
    both = bn.compare_scores(data, GRAPH, model="auto", **QUICK)
    assert both.families["form"]["f"] == "table"
    shift = bn.BDeu(10)(data.family("f", [])) - table
    assert both.by_ess["exact"][[1, 10]].tolist() == pytest.approx([both.exact, both.exact + shift])


def test_an_ess_that_bears_on_nothing_is_left_at_one(data):
    assert bn.compare_scores(data, [], model="linear", prior=bn.BDeu("auto"), **QUICK).ess == 1


def test_a_graph_keeps_its_forms_and_the_evidence_chooses_those_of_a_bare_one():
    data = dataset(FRAME[["x", "normal"]])
    freest = bn.score_graph(data, "x -> normal", model="smooth", score=lambda f: f.log_likelihood)
    kept = bn.compare_scores(data, freest.graph)
    assert kept.bic == pytest.approx(freest.log_likelihood - 12 / 2 * np.log(len(FRAME)))
    bare = bn.compare_scores(data, "x -> normal", model="smooth")
    assert bare.exact == pytest.approx(bn.score_graph(data, "x -> normal", score="bge").score)
    assert bare.exact_error == 0


def test_graphs_of_different_models_are_ranked(data, compared):
    ranking = bn.compare_scores(data, {"lines": compared.graph, "tables": "f -> normal"}, **QUICK)
    assert ranking.table["exact"]["lines"] == compared.exact
    assert "The sampled evidence favours 'lines'" in str(ranking)
    lead = compared.exact - ranking.table["exact"]["tables"]
    assert printed(ranking).endswith(f"sampled evidence: {lead:,.2f} for 'lines' over 'tables'.")
    assert "cheeseman_stutz" not in ranking.table


def test_an_unsure_sampler_is_no_yardstick():
    frame = pd.DataFrame({"x": np.arange(30.0), "y": np.arange(30) // 2})
    with pytest.warns(bn.BnscoreWarning, match="unsure of 'y'"):
        unsure = bn.compare_scores(dataset(frame), "x -> y", model="linear", **QUICK)
    assert unsure.verdict.startswith("There is no yardstick")


def test_a_prior_must_cover_the_measurements(data):
    with pytest.raises(bn.BnscoreError, match="k2 does not cover the continuous.*--prior bge"):
        bn.compare_scores(data, GRAPH, model="linear", prior="k2")


def test_no_result_calls_laplace_exact(data):
    regressions = bn.score_graph(data, GRAPH, model="auto", score="evidence")
    assert regressions.comparison is None
    tables = bn.score_graph(data, "f -> normal", score="bge")
    ranked = bn.compare_models({"tables": tables, "regressions": regressions})
    assert ranked.best == "regressions"
    assert ranked.summary().title == "Models ranked by the evidence, exact or by Laplace"
    with pytest.raises(bn.BnscoreError, match="the methods differ"):
        bn.compare_models({"bic": bn.score_graph(data, []), "regressions": regressions})
