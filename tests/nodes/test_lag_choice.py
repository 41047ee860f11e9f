import numpy as np
import pandas as pd
import pytest

import bnscore as bn

pytestmark = pytest.mark.filterwarnings("ignore::bnscore.BnscoreNotice")


def dated(columns):
    frame = pd.DataFrame(columns)
    return frame.assign(date=pd.date_range("2020-01-01", periods=len(frame)).astype(str))


@pytest.mark.parametrize("lag", [0, 1, 3])
def test_the_evidence_finds_the_lag(lag):
    x, noise = np.random.default_rng(lag).normal(size=(2, 300))
    found = bn.learn_graph(dated({"x": x, "y": np.roll(x, lag) + noise}))
    assert found.graph.annotations.series.lags == lag
    assert list(map(set, found.graph.edges)) == [{f"x[t-{lag}]" if lag else "x", "y"}]
    assert ("as the evidence chose" if lag else "There are no lags") in " ".join(str(found).split())


def test_unrelated_walks_are_modelled_by_their_changes():
    a, b = np.random.default_rng(0).normal(size=(2, 250)).cumsum(axis=1)
    frame = dated({"a": a, "b": b})
    found = bn.learn_graph(frame)
    assert set(found.graph.edges) == {("a[t-1]", "a"), ("b[t-1]", "b")}
    assert set(found.forms.values()) >= {"normal regression of its changes"}
    assert bn.learn_graph(bn.Dataset(frame, lags=0)).graph.nodes == ("a", "b")


def test_changes_have_the_evidence_of_the_differenced_column():
    walk = np.random.default_rng(1).normal(size=200).cumsum()
    scored = bn.score_graph(dated({"x": walk}), "x[t-1] -> x")
    of_changes = bn.score_graph(pd.DataFrame({"x": np.diff(walk)}), [], model="linear")
    assert scored.score == pytest.approx(of_changes.score)
