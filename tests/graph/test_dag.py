"""The ways to give a DAG, and the independences that it implies."""

import pickle

import networkx as nx
import pytest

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


def test_published_independences(reference_data):
    asia, alarm = (
        bn.read_graph(reference_data / f"networks/{n}.bif.gz") for n in ("asia", "alarm")
    )
    assert asia.markov_blanket("lung") == ("either", "smoke", "tub")
    assert asia.markov_blanket("either") == ("bronc", "dysp", "lung", "tub", "xray")
    assert alarm.markov_blanket("LVEDVOLUME") == ("CVP", "HYPOVOLEMIA", "LVFAILURE", "PCWP")
    assert len(alarm.markov_blanket("VENTLUNG")) == 7
    assert asia.d_separated("tub", "smoke") and asia.d_separated("xray", "dysp", ["either"])
    assert not asia.d_separated("tub", "smoke", "xray") and not asia.d_separated(
        "asia", "dysp", "either"
    )
    assert alarm.d_separated("HISTORY", "BP", "STROKEVOLUME") and alarm.d_separated(
        "ANAPHYLAXIS", "HR", "CATECHOL"
    )
    assert not alarm.d_separated("HYPOVOLEMIA", "LVFAILURE", "BP")
    assert not alarm.d_separated("ANAPHYLAXIS", "HR", ["CATECHOL", "BP"])
