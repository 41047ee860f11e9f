import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn


@pytest.mark.parametrize("kind", ["dag", "pdag"])
def test_pgmpy_climbs_on_our_laplace_score(coronary, kind):
    from pgmpy.causal_discovery import HillClimbSearch

    score = bn.interop.PgmpyScore(coronary, "laplace")
    graph = (
        HillClimbSearch(score, return_type=kind, show_progress=False).fit(coronary).causal_graph_
    )
    found = bn.score_graph(coronary, graph, score="laplace")
    assert found.score > bn.learn_graph(coronary, score="laplace").score - 20
    if kind == "dag":
        assert score.score(graph) == approx(found.score)


def test_networks_pass_to_pgmpy_and_back(coronary):
    network = bn.fit_network(coronary, "Smoking -> Pressure; Family -> Pressure")
    model = network.to_pgmpy()
    assert model.check_model() and bn.DAG(model) == network.graph
    assert bn.interop.from_pgmpy(model).tables["Pressure"].equals(network.tables["Pressure"])


@pytest.mark.filterwarnings("ignore")
def test_the_regressor_passes_the_estimator_checks():
    from sklearn.utils.estimator_checks import check_estimator

    outcomes = check_estimator(bn.interop.EvidenceRegressor())
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_the_regressor_agrees_with_bayesian_ridge():
    from sklearn.linear_model import BayesianRidge

    random = np.random.default_rng(0)
    x = random.normal(size=(80, 5))
    t = x[:, 0] + random.normal(size=80)
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    peer = BayesianRidge(fit_intercept=False, tol=1e-12, **flat).fit(x, t)
    ours = bn.interop.EvidenceRegressor(lambda v: v, intercept="none").fit(x, t)
    assert (ours.alpha_, ours.beta_) == approx((peer.lambda_, peer.alpha_))
    assert np.array(ours.predict(x, return_std=True)) == approx(
        np.array(peer.predict(x, return_std=True))
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("structure", ["tan", "naive", "learn"])
def test_the_classifier_passes_the_estimator_checks(structure):
    from sklearn.utils.estimator_checks import check_estimator

    outcomes = check_estimator(bn.interop.NetworkClassifier(structure))
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_the_naive_classifier_agrees_with_scikit_learns(coronary):
    from sklearn.naive_bayes import CategoricalNB

    x, y = coronary.drop(columns="Pressure"), coronary["Pressure"]
    codes, prior = x.apply(lambda c: c.cat.codes), (y.value_counts(sort=False) + 1) / (len(y) + 2)
    expected = CategoricalNB(class_prior=prior.tolist()).fit(codes, y).predict_proba(codes)
    for inputs in (x, codes, codes.to_numpy()):
        ours = bn.interop.NetworkClassifier("naive").fit(inputs, y)
        assert ours.predict_proba(inputs) == approx(expected)


def test_tan_sees_what_naive_bayes_cannot():
    random = np.random.default_rng(0)
    x = pd.DataFrame({"size": random.normal(size=600), "class": random.choice(["a", "b"], 600)})
    y = (x["size"] > 0) ^ (x["class"] == "a")
    naive, tan = (bn.interop.NetworkClassifier(s, bins=4).fit(x, y) for s in ("naive", "tan"))
    assert naive.score(x, y) < 0.6 and tan.score(x, y) > 0.9
    odd = pd.DataFrame({"size": [1.0, 1.0, np.nan], "class": ["new", None, None]})
    with pytest.warns(bn.BnscoreWarning, match="'class' has labels"):
        assert tan.predict_proba(odd) == approx(np.full((3, 2), 0.5), abs=0.1)


def test_polars_and_arrow_tables_are_data(coronary):
    polars = pytest.importorskip("polars")
    table = polars.from_pandas(coronary.astype(str))
    for data in (table, table.to_arrow()):
        assert bn.score_graph(data, "Smoking -> Pressure").score == approx(-7059.957, abs=1e-3)
