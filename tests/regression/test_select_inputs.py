"""The probability that each input matters, against a loop over the subsets."""

import itertools
import math
import pickle

import numpy as np
import pytest
from pytest import approx
from scipy.special import softmax

import bnscore as bn
from bnscore.regression import input_subsets

from support.naive import with_warnings
from support.tables import integrated, plots


def test_reference_inclusion(longley):
    found = pickle.loads(pickle.dumps(bn.select_inputs(*longley)))
    expected = [0.670693, 0.811833, 0.956245, 0.800446, 0.687914, 0.924508]
    assert found.inclusion.to_numpy() == approx(expected, abs=1e-6)
    assert not found.sampled and found.converged and not found.error.any()
    assert "All 64 subsets" in str(found).replace("\n", " ")


@pytest.mark.parametrize("options", [{}, {"basis": bn.LegendreBasis(2), "intercept": "shrunk"}])
def test_selection_is_a_loop_over_the_subsets(options):
    x, t = plots(n=15)
    x = x.assign(twin=2 * x["rain"], constant=1.0)
    chosen = [own for k in range(6) for own in itertools.combinations(x, k)]
    fits = {own: integrated(x[list(own)], t, **options) for own in chosen}
    priors = [1 / math.comb(5, len(own)) for own in chosen]
    chances = softmax([fit.log_evidence for fit in fits.values()] + np.log(priors))
    found = with_warnings(bn.select_inputs, x, t, **options)[0]
    assert found.inclusion.to_numpy() == approx(chances @ [[v in own for v in x] for own in chosen])
    for inputs, log_evidence, _ in found.table.to_numpy():
        assert log_evidence == approx(fits[inputs].log_evidence, abs=1e-7)
    mixture = bn.compare_models(fits, model_prior=dict(zip(chosen, priors, strict=True))).predict(x)
    ours = found.predict(x)
    assert (ours.mean, ours.std) == (approx(mixture.mean), approx(mixture.std))
    assert ours.interval()[1] == approx(mixture.interval()[1], abs=0.05 * mixture.std.min())


def test_sampled_subsets_agree_with_all_of_them(monkeypatch):
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 12)) + random.normal(size=(40, 1))
    x[:, 1] = x[:, 0] + 0.05 * x[:, 1]
    t = x[:, :4] @ [1, 0, 0.5, 0.3] + random.normal(size=40)
    exact = bn.select_inputs(x, t)
    monkeypatch.setattr(input_subsets, "QUICK_WORK", 0)
    found = bn.select_inputs(x, t, effort=0.25)
    assert found.sampled and found.converged
    assert ((found.inclusion - exact.inclusion).abs() < 4 * found.error + 1e-3).all()
    assert found.predict(x[:3]).mean == approx(exact.predict(x[:3]).mean, abs=0.05)
    with pytest.warns(bn.BnscoreWarning, match="not converged.*--effort"):
        assert not bn.select_inputs(x, t, effort=1e-4).converged


def test_three_inputs_among_fifty_and_none():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(1000, 50)), random.normal(size=1000)
    found = bn.select_inputs(x, noise + x[:, [4, 20, 41]] @ [1, -0.6, 0.5], effort=0.25)
    assert list(found.inclusion.index[found.inclusion > 0.5]) == ["x5", "x21", "x42"]
    assert found.table["inputs"][0] == ("x5", "x21", "x42")
    assert bn.select_inputs(x, noise, effort=0.25).inclusion.max() < 0.5


def test_selection_refuses():
    x, t = plots()
    with pytest.raises(bn.BnscoreError, match="fitted exactly.*computed from it"):
        bn.select_inputs(x.assign(leak=2 * t), t)
    with pytest.raises(bn.BnscoreError, match="built-in basis"):
        bn.select_inputs(x, t, basis=np.sin)


def test_a_constant_is_not_said_to_matter():
    x, t = plots()
    x = x.drop(columns="wind").assign(site="north", depth=3)
    with pytest.warns(bn.BnscoreWarning, match="'site', 'depth' never varies"):
        found = bn.select_inputs(x, t)
    assert found.inclusion["site"] > 0.5 and "2 of 4 inputs matter" in str(found)
    assert found.predict(x[:2].to_dict("records")).mean == approx(found.predict(x[:2]).mean)
