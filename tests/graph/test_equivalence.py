"""Equivalence classes against enumeration, and the distance between two of them."""

from collections import defaultdict

import numpy as np
import pytest

import bnscore as bn

from support.naive import all_dags, pattern, random_dag


def test_cpdags_against_enumeration():
    classes = defaultdict(list)
    for edges in all_dags(tuple("ABCD")):
        classes[pattern(edges)].append(edges)
    for graphs in classes.values():
        for edges in graphs:
            cpdag = bn.DAG(edges).cpdag()
            assert set(cpdag.directed) == frozenset.intersection(*graphs)
            assert frozenset(cpdag.to_dag().edges) in graphs


@pytest.mark.parametrize("seed", range(20))
def test_a_class_gives_back_an_equivalent_graph(seed):
    edges = random_dag(np.random.default_rng(seed), "ABCDEFGHIJKL", 0.25)
    other = bn.DAG(edges).cpdag().to_dag()
    assert pattern(other.edges) == pattern(edges) and bn.shd(edges, other) == 0


def test_a_class_without_a_dag():
    with pytest.raises(bn.BnscoreError, match="No DAG fits"):
        bn.CPDAG([], [("A", "B"), ("B", "C"), ("C", "D"), ("D", "A")]).to_dag()


def test_shd_counts_each_pair_once():
    assert bn.shd("A -> C; B -> C; C -> D", "A -> C; C -> B; A -> D") == 4
