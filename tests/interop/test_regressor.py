"""The regressor, against scikit-learn's checks and its Bayesian ridge."""

import numpy as np
import pytest
from pytest import approx

import bnscore as bn


@pytest.mark.filterwarnings("ignore")
def test_the_regressor_passes_the_estimator_checks():
    from sklearn.utils.estimator_checks import check_estimator

    outcomes = check_estimator(bn.interop.EvidenceRegressor())
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_the_regressor_agrees_with_bayesian_ridge():
    from sklearn.linear_model import BayesianRidge

    random = np.random.default_rng(0)
    x = random.normal(size=(80, 5))
    t = x[:, 0] + random.normal(size=80)
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    peer = BayesianRidge(fit_intercept=False, tol=1e-12, **flat).fit(x, t)
    ours = bn.interop.EvidenceRegressor(lambda v: v, intercept="none").fit(x, t)
    assert (ours.alpha_, ours.beta_) == approx((peer.lambda_, peer.alpha_))
    assert np.array(ours.predict(x, return_std=True)) == approx(
        np.array(peer.predict(x, return_std=True))
    )
