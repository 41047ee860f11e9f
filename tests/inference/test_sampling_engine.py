"""Likelihood weighting against the exact engine, on a network that both serve."""

import numpy as np
import pytest
from pytest import approx

import bnscore as bn
from bnscore.inference import sampling_engine
from bnscore.inference.engine_choice import engine_for
from bnscore.inference.new_rows import Rows
from bnscore.inference.sampling_engine import SamplingEngine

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
