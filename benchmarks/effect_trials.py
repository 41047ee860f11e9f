"""Ordinary tables with a known effect of `cause` on `outcome`. All else comes before both."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import bnscore as bn
from benchmarks.timing import header, row

N_TABLES = 40


class Trial(NamedTuple):
    table: pd.DataFrame
    effect: float  # of a cause of 1 rather than 0
    is_survey: bool = False


def _table(cause, outcome, **earlier):
    return pd.DataFrame({**earlier, "cause": cause, "outcome": outcome})


def _coin(random, log_odds):
    return (random.logistic(size=len(log_odds)) < log_odds).astype(int)


def small(random):
    """a trial of 50 people"""
    cause = np.arange(50) % 2
    return Trial(_table(cause, random.normal(0.6 * cause)), 0.6)


def costs(random):
    """skewed costs, half of them 0"""
    cause = random.integers(2, size=500)
    bill = random.gamma(1.5, 200, 500) * (random.random(500) < 0.45 + 0.1 * cause)
    return Trial(_table(cause, bill.round(2)), 30)


def grant(random):
    """a fixed sum added to skewed incomes"""
    earlier, cause = random.lognormal(10, 0.7, 700).round(), random.integers(2, size=700)
    income = earlier * random.gamma(6, 1 / 6, 700) * (random.random(700) < 0.8) + 3000 * cause
    return Trial(_table(cause, income.round(), earlier=earlier), 3000)


def counts(random):
    """an outcome of small counts"""
    cause = random.integers(2, size=250)
    return Trial(_table(cause, random.poisson(1.4 - 0.5 * cause)), -0.5)


def curved(random):
    """a confounder that acts by a curve"""
    warmth = random.uniform(-2, 2, 700)
    cause = _coin(random, np.abs(warmth) - 1)
    outcome = 0.8 * cause + 2 * np.abs(warmth) ** 1.5 + random.laplace(size=700)
    return Trial(_table(cause, outcome, warmth=warmth), 0.8)


def coded(random):
    """a confounder of numeric codes"""
    site = random.integers(12, size=700)
    quality = random.normal(size=12)[site]
    cause = _coin(random, 0.8 * quality)
    return Trial(_table(cause, random.normal(0.4 * cause + 1.5 * quality), site=site + 1), 0.4)


def percentages(random):
    """a confounder typed with % signs"""
    share = random.uniform(10, 90, 450)
    cause = _coin(random, (50 - share) / 25)
    typed = [f"{value:.1f}%" for value in share]
    return Trial(_table(cause, random.normal(3 * cause + 0.2 * share, 5), share=typed), 3)


def many_weak(random):
    """ten weak confounders"""
    earlier = {f"z{k}": random.normal(size=350) for k in range(10)}
    total = sum(earlier.values())
    cause = _coin(random, total / 4)
    return Trial(_table(cause, random.normal(0.4 * cause + 0.12 * total), **earlier), 0.4)


def clusters(random):
    """a trial of 24 whole schools"""
    school = np.arange(24 * 25) // 25
    cause = random.permutation(24)[school] % 2
    outcome = random.normal(0.4 * cause + random.normal(0, 0.6, 24)[school])
    return Trial(_table(cause, outcome, school=school + 1), 0.4)


def oversampled(random):
    """a survey that oversamples those who respond most"""
    is_rural, cause = random.integers(2, size=(2, 700))  # a fifth of the population is
    outcome = random.normal(cause * (0.3 + 1.5 * is_rural))
    return Trial(_table(cause, outcome, weight=1200 - 900 * is_rural), 0.6, is_survey=True)


def dose(random):
    """a confounded dose, with skewed noise"""
    severity = random.normal(size=500)
    cause = random.normal(0.5 + 0.7 * severity)
    outcome = (12 + cause + severity) * random.gamma(4, 1 / 4, 500)
    return Trial(_table(cause, outcome, severity=severity), 1)


TRIALS = [
    small,
    costs,
    grant,
    counts,
    curved,
    coded,
    percentages,
    many_weak,
    clusters,
    oversampled,
    dose,
]


def _covers(trial):
    options = {"weights": "weight", "weight_type": "survey"} if trial.is_survey else {}
    data = bn.Dataset(trial.table, **options)
    found = bn.estimate_effect(data, "cause", "outcome", at=(0, 1), tiers="*; cause; outcome")
    lower, upper = found.interval()
    return lower <= trial.effect <= upper


def race(tables, peers, options):
    header("the table", f"95% intervals that cover, of {N_TABLES}")
    for draw in TRIALS:
        drawn = (draw(np.random.default_rng([options.seed, k])) for k in range(N_TABLES))
        row(draw.__doc__, int(sum(map(_covers, drawn))))
