import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

pytestmark = pytest.mark.filterwarnings("ignore::bnscore.BnscoreNotice")


def visits(seed, n_subjects=60, size=6):
    random = np.random.default_rng(seed)
    who = np.arange(n_subjects).repeat(size)
    arm, level = random.integers(2, size=n_subjects)[who], 3 * random.normal(size=n_subjects)[who]
    x = random.normal(size=len(who))
    y = x + 4 * arm + level + random.normal(size=len(who))
    names = [f"name{seed}x{number}" for number in who]
    return pd.DataFrame({"patient": names, "arm": np.array(["a", "b"])[arm], "x": x, "y": y})


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "network.json"
    bn.write_network(bn.fit_network(visits(0), "x -> y; arm -> y", model="linear"), path)
    assert "name0" not in path.read_text()
    return bn.read_network(path)


def test_shares_of_variance_between_subjects(network):
    assert network.subject_shares.to_dict() == approx({"arm": 1, "x": 0, "y": 0.9}, abs=0.04)
    assert "variance between patient" in str(network)


def test_a_known_subject_is_predicted_from_its_other_rows(network):
    rows = visits(1)
    (b0, b_arm, b_x, sigma, tau), *_ = network.tables["y"].to_numpy()
    fixed = b0 + b_arm * (rows.arm == "b") + b_x * rows.x
    new = network.predict(rows.drop(columns="patient"), "y")
    assert new.mean == approx(fixed) and new.std == approx(np.hypot(sigma, tau))
    residuals = rows.y - fixed
    others = residuals.groupby(rows.patient).transform("sum") - residuals
    precision = 5 / sigma**2 + 1 / tau**2
    known = network.predict(rows, "y")
    assert known.mean == approx(fixed + others / sigma**2 / precision, abs=1e-3)
    assert known.std == approx(np.sqrt(sigma**2 + 1 / precision), rel=1e-3)


def test_gaps_are_filled_from_their_subjects_other_rows(network):
    rows = visits(2)
    gappy = rows.assign(y=rows.y.mask(rows.index % 6 == 0), arm=rows.arm.mask(rows.index % 6 > 1))
    gappy.loc[:5, "arm"] = None
    filled = network.impute(gappy)
    assert (filled.y - rows.y)[6::6].std() == approx(1.5, abs=0.4)
    assert (filled.arm[6:] == rows.arm[6:]).all() and filled.arm[:6].nunique() == 1
    assert filled.patient.tolist() == rows.patient.tolist()


def test_missing_values_beside_subjects_make_no_edge():
    rows = visits(3, 30).assign(x=lambda f: visits(4, 30).y).drop(columns="arm")
    rows["y"] = rows.y.mask(np.random.default_rng(0).random(len(rows)) < 0.2)
    assert not bn.learn_graph(rows, model="linear").graph.edges


@pytest.fixture(scope="module")
def monthly():
    months = pd.date_range("2000-01-01", periods=204, freq="MS")
    signal = 5 * np.sin(2 * np.pi * months.month / 12) + 0.1 * np.arange(204)
    noise = np.random.default_rng(0).normal(size=(2, 204))
    frame = pd.DataFrame({"date": months.astype(str), "y": signal + noise[0], "z": noise[1]})
    return frame, np.asarray(signal)


def test_a_season_and_a_trend_go_on_in_new_rows_forecasts_and_samples(monthly, tmp_path):
    frame, signal = monthly
    found = bn.learn_graph(frame[:192])
    assert not found.graph.edges and "season by month, with a trend" in found.forms["y"]
    bn.write_network(bn.fit_network(frame[:192], found), tmp_path / "network.json")
    network = bn.read_network(tmp_path / "network.json")
    assert network.predict(frame[192:], "y").mean == approx(signal[192:], abs=0.6)
    ahead = network.forecast(frame[:192], 12).query("variable == 'y'")
    assert ahead["mean"].to_numpy() == approx(signal[192:], abs=0.6)
    assert (network.sample(192, seed=0).y - signal[:192]).std() == approx(1, abs=0.25)
    assert network.query("y").std == approx(frame.y[:192].std(), rel=0.05)


def test_a_gap_in_a_series_is_filled_from_both_sides():
    walk = np.random.default_rng(0).normal(size=600).cumsum()
    frame = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=600), "x": walk})
    network = bn.fit_network(frame, "x[t-1] -> x")
    gaps = np.arange(1, 599, 3)
    filled = network.impute(frame.assign(x=frame.x.mask(frame.index.isin(gaps)))).x[gaps]
    assert (filled - (walk[gaps - 1] + walk[gaps + 1]) / 2).std() == approx(0.5**0.5, abs=0.1)


def test_a_forecast_keeps_what_is_constant_within_a_subject():
    rows = visits(5).assign(week=np.tile(np.arange(6), 60), y=lambda f: f.x + 20 * (f.arm == "b"))
    data = bn.Dataset(rows.drop(columns="x"), subject="patient", time="week", lags=1)
    network = bn.fit_network(data, "arm -> y")
    ahead = network.forecast(rows[:24].drop(columns="x"), 2)
    assert set(ahead.variable) == {"y"}
    assert ahead["mean"].tolist() == approx(
        (20 * (rows.arm[:24:6] == "b")).repeat(2).tolist(), abs=0.5
    )
    assert network.sample(30, seed=0).arm.nunique() == 1


def test_a_forecast_carries_on_a_line_but_no_bend():
    days = np.arange(100)
    y = 10 * np.sin(days / 12) + np.random.default_rng(0).normal(0, 4, 100)
    rows = pd.DataFrame({"day": days, "y": y})
    network = bn.fit_network(bn.Dataset(rows, time="day"), bn.DAG([], ["y"]))
    ahead = network.forecast(rows, 30)["mean"]
    assert np.diff(ahead) == approx(np.polyfit(days, y, 1)[0], abs=0.005)


def test_a_sampled_walk_sets_out_from_among_the_data():
    walk = 100 + np.random.default_rng(0).normal(1, 1, 200).cumsum()
    data = bn.Dataset(pd.DataFrame({"day": range(200), "x": walk}), time="day")
    assert bn.fit_network(data, "x[t-1] -> x").sample(2, seed=0).x[0] == approx(200, abs=20)


def test_a_row_without_its_subject_is_a_new_subjects(network):
    rows = visits(1)[:12].assign(patient=lambda f: f.patient.mask(f.index < 2))
    predicted, new = (network.predict(t, "y") for t in (rows, rows.drop(columns="patient")))
    assert predicted.std[:2] == approx(new.std[:2]) and predicted.std[2] < new.std[2] / 2
