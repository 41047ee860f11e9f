"""The best tree, against enumeration and networkx."""

import itertools

import networkx
import numpy as np
import pytest
from pytest import approx

import bnscore as bn
from bnscore.search.exact import tree

from support.naive import all_dags, graph_scorer, keeps, random_constraints, random_frame


@pytest.mark.parametrize("seed", range(12))
def test_the_best_of_all_trees(seed):
    random, score = np.random.default_rng(seed), ["bic", "k2", "bds"][seed % 3]
    frame = random_frame(random, 4, 300, density=0.9)
    limits = random_constraints(random, frame.columns) if seed > 2 else {}
    if seed > 8:  # these can close a cycle only together with two edges of the tree
        limits = {"required": [("B", "A"), ("D", "C")]}
    needed, total = set(limits.get("required", ())), graph_scorer(frame, score)
    trees = (
        edges
        for edges in all_dags(tuple("ABCD"))
        if keeps(edges, **limits) and keeps(edges - needed, max_parents=1)
    )
    found = bn.learn_graph(frame, search="tree", score=score, **limits)
    assert found.optimal and found.score == approx(max(map(total, trees)))
    assert found.score == approx(total(found.graph.edges))


@pytest.mark.parametrize("seed", range(10))
def test_branchings_agree_with_networkx(seed):
    merits = np.random.default_rng(seed).normal(size=(25, 25))
    merits += merits.T * (seed % 2) * 5  # many cycles
    np.fill_diagonal(merits, 0)
    peer = networkx.maximum_branching(networkx.DiGraph(merits.T))
    assert merits[range(25), tree.best_branching(merits)].sum() == approx(peer.size("weight"))


def test_tan_is_the_spanning_tree_of_what_the_class_leaves(coronary):
    found = bn.learn_graph(coronary, search="tree", score="aic", required="Family -> *")
    total, others = graph_scorer(coronary, "aic"), sorted(set(coronary) - {"Family"})
    naive = [("Family", name) for name in others]
    gains = networkx.Graph()
    for pair in itertools.combinations(others, 2):
        gains.add_edge(*pair, weight=max(0, total([*naive, pair]) - total(naive)))
    best = networkx.maximum_spanning_tree(gains).size("weight")
    assert found.score == approx(total(naive) + best) and "best tree" in str(found)


def test_a_proof_cut_short_says_so(coronary, monkeypatch):
    monkeypatch.setattr(tree, "MAX_BRANCHES", 0)
    found = bn.learn_graph(
        coronary,
        search="tree",
        required="Smoking -> Family; Family -> P. Work",
        forbidden="Smoking -> *. Work; Smoking -> Pr*",
    )
    assert not found.optimal and found.score == approx(bn.score_graph(coronary, found).score)


def test_the_published_best_tree(reference_data):
    path = reference_data / "tables/learning-test.csv.gz"
    assert bn.learn_graph(path, search="tree", score="bdeu").score == approx(-24933.777023)
