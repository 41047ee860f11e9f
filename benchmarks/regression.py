"""Evidence regression against scikit-learn's BayesianRidge, and the selection of inputs."""

import itertools

import numpy as np
from scipy.special import comb, softmax
from sklearn.linear_model import BayesianRidge

import bnscore as bn
from benchmarks.timing import header, row, timed

SHAPES = [(1_000, 20), (100_000, 100), (200, 2_000)]


def race(tables, peers, options):
    header("N × M", "BayesianRidge, s", "bnscore, s", "ratio", "our log evidence less theirs")
    random = np.random.default_rng(options.seed)
    same_model = {"basis": np.asarray, "intercept": "none"}
    for n, m in SHAPES:
        phi = random.normal(size=(n, m))
        t = phi @ random.normal(size=m) / np.sqrt(m) + random.normal(size=n)
        runs = 5 if n > 10_000 else 25
        theirs, peer = timed(BayesianRidge(fit_intercept=False).fit, phi, t, runs=runs)
        ours, fit = timed(bn.fit_regression, phi, t, runs=runs, **same_model)
        at_theirs = bn.fit_regression(phi, t, alpha=peer.lambda_, beta=peer.alpha_, **same_model)
        row(
            f"{n:,} × {m:,}", theirs, ours, theirs / ours, fit.log_evidence - at_theirs.log_evidence
        )


def selection(tables, peers, options, n=1_000, m=15):
    """All subsets at once, against a fit of each."""
    random = np.random.default_rng(options.seed)
    x = random.normal(size=(n, m))
    t = x[:, :3] @ [1, 0.3, 0.1] + random.normal(size=n)
    members = np.array(list(itertools.product([False, True], repeat=m)))

    def loop():
        logs = [bn.fit_regression(x[:, own], t, solver="integrate").log_evidence for own in members]
        return softmax(logs - np.log(comb(m, members.sum(axis=1)))) @ members

    (ours, found), (theirs, inclusion) = timed(bn.select_inputs, x, t, runs=3), timed(loop)
    header("N × M", "the loop, s", "select_inputs, s", "ratio", "largest difference")
    row(f"{n:,} × {m}", theirs, ours, theirs / ours, np.abs(found.inclusion - inclusion).max())
