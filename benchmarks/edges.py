"""The races of edge probabilities: speed, accuracy, and how near they come to the truth."""

import itertools
import json

import networkx
import numpy as np
import pandas as pd

import bnscore as bn
from benchmarks.timing import header, row, timed, whole_command

KNOWN = [f"{name} {rows}" for name in ("alarm", "insurance") for rows in ("1,000", "5,000")]
SUMMABLE = ["coronary", "sachs", "nltcs", "child 500", "child 5,000"]
SURE = 0.9


def race(tables, peers, options):
    header("job", "bnscore, s", "peak MB", "R bnlearn, s", "ratio")
    for case in tables.each(["nltcs", "andes 5,000"]):
        seconds, peak, printed = whole_command("edges", case.path, "--no-auto", "--json")
        found = json.loads(printed)
        how = "exact" if not found["sampled"] else "un" * (not found["converged"]) + "converged"
        row(f"bnscore edges {case.label}, {how}", seconds, peak, None, None)
    for case in tables.each(["alarm 20,000"]):
        ours = timed(bn.bootstrap_edges, case.frame, resamples=200, search="hc")[0]
        theirs = (found := peers.run("bnlearn-boot", case, patience=3600)) and found.seconds
        row("200 resamples of alarm 20,000", ours, None, theirs, theirs and theirs / ours)


def quality(tables, peers, options):
    header("table", "sampler", "its seconds", "two seeds", "bootstrap", "R", "R's seconds")
    bn.edge_posterior(bn.load_dataset("coronary"), score="bic", method="mcmc")  # compile
    for case in tables.each(KNOWN):
        runs = [timed(bn.edge_posterior, case.frame, seed=seed) for seed in (0, 1)]
        first, second = (_adjacencies(found) for _, found in runs)
        theirs = peers.run("bnlearn-boot", case, patience=3600)
        row(
            case.label,
            _faults(first, case.truth),
            max(seconds for seconds, _ in runs),
            max(abs(first[pair] - second[pair]) for pair in first),
            _faults(_adjacencies(bn.bootstrap_edges(case.frame, resamples=200)), case.truth),
            theirs and _faults(theirs.shares, case.truth),
            theirs and theirs.seconds / 2,  # for 100 resamples
        )


def _adjacencies(found):
    matrix = found.matrix
    pairs = itertools.combinations(matrix, 2)
    return {frozenset((a, b)): float(matrix.loc[a, b] + matrix.loc[b, a]) for a, b in pairs}


def _faults(shares, truth):
    joined = set(map(frozenset, truth.edges))
    error = sum((shares.get(pair, 0) - (pair in joined)) ** 2 for pair in joined | shares.keys())
    return f"{error:.1f} ({sum(shares[pair] > SURE for pair in shares.keys() - joined)})"


def accuracy(tables, peers, options):
    """The sampler's largest distance from the exact sum, with its seconds in brackets."""
    header("table", "BIC", "BDeu", "BIC, constrained", "BDeu, constrained")
    for case in tables.each(SUMMABLE):
        a, b, c, d, e, f = sorted(case.frame)[:6]
        limits = {
            "required": [(a, b)],
            "forbidden": [(c, d)],
            "tiers": [[e], [f]],
            "max_parents": 3,
        }
        cells = []
        for given, score in itertools.product([{}, limits], ["bic", "bdeu"]):
            exact = bn.edge_posterior(case.frame, score=score, method="exact", **given)
            seconds, found = timed(
                bn.edge_posterior, case.frame, score=score, method="mcmc", **given
            )
            cells.append(
                f"{(found.matrix - exact.matrix).abs().max(axis=None):.3f} ({seconds:.0f})"
            )
        row(case.label, *cells)


def calibration(tables, peers, options, n=25, edge_prior=0.08, ess=5, n_rows=200, count=60):
    random, pairs, n_converged = np.random.default_rng(options.seed), [], 0
    for _ in range(count):
        graph = graph_from_prior(n, edge_prior, random)
        data = bn.Dataset(_rows_from_prior(graph, ess, n_rows, random), auto=False)
        found = bn.edge_posterior(data, score=bn.BDeu(ess), edge_prior=edge_prior)
        n_converged += found.converged
        chances = found.matrix.stack()
        pairs += [(p, graph.has_edge(a, b)) for (a, b), p in chances.items() if a != b]
    edges = pd.DataFrame(pairs, columns=["p", "is_true"])
    bounds = [0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1]
    header("probability", "directed edges", "their mean probability", "share that are true")
    for k, own in edges.groupby(np.digitize(edges["p"], bounds[1:-1])):
        shares = (f"{share:.3f}" for share in own.mean())
        row(f"{bounds[k]} to {bounds[k + 1]}", f"{len(own):,}", *shares)
    print(f"\n{n_converged} of {count} runs converged.")


def graph_from_prior(n, edge_prior, random):
    """By rejection, which owes nothing to the sampler."""
    names = [f"v{k}" for k in range(n)]
    while True:
        graph = networkx.empty_graph(names, networkx.DiGraph)
        for pair in itertools.combinations(names, 2):
            if random.random() < edge_prior:
                graph.add_edge(*pair[:: random.choice([1, -1])])
        if networkx.is_directed_acyclic_graph(graph):
            return graph


def _rows_from_prior(graph, ess, n_rows, random):
    """Binary variables, with tables from BDeu's Dirichlet."""
    columns = {}
    for name in networkx.topological_sort(graph):
        parents = [columns[parent] for parent in graph.predecessors(name)]
        cells = sum((own << k for k, own in enumerate(parents)), np.zeros(n_rows, int))
        chances = random.beta(*[ess / 2 ** (len(parents) + 1)] * 2, 2 ** len(parents))
        columns[name] = (random.random(n_rows) < chances[cells]).astype(int)
    return pd.DataFrame({name: pd.Categorical(own, [0, 1]) for name, own in columns.items()})
