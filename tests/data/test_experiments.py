"""Rows in which variables were set by hand: their scores, and the directions they settle."""

import functools

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import (
    all_dags,
    family_score,
    pattern,
    random_frame,
    random_measurements,
    regression_score,
    with_warnings,
)
from support.tables import textbook


def test_the_published_optimum(reference_data):
    data = textbook(reference_data / "tables/sachs-interventional.csv.gz", interventions="target")
    validated = bn.read_graph(reference_data / "graphs/sachs-validated.csv")
    assert bn.score_graph(data, validated, score="bdeu").score == approx(-34507.979679, abs=1e-6)
    found = bn.learn_graph(data, score="bdeu")
    assert found.score == approx(-31696.937993, abs=1e-6)
    assert set(validated.edges) <= set(found.graph.edges)


@pytest.mark.filterwarnings("ignore:Some declared categories")
@pytest.mark.parametrize("score", ["bic", "bdeu", "qnml", "bds", "bge"])
def test_a_row_does_not_count_for_what_it_sets(score):
    random = np.random.default_rng(len(score))
    frame = (
        random_measurements(random, 3, 90, 0.8)
        if score == "bge"
        else random_frame(random, 4, 300, density=0.8)
    )
    a, b, c = frame.columns[:3]
    targets = pd.Series(random.choice(["", a, f"{b};{c}"], len(frame)))

    @functools.cache
    def family(child, parents):
        counted = ~targets.str.contains(child)
        if score == "bge":
            return regression_score(frame, child, parents, score, counted)
        return family_score(frame[counted], child, parents, score)

    graphs = all_dags(tuple(frame))
    scores = [
        sum(family(v, tuple(sorted(p for p, q in g if q == v))) for v in frame) for g in graphs
    ]
    continuous = frame.columns if score == "bge" else ()
    data = textbook(frame.assign(set=targets), interventions="set", continuous=list(continuous))
    for search in ("exact", "order"):
        found = bn.learn_graph(data, score=score, search=search)
        assert found.score == approx(max(scores)) == bn.score_graph(data, found, score=score).score
    if score != "qnml":
        assert bn.edge_posterior(data, score=score).log_sum == approx(np.logaddexp.reduce(scores))
    if score in ("bdeu", "bge"):  # an edge is open just where a graph of the same score turns it
        alike = (
            g for g, s in zip(graphs, scores, strict=True) if s == approx(found.score, abs=1e-8)
        )
        alike = [g for g in alike if pattern(g) == pattern(found.graph.edges)]
        turned = {edge for edge in found.graph.edges if any(edge not in g for g in alike)}
        assert set(found.reversible_edges) == turned


@pytest.fixture
def trial():
    """Light follows the switch; and in half of the rows, it is set by hand."""
    random = np.random.default_rng(0)
    switch, is_set = random.random((2, 800)) < 0.5
    light = np.where(is_set, random.random(800) < 0.5, switch ^ (random.random(800) < 0.1))
    return pd.DataFrame({"Switch": switch, "Light": light, "set": np.where(is_set, "light ", "")})


def test_an_experiment_settles_a_direction(trial, run, write):
    path = write(trial.to_csv(index=False))
    for more in ("", "--missing drop --columns Switch,Light"):
        printed = run(f"learn {path} --interventions set -o g.svg {more}").stdout
        assert "800 rows" in printed and "Switch  Light  settled by experiment" in printed
    data = textbook(path, interventions="set")
    network = bn.fit_network(data, bn.learn_graph(data))
    assert network.query("Light", do={"Switch": True})["True"] == approx(0.9, abs=0.04)
    models = {"right": "Switch -> Light", "wrong": "Light -> Switch"}
    assert (
        bn.compare_models({k: bn.score_graph(data, g) for k, g in models.items()}).best == "right"
    )
    table = bn.cross_validate(data, models, target="Light").table
    by_hand = np.log(0.5) + (0.9 * np.log(0.9) + 0.1 * np.log(0.1)) / 2
    assert table.loc["right", ["log_likelihood", "accuracy"]].tolist() == approx(
        [by_hand, 0.9], abs=0.04
    )
    assert bn.bootstrap_edges(data, resamples=5).matrix.loc["Switch", "Light"] == 1


def test_a_variable_that_every_row_sets_has_no_parents(trial):
    trial = trial.assign(set="Switch", x=np.random.default_rng(1).normal(size=800))
    data = textbook(trial, interventions="set", continuous="x")
    for search in ("auto", "order"):
        found = bn.learn_graph(data, search=search)
        assert (
            found.graph.edges == (("Switch", "Light"),) and found.families["score"]["Switch"] == 0
        )
    with pytest.warns(bn.BnscoreWarning, match="sets 'Switch' in every row"):
        network = bn.fit_network(data, found)
    with pytest.warns(bn.BnscoreWarning, match="'Switch', which no row of the data shows"):
        assert "Learned" in str(found) and network.query("Switch").tolist() == [0.5, 0.5]
    other = textbook(trial.assign(set="x"), interventions="set", continuous="x")
    found = with_warnings(bn.learn_graph, other)[0]
    network = with_warnings(bn.fit_network, other, found)[0]
    assert with_warnings(network.query, "x")[0].std == approx(1, abs=0.1)


def test_faults_are_named(trial):
    with pytest.raises(bn.BnscoreError, match="column 'set': it names 'none'.*--na none"):
        textbook(trial.replace("", "none"), interventions="set")
