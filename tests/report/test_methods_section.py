"""A report's description of the sample, its assumptions, and its table of edges."""

import numpy as np
import pandas as pd

import bnscore as bn
from bnscore.core.display import Displayed, Summary
from bnscore.report.methods_section import assumptions, edge_table, sample_table
from bnscore.report.page import render_report

from support.tables import textbook


def test_the_sample_counts_weights_and_gaps_in_the_users_units():
    frame = pd.DataFrame(
        {"x": [1, 2, 4, 10, np.nan], "g": ["a", None, "b", "b", "a"], "n": [2, 1, 4, 1, 2]}
    )
    data = textbook(frame, continuous=["x"], log=["x"], weights="n", missing="keep")
    fit = bn.score_graph(data, []).fit
    x = np.repeat([1, 2, 4, 10], [2, 1, 4, 1])
    numbers = f"mean {x.mean():.2f} (SD {x.std(ddof=1):.2f}); median 4.00 (quartiles 1.50 to 4.00)"
    assert sample_table(fit.data, fit.graph).rows == [
        ["g", "categorical", "a: 4 (44.4%); b: 5 (55.6%)", "1 (10.0%)"],
        ["x", "continuous", f"{numbers}; range 1 to 10", "2 (20.0%)"],
    ]
    assert "missing at random" in " ".join(assumptions(fit, {}))


def test_any_result_with_a_fit_is_described(coronary):
    class Answer(Displayed):
        fit = bn.score_graph(coronary, "Smoking -> Pressure").fit

        def summary(self):
            return Summary("An answer")

        def plot(self, kind=None):
            raise bn.BnscoreError("No figure.")

    page = render_report(Answer())
    n_smokers = (coronary["Smoking"] == "yes").sum()
    for part in [f"yes: {n_smokers} (", "rows are independent", "unmeasured common cause"]:
        assert part in page
    assert "missing at random" not in page and "sign and strength" not in page
    assert "Assumptions" not in render_report(bn.DAG("A -> B"))


def test_a_reports_edges_are_those_of_its_figure(coronary, run, tmp_path):
    (row,) = edge_table(bn.fit_network(coronary, "Smoking -> Pressure")).rows
    phi = np.corrcoef(coronary["Smoking"] == "yes", coronary["Pressure"] == ">140")[0, 1]
    assert row == ["Smoking (yes)", "Pressure (>140)", "−", f"{-phi:.2f}"]
    run("edges coronary.csv --threshold 0.95 --focus Smoking --report e.html")
    page = (tmp_path / "e.html").read_text("utf-8")
    assert ">strength<" in page and "Family (" not in page
    assert "neighbourhood of Smoking" in page


def test_a_series_is_described_by_its_variables_and_its_own_assumptions():
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    frame = pd.DataFrame({"id": np.repeat([1, 2], 20), "x": 10 + x, "y": y})
    options = {"subject": "id", "continuous": ["x", "y"]}
    data = textbook(frame, log=["x"], difference="x", lags=1, **options)
    fit = bn.score_graph(data, "x[t-1] -> y").fit
    sample = sample_table(fit.data, fit.graph)
    assert sample.caption == "36 rows, of 2 subjects (id)"
    assert [row[0] for row in sample.rows] == ["change in ln(x)", "y"]
    (row,) = edge_table(bn.fit_network(data, "x[t-1] -> y")).rows
    assert row[:2] == ["change in ln(x)[t-1]", "y"]
    in_time = " ".join(assumptions(fit, {}))
    grouped = " ".join(assumptions(bn.score_graph(textbook(frame, **options), []).fit, {}))
    assert "at every time" in in_time and "at every time" not in grouped
    for text in (in_time, grouped):
        assert "subjects, named by 'id'" in text and "rows are independent" not in text
