"""The classifier, against scikit-learn's checks and its naive Bayes."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.all_kinds import frame_of_all_kinds
from support.tables import read_unguessed


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("structure", "model"), [("tan", "tables"), ("naive", "linear"), ("learn", "tables")]
)
def test_the_classifier_passes_the_estimator_checks(structure, model):
    from sklearn.utils.estimator_checks import check_estimator

    outcomes = check_estimator(bn.interop.NetworkClassifier(structure, model=model))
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


def naive(x, y):
    return bn.interop.NetworkClassifier("naive").fit(x, y)


def test_a_categorical_of_integers_holds_labels():
    codes = np.arange(600) % 30
    for column in (pd.Categorical(codes), codes.astype(str)):
        x = pd.DataFrame({"code": column})
        fitted = naive(x, codes % 2)
        assert (len(fitted.network_.states["code"]), fitted.score(x, codes % 2)) == (30, 1.0)


def test_numbers_are_binned_however_they_come(tmp_path):
    size = np.random.default_rng(0).normal(size=100).round(3)
    size[0] = np.nan
    x = pd.DataFrame({"kind": ["a", "b"] * 50, "size": size, "age": np.arange(100) % 25 + 20})
    y = size > 0
    expected = naive(x, y).predict_proba(x)
    x.to_csv(path := tmp_path / "x.csv", index=False, sep=";", decimal=",")
    for other in (x.to_numpy().tolist(), read_unguessed(path, missing="keep")[list(x)].iloc[:100]):
        assert naive(other, y).predict_proba(other) == approx(expected)
    as_text = x.assign(size=x["size"].map("{}".format))  # the gap is "nan"
    assert naive(as_text, y).predict_proba(as_text) == approx(expected)
    with pytest.raises(bn.BnscoreError, match="row 0, column 'size': 'big' stands in a column"):
        naive(x, y).predict(x.assign(size="big"))


@pytest.mark.parametrize(
    "other", [[True, True, False, False], pd.Categorical(list("uuvv")), pd.array([1, 1, 2, 2])]
)
def test_a_column_keeps_its_type_beside_any_other(other):
    x = pd.concat([pd.DataFrame({"f": [True, False] * 2, "g": other})] * 10)
    rows = pd.DataFrame({"f": [True, False], "g": np.nan})
    expected = np.array([[1, 21], [21, 1]]) / 22  # 20 rows of each class, and one imagined
    assert naive(x, x["f"]).predict_proba(rows) == approx(expected)
    assert naive(x, x["f"]).predict_proba(rows.astype(float)) == approx(expected)


@pytest.mark.parametrize("structure", ["tan", "naive", "learn"])
def test_an_empty_column_is_left_out_and_an_empty_class_is_kept(structure):
    x = pd.DataFrame({"f": ["u", " u"] * 20, "g": np.nan, "h": None})
    y = ["", "b"] * 20
    for columns, best in ((["f", "g", "h"], 21 / 22), (["g", "h"], 0.5)):
        with pytest.warns(bn.BnscoreWarning, match="Every cell is empty in 'g', 'h'"):
            fitted = bn.interop.NetworkClassifier(structure).fit(x[columns], y)
        assert fitted.predict_proba(x[columns])[0] == approx([best, 1 - best])


@pytest.mark.parametrize("structure", ["naive", "tan", "learn"])
def test_regressions_take_measurements_uncut(structure):
    frame = frame_of_all_kinds()
    X = frame[["y", "g"]]
    classifier = bn.interop.NetworkClassifier(structure, model="linear").fit(X, frame["c"])
    assert classifier.network_.continuous == ("y",)
    assert classifier.predict(X.head(2).assign(y=[2.5, -1.5])).tolist() == ["b", "c"]
    classifier.fit(X.assign(y=X["y"].mask(X.index < 5)), frame["c"])
    assert classifier.predict(X.head(2).assign(y=[2.5, -1.5])).tolist() == ["b", "c"]
