"""Slow, obvious twins of what bnscore computes, and random problems to try both on."""

import functools
import graphlib
import itertools
import json
import math
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from scipy import linalg, special, stats

SCORES = ["bic", "aic", "bdeu", "k2", "jeffreys", "laplace", "laplace-map", "bds", "qnml"]
AWKWARD_NAMES = [
    'say "x"', "(1,20]", "<b>y</b>", "=1+1", "$a_1$", "A->B", "年龄", "a:b|c[d]", "back\\slash",
    "node",
]  # fmt: skip


def family_score(frame, child, parents, score):
    """Row by row of the table, as the textbooks write it."""
    r = len(frame[child].cat.categories)
    q = math.prod(len(frame[parent].cat.categories) for parent in parents)
    rows = {}
    for cell, count in frame.groupby([*parents, child], observed=True).size().items():
        cell = cell if parents else (cell,)
        rows.setdefault(cell[:-1], []).append(count)
    a = {"k2": 1, "jeffreys": 0.5, "bds": 1 / (len(rows) * r)}.get(score, 1 / (q * r))
    total = 0.0
    for counts in rows.values():
        m, s = sum(counts), len(counts)
        log_theta = sum(math.log(count / m) for count in counts)
        fit = sum(count * math.log(count / m) for count in counts)
        normaliser = math.lgamma(r * a) - s * math.lgamma(a)
        if score in ("bic", "aic", "qnml"):
            total += fit
        elif score == "laplace":
            total += fit + normaliser + (a - 1) * log_theta - (r - s) * a * math.log(m)
            total += (s - 1) / 2 * math.log(2 * math.pi / m) + log_theta / 2
        elif score == "laplace-map":
            total += normaliser + sum(stirling(c, a) for c in counts) - stirling(m, r * a)
        else:
            total += normaliser + sum(math.lgamma(c + a) for c in counts) - math.lgamma(m + r * a)
    if score == "qnml":
        return total - regret(len(frame), q * r) + regret(len(frame), q)
    return total - q * (r - 1) * {"bic": math.log(len(frame)) / 2, "aic": 1}.get(score, 0)


@functools.cache
def regret(n, k):
    """By Kontkanen and Myllymäki's recurrence over k."""
    h = np.arange(n + 1)
    logs = [0.0, math.log(stats.binom.pmf(h, n, h / n).sum())]
    for size in range(3, k + 1):
        logs.append(logs[-1] + math.log1p(n / (size - 2) * math.exp(logs[-2] - logs[-1])))
    return logs[k - 1]


def stirling(m, a):
    return (m + a - 0.5) * math.log(m + a) - (m + a) + math.log(2 * math.pi) / 2


def graph_scorer(frame, score):
    family = functools.cache(lambda child, parents: family_score(frame, child, parents, score))
    return lambda edges: sum(
        family(v, tuple(sorted(a for a, b in edges if b == v))) for v in frame.columns
    )


def is_acyclic(edges):
    sorter = graphlib.TopologicalSorter()
    for parent, child in edges:
        sorter.add(child, parent)
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return False
    return True


@functools.cache
def all_dags(names):
    choices = [((), ((a, b),), ((b, a),)) for a, b in itertools.combinations(names, 2)]
    graphs = (frozenset(sum(picked, ())) for picked in itertools.product(*choices))
    return list(filter(is_acyclic, graphs))


def pattern(edges):
    """Two DAGs are equivalent when this is the same: their skeleton and their colliders."""
    skeleton = frozenset(map(frozenset, edges))
    colliders = frozenset(
        (a, c, b)
        for (a, c), (b, d) in itertools.permutations(edges, 2)
        if c == d and frozenset((a, b)) not in skeleton
    )
    return skeleton, colliders


def keeps(edges, max_parents=None, required=(), forbidden=(), tiers=()):
    tier = {name: number for number, names in enumerate(tiers) for name in names}
    most = max(Counter(child for _, child in edges).values(), default=0)
    return (
        set(required) <= set(edges)
        and not set(forbidden) & set(edges)
        and (max_parents is None or most <= max_parents)
        and not any(a in tier and b in tier and tier[a] > tier[b] for a, b in edges)
    )


def neighbours(edges, names):
    edges = set(edges)
    for a, b in itertools.permutations(names, 2):
        moved = (
            [edges - {(a, b)}, edges - {(a, b)} | {(b, a)}]
            if (a, b) in edges
            else [edges | {(a, b)}]
        )
        yield from filter(is_acyclic, moved)


def random_dag(random, names, density=0.5):
    order = random.permutation(list(names)).tolist()
    return [pair for pair in itertools.combinations(order, 2) if random.random() < density]


def random_frame(random, n, rows, most_states=3, density=0.5):
    """Rows from a random network on the variables A, B, …, all of whose states occur."""
    names = [chr(ord("A") + k) if n <= 26 else f"V{k:03}" for k in range(n)]
    edges = random_dag(random, names, density)
    parents = {v: [a for a, b in edges if b == v][:3] for v in names}
    codes, sizes = {}, dict(zip(names, random.integers(2, most_states + 1, n), strict=True))
    for v in graphlib.TopologicalSorter(parents).static_order():
        table = random.dirichlet([0.6] * sizes[v], [sizes[p] for p in parents[v]])
        bounds = table.cumsum(-1)[tuple(codes[p] for p in parents[v])]
        codes[v] = (random.random((rows, 1)) > bounds[..., :-1]).sum(1)
    columns = {v: pd.Categorical(np.char.add("s", codes[v].astype(str))) for v in names}
    return unguessed(pd.DataFrame(columns))


def unguessed(frame):
    """The frame as `read_csv(auto=False)` leaves it, so that calls take full tables and BIC."""
    frame = frame.copy()
    frame.attrs = {"bnscore": json.dumps({"is_auto": False})}
    return frame


def random_constraints(random, names):
    """Constraints that some graph keeps."""
    order = random.permutation(list(names)).tolist()
    required = [pair for pair in itertools.pairwise(order) if random.random() < 0.25]
    others = [pair for pair in itertools.permutations(order, 2) if pair not in required]
    return {
        "max_parents": [None, 1, 2][random.integers(3)],
        "required": required,
        "forbidden": [pair for pair in others if random.random() < 0.15],
        "tiers": [order[:1], order[2:4]] if random.random() < 0.5 else [],
    }


def with_warnings(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **options)
    ours = ("BnscoreWarning", "BnscoreNotice")  # the checks of fit have tests of their own
    return result, [str(w.message) for w in caught if w.category.__name__ in ours]


def random_measurements(random, n, rows, density=0.5, factors=0):
    """Continuous columns x0, x1, …, whose lines differ by some discrete ones, f0, f1, …."""
    frame = pd.DataFrame(
        {f"f{k}": random.choice(list("abc"[: 2 + k % 2]), rows) for k in range(factors)},
        range(rows),
    )
    for k in range(n):
        column = random.normal(0, random.uniform(0.5, 2), rows)
        for name in [name for name in frame if random.random() < density]:
            values = frame[name] if name[0] == "x" else (frame[name] == "a") * 2.0
            column = column + random.uniform(0.3, 1) * random.choice([-1, 1]) * values
        frame[f"x{k}"] = column + random.normal()
    return frame


def regression_score(frame, child, parents, score, counted=None):
    """BIC or AIC by least squares, or BGe as the Student density that its prior implies."""
    inputs, factors = ([p for p in parents if p[0] == kind] for kind in "xf")
    numbers = frame[[*inputs, child]]
    z = ((numbers - numbers.mean()) / numbers.std(ddof=0)).join(frame[factors])
    z = z if counted is None else z[counted]
    total = -len(z) * math.log(frame[child].std(ddof=0))
    for _, rows in z.groupby(factors) if factors else [((), z)]:
        x, y = np.column_stack([np.ones(len(rows)), rows[inputs]]), rows[child].to_numpy()
        if score == "bge":
            degrees, spreads = len(inputs) + 3, np.array([1] + [2] * len(inputs))
            shape = (np.eye(len(y)) + (x * spreads) @ x.T) / (2 * degrees)
            total += stats.multivariate_t(shape=shape, df=degrees).logpdf(y)
        else:
            residuals = y - x @ np.linalg.lstsq(x, y)[0]
            total += stats.norm(0, residuals.std()).logpdf(residuals).sum()
    q = math.prod(frame[factor].nunique() for factor in factors)
    penalty = {"bic": math.log(len(z)) / 2, "aic": 1, "bge": 0}[score]
    return total - penalty * q * (len(inputs) + 2)


def integrated_regression_score(frame, child, parents):
    """The density of the child's contrasts, over ln β in closed form and over ln g on a grid.

    The contrasts are normal with covariance (I + g ΦΦᵀ) / β, where Φ holds the contrasts of the
    standardised parents. The prior of ln β is flat, and that of ln g is logistic.
    """
    contrasts = linalg.helmert(len(frame))
    inputs = frame[list(parents)].to_numpy()
    phi = contrasts @ (inputs / inputs.std(axis=0))
    squares, axes = np.linalg.eigh(phi @ phi.T)
    log_g, step = np.linspace(-25, 25, 401, retstep=True)
    variances = 1 + np.outer(np.exp(log_g), np.where(squares > 1e-9, squares, 0))
    misfit = ((axes.T @ contrasts @ frame[child].to_numpy()) ** 2 / variances).sum(axis=1)
    half = len(contrasts) / 2
    logs = math.lgamma(half) - half * np.log(math.pi * misfit) - np.log(variances).sum(axis=1) / 2
    return special.logsumexp(logs + stats.logistic.logpdf(log_g)) + math.log(step)
