"""Regression by the evidence, against published values and the textbook's formulas."""

import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import linalg

import bnscore as bn

from support.naive import with_warnings

# Bishop's ten points. By degree: the textbook model's log evidence, and its mean and std at 0.25,
# computed with 60 digits; then Legendre's log evidence, α, β and γ.
CURVE = [
    (-23.102677, 0.186291, 0.314799, -8.859177, math.inf, 2.3849, 0),
    (-17.884186, 0.503034, 0.323455, -7.735911, 2.9736, 3.7444, 0.8369),
    (-20.308787, 0.478549, 0.326110, -8.282467, 6.8653, 3.3809, 1.2553),
    (-13.934109, 0.880052, 0.341636, -4.913873, 2.0410, 17.0281, 2.8785),
    (-13.712935, 0.903964, 0.341997, -6.202445, 2.8133, 14.1844, 3.6939),
    (-14.358679, 0.892644, 0.343028, -7.170428, 3.6109, 11.6214, 4.3283),
    (-14.981196, 0.896582, 0.345213, -7.786820, 4.4332, 9.6710, 4.7074),
    (-15.481117, 0.906578, 0.346886, -8.145218, 5.1400, 8.3838, 4.8319),
    (-15.905869, 0.913874, 0.347675, -8.343320, 5.4725, 7.9470, 4.9053),
    (-16.290274, 0.917068, 0.347902, -8.497534, 5.5197, 8.1642, 5.1013),
]


def textbook(curve, degree):
    basis = bn.PolynomialBasis(degree)
    return bn.fit_regression(*curve, basis=basis, intercept="shrunk", alpha=0.005, beta=11.1)


def as_given(x):
    return x


def problem(seed):
    random = np.random.default_rng(seed)
    n, m = [(30, 4), (12, 20), (8, 7), (15, 3), (6, 6)][seed % 5]
    phi = random.normal(size=(n, m)) * 10 ** random.uniform(-1, 1, m)
    if seed % 2:
        phi[:, 0], phi[:, 1] = 3.7, phi[:, 2]
    t = phi @ random.normal(size=m) * random.choice([0, 0.1, 1]) + random.normal(size=n) + 2
    return phi, t, ["free", "shrunk", "none"][seed % 3]


def gaussian_density(phi, t, intercept, alpha, beta):
    if intercept == "shrunk":
        phi = np.column_stack([np.ones(len(t)), phi])
    if intercept == "free":
        contrasts = linalg.helmert(len(t))
        phi, t = contrasts @ phi, contrasts @ t
    covariance = (
        np.eye(len(t)) / np.asarray(beta)[..., None, None]
        + phi @ phi.T / np.asarray(alpha)[..., None, None]
    )
    spread = np.linalg.solve(covariance, t) @ t
    return -0.5 * (np.linalg.slogdet(covariance)[1] + spread + len(t) * math.log(2 * math.pi))


@pytest.mark.parametrize("degree", range(10))
def test_the_ten_points(curve, degree):
    fixed = textbook(curve, degree)
    at = fixed.predict(0.25)
    assert (fixed.log_evidence, at.mean[0], at.std[0]) == approx(CURVE[degree][:3], abs=1e-6)
    fit = bn.fit_regression(*curve, basis=bn.LegendreBasis(degree))
    assert fit.log_evidence == approx(CURVE[degree][3], abs=1e-6) == sum(fit.terms.values())
    assert (fit.alpha, fit.beta, fit.gamma) == approx(CURVE[degree][4:], abs=1e-4)


def test_other_published_values(curve):
    cubic = bn.fit_regression(*curve, basis=bn.LegendreBasis(3))
    at = pickle.loads(pickle.dumps(cubic)).predict([0.25])
    assert (at.mean[0], at.std[0], cubic.log_likelihood) == approx(
        (0.947828, 0.278273, 1.425708), abs=1e-6
    )
    mixed = bn.compare_models({k: textbook(curve, k) for k in range(10)})
    at = mixed.predict([0.25])
    assert (mixed.best, at.mean[0], at.std[0]) == approx((4, 0.893415, 0.344398), abs=1e-6)
    bumps = bn.fit_regression(*curve, basis=bn.GaussianBasis(9, width=0.1), intercept="shrunk")
    found = bumps.alpha, bumps.beta, bumps.gamma, bumps.log_evidence
    assert found == approx((6.142521, 10.711994, 4.921030, -7.541436), abs=2e-6)


def test_longley():
    table = bn.load_dataset("longley")
    x, t = table.loc[:, "GNPDEFL":], table["TOTEMP"]
    raw = bn.fit_regression(x, t, basis=as_given, intercept="shrunk", alpha=1e-14, beta=1e-5)
    assert raw.log_evidence == approx(-221.791681, abs=1e-6)
    fit = bn.fit_regression(x, t)
    assert (fit.log_evidence, fit.gamma) == (
        approx(-120.311500, abs=1e-6),
        approx(4.5869, abs=1e-4),
    )
    by_hand = x.astype(float) @ fit.coefficients + fit.intercept
    assert fit.predict(table.iloc[:, ::-1]).mean == approx(by_hand.to_numpy())


def test_a_local_maximum_is_reported(curve):
    options = {"basis": bn.PolynomialBasis(9), "intercept": "shrunk"}
    best = bn.fit_regression(*curve, **options)
    assert (best.log_evidence, best.alpha, best.beta) == approx(
        (-9.756655, math.inf, 2.426733), abs=1e-6
    )
    assert tuple(best.maxima.loc[1, ["log_evidence", "alpha"]]) == approx(
        (-10.153, 0.908), abs=1e-3
    )
    assert "α = ∞" in str(best) and "local maxima" in str(best)
    with pytest.warns(bn.BnscoreWarning, match="below the highest evidence"):
        local = bn.fit_regression(*curve, solver="fixed-point", **options)
    assert local.converged and min(abs(best.maxima["log_evidence"][1:] - local.log_evidence)) < 1e-8


@pytest.mark.parametrize("seed", range(45))
def test_the_maximum_is_global_and_is_the_gaussian_density(seed):
    phi, t, intercept = problem(seed)
    fixed = [{}, {"alpha": 0.7}, {"beta": 2.0}][seed // 15]
    fit, _ = with_warnings(bn.fit_regression, phi, t, basis=as_given, intercept=intercept, **fixed)
    assert fit.log_evidence == approx(
        gaussian_density(phi, t, intercept, fit.alpha, fit.beta), abs=1e-8
    )
    grid = np.geomspace(1e-4, 1e5, 2000 if fixed else 90)
    alphas, betas = np.meshgrid(fixed.get("alpha", grid), fixed.get("beta", grid))
    assert gaussian_density(phi, t, intercept, alphas, betas).max() <= fit.log_evidence + 1e-7


@pytest.mark.parametrize("seed", [2, 5, 11, 26])
def test_the_posterior_against_the_textbook_formulas(seed):
    phi, t, _ = problem(seed)
    fit = bn.fit_regression(phi, t, basis=as_given, intercept="none", alpha=0.3, beta=2)
    covariance = np.linalg.inv(0.3 * np.eye(phi.shape[1]) + 2 * phi.T @ phi)
    new = np.random.default_rng(0).normal(size=(3, phi.shape[1]))
    assert fit.covariance == approx(covariance, abs=1e-9)
    assert fit.coefficients == approx(2 * covariance @ phi.T @ t, abs=1e-9)
    assert fit.predict(new).std ** 2 == approx(0.5 + np.diag(new @ covariance @ new.T))
    assert fit.gamma == approx(phi.shape[1] - 0.3 * np.trace(covariance))


def test_solvers_agree_on_plenty_of_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=(5000, 4))
    t = x @ [1, -2, 3, 0.5] + random.normal(size=5000)
    best = bn.fit_regression(x, t)
    for solver, slack in (("fixed-point", 1e-8), ("large-n", 1e-2)):
        fit = bn.fit_regression(x, t, solver=solver)
        assert (fit.alpha, fit.beta) == approx((best.alpha, best.beta), rel=slack)
        assert fit.trace["alpha"].iloc[-1] == fit.alpha
    rss = np.linalg.lstsq(np.column_stack([x, np.ones(5000)]), t)[1][0]
    assert best.bic == approx(
        -4999 / 2 * (1 + math.log(2 * math.pi * rss / 4999)) - 2 * math.log(4999)
    )


def test_no_convergence_is_reported(curve, monkeypatch):
    monkeypatch.setattr("bnscore.regression.solvers.MAX_ITERATIONS", 2)
    with pytest.warns(bn.BnscoreWarning, match="did not converge"):
        assert not bn.fit_regression(*curve, solver="fixed-point").converged


@pytest.mark.parametrize(
    ("a", "b", "c", "d"), [(1e6, 0, 1, 0), (1e-6, 0, 1e6, 0), (1, 1e6, 1e-6, 0), (1, 0, 1, 1e6)]
)
def test_units_change_nothing(curve, a, b, c, d):
    def ranked(x, t):
        bases = [
            bn.LinearBasis(),
            bn.GaussianBasis(5),
            bn.SigmoidBasis(4),
            *map(bn.LegendreBasis, (0, 2, 3, 7)),
        ]
        return bn.compare_models(
            {repr(basis): bn.fit_regression(x, t, basis=basis) for basis in bases}
        )

    x, t = curve
    plain, moved = ranked(x, t), ranked(a * x + b, c * t + d)
    assert moved.table.index.equals(plain.table.index)
    assert (moved.predict(a * x + b).mean - d) / c == approx(plain.predict(x).mean, abs=1e-6)
    assert moved.predict(a * x + b).std / c == approx(plain.predict(x).std, abs=1e-6)


def test_exact_fits():
    x = np.arange(10.0)
    for t, cause in ((3 * x + 1e6, "fitted exactly"), (np.full(10, 0.1), "is constant")):
        with pytest.raises(bn.BnscoreError, match=f"{cause}.*--beta"):
            bn.fit_regression(x, t)
    assert bn.fit_regression(x, 3 * x + 1, beta=1e12).coefficients == approx([3])
    with pytest.warns(bn.BnscoreWarning, match="β = ∞"):
        fit = bn.fit_regression(
            np.diag([10, 1, 0.1]), [10, 1, 0.1], basis=as_given, intercept="none"
        )
    assert (fit.alpha, fit.beta) == (approx(1), math.inf) and math.isnan(fit.bic)


def test_memory_follows_the_design():
    x = np.random.default_rng(0).normal(size=(40_000, 10))
    tracemalloc.start()
    bn.fit_regression(x[:, 1:], x[:, 0]).predict(x[:, 1:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * x.nbytes


@pytest.mark.parametrize(
    ("x", "t", "message"),
    [
        ([1, 2, np.nan], [1, 2, 4], "x, row 2.*not a finite number"),
        ([1, 2, 3], ["1", "two", "4"], "row 1, column 't': 'two'"),
        (pd.DataFrame({"a": [1, np.inf, 3]}), [1, 2, 4], "column 'a': 'inf'"),
        ([1, 2, 3], [1, 2], "3 rows, and t has 2"),
        ([1], [1], "1 sample"),
        ([[1, 2], [3]], [1, 2], "same length"),
    ],
)
def test_bad_input(x, t, message):
    with pytest.raises(bn.BnscoreError, match=message):
        bn.fit_regression(x, t)


def test_pandas_labels_are_never_ignored():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    t = 2 * x["a"] + 10 * x["b"]
    fit = bn.fit_regression(x, t, beta=1e9)
    for row in ({"b": 0, "a": 1}, pd.Series({"b": 0, "a": 1}), [1, 0]):
        assert fit.predict(row).mean == approx([2])
    with pytest.raises(bn.BnscoreError, match="different orders"):
        bn.fit_regression(x, t.sort_values())


def test_raw_powers_of_years_get_a_warning():
    years = np.arange(1990.0, 2020)
    with pytest.warns(bn.BnscoreWarning, match="rounding hides"):
        bn.fit_regression(years, np.sin(years / 5), basis=bn.PolynomialBasis(9))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_coefficients_spread_follows_its_inputs_units(unit):
    x, noise = np.random.default_rng(0).normal(size=(2, 30))
    expected = bn.fit_regression(x, x + noise).table.iloc[-1].to_numpy()
    assert bn.fit_regression(x * unit, x + noise).table.iloc[-1].to_numpy() * unit == approx(
        expected
    )
