"""EM for measurements with gaps, against the likelihood maximised directly."""

import math

import numpy as np
from pytest import approx
from scipy import optimize, stats

import bnscore as bn

from support.naive import all_dags, random_measurements
from support.tables import measured


def test_gaps_against_the_likelihood_maximised_directly():
    random = np.random.default_rng(3)
    frame = random_measurements(random, 3, 60, 1)
    frame = frame.mask(random.random(frame.shape) < 0.25)
    groups = [rows.dropna(axis=1) for _, rows in frame.groupby([frame[v].isna() for v in frame])]

    def loss(at):
        spread = np.linalg.inv(np.eye(3) - np.diag(at[:2], -1))
        means, covariance = at[2:5], (spread * np.exp(at[5:])) @ spread.T
        seen = ((rows, frame.columns.get_indexer(rows.columns)) for rows in groups if rows.shape[1])
        return -sum(
            np.sum(stats.multivariate_normal(means[k], covariance[np.ix_(k, k)]).logpdf(rows))
            for rows, k in seen
        )

    best = optimize.minimize(loss, np.zeros(8))
    data = measured(frame, missing="keep")
    scored = bn.score_graph(data, "x0 -> x1 -> x2")
    assert scored.score == approx(-best.fun - 4 * math.log(60), abs=1e-5)
    assert bn.fit_network(data, scored).tables["x2"].loc[0, "x1"] == approx(best.x[1], abs=1e-3)
    scores = [bn.score_graph(data, graph).score for graph in all_dags(tuple(frame))]
    assert bn.learn_graph(data).score == approx(max(scores), abs=1e-5)
