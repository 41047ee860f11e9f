"""Heaps, scales and codes: which columns have them, and what a family on a scale is worth."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats

import bnscore as bn
from bnscore.data.shapes import Margin, heaps_of

from support.rough import rough_frame
from support.tables import textbook

RANDOM = np.random.default_rng(0)
Z = RANDOM.normal(size=600)


@pytest.mark.parametrize(
    ("column", "heaps"),
    [
        (np.maximum(Z, -1), (-1, math.inf)),
        (np.minimum(Z, 1), (-math.inf, 1)),
        (Z.clip(-1, 1), (-1, 1)),
        (np.maximum(Z, -2), None),  # under a twentieth of the rows
        (np.maximum(Z[:40], -1), None),  # under ten rows
        (RANDOM.integers(18, 30, 600), None),  # no higher than its neighbours
        (np.where(np.abs(Z) < 0.5, 0, Z), None),  # not at an end
    ],
)
def test_what_a_heap_is(column, heaps):
    assert heaps_of(Margin.of(column.astype(float), np.ones(len(column)))) == heaps


def test_a_limit_of_detection_is_a_heap():
    lead = [f"{value:.2f}" if value > 0.6 else "<0.6" for value in np.exp(Z)]
    with pytest.warns(bn.BnscoreNotice, match="at the limit"):
        assert "heaped at 0.6" in bn.score_graph(pd.DataFrame({"lead": lead}), []).forms["lead"]


@pytest.mark.parametrize(
    ("child", "n_constants", "odds"),
    [("income", 0, 10), ("share", 0, 100), ("profit", 2, 100), ("flat", 7, 100)],
)
def test_the_evidence_on_a_scale_is_that_of_the_transformed_column(child, n_constants, odds):
    frame = rough_frame()[["x", child]]
    scored = bn.score_graph(frame, f"x -> {child}")
    h, y = bn.fit_network(frame, scored).distributions[child].scale.forward, frame[child].to_numpy()
    transformed = textbook(frame.assign(**{child: h(y)}), continuous=["x", child])
    plain = bn.score_graph(transformed, f"x -> {child}", score="bge").families["score"][child]
    step = 1e-7 * np.minimum(np.abs(y), np.abs(1 - y))
    of_slopes = np.log((h(y + step) - h(y - step)) / (2 * step)).sum()
    expected = plain + of_slopes - n_constants / 2 * math.log(len(y)) - math.log(odds)
    assert scored.families["score"][child] == approx(expected, abs=0.02)


def test_asinh_has_nearly_the_highest_likelihood():
    y = rough_frame()["profit"].to_numpy()

    def loss(centre, width):
        return len(y) * np.log(np.arcsinh((y - centre) / width).std()) + sum(
            np.log(np.hypot(width, y - centre))
        )

    best = optimize.minimize(lambda p: loss(p[0], np.exp(p[1])), [0, 0], method="Nelder-Mead")
    scale = bn.fit_network(pd.DataFrame({"y": y}), []).distributions["y"].scale
    assert loss(scale.centre, scale.width) < best.fun + 0.2


def test_no_scale_makes_a_rounded_column_likelier_than_its_own_frequencies():
    y = np.where(Z > 0.2, 40, np.round(40 + 12 * RANDOM.normal(size=600)))
    most = -len(y) * stats.entropy(np.unique(y, return_counts=True)[1])
    assert (
        bn.score_graph(bn.Dataset(pd.DataFrame({"y": y}), continuous="y"), []).log_likelihood < most
    )


def test_a_new_value_beyond_a_scale_is_unlikely_but_possible():
    network = bn.fit_network(rough_frame()[["income", "share"]], [])
    rows = pd.DataFrame({"income": [0, -5.0, 3000], "share": [0.5, 0.5, 1.0]})
    assert (np.asarray(network.log_probability(rows)) > -60).all()


def test_the_users_scale_and_the_other_models_choose_nothing():
    frame = rough_frame()[["x", "spend", "income"]]
    graph = "x -> spend; x -> income"
    assert set(bn.score_graph(frame, graph, model="linear").forms.values()) == {"normal regression"}
    logged = bn.fit_network(bn.Dataset(frame, log="spend"), graph)
    assert logged.tables["spend"].columns.name.startswith("ln(spend + ")


def test_a_probability_at_a_heap_is_never_compared_with_a_density():
    frame = rough_frame()[["x", "spend"]]
    models = {name: bn.score_graph(frame, "x -> spend", model=name) for name in ("auto", "linear")}
    with pytest.raises(bn.BnscoreError, match="heap"):
        bn.compare_models(models)
    options = {name: {"model": name} for name in models}
    both = bn.cross_validate(frame, options, folds=2, n_jobs=1).table["log_likelihood"]
    alone = bn.cross_validate(frame, {"auto": {}}, folds=2, n_jobs=1).table["log_likelihood"]
    assert abs(both["auto"] - alone["auto"]) > 0.05
