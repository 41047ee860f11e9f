"""Effects: how often their intervals cover the truth, and what they cost beside the edges."""

import itertools

import networkx
import numpy as np
import pandas as pd

import bnscore as bn
from benchmarks.edges import graph_from_prior
from benchmarks.simulated import mixed_table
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


def speed(tables, peers, options):
    frame, edges = mixed_table(20, 1000, options.seed)
    graph = networkx.DiGraph(edges)
    measured = list(frame.select_dtypes("float"))
    path = networkx.dag_longest_path(graph)
    ends = path[0], [name for name in path if name in measured][-1]
    cases = {
        "labels, tables": (bn.discretize(frame, bn.find_cuts(frame, measured)), (), "tables"),
        "mixed, tables": (frame, measured, "tables"),
        "mixed, auto": (frame, measured, "auto"),
    }
    header(
        "20 variables, 1,000 rows, 3 parents at most", "edges, s", "an averaged effect, s", "ratio"
    )
    for label, (rows, continuous, model) in cases.items():
        data = bn.Dataset(rows, auto=False, continuous=continuous)
        of_edges, _ = timed(bn.edge_posterior, data, model=model, max_parents=3)
        data = bn.Dataset(rows, auto=False, continuous=continuous)  # with nothing cached
        of_effect, _ = timed(bn.estimate_effect, data, *ends, model=model, max_parents=3)
        row(label, of_edges, of_effect, of_effect / of_edges)
