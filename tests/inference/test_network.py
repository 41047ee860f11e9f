"""A discrete network's probabilities and samples, against its joint distribution."""

import itertools
import pickle

import numpy as np
import pandas as pd
from pytest import approx

import bnscore as bn

from support.tables import textbook


def joint(network):
    rows = pd.DataFrame(itertools.product(*network.states.values()), columns=list(network.states))
    return rows, np.exp(network.log_probability(rows))


def test_unobserved_variables_are_summed_out(discrete_fit):
    frame, network = discrete_fit
    everything, chances = joint(network)
    rows = frame[:12].mask(np.random.default_rng(0).random((12, 5)) < 0.4).drop(columns="A")
    logs, predicted = network.log_probability(rows), network.predict_proba(rows, "B")
    for index, row in rows.iterrows():
        seen = row.dropna()
        assert logs[index] == approx(
            np.log(chances[(everything[seen.index] == seen).all(axis=1)].sum()), abs=1e-12
        )
        seen = seen.drop("B", errors="ignore")
        by_state = (
            pd.Series(chances * (everything[seen.index] == seen).all(axis=1))
            .groupby(everything["B"])
            .sum()
        )
        assert predicted.loc[index].tolist() == approx((by_state / by_state.sum()).tolist())


def test_samples_follow_the_joint_distribution(discrete_fit):
    network = pickle.loads(pickle.dumps(discrete_fit[1]))
    everything, chances = joint(network)
    drawn = network.sample(100_000, seed=0)
    shares = drawn.value_counts(normalize=True).reindex(
        pd.MultiIndex.from_frame(everything), fill_value=0
    )
    assert chances.sum() == approx(1) and shares.to_numpy() == approx(chances, abs=0.005)
    assert drawn.equals(network.sample(100_000, seed=0))


def test_hundreds_of_observations_do_not_underflow():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 20, (400, 300))).assign(
        y=[0, 1] * 200
    )
    network = bn.fit_network(textbook(frame), [("y", k) for k in range(300)])
    without = bn.fit_network(textbook(frame.drop(columns=0)), [("y", k) for k in range(1, 300)])
    row = frame[:1].drop(columns=0)
    assert network.predict_proba(row, "y").to_numpy() == approx(
        without.predict_proba(row, "y").to_numpy()
    )
    assert network.log_probability(row) == approx(without.log_probability(row))
