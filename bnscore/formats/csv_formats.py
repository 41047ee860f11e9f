"""Graphs as CSV: a list of edges, or an adjacency matrix whose rows are parents."""

from __future__ import annotations

import itertools

import numpy as np

from bnscore.core.errors import BnscoreError, notify, warn
from bnscore.core.phrases import listing, shorten
from bnscore.formats.graph_record import Format, GraphRecord
from bnscore.graph.text import Edge
from bnscore.tables.labels import clean_labels
from bnscore.tables.numbers import parse_numbers
from bnscore.tables.records import split_records
from bnscore.tables.table_layout import find_layout
from bnscore.tables.write_csv import rows_to_csv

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
    """Read an edge list or a matrix, whichever the header shows it to be."""
    header, rows = _read_rows(text)
    lowered = [name.lower() for name in header]
    is_matrix = header[:1] == [""] and [row[0] for _, row in rows] == header[1:]
    for tail, head in _EDGE_HEADERS:
        if tail in lowered and head in lowered and not is_matrix:
            ends = lowered.index(tail), lowered.index(head)
            nodes = [row[end] for _, row in rows for end in ends if row[end]]
            return _parse_edges(_supported(lowered, rows), *ends, nodes)
    return _parse_matrix(header, rows)


def _read_rows(text: str) -> tuple[list[str], Rows]:
    """The header and the rows, all of one width."""
    layout = find_layout(text, "the table", sep=None, header=True)
    header = clean_labels(layout.names or [])
    rows = []
    for line, _, cells in split_records(text, layout.sep, "the table", layout.start, layout.line):
        labels = clean_labels(cells)
        if any(labels[layout.width :]):
            raise BnscoreError(f"Line {line} has more cells than the header.")
        padded = labels + [""] * layout.width
        rows.append((line, padded[: layout.needed_width]))
    return header[: layout.needed_width], rows


def _supported(header: list[str], rows: Rows) -> Rows:
    """Of a table of edges' probabilities, the pairs above a half, in their likelier direction."""
    measure = next((name for name in header if name in ("adjacency", "strength")), None)
    if measure is None:
        return rows

    def shares(name: str) -> np.ndarray:
        cells = (
            [row[header.index(name)] for _, row in rows] if name in header else ["1"] * len(rows)
        )
        return parse_numbers((cell.replace(",", ".") for cell in cells), ".")

    strengths = shares(measure)
    if not ((strengths >= 0) & (strengths <= 1)).all():  # scores, as R's arc.strength may give
        return rows
    is_kept = (strengths > 0.5) & ~(shares("direction") < 0.5)
    if not is_kept.all():
        notify(f"Took the {is_kept.sum():,} edges whose {measure} is above a half.")
    return list(itertools.compress(rows, is_kept))


def _parse_edges(rows: Rows, tail: int, head: int, nodes: list[str]) -> GraphRecord:
    arcs: list[Edge] = []
    incomplete: list[int] = []
    for line, row in rows:
        ends = row[tail], row[head]
        if not all(ends):
            incomplete.append(line)
            continue
        arcs.append(ends)
        remarks = (cell.lower() for place, cell in enumerate(row) if place not in (tail, head))
        if not _NO_DIRECTION.isdisjoint(remarks):
            arcs.append(ends[::-1])
    if incomplete:
        warn(f"These lines of the edge list lack one end, and add no edge: {listing(incomplete)}.")
    return GraphRecord.of_arcs(nodes, arcs)


def _parse_matrix(header: list[str], rows: Rows) -> GraphRecord:
    n_label_columns = len(header) - len(rows)  # 1 if the rows have labels
    names = header[n_label_columns:]
    if n_label_columns not in (0, 1) or not rows or len(set(names)) < len(names):
        raise BnscoreError(
            "It is neither a list of edges under the header 'from,to', nor a square matrix under "
            f"a header of distinct names. Its header is {listing(header)}."
        )
    parents = [row[0] for _, row in rows] if n_label_columns else names
    if sorted(parents) != sorted(names):
        if header[0] or not all(map(str.isdigit, parents)):
            raise BnscoreError(
                f"The matrix's rows ({listing(parents)}) are not its columns ({listing(names)}). "
                "A list of edges needs the header 'from,to'."
            )
        parents = names  # the rows are only numbered
    arcs = []
    for parent, (line, row) in zip(parents, rows, strict=True):
        for child, cell in zip(names, row[n_label_columns:], strict=True):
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
    rows = ([a, *("1" if (a, b) in edges else "0" for b in record.nodes)] for a in record.nodes)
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
    parse=parse,
    render=render_edges,
    opening=r"(?![^\n]*(->|<-))[^\n]*[,\t]|\"?from\"?[;|]",
    holds_name=_holds_name,
    name_rule=_RULE,
)
ADJACENCY = Format(parse=parse, render=render_matrix, holds_name=_holds_name, name_rule=_RULE)
