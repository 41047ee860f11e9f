"""Regression with α and β summed out, and the intervals of coefficients and predictions."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats
from scipy.special import logsumexp

import bnscore as bn

from support.tables import integrated, plots


def test_integrated_reference_values(curve, longley):
    fits = [integrated(*curve, basis=bn.LegendreBasis(k)) for k in range(6)]
    expected = [-8.673789, -7.812232, -8.455939, -5.852760, -6.833820, -7.564153]
    assert [fit.log_evidence for fit in fits] == approx(expected, abs=1e-6)
    assert integrated(*longley).log_evidence == approx(-122.058275, abs=1e-6)
    assert fits[3].maximised_log_evidence == approx(-4.913873, abs=1e-6)
    assert sum(fits[3].terms.values()) == approx(fits[3].log_evidence)
    assert "-4.914, a change of +0.939" in fits[3].notes[0]
    with pytest.raises(bn.BnscoreError, match="summed out"):
        bn.compare_models({"summed": fits[3], "maximised": bn.fit_regression(*curve)})
    with pytest.raises(bn.BnscoreError, match="fix neither"):
        integrated(*curve, beta=1)


@pytest.mark.parametrize(("n", "m"), [(8, 2), (30, 4), (6, 9)])
def test_against_quadrature_over_both_precisions(n, m):
    """Of the normal density of t itself, and of t with one more row."""
    random = np.random.default_rng(n)
    phi = random.normal(size=(n + 1, m))
    t = phi @ random.normal(size=m) + random.normal(size=n + 1)
    log_beta, log_g = np.meshgrid(*[np.linspace(-25, 25, 401)] * 2)

    def evidence(rows):
        squares, axes = np.linalg.eigh(phi[:rows] @ phi[:rows].T)
        variances = (1 + np.exp(log_g)[..., None] * squares.clip(0)) / np.exp(log_beta)[..., None]
        logs = stats.norm.logpdf(t[:rows] @ axes, 0, variances**0.5).sum(axis=-1)
        return logsumexp(logs + stats.logistic.logpdf(log_g)) + 2 * math.log(50 / 400)

    fit = integrated(phi[:n], t[:n], basis=np.asarray, intercept="none")
    assert fit.log_evidence == approx(evidence(n), abs=1e-6)
    predicted = fit.predict(phi[n:])
    assert math.log(predicted.density(t[n])[0]) == approx(evidence(n + 1) - evidence(n), abs=1e-6)
    low, high = (end[0] for end in predicted.interval(0.9))
    assert integrate.quad(lambda v: predicted.density(v)[0], low, high)[0] == approx(0.9)
    assert predicted.sample(100_000, seed=0).std() == approx(predicted.std[0], rel=0.05)


def test_intervals_cover_the_truth():
    random, hits = np.random.default_rng(0), []
    for _ in range(100):
        x, w = random.normal(3, 2, (32, 3)), random.normal(size=3)
        t = 1 + x @ w + random.normal(size=32)
        fit = integrated(x[:12], t[:12])
        table, (low, high) = fit.table, fit.predict(x[12:]).interval()
        inside = (table["lower"] < [1, *w]) & (table["upper"] > [1, *w])
        hits.append([inside.mean(), np.mean((low < t[12:]) & (t[12:] < high))])
    assert np.mean(hits, axis=0) == approx(0.95, abs=0.02)


@pytest.mark.parametrize("solver", ["global", "integrate"])
def test_under_a_strong_signal_the_table_is_that_of_least_squares(solver):
    x, t = plots(n=4000)
    fit = bn.fit_regression(x, t, solver=solver)
    levels = pd.get_dummies(x["soil"], dtype=float).to_numpy()
    design = np.column_stack([np.ones(len(x)), x[["rain", "wind"]], levels[:, :2] - levels[:, 2:]])
    weights, misfit = np.linalg.lstsq(design, t)[:2]
    to_levels = np.vstack([np.eye(5), [0, 0, 0, -1, -1]])
    covariance = to_levels @ np.linalg.inv(design.T @ design) @ to_levels.T * misfit / (len(x) - 5)
    table = fit.table
    assert list(table.index) == [
        "(intercept)",
        "rain",
        "wind",
        *(f"soil = {s}" for s in ("clay", "loam", "sand")),
    ]
    assert table["mean"].to_numpy() == approx(to_levels @ weights, abs=0.005)
    assert table["std"].to_numpy() == approx(covariance.diagonal() ** 0.5, rel=0.005)
    assert (table["upper"] - table["lower"]).to_numpy() == approx(
        3.92 * table["std"].to_numpy(), rel=0.002
    )
    assert fit.covariance == approx(covariance[1:, 1:], rel=0.02, abs=1e-7)
    assert (fit.intercept, *fit.coefficients) == approx(
        tuple(table["mean"])
    ) and fit.n_parameters == 4


def test_intervals_on_few_rows_hold_the_truth():
    random, misses = np.random.default_rng(0), []
    for _ in range(150):
        x, truth = random.normal(size=(20, 3)), random.normal(0, 0.3, 3)
        fit = bn.fit_regression(x, x @ truth + random.normal(size=20))
        table = fit.table[1:]
        assert table["mean"].tolist() == approx(fit.coefficients)
        misses += ((truth < table["lower"]) | (truth > table["upper"])).tolist()
    assert 0.02 < np.mean(misses) < 0.1
