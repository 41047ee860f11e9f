"""Likelihood weighting against the exact engine, on a network that both serve."""

import numpy as np
import pandas as pd
import pytest
import scipy
from pytest import approx

import bnscore as bn
from bnscore.inference.engine_choice import engine_for
from bnscore.inference.new_rows import Rows
from bnscore.inference.sampling import sampling_engine
from bnscore.inference.sampling.sampling_engine import SamplingEngine

from support.all_kinds import GRAPH, data_of_all_kinds, frame_of_all_kinds
from support.naive import random_measurements
from support.tables import MIXED_GRAPH, measured


@pytest.fixture(scope="module")
def network():
    frame = random_measurements(np.random.default_rng(0), 4, 400, factors=2)
    return bn.fit_network(measured(frame), MIXED_GRAPH)


def cells_with_gaps(network, share, target):
    rows = network.sample(12, seed=1).astype(object)
    rows = rows.mask(np.random.default_rng(2).random(rows.shape) < share)
    return Rows.read(rows, network.variables, {}, ignored=target).cells


def engines(network):
    return SamplingEngine(network.distributions), engine_for(network.distributions)


def test_a_row_that_lacks_only_its_target_is_exact(network):
    cells = cells_with_gaps(network, 0, "f1")
    sampled, exact = (engine.posteriors(cells, 12, ("f1",)) for engine in engines(network))
    np.testing.assert_allclose(sampled[0], exact[0])
    np.testing.assert_allclose(sampled[1], exact[1])


def test_rows_with_gaps(network, monkeypatch):
    monkeypatch.setattr(sampling_engine, "DRAWS_PER_ROW", 40_000)
    cells = cells_with_gaps(network, 0.4, "x1")
    sampled, exact = (engine.posteriors(cells, 12, ("f0", "f1")) for engine in engines(network))
    np.testing.assert_allclose(sampled[0], exact[0], atol=0.02)
    np.testing.assert_allclose(sampled[1], exact[1], atol=0.05)
    sampled, exact = (engine.predictive(cells, 12, "x1")[0] for engine in engines(network))
    assert (sampled.mean - exact.mean) / exact.std == approx(0, abs=0.05)
    assert sampled.std == approx(exact.std, rel=0.05)


def test_unlikely_evidence_is_flagged(network):
    with pytest.warns(bn.BnscoreWarning, match="count as fewer than 100"):
        engines(network)[0].posteriors({"x3": np.array([80.0])}, 1, ("f0",))


@pytest.fixture(scope="module")
def regressions():
    return bn.fit_network(data_of_all_kinds(), GRAPH, model="smooth")


def chances_of_c(network, y):
    """From the printed coefficients."""
    table = network.tables["c"]
    log_odds = table["(intercept)"].to_numpy() + np.outer(y, table["y"])
    return scipy.special.softmax(np.column_stack([0 * y, log_odds]), axis=1)


def test_a_complete_row_is_exact(regressions):
    rows = frame_of_all_kinds().head(3)
    found = regressions.predict_proba(rows, "c")
    assert found.to_numpy() == approx(chances_of_c(regressions, rows["y"].to_numpy()))
    assert not found.attrs
    intercept, slope, size = regressions.tables["k"].iloc[0]
    count = regressions.predict({"y": 1.0}, "k")
    twin = scipy.stats.nbinom(size, size / (size + np.exp(intercept + slope)))
    assert [count.mean[0], count.density(2)[0]] == approx([twin.mean(), twin.pmf(2)])
    assert np.ravel(count.interval()).tolist() == list(twin.interval(0.95))
    assert count.standard_error is None


def test_sampled_answers_have_true_errors(regressions):
    normal = regressions.query("y", do={"x": 1})
    assert normal.standard_error is None
    grid = np.linspace(-6, 6, 601)
    prior = scipy.stats.norm.pdf(grid, normal.mean, normal.std)
    joint = prior[:, None] / prior.sum() * chances_of_c(regressions, grid)

    found = regressions.predict_proba(pd.DataFrame({"x": [1.0] * 60}), "c")
    misses = found.to_numpy() - joint.sum(axis=0)
    assert np.sqrt(np.mean((misses / found.attrs["standard_error"]) ** 2)) == approx(1, abs=0.3)

    answer = regressions.query("y", given={"x": 1, "c": "b"}, samples=4000)
    mean = np.average(grid, weights=joint[:, 1])
    assert abs(answer.mean[0] - mean) < 4 * answer.standard_error[0] < 0.05
    assert "Monte Carlo error" in str(answer) and "standard_error" in answer.table()


def test_unlikely_evidence_and_impossible_counts(regressions):
    with pytest.warns(bn.BnscoreWarning, match="too unlikely for 500 samples"):
        regressions.query("x", given={"y": 4, "g": "0"}, samples=500)
    for count in (-1, 1.5):
        with pytest.raises(bn.BnscoreError, match="a count is a whole number"):
            regressions.query("c", given={"k": count})


def test_the_likeliest_completion_is_a_peak(regressions):
    best = regressions.most_probable()
    nearby = [best | {name: best[name] + step} for name in "xy" for step in (-0.05, 0.05)]
    assert regressions.log_probability(pd.DataFrame([best, *nearby])).argmax() == 0
    assert (
        regressions.sample(2, seed=0)["k"].dtype == regressions.impute({"x": 0})["k"].dtype == int
    )
