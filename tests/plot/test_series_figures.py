"""Pictures of a series: its steps in bands, its lags folded, and its forecast."""

import numpy as np
import pandas as pd
import pytest

import bnscore as bn
from bnscore.plot.folded_lags import folded

from support.tables import textbook

GRAPH = "x[t-1] -> x; x[t-2] -> x; x -> y; x[t-2] -> y; y[t-1] -> x; y[t-1] -> z; z[t-1] -> z"


@pytest.fixture
def drawing_of(monkeypatch):
    monkeypatch.setattr("bnscore.plot.graph_figures.paint", lambda drawing: drawing)
    return lambda result, **options: result.plot("graph", **options)


@pytest.fixture(scope="module")
def rows():
    x, y, z, w = cells = np.random.default_rng(0).normal(size=(4, 300))
    for t in range(2, 300):
        x[t] += 0.6 * x[t - 1] - 0.4 * x[t - 2] - 0.3 * y[t - 1]
        y[t] += 0.5 * x[t] + 0.4 * x[t - 2]
        z[t] += 0.5 * y[t - 1] + 0.5 * z[t - 1]
    return pd.DataFrame(cells.T, columns=list("xyzw")).assign(w=w.cumsum())


@pytest.fixture(scope="module")
def network(rows):
    return bn.fit_network(textbook(rows, continuous=list(rows), difference="w", lags=2), GRAPH)


def test_steps_run_from_left_to_right_without_the_unused(network, drawing_of):
    drawing = drawing_of(network)
    assert drawing.bands.direction == "right"
    assert list(drawing.bands.members.items()) == [
        ("t−2", ["x[t-2]"]),
        ("t−1", ["x[t-1]", "y[t-1]", "z[t-1]"]),
        ("t", ["w", "x", "y", "z"]),
    ]
    assert all(stroke.head.is_filled for stroke in drawing.strokes)
    assert "These are changes since the step before: 'w'." in drawing.captions


def test_folding_labels_edges_and_loops_with_lags_and_signs(network, drawing_of):
    drawing = folded(drawing_of(network, fold=True))
    labels = {"".join(stroke.edge): stroke.label for stroke in drawing.strokes}
    assert labels == {"xy": "0, 2 +", "yx": "1 −", "yz": "1 +"}
    assert drawing.loops == {"x": "↻ 1 +; 2 −", "z": "↻ 1 +"}
    assert drawing.nodes == list("wxyz")


def test_a_focus_is_a_variables_own_edges_at_every_lag(network, drawing_of):
    edges = {" -> ".join(stroke.edge) for stroke in drawing_of(network, focus="y").strokes}
    assert edges == {edge for edge in GRAPH.split("; ") if "y" in edge}
    assert drawing_of(network, focus="z").nodes == ["y[t-1]", "z", "z[t-1]"]
    assert set(folded(drawing_of(network, focus="z", fold=True)).nodes) == {"y", "z"}


def test_only_a_large_series_is_folded_unasked(rows, drawing_of):
    full = bn.score_graph(
        textbook(rows[:60].diff()[1:], continuous=list(rows), lags=2), "*[t-*] -> *"
    ).graph
    assert drawing_of(full).shows_lags and not drawing_of(full, fold=False).shows_lags
    with pytest.raises(bn.BnscoreError, match="fitted with Dataset.lags"):
        bn.DAG("A -> B").plot(fold=True)


def test_a_forecasts_panels_show_its_table_and_its_history(network, rows):
    table = network.forecast(rows, 3)
    panels = network.plot("forecast", history=rows, steps=3).axes
    assert [axes.get_title("left") for axes in panels] == list("wxyz")
    past, mean, _ = panels[0].lines
    ahead = table[table["variable"] == "w"]
    assert past.get_ydata() == pytest.approx(rows["w"][-21:])
    assert mean.get_ydata()[1:] == pytest.approx(ahead["mean"])
    band = panels[0].collections[0].get_paths()[0].vertices
    assert set(band[band[:, 0] == 3, 1]) == set(ahead.iloc[-1][["lower", "upper"]])


def test_each_subject_has_its_own_labels_up_to_a_limit(monkeypatch):
    states = np.random.default_rng(0).choice(["on", "off"], 30)
    rows = pd.DataFrame({"id": np.tile([7, 8, 9], 10), "s": states})
    network = bn.fit_network(textbook(rows, subject="id", lags=1), "s[t-1] -> s")
    table = network.forecast(rows, 2)
    monkeypatch.setattr("bnscore.plot.forecast_figures.MAX_PANELS", 2)
    with pytest.warns(UserWarning, match="first 2 of 3 panels"):
        _, second = network.plot("forecast", history=rows, table=table).axes
    assert second.get_title("left") == "8: s"
    assert list(second.lines[0].get_xdata()) == list(np.flatnonzero(states[1::3] == "off") - 9)
    expected = table.query("subject == 8 and state == 'off'")["probability"]
    assert second.containers[1].datavalues / 0.9 == pytest.approx(expected)
    with pytest.raises(bn.BnscoreError, match="not a forecast by this network"):
        network.plot("forecast", history=rows[rows["id"] > 7], table=table)


def test_from_the_command_line(run, rows, tmp_path):
    rows[["x", "y"]].to_csv(tmp_path / "s.csv", index=False)
    series = "--continuous x,y --lags 1"
    run(f"score s.csv 'x[t-1] -> x' {series} --fold -o g.svg -o g.json")
    assert "↻ 1 +" in (tmp_path / "g.svg").read_text("utf-8")
    run(f"forecast g.json --data s.csv {series} --steps 2 -o f.svg")
    assert "95% interval" in (tmp_path / "f.svg").read_text("utf-8")
    assert "fitted with --lags" in run("learn s.csv --fold -o g.svg", code=2).output
