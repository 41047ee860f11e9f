"""Each form's coefficients and intervals.

The pinned values are from statsmodels 0.15.0 (Seabold and Perktold, 2010), by the class named.
"""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.inference.coefficients import (
    caveat_on_rows,
    coefficient_frame,
    interval_in_digits,
    rows_behind,
)

from support.all_kinds import parabola
from support.paths import DATASETS, SAMPLES
from support.tables import textbook

INTERVAL = ["estimate", "lower", "upper"]
RATIO = ["ratio", "ratio_lower", "ratio_upper"]


@pytest.fixture(scope="module")
def pima():
    table = pd.read_csv(DATASETS / "pima.csv").dropna()
    return table.assign(band=np.digitize(table["BMI"], [30, 35]))


def terms_of(table, child, parents, model="tables", **kinds):
    table = table[[child, *parents]]
    measured = {"Age", "BMI", "Glucose", "Insulin", "invest", "value", "capital"} & set(table)
    data = textbook(table, continuous=sorted(measured), **kinds)
    return coefficient_frame(bn.fit_network(data, [(p, child) for p in parents], model=model))


def table_of(counts):
    rows = [(*cell, n) for cell, n in counts.items()]
    frame = pd.DataFrame(rows, columns=[*"xyz"[: len(rows[0]) - 1], "n"])
    return textbook(frame, weights="n")


@pytest.mark.parametrize(
    ("child", "parents", "kinds", "measure", "expected"),
    [
        # Logit, NegativeBinomial, OrderedModel and MNLogit
        ("Outcome", ["Age", "BMI", "Glucose"], {}, "odds ratio",
         [(0.05408, 0.01324), (0.07786, 0.02012), (0.03627, 0.00491)]),
        ("Pregnancies", ["Age", "Outcome"], {"counts": ["Pregnancies"]}, "rate ratio",
         [(0.05551, 0.00398), (0.06571, 0.08507)]),
        ("band", ["Glucose", "Outcome"], {"ordered": ["band"]}, "odds ratio",
         [(0.00478, 0.00354), (0.83232, 0.23279)]),
        ("band", ["Glucose", "Outcome"], {}, "odds ratio",
         [(0.00851, 0.00504), (0.00745, 0.00490), (0.99304, 0.34461), (1.24187, 0.33204)]),
    ],
)  # fmt: skip
def test_regressions_agree_with_statsmodels(pima, child, parents, kinds, measure, expected):
    terms = terms_of(pima, child, parents, "linear", **kinds)
    assert terms[["estimate", "error"]].to_numpy() == approx(np.array(expected), rel=0.01)
    ratios = np.exp(np.array(expected) @ [[1, 1, 1], [0, -1.96, 1.96]])
    assert terms[RATIO].to_numpy() == approx(ratios, rel=0.01)
    assert set(terms["measure"]) == {measure}


@pytest.mark.filterwarnings("ignore:.*strongly skewed")
def test_grunfelds_slope():
    """OLS gives 0.1101 ± 0.0113. Value is nearly fixed by the firm, so the prior has some say."""
    table = pd.read_csv(DATASETS / "grunfeld.csv")
    terms = terms_of(table, "invest", ["value", "capital", "firm"], "linear")
    slope = terms.set_index("parent").loc["value"]
    assert slope["estimate"] == approx(0.1101, abs=0.0113 / 2)
    assert slope["error"] == approx(0.0113, rel=0.2) and np.isnan(slope["ratio"])
    scale = table["value"].std() / table["invest"].std()
    assert slope["standardised"] == approx(slope["estimate"] * scale)


def test_separate_lines_are_least_squares(pima):
    """OLS in each group, with Glucose centred."""
    terms = terms_of(pima, "BMI", ["Glucose", "Outcome"])
    assert list(terms["where"]) == ["Outcome = 0", "Outcome = 1", "Glucose = 122.6"]
    assert list(terms["rows"]) == [262, 130, 392]
    slopes = [[0.04192275, 0.00864002, 0.07520547], [-0.00600767, -0.04546632, 0.03345097]]
    assert terms[INTERVAL][:2].to_numpy() == approx(np.array(slopes), abs=1e-7)
    difference = terms.iloc[2]
    assert difference["estimate"] == approx(35.913254 - 32.220141)
    assert difference["error"] == approx(np.hypot(0.45675904, 0.74421544))


@pytest.mark.parametrize(("model", "slack"), [("tables", 1e-5), ("linear", 0.01)])
def test_logged_variables_give_a_ratio_for_a_doubling(pima, model, slack):
    """OLS of ln Insulin on log₂ Glucose. The standardised slope is their correlation."""
    term = terms_of(pima, "Insulin", ["Glucose"], model, log=["Glucose", "Insulin"]).iloc[0]
    assert (term["per"], term["measure"]) == ("doubling", "median ratio")
    assert list(term[RATIO]) == approx(np.exp([1.22459, 1.07612, 1.373069]), rel=slack)
    assert term["standardised"] == approx(0.634597, rel=slack)


def test_a_curve_gives_its_slope_over_each_stretch():
    """OLS on patsy's natural splines, with the same knots."""
    terms = coefficient_frame(bn.fit_network(parabola(), "x -> y", model="smooth"))
    assert terms["term"][0] == "slope from -1.485 to -0.582"
    assert list(terms["estimate"]) == approx([-2.5267, -0.0223, 0.1373, 2.3590], abs=0.04)
    assert list(terms["error"]) == approx([0.1010, 0.1598, 0.1797, 0.1377], rel=0.01)


def test_a_tables_odds_ratios():
    """StratifiedTable, and Table2x2 with a half in each cell."""
    data = textbook(bn.load_dataset("titanic"), weights="Freq")
    network = bn.fit_network(data, "Class -> Survived; Sex -> Survived")
    terms = coefficient_frame(network).query("term == '3rd vs 1st'").set_index("where")
    assert list(terms.loc["", RATIO]) == approx([0.19700599, 0.14295419, 0.27149509])
    assert list(terms.loc["Sex = Female", RATIO]) == approx([0.02702434, 0.01014811, 0.07196559])
    assert list(terms["rows"]) == [1031, 341, 690] and set(terms["outcome"]) == {"Yes vs No"}
    assert list(rows_behind(network, "Survived")[:2]) == [145, 180]


def test_sparse_tables_say_so():
    counts = {"aau": 9, "aav": 1, "bav": 9, "abu": 4, "bbu": 4}
    terms = coefficient_frame(bn.fit_network(table_of(counts), "x -> z; y -> z"))
    assert list(terms.query("parent == 'x'")["note"]) == ["pooled, empty cell", "empty cell"]
    assert terms["ratio"][0] == approx(9.5 * 9.5 / (0.5 * 1.5))
    twins = bn.fit_network(table_of({"aau": 5, "aav": 3, "bbu": 2, "bbv": 6}), "x -> z; y -> z")
    assert list(coefficient_frame(twins)["note"]) == ["no rows to compare"] * 2


def test_a_rare_state_is_no_baseline():
    counts = {"au": 1, "av": 1, "bu": 40, "bv": 10, "cu": 10, "cv": 40}
    terms = coefficient_frame(bn.fit_network(table_of(counts), "x -> y"))
    assert list(terms["term"]) == ["a vs b", "c vs b"]


def test_filled_cells_are_not_counted_as_seen():
    whole = pd.DataFrame({"x": list("aabb") * 50, "y": list("uuuv" + "uvvv") * 25})
    gappy = pd.concat([whole, whole.assign(y=None)], ignore_index=True)
    network = bn.fit_network(textbook(gappy, missing="keep"), "x -> y")
    term = coefficient_frame(network).iloc[0]
    assert term["error"] == approx(np.sqrt(2 / 75.5 + 2 / 25.5), rel=0.01)
    assert term["note"] == "gaps" and rows_behind(network, "y") == approx([100, 100])
    assert "50% of the rows" in caveat_on_rows(network, "y") and not caveat_on_rows(network, "x")


def test_a_hidden_variables_rows_are_said_to_be_expected():
    counts = {"aau": 30, "bbv": 30, "abu": 5, "bau": 4, "aav": 3}
    frame = pd.DataFrame([list(cell) for cell, n in counts.items() for _ in range(n)])
    data = textbook(frame.set_axis(list("xyz"), axis=1), hidden={"H": 2})
    network = bn.fit_network(data, "H -> x; H -> y; H -> z")
    assert coefficient_frame(network)["note"].str.endswith("hidden").all()
    assert "too narrow" in caveat_on_rows(network, "x")


def test_a_saved_network_keeps_its_intervals(mixed_network, tmp_path):
    bn.write_network(mixed_network, tmp_path / "n.json")
    again = coefficient_frame(bn.read_network(tmp_path / "n.json"))
    pd.testing.assert_frame_equal(again, coefficient_frame(mixed_network))
    assert set(zip(again["parent"], again["child"], strict=True)) == set(mixed_network.graph.edges)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_file_has_tables_and_no_intervals(version, run):
    path = SAMPLES / f"network-{version}.json"
    with pytest.raises(bn.BnscoreError, match=r"edges into '.+' have no intervals.*fit_network"):
        coefficient_frame(bn.read_network(path))
    shown = run("show", path).stdout
    assert "P(" in shown and "(rows)" not in shown and shown.count("have no intervals") == 1


def test_show_prints_and_draws_them(run, tmp_path):
    line = "show 'Sex -> Survived' Survived --data titanic.csv --weights Freq"
    printed = " ".join(run(f"{line} -o c.svg").stdout.split())
    assert "0.2121 1731" in printed and "Yes vs No Male vs Female 0.099 0.078 0.125" in printed
    assert "0.099 (0.078 to 0.125)" in (tmp_path / "c.svg").read_text("utf-8")
    said = json.loads(run(f"{line} --json").stdout)["variables"]["Survived"]
    assert said["rows"] == [470, 1731]
    assert said["coefficients"][0]["ratio"] == approx(367.5 * 126.5 / (1364.5 * 344.5))
    assert "only figures" in run(f"{line} -o c.csv", code=2).stderr
    assert "bare graph" in run("show 'A -> B' -o c.svg", code=2).stderr


@pytest.mark.parametrize(
    ("interval", "measure", "digits"),
    [
        ([1.00821, 1.00553, 1.01079], "odds ratio", "1.0082 1.0055 1.0108"),
        ([53.04, 2.04, 1439.4], "odds ratio", "53 2.0 1400"),
        ([12.7, 2.4, 23.0], "difference", "13 2 23"),
        ([2e-9, 1e-9, 3e-9], "difference", "2e-09 1e-09 3e-09"),
    ],
)
def test_digits_suit_the_interval(interval, measure, digits):
    assert interval_in_digits(np.array(interval), measure) == digits.split()
