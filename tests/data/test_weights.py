"""A weighted row counts as that many rows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import SCORES
from support.tables import textbook

TITANIC = "Class -> Survived; Sex -> Survived; Age -> Survived"


def test_titanic():
    data = textbook(bn.load_dataset("titanic"), weights="Freq")
    assert data.n_samples == 2201
    assert bn.score_graph(data, TITANIC).score == approx(-5518.182629, abs=1e-6)
    assert bn.score_graph(data, TITANIC, score="bdeu").score == approx(-5507.960538, abs=1e-6)


def test_weights_give_exactly_the_result_of_the_expanded_rows():
    table = bn.load_dataset("titanic").astype(str)
    table.loc[len(table)] = ["Stowaway", "Male", "Adult", "No", "0"]
    rows = table.loc[table.index.repeat(table["Freq"].astype(int))].drop(columns="Freq")
    rows = textbook(rows)
    weighted = textbook(table, weights="Freq")
    for score in SCORES:
        assert (
            bn.score_graph(weighted, TITANIC, score=score).score
            == bn.score_graph(rows, TITANIC, score=score).score
        )
    for search in ("hc", "tabu", "order", "exact"):
        a, b = (bn.learn_graph(data, search=search, effort=0.1) for data in (weighted, rows))
        assert (a.graph, a.score) == (b.graph, b.score)
    for edges in (bn.edge_posterior, lambda data: bn.bootstrap_edges(data, resamples=10)):
        assert edges(weighted).matrix.equals(edges(rows).matrix)
    assert (
        bn.fit_network(weighted, TITANIC)
        .tables["Survived"]
        .equals(bn.fit_network(rows, TITANIC).tables["Survived"])
    )
    assert (
        bn.compare_models({1: bn.score_graph(weighted, TITANIC), 2: bn.score_graph(rows, [])}).best
        == 1
    )


def test_counts_past_32_bits():
    table = bn.load_dataset("titanic")
    data = textbook(table.assign(Freq=table["Freq"].astype(int) * 10**8), weights="Freq")
    found = bn.learn_graph(data)
    assert len(found.graph.edges) == 6 and found.score == approx(
        bn.score_graph(data, found.graph).score
    )


def test_fractional_weights(coronary):
    weights = np.random.default_rng(0).gamma(2, 0.5, len(coronary))
    frame = coronary.assign(w=weights)
    data = textbook(frame, weights="w")
    cells = frame.groupby(["Smoking", "Pressure"])["w"].sum().to_numpy().reshape(2, 2)
    expected = (cells * np.log(cells / cells.sum(1, keepdims=True))).sum() - np.log(weights.sum())
    assert bn.BIC()(data.family("Pressure", ["Smoking"])) == approx(expected, rel=1e-12)
    shuffled = textbook(frame.sample(frac=1, random_state=0), weights="w")
    for search in ("hc", "order", "exact"):
        a, b = (bn.learn_graph(d, search=search, effort=0.1) for d in (data, shuffled))
        assert (a.graph, a.score) == (b.graph, b.score)
        assert a.score == approx(bn.score_graph(data, a.graph).score, rel=1e-12)
    assert bn.compare_models({1: a, 2: bn.score_graph(shuffled, [])}).best == 1
    assert bn.bootstrap_edges(data, resamples=3).n_samples == approx(weights.sum())
    assert bn.compare_scores(data, a.graph).plot("growth").axes
    with pytest.warns(bn.BnscoreWarning, match="1,841 rows count as 1,8..,... observations"):
        textbook(frame.assign(w=1000 * weights), weights="w")
    table = pd.DataFrame({"x": [1, 2, 3, 4], "w": [2.5, 0.5, 0.5, 0.5]})
    assert bn.find_cuts(table, bins=2, weights="w") == {"x": [1]}


def survey(seed, n_rows=300):
    random = np.random.default_rng(seed)
    coins = {name: random.choice(["heads", "tails"], n_rows) for name in "abcd"}
    return pd.DataFrame(coins | {"wt": np.ceil(500 * random.lognormal(0, 0.9, n_rows))})


def test_survey_weights_count_as_frequencies_that_add_up_to_their_effective_size():
    frame = survey(0)
    effective = frame["wt"] * frame["wt"].sum() / (frame["wt"] ** 2).sum()
    expected = bn.score_graph(
        textbook(frame.assign(wt=effective), weights="wt", weight_type="frequency"), "a -> b"
    )
    for weights, weight_type in [(frame["wt"], "survey"), (frame["wt"] / frame["wt"].sum(), None)]:
        data = bn.Dataset(frame.assign(wt=weights), weights="wt", weight_type=weight_type)
        found = bn.score_graph(data, "a -> b", score="bic")
        assert (found.n_samples, found.score) == approx((effective.sum(), expected.score))
    assert f"300 rows count as {effective.sum():.0f}" in " ".join(str(found).split())


def test_unrelated_answers_in_a_survey_get_no_edges():
    datasets = (bn.Dataset(survey(seed), weights="wt", weight_type="survey") for seed in range(5))
    assert sum(len(bn.learn_graph(data).graph.edges) for data in datasets) <= 1


def test_large_whole_weights_of_individuals_are_asked_about(run_plain, write):
    with pytest.raises(bn.BnscoreError, match=r"(?s)like individuals.*weight_type='survey'"):
        bn.Dataset(survey(0), weights="wt")
    cells = bn.load_dataset("titanic").rename(columns={"Freq": "wt"})
    assert bn.Dataset(cells, weights="wt").n_samples == 2201
    path = write(survey(0).to_csv(index=False))
    assert "Learned 0 edges" in run_plain(f"learn {path} --weights wt --weight-type survey").stdout
    with pytest.raises(bn.BnscoreError, match="needs a column"):
        bn.Dataset(survey(0), weight_type="survey")
