"""Graphs as lines of text: our arrows, bnlearn's model strings, and Tetrad's lists."""

from __future__ import annotations

import re

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing, shorten
from bnscore.formats.graph_record import Format, GraphRecord, two_headed
from bnscore.graph.annotations import Annotations
from bnscore.graph.dag import DAG
from bnscore.graph.text import is_graph_text, parse_arrows, parse_model_string, quote

_QUOTED_OR_COMMENT = re.compile(r'"[^"]*+"|(?:^|\s)#(?: .*)?$', re.MULTILINE)
# Signs of DOT, dagitty, Mermaid or XML.
_OTHER_LANGUAGE = re.compile(
    r"[{}]|\[\w+ ?=|\A\s*(graph|flowchart) (TD|TB|BT|LR|RL)\b|\A\s*<[?!\w]"
)
_TETRAD_EDGE = re.compile(r"(?:\d+\.\s+)?(\S+)\s+([<o-]-[>o-])\s+(\S+)(?:\s.*)?")


def _parse_arrows(text: str) -> GraphRecord:
    record = GraphRecord(*parse_arrows(text))
    if not record.edges and '"' not in text and any(" " in node for node in record.nodes):
        warn(f"No edge is written as 'A -> B', so these are lone nodes: {listing(record.nodes)}.")
    return record


def is_arrow_text(text: str) -> bool:
    """Whether it has arrows or one name a line, and nothing of another language outside quotes."""
    bare = _QUOTED_OR_COMMENT.sub("", text)
    if _OTHER_LANGUAGE.search(bare):
        return False
    if is_graph_text(bare):
        return True
    return all(re.fullmatch(r"\s*[\w.-]*\s*", statement) for statement in re.split("[;\n]", bare))


def _render_arrows(record: GraphRecord) -> str:
    lines = [f"{quote(a)} -> {quote(b)}" for a, b in record.edges]
    return "\n".join([*lines, *(quote(node, always=True) for node in record.lone_nodes())]) + "\n"


def _render_model_string(record: GraphRecord) -> str:
    graph = DAG(record.edges, record.nodes)
    given = {node: ":".join(graph.parents(node)) for node in graph.topological_order()}
    return "".join(f"[{node}|{p}]" if p else f"[{node}]" for node, p in given.items()) + "\n"


def _tetrad_sections(text: str) -> dict[str, list[str]]:
    """The lines under each heading, by the heading in lower case."""
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        if line.endswith(":") and " " in line and not _TETRAD_EDGE.fullmatch(line):
            lines = sections.setdefault(line.lower(), [])
        else:
            lines.append(line)
    return sections


def _parse_tetrad(text: str) -> GraphRecord:
    sections = _tetrad_sections(text)
    if not {"graph nodes:", "graph edges:"} <= set(sections):
        raise BnscoreError("A Tetrad graph needs the lines 'Graph Nodes:' and 'Graph Edges:'.")
    nodes = re.findall(r"[^;,\s]+", " ".join(sections["graph nodes:"]))
    hidden = [_unbracketed(node) for node in nodes if _is_bracketed(node)]
    nodes = list(map(_unbracketed, nodes))
    edges = []
    undirected = []
    for line in sections["graph edges:"]:
        match = _TETRAD_EDGE.fullmatch(line)
        if not match:
            raise BnscoreError(f"Cannot read the edge {shorten(line)}; write it as '1. A --> B'.")
        a, mark, b = map(_unbracketed, match.groups())
        if mark == "---":
            undirected.append((a, b))
        elif mark == "-->":
            edges.append((a, b))
        elif mark == "<--":
            edges.append((b, a))
        else:
            raise two_headed(a, mark, b)
    return GraphRecord(nodes, edges, undirected, annotations=Annotations(hidden=tuple(hidden)))


def _is_bracketed(node: str) -> bool:
    """Tetrad writes a hidden variable in parentheses."""
    return node.startswith("(") and node.endswith(")")


def _unbracketed(node: str) -> str:
    return node[1:-1] if _is_bracketed(node) else node


def _render_tetrad(record: GraphRecord) -> str:
    edges = "".join(f"{number}. {a} --> {b}\n" for number, (a, b) in enumerate(record.edges, 1))
    hidden = record.annotations.hidden
    nodes = ";".join(f"({node})" if node in hidden else node for node in record.nodes)
    return f"Graph Nodes:\n{nodes}\n\nGraph Edges:\n{edges}"


ARROWS = Format(
    parse=_parse_arrows,
    render=_render_arrows,
    holds_name=str.isprintable,
    name_rule="printable names",
)
MODEL_STRING = Format(
    parse=lambda text: GraphRecord(*parse_model_string(text.strip())),
    render=_render_model_string,
    opening=r"\[",
    holds_name=lambda name: (
        name.isprintable() and name == name.strip() and set(name).isdisjoint("[]|:")
    ),
    name_rule="printable names without [ ] | : or a space at either end",
)
TETRAD = Format(
    parse=_parse_tetrad,
    render=_render_tetrad,
    opening="graph nodes:",
    holds_name=lambda name: name.isprintable() and set(name).isdisjoint(" ;,()"),
    name_rule="printable names without spaces or ; , ( )",
)
