"""Rows a second: a target's probabilities in rows with half of their cells empty."""

import statistics
import tracemalloc

import numpy as np

import bnscore as bn
from benchmarks.timing import header, row, timed

TARGETS = {
    "alarm": "HYPOVOLEMIA",
    "hailfinder": "R5Fcst",
    "win95pts": "AppOK",
    "hepar2": "Cirrhosis",
    "andes": "GOAL_2",
}


def race(tables, peers, options):
    """Our clock covers reading the DataFrame and planning; pyAgrum's, its LazyPropagation alone."""
    import pyagrum

    header("network", "pyAgrum", "bnscore", "ratio", "our arrays, MB", "largest difference")
    ratios = []
    for name, target in TARGETS.items():
        if not (network := tables.network(name)):
            continue
        rows = network.sample(500 if name == "andes" else 2000, seed=options.seed).drop(
            columns=target
        )
        rows = rows.mask(np.random.default_rng(options.seed).random(rows.shape) < 0.5)
        bn.write_network(network, path := tables.scratch / f"{name}.bifxml")
        model = pyagrum.loadBN(str(path))
        engine = pyagrum.LazyPropagation(model)
        engine.addTarget(target)
        seen = [{v: s for v, s in r.items() if isinstance(s, str)} for r in rows.to_dict("records")]
        theirs, expected = timed(_answers, engine, seen, target)
        ours, found = timed(network.predict_proba, rows, target, runs=3)
        tracemalloc.start()
        network.predict_proba(rows, target)
        peak = tracemalloc.get_traced_memory()[1] >> 20
        tracemalloc.stop()
        ratios.append(theirs / ours)
        row(
            name,
            round(len(rows) / theirs),
            round(len(rows) / ours),
            ratios[-1],
            peak,
            float(abs(found - expected).max(axis=None)),
        )
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}")


def _answers(engine, rows, target):
    found = []
    for seen in rows:
        engine.setEvidence(seen)
        engine.makeInference()
        found.append(engine.posterior(target).tolist())
    return np.array(found)
