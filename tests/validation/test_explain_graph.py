"""The losses of edges and the gains of moves, against scoring each graph afresh."""

import numpy as np
import pytest
from pytest import approx

import bnscore as bn

from support.all_kinds import parabola
from support.naive import (
    SCORES,
    graph_scorer,
    keeps,
    neighbours,
    random_constraints,
    random_frame,
    random_measurements,
    with_warnings,
)
from support.published import CORONARY
from support.tables import measured, textbook


def test_the_published_arc_strengths(coronary):
    edges = bn.explain_graph(coronary, CORONARY).edges
    assert edges["from"].tolist() == ["M. Work"] * 2 + ["Smoking"] * 3 + ["Family"]
    assert edges["to"].tolist() == ["P. Work", "Proteins", "M. Work", "Proteins", *["Pressure"] * 2]
    losses = [264.272873, 30.537258, 17.531166, 14.448174, -1.415461, -6.369720]
    assert edges["loss"].tolist() == approx(losses, abs=1e-6)


@pytest.mark.filterwarnings("ignore:laplace")
@pytest.mark.parametrize("seed", range(len(SCORES)))
def test_the_moves_are_all_those_allowed_and_gain_what_they_say(seed):
    random, score = np.random.default_rng(seed), SCORES[seed]
    frame = random_frame(random, 6, 200)
    limits = random_constraints(random, frame.columns) if seed % 2 else {}
    edges = (
        set(bn.learn_graph(frame, score="aic", search="hc", **limits).graph.edges)
        if limits
        else {("A", "B"), ("B", "C"), ("A", "C"), ("D", "C")}
    )
    why, data = bn.explain_graph(frame, edges, score=score, **limits), textbook(frame)
    reached = set()
    for move, a, b, gain in why.moves.to_numpy():
        moved = frozenset(edges ^ ({(a, b), (b, a)} if move == "reverse" else {(a, b)}))
        assert (move == "add") != ((a, b) in edges)
        assert gain == approx(bn.score_graph(data, moved, score=score).score - why.score, abs=1e-9)
        reached.add(moved)
    assert reached == {frozenset(g) for g in neighbours(edges, frame.columns) if keeps(g, **limits)}
    assert (np.diff(why.moves["gain"]) < 1e-6).all() and len(why.moves) == len(reached)
    total = graph_scorer(frame, score)
    for a, b, loss in why.edges.to_numpy():
        assert loss == approx(total(edges) - total(edges - {(a, b)}))


def test_the_families_make_up_the_gap(coronary):
    best = bn.learn_graph(coronary)
    why = bn.explain_graph(coronary, CORONARY, against=best)
    assert why.families["gap"].sum() == approx(-6749.044187 + 6717.265384, abs=1e-5)
    assert "31.779 below the other" in str(why)
    assert "No change of one edge" in str(bn.explain_graph(coronary, best))


def test_a_graph_that_breaks_the_constraints_is_shown_the_way_back(coronary):
    limits = {"forbidden": "Smoking -> *", "required": "Family -> Proteins"}
    with pytest.warns(bn.BnscoreWarning, match="rule out 'Smoking -> Pressure'|require 'Family"):
        moves = bn.explain_graph(coronary, "Smoking -> Pressure", **limits).moves
    listed = set(map(tuple, moves.to_numpy()[:, :3]))
    assert {("remove", "Smoking", "Pressure"), ("add", "Family", "Proteins")} <= listed


def test_explain_tells_what_the_data_rule_out_from_what_the_user_does():
    frame = random_measurements(np.random.default_rng(0), 2, 40, factors=1)
    why = bn.explain_graph(measured(frame), "f0 -> x0", score=lambda family: -len(family.parents))
    assert why.edges["loss"].tolist() == [-1]
    imposed = measured(frame.assign(set="x1"), interventions="set")
    assert not with_warnings(bn.explain_graph, imposed, "x0 -> x1")[1]  # none of a breach


def test_gains_under_a_model_are_differences_of_scores():
    data = parabola()
    linked, apart = (bn.score_graph(data, g, model="smooth") for g in ("x -> y", []))
    for why in (bn.explain_graph(data, "x -> y", model="smooth"), bn.explain_graph(data, linked)):
        assert why.edges["loss"].item() == approx(linked.score - apart.score)
