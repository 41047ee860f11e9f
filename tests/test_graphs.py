import pickle
from collections import defaultdict

import networkx as nx
import numpy as np
import pytest
from naive import all_dags, pattern, random_dag

import bnscore as bn

EDGES = (("A", "B"), ("B", "C"), ("D", "C"))


@pytest.mark.parametrize(
    "source",
    [
        EDGES[::-1],
        "A -> B -> C; D -> C",
        'A->B\n"B" --> C <- D;',
        "# notes\nA -> B -> C # and more\nD -> C",
        "[A][D][B|A] [C|B:D]",
        nx.DiGraph(EDGES),
    ],
)
def test_every_way_to_give_a_graph(source):
    graph = bn.DAG(source)
    assert (graph.nodes, graph.edges, graph.parents("C")) == (tuple("ABCD"), EDGES, ("B", "D"))
    assert pickle.loads(pickle.dumps(graph)) == graph == bn.DAG(graph.to_networkx())
    with pytest.raises(AttributeError):
        graph.edges = ()


def test_names_in_text():
    graph = bn.DAG('M. Work -> el-salvador-aid; "A->B" -> "say ""x"""; alone')
    assert graph.edges == (("A->B", 'say "x"'), ("M. Work", "el-salvador-aid"))
    assert eval(repr(graph), {"DAG": bn.DAG}) == graph and "alone" in graph.nodes


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("A -> B -> C -> A", "cycle: A -> B -> C -> A"),
        ("A -> A", "cycle: A -> A"),
        ("A -> ; B", "Cannot read"),
        ('A -> "B', "Cannot read"),
        ("A -> B, B -> C", "one name"),
        ("A <-> B", "two heads"),
        ("A -> B; B -- C", "no direction"),
        ("[A][B|A", "model string"),
        (["AB"], "pair of parent and child"),
        ({"A": ["B"]}, "pairs of parent and child"),
        (nx.Graph(EDGES), "undirected"),
    ],
)
def test_bad_graphs(source, message):
    with pytest.raises(bn.BnscoreError, match=message):
        bn.DAG(source)


def test_names_are_matched_to_the_data(coronary):
    assert bn.score_graph(coronary, "smoking -> m.work").graph.edges == (("Smoking", "M. Work"),)
    with pytest.raises(bn.BnscoreError, match="'Smokng'.*Did you mean 'Smoking'"):
        bn.score_graph(coronary, "Smokng -> Family")
    with pytest.raises(bn.BnscoreError, match="could be any of"):
        bn.score_graph(coronary.assign(SMOKING="x"), "smoking -> Family")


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
