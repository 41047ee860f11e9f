"""Small tables that tests in several files use, and short ways to prepare or fit them."""

import numpy as np
import pandas as pd

import bnscore as bn

from support.naive import AWKWARD_NAMES, unguessed


def textbook(table, **options):
    """A dataset with no guessing, whose defaults are full tables and BIC."""
    is_ready = isinstance(table, bn.Dataset)
    return table if is_ready else bn.Dataset(table, auto=False, **options)


def read_unguessed(path, **options):
    return bn.read_csv(path, auto=False, **options)


def measured(frame, **options):
    """A dataset whose columns x0, x1, … are continuous."""
    return textbook(frame, continuous=[name for name in frame if name[0] == "x"], **options)


def awkward_frame():
    """A chain of binary variables, whose names and states need escaping."""
    flips = np.random.default_rng(0).random((300, len(AWKWARD_NAMES))) < 0.15
    cells = np.where(flips.cumsum(axis=1) % 2, "<=5", "(5, 9]")
    return unguessed(pd.DataFrame(cells, columns=AWKWARD_NAMES))


def punched(frame, share, seed=1):
    """The table with about that share of its cells made missing, at random."""
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def kept(frame, **options):
    """A dataset that keeps its rows with gaps."""
    return textbook(frame, missing="keep", **options)


MIXED_GRAPH = "f0 -> f1; f0 -> x0 -> x1 -> x3; f1 -> x1; x0 -> x2 -> x3; f1 -> x3"
MEASUREMENTS = ["x0", "x1", "x2", "x3"]


def tiny():
    """Eight rows of A, B and C, in which one state of A and B together never occurs."""
    rows = ["aux", "aux", "auy", "avy", "avz", "buz", "buz", "bux"]
    return unguessed(pd.DataFrame(map(list, rows), columns=list("ABC")).astype("category"))


def plots(seed=0, n=60):
    """Two numbers, and a factor of which one level stands out."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame({"rain": random.normal(50, 10, n), "wind": random.normal(size=n)})
    x["soil"] = random.choice(["clay", "loam", "sand"], n, p=[0.5, 0.3, 0.2])
    return x, 3 + 0.2 * x["rain"] + 4 * (x["soil"] == "sand") + random.normal(size=n)


def integrated(x, t, **options):
    """A regression with α and β summed out."""
    return bn.fit_regression(x, t, solver="integrate", **options)


def incomes(n=200):
    """A log-normal income, which depends on a label, and a measurement that follows its log."""
    random = np.random.default_rng(0)
    group = random.integers(2, size=n)
    logs = random.normal(3 + group, 1)
    columns = {"income": np.exp(logs), "spent": random.normal(2 * logs, 1)}
    return pd.DataFrame({"group": np.array(["a", "b"])[group], **columns})


def autoregression(n, seed=0):
    """x0 follows itself, and x1 follows itself and x0 two steps before."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n + 50, 2))
    for t in range(2, len(x)):
        x[t] += 0.6 * x[t - 1, 0], 0.4 * x[t - 1, 1] + 0.5 * x[t - 2, 0]
    return pd.DataFrame(x[50:], columns=["x0", "x1"])


def weak_and_strong(n):
    """The edge from `faint` to y is too weak for a few hundred rows to show."""
    random = np.random.default_rng(0)
    x, faint, other, *noise = random.normal(size=(6, n))
    label = np.digitize(x + noise[0], [-0.7, 0.7])
    columns = {
        "x": x,
        "faint": faint,
        "other": other,
        "y": x + 0.1 * faint + noise[1],
        "label": np.array(["ash", "elm", "oak"])[label],
        "dose": np.where(random.random(n) < 0.3, 0, np.exp(x / 2 + noise[2] / 2)),
        "count": random.negative_binomial(2, 1 / (3 + 2 * label)),
    }
    return pd.DataFrame(columns)


def take_samples_of(monkeypatch, n_rows):
    """A table of over twice so many rows is then long."""
    monkeypatch.setattr("bnscore.data.encoded.MIN_SAMPLE", n_rows)
    monkeypatch.setattr("bnscore.data.encoded.SAMPLE_CELLS", 0)
