"""Graph files as other tools write them: each is read right, or refused by name."""

import gzip

import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import with_warnings

VARIABLES = "variable A { type discrete [2] {y, n}; } variable B { type discrete [2] {y, n}; }\n"
PRIOR = "probability (A) { table 0.3, 0.7; }\n"
NODES = 'net { }\nnode A { states = ("y" "n"); } node B { states = ("y" "n"); }\n'
YED = (
    '<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="y">'
    '<graph edgedefault="directed">'
    '<node id="n0"><data><y:NodeLabel>A</y:NodeLabel></data></node>'
    '<node id="n1"><data><y:NodeLabel>B</y:NodeLabel></data></node>{}</graph></graphml>'
)
# Each has P(A = y) = 0.3, and P(B = y) = 0.9 given y and 0.2 given n.
NETWORKS = {
    "default.bif": VARIABLES + PRIOR + "probability (B | A) { default .2, .8; (y) .9, .1; }",
    "whole table.bif": VARIABLES + PRIOR + "probability (B A) { table .9 .2 .1 .8; }",
    "quotes and notes.bif": (
        '/* a { note */ network "n" { property author = (me, http://x/y; }\n'
        'variable "A" { property "a; b"; type discrete[2] { "y" "n" }; } // done }\n'
        "variable B { type discrete[2] {y, /* or */ n}; }\n"
        + PRIOR
        + 'probability ("B" | "A") { ("n") 2e-1 .8; ("y") .9 .1; property p; }'
    ),
    "msbn.dsc": (
        'belief network "n"\nproperties { type a = string, "b"; }\n'
        'node A { name: "a"; type: discrete[2] = {"y", "n"}; position = (1, 2); }\n'
        'node B { type : discrete [2] { "y", "n" }; }\n'
        "probability(A) { 0.3, 0.7; } probability(B | A) { (0): .9, .1; default: .2, .8; }"
    ),
    "hugin.txt": (
        "% by hand, 2026\n" + NODES + "potential (A |) { data = (0.3 0.7); }\n"
        "potential (B | A) { data = ((.9 .1) % A = y (\n (.2 .8)); experience = (1 2); }"
    ),
    "xml.bif": (
        "<bif><network><variable><name>A</name><outcome>y</outcome><outcome>n</outcome></variable>"
        "<variable><name>\n "
        "B\n</name><outcome>y</outcome><outcome>n</outcome><property>note</property></variable>"
        "<definition><for>A</for><table>.3 .7</table></definition>"
        "<definition><for>B</for><given>A</given><table>.9 .1 .2 "
        ".8</table></definition></network></bif>"
    ),
}


def assert_known_tables(network):
    assert network.tables["A"]["y"].tolist() == approx([0.3])
    assert network.tables["B"]["y"].to_dict() == approx({"y": 0.9, "n": 0.2})


@pytest.mark.parametrize("name", NETWORKS)
def test_networks(write, name):
    assert_known_tables(bn.read_network(write(NETWORKS[name], name)))


@pytest.mark.parametrize(
    ("name", "content", "notice"),
    [
        ("g.graphml", YED.format('<edge source="n0" target="n1"/>'), None),
        (
            "g.graphml",
            YED.format(
                '<edge source="n1" target="n0"><y:Arrows source="standard" target="none"/></edge>'
            ),
            None,
        ),
        ("g.dot", "digraph { B -> A [dir=both, arrowhead=none] }", None),
        ("g.txt", "// drawn by me, today\ndigraph { A -> B }", None),
        ("g.txt", "# drawn by me, today\nA -> B", None),
        ("g.dot", "digraph { A -> B; pad [style=invis]; B -> pad [style=invis] }", "invisible"),
        ("g.dagitty", 'dag { graph [bb="0,0,1,1"] A [latent,pos="0,1"] A -> B }', None),
        ("g.tetrad", "Graph Nodes:\n(A);B\nGraph Edges:\n1. A --> B", None),
        ("g.net", NODES + "potential (B | A) { }", None),
    ],
)
def test_graphs(write, name, content, notice):
    graph, said = with_warnings(bn.read_graph, write(content, name))
    assert (
        graph == bn.DAG("A -> B") and len(said) == bool(notice) and all(notice in s for s in said)
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.txt", "Dear colleague\nhere is the graph.", "no graph format"),
        ("g.txt", "A B\nB C\n", "no graph format"),
        ("g.mmd", "graph TD\n  A --> B", "no graph format"),
        ("g.gml", "graph [\n node [ id 0 ]\n]", "no graph format"),
        ("g.txt", "A -> B [label=x]", "no graph format"),
        ("g.net", '*Vertices 2\n1 "A"\n2 "B"\n*Arcs\n1 2', "Pajek"),
        ("g.net", NODES + "continuous node C { }", "continuous node C"),
        ("g.net", NODES + "potential (B | A) { }", "only its graph.*no numbers"),
        ("g.bif", VARIABLES + PRIOR + "probability (B | A) { (y) .9, .1; }", "lacks a row"),
        ("g.bif", VARIABLES + PRIOR + "probability (B | A) { (x) .9, .1; }", "no state.*'x'"),
        ("g.bif", VARIABLES + PRIOR + "probability (B | Z) { }", "'Z', which is not declared"),
        ("g.bif", VARIABLES + PRIOR, "no table for 'B'"),
        ("g.bif", VARIABLES + "probability (A { }", "names no variable in parentheses"),
        ("g.bif", VARIABLES + "probability (A) { table .3 .7;", "missing.*line 2"),
        ("g.bif", "variable A " + "{" * 9999, "missing.*line 1"),
        ("g.net", NODES + "potential (B | A", "missing.*line 3"),
        ("g.bif", VARIABLES + PRIOR + "probability (B|A) { (y) .1 .9; (y) .3 .7; }", "twice"),
        ("g.bif", VARIABLES + PRIOR + "probability (B|A) { table 1 1 0 0; (y) 0 1; }", "twice"),
        ("g.bif", VARIABLES + PRIOR + "probability (B|A) { default 1 0; default 0 1; }", "twice"),
        ("g.net", NODES + "potential (A) { data = (1 0); data = (0 1); }", "twice"),
        ("g.net", 'node A { states = ("y" "n") position = (1 2); }', "semicolon"),
        ("g.net", NODES + "potential (A B) { }", "joint table of 'A'.*'B'"),
        ("g.bif", VARIABLES + "probability (A, B | ) { }", "joint table"),
        (
            "g.xmlbif",
            '<BIF><NETWORK><VARIABLE TYPE="decision"><NAME>D</NAME></VARIABLE></NETWORK></BIF>',
            "'D' is a decision",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(write, name, content, message):
    with pytest.raises(bn.BnscoreError, match=message):
        bn.read_network(write(content, name))


@pytest.mark.parametrize(
    "states",
    [("low(<5)", "[0-5]"), ("(0, 1]", "(1, inf)"), ("property crime", "a|b"), ("1) no", "2) yes")],
)
def test_the_labels_that_pgmpy_writes_in_bif(write, states):
    from pgmpy.readwrite import BIFWriter

    frame = pd.DataFrame({"x(1)": [*states, states[0]], "B": ["y", "n", "y"], "C": ["u", "v", "v"]})
    network = bn.fit_network(frame, [("x(1)", "B"), ("C", "B")])
    back = bn.read_network(write(str(BIFWriter(network.to_pgmpy())), "g.bif"))
    assert back.states == network.states
    assert back.log_probability(frame) == approx(network.log_probability(frame))


@pytest.mark.parametrize(
    ("listed", "states"),
    [
        ("states = ([0;1.5[ [1.5;3] );", ("[0;1.5[", "[1.5;3]")),
        ("states = ((-1;1e+06[ [1e+06;2e+06) );", ("(-1;1e+06[", "[1e+06;2e+06)")),
        ("states = (low(<5) [0-5] );", ("low(<5)", "[0-5]")),
        ('states = ("" ""); state_values = (0 1.5 infinity);', ("0 - 1.5", "1.5 - infinity")),
        ('states = ("" ""); state_values = (0 1.5);', ("0", "1.5")),
    ],
)
def test_the_labels_of_net(write, listed, states):
    text = f"node property {{ {listed} }} potential ( property ) {{ data = (.3 .7); }}"
    assert bn.read_network(write(text, "g.net")).states == {"property": states}


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        (
            "g.bif",
            VARIABLES + PRIOR + "probability (B | A) { property function max; (y) .9, .1; }",
            "'B' has a function",
        ),
        ("g.bif", VARIABLES + PRIOR + "probability (B | A) { table 9 2 1 8; }", "not a distrib"),
        (
            "g.net",
            NODES + "potential (A) { data = (1 1); } potential (B | A) { data = ((1 1)(1 3)); }",
            "the table of 'A' has a row that is not a distribution",
        ),
        ("g.xmlbif", NETWORKS["xml.bif"].replace(".3 .7", "3 7"), "not a distribution"),
    ],
    ids=lambda value: value[:9],
)
def test_a_graph_outlives_tables_that_cannot_be_used(write, name, content, why):
    assert bn.read_graph(write(content, name)) == bn.DAG("A -> B")
    with pytest.raises(bn.BnscoreError, match=f"only its graph.*{why}"):
        bn.read_network(write(content, name))


def test_a_table_beside_a_formula_is_read_with_a_notice(write):
    text = NETWORKS["hugin.txt"].replace("(A |) {", "(A) { model_data = (Distribution (.9, .1));")
    with pytest.warns(bn.BnscoreWarning, match="a formula and a table for 'A'"):
        assert_known_tables(bn.read_network(write(text, "g.net")))


def test_spaces_round_a_name_in_xmlbif_get_a_notice(write):
    with pytest.warns(bn.BnscoreWarning, match="spaces at the ends of ' A '"):
        graph = bn.read_graph(write(NETWORKS["xml.bif"].replace(">A<", "> A <"), "g.xmlbif"))
    assert graph == bn.DAG([(" A ", "B")])


@pytest.mark.parametrize(("app", "chance"), [("GeNIe 4.1", 0.8), ("aGrUM 3.3.1", 0.7)])
def test_only_the_writers_name_turns_an_xdsl_table(write, app, chance):
    node = '<cpt id="{}"><state id="n"/><state id="y"/>{}<probabilities>{}</probabilities></cpt>'
    nodes = [node.format(name, "", ".5 .5") for name in "AB"]
    nodes.append(node.format("C", "<parents>A B</parents>", ".9 .1 .2 .8 .3 .7 .1 .9"))
    text = (
        f'<smile><nodes>{"".join(nodes)}</nodes><extensions><genie app="{app}">'
        '<comment>created by pyAgrum, app="aGrUM"</comment></genie></extensions></smile>'
    )
    network = bn.read_network(write(text, "g.xdsl"))
    assert network.predict_proba({"A": "n", "B": "y"}, "C")["y"][0] == approx(chance)


def test_the_case_files(reference_data):
    folder = reference_data / "graph-cases"
    for name in ("default-row", "comment-after-brace", "network-name"):
        assert_known_tables(bn.read_network(folder / f"{name}.bif"))
    assert bn.read_network(folder / "quoted-states.bif").states == {"A": ("very high", "low")}
    for name in ("xml-inside.bif", "property.xmlbif"):
        assert bn.read_network(folder / name).tables["A"]["y"].tolist() == [0.3]
    assert bn.read_network(folder / "latin1.xdsl").states == {"T": ("hot", "cold")}
    for name in ("noisymax.xdsl", "yed-group.graphml"):
        assert bn.read_graph(folder / name) == bn.DAG("A -> B")
    assert bn.read_graph(folder / "graph-attribute.dagitty") == bn.DAG("a -> b")
    latent = bn.read_graph(folder / "latent.tetrad")
    assert latent == bn.DAG("X1 <- L1 -> X2") and latent.hidden == ("L1",)
    assert bn.read_graph(folder / "latent-backdoor.dagitty").adjustment_set("X", "Y") == ("Z",)
    with pytest.warns(bn.BnscoreWarning, match="invisible.*B -> C"):
        assert bn.read_graph(folder / "invisible-edge.dot") == bn.DAG("A -> B; C")
    assert bn.read_graph(folder / "arrowtail.dot", undirected="extend") == bn.DAG("A -> B -> C")
    refused = {"noisymax.xdsl": "'B' is a noisymax", "dynamic.xdsl": "time slices"}
    for name, message in refused.items():
        with pytest.raises(bn.BnscoreError, match=message):
            bn.read_network(folder / name)
    with pytest.raises(bn.BnscoreError, match="'B' -- 'C' has no direction"):
        bn.read_graph(folder / "arrowtail.dot")


def test_we_read_bif_as_pgmpy_does(reference_data):
    from pgmpy.readwrite import BIFReader

    path = reference_data / "networks/child.bif.gz"
    model = BIFReader(string=gzip.decompress(path.read_bytes()).decode()).get_model()
    ours, theirs = bn.read_network(path), bn.interop.from_pgmpy(model)
    assert all(table.equals(theirs.tables[name]) for name, table in ours.tables.items())
