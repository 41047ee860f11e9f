"""Our own JSON, which holds any graph and any fitted network."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import shorten
from bnscore.io.graphs.graph_record import Format, GraphRecord, ListedTable, check_nesting
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.table.probability_table import ProbabilityTable
from bnscore.preparing.find_cuts import checked_cuts

FORMAT_VERSION = 1
WITH_CONTINUOUS = 2  # only a network with a continuous variable has this version
_LINE_NUMBERS = ("intercepts", "slopes", "stds")


def graph_document(record: GraphRecord) -> dict[str, object]:
    """The keys that make a JSON object a graph file. A reader passes over any others."""
    document: dict[str, object] = {
        "format_version": WITH_CONTINUOUS if record.lines else FORMAT_VERSION,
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
    if record.lines:
        document["continuous"] = {
            name: {"factors": own.factors, "inputs": own.inputs}
            | {key: getattr(own, key).tolist() for key in _LINE_NUMBERS}
            for name, own in record.lines.items()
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
    if (version := document.get("format_version", FORMAT_VERSION)) not in (
        FORMAT_VERSION,
        WITH_CONTINUOUS,
    ):
        raise BnscoreError(
            f"It has format version {shorten(version)}, and this bnscore reads versions "
            f"{FORMAT_VERSION} and {WITH_CONTINUOUS}. Upgrade bnscore."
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
    continuous = document.get("continuous") if version == WITH_CONTINUOUS else None
    if "tables" not in document and not continuous:
        return graph
    network = (
        GraphRecord.of_tables(_tables(document["tables"]))
        if "tables" in document
        else GraphRecord([], [])
    )
    if continuous:
        lines = _lines(continuous, network.tables)
        edges_in = [(parent, name) for name, own in lines.items() for parent in own.parents]
        network = replace(
            network, nodes=[*network.nodes, *lines], edges=[*network.edges, *edges_in], lines=lines
        )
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


def _lines(entries: Any, tables: Mapping[str, ProbabilityTable]) -> dict[str, ConditionalGaussian]:
    lines = {}
    try:
        for name, entry in entries.items():
            factors, inputs = (_names(entry[key], repr(key)) for key in ("factors", "inputs"))
            sizes = tuple(len(tables[factor].states) for factor in factors)
            q, numbers = math.prod(sizes), [np.array(entry[key], float) for key in _LINE_NUMBERS]
            lines[name] = own = ConditionalGaussian(factors, sizes, inputs, *numbers)
            is_whole = [part.shape for part in numbers] == [(q,), (q, len(inputs)), (q,)]
            known = {*inputs} & entries.keys() | {*factors}
            if not is_whole or name in tables or len(known) < len(own.parents):
                raise ValueError
            if not np.isfinite(own.listed()[1]).all() or own.stds.min() <= 0:
                raise ValueError
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise BnscoreError(
            "Each continuous variable needs discrete 'factors' and continuous 'inputs'; and for "
            "each state of the factors, finite 'intercepts', 'slopes' and 'stds', the last above 0."
        ) from None
    return lines


JSON = Format(parse, render, r"\{")
