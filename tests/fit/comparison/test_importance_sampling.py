"""The sampled evidence of one regression."""

import numpy as np
import pandas as pd
import pytest
import scipy

import bnscore as bn
from bnscore.fit.comparison.importance_sampling import sample_evidence
from bnscore.fit.missing.sampled_evidence import Sampling

from support.regressions import REFERENCE, family_of, reference_family


def sampled(family, **options):
    return sample_evidence(family, Sampling(**options), lambda: None)


def test_separated_classes_have_the_evidence_that_a_grid_gives_and_laplace_misses():
    x = scipy.stats.zscore(np.arange(12.0))
    family = family_of(pd.DataFrame({"x": x, "y": x > 0.5}), "y", {"x": 0})
    b, w = np.meshgrid(*[np.linspace(-25, 25, 101)] * 2)
    signs = np.where(x > 0.5, 1, -1)
    likelihood = scipy.special.expit(signs * (b[..., None] + w[..., None] * x)).prod(axis=-1)
    prior = scipy.stats.norm.pdf(b, 0, 5) * scipy.stats.norm.pdf(w, 0, 2.5)
    expected = np.log((likelihood * prior).sum() * 0.5**2)
    value, error = sampled(family)
    assert abs(value - expected) < 3 * error < abs(bn.Laplace()(family) - expected)


def test_the_error_is_the_spread_over_seeds():
    family = family_of(pd.DataFrame({"count": [0, 0, 1, 5, 2, 0, 9]}), "count", {})
    values, errors = np.array([sampled(family, seed=seed, effort=0.01) for seed in range(10)]).T
    assert 0.5 < values.std(ddof=1) / errors.mean() < 2
    assert sampled(family, seed=0, effort=0.01).value == values[0]


@pytest.mark.parametrize("case", [case for case in REFERENCE if case.sampled])
def test_reference_values(reference_data, case):
    value, error = sampled(reference_family(reference_data, case), effort=0.02)
    assert value == pytest.approx(case.sampled, abs=3 * error + 0.004)
