"""The sampled evidence with gaps or a hidden variable, against a sum over every completion."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import family_score, random_frame
from support.tables import kept, textbook

pytestmark = pytest.mark.filterwarnings("ignore:Some declared categories")


def completions(frame):
    """Every way to fill in the whole table."""
    gaps = list(zip(*np.nonzero(frame.isna().to_numpy()), strict=True))
    for states in itertools.product(*(frame.iloc[:, c].cat.categories for _, c in gaps)):
        filled = frame.copy()
        for place, state in zip(gaps, states, strict=True):
            filled.iloc[place] = state
        yield filled


def enumerated(frame, edges, prior):
    parents = {v: [a for a, b in edges if b == v] for v in frame}
    each = [sum(family_score(f, v, parents[v], prior) for v in frame) for f in completions(frame)]
    return np.logaddexp.reduce(each)


@pytest.mark.filterwarnings("ignore::bnscore.BnscoreWarning")
@pytest.mark.parametrize("seed", range(4))
def test_the_sampled_evidence_against_enumeration(seed):
    random, prior = np.random.default_rng(seed), ["bdeu", "k2"][seed % 2]
    frame = random_frame(random, 3, 8, most_states=2)[:6]
    edges = [("A", "B"), ("B", "C"), ("A", "C")][: 2 + seed // 2]
    frame = frame.mask(random.permutation(np.arange(18) < 6).reshape(6, 3))
    found = bn.compare_scores(kept(frame), edges, prior=prior, seed=seed)
    assert found.exact == approx(enumerated(frame, edges, prior), abs=4 * found.exact_error + 1e-9)
    assert found.exact_error < 0.02


@pytest.mark.filterwarnings("ignore::bnscore.BnscoreWarning")
def test_a_hidden_variable_against_enumeration():
    frame = pd.DataFrame(list(map(list, ["aaa"] * 3 + ["bbb"] * 3 + ["abb"])), columns=list("XYZ"))
    edges, unseen = [("H", v) for v in frame], pd.Categorical([None] * 7, ["1", "2"])
    expected = enumerated(frame.astype("category").assign(H=unseen), edges, "k2")
    counted = frame.value_counts().reset_index()
    found = bn.compare_scores(
        textbook(counted, weights="count", hidden={"H": 2}), edges, prior="k2"
    )
    assert found.exact == approx(expected, abs=4 * found.exact_error)
