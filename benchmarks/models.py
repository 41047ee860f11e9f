"""Regression nodes: their gain in held-out log-likelihood, and their speed against Tetrad."""

import itertools
import json
import os
import subprocess

import numpy as np
import pandas as pd

import bnscore as bn
from benchmarks.simulated import mixed_table, wrong_pairs
from benchmarks.timing import header, row, timed
from bnscore.core.jit import always_compiled

NAMES = ["pima", "auto-mpg", "abalone", "german-credit", "red-wine", "student"]
KINDS = {
    "mixed": {},
    "mixed, curved": {"is_curved": True},
    "continuous, curved": {"is_curved": True, "n_labels": 0},
}
SIZES = [(20, 1000, 3), (50, 5000, 1)]  # variables, rows and tables

# BOSS under the degenerate Gaussian score, with a penalty of 2. The first run warms Java up.
TETRAD = """
import json, os, sys, time, jpype, jpype.imports
jpype.startJVM(classpath=[os.environ["TETRAD_JAR"]])
from java.io import File
from edu.cmu.tetrad.data import SimpleDataLoader
from edu.cmu.tetrad.search import Boss, PermutationSearch
from edu.cmu.tetrad.search.score import DegenerateGaussianScore
from edu.pitt.dbmi.data.reader import Delimiter
table = SimpleDataLoader.loadMixedData(
    File(sys.argv[1]), "//", '"', "*", True, 10, Delimiter.COMMA, False
)
for run in range(2):
    started = time.perf_counter()
    score = DegenerateGaussianScore(table, True, 0.0)
    score.setPenaltyDiscount(2.0)
    edges = PermutationSearch(Boss(score)).search().getEdges()
    seconds = time.perf_counter() - started
print(json.dumps([[[str(e.getNode1()), str(e.getNode2())] for e in edges], seconds]))
"""


def real_tables(folder):
    for name in NAMES if folder else ():
        yield name, pd.read_csv(folder / f"mixed/{name}.csv.gz")
    penguins = bn.load_dataset("penguins").drop(columns="year")
    yield "penguins", penguins.apply(as_numbers)


def as_numbers(column):
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    return numbers if numbers.notna().any() else column


def held_out(tables, peers, options):
    header("table", "tables, by BIC", "auto, by the evidence", "gain", "seconds")
    for name, frame in real_tables(options.data):
        complete = frame.dropna().reset_index(drop=True)
        measured = [v for v in complete.select_dtypes("number") if complete[v].nunique() > 10]
        complete = complete.astype({v: "category" for v in complete if v not in measured})
        test = complete[::3]
        data = bn.Dataset(complete.drop(test.index), auto=False, continuous=measured)
        seconds, found = timed(
            bn.learn_graph, data, model="auto", score="evidence", probabilities=False
        )
        before, after = (
            bn.fit_network(data, graph).log_probability(test).mean()
            for graph in (bn.learn_graph(data), found)
        )
        row(name, f"{before:.2f}", f"{after:.2f}", f"{after - before:+.2f}", seconds)


def learned(frame, probabilities=False, edge_prior=None):
    data = bn.Dataset(frame, continuous=list(frame.select_dtypes("float")))
    return bn.learn_graph(data, edge_prior=edge_prior, probabilities=probabilities).graph


def speed(tables, peers, options):
    with always_compiled():  # before any clock runs
        for shape in KINDS.values():
            learned(mixed_table(20, 200, 0, **shape)[0])
    header("kind", "size", "true edges", "Tetrad: wrong", "ours", "Tetrad, s", "ours", "ratio")
    ratios = []
    for (kind, shape), (n_variables, n_rows, count) in itertools.product(KINDS.items(), SIZES):
        cases = [mixed_table(n_variables, n_rows, [options.seed, k], **shape) for k in range(count)]
        *counts, theirs, ours = np.sum([_race(*case, tables) for case in cases], axis=0).tolist()
        ratios.append(ours / theirs)
        row(kind, f"{n_variables} × {n_rows:,}", *counts, theirs / count, ours / count, ratios[-1])
    row("geometric mean", *[None] * 6, float(np.exp(np.log(ratios).mean())))


def _race(frame, truth, tables):
    """The true edges, each side's wrong pairs, and each side's seconds; NaN without Tetrad."""
    seconds, graph = timed(learned, frame)
    theirs = their_seconds = np.nan
    if python := os.environ.get("TETRAD_PYTHON"):
        frame.to_csv(path := tables.scratch / "mixed.csv", index=False)
        printed = subprocess.check_output([python, "-c", TETRAD, path])
        edges, their_seconds = json.loads(printed.splitlines()[-1])
        theirs = wrong_pairs(edges, truth)
    return len(truth), theirs, wrong_pairs(graph.edges, truth), their_seconds, seconds
