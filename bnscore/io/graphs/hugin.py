"""Reading and writing Hugin's NET language, for networks of discrete chance nodes."""

from __future__ import annotations

import re

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing
from bnscore.io.graphs import block_grammar
from bnscore.io.graphs.block_grammar import Block, Item
from bnscore.io.graphs.graph_record import Format, GraphRecord, ListedTable, parse_probabilities

_OTHER_NODES = ("continuous", "decision", "utility", "function", "instance", "class", "temporal")
_KEYWORDS = ("net", "node", "potential", *_OTHER_NODES)


def _parse(text: str) -> GraphRecord:
    blocks = list(block_grammar.parse_blocks(text, r"%[^\n]*", _KEYWORDS))
    states = _declared_states(blocks)
    tables = []
    for block in blocks:
        if block.keyword == "potential":
            child, *parents = block_grammar.family_of(block, states)
            numbers = parse_probabilities(child, block_grammar.words(_attribute(block, "data")))
            tables.append((child, ListedTable(states[child], tuple(parents), numbers)))
    for name in sorted(states.keys() - dict(tables)):
        tables.append((name, ListedTable(states[name], (), np.empty(0))))
    if empty := [name for name, table in tables if not table.probabilities.size]:
        return GraphRecord.without_tables(tables, f"no numbers are listed for {listing(empty)}")
    return GraphRecord.of_tables(tables)


def _declared_states(blocks: list[Block]) -> dict[str, tuple[str, ...]]:
    states = {}
    for block in blocks:
        name = " ".join(block_grammar.words(block.header))
        if block.keyword in _OTHER_NODES:
            raise BnscoreError(
                f"It has '{block.keyword} {name}'. Only a plain network of discrete chance nodes "
                "can be read."
            )
        if block.keyword == "node":
            if name in states:
                raise BnscoreError(f"It declares {name!r} twice.")
            states[name] = _states(block)
    if not states:
        raise BnscoreError("It declares no node in Hugin's NET language. Pajek's .net is not read.")
    return states


def _attribute(block: Block, name: str) -> list[Item]:
    listed = (s for s in block.statements if block_grammar.keyword_of(s) == name)
    return block_grammar.inside(next(listed, []), "(") or []


def _states(block: Block) -> tuple[str, ...]:
    """The node's labels. A numbered node leaves them empty, and lists `state_values`."""
    labels = block_grammar.words(_attribute(block, "states"))
    values = block_grammar.words(_attribute(block, "state_values"))
    is_numbered = len(values) == len(labels) and not any(labels)
    return tuple(values if is_numbered else labels)


def _is_node_name(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)) and name.lower() not in _KEYWORDS


def _render(record: GraphRecord) -> str:
    if invalid := [name for name in record.nodes if not _is_node_name(name)]:
        raise BnscoreError(
            f"The format net cannot hold {listing(invalid)}: a node's name is ASCII letters, "
            "digits and _, with no digit first, and no keyword. Rename them, or use json or xmlbif."
        )
    lines = ["net", "{", "}"]
    for name, table in record.tables.items():
        states = " ".join(f'"{state}"' for state in table.states)
        lines += [f"node {name}", "{", f"  states = ( {states} );", "}"]
    for name, table in record.tables.items():
        # One level of parentheses for each variable, with the child innermost.
        parts = list(map(repr, table.probabilities.ravel().tolist()))
        for size in reversed([*table.parent_sizes, len(table.states)]):
            parts = [f"({' '.join(parts[i : i + size])})" for i in range(0, len(parts), size)]
        given = f" | {' '.join(table.parents)}" if table.parents else ""
        lines += [f"potential ( {name}{given} )", "{", f"  data = {parts[0]};", "}"]
    return "\n".join([*lines, ""])


NET = Format(
    parse=_parse,
    render=_render,
    opening=r"net\s*\{",
    holds_name=lambda label: label.isprintable() and set(label).isdisjoint('"\\'),
    name_rule="printable states without a double quote or a backslash",
    needs_tables=True,
    takes_identifiers=True,
)
