"""BIF (Cozman's Interchange Format 0.15), and Microsoft's DSC, from which it descends."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing
from bnscore.inference.assembly import MAX_CELLS
from bnscore.io.graphs import block_grammar
from bnscore.io.graphs.block_grammar import Block, Item
from bnscore.io.graphs.graph_record import Format, GraphRecord, ListedTable, parse_probabilities

States = Mapping[str, tuple[str, ...]]

_KEYWORDS = re.compile(r"variable|probability|network|property|table|default")


def _parse(text: str, *, is_dsc: bool) -> GraphRecord:
    declaring = "node" if is_dsc else "variable"
    found = list(
        block_grammar.parse_blocks(text, block_grammar.C_COMMENT, (declaring, "probability"))
    )
    declared = [
        (" ".join(block_grammar.words(b.header)), b) for b in found if b.keyword == declaring
    ]
    states = {name: _states(name, block) for name, block in declared}
    if len(states) < len(declared):
        raise BnscoreError("It declares a variable twice.")
    tables, odd, room = [], [], MAX_CELLS
    for block in (block for block in found if block.keyword == "probability"):
        child, *parents = block_grammar.family_of(block, states)
        room -= math.prod(len(states[name]) for name in (child, *parents))
        if room < 0:  # a default row could stand for any number of them
            raise BnscoreError(f"Its tables have more cells than the limit, {MAX_CELLS:,}.")
        if "function" in map(block_grammar.keyword_of, block.statements):
            odd.append(child)
        numbers = np.empty(0) if odd else _probabilities(child, parents, block, states, is_dsc)
        tables.append((child, ListedTable(states[child], tuple(parents), numbers)))
    if bare := states.keys() - dict(tables):
        raise BnscoreError(f"There is no table for {listing(sorted(bare))}.")
    if odd:
        return GraphRecord.without_tables(tables, f"{listing(odd)} has a function, not a table")
    return GraphRecord.of_tables(tables)


def _states(name: str, block: Block) -> tuple[str, ...]:
    for statement in block.statements:
        listed = block_grammar.inside(statement, "{")
        size = block_grammar.words(block_grammar.inside(statement, "[") or [])
        if block_grammar.keyword_of(statement) == "type" and listed is not None:
            count = int(size[0]) if size and re.fullmatch("[0-9]{1,9}", size[0]) else None
            states = block_grammar.labels(listed, count)
            if count not in (None, len(states)):
                raise BnscoreError(
                    f"{name!r} declares {count} states, and lists {listing(states)}."
                )
            return tuple(states)
    raise BnscoreError(f"{name!r} lists no states. Only discrete variables can be read.")


def _probabilities(
    child: str, parents: list[str], block: Block, states: States, is_dsc: bool
) -> np.ndarray:
    given = [states[parent] for parent in parents]
    keys = [list(map(str, range(len(own)))) for own in given] if is_dsc else given
    places = [{key: place for place, key in enumerate(own)} for own in keys]
    rows = np.full((math.prod(map(len, given)), len(states[child])), np.nan)
    default: np.ndarray | float = np.nan
    for statement in block.statements:
        keyword, key = block_grammar.keyword_of(statement), block_grammar.inside(statement[:1], "(")
        is_named = keyword in ("table", "default")
        listed = (
            " ".join(block_grammar.words(statement[key is not None :])).replace(":", " ").split()
        )
        numbers = parse_probabilities(child, listed[is_named:])
        is_whole = key is None and keyword != "default"
        if len(numbers) != (needed := rows.size if is_whole else rows.shape[1]):
            raise BnscoreError(
                f"The table of {child!r} has {len(numbers):,} numbers for {needed:,} cells."
            )
        if key is not None:
            rows[_row_number(child, key, places)] = numbers
        elif keyword == "default":
            default = numbers
        else:  # unlike everywhere else, BIF lets the child vary slowest here
            rows[:] = numbers.reshape(rows.shape) if is_dsc else numbers.reshape(rows.shape[::-1]).T
    rows = np.where(np.isnan(rows), default, rows)
    if np.isnan(rows).any():
        raise BnscoreError(f"The table of {child!r} lacks a row, and has no default.")
    return rows


def _row_number(child: str, key: list[Item], places: Sequence[Mapping[str, int]]) -> int:
    labels, number = block_grammar.labels(key, len(places)), 0
    if len(labels) != len(places) or any(
        s not in own for s, own in zip(labels, places, strict=True)
    ):
        raise BnscoreError(
            f"The table of {child!r} has a row for no state of its parents: {listing(labels)}."
        )
    for label, own in zip(labels, places, strict=True):
        number = number * len(own) + own[label]
    return number


def _render(record: GraphRecord) -> str:
    spellings = Counter(node.lower() for node in record.nodes)
    if twins := [node for node in record.nodes if spellings[node.lower()] > 1]:
        raise BnscoreError(f"The format bif cannot tell {listing(twins)} apart. Use xmlbif.")
    lines = ["network unknown {", "}"]
    for name, table in record.tables.items():
        listed = f"[ {len(table.states)} ] {{ {', '.join(table.states)} }}"
        lines += [f"variable {name} {{", f"  type discrete {listed};", "}"]
    for name, table in record.tables.items():
        given = f" | {', '.join(table.parents)}" if table.parents else ""
        lines.append(f"probability ( {name}{given} ) {{")
        keys = itertools.product(*(record.tables[parent].states for parent in table.parents))
        for key, row in zip(keys, table.probabilities.tolist(), strict=True):
            start = f"({', '.join(key)})" if key else "table"
            lines.append(f"  {start} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join([*lines, ""])


BIF = Format(
    partial(_parse, is_dsc=False),
    _render,
    r"network\b[^\n>]{0,200}\s*\{",
    lambda name: re.fullmatch(r"[\w.+<>=-]+", name, re.ASCII) and not _KEYWORDS.fullmatch(name),
    "names and states of ASCII letters, digits and _ . + - < > =, other than its own keywords",
    needs_tables=True,
    takes_identifiers=True,
)
DSC = Format(partial(_parse, is_dsc=True), None, r"belief\s+network\b", needs_tables=True)
