"""Times to an event, of which half are censored: do intervals cover, and are edges true?"""

import numpy as np
import pandas as pd

import bnscore as bn
from benchmarks.timing import header, row

N_TABLES = 100
HORIZON = 1.2


def _cumulative_hazard(times, age, drug):
    return times**1.5 * np.exp(0.6 * age - 0.5 * drug)


def _patients(random, n):
    """The old get the drug more often, and those from far away are lost sooner."""
    age, distance, noise = random.normal(size=(3, n))
    drug = (random.logistic(size=n) < age).astype(int)
    life = (random.exponential(size=n) / _cumulative_hazard(1, age, drug)) ** (1 / 1.5)
    lost = random.exponential(1.5 * np.exp(-0.8 * distance))
    columns = {"age": age, "distance": distance, "noise": noise, "drug": drug}
    return pd.DataFrame(columns).assign(time=np.minimum(life, lost), died=life < lost)


def race(tables, peers, options):
    times, ages = np.linspace(0, HORIZON, 400), np.random.default_rng(0).normal(size=(20_000, 1))
    alive = [np.exp(-_cumulative_hazard(times, ages, drug)).mean(axis=0) for drug in (0, 1)]
    truth = np.trapezoid(alive[1] - alive[0], times)
    header("rows", "censored", "intervals that cover", "edges from the censoring", "from noise")
    for n in (200, 1000):
        counts = np.zeros(4)
        for number in range(N_TABLES):
            frame = _patients(np.random.default_rng([options.seed, n, number]), n)
            data = bn.Dataset(frame, events={"time": "died"})
            effect = bn.estimate_effect(
                data, "drug", "time", horizon=HORIZON, tiers="*; drug; time"
            )
            lower, upper = effect.interval()
            parents = bn.learn_graph(data, probabilities=False).graph.parents("time")
            found = ("distance" in parents, "noise" in parents)
            counts += 1 - frame["died"].mean(), lower < truth < upper, *found
        row(n, f"{counts[0] / N_TABLES:.0%}", *counts[1:].astype(int).tolist())
