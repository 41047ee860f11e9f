"""The regression of a measurement."""

import numpy as np
import pytest
import scipy

import bnscore as bn

from support.regressions import dataset, family_of, numerical_curvature, numerical_laplace, problem

FRAME = problem(5, 60)[["x", "z", "normal"]]


@pytest.mark.parametrize(
    "score", [bn.BGe(), bn.BGe(strength=0.1), bn.BIC(), bn.Laplace(), bn.Laplace(at="map")]
)
@pytest.mark.parametrize("has_experiments", [False, True])
def test_lines_on_measurements_score_as_gaussian_nodes_do(score, has_experiments):
    targets = np.where(FRAME["x"] > 0.5, "normal", "")
    data = (
        dataset(FRAME.assign(do=targets), interventions="do") if has_experiments else dataset(FRAME)
    )
    lines, tables = (
        bn.score_graph(data, "x -> z -> normal; x -> normal", score=score, model=model)
        for model in ("linear", "tables")
    )
    assert lines.score_parts.families == pytest.approx(tables.score_parts.families, abs=1e-8)


def test_a_curve_has_the_evidence_of_a_student_t_and_laplace_of_a_numerical_hessian():
    family = family_of(FRAME, "normal", {"z": 2})
    m = len(FRAME)
    y = scipy.stats.zscore(FRAME["normal"].to_numpy())
    of_unit = -m * np.log(FRAME["normal"].std(ddof=0))
    x = np.vstack([np.ones(m), family.terms[0].columns({"z": FRAME["z"].to_numpy()})]).T
    precisions = np.array([1, 1 / 2, 4 / 2, 16 / 2, 16 / 2])
    shape = (1 + 3) / 2
    scatter = (np.eye(m) + x / precisions @ x.T) / (4 * shape)
    exact = scipy.stats.multivariate_t(np.zeros(m), scatter, df=2 * shape).logpdf(y)
    assert bn.BGe()(family) == pytest.approx(exact + of_unit)

    def log_likelihood(theta):
        return scipy.stats.norm.logpdf(y, x @ theta[1:], np.exp(theta[0] / 2)).sum()

    def log_joint(theta):
        """θ begins with the log of the variance."""
        variance = np.exp(theta[0])
        of_weights = scipy.stats.norm.logpdf(theta[1:], 0, np.sqrt(variance / precisions)).sum()
        of_variance = scipy.stats.invgamma.logpdf(variance, shape, scale=1 / 4) + theta[0]
        return log_likelihood(theta) + of_weights + of_variance

    weights, squares, *_ = np.linalg.lstsq(x, y)
    mle = np.append(np.log(squares / m), weights)
    volume = -np.linalg.slogdet(numerical_curvature(log_likelihood, mle) / (2 * np.pi))[1] / 2
    assert bn.Laplace()(family) == pytest.approx(log_joint(mle) + volume + of_unit, abs=1e-4)

    # At the MAP, the weights are integrated exactly, and only the variance is expanded.
    def marginal(theta):
        variance = np.exp(theta[0])
        of_rows = scipy.stats.multivariate_normal.logpdf(y, cov=variance * 4 * shape * scatter)
        return of_rows + scipy.stats.invgamma.logpdf(variance, shape, scale=1 / 4) + theta[0]

    mode = scipy.optimize.minimize(lambda theta: -marginal(theta), mle[:1]).x
    expected = numerical_laplace(marginal, mode) + of_unit
    assert bn.Laplace(at="map")(family) == pytest.approx(expected, abs=1e-4)


def test_an_exact_fit_has_an_evidence_but_no_bic():
    family = family_of(FRAME.assign(normal=2 * FRAME["x"]), "normal", {"x": 1})
    assert np.isfinite(bn.BGe()(family))
    assert bn.BIC()(family) == -np.inf
    assert "fits 'normal' exactly" in family.fault
