import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn

from support.naive import with_warnings
from support.tables import autoregression, measured, textbook

FULL = "*[t-*] -> *"


@pytest.fixture(scope="module")
def fitted():
    frame = autoregression(300)
    return frame, bn.fit_network(measured(frame, lags=2), FULL)


def test_a_linear_series_is_a_vector_autoregression(fitted):
    frame, network = fitted
    x = frame.to_numpy()
    design = np.column_stack([np.ones(298), x[1:-1], x[:-2]])
    coefficients, residuals, *_ = np.linalg.lstsq(design, x[2:])
    terms = ["(intercept)", "x0[t-1]", "x1[t-1]", "x0[t-2]", "x1[t-2]"]
    assert network.tables["x1"][terms].iloc[0].tolist() == approx(coefficients[:, 1])
    path = list(x[-2:])
    for _ in range(3):
        path.append(np.concatenate([[1], path[-1], path[-2]]) @ coefficients)
    table = network.forecast(frame, 3)
    assert table["mean"].tolist() == approx(np.ravel(path[2:]))
    reach = 1.96 * np.sqrt(residuals / 293)
    assert (table["upper"] - table["lower"])[:2].tolist() == approx(2 * reach, rel=0.04)


def test_rows_of_a_series_are_answered_given_their_past(fitted):
    frame, network = fitted
    last = network.predict(frame, "x1").mean[-1]
    assert last == approx(network.forecast(frame[:-1], 1)["mean"][1])
    scored = bn.score_graph(measured(frame, lags=2), FULL)
    assert network.log_probability(frame)[2:].sum() == approx(scored.log_likelihood, abs=0.5)
    filled = network.impute(frame.mask(np.eye(300, 2, -299, bool)), likeliest=True)
    assert list(filled) == ["x0", "x1"] and filled.notna().all(axis=None)
    assert "unrelated to each other" in with_warnings(network.query, "x0")[1][0]


def test_a_sample_is_a_series(fitted):
    drawn = fitted[1].sample(1500, seed=0)
    assert list(drawn) == ["x0", "x1"] and drawn["x0"].autocorr() == approx(0.6, abs=0.1)


def test_changes_of_logs_come_back_as_values_through_a_file(tmp_path):
    random = np.random.default_rng(0)
    logs = random.normal(0.05, 0.02, (2, 100)).cumsum(axis=1) + np.array([[0], [5]])
    frame = pd.DataFrame(
        {"id": ["a"] * 100 + ["b"] * 100, "t": [*range(100)] * 2, "x": np.exp(logs.ravel())}
    )
    data = textbook(frame, subject="id", time="t", log="x", difference="x")
    bn.write_network(bn.fit_network(data, []), tmp_path / "n.json")
    network = bn.read_network(tmp_path / "n.json")
    table = network.forecast(frame.sample(frac=1, random_state=0), 4).set_index(["subject", "step"])
    changes = np.diff(logs)
    ahead = stats.lognorm(2 * changes.std(), scale=np.exp(logs[1, -1] + 4 * changes.mean()))
    expected = [ahead.mean(), *ahead.interval(0.95)]
    assert table.loc["b", 4][["mean", "lower", "upper"]].tolist() == approx(expected, rel=0.01)
    drawn = network.sample(50, seed=0)["x"]
    assert drawn[0] == approx(frame["x"][0]) and np.diff(np.log(drawn)).mean() == approx(
        0.05, abs=0.01
    )


def test_a_label_is_a_markov_chain_and_a_last_gap_is_drawn():
    frame = pd.DataFrame({"s": list("aaaabbaab") * 30})
    network = bn.fit_network(textbook(frame, lags=1), "s[t-1] -> s")
    twice = np.linalg.matrix_power(network.tables["s"].to_numpy(), 2)[1]
    assert network.forecast(frame, 2)["probability"][2:].tolist() == approx(twice, abs=0.02)
    table, [said] = with_warnings(network.forecast, pd.DataFrame({"s": ["a", "b", None]}), 1)
    assert table["probability"].tolist() == approx(twice, abs=0.02) and "lack 's'" in said


def test_a_history_must_have_the_networks_step():
    frame = autoregression(50).assign(t=range(50))
    network = bn.fit_network(measured(frame, time="t", lags=2), FULL)
    with pytest.raises(bn.BnscoreError, match="needs 2 unbroken steps"):
        with_warnings(network.forecast, frame[::4], 1)


def test_faults_are_named(fitted):
    frame, network = fitted
    for call, message in [
        (lambda: network.forecast(frame[:1], 1), "needs 2 unbroken steps"),
        (lambda: network.forecast(frame, 0), "steps must be at least 1"),
        (lambda: network.sample(5, given={"x0": 1}), "takes no given"),
        (
            lambda: bn.fit_network(measured(frame), []).forecast(frame, 1),
            "fitted with Dataset.time",
        ),
    ]:
        with pytest.raises(bn.BnscoreError, match=message):
            call()


def test_the_command(fitted, run):
    frame, network = fitted
    frame.to_csv("series.csv", index=False)
    line = f"forecast '{FULL}' --data series.csv --continuous auto --lags 2 --steps 2 --json"
    means = [row["mean"] for row in json.loads(run(line).stdout)["table"]]
    assert means == approx(network.forecast(frame, 2)["mean"].tolist())
