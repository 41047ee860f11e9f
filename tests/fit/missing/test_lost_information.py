"""The Laplace approximation with gaps, against a numerical Hessian."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import random_dag, random_frame
from support.tables import kept, punched

pytestmark = pytest.mark.filterwarnings("ignore:Some declared categories")


@pytest.mark.parametrize("seed", [1, 2])
def test_laplace_against_a_numerical_hessian(seed):
    random = np.random.default_rng(seed)
    whole = random_frame(random, 4, 150, most_states=2 + seed % 2, density=0.8)
    frame, graph = punched(whole, 0.3, seed), bn.DAG(random_dag(random, whole.columns, 0.7), whole)
    tables = bn.fit_network(kept(frame), graph, prior="k2").tables
    states = pd.DataFrame(
        itertools.product(*(range(len(whole[v].cat.categories)) for v in whole)),
        columns=whole.columns,
    )
    codes = frame.apply(lambda column: column.cat.codes).to_numpy()
    fits = ((codes[:, None] == states.to_numpy()) | (codes[:, None] < 0)).all(axis=2)

    def height(odds):
        """The log of the likelihood times the prior, in log-odds coordinates."""
        joint, prior, odds = 0, 0, iter(odds)
        for v, table in tables.items():
            logs = np.array([[0, *itertools.islice(odds, table.shape[1] - 1)] for _ in table.index])
            logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
            family = [*graph.parents(v), v]
            joint += logs.reshape(states[family].max() + 1)[tuple(states[family].to_numpy().T)]
            prior += logs.sum() + len(logs) * math.lgamma(table.shape[1])
        return np.log(fits @ np.exp(joint)).sum() + prior

    peak = np.concatenate(
        [np.log(t.to_numpy()[:, 1:] / t.to_numpy()[:, :1]).ravel() for t in tables.values()]
    )
    steps = 1e-3 * np.eye(len(peak))
    assert [height(peak + s) - height(peak - s) for s in steps] == approx([0] * len(peak), abs=1e-7)
    hessian = np.zeros((len(peak),) * 2)
    for i, j in itertools.combinations_with_replacement(range(len(peak)), 2):
        signs = itertools.product((1, -1), repeat=2)
        terms = (a * b * height(peak + a * steps[i] + b * steps[j]) for a, b in signs)
        hessian[i, j] = hessian[j, i] = sum(terms) / 4e-6
    textbook = height(peak) - np.linalg.slogdet(-hessian / (2 * math.pi))[1] / 2

    # Ours differs by taking Γ itself where the textbook has Stirling's formula.
    scored = bn.score_graph(kept(frame), graph, score=bn.Laplace("k2"))
    cells = scored.fit.peak(bn.K2().cell_prior).statistics + 1

    def stirlings_error(m):
        return sum(
            (x - 0.5) * math.log(x) - x + math.log(2 * math.pi) / 2 - math.lgamma(x) for x in m
        )

    shift = stirlings_error(cells) - stirlings_error(scored.fit.steps.row_sums(cells))
    assert scored.score + shift == approx(textbook, abs=1e-3)
