"""The scores of counts, against published values and their slow twins."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import (
    SCORES,
    all_dags,
    graph_scorer,
    pattern,
    random_dag,
    random_frame,
    with_warnings,
)
from support.published import CORONARY, PUBLISHED_SCORES
from support.tables import textbook, tiny


@pytest.mark.parametrize("score", SCORES)
def test_coronary(coronary, score):
    scored = bn.score_graph(coronary, CORONARY, score=score)
    assert scored.score == approx(PUBLISHED_SCORES[score][0], abs=1e-6)
    assert scored.log_likelihood == approx(-6696.417737, abs=1e-6)
    assert (scored.n_parameters, scored.n_samples, scored.method) == (14, 1841, score)


def test_a_larger_equivalent_sample_size(coronary):
    for score in (bn.BDeu(10), bn.BDs(10)):
        scored = bn.score_graph(coronary, CORONARY, score=score)
        assert scored.score == approx(-6738.559453, abs=1e-6)
    assert bn.BDs(10)(textbook(tiny()).family("C", ["A", "B"])) == approx(-9.232291, abs=1e-6)


def test_alarm(reference_data):
    data = textbook(reference_data / "tables/alarm.csv.gz")
    graph = reference_data / "graphs/alarm-bnlearn-hc.csv"
    for score in SCORES:
        scored = bn.score_graph(data, graph, score=score)
        assert scored.score == approx(PUBLISHED_SCORES[score][1], abs=1e-6)
    assert (scored.n_parameters, scored.log_likelihood) == (661, approx(-217488.585077, abs=1e-6))
    assert "cannot be trusted" in bn.compare_scores(data, graph).verdict
    with pytest.warns(bn.BnscoreWarning, match="68.67 nats above.*laplace-map"):
        bn.compare_scores(data, graph, prior=bn.K2())


@pytest.mark.parametrize("score", SCORES)
def test_zero_counts_and_a_state_that_never_occurs(score):
    frame = tiny()
    family = bn.score_graph(frame, "A -> C; B -> C", score=score).families.loc["C"]
    assert (family.score, family.n_parameters) == (approx(PUBLISHED_SCORES[score][2], abs=1e-6), 8)
    frame["C"] = frame["C"].cat.add_categories("w")
    with pytest.warns(bn.BnscoreWarning, match="'w' in 'C'"):
        family = bn.score_graph(frame, "A -> C; B -> C", score=score).families.loc["C"]
    assert (family.score, family.n_parameters) == (approx(PUBLISHED_SCORES[score][3], abs=1e-6), 12)
    assert family.log_likelihood == approx(-5.205379, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_agree_with_the_naive_twin(seed):
    random = np.random.default_rng(seed)
    frame = random_frame(random, 6, random.integers(30, 300), most_states=4)
    edges = random_dag(random, frame.columns)
    for score in SCORES:
        expected = graph_scorer(frame, score)(edges)
        assert bn.score_graph(frame, edges, score=score).score == approx(expected, rel=1e-11)
    compared, _ = with_warnings(bn.compare_scores, frame, edges)
    assert sum(compared.terms.values()) == approx(compared.laplace, rel=1e-11)


def test_laplace_terms_match_a_numerical_hessian():
    counts = np.array([30, 12, 7])
    frame = pd.DataFrame({"A": np.repeat(list("xyz"), counts)})

    def log_likelihood(free):
        return counts @ np.log([*free, 1 - free.sum()])

    theta, steps = counts[:2] / counts.sum(), 1e-4 * np.eye(2)
    hessian = [
        [
            sum(s * t * log_likelihood(theta + s * u + t * v) for s in (1, -1) for t in (1, -1))
            / 4e-8
            for u in steps
        ]
        for v in steps
    ]
    assert bn.compare_scores(frame, [], prior=bn.K2()).terms == approx(
        {
            "log_likelihood": log_likelihood(theta),
            "log_prior": math.log(2),
            "curvature": -0.5 * math.log(np.linalg.det(hessian)),
            "constant": math.log(2 * math.pi),
            "boundary": 0,
        },
        abs=1e-5,
    )


@pytest.mark.parametrize("score", ["bic", "bdeu", "laplace", "qnml"])
def test_equivalent_graphs_score_the_same(score):
    data, classes = textbook(random_frame(np.random.default_rng(1), 4, 40)), {}
    for edges in all_dags(tuple("ABCD")):
        value = bn.score_graph(data, edges, score=score).score
        assert value == approx(classes.setdefault(pattern(edges), value), rel=1e-12)
    assert len(classes) == 185


def test_a_penalty_ranks_but_gives_no_probabilities(coronary):
    plain, double = (bn.score_graph(coronary, [], score=bn.BIC(penalty=k)) for k in (1, 2))
    assert double.log_occam_factor == approx(2 * plain.log_occam_factor)
    with pytest.raises(bn.BnscoreError, match=r"bic\(penalty=2\) does not estimate"):
        bn.edge_posterior(coronary, score=bn.BIC(penalty=2))
