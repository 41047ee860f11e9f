"""`run_peer.py NAME TABLE.csv [RUNS]`: a Python peer's search under BIC, without bnscore.

Prints [seconds of the quickest run, directed edges, undirected edges], with columns by number.
"""

import json
import math
import os
import sys
import time

import pandas as pd


def pybnesian_search(codes):
    import pybnesian

    def as_objects(column):
        return pd.Categorical.from_codes(
            column, pd.Index(map(str, range(column.max() + 1)), object)
        )

    table, kind = codes.apply(as_objects), pybnesian.DiscreteBNType()
    return lambda: (pybnesian.hc(table, kind, score="bic", operators=["arcs"]).arcs(), [])


def pyagrum_search(codes):
    import pyagrum

    learner = pyagrum.BNLearner("state" + codes.astype(str))
    learner.useGreedyHillClimbing().useScoreBIC().useNoPrior()
    learner.setNumberOfThreads(os.cpu_count())
    return lambda: ([tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()], [])


def pgmpy_search(codes):
    from pgmpy.causal_discovery import HillClimbSearch

    table = codes.astype("category")
    climber = HillClimbSearch(scoring_method="bic-d", return_type="dag", show_progress=False)
    return lambda: (climber.fit(table).causal_graph_.edges(), [])


def andrey_search(codes, method):
    import andrey

    def search():
        found = getattr(andrey, method)(codes, score_func="local_score_BIC_categorical")
        edges = found.structure.oriented_edges()
        return [[e[:2] for e in edges if (e[2] == "undirected") == kind] for kind in (False, True)]

    return search


def pybnesian_gaussian_search(table):
    import pybnesian

    kind = pybnesian.GaussianNetworkType()
    return lambda: (pybnesian.hc(table, kind, score="bic", operators=["arcs"]).arcs(), [])


def flop_search(table):
    import flopsearch

    def search():
        marks = flopsearch.flop(matrix, 2.0, restarts=20)
        pairs = [(a, b) for a, b in zip(*marks.nonzero(), strict=True)]
        return [
            [(f"v{a}", f"v{b}") for a, b in pairs if bool(marks[b, a]) == k] for k in (False, True)
        ]

    matrix = table.to_numpy()
    return search


def prepared(name, path):
    if name in ("flop", "pybnesian-gaussian"):
        table = pd.read_csv(path)
        table.columns = [f"v{number}" for number in range(table.shape[1])]
        return globals()[f"{name.replace('-', '_')}_search"](table)
    table = pd.read_csv(path, dtype="category", na_filter=False)
    columns = enumerate(column.cat.codes for _, column in table.items())
    codes = pd.DataFrame({f"v{number}": column for number, column in columns if column.any()})
    library, _, method = name.partition("-")
    return globals()[f"{library}_search"](codes, *filter(None, [method]))


def main(name, path, runs="1"):
    seconds = math.inf
    for _ in range(int(runs)):
        search = prepared(name, path)  # anew, or a learner might keep its scores from the last run
        started = time.perf_counter()
        kinds = search()
        seconds = min(seconds, time.perf_counter() - started)
    print(json.dumps([seconds, *([[int(a[1:]), int(b[1:])] for a, b in kind] for kind in kinds)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
