"""Series: the graphs learned beside PCMCI+, forecasts' coverage, and random walks."""

import json
import os
import subprocess

import numpy as np
import pandas as pd

import bnscore as bn
from benchmarks.simulated import linear_series
from benchmarks.timing import header, row, timed

PCMCI = """
import json, sys, time, pandas
from tigramite import data_processing, pcmci
from tigramite.independence_tests.parcorr import ParCorr
frame = pandas.read_csv(sys.argv[1])
started = time.perf_counter()
search = pcmci.PCMCI(data_processing.DataFrame(frame.to_numpy()), ParCorr())
marks = search.run_pcmciplus(tau_max=2, pc_alpha=0.001)["graph"]
seconds = time.perf_counter() - started
edges = [
    (f"{frame.columns[a]}[t-{lag}]" if lag else frame.columns[a], frame.columns[b])
    for a, b, lag in zip(*((marks != "") & (marks != "<--")).nonzero())
]
print(json.dumps([edges, seconds]))
"""


def errors(found, truth):
    """Pairs wrongly joined or apart, and true edges that are also or only found the other way."""
    pairs = set(map(frozenset, found)) ^ set(map(frozenset, truth))
    return len(pairs) + len({(b, a) for a, b in truth} & set(map(tuple, found)))


def learned(frame, lags):
    data = bn.Dataset(frame, auto=False, continuous=list(frame), lags=lags)
    return bn.learn_graph(data, edge_prior="auto", probabilities=False)


def race(tables, peers, options):
    python = os.environ.get("TIGRAMITE_PYTHON")
    learned(linear_series(10, 100, 0)[0], 2)  # compile before any clock runs
    header("variables × rows", "true edges", "PCMCI+: errors", "ours", "PCMCI+, s", "ours", "ratio")
    for n_variables, n_rows in [(10, 500), (20, 500), (40, 1000)]:
        frame, truth = linear_series(n_variables, n_rows, options.seed)
        seconds, found = timed(learned, frame, 2)
        graph = found.graph
        ours = errors([*graph.edges, *(edge[::-1] for edge in found.reversible_edges)], truth)
        theirs = their_seconds = None
        if python:
            frame.to_csv(path := tables.scratch / "series.csv", index=False)
            edges, their_seconds = json.loads(subprocess.check_output([python, "-c", PCMCI, path]))
            theirs = errors(edges, truth)
        ratio = their_seconds and their_seconds / seconds
        row(f"{n_variables} × {n_rows:,}", len(truth), theirs, ours, their_seconds, seconds, ratio)


def forecasts(tables, peers, options, count=100, steps=6):
    covered, is_found = [], []
    for number in range(count):
        frame, truth = linear_series(4, 300 + steps, [options.seed, number])
        past, future = frame[:-steps], frame[-steps:]
        data = bn.Dataset(past, auto=False, continuous=list(past), lags=4)
        found = {
            k: bn.learn_graph(data.with_lags(k), edge_prior="auto", search="hc")
            for k in range(1, 5)
        }
        lags = max(found, key=lambda k: found[k].score + found[k].log_graph_prior)
        is_found.append(lags == 1 + any("[t-2]" in parent for parent, _ in truth))
        table = bn.fit_network(data.with_lags(lags), found[lags]).forecast(past, steps)
        values = future[sorted(future)].to_numpy().ravel()
        covered.append(
            ((table["lower"] <= values) & (values <= table["upper"])).to_numpy().reshape(steps, -1)
        )
    header("steps ahead", *map(str, range(1, steps + 1)))
    row("95% intervals that cover", *(f"{share:.1%}" for share in np.mean(covered, axis=(0, 2))))
    print(f"\nThe number of lags is found in {sum(is_found)} of {count}.")


def random_walks(tables, peers, options, count=100):
    linked = []
    for number in range(count):
        steps = np.random.default_rng([options.seed, number]).normal(size=(200, 6))
        graph = learned(pd.DataFrame(steps.cumsum(axis=0), columns=list("abcdef")), 1).graph
        linked.append(len({frozenset((a[0], b)) for a, b in graph.edges if a[0] != b}))
    print(f"Of 15 pairs of unrelated walks, {np.mean(linked):.2f} are linked on average.")
