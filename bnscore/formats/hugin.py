"""Reading and writing Hugin's NET language, for networks of discrete chance nodes."""

from __future__ import annotations

import itertools
import re

import numpy as np

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing
from bnscore.formats import block_grammar
from bnscore.formats.block_grammar import Block
from bnscore.formats.graph_record import Format, GraphRecord, ListedTable, parse_probabilities
from bnscore.formats.listed_tables import record_of

_OTHER_NODES = ("continuous", "decision", "utility", "function", "instance", "class", "temporal")
_KEYWORDS = ("net", "node", "potential", *_OTHER_NODES)


def _parse(text: str) -> GraphRecord:
    blocks = list(block_grammar.parse_blocks(text, _KEYWORDS, comment=r"%[^\n]*"))
    states = _declared_states(blocks)
    tables = []
    with_formula = []
    for block in blocks:
        if block.keyword == "potential":
            child, *parents = block_grammar.family_of(block, states, needs_bar=True)
            words = block_grammar.number_words(_attribute(block, "data"))
            numbers = parse_probabilities(child, words)
            tables.append((child, ListedTable(states[child], tuple(parents), numbers)))
            if _attribute(block, "model_data").strip():
                with_formula.append(child)
    for name in sorted(states.keys() - dict(tables)):
        tables.append((name, ListedTable(states[name], (), np.empty(0))))
    if empty := [name for name, table in tables if not table.probabilities.size]:
        return GraphRecord.without_tables(tables, f"no numbers are listed for {listing(empty)}")
    if with_formula:
        warn(
            f"The file has both a formula and a table for {listing(with_formula)}. The table is "
            "read, but Hugin goes by the formula. If that has changed, compile the network in "
            "Hugin and save it again."
        )
    return record_of(tables)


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


def _attribute(block: Block, name: str) -> str:
    """What the attribute's parentheses hold, or nothing if it is absent."""
    given = [s for s in block.statements if block_grammar.keyword_of(s) == name]
    if not given:
        return ""
    place = f"'{block.keyword} {block.header.strip()}'"
    if len(given) > 1:
        raise BnscoreError(f"{place} gives its {name} twice. Remove one.")
    value = re.fullmatch(r"\w+\s*=\s*\((.*)\)", given[0], re.DOTALL)
    if not value or re.search(r"\)\s+\w+\s*=\s*\(", value[1]):  # the next attribute has run in
        raise BnscoreError(f"In {place}, write '{name} = ( ... );', with the semicolon.")
    return value[1]


def _states(block: Block) -> tuple[str, ...]:
    """The node's labels, or else its `state_values`: numbers, or the ends of intervals."""
    labels = block_grammar.words(_attribute(block, "states"))
    values = block_grammar.number_words(_attribute(block, "state_values"))
    if not any(labels) and len(values) == len(labels):
        return tuple(values)
    if not any(labels) and len(values) == len(labels) + 1:
        return tuple(f"{low} - {high}" for low, high in itertools.pairwise(values))
    return tuple(labels)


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
