"""Seeded problems for regression nodes, reference values, and likelihoods the slow way."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from bnscore.core.provenance import recording_provenance
from bnscore.graph.annotations import TermChoice
from bnscore.nodes.model import model_named

from support.tables import textbook

KINDS = {
    "continuous": ["x", "z", "normal"],
    "ordered": ["ordinal"],
    "counts": ["count"],
}
CHILDREN = ["logistic", "softmax", "ordinal", "count", "normal"]


def problem(seed, n_rows=150):
    """A child of each kind, of the measurements x and z and the label f."""
    random = np.random.default_rng(seed)
    x = random.normal(size=n_rows)
    z = random.gamma(3, size=n_rows)
    f = random.integers(3, size=n_rows)
    eta = 0.8 * x - 0.3 * (z - 3) + 0.5 * (f - 1)
    utilities = np.outer(eta, [-1, 0, 0.5, 1]) + random.gumbel(size=(n_rows, 4))
    columns = {
        "x": x,
        "z": z,
        "f": np.array(["a", "b", "c"])[f],
        "logistic": np.digitize(random.logistic(eta), [0.3]),
        "softmax": utilities.argmax(axis=1),
        "ordinal": np.digitize(random.logistic(eta), [-1, 0, 1.5]),
        "count": random.poisson(random.gamma(2, np.exp(1 + eta / 2) / 2)),
        "normal": 10 + 3 * random.normal(eta),
    }
    return pd.DataFrame(columns)


def dataset(frame, **options):
    """The columns have the kinds that their names have in `problem`, unless the options differ."""
    kinds = {kind: [name for name in names if name in frame] for kind, names in KINDS.items()}
    with recording_provenance(quietly=True):
        return textbook(frame, **(kinds | options))


def family_of(frame, child, levels, **options):
    """The regression of `child`. `levels` maps each parent to the level of its curve."""
    data = dataset(frame, **options).encoded
    parents = sorted(data.index[parent] for parent in levels)
    (form,) = model_named("smooth").forms_serving(data, data.index[child], parents)
    curves = tuple(TermChoice("curve", (name,), level) for name, level in levels.items() if level)
    curved = form.recalled(form.choice._replace(terms=curves))
    return curved.fit(data, data.index[child], parents)


def log_joint(column, x, levels):
    """ln p(y | θ) + ln p(θ) as a function of θ, for a child of `problem` and x [column, row]."""
    y = column.to_numpy()
    n_others = 2 if column.name == "count" else y.max()
    width = n_others if column.name == "softmax" else 1
    sds = np.append(np.full(n_others, 5), np.repeat(2.5 / 2.0 ** np.array(levels), width))
    contrasts = scipy.linalg.helmert(n_others + 1) / np.sqrt(2)

    def log_densities(others, eta):
        if column.name == "count":
            size = np.exp(others[1])
            return scipy.stats.nbinom.logpmf(y, size, size / (size + np.exp(others[0] + eta[:, 0])))
        if column.name == "ordinal":
            cuts = scipy.special.logit(scipy.special.softmax(others @ contrasts).cumsum()[:-1])
            shares = np.diff(scipy.special.expit(cuts - eta), prepend=0, append=1)
        else:
            shares = scipy.special.softmax((others + eta) @ contrasts, axis=1)
        return np.log(shares[np.arange(len(y)), y])

    def joint(theta):
        eta = x.T @ theta[n_others:].reshape(-1, width)
        log_prior = -((theta / sds) ** 2) / 2 - np.log(sds * np.sqrt(2 * np.pi))
        return log_densities(theta[:n_others], eta).sum() + log_prior.sum()

    return joint


def numerical_curvature(f, theta, h=1e-3):
    """The negative Hessian, once `theta` is shown to be the peak."""
    steps = h * np.eye(len(theta))
    curvature = np.empty((len(theta), len(theta)))
    for i, j in zip(*np.tril_indices(len(theta)), strict=True):
        along = steps[i] + steps[j]
        across = steps[i] - steps[j]
        change = f(theta + across) + f(theta - across) - f(theta + along) - f(theta - along)
        curvature[i, j] = curvature[j, i] = change / (4 * h * h)
    gradient = np.array([f(theta + step) - f(theta - step) for step in steps]) / (2 * h)
    assert gradient @ np.linalg.solve(curvature, gradient) < 1e-6
    return curvature


def numerical_laplace(f, theta):
    return f(theta) - np.linalg.slogdet(numerical_curvature(f, theta) / (2 * np.pi))[1] / 2


class Case(NamedTuple):
    path: str
    child: str
    levels: dict
    scores: tuple  # the log-likelihood, d, BIC and the score "evidence"
    sampled: float | None = None  # the evidence, where it has no closed form


PIMA = ("mixed/pima.csv.gz", "Outcome")
AUTO = "mixed/auto-mpg.csv.gz"
FAIR = "mixed/fair.csv.gz"
LABELS = ["Outcome", "origin", "species", "affair", "occupation"]
ORDERED = ["religious", "yrs_married", "rate_marriage"]
BILLS = {"bill_length_mm": 0, "bill_depth_mm": 0, "body_mass_g": 0}

# Worked out by another program, with numerical derivatives.
REFERENCE = [
    Case(*PIMA, {}, (-249.049, 1, -252.035, -252.901), -252.899),
    Case(*PIMA, {"Glucose": 0, "BMI": 0, "Age": 0}, (-177.183, 4, -189.125, -189.605), -189.585),
    Case(*PIMA, {"Glucose": 0, "BMI": 0, "Age": 1}, (-171.256, 5, -186.184, -185.941), -185.913),
    Case(
        AUTO, "origin", {"weight": 0, "modelyear": 0}, (-259.334, 6, -277.248, -276.665), -276.642
    ),
    Case(AUTO, "mpg", {"weight": 0, "origin": 0}, (-1123.875, 5, -1138.803, -1140.180)),
    Case(AUTO, "mpg", {"weight": 1, "origin": 0}, (-1112.698, 6, -1130.612, -1131.601)),
    Case(AUTO, "mpg", {"weight": 2, "origin": 0}, (-1112.512, 8, -1136.397, -1135.329)),
    Case(AUTO, "mpg", {"weight": 3, "origin": 0}, (-1104.489, 12, -1140.316, -1133.028)),
    Case("as-found/penguins.csv", "species", BILLS, (0, 8, -23.233, -26.840), -26.77),
    Case(
        FAIR,
        "affair",
        {"religious": 0, "yrs_married": 0, "occupation": 0},
        (-3737.353, 8, -3772.388, -3768.047),
        -3768.027,
    ),
    Case(
        FAIR,
        "rate_marriage",
        {"religious": 0, "affair": 0},
        (-7575.470, 6, -7601.746, -7603.035),
        -7603.032,
    ),
    Case(
        "mixed/randhie.csv.gz",
        "mdvis",
        {"lncoins": 0, "disea": 0},
        (-4590.232, 4, -4605.434, -4609.307),
        -4609.305,
    ),
]


def reference_family(folder, case):
    names = [case.child, *case.levels]
    frame = pd.read_csv(folder / case.path, nrows=2000 if case.child == "mdvis" else None)
    return family_of(
        frame.dropna()[names],
        case.child,
        case.levels,
        continuous=[name for name in names if name not in (*LABELS, *ORDERED, "mdvis")],
        ordered=[name for name in names if name in ORDERED],
        counts=[name for name in names if name == "mdvis"],
    )
