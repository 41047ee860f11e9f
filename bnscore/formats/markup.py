"""Reading and writing the XML of GraphML, XMLBIF and XDSL, within safe limits."""

from __future__ import annotations

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from bnscore.core.errors import BnscoreError
from bnscore.formats.graph_record import MAX_NESTING
from bnscore.nodes.table.probability_table import ProbabilityTable

_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")


def parse_xml(text: str) -> Element:
    if "<!ENTITY" in text:
        raise BnscoreError("It declares XML entities, which a graph file has no use for.")
    try:
        root = ElementTree.fromstring(_DECLARATION.sub("", text))
    except ElementTree.ParseError as error:
        raise BnscoreError(f"It is not XML: {error}.") from None
    level = [root]
    for _ in range(MAX_NESTING):
        level = [child for element in level for child in element]
    if level:
        raise BnscoreError(f"Its elements nest deeper than the limit, {MAX_NESTING}.")
    return root


def render_xml(root: Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def render_numbers(table: ProbabilityTable) -> str:
    return " ".join(map(repr, table.probabilities.ravel().tolist()))


def opening(root: str) -> str:
    """The pattern for a file with this root element."""
    return rf"(?=<)[\s\S]{{0,5000}}<{root}\b"
