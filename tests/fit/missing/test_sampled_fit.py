import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, special, stats
from sklearn.mixture import GaussianMixture

import bnscore as bn

from support.tables import kept, measured, punched


@pytest.fixture(scope="module")
def dose():
    """x sways the label f and the measurement x2. It is seen in about two rows of three."""
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    f = np.where(random.random(200) < special.expit(2 * x), "b", "a")
    is_gap = random.random(200) < 0.35
    return pd.DataFrame({"x": np.where(is_gap, np.nan, x), "f": f, "x2": random.normal(x)})


def test_the_likelihood_agrees_with_quadrature(dose):
    points, weights = np.polynomial.hermite_e.hermegauss(60)
    signs = np.where(dose["f"] == "b", 1, -1)[:, None]
    shown, outcome = dose[["x"]].to_numpy(), dose[["x2"]].to_numpy()

    def cost(theta):
        mean, log_std, a, b, c, d, log_noise = theta
        x = np.where(np.isnan(shown), mean + np.exp(log_std) * points, shown)
        below = special.expit(signs * (a + b * x))
        below *= stats.norm.pdf(outcome, c + d * x, np.exp(log_noise))
        of_x = stats.norm.logpdf(dose["x"].dropna(), mean, np.exp(log_std))
        return -np.log(below @ weights / weights.sum()).sum() - of_x.sum()

    highest = -optimize.minimize(cost, [0, 0, 0, 2, 0, 1, 0]).fun
    scored = bn.score_graph(measured(dose, missing="keep"), "x -> f; x -> x2", model="linear")
    assert 0 < scored.score_error < 0.5
    assert scored.log_likelihood == approx(highest, abs=3 * scored.score_error)
    assert scored.score == approx(scored.log_likelihood - 3.5 * np.log(200))


def test_sampling_agrees_with_the_exact_e_steps(coronary, mixed_frame):
    """Lines among measurements, and a logistic regression on one label, are the default forms."""
    lines = measured(punched(mixed_frame[["x0", "x1", "x2"]], 0.2), missing="keep")
    labels = kept(punched(coronary[::5], 0.2))
    for data, graph in [
        (lines, "x0 -> x1 -> x2; x0 -> x2"),
        (labels, "Smoking -> P. Work -> M. Work"),
    ]:
        exact, sampled = (bn.score_graph(data, graph, model=m) for m in ("tables", "linear"))
        assert exact.score_error == 0
        assert sampled.score == approx(exact.score, abs=3 * sampled.score_error)


def test_a_hidden_class_with_measurements_is_a_gaussian_mixture():
    random = np.random.default_rng(1)
    points = random.normal(3 * (random.random((200, 1)) < 0.4), [1, 0.5])
    peer = GaussianMixture(2, covariance_type="diag", tol=1e-8, random_state=0).fit(points)
    data = measured(pd.DataFrame(points, columns=["x0", "x1"]), hidden={"Class": 2})
    scored = bn.score_graph(data, "Class -> *")
    assert scored.score == approx(-peer.bic(points) / 2, abs=scored.score_error)


def test_a_row_that_sets_a_variable_says_nothing_of_its_cause(dose):
    rows = dose[["x", "x2"]].assign(set="")
    set_by_hand = pd.DataFrame({"x": [np.nan] * 50, "x2": 40.0, "set": "x2"})
    with_trial = measured(pd.concat([rows, set_by_hand]), missing="keep", interventions="set")
    scored = bn.score_graph(with_trial, "x -> x2")
    without = bn.score_graph(measured(dose[["x", "x2"]], missing="keep"), "x -> x2")
    assert scored.log_likelihood == approx(without.log_likelihood, abs=3 * scored.score_error)


def test_weights_orders_and_pickles_change_nothing(dose):
    twice = pd.concat([dose, dose]).sample(frac=1, random_state=0).iloc[:, ::-1]
    repeated = bn.score_graph(measured(twice, missing="keep"), "f -> x -> x2", score="evidence")
    weighted = measured(dose.assign(n=2), missing="keep", weights="n")
    assert bn.score_graph(weighted, "f -> x -> x2", score="evidence").score == repeated.score
    assert repeated.method == "bic"
    assert "has no total" in str(pickle.loads(pickle.dumps(repeated)))


def test_counts_scales_and_logs_are_fitted_through_their_gaps():
    random = np.random.default_rng(2)
    grade = random.integers(3, size=400)
    logs = random.normal(grade)
    frame = pd.DataFrame(
        {"grade": grade, "size": np.exp(logs), "n": random.poisson(np.exp(logs / 2))}
    )
    options = {"ordered": ["grade"], "counts": ["n"], "log": ["size"]}
    whole, gappy = (
        bn.fit_network(kept(rows, **options), "grade -> size -> n", model="linear")
        for rows in (frame, punched(frame, 0.2))
    )
    given = {"grade": "2"}
    assert gappy.query("n", given=given).mean == approx(whole.query("n", given=given).mean, rel=0.1)


def test_the_search_finds_a_label_below_a_measurement(dose):
    found = bn.learn_graph(measured(dose, missing="keep"), model="linear", score="evidence")
    assert set(map(frozenset, found.graph.edges)) == {
        frozenset({"x", name}) for name in ("f", "x2")
    }
