"""A mixture of predictions: its density, intervals and draws."""

import pickle

import numpy as np
from pytest import approx
from scipy import stats

import bnscore as bn


def test_two_sharp_models_give_two_peaks():
    x = np.linspace(0, 1, 20)
    t = x + np.random.default_rng(0).normal(0, 0.01, 20)
    fits = {
        "rises": bn.fit_regression(x, t),
        "falls": bn.fit_regression(x, t, basis=lambda v: 1 - abs(v - 1)),
    }
    mixture = pickle.loads(pickle.dumps(bn.compare_models(fits))).predict([2.0])
    parts = [
        stats.norm(fit.predict([2.0]).mean[0], fit.predict([2.0]).std[0]) for fit in fits.values()
    ]
    weights = bn.compare_models(fits).table["probability"][list(fits)].to_numpy()
    grid = np.linspace(-0.5, 2.5, 301)
    assert mixture.density(grid[:, None])[:, 0] == approx(
        weights @ [part.pdf(grid) for part in parts]
    )
    assert mixture.density(1.0) < 1e-9 < 1 < min(mixture.density(0.0), mixture.density(2.0))
    ends = np.ravel(mixture.interval(0.9))
    assert weights @ [part.cdf(ends) for part in parts] == approx([0.05, 0.95])
    draws = mixture.sample(20_000, seed=0)
    assert (draws.mean(), draws.std()) == approx((mixture.mean[0], mixture.std[0]), abs=0.03)


def test_a_far_and_unlikely_component_leaves_an_interval_precise():
    mixture = bn.Predictive(np.array([1e-30, 1]), np.array([[-1e15, 0]]), np.ones((1, 2)))
    assert np.ravel(mixture.interval()) == approx(stats.norm.interval(0.95))
    assert mixture.std == approx([2**0.5])
