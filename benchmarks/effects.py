"""Effects: how often their intervals cover the truth, and how far off their estimates are."""

import itertools

import networkx
import numpy as np
import pandas as pd
from scipy import stats

import bnscore as bn
from benchmarks.edges import graph_from_prior
from benchmarks.timing import header, row, timed


def calibration(tables, peers, options, n=6, edge_prior=0.6, ess=5, n_rows=300, n_with_path=400):
    random, pairs = np.random.default_rng(options.seed), []
    while sum(pair[1] for pair in pairs) < 3 * n_with_path:
        graph = graph_from_prior(n, edge_prior, random)
        states, factors = _factors_from_prior(graph, ess, random)
        drawn = random.choice(len(states), n_rows, p=factors.prod(axis=1))
        frame = states.iloc[drawn].reset_index(drop=True).astype(pd.CategoricalDtype([0, 1]))
        data, score = bn.Dataset(frame, auto=False), bn.BDeu(ess)
        best = bn.edge_posterior(data, score=score, edge_prior=edge_prior).best.graph
        ways = {
            "the true graph": {"graph": graph},
            "averaged over graphs": {"edge_prior": edge_prior},
            "the best graph, taken as true": {"graph": best.edges},
        }
        for way, arguments in ways.items():
            table = bn.estimate_effect(data, None, "v0", score=score, **arguments).table
            for cause, (lower, upper) in table[["lower", "upper"]].iterrows():
                others = factors.drop(columns=cause).prod(axis=1)
                truth = round((others * states["v0"] * (2 * states[cause] - 1)).sum(), 12)
                has_path = networkx.has_path(graph, cause, "v0")
                pairs.append((way, has_path, lower <= truth <= upper, upper - lower))
    results = pd.DataFrame(pairs, columns=["way", "has_path", "covers", "width"])
    header("", "all pairs: covered", "width", "with a path: covered", "width")
    for way, own in results.groupby("way", sort=False):
        means = [part[["covers", "width"]].mean() for part in (own, own[own["has_path"]])]
        row(way, *itertools.chain(*((f"{c:.1%}", f"{w:.3f}") for c, w in means)))
    print(f"\n{len(own):,} pairs, of which {own['has_path'].sum()} have a path.")


def _factors_from_prior(graph, ess, random):
    """Every joint state of some binary variables, and each one's probability given its parents."""
    states = pd.DataFrame(itertools.product([0, 1], repeat=len(graph)), columns=list(graph))
    factors = {}
    for name in graph:
        parents = states[list(graph.predecessors(name))].to_numpy(int)
        q = 2 ** parents.shape[1]
        chances = random.beta(*[ess / q / 2] * 2, q)[parents @ 2 ** np.arange(parents.shape[1])]
        factors[name] = np.where(states[name], chances, 1 - chances)
    return states, pd.DataFrame(factors)


def _shapes(random, n_rows):
    """Confounders, and functions of them that the regressions' terms cannot fit."""
    a, b, c = z = random.normal(size=(3, n_rows))
    shapes = {
        "a curve": np.sin(5 * a) + np.abs(b) ** 0.3,
        "an interaction": a * b * c + a * np.abs(b),
        "a step": 2.0 * ((a > 0.3) & (b > -0.3)),
    }
    return pd.DataFrame(z.T, columns=list("abc")), 0.5 * a + 0.4 * b - 0.3 * c, shapes


def robustness(tables, peers, options, count=100, n_rows=1000):
    header("what its terms cannot fit", "in the outcome: covered", "in the cause: covered")
    for name in ("a curve", "an interaction", "a step"):
        covered = np.zeros(2, int)
        for number, wrong in itertools.product(range(count), range(2)):
            random = np.random.default_rng([options.seed, number])
            frame, line, shapes = _shapes(random, n_rows)
            of_cause, of_outcome = (line + (wrong == k) * shapes[name] for k in (1, 0))
            frame["x"] = random.logistic(size=n_rows) < of_cause - of_cause.mean()
            frame["y"] = random.normal(frame["x"] + 2 * of_outcome)
            lower, upper = bn.estimate_effect(frame, "x", "y", adjust=list("abc")).interval()
            covered[wrong] += lower <= 1 <= upper
        row(name, *covered.tolist())


def many_covariates(random, n_rows=5000):
    """58 covariates, of which 12 act on the cause and the outcome; and the average effect."""
    normal = (random.normal(size=(58, n_rows)) + 0.5 * random.normal(size=n_rows)) / 1.25**0.5
    kinds = [
        lambda z: z,
        lambda z: np.exp(0.7 * z),
        lambda z: z > 0.4,
        lambda z: random.poisson(np.exp(0.6 * z + 1)),
    ]
    columns = [kinds[k % 4](z) for k, z in enumerate(normal)]
    frame = pd.DataFrame({f"z{k}": column for k, column in enumerate(columns)})
    for k in range(3):
        frame[f"z{55 + k}"] = pd.cut(normal[55 + k], 5, labels=list("abcde")).astype(str)
    inputs = [stats.zscore(columns[k] * 1.0) for k in random.choice(55, 12, replace=False)]

    def surface():
        bends = [lambda z: z, np.tanh, np.abs, lambda z: z.clip(-2, 2) ** 2, lambda z: z > 0.5]
        parts = [bends[random.integers(5)](z) for z in inputs]
        parts += [np.tanh(inputs[i]) * inputs[j] for i, j in random.integers(12, size=(5, 2))]
        return stats.zscore(random.normal(size=len(parts)) @ np.array(parts, float))

    frame["x"] = random.logistic(size=n_rows) < 1.2 * surface() - 0.5
    effects = 1 + 0.5 * np.tanh(surface())
    frame["y"] = 2 * surface() + effects * frame["x"] + random.standard_t(8, n_rows)
    return frame, effects.mean()


def accuracy(tables, peers, options, count=10):
    errors, times, covered = [], [], 0
    for number in range(count):
        frame, truth = many_covariates(np.random.default_rng([options.seed, number]))
        seconds, found = timed(bn.estimate_effect, frame, "x", "y", adjust="z*")
        errors.append((found.mean - truth) / frame["y"].std())
        times.append(seconds)
        covered += found.interval()[0] <= truth <= found.interval()[1]
    header("tables", "covered", "root mean square error, in standard deviations", "seconds")
    row(count, covered, float(np.sqrt(np.mean(np.square(errors)))), float(np.median(times)))
