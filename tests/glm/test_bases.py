"""The columns of factors, lines and curves."""

import numpy as np
import pytest
import scipy

from bnscore.glm.bases import Contrasts, Spline, helmert

SKEWED = np.random.default_rng(0).gamma(2, size=201)


def curve(values, weights=None):
    values = np.asarray(values, float)
    return Spline.fitted(values, np.ones(len(values)) if weights is None else weights, 3)


@pytest.mark.parametrize("size", [2, 3, 7])
def test_contrasts_are_helmerts(size):
    assert helmert(size) == pytest.approx(scipy.linalg.helmert(size))


def test_a_factor_is_its_centred_indicators_turned():
    codes = np.array([0, 0, 0, 1, 1, 3])
    indicators = np.eye(4)[codes]
    scaled = (indicators - indicators.mean(axis=0)) / np.sqrt(indicators.var(axis=0).sum())
    columns = Contrasts.fitted(codes, 4, np.ones(6)).columns(codes)
    assert columns.T @ columns == pytest.approx(scaled @ scaled.T)


def test_knots_are_at_the_quantiles():
    term = curve(SKEWED)
    shares = [0.05, 0.95, 0.5, 0.275, 0.725, 0.1625, 0.3875, 0.6125, 0.8375]
    knots = np.append(term.outer_knots, term.knots) * SKEWED.std() + SKEWED.mean()
    assert knots == pytest.approx(np.quantile(SKEWED, shares, method="inverted_cdf"))
    assert term.levels.tolist() == [0, 1, 2, 2, 3, 3, 3, 3]


@pytest.mark.parametrize("level", [1, 2, 3])
def test_a_curve_spans_the_natural_splines_and_goes_on_straight(level):
    term = curve(SKEWED).up_to(level)
    knots = np.sort(np.append(term.outer_knots, term.knots)) * term.scale + term.centre
    heights = np.random.default_rng(level).normal(size=len(knots))
    spline = scipy.interpolate.CubicSpline(knots, heights, bc_type="natural")
    x = np.linspace(-20, 40, 600)
    inside = x.clip(knots[0], knots[-1])
    expected = spline(inside) + spline(inside, 1) * (x - inside)
    basis = np.vstack([np.ones(len(x)), term.columns(x)]).T
    assert basis @ np.linalg.lstsq(basis, expected)[0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("values", "width"),
    [
        (SKEWED, 8),
        (np.append(SKEWED, 1e4), 8),
        (np.repeat([0, 1], 50), 1),
        (np.repeat([0, 1, 2], 50), 2),
        (np.repeat([1, 2, 3, 4, 5], 20), 4),
        (np.append(np.zeros(150), SKEWED[:50]), 2),
        (np.append(np.zeros(99), 1), 1),
    ],
    ids=["skewed", "outlier", "two values", "three", "five", "mostly zeros", "one apart"],
)
def test_columns_are_orthonormal_and_tied_knots_are_left_out(values, width):
    columns = np.vstack([np.ones(len(values)), curve(values).columns(values)])
    assert columns @ columns.T / len(values) == pytest.approx(np.eye(width + 1), abs=1e-6)


def test_weights_are_repeated_rows():
    weights = np.random.default_rng(1).integers(1, 5, len(SKEWED))
    repeated = curve(SKEWED.repeat(weights)).columns(SKEWED)
    assert curve(SKEWED, weights / 10).columns(SKEWED) == pytest.approx(repeated, abs=1e-8)


@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (1e200, 0), (1.8, 1e5)])
def test_no_unit_changes_the_columns(factor, shift):
    values = SKEWED * factor + shift
    assert curve(values).columns(values) == pytest.approx(curve(SKEWED).columns(SKEWED), abs=1e-7)


@pytest.mark.parametrize("seed", [0, 1, 4, 7])
def test_what_never_varies_has_columns_of_zero_however_the_weights_round(seed):
    weights = np.random.default_rng(seed).random(50)
    values = np.full(50, 0.7)
    assert not curve(values, weights).columns(values).any()
    factor = Contrasts.fitted(np.zeros(50, int), 2, weights)
    assert factor.columns(np.array([0, 1]))[0] == pytest.approx([0, -np.sqrt(2)])
