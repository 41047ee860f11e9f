"""The bootstrap's edge frequencies: open edges, seeds, workers and names of columns."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.all_kinds import parabola
from support.naive import unguessed


def test_open_edges_count_half_each_way():
    random = np.random.default_rng(0)
    a, b, d = random.integers(0, 2, (3, 3000))
    frame = pd.DataFrame({"A": a, "B": b, "C": a + b, "D": d, "E": d ^ (random.random(3000) < 0.1)})
    frame = unguessed(frame)
    found = bn.bootstrap_edges(frame, resamples=20, search="exact")
    matrix = found.matrix
    assert [matrix.loc[pair] for pair in [("A", "C"), ("C", "A"), ("D", "E"), ("E", "D")]] == [
        1,
        0,
        0.5,
        0.5,
    ]
    assert found.kind == found.table.attrs["kind"] == "bootstrap frequency"
    assert bn.bootstrap_edges(frame, resamples=5, forbidden="D -> E").matrix.loc["E", "D"] == 1


def test_a_seed_repeats_wherever_the_bootstrap_runs(coronary, monkeypatch):
    expected = bn.bootstrap_edges(coronary, resamples=12, n_jobs=1).matrix
    assert not bn.bootstrap_edges(coronary, resamples=12, seed=1).matrix.equals(expected)
    monkeypatch.setattr("bnscore.core.running.tasks.WORTH_PROCESSES", 0)
    assert bn.bootstrap_edges(coronary.iloc[::-1, ::-1], resamples=12, n_jobs=2).matrix.equals(
        expected
    )

    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster:
        found = bn.bootstrap_edges(coronary, resamples=12, scheduler=cluster.scheduler_address)
    assert found.matrix.equals(expected)


@pytest.mark.parametrize("search", ["hc", "tabu"])
def test_the_bootstrap_owes_nothing_to_the_names_of_the_columns(search):
    """Whether a climb finds the collider or a triangle hangs on its first edge's direction."""
    random = np.random.default_rng(0)
    a, b, noise = random.integers(0, 2, (3, 2000))
    shares = []
    for names in ("ABC", "BCA"):
        frame = pd.DataFrame(dict(zip(names, [a, b, a + b + noise], strict=True)))
        data = bn.Dataset(frame, auto=False)
        matrix = bn.bootstrap_edges(data, resamples=150, search=search, effort=0.01).matrix
        shares.append((matrix + matrix.T).loc[names[0], names[1]])
    assert shares[0] == approx(shares[1], abs=0.2) and max(shares) < 0.9


def test_only_a_curve_finds_a_parabola():
    found = bn.bootstrap_edges(parabola(), model="smooth", resamples=3, n_jobs=1)
    assert found.matrix.loc["x", "y"] == found.matrix.loc["y", "x"] == 0.5
