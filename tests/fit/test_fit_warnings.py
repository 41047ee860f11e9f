"""A score or a fit that may mislead comes with a warning or an error that says why."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import graph_scorer, random_measurements, with_warnings
from support.output import printed
from support.tables import measured, textbook


@pytest.mark.parametrize(
    "call",
    [
        bn.learn_graph,
        bn.edge_posterior,
        lambda *a, **k: bn.bootstrap_edges(*a, **k, resamples=3, search="exact"),
    ],
)
def test_laplace_on_sparse_noise_is_doubted(call):
    dice = (
        pd.DataFrame(np.random.default_rng(0).integers(0, 6, (40, 6)))
        .astype(str)
        .astype("category")
    )
    with pytest.warns(bn.BnscoreWarning, match="its exact log evidence is .*--score k2") as said:
        found = call(dice, score=bn.Laplace(bn.K2()))
    if call is bn.learn_graph:
        exact = graph_scorer(dice.rename(columns=str), "k2")(found.graph.edges)
        assert found.score > 0 and f"{exact:+,.2f}" in str(said[0].message)
        with pytest.warns(bn.BnscoreWarning, match="exact log evidence"):
            bn.score_graph(dice, found.graph, score=bn.Laplace(bn.K2()))


def test_the_sparse_case_file(reference_data):
    with pytest.warns(bn.BnscoreWarning, match=r"\+494.[67].*exact log evidence is -"):
        bn.learn_graph(reference_data / "cases/sparse-noise.csv", score=bn.Laplace(bn.K2()))


def test_degenerate_columns_and_groups_are_named():
    frame = random_measurements(np.random.default_rng(0), 3, 40, factors=1)
    with pytest.raises(bn.BnscoreError, match="'x1' never varies"):
        measured(frame.assign(x1=3.3))
    with pytest.warns(bn.BnscoreWarning, match="'x0', 'x1', 'x3' are collinear"):
        data = measured(frame.assign(x3=frame["x0"] - 2 * frame["x1"]).drop(columns="f0"))
    for search in ("hc", "order", "exact"):
        with pytest.warns(bn.BnscoreWarning, match="skipped.*exact linear relation"):
            assert abs(bn.learn_graph(data, search=search).score) < 1000
    with pytest.raises(bn.BnscoreError, match="exact linear relation among 'x0', 'x1', 'x3'"):
        bn.score_graph(data, "x0 -> x3; x1 -> x3")
    rare = measured(frame.assign(f0=["a"] * 38 + ["b"] * 2))
    with pytest.raises(bn.BnscoreError, match="Where f0 = 'b', there are too few rows .* 'x1'"):
        bn.score_graph(rare, "f0 -> x1; x0 -> x1")
    assert math.isfinite(bn.score_graph(rare, "f0 -> x1; x0 -> x1", score="bge").score)
    with pytest.warns(bn.BnscoreWarning, match="rests on the prior"):
        assert bn.fit_network(rare, "f0 -> x1; x0 -> x1").tables["x1"]["(std)"].min() > 0.1


def test_rows_that_cannot_inform_a_line_give_no_quiet_number():
    frame = random_measurements(np.random.default_rng(0), 2, 40)
    sparse = measured(frame.assign(x1=frame["x1"][:2]), missing="keep")
    with pytest.raises(bn.BnscoreError, match="'x1' shows in only 2 rows"):
        bn.score_graph(sparse, "x0 -> x1")
    with pytest.raises(bn.BnscoreError, match=r"outside fold \d: 'x0', 'x1' never varies"):
        bn.cross_validate(measured(frame[:3]), {"line": "x0 -> x1"}, folds=2)
    with pytest.warns(bn.BnscoreWarning, match="sets 'x1' in every row"):
        bn.fit_network(measured(frame.assign(set="x1"), interventions="set"), "x0 -> x1")


def test_a_weaker_prior_is_advised_only_where_it_gains():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 300))
    data = textbook(pd.DataFrame({"x": x, "y": x + noise / 100}), continuous=["x", "y"])
    with pytest.warns(bn.BnscoreWarning, match="'y' is predicted almost exactly") as caught:
        usual = bn.score_graph(data, "x -> y", score="bge").score
    strength, gain = re.search(r"--strength (\S+)\).* by ([\d,]+)", str(caught[0].message)).groups()
    weaker = bn.score_graph(data, "x -> y", score=bn.BGe(strength=float(strength))).score
    assert weaker - usual == approx(int(gain.replace(",", "")), abs=0.5)
    penguins = bn.load_dataset("penguins").dropna()[["species", "sex", "bill_depth_mm"]]
    graph = "species -> bill_depth_mm; sex -> bill_depth_mm"
    bn.score_graph(textbook(penguins, continuous="bill_depth_mm"), graph, score="bge")


def test_counts_take_no_part_in_the_warnings_on_priors():
    frame = pd.DataFrame({"visits": [0, 1, 2, 9] * 5, "ill": [0, 0, 1, 1] * 5})
    for score in ("laplace", "evidence"):
        bn.score_graph(textbook(frame, counts="visits"), "visits -> ill", model="auto", score=score)


def test_separation_is_noticed():
    x = np.random.default_rng(0).normal(size=100)
    with pytest.warns(bn.BnscoreNotice, match="'high'.*predict a state perfectly"):
        bn.fit_network(pd.DataFrame({"x": x, "high": x > 0}), "x -> high")
    noisy = x + np.random.default_rng(1).normal(size=100)
    bn.fit_network(pd.DataFrame({"x": x, "high": noisy > 0}), "x -> high")


def test_a_laplace_value_that_is_far_off_is_not_printed():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 11))).add_prefix("x")
    frame["x2"] = frame["x1"] + frame["x2"] / 1000  # so that the slopes at the peak are huge
    scored = with_warnings(bn.score_graph, measured(frame), "x1 -> x0; x2 -> x0", score="bge")[0]
    text = printed(scored)
    assert "Laplace's approximation is left out" in text and "exact" in text
