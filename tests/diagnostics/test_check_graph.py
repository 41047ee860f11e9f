import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import bnscore as bn
from bnscore.diagnostics.residuals import quantile_residuals

from support.naive import with_warnings
from support.tables import autoregression, measured, punched, textbook


def failures(data, graph, **options):
    table = bn.check_graph(data, graph, **options).table
    return dict(table.loc[table["failed"], ["check", "remedy"]].to_numpy())


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_every_kind_of_node_has_normal_residuals_and_passes(random):
    x = random.normal(size=1000)
    grade = np.digitize(x + random.logistic(size=1000), [-1, 1])
    frame = pd.DataFrame(
        {
            "x": x,
            "grade": grade,
            "yes": random.random(1000) < special.expit(x),
            "n": random.negative_binomial(3, 3 / (3 + np.exp(grade / 2))),
        }
    )
    graph = "x -> grade -> n; x -> yes"
    options = {"continuous": "x", "ordered": "grade", "counts": "n", "missing": "keep"}
    data = textbook(frame, **options)
    for node in bn.fit_network(data, graph, model="linear").distributions.values():
        assert stats.kstest(quantile_residuals(node, data.encoded, random), "norm").pvalue > 0.01
    assert bn.check_graph(data, graph, model="linear").passed
    assert bn.check_graph(textbook(punched(frame, 0.1), **options), graph, model="linear").passed
    denied = failures(data, "x -> grade -> n", model="linear")
    assert list(denied) == ["dependence"] and "Add the edge" in denied["dependence"]


def test_a_parabola_needs_a_curve_and_no_logarithm(random):
    x = random.normal(size=300)
    data = measured(pd.DataFrame({"x0": x, "x1": 5 + x**2 + random.normal(size=300)}))
    (check, remedy), *others = failures(data, "x0 -> x1").items()
    assert check == "curve" and "--model auto" in remedy and not others
    assert not failures(data, "x0 -> x1", model="auto")


def test_skew_asks_for_a_logarithm_or_says_why_it_cannot(random):
    x = random.normal(size=300)
    frame = pd.DataFrame({"x0": x, "x1": 3 + x / 2 + random.lognormal(0, 0.5, 300)})
    checked = bn.check_graph(measured(frame), "x0 -> x1").table.set_index(["variable", "check"])
    line = np.polyval(np.polyfit(x, frame["x1"], 1), x)
    assert checked.loc[("x1", "skew"), "size"] == approx(stats.skew(frame["x1"] - line), rel=0.1)
    assert "--log x1" in checked.loc[("x1", "skew"), "remedy"]
    assert "negative values" in failures(measured(frame - 4), "x0 -> x1")["skew"]


def test_a_spread_that_differs_by_state_needs_separate_lines(random):
    f = random.integers(2, size=400)
    data = measured(pd.DataFrame({"f": f, "x": random.normal(0, 1 + f)}))
    assert "--model auto" in failures(data, "f -> x", model="linear")["spread"]
    assert not failures(data, "f -> x", model="auto")


def test_a_series_needs_its_lags():
    frame = autoregression(300)[["x0"]]
    assert "--lags 1" in failures(measured(frame), [])["row before"]
    assert "x0[t-1]" in failures(measured(frame, lags=1), [])["row before"]
    assert not failures(measured(frame, lags=1), "x0[t-1] -> x0")
    assert "row before" in failures(frame > 0, [])


def test_subjects_are_alike_and_a_sorted_file_is_no_series(random):
    subjects = np.arange(300) // 10
    frame = pd.DataFrame({"id": subjects, "x": random.normal(random.normal(size=30)[subjects])})
    assert list(failures(measured(frame, subject="id"), [])) == ["subject"]
    by_label = frame.assign(id=subjects // 15, x=random.normal(3 * (subjects // 15)))
    assert not failures(measured(by_label), "id -> x")


def test_weights_and_orders_change_no_check_of_a_family(coronary):
    counted = textbook(coronary.value_counts().reset_index(name="n").query("n > 0"), weights="n")
    tables = [bn.check_graph(data, "Smoking -> Pressure").table for data in (coronary, counted)]
    assert tables[0].equals(tables[1]) and tables[0]["failed"].any()


def test_commands_check_unasked_and_a_report_holds_all(run, random, tmp_path):
    x = random.normal(size=300)
    pd.DataFrame({"x": x, "y": x + x**2 + random.normal(size=300)}).to_csv("t.csv", index=False)
    options = "t.csv --continuous x,y"
    for line in ("learn", "edges"):
        assert "does not fit 'y': a curve in 'x'" in run(f"{line} {options} --tiers 'x; y'").stderr
    assert not run("learn coronary.csv --report r.html").stderr
    assert "Checks of fit" in (tmp_path / "r.html").read_text("utf-8")
    assert "FAILS" in run(f"check {options} 'x -> y' -o worst.svg").stdout


def test_a_file_that_is_only_sorted_is_not_taken_for_a_series():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": np.sort(random.normal(size=300)), "y": random.normal(size=300)})
    for table in (frame, frame.assign(id=np.arange(300) // 20)):
        assert not [said for said in with_warnings(bn.learn_graph, table)[1] if "lags" in said]


def test_an_outcomes_misfit_comes_before_a_covariates_worse_one():
    random = np.random.default_rng(0)
    x = random.lognormal(0, 1, 1000)
    rows = pd.DataFrame({"x": x, "y": x + random.gamma(3, size=1000)})
    failures = bn.check_graph(rows, "x -> y", model="linear").failures
    assert failures[0].variable == "y"
    assert max(failures, key=lambda failure: failure.severity).variable == "x"
