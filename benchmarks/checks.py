"""The checks of fit: their false alarms, what they find, and what they cost unasked."""

import numpy as np
import pandas as pd

import bnscore as bn
from benchmarks.simulated import mixed_table
from benchmarks.timing import header, row, timed, whole_command
from bnscore.diagnostics.check_graph import warn_of_misfit

N_TABLES = 100


def false_alarms(tables, peers, options):
    n_failed = 0
    for number, n_rows in enumerate(np.geomspace(200, 20_000, N_TABLES).astype(int)):
        frame, edges = mixed_table(8, n_rows, [options.seed, number])
        data = bn.Dataset(frame, auto=False, continuous=list(frame.select_dtypes("float")))
        n_failed += not bn.check_graph(data, edges, model="linear").passed
    print(f"Of {N_TABLES} tables from the model itself, {n_failed} fail some check.")


def _parabola(random, x):
    return {"x": x, "y": x**2 + random.normal(size=len(x))}


def _log_normal(random, x):
    return {"x": x, "y": random.lognormal(x / 2, 0.75)}


def _walk(random, x):
    return {"x": x, "y": random.normal(size=len(x)).cumsum()}


def _clusters(random, x):
    subjects = random.permutation(len(x)) % 30
    return {"x": x, "y": random.normal(x + random.normal(size=30)[subjects]), "id": subjects}


def misfits(tables, peers, options):
    """Each has its check, the words of its remedy, and the graph and options that follow those."""
    cases = {
        "a parabola": (_parabola, "curve", "--model auto", "x -> y", {}, "auto"),
        "log-normal noise": (_log_normal, "skew", "--log y", "x -> y", {"log": "y"}, None),
        "a random walk": (_walk, "row before", "--lags 1", "y[t-1] -> y", {"lags": 1}, None),
        "clustered subjects": (_clusters, "subject", "--model auto", "x -> y", {}, "auto"),
    }
    header("300 rows", "flagged, with the right remedy", "cleared by it")
    for label, (make, check, words, graph, mended, model) in cases.items():
        n_flagged = n_cleared = 0
        for number in range(N_TABLES):
            random = np.random.default_rng([options.seed, number])
            frame = pd.DataFrame(make(random, random.normal(size=300)))
            columns = {"continuous": ["x", "y"], "subject": "id" if "id" in frame else None}
            table = bn.check_graph(bn.Dataset(frame, auto=False, **columns), "x -> y").table
            n_flagged += any(words in remedy for remedy in table["remedy"][table["check"] == check])
            data = bn.Dataset(frame, auto=False, **columns, **mended)
            n_cleared += bn.check_graph(data, graph, model=model).passed
        row(label, n_flagged, n_cleared)


def cost(tables, peers, options):
    mixed = mixed_table(20, 5_000, options.seed)[0]
    cases = {
        "alarm": bn.load_dataset("alarm"),
        "pima": bn.load_dataset("pima").dropna(),
        "mixed": mixed,
    }
    header("table", "learn --no-auto --search hc, s", "of that, the checks", "share")
    for name, frame in cases.items():
        frame.to_csv(path := tables.scratch / "checked.csv", index=False)
        command = ("learn", path, "--no-auto", "--search", "hc", "--continuous", "auto")
        whole = min(whole_command(*command)[0] for _ in range(2))
        found = bn.learn_graph(bn.Dataset(path, auto=False, continuous="auto"), search="hc")
        seconds, _ = timed(warn_of_misfit, found.fit)
        row(name, whole, seconds, seconds / whole)
