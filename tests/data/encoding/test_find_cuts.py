"""Cutting measurements into bins."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.tables import textbook


def test_cuts_agree_with_pandas():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=101).round(2), "flag": random.integers(0, 2, 101)}
    )
    for method, peer in (("quantile", pd.qcut), ("width", pd.cut)):
        cuts = bn.find_cuts(frame.astype(str), bins=4, method=method)
        expected, ends = peer(frame["x"], 4, retbins=True)
        assert cuts == {"x": approx(ends[1:-1])}
        assert bn.discretize(frame, cuts)["x"].cat.codes.equals(expected.cat.codes)
    counts = random.integers(0, 4, 101)
    assert bn.find_cuts(frame.assign(n=counts), weights="n") == bn.find_cuts(
        frame.loc[frame.index.repeat(counts)]
    )


def test_new_rows_are_cut_the_same_way():
    cut = bn.discretize(pd.DataFrame({"x": [-99, 1, None, 99]}, index=list("abcd")), {"x": [1, 2]})[
        "x"
    ]
    assert cut.cat.categories.tolist() == ["<=1", "(1, 2]", ">2"]
    assert cut.cat.codes.to_dict() == {"a": 0, "b": 0, "c": -1, "d": 2}
    assert bn.find_cuts(pd.DataFrame({"x": [1, 2, 3, *[9] * 20]})) == {"x": [3]}
    with pytest.raises(bn.BnscoreError, match="ascending"):
        bn.discretize(pd.DataFrame({"x": [1]}), {"x": [2, 1]})


def test_a_dataset_cuts_its_own_columns():
    frame = pd.DataFrame(
        {"x": np.linspace(0, 1, 60) ** 2, "y": list("ab") * 30, "n": [1, 2, 0] * 20}
    )
    own = textbook(frame, weights="n", discretize="auto", bins=4)
    cut = textbook(bn.discretize(frame, bn.find_cuts(frame, "x", bins=4, weights="n")), weights="n")
    assert own.states == cut.states and len(own.states["x"]) == 4
    assert (own.family("x", "y").counts == cut.family("x", "y").counts).all()
