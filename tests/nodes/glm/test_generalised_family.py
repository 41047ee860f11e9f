"""The regressions of labels, ordered labels and counts."""

import numpy as np
import pandas as pd
import pytest
import scipy

import bnscore as bn

from support.regressions import CHILDREN, family_of, log_joint, numerical_laplace, problem

LAPLACE = bn.Laplace()
LINES = {"f": 0, "x": 0, "z": 0}


@pytest.mark.parametrize("child", CHILDREN)
def test_log_likelihoods_agree_with_statsmodels(child):
    discrete = pytest.importorskip("statsmodels.discrete.discrete_model")
    ordinal = pytest.importorskip("statsmodels.miscmodels.ordinal_model")
    linear = pytest.importorskip("statsmodels.regression.linear_model")
    frame = problem(1)
    y = frame[child].to_numpy()
    x = pd.get_dummies(frame[["x", "z", "f"]]).to_numpy(float)
    models = {
        "logistic": discrete.Logit,
        "softmax": discrete.MNLogit,
        "count": discrete.NegativeBinomial,
        "ordinal": lambda y, x: ordinal.OrderedModel(y, x[:, :-1], distr="logit"),
    }
    if child == "normal":
        expected = linear.OLS(y, x).fit()
    else:
        expected = models[child](y, x).fit(method="bfgs", maxiter=500, disp=False)
    assert family_of(frame, child, LINES).log_likelihood == pytest.approx(expected.llf, abs=1e-4)


@pytest.mark.parametrize("child", CHILDREN[:4])
@pytest.mark.parametrize(("seed", "n_rows"), [(1, 150), (2, 25)])
def test_laplace_agrees_with_a_numerical_hessian(child, seed, n_rows):
    frame = problem(seed, n_rows)
    family = family_of(frame, child, {"x": 0, "z": 1})
    x = np.vstack(
        [term.columns({v: frame[v].to_numpy()}) for v, term in zip("xz", family.terms, strict=True)]
    )
    expected = numerical_laplace(log_joint(frame[child], x, [0, 0, 1]), family.mode.theta)
    assert LAPLACE(family) == pytest.approx(expected, abs=1e-3)
    assert bn.Laplace(at="map")(family) == LAPLACE(family)


@pytest.mark.parametrize(("child", "levels"), [("logistic", LINES), ("softmax", {})])
def test_order_means_nothing_with_two_states_or_no_parents(child, levels):
    ordered = family_of(problem(3), child, levels, ordered=[child])
    assert LAPLACE(ordered) == pytest.approx(
        LAPLACE(family_of(problem(3), child, levels)), abs=1e-4
    )


@pytest.mark.parametrize("child", CHILDREN[:3])
@pytest.mark.parametrize("weight", [1, 1e6])
def test_separated_classes_have_a_likelihood_of_one_and_a_finite_score(child, weight):
    x = np.linspace(-2, 2, 60)
    cuts = [0] if child == "logistic" else [-1, 0, 1]
    frame = pd.DataFrame({"x": x, child: np.digitize(x, cuts), "n": weight})
    family = family_of(frame, child, {"x": 0}, weights="n")
    assert family.log_likelihood == pytest.approx(0, abs=1e-3)
    assert -np.inf < LAPLACE(family) < 0


@pytest.mark.parametrize("child", ["softmax", "ordinal"])
@pytest.mark.parametrize("states", [[-1, 0, 1, 2, 3], [0, 1, 9, 8, 2, 3]])
def test_an_unused_state_leaves_the_likelihood_alone(child, states):
    frame = problem(4)
    declared = frame.assign(**{child: pd.Categorical(frame[child], states, ordered=True)})
    expected = family_of(frame, child, LINES).log_likelihood
    assert family_of(declared, child, LINES).log_likelihood == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("trials", "weight"), [(4, 1), (4, 1e4), (10**4, 1)])
def test_counts_with_little_spread_reach_the_poisson_likelihood(trials, weight):
    counts = np.random.default_rng(0).binomial(trials, 0.5, 200)
    family = family_of(pd.DataFrame({"count": counts, "n": weight}), "count", {}, weights="n")
    expected = weight * scipy.stats.poisson.logpmf(counts, counts.mean()).sum()
    assert family.log_likelihood == pytest.approx(expected, abs=0.01, rel=1e-7)
    assert expected - 40 < LAPLACE(family) < expected


@pytest.mark.parametrize("counts", [[0] * 39 + [10**6], [0] * 20 + [3, 10**9] * 10])
def test_extreme_counts_have_finite_scores(counts):
    family = family_of(pd.DataFrame({"count": counts, "x": np.arange(40.0)}), "count", {"x": 1})
    assert -np.inf < LAPLACE(family) < family.log_likelihood <= 0
