"""Our own JSON, which holds any graph and any fitted network."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import numpy as np

from bnscore.data.cuts import checked_cuts
from bnscore.errors import BnscoreError, shorten
from bnscore.formats.record import Format, GraphRecord, ListedTable, check_nesting

FORMAT_VERSION = 1


def graph_document(record: GraphRecord) -> dict[str, object]:
    """The keys that make a JSON object a graph file. A reader passes over any others."""
    document: dict[str, object] = {
        "format_version": FORMAT_VERSION,
        "nodes": list(record.nodes),
        "edges": [list(edge) for edge in record.edges],
    }
    if record.settled is not None:
        document["learned"] = {"settled": [list(edge) for edge in record.settled]}
    if record.tables:
        document["tables"] = {
            name: {
                "states": table.states,
                "parents": table.parents,
                "probabilities": table.probabilities.tolist(),
            }
            for name, table in record.tables.items()
        }
    if record.cuts:
        document["cuts"] = record.cuts
    return document


def render(record: GraphRecord) -> str:
    entries = (f' "{key}": {json.dumps(value)}' for key, value in graph_document(record).items())
    return "{\n" + ",\n".join(entries) + "\n}\n"


def parse(text: str) -> GraphRecord:
    check_nesting(text)
    try:
        document = json.loads(text)
    except ValueError as error:
        raise BnscoreError(f"It is not JSON: {error}.") from None
    if not isinstance(document, dict) or not isinstance(document.get("edges"), list):
        raise BnscoreError("A graph in JSON is an object with a list of 'edges'.")
    if (version := document.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise BnscoreError(
            f"It has format version {shorten(version)}, and this bnscore reads version "
            f"{FORMAT_VERSION}. Upgrade bnscore."
        )
    if document.get("undirected"):
        raise BnscoreError("It lists 'undirected' edges. Give each a direction, under 'edges'.")
    edges = [_names(edge, "An edge") for edge in document["edges"]]
    if any(len(edge) != 2 for edge in edges):
        raise BnscoreError("Each edge must be a pair of parent and child.")
    graph = GraphRecord(_names(document.get("nodes", []), "'nodes'"), [(a, b) for a, b in edges])
    learned = document.get("learned")
    if isinstance(learned, dict) and isinstance(learned.get("settled"), list):
        graph = replace(
            graph, settled=[edge for edge in graph.edges if list(edge) in learned["settled"]]
        )
    if "tables" not in document:
        return graph
    network = GraphRecord.of_tables(_tables(document["tables"]))
    if set(network.edges) != set(graph.edges) or not set(graph.nodes) <= set(network.nodes):
        raise BnscoreError("Its tables do not match its nodes and edges.")
    return replace(network, settled=graph.settled, cuts=checked_cuts(document.get("cuts", {})))


def _names(value: object, what: str) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise BnscoreError(f"{what} must be a list of names, not {shorten(value)}.")
    return tuple(value)


def _tables(entries: Any) -> list[tuple[str, ListedTable]]:
    try:
        listed = [
            (name, entry["states"], entry["parents"], np.array(entry["probabilities"], float))
            for name, entry in entries.items()
        ]
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise BnscoreError("Each table needs 'states', 'parents' and 'probabilities'.") from None
    return [
        (name, ListedTable(_names(states, "'states'"), _names(parents, "'parents'"), rows))
        for name, states, parents, rows in listed
    ]


JSON = Format(parse, render, r"\{")
