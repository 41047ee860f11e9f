"""A small table with a curve, a softmax, an ordinal and a count."""

import numpy as np
import pandas as pd

from support.tables import textbook

GRAPH = "x -> y; y -> c; x -> g; y -> k"


def frame_of_all_kinds(n=200):
    random = np.random.default_rng(0)
    x = random.normal(size=n)
    y = x**2 - 1 + random.normal(0, 0.5, n)
    utilities = np.column_stack([0 * y, y, -y]) + random.gumbel(size=(n, 3))
    columns = {
        "x": x,
        "y": y,
        "c": np.array(["a", "b", "c"])[utilities.argmax(axis=1)],
        "g": np.digitize(1.5 * x + random.logistic(size=n), [-1, 1]),
        "k": random.negative_binomial(4, 4 / (4 + np.exp(0.5 + 0.3 * y))),
    }
    return pd.DataFrame(columns)


def data_of_all_kinds():
    return textbook(frame_of_all_kinds(), continuous=["x", "y"], ordered=["g"], counts=["k"])


def parabola():
    return textbook(frame_of_all_kinds()[["x", "y"]], continuous=["x", "y"])
