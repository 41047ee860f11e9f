"""Discrete rows with gaps: published scores, and what works or is refused with them."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.fit.missing import em

from support.naive import with_warnings
from support.published import CORONARY
from support.tables import kept, punched, read_unguessed, textbook

pytestmark = pytest.mark.filterwarnings("ignore:Some declared categories")


def check_published(data, graph, values, evidence=None):
    found = bn.compare_scores(data, graph, effort=0.2)
    scored = [bn.score_graph(data, graph, score=name) for name in ("bic", "bdeu", "laplace")]
    assert [scored[0].log_likelihood, *(one.score for one in scored)] == approx(values, abs=2e-6)
    assert [found.bic, found.cheeseman_stutz, found.laplace] == approx(values[1:], abs=2e-6)
    assert sum(found.terms.values()) == approx(found.laplace) and "cheeseman" in scored[1].method
    if evidence:
        assert found.exact == approx(evidence[0], abs=2 * evidence[1] + 3 * found.exact_error)


def test_coronary_with_a_tenth_missing(coronary):
    values = [-6055.335910, -6107.962359, -6113.715589, -6112.510224]
    data = kept(punched(coronary, 0.1))
    check_published(data, CORONARY, values, (-6112.51, 0.02))
    assert sum(data.gaps.values()) == 1107


def test_wholly_empty_rows_count_among_rows_with_gaps(coronary, write):
    path = write(punched(coronary, 0.3).to_csv(index=False) + ",,,,,\n\n")
    with pytest.warns(bn.BnscoreWarning, match="counted 3 rows with every cell empty"):
        data = kept(path)
    values = [-4754.153534, -4806.779984, -4812.477656, -4808.427147]
    check_published(data, CORONARY, values, (-4808.44, 0.04))
    assert kept(write("a,b\nx,y\n,\ny,x\n")).n_samples == 2


def test_published_files(reference_data):
    values = [-20.454617, -25.424431, -26.422313, -26.338786]
    check_published(
        kept(reference_data / "cases/empty-cells.csv"),
        "smoker -> cough",
        values,
        (-26.335302, 1e-6),
    )
    votes = read_unguessed(reference_data / "as-found/house-votes-84.data", na="?", missing="keep")
    label = next(name for name in votes if "class" in name.lower())
    values = [-3485.432241, -3585.675450, -3592.606873, -3591.675092]
    check_published(kept(votes), [(label, "*")], values)


def test_with_no_gap_keeping_changes_nothing(coronary):
    for call in (bn.learn_graph, bn.edge_posterior, lambda data: bn.compare_scores(data, CORONARY)):
        assert str(call(kept(coronary))) == str(call(coronary))
    found = bn.compare_scores(kept(coronary), CORONARY)
    assert (found.exact_error, found.cheeseman_stutz) == (0, found.exact)


def test_weights_and_orders_change_nothing(coronary):
    frame = punched(coronary, 0.2)
    counted = frame.astype(object).value_counts(dropna=False).reset_index().iloc[::-1, ::-1]
    both = kept(frame), kept(counted, weights="count")
    for call in (
        lambda data: bn.learn_graph(data).graph,
        lambda data: bn.compare_scores(data, CORONARY, effort=0.05).exact,
    ):
        assert call(both[0]) == call(both[1])
    halves = kept(
        pd.concat([frame] * 4).assign(w=np.repeat([0.75, 1.25] * 2, len(frame))), weights="w"
    )
    found, said = with_warnings(bn.compare_scores, halves, CORONARY)
    assert found.bic == approx(bn.score_graph(kept(pd.concat([frame] * 4)), CORONARY).score)
    assert math.isnan(found.exact) and "whole weights" in said[0] and "no yardstick" in str(found)


def test_gaps_that_depend_on_what_is_seen_bias_nothing():
    random = np.random.default_rng(0)
    a = random.random(6000) < 0.5
    b = a ^ (random.random(6000) < 0.2)
    frame = pd.DataFrame({"A": a, "B": b}).astype(str)
    frame["A"] = frame["A"].mask(b & (random.random(6000) < 0.8))
    assert bn.fit_network(kept(frame), "A -> B").query("A").tolist() == approx([0.5, 0.5], abs=0.02)


def test_the_questions_take_gaps(coronary):
    data = kept(punched(coronary, 0.15))
    why = bn.explain_graph(data, CORONARY, score="laplace")
    for move, a, b, gain in why.moves.to_numpy()[::4]:
        edges = set(why.graph.edges) ^ ({(a, b), (b, a)} if move == "reverse" else {(a, b)})
        assert gain == approx(
            bn.score_graph(data, edges, score="laplace").score - why.score, abs=1e-6
        )
    table = bn.cross_validate(
        data, {"none": [], "learned": {"search": "hc"}}, folds=3, target="Family"
    ).table
    assert table.index[0] == "learned" and table["accuracy"]["none"] == approx(
        (punched(coronary, 0.15)["Family"].dropna() == "neg").mean()
    )
    edges = bn.bootstrap_edges(data, resamples=3).matrix
    assert (edges + edges.T).loc["M. Work", "P. Work"] == 1
    auto = bn.score_graph(data, CORONARY, score=bn.BDeu("auto"))
    assert all(
        bn.score_graph(data, CORONARY, score=bn.BDeu(auto.ess * k)).score < auto.score
        for k in (0.9, 1.1)
    )


def test_what_gaps_rule_out_is_refused_by_name(coronary):
    data = kept(punched(coronary, 0.1))
    for call, message in [
        (lambda: bn.learn_graph(data, score=lambda family: 0), "takes no missing values"),
        (lambda: bn.score_graph(data, [], score="bds"), "BDs"),
        (lambda: data.family("Smoking"), "has missing values"),
        (lambda: kept(coronary.assign(Age=None)), "every cell is missing in 'Age'"),
        (lambda: textbook(coronary, hidden={"smoking": 2}), "no column has"),
        (lambda: textbook(punched(coronary, 0.1)), r"\. Use what .*missing='keep'"),
    ]:
        with pytest.raises(bn.BnscoreError, match=message):
            call()


def test_no_confident_number_where_there_is_none(coronary, monkeypatch):
    data, graph = textbook(coronary, hidden={"H": 2}), "H -> Smoking; H -> P. Work"
    with pytest.raises(bn.BnscoreError, match="do not identify"):
        bn.score_graph(data, graph, score="laplace")
    found, said = with_warnings(bn.compare_scores, data, graph, effort=0.1)
    assert math.isnan(found.laplace) and "singular" in said[0] and "singular" in found.verdict
    four = textbook(coronary, hidden={"H": 4})
    ranked, said = with_warnings(bn.compare_scores, four, {"H": "H -> *", "none": []}, effort=0.03)
    assert (
        any("sampler is unsure" in text for text in said)
        and ranked.table["exact_rank"].isna().all()
    )
    assert "could not be sampled well enough" in str(ranked)
    monkeypatch.setattr(em, "MAX_STEPS", 3)
    with pytest.warns(bn.BnscoreWarning, match="EM has not converged"):
        bn.fit_network(four, "H -> *")


def test_starts_that_disagree_are_mentioned(monkeypatch):
    report = em.StartsReport.of([-10.0, -12.5, -10.1, -14.0])
    assert report == (4, 2, 2.5) and not report.are_agreed
    # Twelve clear clusters can be merged into four classes in many ways.
    centres = np.random.default_rng(0).integers(2, size=(12, 10))
    clusters = pd.DataFrame(centres.repeat(10, axis=0)).add_prefix("v")
    monkeypatch.setattr(em, "MAX_ROUNDS_OF_STARTS", 1)
    with pytest.warns(bn.BnscoreWarning, match="random starts disagree: only [12] of 12"):
        bn.fit_network(textbook(clusters, hidden={"H": 4}), "H -> *")
