"""Hugin's NET language."""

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
    found = list(block_grammar.parse_blocks(text, r"%[^\n]*", _KEYWORDS))
    states = {}
    for block in found:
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
    tables = []
    for block in (block for block in found if block.keyword == "potential"):
        child, *parents = block_grammar.family_of(block, states)
        numbers = parse_probabilities(child, block_grammar.words(_attribute(block, "data")))
        tables.append((child, ListedTable(states[child], tuple(parents), numbers)))
    alone = states.keys() - dict(tables)
    tables += [(name, ListedTable(states[name], (), np.empty(0))) for name in sorted(alone)]
    if bare := [name for name, table in tables if not table.probabilities.size]:
        return GraphRecord.without_tables(tables, f"no numbers are listed for {listing(bare)}")
    return GraphRecord.of_tables(tables)


def _attribute(block: Block, name: str) -> list[Item]:
    listed = (s for s in block.statements if block_grammar.keyword_of(s) == name)
    return block_grammar.inside(next(listed, []), "(") or []


def _states(block: Block) -> tuple[str, ...]:
    """A numbered node has empty labels, and its numbers apart."""
    labels, values = (
        block_grammar.words(_attribute(block, key)) for key in ("states", "state_values")
    )
    return tuple(values if len(values) == len(labels) and not any(labels) else labels)


def _render(record: GraphRecord) -> str:
    if odd := [
        n
        for n in record.nodes
        if not re.fullmatch(r"[A-Za-z_]\w*", n, re.ASCII) or n.lower() in _KEYWORDS
    ]:
        raise BnscoreError(
            f"The format net cannot hold {listing(odd)}: a node's name is ASCII letters, digits "
            "and _, with no digit first, and no keyword. Rename them, or use json or xmlbif."
        )
    lines = ["net", "{", "}"]
    for name, table in record.tables.items():
        states = " ".join(f'"{state}"' for state in table.states)
        lines += [f"node {name}", "{", f"  states = ( {states} );", "}"]
    for name, table in record.tables.items():
        parts = list(map(repr, table.probabilities.ravel().tolist()))
        for size in reversed([*table.parent_sizes, len(table.states)]):
            parts = [f"({' '.join(parts[at : at + size])})" for at in range(0, len(parts), size)]
        given = f" | {' '.join(table.parents)}" if table.parents else ""
        lines += [f"potential ( {name}{given} )", "{", f"  data = {parts[0]};", "}"]
    return "\n".join([*lines, ""])


NET = Format(
    _parse,
    _render,
    r"net\s*\{",
    lambda label: label.isprintable() and set(label).isdisjoint('"\\'),
    "printable states without a double quote or a backslash",
    needs_tables=True,
    takes_identifiers=True,
)
