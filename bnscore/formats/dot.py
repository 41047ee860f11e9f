"""Graphviz's DOT language, read by Graphviz itself."""

from __future__ import annotations

import html
import re

from bnscore.errors import BnscoreError
from bnscore.formats.record import Format, GraphRecord, check_nesting, two_headed

_NOT_CODE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|/\*.*?(?:\*/|\Z)|(?://|#)[^\n]*', re.DOTALL)


def parse(text: str) -> GraphRecord:
    import pygraphviz

    check_nesting(text)
    _check_one_graph(text)
    try:
        graph = pygraphviz.AGraph(string=text)
        labels = {str(node): node.attr.get("label") for node in graph.nodes()}
        arcs = [
            (str(e[0]), str(e[1]), e.attr.get("dir"), e.attr.get("arrowhead"))
            for e in graph.edges()
        ]
    except (pygraphviz.DotError, TypeError, ValueError):  # TypeError: a node without a name
        raise BnscoreError("Graphviz cannot read it as DOT.") from None
    edges, undirected = [], []
    for a, b, direction, head in arcs:
        direction = direction or ("forward" if graph.is_directed() else "none")
        if direction == "both":
            raise two_headed(a, "<->", b)
        if direction == "back":
            edges.append((b, a))
        elif direction == "forward" and head != "none":
            edges.append((a, b))
        else:
            undirected.append((a, b))
    named = {node: None if label == r"\N" else label for node, label in labels.items()}
    return GraphRecord(list(labels), edges, undirected).relabelled(named)


def _check_one_graph(text: str) -> None:
    """Graphviz stops at the end of the first graph, and passes over the rest in silence."""
    code, depth = _NOT_CODE.sub(" ", text).rstrip("; \t\n"), 0
    for brace in re.finditer("[{}]", code):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0 and brace.end() < len(code):
            raise BnscoreError("It goes on after its graph's last brace. Keep one graph a file.")


def _quote(text: str) -> str:
    return '"' + text.replace('"', r"\"") + '"'


def render(record: GraphRecord) -> str:
    lines = ["digraph {"]
    for node in record.nodes:
        # Graphviz would draw a backslash as an escape, and &lt; as an entity.
        label = html.escape(node, quote=False).replace("\\", "\\\\")
        needs_label = "\\" in node or "&" in node
        lines.append(f"  {_quote(node)}{f' [label={_quote(label)}]' if needs_label else ''};")
    lines += [f"  {_quote(a)} -> {_quote(b)};" for a, b in record.edges]
    return "\n".join([*lines, "}\n"])


DOT = Format(
    parse,
    render,
    lambda name: name.isprintable() and not re.search(r'^%|\\"|\\$', name),
    "printable names without a leading %, or a backslash before a quote or at the end",
)
