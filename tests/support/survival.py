"""Times to an event, from a Weibull whose hazard ratios are known."""

import numpy as np
import pandas as pd

EVENTS = {"days": "died"}
LOG_RATIOS = {"age": 0.6, "drug": -0.5}
SHAPE = 1.5


def cumulative_hazard(days, age, drug):
    return (days / 100) ** SHAPE * np.exp(LOG_RATIOS["age"] * age + LOG_RATIOS["drug"] * drug)


def patients(seed, n=600, *, step=None):
    """The old get the drug more often. Those from far away are lost sooner, but live as long.

    About half are censored. With a `step`, times are rounded up to it, and so tie.
    """
    random = np.random.default_rng(seed)
    age, distance = random.normal(size=(2, n))
    drug = (random.logistic(size=n) < age).astype(int)
    lives = 100 * (random.exponential(size=n) / cumulative_hazard(100, age, drug)) ** (1 / SHAPE)
    lost = random.exponential(130 * np.exp(-0.8 * distance))
    days = np.minimum(lives, lost)
    days = np.ceil(days / step) * step if step else days
    columns = {"age": age, "distance": distance, "drug": drug, "days": days}
    return pd.DataFrame(columns).assign(died=(lives <= lost).astype(int))


def gain_in_days(frame, horizon):
    """The drug's true effect on those patients' time alive."""
    days = np.linspace(0, horizon, 500)[:, None]
    alive = [np.exp(-cumulative_hazard(days, frame["age"].to_numpy(), drug)) for drug in (0, 1)]
    return np.trapezoid((alive[1] - alive[0]).mean(axis=1), days[:, 0])
