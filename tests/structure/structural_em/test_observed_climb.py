"""With a column that few rows show, the observed rows have the last word on the graph."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn

from support.naive import neighbours, random_frame, random_measurements, with_warnings
from support.tables import kept, textbook


def measured_with_gaps(frame):
    return textbook(frame, missing="keep", continuous=list(frame))


@pytest.mark.parametrize("n_seen", [100, 200, 500])
def test_noise_gets_no_edge(n_seen):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.choice(["u", "v"], (1000, 4)), columns=list("ABCE"))
    frame["E"] = frame["E"][:n_seen]
    assert bn.learn_graph(kept(frame)).graph.edges == ()


def test_a_strong_line_is_found_in_a_fiftieth_of_the_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=5000)
    y = (2 * x + 0.5 * random.normal(size=5000))[:100]
    learned = bn.learn_graph(
        measured_with_gaps(pd.DataFrame({"x": pd.Series(x), "y": pd.Series(y)}))
    )
    # The likelihood splits into that of x in all rows, and of y given x in the complete ones.
    residuals = y - np.polyval(np.polyfit(x[:100], y, 1), x[:100])
    highest = sum(stats.norm(*stats.norm.fit(v)).logpdf(v).sum() for v in (x, residuals))
    assert len(learned.graph.edges) == 1
    assert learned.score == approx(highest - 5 / 2 * np.log(5000), abs=1e-4)


@pytest.mark.parametrize("share", [0.02, 0.1, 0.5])
@pytest.mark.parametrize("is_discrete", [True, False], ids=["discrete", "continuous"])
def test_no_change_of_one_edge_helps(is_discrete, share):
    random = np.random.default_rng(round(100 * share))
    frame = (random_frame if is_discrete else random_measurements)(random, 4, 1000)
    frame[frame.columns[1]] = frame.iloc[: round(1000 * share), 1]
    data = with_warnings(kept if is_discrete else measured_with_gaps, frame)[0]
    learned = with_warnings(bn.learn_graph, data)[0]
    for edges in [(), *neighbours(learned.graph.edges, data.variables)]:
        assert with_warnings(bn.score_graph, data, edges)[0].score < learned.score + 0.5


def test_two_sources_are_not_joined(reference_data):
    path = reference_data / "cases/gaps-two-sources.csv"
    data = with_warnings(textbook, path, missing="keep", continuous="auto")[0]
    with pytest.warns(bn.BnscoreWarning, match="never seen together: 'A – C'"):
        learned = bn.learn_graph(data)
    assert bn.shd(learned, "A -> B -> C") == 0
    assert learned.score == approx(-1828.723, abs=1e-3)
    for options in ({"required": "A -> C"}, {"start": "A -> C"}):  # the user's edge is no error
        assert with_warnings(bn.learn_graph, data, **options)[0].score <= learned.score + 1e-3


def test_a_skewed_pair_is_joined(reference_data):
    path = reference_data / "cases/gaps-skewed-pair.csv"
    learned = bn.learn_graph(with_warnings(textbook, path, missing="keep", continuous="auto")[0])
    assert set(*learned.graph.edges) == {"distance", "size"}
    assert learned.score == approx(-1520.18, abs=0.01)


def test_more_columns_than_rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(5, 6))).mask(np.eye(5, 6, dtype=bool))
    data = measured_with_gaps(frame.add_prefix("x"))
    learned, said = with_warnings(bn.learn_graph, data, search="hc")
    assert bn.score_graph(data, []).score <= learned.score < np.inf
    assert any("have no score, and were skipped" in message for message in said)


def test_a_tree_stays_a_tree():
    frame = random_frame(np.random.default_rng(3), 5, 2000, density=1)
    graph = bn.learn_graph(kept(frame.mask(np.eye(2000, 5, dtype=bool))), search="tree").graph
    assert max(len(graph.parents(name)) for name in graph.nodes) == 1
