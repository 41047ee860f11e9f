"""The races of edge probabilities: their speed, and how near they come to the true graph."""

import itertools

import bnscore as bn
from benchmarks.timing import header, row, timed, whole_command

KNOWN = [f"{name} {rows}" for name in ("alarm", "insurance") for rows in ("1,000", "5,000")]
SURE = 0.9


def race(tables, peers, options):
    header("job", "bnscore, s", "peak MB", "R bnlearn, s", "ratio")
    for case in tables.each(["nltcs"]):
        row(
            "bnscore edges nltcs, exact",
            *whole_command("edges", case.path, "--method", "exact")[:2],
            None,
            None,
        )
    for case in tables.each(["alarm 20,000"]):
        ours = timed(bn.bootstrap_edges, case.frame, resamples=200, search="hc")[0]
        theirs = (found := peers.run("bnlearn-boot", case, patience=3600)) and found.seconds
        row("200 resamples of alarm 20,000", ours, None, theirs, theirs and theirs / ours)


def quality(tables, peers, options):
    header("table", "squared error", "sure and false", "R's squared error", "R's sure and false")
    for case in tables.each(KNOWN):
        matrix = bn.bootstrap_edges(case.frame, resamples=200).matrix
        pairs = itertools.combinations(matrix, 2)
        ours = {frozenset((a, b)): matrix.loc[a, b] + matrix.loc[b, a] for a, b in pairs}
        found = peers.run("bnlearn-boot", case, patience=3600)
        theirs = _faults(found.shares, case.truth) if found else (None, None)
        row(case.label, *_faults(ours, case.truth), *theirs)


def _faults(shares, truth):
    joined = set(map(frozenset, truth.edges))
    error = sum((shares.get(pair, 0) - (pair in joined)) ** 2 for pair in joined | shares.keys())
    return float(error), sum(bool(shares[pair] > SURE) for pair in shares.keys() - joined)
