import io

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import bnscore as bn
from bnscore.inference.elimination.elimination_engine import EliminationEngine
from bnscore.inference.elimination.elimination_plan import TooLarge

from support.tables import textbook


def test_a_pooled_slope_is_unbiased_and_its_interval_covers():
    slopes = []
    errors = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        x = random.normal(size=200)
        y = x + random.normal(size=200)
        is_gap = random.random(200) < special.expit(y - 0.55)
        rows = pd.DataFrame({"x": np.where(is_gap, np.nan, x), "y": y})
        network = bn.fit_network(textbook(rows, continuous=["x", "y"], missing="keep"), "x -> y")
        lines = [stats.linregress(t["x"], y) for t in network.impute(rows, 10, seed=seed)]
        estimates = [line.slope for line in lines]
        within = np.mean([line.stderr**2 for line in lines])
        slopes.append(np.mean(estimates))
        errors.append(np.sqrt(within + 1.1 * np.var(estimates, ddof=1)))
    assert np.mean(slopes) == approx(1, abs=0.06)
    assert np.count_nonzero(np.abs(np.array(slopes) - 1) < 2.1 * np.array(errors)) >= 10


def test_tables_differ_as_the_observed_rows_leave_room_for():
    rows = pd.DataFrame({"a": ["x", "y"] * 10 + [None] * 380, "b": ["u", "u", "v", "v"] * 100})
    network = bn.fit_network(textbook(rows, missing="keep"), bn.DAG())
    shares = [(table["a"] == "x").mean() for table in network.impute(rows, 60, seed=0)]
    assert np.std(shares) == approx(stats.betabinom(380, 10.5, 10.5).std() / 400, rel=0.2)


@pytest.fixture(scope="module")
def mixed():
    random = np.random.default_rng(0)
    f = random.integers(2, size=3000)
    x = f + random.normal(size=3000)
    y = np.exp(x + random.normal(size=3000) / 2)
    k = random.poisson(2 + f)
    return pd.DataFrame({"f": np.array(["a", "b"])[f], "x": x, "y": y, "k": k})


@pytest.mark.parametrize("way", ["exact", "too hard", "regressions"])
def test_draws_follow_the_posterior(mixed, way, monkeypatch):
    if way == "too hard":
        monkeypatch.setattr(
            "bnscore.inference.gaussian.conditional_normal_engine.MAX_COMPONENTS", 1
        )
    data = textbook(mixed.drop(columns="k"), continuous=["x", "y"], log=["y"])
    model = "linear" if way == "regressions" else "tables"
    network = bn.fit_network(data, "f -> x; x -> y", model=model)
    rows = pd.DataFrame({"y": [7.1] * 1500 + [None], "x": [None] * 1500 + [0.1]})
    (table,) = network.impute(rows, 1, seed=0)
    assert (table["y"][:1500] == 7.1).all() and table["y"][1500] > 0 and table["x"][1500] == 0.1
    of_b = special.expit((np.log(7.1) - 0.5) / 1.25)
    assert (table["f"] == "b").mean() == approx(of_b, abs=0.05)
    assert table["x"].mean() == approx(0.8 * np.log(7.1) + 0.2 * of_b, abs=0.06)
    assert table["x"].std() == approx(np.sqrt(0.2 + 0.04 * of_b * (1 - of_b)), rel=0.08)

    likeliest = network.impute(rows[-2:], likeliest=True)
    assert likeliest["f"][1499] == "b"
    assert likeliest["x"][1499] == approx(0.8 * np.log(7.1) + 0.2, abs=0.06)


def test_chains_run_on_where_gaps_all_but_fix_each_other(monkeypatch):
    steps = np.random.default_rng(0).normal(size=(2000, 3)) * [1, 0.02, 0.02]
    frame = pd.DataFrame(steps.cumsum(axis=1), columns=list("xyz"))
    data = textbook(frame, continuous=list("xyz"))
    network = bn.fit_network(data, "x -> y; y -> z", model="linear")
    (table,) = network.impute(frame[["z"]][:500], 1, seed=0)
    noise = network.tables["z"]["(std)"].iloc[0]
    assert (table["z"] - table["y"]).std() == approx(noise, rel=0.2)
    monkeypatch.setattr("bnscore.inference.sampling.sampled_filling.MAX_ROUNDS", 1)
    with pytest.warns(bn.BnscoreWarning, match="did not settle"):
        network.impute(frame[["z"]][:500], 1, seed=0)


def test_counts_stay_whole_and_a_seed_repeats(mixed):
    data = textbook(mixed[["f", "k"]], counts=["k"])
    network = bn.fit_network(data, "f -> k", model="linear")
    rows = pd.DataFrame({"f": ["b"] * 500, "k": None, "weight": 2.5})
    first, second = network.impute(rows, 2, seed=1)
    assert first["k"].dtype == int and first["k"].mean() == approx(3, abs=0.3)
    assert (first["weight"] == 2.5).all()
    assert first.equals(network.impute(rows, 1, seed=1)[0]) and not first.equals(second)
    assert network.impute(rows[:0], 1)[0].shape == (0, 3)
    with pytest.raises(bn.BnscoreError, match="draws"):
        network.impute(rows, 0)


def test_a_row_too_large_to_eliminate_refuses_no_table(monkeypatch):
    frame = pd.DataFrame({name: list("xxxyy") * 20 for name in "abc"})
    network = bn.fit_network(textbook(frame), "a -> b; a -> c")
    exact = EliminationEngine.completions

    def limited(engine, cells, *arguments):
        if (cells["c"] < 0).any():
            raise TooLarge("Too large.")
        return exact(engine, cells, *arguments)

    monkeypatch.setattr(EliminationEngine, "completions", limited)
    rows = pd.DataFrame({"b": ["y", "x", "y"], "c": [None, "x", "y"]})
    for table in (network.impute(rows), *network.impute(rows, 2, seed=0)):
        assert table["a"].tolist() == table["c"].tolist() == ["y", "x", "y"]


def test_by_default_a_gap_gets_a_draw():
    frame = pd.DataFrame({"a": ["u", "v"] * 500, "b": ["yes"] * 320 + ["no"] * 680})
    network = bn.fit_network(frame, "")
    filled = network.impute(frame[["a"]])
    assert (filled["b"] == "yes").mean() == approx(0.32, abs=0.04)
    assert filled.equals(network.impute(frame[["a"]]))
    assert set(network.impute(frame[["a"]], likeliest=True)["b"]) == {"no"}


@pytest.mark.filterwarnings("ignore::bnscore.BnscoreNotice")
def test_a_filled_column_looks_like_the_observed_one(run_plain, write):
    random = np.random.default_rng(0)
    hours = random.integers(1, 40, 200)
    table = pd.DataFrame({"hours": hours, "pay": [f"{x:.2f}" for x in random.normal(9, 1, 200)]})
    table.loc[:59, "hours"] = -999
    write(table.to_csv(index=False))
    run_plain("convert 'pay -> hours' network.json --data table.csv")
    filled = pd.read_csv(io.StringIO(run_plain("impute network.json table.csv").stdout), dtype=str)
    assert filled["pay"].tolist() == table["pay"].tolist()
    assert filled["hours"].astype(int).between(1, 39).all()
    assert filled["hours"][60:].tolist() == list(map(str, hours[60:]))
