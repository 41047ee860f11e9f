"""Coefficients share one axis, on a scale that no unit changes."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.plot import coefficient_figures

from support.tables import textbook


def drawn(figure):
    """The points, and the texts on their left and right."""
    (axes,) = figure.axes
    left, right = ([t.get_text() for t in a.get_yticklabels()] for a in (axes, *axes.child_axes))
    return list(axes.collections[-1].get_offsets()[:, 0]), left, right


@pytest.fixture(scope="module")
def table():
    x = np.random.default_rng(0).normal(size=(200, 3))
    return pd.DataFrame({"a": 1000 * x[:, 0] + 50, "b": x[:, 1] / 1000, "t": x @ [1, -1, 0.5]})


def test_a_networks_slopes_are_those_of_standardised_columns(table):
    network = bn.fit_network(textbook(table, continuous=list(table)), "a -> t; b -> t; a -> b")
    standard = (table - table.mean()) / table.std()
    points, names, _ = drawn(network.plot("coefficients", children="t"))
    assert names == ["t", "a", "b"]
    assert points == approx(np.linalg.lstsq(standard[["a", "b"]], standard["t"], rcond=None)[0])
    with pytest.raises(bn.BnscoreError, match="needs an edge"):
        network.plot("coefficients", children="a")


@pytest.mark.parametrize("intercept", ["free", "shrunk"])
def test_a_regressions_slopes_are_standardised_and_its_levels_are_not(table, intercept):
    inputs = table[["a", "b"]].assign(f=list("uuuv") * 50)
    fit = bn.fit_regression(inputs, table["t"], intercept=intercept)
    spreads = np.array([*table[["a", "b"]].std(ddof=0), 1, 1]) / table["t"].std(ddof=0)
    assert drawn(fit.plot("coefficients"))[0] == approx(fit.coefficients * spreads)


def test_what_is_left_out_is_said(monkeypatch):
    data = textbook(bn.load_dataset("titanic"), weights="Freq")
    network = bn.fit_network(data, "Class -> Survived; Sex -> Survived")
    monkeypatch.setattr(coefficient_figures, "MAX_LINES", 3)
    _, names, numbers = drawn(network.plot("coefficients"))
    assert names == ["Survived: Yes vs No", "Class, 3rd vs 1st", "Sex, Male vs Female"]
    assert numbers[1] == "0.20 (0.14 to 0.27); clearest of 3"
    monkeypatch.setattr(coefficient_figures, "MAX_LINES", 2)
    assert "1 clearest of 2 edges" in network.plot("coefficients").get_suptitle()
