"""GraphML, with yEd's labels, groups and arrowheads."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from bnscore.core.errors import BnscoreError
from bnscore.formats.graph_record import Format, GraphRecord, two_headed
from bnscore.formats.markup import opening, parse_xml
from bnscore.graph.text import Edge


def _parse(text: str) -> GraphRecord:
    root = parse_xml(text)
    if len(root.findall("{*}graph")) != 1 or root.find(".//{*}hyperedge") is not None:
        raise BnscoreError("A GraphML file needs exactly one graph, without hyperedges.")
    key_names = {key.get("id"): key.get("attr.name", "").lower() for key in root.iterfind("{*}key")}
    nodes = root.findall(".//{*}node")
    groups = {node.get("id") for node in nodes if node.find("{*}graph") is not None}
    labels = {n.get("id", ""): _label(n, key_names) for n in nodes if n.get("id") not in groups}
    edges: list[Edge] = []
    undirected: list[Edge] = []
    for graph in root.iterfind(".//{*}graph"):
        for edge in graph.iterfind("{*}edge"):
            a = edge.get("source", "")
            b = edge.get("target", "")
            if a in groups or b in groups:
                raise BnscoreError(
                    f"An edge from {a!r} to {b!r} ends on a group. Join it to a node."
                )
            points_to_a, points_to_b = _heads(edge, graph.get("edgedefault") == "directed")
            if points_to_a and points_to_b:
                raise two_headed(labels.get(a) or a, "<->", labels.get(b) or b)
            if points_to_a:
                edges.append((b, a))
            elif points_to_b:
                edges.append((a, b))
            else:
                undirected.append((a, b))
            labels.setdefault(a, "")
            labels.setdefault(b, "")
    return GraphRecord(list(labels), edges, undirected).relabelled(labels)


def _label(node: Element, key_names: dict[str | None, str]) -> str:
    """The node's name or label in its data, or else the text that yEd draws on it."""
    data = {key_names.get(d.get("key")): d.text or "" for d in node.iterfind("{*}data")}
    drawn = [label.text or "" for label in node.iterfind(".//{*}NodeLabel")]
    drawn += [
        label.get("Text") or label.findtext("{*}Label.Text", "")
        for label in node.iterfind(".//{*}Label")
    ]
    texts = [data.get("name", ""), data.get("label", ""), *(" ".join(d.split()) for d in drawn)]
    return next((text for text in texts if text.strip()), "")


def _heads(edge: Element, is_directed: bool) -> tuple[bool, bool]:
    """Whether the edge has a head at its source, and at its target. What yEd draws comes first."""
    arrows = edge.find(".//{*}Arrows")
    if arrows is not None:
        return arrows.get("source", "none") != "none", arrows.get("target", "none") != "none"
    return False, edge.get("directed", str(is_directed)).lower() in ("true", "1")


def _render(record: GraphRecord) -> str:
    import networkx

    graph = networkx.DiGraph()
    graph.add_nodes_from(record.nodes)
    graph.add_edges_from(record.edges)
    return "\n".join(
        ['<?xml version="1.0" encoding="UTF-8"?>', *networkx.generate_graphml(graph), ""]
    )


GRAPHML = Format(
    parse=_parse,
    render=_render,
    opening=opening("graphml"),
    holds_name=str.isprintable,
    name_rule="printable names",
)
