"""Graphviz's DOT language, read by Graphviz itself."""

from __future__ import annotations

import html
import re

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing
from bnscore.graph.text import Edge
from bnscore.io.graphs.graph_record import Format, GraphRecord, check_nesting, two_headed

_NOT_CODE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|/\*.*?(?:\*/|\Z)|(?://|#)[^\n]*', re.DOTALL)


def parse(text: str) -> GraphRecord:
    import pygraphviz

    check_nesting(text)
    _check_one_graph(text)
    try:
        graph = pygraphviz.AGraph(string=text)
        labels = {str(node): node.attr.get("label") for node in graph.nodes()}
        keys = ("dir", "arrowtail", "arrowhead", "style")
        arcs = [
            (str(e[0]), str(e[1]), *(e.attr.get(key) or "" for key in keys)) for e in graph.edges()
        ]
        unseen = {str(node) for node in graph.nodes() if "invis" in (node.attr.get("style") or "")}
    except (pygraphviz.DotError, TypeError, ValueError):  # TypeError: a node without a name
        raise BnscoreError("Graphviz cannot read it as DOT.") from None
    edges: list[Edge] = []
    undirected: list[Edge] = []
    invisible = []
    for a, b, direction, tail, head, style in arcs:
        direction = direction or ("forward" if graph.is_directed() else "none")
        at_a = direction in ("back", "both") and tail != "none"
        at_b = direction in ("forward", "both") and head != "none"
        if "invis" in style:  # drawn only to steer the layout
            invisible.append(f"{a} -> {b}")
        elif at_a and at_b:
            raise two_headed(a, "<->", b)
        else:
            (edges if at_a or at_b else undirected).append((b, a) if at_a else (a, b))
    for node in sorted(unseen.difference(*edges, *undirected)):
        invisible.append(node)
        del labels[node]
    if invisible:
        warn(f"What the drawing makes invisible is left out: {listing(invisible)}.")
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
    r"(strict\s+)?(di)?graph\b[^\n>]{0,200}\s*\{",
    lambda name: name.isprintable() and not re.search(r'^%|\\"|\\$', name),
    "printable names without a leading %, or a backslash before a quote or at the end",
)
