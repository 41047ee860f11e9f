"""Reading the JSON in which pgmpy saves a linear Gaussian network: `nodes`, `arcs` and `cpds`."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from typing import Any

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing
from bnscore.data.variable import Kind, Variable
from bnscore.formats import json_format
from bnscore.formats.graph_record import GraphRecord, check_nesting
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.json_entries import malformed_means, names_in

_INTERCEPT = "(Intercept)"


def parse_ours_or_pgmpys(text: str) -> GraphRecord:
    """The two share an ending, so their keys tell them apart."""
    document = _pgmpy_document(text)
    return json_format.parse(text) if document is None else _record(document)


def _pgmpy_document(text: str) -> dict[str, Any] | None:
    if '"arcs"' not in text:  # spares our own files a second parse
        return None
    check_nesting(text)
    try:
        document = json.loads(text)
    except ValueError:
        return None
    is_pgmpys = isinstance(document, dict) and "arcs" in document and "edges" not in document
    return document if is_pgmpys else None


def _record(document: dict[str, Any]) -> GraphRecord:
    nodes = names_in(document.get("nodes", []), "'nodes'")
    with malformed_means("Each of its 'arcs' must be a pair of parent and child."):
        pairs = [names_in(arc, "An arc") for arc in document["arcs"]]
        graph = GraphRecord.of_arcs(nodes, [(parent, child) for parent, child in pairs])
    cpds = document.get("cpds")
    if not cpds:
        return graph
    with malformed_means("Its 'cpds' must give each variable a list of 'parents'."):
        parents = {name: names_in(cpd["parents"], "'parents'") for name, cpd in cpds.items()}
    arcs = {pair for pair in pairs if pair[1] in parents}
    if arcs != {(parent, name) for name in parents for parent in parents[name]}:
        raise BnscoreError("The 'parents' in its 'cpds' do not match its 'arcs'.")
    if lacking := set(nodes).union(*pairs) - parents.keys():
        return replace(graph, why_no_tables=f"its 'cpds' lack {listing(sorted(lacking))}")
    distributions = {}
    for name, cpd in cpds.items():
        try:
            distributions[name] = _distribution(name, parents[name], cpd)
        except BnscoreError as error:
            return replace(graph, why_no_tables=str(error))
    return GraphRecord.of_distributions(distributions)


def _distribution(name: str, parents: tuple[str, ...], cpd: Any) -> ConditionalGaussian:
    rule = (
        f"{name!r} needs one finite 'variance' above 0, and one finite number in 'coefficients' "
        f"for {_INTERCEPT!r} and for each parent, and for nothing else"
    )
    with malformed_means(rule):
        coefficients = {term: float(number) for term, (number,) in cpd["coefficients"].items()}
        (variance,) = cpd["variance"]
        is_finite = all(map(math.isfinite, [variance, *coefficients.values()]))
        if sorted(coefficients) != sorted([_INTERCEPT, *parents]) or not is_finite or variance <= 0:
            raise BnscoreError(rule)
    entry = {
        "factors": [],
        "inputs": list(parents),
        "intercepts": [coefficients[_INTERCEPT]],
        "slopes": [[coefficients[parent] for parent in parents]],
        "stds": [math.sqrt(variance)],
    }
    variables = {member: Variable(member, Kind.MEASUREMENT) for member in (name, *parents)}
    return ConditionalGaussian.from_json(name, entry, variables)
