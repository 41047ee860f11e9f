"""The classifier, against scikit-learn's checks and its naive Bayes."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn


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
