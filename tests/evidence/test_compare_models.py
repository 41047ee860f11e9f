"""Models ranked by their evidence, averaged, or refused as not comparable."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import with_warnings
from support.output import printed


def test_probabilities_follow_evidence_and_prior(coronary):
    models = {
        "none": bn.score_graph(coronary, []),
        "one": bn.score_graph(coronary, "Smoking -> Pressure"),
    }
    factor = models["one"].score - models["none"].score
    compared = bn.compare_models(models, model_prior={"none": 30, "one": 1})
    assert compared.log_bayes_factor("one", "none") == approx(factor) and 1 < factor < 3
    assert compared.best == "none"
    assert compared.table.loc["one", "probability"] == approx(1 / (1 + 30 * math.exp(-factor)))
    assert bn.compare_models(models).table["strength"].tolist() == ["", "positive"]


def test_rows_and_columns_in_another_order_are_the_same_data(coronary):
    models = {
        1: bn.score_graph(coronary, [], score="k2"),
        2: bn.score_graph(coronary.iloc[::-1, ::-1], [], score="bdeu"),
    }
    assert bn.compare_models(models).table["probability"].sum() == approx(1)


def test_what_cannot_be_compared(coronary, curve):
    bic, (x, t) = bn.score_graph(coronary, []), curve
    scrambled = coronary.assign(Family=coronary["Family"].array[::-1])
    for a, b, reason in [
        (bic, bn.score_graph(coronary, [], score="bdeu"), "methods differ"),
        (bic, bn.score_graph(scrambled, []), "different data"),
        (bic, bn.fit_regression(x, t), "methods differ"),
        (bn.fit_regression(x, t), bn.fit_regression(x, t, intercept="none"), "free intercept"),
        (bn.fit_regression(x, t), bn.fit_regression(x, 2 * t), "different data"),
        (bic, "A -> B", "is a str"),
    ]:
        with pytest.raises(bn.BnscoreError, match=reason):
            bn.compare_models({"a": a, "b": b})


def test_aic_ranks_without_probabilities(coronary):
    graphs = {"none": [], "one": "Smoking -> Pressure"}
    compared = bn.compare_models(
        {k: bn.score_graph(coronary, g, score="aic") for k, g in graphs.items()}
    )
    assert compared.best == "one" and compared.table["probability"].isna().all()
    with pytest.raises(bn.BnscoreError, match="no weights"):
        compared.predict_proba(coronary, "Smoking")


def test_equivalent_graphs_get_a_warning_and_rank_by_name(coronary):
    graphs = {"b": "Smoking -> Pressure", "a": "Pressure -> Smoking"}
    with pytest.warns(bn.BnscoreWarning, match="'b', 'a' are equivalent"):
        assert (
            bn.compare_models({k: bn.score_graph(coronary, g) for k, g in graphs.items()}).best
            == "a"
        )


def test_a_tie_is_called_one(coronary):
    graphs = {"a": "Smoking -> Pressure", "b": "Pressure -> Smoking", "c": []}
    assert "ties 'a', 'b'" in printed(with_warnings(bn.compare_scores, coronary, graphs)[0])
    for score in ("bic", "aic"):
        models = {name: bn.score_graph(coronary, g, score=score) for name, g in graphs.items()}
        assert "'a', 'b' tie" in printed(with_warnings(bn.compare_models, models)[0])
    leaning, _ = with_warnings(
        bn.compare_models,
        {n: bn.score_graph(coronary, graphs[n]) for n in "ab"},
        model_prior={"a": 1, "b": 3},
    )
    assert "best model is 'b'" in printed(leaning)


def test_a_shuffled_target_is_other_data(curve):
    x, t = curve
    order = np.random.default_rng(0).permutation(len(t))
    fit = bn.fit_regression(x, t, basis=bn.LegendreBasis(3))
    with pytest.raises(bn.BnscoreError, match="different data"):
        bn.compare_models({1: fit, 2: bn.fit_regression(x, t[order])})
    whole_rows = bn.fit_regression(np.c_[x**2, x][order], t[order])
    assert bn.compare_models({1: fit, 2: whole_rows, 3: bn.fit_regression(x**2, t)}).best == 1


def test_graphs_are_averaged_by_their_probability(coronary):
    graphs = {"none": [], "one": "Smoking -> Pressure"}
    compared = bn.compare_models(
        {k: bn.score_graph(coronary, g, score="k2") for k, g in graphs.items()}
    )
    expected = sum(
        weight
        * bn.fit_network(coronary, graphs[name], prior=bn.K2()).predict_proba(coronary, "Pressure")
        for name, weight in compared.table["probability"].items()
    )
    pd.testing.assert_frame_equal(compared.predict_proba(coronary, "Pressure"), expected)
