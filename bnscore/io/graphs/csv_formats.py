"""Graphs as CSV: a list of edges, or an adjacency matrix whose rows are parents."""

from __future__ import annotations

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing, shorten
from bnscore.graph.text import Edge
from bnscore.io.graphs.graph_record import Format, GraphRecord
from bnscore.io.tables.labels import clean_labels
from bnscore.io.tables.records import split_records
from bnscore.io.tables.table_layout import find_layout
from bnscore.io.tables.write_csv import rows_to_csv

Rows = list[tuple[int, list[str]]]  # each with its line

_EDGE_HEADERS = (("from", "to"), ("source", "target"), ("parent", "child"))
_NO_DIRECTION = frozenset({"--", "---", "<->", "undirected", "bidirected"})
_ENTRIES = {
    "": False,
    "0": False,
    "0.0": False,
    "false": False,
    "1": True,
    "1.0": True,
    "true": True,
}


def parse(text: str) -> GraphRecord:
    """Either kind, as the header tells."""
    layout = find_layout(text, "the table", None, header=True)
    header, rows = clean_labels(layout.names or []), []
    for line, _, cells in split_records(text, layout.sep, "the table", layout.start, layout.line):
        labels = clean_labels(cells)
        if any(labels[layout.width :]):
            raise BnscoreError(f"Line {line} has more cells than the header.")
        rows.append((line, (labels + [""] * layout.width)[: layout.needed_width]))
    header = header[: layout.needed_width]
    lowered = [name.lower() for name in header]
    is_matrix = header[:1] == [""] and [row[0] for _, row in rows] == header[1:]
    for tail, head in _EDGE_HEADERS:
        if tail in lowered and head in lowered and not is_matrix:
            if measures := [name for name in lowered if name in ("adjacency", "strength")]:
                warn(f"Every row of the edge list counts as an edge, whatever its {measures[0]}.")
            return _parse_edges(rows, lowered.index(tail), lowered.index(head))
    return _parse_matrix(header, rows)


def _parse_edges(rows: Rows, tail: int, head: int) -> GraphRecord:
    arcs: list[Edge] = []
    nodes: list[str] = []
    halves: list[int] = []
    for line, row in rows:
        ends = row[tail], row[head]
        if not all(ends):
            halves.append(line)
            nodes += filter(None, ends)
            continue
        arcs.append(ends)
        remarks = (cell.lower() for place, cell in enumerate(row) if place not in (tail, head))
        if not _NO_DIRECTION.isdisjoint(remarks):
            arcs.append(ends[::-1])
    if halves:
        warn(f"These lines of the edge list lack one end, and add no edge: {listing(halves)}.")
    return GraphRecord.of_arcs(nodes, arcs)


def _parse_matrix(header: list[str], rows: Rows) -> GraphRecord:
    margin = len(header) - len(rows)  # 1 if the rows have labels
    names = header[margin:]
    if margin not in (0, 1) or not rows or len(set(names)) < len(names):
        raise BnscoreError(
            "It is neither a list of edges under the header 'from,to', nor a square matrix under "
            f"a header of distinct names. Its header is {listing(header)}."
        )
    parents = [row[0] for _, row in rows] if margin else names
    if sorted(parents) != sorted(names):
        if header[0] or not all(map(str.isdigit, parents)):
            raise BnscoreError(
                f"The matrix's rows ({listing(parents)}) are not its columns ({listing(names)}). "
                "A list of edges needs the header 'from,to'."
            )
        parents = names  # the rows are only numbered
    arcs = []
    for parent, (line, row) in zip(parents, rows, strict=True):
        for child, cell in zip(names, row[margin:], strict=True):
            if cell.lower() not in _ENTRIES:
                raise BnscoreError(
                    f"Line {line} has {shorten(cell)} where a matrix has 0 or 1. A list of edges "
                    "needs the header 'from,to'."
                )
            if _ENTRIES[cell.lower()]:
                arcs.append((parent, child))
    return GraphRecord.of_arcs(names, arcs)


def render_edges(record: GraphRecord) -> str:
    if lost := record.lone_nodes():
        warn(f"An edge list loses the nodes without edges: {listing(lost)}. JSON keeps them.")
    return rows_to_csv([("from", "to"), *record.edges])


def render_matrix(record: GraphRecord) -> str:
    if not record.nodes:
        raise BnscoreError("An adjacency matrix needs at least one node.")
    edges = set(record.edges)
    rows = ([a, *("01"[(a, b) in edges] for b in record.nodes)] for a in record.nodes)
    return rows_to_csv([["", *record.nodes], *rows])


def _holds_name(name: str) -> bool:
    is_quoted = name.endswith("'") and name[0] in "'=+-@"  # or would be, once shielded
    return (
        name.isprintable()
        and not is_quoted
        and clean_labels([name.lstrip("'")]) == [name.lstrip("'")]
    )


_RULE = "printable names, in composed Unicode, without spaces or single quotes at the ends"
EDGES = Format(
    parse, render_edges, r"(?![^\n]*(->|<-))[^\n]*[,\t]|\"?from\"?[;|]", _holds_name, _RULE
)
ADJACENCY = Format(parse, render_matrix, "", _holds_name, _RULE)
