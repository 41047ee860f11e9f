"""A search over regressions that skips an exact fit says so, and claims no proof."""

import pytest

import bnscore as bn

from support.naive import with_warnings
from support.shapes import trial
from support.tables import textbook


def test_an_exact_fit_is_named_with_a_score_that_takes_it():
    frame = trial()
    frame["fee"] = 3 * frame["dose"] + 10 * frame["cured"]
    data = textbook(frame, continuous=["dose", "fee"])
    options = {"model": "linear", "tiers": "dose; cured; fee"}
    with pytest.warns(bn.BnscoreWarning, match="fits 'fee' exactly.*--score evidence"):
        assert not bn.learn_graph(data, **options).optimal
    found, said = with_warnings(bn.learn_graph, data, score="evidence", **options)
    assert found.optimal and found.graph.parents("fee") == ("cured", "dose")
    assert len(said) == 1 and "(--score laplace-map --strength" in said[0]
