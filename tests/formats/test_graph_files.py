"""Graphs and networks in every format: round trips, mangled files and other readers."""

import os
import shutil
import subprocess

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import AWKWARD_NAMES, random_frame, unguessed, with_warnings

GRAPH_FORMATS = [
    "json",
    "csv",
    "adjacency",
    "text",
    "modelstring",
    "dot",
    "graphml",
    "dagitty",
    "tetrad",
]
NETWORK_FORMATS = ["json", "bif", "xmlbif", "xdsl", "net"]

PIECES = [
    *"aB1 _.,;:|\t\n\"'\\/<>=+-@[]{}()#%&*é年", "->", "--", "e\u0301", "&lt;", "from", "to",
    "dag", "table", "variable", "probability", "default", "node", "//", "NA",
]  # fmt: skip


@pytest.fixture(scope="module")
def network():
    frame = random_frame(np.random.default_rng(11), 5, 300, most_states=4)
    return bn.fit_network(frame, "A -> D; B -> D; C -> D; A -> B")


def assert_same(a, b, slack=1e-12):
    assert (a.graph, a.states) == (b.graph, b.states)
    rows = a.sample(200, seed=0)
    assert b.log_probability(rows) == approx(a.log_probability(rows), abs=slack)


def random_names(random, count):
    names = set()
    while len(names) < count:
        names.add(
            "".join(PIECES[k] for k in random.integers(len(PIECES), size=random.integers(1, 4)))
        )
    return sorted(names)


def survives(write, read, thing, path, format, names):
    """The thing as it is read back, or None if one of its names was refused by name."""
    try:
        write(thing, path, format=format)
    except bn.BnscoreError as error:
        assert any(repr(name) in str(error) for name in names)
        return None
    return read(path, format=format)


@pytest.mark.parametrize("format", GRAPH_FORMATS)
def test_graphs_survive_with_their_lone_nodes(tmp_path, format):
    graph = bn.DAG("A -> B -> C; A -> C; alone")
    for path in (tmp_path / f"graph.{format}", tmp_path / "graph.txt"):
        _, said = with_warnings(bn.write_graph, graph, path, format=format)
        if format == "csv":
            assert "'alone'" in said[0] and bn.read_graph(path).edges == graph.edges
        else:
            assert not said and bn.read_graph(path) == graph


@pytest.mark.parametrize("format", GRAPH_FORMATS)
def test_any_name_survives_a_graph_file_or_is_refused(tmp_path, format):
    random, kept = np.random.default_rng(0), 0
    pairs = [(name, "x") for name in AWKWARD_NAMES] + [random_names(random, 2) for _ in range(400)]
    for pair in pairs:
        graph = bn.DAG([pair])
        back = survives(bn.write_graph, bn.read_graph, graph, tmp_path / "file", format, pair)
        assert back in (None, graph)
        kept += back is not None
    assert kept > 100


# Beside plain words, the names that each format must hold, and may not refuse.
NAMES_HELD = {
    "json": [*AWKWARD_NAMES, *PIECES],
    "bif": ["<1.5", "a=b+c", "x-variable", "A->B", "1", "node"],
    "xmlbif": [*AWKWARD_NAMES, *(piece for piece in PIECES if piece not in "\t\n")],
    "xdsl": ["年龄", "é", "1", "node", "table"],
    "net": ["property", "table", "variable", "probability"],
}


@pytest.mark.parametrize("format", NETWORK_FORMATS)
def test_any_name_survives_a_network_file_or_is_refused(tmp_path, format, network):
    with_warnings(bn.write_network, network, path := tmp_path / f"network.{format}")
    assert_same(network, bn.read_network(path))
    random = np.random.default_rng(0)
    names = ["<1.5", "a=b+c", "x-variable", "property", *PIECES, *random_names(random, 20)]
    kept = set()
    for name in [*AWKWARD_NAMES, *names]:
        frame = pd.DataFrame({name: [name, "y", "y"], "child": ["y", "y", name], "root": name})
        fitted, _ = with_warnings(
            bn.fit_network, unguessed(frame), [("root", name), (name, "child")]
        )
        if back := survives(bn.write_network, bn.read_network, fitted, path, format, [name]):
            assert_same(fitted, back)
            kept.add(name)
    assert kept >= {"a", "B", "_", "from", "to", "NA", *NAMES_HELD[format]}


@pytest.mark.parametrize("format", sorted({*GRAPH_FORMATS, *NETWORK_FORMATS}))
def test_mangled_files_give_only_our_errors(tmp_path, format, network):
    with_warnings(bn.write_graph, network, path := tmp_path / "file", format=format)
    whole, random, refused = path.read_text(), np.random.default_rng(0), 0
    for _ in range(200):
        content = list(whole)
        for _ in range(random.integers(1, 4)):
            place = random.integers(len(content))
            content[place : place + random.choice([0, 1, 5, 9999])] = PIECES[
                random.integers(len(PIECES))
            ]
        path.write_text("".join(content))
        try:
            with_warnings(bn.read_graph, path, format=format)
        except bn.BnscoreError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.json", "[" * 100_000),
        ("g.dot", "digraph " + "{" * 100_000),
        ("g.dagitty", "dag " + "{" * 100_000),
        ("g.graphml", "<a>" * 100_000 + "</a>" * 100_000),
    ],
    ids=lambda value: value[:9],
)
def test_deep_nesting_is_refused(write, name, content):
    with pytest.raises(bn.BnscoreError, match="nest deeper"):
        bn.read_graph(write(content, name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.csv", "To;From\r\nB;A\r\n\r\nC ; B\r\n"),
        ("g.csv", "My graph\nsource,target,weight\nA,B,1\nB,C,2\n"),
        ("g.csv", "A,B,C\n0,1,0\n0,0,TRUE\n0,0,0\n"),
        ("g.csv", ",A,B,C\nC,0,0,0\nA,0,1,0\nB,0,0,1.0\n"),
        ("g.dot", "digraph { edge [dir=back]; B -> A; subgraph { B -> C [dir=forward] } }"),
        ("g.dot", "digraph { 0 [label=A]; 1 [label=B]; 2 [label=C]; 0 -> 1 -> 2 }"),
        ("g.txt", 'dag {\nbb="0,0,1,1"\nA [exposure,pos="1,-2"]\n{C} <- "B" <- A [pos="0,0"]\n}'),
        (
            "g.txt",
            "Graph Nodes:\nA,B,C\n\nGraph Edges:\n1. A --> B dd nl\n2. B --> C\n\n"
            "Graph Attributes:\nBIC: 1",
        ),
    ],
)
def test_graph_files_as_people_write_them(write, name, content):
    assert with_warnings(bn.read_graph, write(content, name))[0] == bn.DAG("A -> B -> C")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.csv", "from,to\nA,B\nB,C\nC,B\n"),
        ("g.csv", "from,to,kind\nA,B,directed\nC,B,undirected\n"),
        ("g.csv", "A,B,C\n0,1,0\n0,0,1\n0,1,0\n"),
        ("g.dot", "digraph { A -> B; edge [dir=none]; C -> B }"),
        ("g.dagitty", "pdag { A -> B; C -- B }"),
        ("g.txt", "Graph Nodes:\nA;B;C\nGraph Edges:\n1. A --> B\n2. C --- B"),
    ],
)
def test_an_undirected_edge_gets_a_direction_only_on_request(write, name, content):
    with pytest.raises(bn.BnscoreError, match="no direction.*--undirected extend"):
        bn.read_graph(write(content, name))
    assert bn.read_graph(write(content, name), undirected="extend") == bn.DAG("A -> B -> C")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.dot", "digraph { A -> B [dir=both] }", "latent common cause"),
        ("g.dagitty", "dag { A <-> B }", "latent common cause"),
        ("g.txt", "Graph Nodes:\nA;B\nGraph Edges:\n1. A o-> B", "latent common cause"),
        ("g.csv", "A,B\nB,C\nC,D\n", "from,to"),
        ("g.csv", "A,B,C\n1,0,1\n2,0,0\n", "from,to"),
        ("g.json", '{"edges": [], "undirected": [["A", "B"]]}', "undirected"),
        ("g.csv", "1,2\n2,3\n3,4\n", "from,to"),
        ("g.json", '{"format_version": 5, "edges": []}', "Upgrade"),
        ("g.json", '{"edges": [{"source": "A", "target": "B"}]}', "list of names"),
    ],
)
def test_files_that_are_no_dag(write, name, content, message):
    with pytest.raises(bn.BnscoreError, match=message):
        bn.read_graph(write(content, name), undirected="extend")


@pytest.mark.parametrize("format", NETWORK_FORMATS[1:])
def test_a_bare_graph_has_no_tables_to_write(tmp_path, format):
    with pytest.raises(bn.BnscoreError, match="fit_network"):
        bn.write_graph("A -> B", tmp_path / f"graph.{format}")


def test_the_files_that_other_tools_wrote(reference_data):
    coronary = bn.DAG(
        "[Smoking][P. Work|Smoking][Pressure|Smoking][M. Work|Smoking:P. Work:Pressure]"
        "[Proteins|Smoking:M. Work][Family|M. Work]"
    )
    asia = bn.read_network(reference_data / "networks/asia.bif.gz")
    assert asia.graph == bn.DAG(
        "asia -> tub -> either -> xray; smoke -> lung -> either -> dysp; smoke -> bronc -> dysp"
    )
    for path in (reference_data / "graphs").iterdir():
        graph = bn.read_graph(path)
        is_coronary = path.name.startswith("bnlearn") and path.suffix not in (".net", ".dsc")
        if path.name.startswith(("alarm", "sachs")):
            assert (len(graph.nodes), len(graph.edges)) in ((36, 53), (11, 20), (11, 17))
        else:
            assert graph == (coronary if is_coronary else asia.graph)
        if graph == asia.graph and path.suffix in (
            ".bif",
            ".bifxml",
            ".xmlbif",
            ".xdsl",
            ".net",
            ".dsc",
        ):
            assert_same(asia, bn.read_network(path), 1e-5)


@pytest.mark.parametrize("format", ["bif", "xmlbif", "xdsl-pyagrum", "net"])
def test_pyagrum_reads_our_tables_and_we_read_its(tmp_path, format, network):
    pyagrum = pytest.importorskip("pyagrum")
    path = tmp_path / f"network.{format.replace('xmlbif', 'bifxml').removesuffix('-pyagrum')}"
    bn.write_network(network, path, format=format)
    assert_same(network, bn.read_network(path))
    peer = pyagrum.loadBN(str(path))
    rows = network.sample(50, seed=0)
    for expected, row in zip(network.log_probability(rows), rows.to_dict("records"), strict=True):
        chances = [peer.cpt(v)[{u: row[u] for u in (v, *network.graph.parents(v))}] for v in row]
        assert np.log(chances).sum() == approx(expected, abs=1e-4)
    pyagrum.saveBN(peer, str(path))
    assert_same(network, bn.read_network(path), 1e-3)


def test_xdsl_has_the_order_of_genie_and_pgmpy(write, network):
    from pgmpy.readwrite import XDSLReader

    # The order of GeNIe 5's own Asia, in which bronchitis alone gives 0.8, and cancer alone 0.7.
    node = '<cpt id="{}"><state id="no"/><state id="yes"/>{}<probabilities>{}</probabilities></cpt>'
    nodes = [node.format(name, "", "0.5 0.5") for name in ("either", "bronc")]
    nodes.append(node.format("dysp", "<parents>either bronc</parents>", ".9 .1 .2 .8 .3 .7 .1 .9"))
    path = write(f"<smile><nodes>{''.join(nodes)}</nodes></smile>", "asia.xdsl")
    seen = {"either": "no", "bronc": "yes"}
    assert bn.read_network(path).predict_proba(seen, "dysp")["yes"][0] == approx(0.8)
    with pytest.warns(bn.BnscoreWarning, match="--format xdsl-pyagrum"):
        bn.write_network(network, path)
    assert_same(network, bn.interop.from_pgmpy(XDSLReader(str(path)).get_model()))


def test_one_dot_file_leaves_nothing_for_the_next(write):
    for content in ("digraph { a -> b } digraph { c -> d }", 'digraph { a -> "b', "digraph { /* a"):
        with pytest.raises(bn.BnscoreError):
            bn.read_graph(write(content, "odd.dot"))
        assert bn.read_graph(write("digraph { x -> y }", "next.dot")) == bn.DAG("x -> y")


def test_bnlearn_reads_our_files(tmp_path, network):
    rscript = os.environ.get("RSCRIPT") or pytest.skip("RSCRIPT does not name an R with bnlearn")
    for name in ("network.bif", "network.net", "graph.modelstring"):
        bn.write_graph(network, tmp_path / name)
    rows = network.sample(500, seed=0)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    script = """library(bnlearn); fit <- read.bif("network.bif")
        stopifnot(all.equal(fit, read.net("network.net")))
        stopifnot(all.equal(bn.net(fit), model2network(readLines("graph.modelstring"))))
        cat(sprintf("%.9f", logLik(fit, read.csv("rows.csv", colClasses = "factor"))))"""
    printed = subprocess.check_output([rscript, "-"], input=script, text=True, cwd=tmp_path)
    assert float(printed) == approx(network.log_probability(rows).sum())


def test_graph_tools_read_our_files(tmp_path):
    graph = bn.DAG([(name, "x") for name in AWKWARD_NAMES])
    for name in ("graph.graphml", "graph.dot"):
        bn.write_graph(graph, tmp_path / name)
    assert bn.DAG(nx.read_graphml(tmp_path / "graph.graphml")) == graph
    dot = shutil.which("dot") or pytest.skip("Graphviz is not installed")
    drawn = subprocess.check_output([dot, "-Tsvg", tmp_path / "graph.dot"], text=True)
    assert ">back\\slash</text>" in drawn and ">&lt;b&gt;y&lt;/b&gt;</text>" in drawn


def test_an_edge_list_with_strengths_keeps_those_above_a_half(write):
    rows = "a,b,0.9,0.8\nb,a,0.9,0.2\nb,c,0,0\nc,b,0,0\n"
    with pytest.warns(bn.BnscoreNotice, match="above a half"):
        graph = bn.read_graph(write(f"from,to,strength,direction\n{rows}"))
    assert graph.edges == (("a", "b"),) and set(graph.nodes) == set("abc")
