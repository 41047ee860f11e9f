"""Our own JSON, which holds any graph and any fitted network.

Each class of distribution has a section of its own. A file has the lowest format version that
holds all its sections, so that as many releases as possible can open it.
"""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

from bnscore.core.arguments import check_positive
from bnscore.core.choices import FULL_TABLES, ModelName
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, shorten
from bnscore.core.series import Difference, Series, Step
from bnscore.data.encoding.find_cuts import checked_cuts
from bnscore.data.variable import Kind, Variable
from bnscore.formats.form_entries import form_to_json, forms_from_json, has_shapes
from bnscore.formats.graph_record import Format, GraphRecord, check_nesting
from bnscore.graph.annotations import Annotations
from bnscore.graph.text import Edge
from bnscore.inference.observed_shares import ObservedShares
from bnscore.inference.ranges import Ranges
from bnscore.nodes.distribution import SHAPES_VERSION, Distribution
from bnscore.nodes.json_entries import malformed_means, names_in
from bnscore.nodes.model import FORMS
from bnscore.nodes.scaled_node import all_on_model_scale, in_user_units, node_from_json

FORMAT_VERSION = 1  # of a bare graph
LOG_VERSION = 3  # the first with measurements on the log scale, and with series


def graph_document(record: GraphRecord) -> dict[str, object]:
    """The keys that make a JSON object a graph file. A reader passes over any others."""
    nodes = all_on_model_scale(record.distributions)
    shifts = {name: n.variable.log_shift for name, n in nodes.items() if n.variable.is_logged}
    versions = [node.section[1] for node in nodes.values()]
    forms = {node: form_to_json(form) for node, form in record.annotations.forms.items()}
    if any(map(has_shapes, record.annotations.forms.values())):
        versions.append(SHAPES_VERSION)
    # An older reader would pass over these, and take logarithms or changes for the values.
    if shifts or (nodes and record.annotations.series):
        versions.append(LOG_VERSION)
    document: dict[str, Any] = {
        "format_version": max(versions, default=FORMAT_VERSION),
        "nodes": list(record.nodes),
        "edges": [list(edge) for edge in record.edges],
    }
    if record.annotations.settled is not None:
        document["learned"] = {"settled": [list(edge) for edge in record.annotations.settled]}
    if record.annotations.hidden:
        document["hidden_nodes"] = list(record.annotations.hidden)
    document["model"] = record.annotations.model
    if forms:
        document["forms"] = forms
    if (subject := record.annotations.subject) is not None:
        document["subjects"] = {"column": subject, "between": record.annotations.between}
    if series := record.annotations.series:
        differences = {name: one._asdict() for name, one in series.differences.items()}
        document["series"] = vars(series) | {"differences": differences}
    by_version = sorted(nodes.items(), key=lambda item: item[1].section[1])
    for name, node in by_version:
        document.setdefault(node.section[0], {})[name] = node.to_json()
    ordered = [name for name, node in by_version if node.variable.kind is Kind.ORDERED]
    if ordered:
        document["ordered"] = sorted(ordered)
    if shifts:
        document["log_shifts"] = shifts
    if record.cuts:
        document["cuts"] = record.cuts
    if record.ranges:
        document["ranges"] = record.ranges
    if record.missing_codes:
        document["missing_codes"] = record.missing_codes
    if record.observed_shares:
        document["observed_shares"] = record.observed_shares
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
    version = _checked_version(document)
    graph = _graph(document)
    nodes = _distributions(document, version)
    if not nodes:
        return graph
    network = GraphRecord.of_distributions(nodes)
    if set(network.edges) != set(graph.edges) or not set(graph.nodes) <= set(network.nodes):
        raise BnscoreError("Its tables do not match its nodes and edges.")
    cuts = checked_cuts(document.get("cuts", {}))
    ranges = _ranges(document.get("ranges", {}), nodes)
    shares = _observed_shares(document.get("observed_shares", {}), nodes)
    with malformed_means("'missing_codes' must map variables to lists of labels."):
        listed = document.get("missing_codes", {}).items()
        codes = {name: names_in(labels, "'missing_codes'") for name, labels in listed}
    return replace(
        network,
        missing_codes=codes,
        annotations=graph.annotations,
        cuts=cuts,
        ranges=ranges,
        observed_shares=shares,
    )


def _observed_shares(section: Any, nodes: dict[str, Distribution]) -> ObservedShares:
    rule = "'observed_shares' must map variables to numbers from 0 to 1."
    with malformed_means(rule):
        shares = {name: float(share) for name, share in section.items()}
    if not all(name in nodes and 0 <= share <= 1 for name, share in shares.items()):
        raise BnscoreError(rule)
    return shares


def _ranges(section: Any, nodes: dict[str, Distribution]) -> Ranges:
    rule = "'ranges' must map continuous variables to their least and greatest values."
    with malformed_means(rule):
        ranges = {name: (float(low), float(high)) for name, (low, high) in section.items()}
    for name, (low, high) in ranges.items():
        if name not in nodes or nodes[name].variable.is_discrete or not low <= high:
            raise BnscoreError(rule)
    return ranges


def _checked_version(document: dict[str, Any]) -> int:
    known = sorted({form.distribution_type.format_version for form in FORMS})
    version = document.get("format_version", FORMAT_VERSION)
    if version not in known:
        raise BnscoreError(
            f"It has format version {shorten(version)}, and this bnscore reads versions "
            f"{', '.join(map(str, known[:-1]))} and {known[-1]}. Upgrade bnscore."
        )
    return int(version)


def _graph(document: dict[str, Any]) -> GraphRecord:
    if document.get("undirected"):
        raise BnscoreError("It lists 'undirected' edges. Give each a direction, under 'edges'.")
    pairs = [names_in(edge, "An edge") for edge in document["edges"]]
    if any(len(pair) != 2 for pair in pairs):
        raise BnscoreError("Each edge must be a pair of parent and child.")
    edges = [(parent, child) for parent, child in pairs]
    nodes = names_in(document.get("nodes", []), "'nodes'")
    return GraphRecord(nodes, edges, annotations=_annotations(document, nodes, edges))


def _annotations(document: dict[str, Any], nodes: Sequence[str], edges: list[Edge]) -> Annotations:
    learned = document.get("learned")
    settled = None
    if isinstance(learned, dict) and isinstance(learned.get("settled"), list):
        settled = tuple(edge for edge in edges if list(edge) in learned["settled"])
    hidden = names_in(document.get("hidden_nodes", []), "'hidden_nodes'")
    unknown = set(hidden).difference(nodes, *edges)
    if unknown:
        raise BnscoreError(f"'hidden_nodes' lists {listing(sorted(unknown))}, which is no node.")
    annotations = Annotations(settled, hidden, series=_series(document.get("series"), nodes))
    if isinstance(subjects := document.get("subjects"), dict) and "column" in subjects:
        between = names_in(subjects.get("between", []), "'between'")
        annotations = replace(annotations, subject=str(subjects["column"]), between=between)
    # Before 0.3.0, a file of ours left out the model if that was full tables.
    model = document.get("model", FULL_TABLES if "format_version" in document else None)
    if model not in get_args(ModelName):  # other programs' files may have a key of that name
        return annotations
    return replace(
        annotations, model=str(model), forms=forms_from_json(document.get("forms", {}), edges)
    )


def _series(section: Any, nodes: Sequence[str]) -> Series | None:
    if not isinstance(section, dict) or "lags" not in section:  # then it is another program's
        return None
    rule = "'series' needs 'lags', 'time', 'subject' and 'differences' that fit the nodes."
    with malformed_means(rule):
        differences = {
            name: Difference(
                None if one["log_shift"] is None else float(one["log_shift"]), float(one["start"])
            )
            for name, one in section["differences"].items()
        }
        step = section.get("step")
        subject = None if section["subject"] is None else str(section["subject"])
        series = Series(
            int(section["lags"]),
            names_in(section["time"], "'time'"),
            subject,
            differences,
            None if step is None else Step(check_positive("step", step[0]), str(step[1])),
            str(section.get("clock", "")),
            float(section.get("start", 0)),
            float(section.get("end", 0)),
        )
    steps = [series.split(name) for name in nodes]
    fits = all(step.variable in nodes and step.lag <= series.lags for step in steps)
    if not fits or series.lags < 0 or not differences.keys() <= set(nodes):
        raise BnscoreError(rule)
    return series


def _distributions(document: dict[str, Any], version: int) -> dict[str, Distribution]:
    entries = {}
    for node_type in dict.fromkeys(form.distribution_type for form in FORMS):
        if node_type.format_version > version or node_type.json_key not in document:
            continue
        section = document[node_type.json_key]
        if not isinstance(section, dict):
            raise BnscoreError(f"{node_type.json_key!r} must map each variable to its entry.")
        for name, entry in section.items():
            if name in entries:
                raise BnscoreError(f"{name!r} has two distributions.")
            entries[name] = (node_type, entry)
    variables = {
        name: node_type.variable_from_json(name, entry)
        for name, (node_type, entry) in entries.items()
    }
    for name in names_in(document.get("ordered", []), "'ordered'"):
        if name not in variables or not variables[name].is_discrete:
            raise BnscoreError(f"'ordered' lists {name!r}, which has no states.")
        variables[name] = replace(variables[name], kind=Kind.ORDERED)
    variables |= _logged(document.get("log_shifts", {}), variables)
    return {
        name: in_user_units(node_from_json(node_type, name, entry, variables))
        for name, (node_type, entry) in entries.items()
    }


def _logged(section: Any, variables: dict[str, Variable]) -> dict[str, Variable]:
    rule = "'log_shifts' must map continuous variables to finite numbers from 0 up."
    with malformed_means(rule):
        shifts = {name: float(shift) for name, shift in section.items()}
    for name, shift in shifts.items():
        is_measurement = name in variables and variables[name].kind is Kind.MEASUREMENT
        if not is_measurement or not 0 <= shift < math.inf:
            raise BnscoreError(rule)
    return {name: replace(variables[name], log_shift=shift) for name, shift in shifts.items()}


JSON = Format(parse, render, r"\{")
