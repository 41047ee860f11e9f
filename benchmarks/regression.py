"""Evidence regression against scikit-learn's BayesianRidge, on one Φ with no intercept."""

import numpy as np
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
