"""The default search of a wide mixed table, in two halves."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.core.running.monitor import TimeUp
from bnscore.search.order.order_search import OrderSearch
from bnscore.structure import split_search

LABELS = [f"f{number}" for number in range(20)]
MEASURED = [f"x{number}" for number in range(6)]


@pytest.fixture(autouse=True)
def split_at_any_width(monkeypatch):
    monkeypatch.setattr(split_search, "MAX_UNSPLIT", 0)


@pytest.fixture(scope="module")
def data():
    """Each half has a pair of parents that help only together, which a climb misses."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((400, 20)) < 0.5, columns=LABELS)
    frame[MEASURED] = random.normal(size=(400, 6))
    frame["f2"] = frame.f0 ^ frame.f1 ^ (random.random(400) < 0.05)
    frame["x0"] += 4 * (frame.f3 ^ frame.f4)
    return bn.Dataset(frame, continuous=MEASURED)


def test_both_halves_gain_and_the_constraints_hold(data):
    found = bn.learn_graph(data, required="f5 -> x1; f6 -> f7", effort=0.2)
    truth = "f0 -> f2; f1 -> f2; f3 -> x0; f4 -> x0; f5 -> x1; f6 -> f7"
    assert {("f3", "x0"), ("f4", "x0"), ("f5", "x1"), ("f6", "f7")} <= set(found.graph.edges)
    assert found.score >= bn.score_graph(data, truth).score - 1e-6
    assert found.score == approx(bn.score_graph(data, found.graph).score)
    assert (found.search, found.optimal) == ("order", False)


def test_a_half_that_is_cut_short_keeps_its_gains(data, monkeypatch):
    run = OrderSearch.run

    def run_out_of_time(search):
        run(search)
        raise TimeUp

    monkeypatch.setattr(OrderSearch, "run", run_out_of_time)
    found = bn.learn_graph(data, effort=0.2, time_limit=60)
    assert found.score > bn.learn_graph(data, search="hc").score + 100
