"""Inputs that are labels: how they are told from numbers, and how they are coded."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import linalg, stats

import bnscore as bn

from support.tables import plots


def test_a_factor_is_its_centred_and_scaled_indicators():
    x, t = plots()
    levels = pd.get_dummies(x["soil"], dtype=float)
    phi = np.hstack([stats.zscore(x[["rain", "wind"]]), levels / levels.var(ddof=0).sum() ** 0.5])
    fit, contrasts = bn.fit_regression(x, t), linalg.null_space(np.ones((1, len(t))))
    covariance = np.eye(len(t)) / fit.beta + phi @ phi.T / fit.alpha
    density = stats.multivariate_normal(cov=contrasts.T @ covariance @ contrasts)
    assert fit.log_evidence == approx(density.logpdf(t @ contrasts))


@pytest.mark.parametrize("intercept", ["free", "shrunk", "none"])
def test_no_level_is_special(intercept):
    x, t = plots()
    fit = bn.fit_regression(x, t, intercept=intercept)
    by_hand = fit.intercept + x[["rain", "wind"]] @ fit.coefficients[:2]
    by_hand += fit.table["mean"]["soil = " + x["soil"]].to_numpy()
    assert fit.predict(x).mean == approx(by_hand.to_numpy())
    declared = pd.Categorical(x["soil"], ["sand", "peat", "clay", "loam"])
    numbered = x["soil"].map({"clay": 30, "loam": 2, "sand": 7})
    for soil in (declared, numbered, " " + x["soil"]):
        other = bn.fit_regression(x.assign(soil=soil), t, intercept=intercept, factors="soil")
        assert other.log_evidence == approx(fit.log_evidence)
        assert other.predict(x.assign(soil=soil)[::-1]).std == approx(fit.predict(x).std[::-1])


def test_what_is_a_factor():
    x, t = plots()
    coded = x.assign(soil=x["soil"].map({"clay": 1, "loam": 2, "sand": 3}))
    assert bn.fit_regression(coded.astype(str), t).n_parameters == 3
    assert bn.fit_regression(coded.astype({"soil": "category"}), t).n_parameters == 4
    fit = bn.fit_regression(coded, t, factors=["soil"])
    assert fit.predict([50, 0, 3.0]).mean == approx(
        fit.predict({"soil": "3", "rain": 50, "wind": 0}).mean
    )
    assert bn.fit_regression(x["soil"], t, basis=bn.LegendreBasis(3)).n_parameters == 2
    assert bn.fit_regression(x.to_numpy(), t).log_evidence == approx(fit.log_evidence)
    with pytest.warns(bn.BnscoreWarning, match="letter case"):
        bn.fit_regression(x.assign(soil=["Clay", *x["soil"][1:]]), t)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(58), "n.d.", "lost"], "row 58, column 'soil': 'n.d.' is not a finite number"),
        ([1, 2] * 29 + ["two", "3+"], "'two' is not a finite number.*--factors soil"),
        ([*range(20), *["n.d."] * 40], "'n.d.' is not a finite number"),
        ([1] + ["NA"] * 59, "'NA' is not a finite number"),
        ([f"{k % 20} kg" for k in range(60)], "20 different labels.*not plain numbers"),
        ([f"${k % 12}.50" for k in range(60)], "not plain numbers"),
        ([f"plot {k}" for k in range(60)], "60 different labels.*--drop soil"),
        (["clay", "sand"] * 29 + ["clay", None], "row 59, column 'soil': the cell is empty"),
    ],
)
def test_what_is_neither_a_number_nor_a_factor(cells, message):
    x, t = plots()
    with pytest.raises(bn.BnscoreError, match=message):
        bn.fit_regression(x.assign(soil=cells), t)


def test_an_unseen_level_is_named():
    x, t = plots()
    for model in (bn.fit_regression(x, t), bn.select_inputs(x, t)):
        with pytest.raises(bn.BnscoreError, match="'soil'.*never seen the level 'sandy'.*'sand'"):
            model.predict(x[:1].assign(soil="sandy"))
