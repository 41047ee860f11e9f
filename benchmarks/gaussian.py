"""Linear Gaussian networks, under BIC with a penalty of 2."""

import graphlib
import gzip
import json

import numpy as np
import pandas as pd

import bnscore as bn
from benchmarks.tables import Case
from benchmarks.timing import header, row, timed, whole_command

RANDOM, PUBLISHED = [(50, 4), (50, 8), (100, 8), (200, 4)], ["ecoli70", "arth150"]
SCORE = bn.BIC(penalty=2)


def random_network(n, degree, seed):
    """For each node, its parents' weights and its variance."""
    random, nodes = np.random.default_rng(seed), {}
    names = [f"x{k}" for k in random.permutation(n)]
    for place, name in enumerate(names):
        parents = np.compress(random.random(place) < degree / (n - 1), names[:place]).tolist()
        weights = random.uniform(0.25, 1, len(parents)) * random.choice([-1, 1], len(parents))
        nodes[name] = dict(zip(parents, weights, strict=True)), random.uniform(0.5, 2)
    return nodes


def published_network(path):
    nodes = json.loads(gzip.decompress(path.read_bytes()))["cpds"]
    return {
        name: ({p: own["coefficients"][p][0] for p in own["parents"]}, own["variance"][0])
        for name, own in nodes.items()
    }


def drawn(label, nodes, n_rows, seed, folder=None):
    """Standardised and shuffled, since variances and places would betray the order."""
    random, columns = np.random.default_rng(seed), {}
    for name in graphlib.TopologicalSorter({v: own[0] for v, own in nodes.items()}).static_order():
        weights, variance = nodes[name]
        noise = random.normal(0, variance**0.5, n_rows)
        columns[name] = noise + sum(weight * columns[p] for p, weight in weights.items())
    frame = pd.DataFrame(
        {name: columns[name] for name in random.permutation(sorted(nodes)).tolist()}
    )
    frame = (frame - frame.mean()) / frame.std(ddof=0)
    if path := folder and folder / "gaussian.csv":
        frame.to_csv(path, index=False)
    return Case(label, path, frame, bn.DAG([(p, v) for v in nodes for p in nodes[v][0]], nodes))


def measured(frame):
    return bn.Dataset(frame, auto=False, continuous=list(frame))


def learned(frame, **options):
    return bn.learn_graph(measured(frame), score=SCORE, **options)


def race(tables, peers, options):
    seed = options.seed
    learned(drawn("", random_network(30, 4, 0), 100, 0).frame)  # compile before any clock runs
    networks = {f"{n}, degree {d}": random_network(n, d, seed) for n, d in RANDOM}
    for name in PUBLISHED if options.data else ():
        networks[name] = published_network(options.data / f"networks/{name}.json.gz")
    header(
        "network",
        "BIC less FLOP's",
        "SHD",
        "FLOP's",
        "s",
        "FLOP's",
        "hc, s",
        "fastest peer's",
        "ratio",
    )
    for label, nodes in networks.items():
        case = drawn(label, nodes, 1000, seed, tables.scratch)
        seconds, found = timed(learned, case.frame)
        climbing, _ = timed(learned, case.frame, search="hc", runs=5)
        climbers = filter(
            None, (peers.run(f"{p}-gaussian", case) for p in ("pybnesian", "bnlearn"))
        )
        fastest = min((own.seconds for own in climbers), default=None)
        flop = peers.run("flop", case)
        lead = (
            flop
            and found.score - bn.score_graph(measured(case.frame), flop.graph, score=SCORE).score
        )
        quality = (
            flop and f"{lead:+.1f}",
            bn.shd(found, case.truth),
            flop and bn.shd(flop.graph, case.truth),
        )
        row(
            label,
            *quality,
            seconds,
            flop and flop.seconds,
            climbing,
            fastest,
            fastest and fastest / climbing,
        )

    print()
    header("50 variables of degree 4", "the pass over the rows, s", "the search, s")
    for n_rows in (1_000, 100_000, 1_000_000):
        passing, data = timed(_passed, drawn("", networks["50, degree 4"], n_rows, seed).frame)
        row(f"{n_rows:,} rows", passing, timed(bn.learn_graph, data, score=SCORE)[0])

    case = drawn("", random_network(1000, 4, seed), 1000, seed, tables.scratch)
    command = "learn", case.path, "--no-auto", "--continuous", "auto", "--penalty", 2, "--json"
    seconds, peak, printed = whole_command(*command)
    wrong = bn.shd(json.loads(printed)["edges"], case.truth)
    print(
        f"\n1,000 variables: {seconds:.0f} s, {peak} MB, SHD {wrong} of {len(case.truth.edges)} "
        "edges"
    )


def _passed(frame):
    data = measured(frame)
    data.family(frame.columns[0])
    return data
