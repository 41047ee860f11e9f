"""GraphML and XMLBIF, and the XML beneath them."""

from __future__ import annotations

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from bnscore.errors import BnscoreError
from bnscore.formats.pgmpy_models import read_with_pgmpy
from bnscore.formats.record import DEEPEST_NESTING, Format, GraphRecord
from bnscore.local.table import ProbabilityTable

_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")


def parse_xml(text: str) -> Element:
    if "<!ENTITY" in text:
        raise BnscoreError("It declares XML entities, which a graph file has no use for.")
    try:
        root = ElementTree.fromstring(_DECLARATION.sub("", text))
    except ElementTree.ParseError as error:
        raise BnscoreError(f"It is not XML: {error}.") from None
    level = [root]
    for _ in range(DEEPEST_NESTING):
        level = [child for element in level for child in element]
    if level:
        raise BnscoreError(f"Its elements nest deeper than the limit, {DEEPEST_NESTING}.")
    return root


def render_xml(root: Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def render_numbers(table: ProbabilityTable) -> str:
    return " ".join(map(repr, table.probabilities.ravel().tolist()))


def _parse_graphml(text: str) -> GraphRecord:
    import networkx

    parse_xml(text)
    try:
        graph = networkx.parse_graphml(_DECLARATION.sub("", text))
    except Exception as error:  # networkx lets KeyError and others through
        raise BnscoreError(f"It is not GraphML with one kind of edge: {error}") from None
    edges = list(graph.edges())
    record = GraphRecord(list(graph), *((edges, ()) if graph.is_directed() else ((), edges)))
    labels = {node: str(d.get("name", d.get("label", ""))) for node, d in graph.nodes(data=True)}
    return record.relabelled(labels)


def _render_graphml(record: GraphRecord) -> str:
    import networkx

    graph = networkx.DiGraph()
    graph.add_nodes_from(record.nodes)
    graph.add_edges_from(record.edges)
    return "\n".join(
        ['<?xml version="1.0" encoding="UTF-8"?>', *networkx.generate_graphml(graph), ""]
    )


def _parse_xmlbif(text: str) -> GraphRecord:
    return read_with_pgmpy("XMLBIF", ElementTree.tostring(parse_xml(text), "unicode"))


def _render_xmlbif(record: GraphRecord) -> str:
    """Our own, because pgmpy's writer merges states such as <140 and >140."""
    root = Element("BIF", VERSION="0.3")
    network = SubElement(root, "NETWORK")
    SubElement(network, "NAME").text = "network"
    for name, table in record.tables.items():
        variable = SubElement(network, "VARIABLE", TYPE="nature")
        SubElement(variable, "NAME").text = name
        for state in table.states:
            SubElement(variable, "OUTCOME").text = state
    for name, table in record.tables.items():
        definition = SubElement(network, "DEFINITION")
        SubElement(definition, "FOR").text = name
        for parent in table.parents:
            SubElement(definition, "GIVEN").text = parent
        SubElement(definition, "TABLE").text = render_numbers(table)
    return render_xml(root)


GRAPHML = Format(_parse_graphml, _render_graphml, str.isprintable, "printable names")
XMLBIF = Format(
    _parse_xmlbif, _render_xmlbif, str.isprintable, "printable names", needs_tables=True
)
