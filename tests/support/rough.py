"""A table with a column of each shape that real ones have, and what each depends on."""

import functools

import numpy as np
import pandas as pd
from scipy.special import expit

import bnscore as bn

# Each child's parents, and some words of the form that it was made by.
FAMILIES = {
    "income": (["x"], "on the log scale"),
    "share": (["x"], "on the logit scale"),
    "profit": (["x"], "on the asinh scale"),
    "flat": (["x"], "on the normal scores scale"),
    "delay": (["x"], "robust regression"),
    "spend": (["sex", "x"], "heaped at 0, and otherwise a normal regression on the log scale"),
    "mark": (["x"], "heaped at 0 and 100"),
    "rent": (["sex"], "separate lines on the log scale"),
    "cost": (["clinic"], "with codes in clinic"),
    "height": (["town"], "shrunk in town"),
    "gain": (["w", "x"], "with an interaction in w × x"),
    "buys": (["income", "spend"], "logistic regression"),
}


@functools.cache
def rough_frame(n_rows=800, seed=0):
    random = np.random.default_rng(seed)
    x, w, *noise = random.normal(size=(12, n_rows))
    is_male, clinic, town = (random.integers(size, size=n_rows) for size in (2, 14, 25))
    columns = {
        "x": x,
        "w": w,
        "sex": np.where(is_male, "m", "f"),
        "clinic": 101 + 3 * clinic,
        "town": [f"t{k}" for k in town],
        "income": np.exp(8 + 0.6 * x + noise[0]),
        "share": expit(x + 1.5 * noise[1]),
        "profit": np.sinh(1 + x + noise[2]),
        "flat": (z := x + noise[3]) + 3 * np.tanh(3 * z),
        "delay": 2 * x + 2 * random.exponential(size=n_rows) ** 1.3,
        "spend": (random.logistic(size=n_rows) < x) * np.exp(3 + is_male + noise[4]),
        "mark": (50 + 25 * (x + noise[5])).clip(0, 100),
        "rent": np.exp(5 + noise[6] * np.where(is_male, 1.5, 0.8)),
        "cost": random.normal(size=14)[clinic] + noise[7],
        "height": 0.4 * random.normal(size=25)[town] + noise[8],
        "gain": x + 0.5 * w + 0.3 * w * x + noise[9],
    }
    odds = np.log(columns["income"]) - 8 + np.where(columns["spend"] > 0, 1, -1)
    return pd.DataFrame(columns | {"buys": np.where(random.logistic(size=n_rows) < odds, "y", "n")})


GRAPH = bn.DAG([(parent, child) for child, (parents, _) in FAMILIES.items() for parent in parents])
