"""A learned graph says whether another score would change it."""

import numpy as np

import bnscore as bn

from support.naive import all_dags, graph_scorer, random_frame
from support.shapes import trial


def pairs(edges):
    return set(map(frozenset, edges))


def test_the_pairs_are_those_on_which_the_two_best_graphs_differ():
    n_changed = 0
    for seed in range(8):
        frame = random_frame(np.random.default_rng(seed), 4, 80, density=0.8)
        learned = bn.learn_graph(frame)
        by_evidence = max(all_dags(tuple(frame)), key=graph_scorer(frame, "bdeu"))
        opinion = learned.second_opinion
        assert pairs(opinion.added) == pairs(by_evidence) - pairs(learned.graph.edges)
        assert pairs(opinion.removed) == pairs(learned.graph.edges) - pairs(by_evidence)
        is_changed = bool(opinion.added or opinion.removed)
        assert ("would change this graph" in opinion.advice()) == is_changed
        assert ("--score bdeu" in opinion.advice()) == is_changed
        n_changed += is_changed
    assert 0 < n_changed < 8


def test_the_advice_says_what_to_report_and_does_not_disown_its_remedy(coronary):
    text = " ".join(str(bn.learn_graph(coronary)).split())
    assert "(bdeu) links the same pairs, but turns some edges round. Report the pairs" in text
    assert "cannot be trusted" not in text
    assert bn.learn_graph(coronary, score="bdeu").second_opinion.score == "bic"


def test_with_regressions_the_advice_names_the_model_and_what_was_not_tried():
    data = bn.Dataset(trial(), continuous="dose")
    opinion = bn.learn_graph(data, model="linear", score="evidence").second_opinion
    assert "BIC keeps every pair" in opinion.advice()
    assert (
        "no new edges; for a full search, give score='bic' (--score bic) with" in opinion.advice()
    )
    assert opinion.advice().endswith("(--model linear).")
    assert bn.learn_graph(data, model="linear").second_opinion.score == "evidence"
