"""One job of each kind, here and in an earlier revision.

Run as a script, this lists the jobs, and then times each one that standard input names.
"""

import inspect
import json
import os
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd

import bnscore as bn

PAIRS = 9  # the two sides take turns, so that the machine's changes of pace fall on both
NO_AUTO = {"auto": False} if "auto" in inspect.signature(bn.Dataset).parameters else {}


def race(tables, peers, options):
    from benchmarks import release
    from benchmarks.timing import header, row

    if not options.against:
        print("This race needs --against.")
        return
    earlier = release.checked_out(options.against, tables.scratch)
    with _worker(os.environ) as ours, _worker(earlier) as theirs:
        jobs = json.loads(ours.stdout.readline())
        theirs.stdout.readline()
        header("job", "seconds", options.against, "ratio")
        for job in jobs:
            pairs = [(_seconds(ours, job), _seconds(theirs, job)) for _ in range(1 + PAIRS)]
            times = np.array(pairs[1:])  # the first pair may compile
            row(job, *np.median(times, axis=0), np.median(times[:, 0] / times[:, 1]))


def _worker(environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([sys.executable, "-P", __file__], env=environment, text=True, **pipes)


def _seconds(worker, job):
    print(job, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def _dataset(frame, **options):
    return bn.Dataset(frame, **NO_AUTO, **options)


def _jobs():
    random = np.random.default_rng(1)
    alarm = bn.load_dataset("alarm")
    graph = bn.load_dataset("alarm-graph")
    network = bn.fit_network(alarm, graph)
    with_gaps = alarm[:2000].mask(random.random((2000, 37)) < 0.1)
    slopes = np.triu(random.normal(size=(40, 40)), 1) * (random.random((40, 40)) < 0.08)
    numbers = pd.DataFrame(random.normal(size=(1000, 40)) @ np.linalg.inv(np.eye(40) - slopes))
    numbers = numbers.add_prefix("x")
    measured = _dataset(numbers, continuous="auto")
    measured_gaps = numbers.iloc[:, :12].mask(random.random((1000, 12)) < 0.2)
    mixed = _dataset(alarm.iloc[:1000, :10].join(numbers.iloc[:, :10]), continuous="auto")
    return {
        "hill-climbing, ALARM": lambda: bn.learn_graph(_dataset(alarm), search="hc"),
        "default search, ALARM": lambda: bn.learn_graph(_dataset(alarm)),
        "exact search, 16 labels": lambda: bn.learn_graph(
            _dataset(alarm.iloc[:, :16]), search="exact"
        ),
        "default search, 40 measurements": lambda: bn.learn_graph(measured),
        "default search, 10 labels and 10 measurements": lambda: bn.learn_graph(mixed),
        "exact posterior, 14 labels": lambda: bn.edge_posterior(_dataset(alarm.iloc[:, :14])),
        "sampled posterior, ALARM": lambda: bn.edge_posterior(_dataset(alarm[:1000]), effort=0.01),
        "bootstrap, ALARM": lambda: bn.bootstrap_edges(_dataset(alarm), resamples=20, n_jobs=1),
        "inference, ALARM": lambda: network.predict_proba(with_gaps, "HYPOVOLEMIA"),
        "EM, ALARM": lambda: bn.fit_network(_dataset(with_gaps, missing="keep"), graph),
        "structural EM, 12 measurements": lambda: bn.learn_graph(
            _dataset(measured_gaps, continuous="auto", missing="keep")
        ),
        "regression, 39 inputs": lambda: bn.fit_regression(numbers.iloc[:, :-1], numbers["x39"]),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    jobs = _jobs()
    print(json.dumps(list(jobs)), flush=True)
    for line in sys.stdin:
        started = time.perf_counter()
        jobs[line.strip()]()
        print(time.perf_counter() - started, flush=True)
