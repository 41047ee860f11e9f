"""Graphviz's DOT language, read by Graphviz itself."""

from __future__ import annotations

import html
import re
from typing import Any, NamedTuple

from bnscore.core.errors import BnscoreError, notify
from bnscore.core.phrases import listing
from bnscore.formats.graph_record import Format, GraphRecord, check_nesting, two_headed
from bnscore.graph.text import Edge

_NOT_CODE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|/\*.*?(?:\*/|\Z)|(?://|#)[^\n]*', re.DOTALL)


class _DrawnEdge(NamedTuple):
    a: str
    b: str
    points_to_a: bool
    points_to_b: bool
    is_invisible: bool  # drawn only to steer the layout


def parse(text: str) -> GraphRecord:
    labels, invisible_nodes, drawn_edges = _read_drawing(text)
    edges: list[Edge] = []
    undirected: list[Edge] = []
    left_out = []
    for a, b, points_to_a, points_to_b, is_invisible in drawn_edges:
        if is_invisible:
            left_out.append(f"{a} -> {b}")
        elif points_to_a and points_to_b:
            raise two_headed(a, "<->", b)
        elif points_to_a:
            edges.append((b, a))
        elif points_to_b:
            edges.append((a, b))
        else:
            undirected.append((a, b))
    for node in sorted(invisible_nodes.difference(*edges, *undirected)):
        left_out.append(node)
        del labels[node]
    if left_out:
        notify(f"What the drawing makes invisible is left out: {listing(left_out)}.")
    named = {node: None if label == r"\N" else label for node, label in labels.items()}
    return GraphRecord(list(labels), edges, undirected).relabelled(named)


def _read_drawing(text: str) -> tuple[dict[str, str | None], set[str], list[_DrawnEdge]]:
    """Each node's label, the invisible nodes, and the edges, as Graphviz reads them."""
    import pygraphviz

    check_nesting(text)
    _check_one_graph(text)
    try:
        graph = pygraphviz.AGraph(string=text)
        labels = {str(node): node.attr.get("label") for node in graph.nodes()}
        edges = [_drawn_edge(edge, is_directed=graph.is_directed()) for edge in graph.edges()]
        invisible_nodes = {str(node) for node in graph.nodes() if _is_invisible(node)}
    except (pygraphviz.DotError, TypeError, ValueError):  # TypeError: a node without a name
        raise BnscoreError("Graphviz cannot read it as DOT.") from None
    return labels, invisible_nodes, edges


def _drawn_edge(edge: Any, *, is_directed: bool) -> _DrawnEdge:
    direction = edge.attr.get("dir") or ("forward" if is_directed else "none")
    tail_shape = edge.attr.get("arrowtail")
    head_shape = edge.attr.get("arrowhead")
    return _DrawnEdge(
        a=str(edge[0]),
        b=str(edge[1]),
        points_to_a=direction in ("back", "both") and tail_shape != "none",
        points_to_b=direction in ("forward", "both") and head_shape != "none",
        is_invisible=_is_invisible(edge),
    )


def _is_invisible(node_or_edge: Any) -> bool:
    return "invis" in (node_or_edge.attr.get("style") or "")


def _check_one_graph(text: str) -> None:
    """Refuse text after the first graph, which Graphviz would ignore in silence."""
    code = _NOT_CODE.sub(" ", text).rstrip("; \t\n")
    depth = 0
    for brace in re.finditer("[{}]", code):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0 and brace.end() < len(code):
            raise BnscoreError("It goes on after its graph's last brace. Keep one graph a file.")


def _quote(text: str) -> str:
    return '"' + text.replace('"', r"\"") + '"'


def render(record: GraphRecord) -> str:
    lines = ["digraph {"]
    for node in record.nodes:
        if "\\" in node or "&" in node:
            # Graphviz would draw a backslash as an escape, and &lt; as an entity.
            label = html.escape(node, quote=False).replace("\\", "\\\\")
            lines.append(f"  {_quote(node)} [label={_quote(label)}];")
        else:
            lines.append(f"  {_quote(node)};")
    lines += [f"  {_quote(a)} -> {_quote(b)};" for a, b in record.edges]
    return "\n".join([*lines, "}\n"])


DOT = Format(
    parse=parse,
    render=render,
    opening=r"(strict\s+)?(di)?graph\b[^\n>]{0,200}\s*\{",
    holds_name=lambda name: name.isprintable() and not re.search(r'^%|\\"|\\$', name),
    name_rule="printable names without a leading %, or a backslash before a quote or at the end",
)
