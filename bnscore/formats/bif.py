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
from bnscore.core.phrases import listing, shorten
from bnscore.formats import block_grammar
from bnscore.formats.block_grammar import Block
from bnscore.formats.graph_record import Format, GraphRecord, ListedTable, parse_probabilities
from bnscore.formats.listed_tables import record_of
from bnscore.inference.assembly import MAX_CELLS

States = Mapping[str, tuple[str, ...]]

_KEYWORDS = re.compile(r"variable|probability|network|property|table|default")
_COMMENT = r"//[^\n]*|/\*(?s:.*?)\*/"
# Marks a table such as a noisy-MAX: in DSC by a statement, and in BIF by a property.
_FUNCTION = re.compile(r'function\b.*|property\s+"?function\s+\w+"?', re.IGNORECASE | re.DOTALL)


def _parse(text: str, *, is_dsc: bool) -> GraphRecord:
    declaring = "node" if is_dsc else "variable"
    keywords = (declaring, "probability")
    blocks = list(block_grammar.parse_blocks(text, keywords, _COMMENT, free_text=r"property\s"))
    states = _declared_states([block for block in blocks if block.keyword == declaring])
    tables = []
    with_function = []
    n_cells = 0
    for block in blocks:
        if block.keyword != "probability":
            continue
        child, *parents = block_grammar.family_of(block, states, needs_bar=False)
        n_cells += math.prod(len(states[name]) for name in (child, *parents))
        if n_cells > MAX_CELLS:  # with a default row, even a short file can have that many
            raise BnscoreError(f"Its tables have more cells than the limit, {MAX_CELLS:,}.")
        if any(map(_FUNCTION.fullmatch, block.statements)):
            with_function.append(child)
        if with_function:  # only the graph will be kept
            numbers = np.empty(0)
        else:
            numbers = _probabilities(child, parents, block, states, is_dsc=is_dsc)
        tables.append((child, ListedTable(states[child], tuple(parents), numbers)))
    if without_table := states.keys() - dict(tables):
        raise BnscoreError(f"There is no table for {listing(sorted(without_table))}.")
    if with_function:
        reason = f"{listing(with_function)} has a function, not a table"
        return GraphRecord.without_tables(tables, reason)
    return record_of(tables)


def _declared_states(declarations: list[Block]) -> States:
    states = {}
    for block in declarations:
        name = " ".join(block_grammar.words(block.header))
        states[name] = _states(name, block)
    if len(states) < len(declarations):
        raise BnscoreError("It declares a variable twice.")
    return states


def _states(name: str, block: Block) -> tuple[str, ...]:
    for statement in block.statements:
        listed = block_grammar.inside(statement, "{}")
        if block_grammar.keyword_of(statement) == "type" and listed is not None:
            size = re.match(r"[^{\[]*\[\s*([0-9]{1,9})\s*\]", statement)
            count = int(size[1]) if size else None
            states = block_grammar.labels(listed, count)
            if count not in (None, len(states)):
                raise BnscoreError(
                    f"{name!r} declares {count} states, and lists {listing(states)}."
                )
            return tuple(states)
    raise BnscoreError(f"{name!r} lists no states. Only discrete variables can be read.")


def _probabilities(
    child: str, parents: list[str], block: Block, states: States, *, is_dsc: bool
) -> np.ndarray:
    """The child's table, from statements that give all of it, one row, or a default row."""
    parent_codes = [_codes(states[parent], by_number=is_dsc) for parent in parents]
    n_rows = math.prod(len(states[parent]) for parent in parents)
    n_states = len(states[child])
    rows = np.full((n_rows, n_states), np.nan)
    default: np.ndarray | float = np.nan
    is_given = np.zeros(n_rows + 1, bool)  # the last place is the default row's
    for statement in block.statements:
        keyword = block_grammar.keyword_of(statement)
        if keyword == "property":
            continue
        key, numbers = _key_and_numbers(child, statement)
        is_whole_table = key is None and keyword != "default"
        needed = rows.size if is_whole_table else n_states
        if len(numbers) != needed:
            raise BnscoreError(
                f"The table of {child!r} has {len(numbers):,} numbers for {needed:,} cells."
            )
        places: int | slice = slice(n_rows)
        if key is not None:
            places = _row_number(child, key, parent_codes)
            rows[places] = numbers
        elif keyword == "default":
            places = n_rows
            default = numbers
        elif is_dsc:
            rows[:] = numbers.reshape(n_rows, n_states)
        else:  # unlike everywhere else, BIF lets the child vary slowest here
            rows[:] = numbers.reshape(n_states, n_rows).T
        if is_given[places].any():
            raise BnscoreError(
                f"The table of {child!r} gives a row twice, the second time in "
                f"{shorten(statement)}. Remove one."
            )
        is_given[places] = True
    rows = np.where(np.isnan(rows), default, rows)
    if np.isnan(rows).any():
        raise BnscoreError(f"The table of {child!r} lacks a row, and has no default.")
    return rows


def _codes(states: Sequence[str], *, by_number: bool) -> dict[str, int]:
    """Each state's code, under what a row's key calls it: in DSC its number, in BIF its name."""
    if by_number:
        return {str(code): code for code in range(len(states))}
    return {state: code for code, state in enumerate(states)}


def _key_and_numbers(child: str, statement: str) -> tuple[str | None, np.ndarray]:
    """The parents' states, if the statement is for one row, and its probabilities."""
    key = None
    if statement.startswith("("):
        key, _, statement = statement[1:].rpartition(")")
    words = block_grammar.number_words(statement)
    if block_grammar.keyword_of(statement) in ("table", "default"):
        words = words[1:]
    return key, parse_probabilities(child, words)


def _row_number(child: str, key: str, parent_codes: Sequence[Mapping[str, int]]) -> int:
    """The row for these states of the parents, of which the last varies fastest."""
    labels = block_grammar.labels(key, len(parent_codes))
    if len(labels) != len(parent_codes) or any(
        label not in codes for label, codes in zip(labels, parent_codes, strict=True)
    ):
        raise BnscoreError(
            f"The table of {child!r} has a row for no state of its parents: {listing(labels)}."
        )
    number = 0
    for label, codes in zip(labels, parent_codes, strict=True):
        number = number * len(codes) + codes[label]
    return number


def _render(record: GraphRecord) -> str:
    spellings = Counter(node.lower() for node in record.nodes)
    if ambiguous := [node for node in record.nodes if spellings[node.lower()] > 1]:
        raise BnscoreError(f"The format bif cannot tell {listing(ambiguous)} apart. Use xmlbif.")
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


def _holds_name(name: str) -> bool:
    return bool(re.fullmatch(r"[\w.+<>=-]+", name, re.ASCII)) and not _KEYWORDS.fullmatch(name)


BIF = Format(
    parse=partial(_parse, is_dsc=False),
    render=_render,
    opening=r"network\b[^\n>]{0,200}\s*\{",
    holds_name=_holds_name,
    name_rule=(
        "names and states of ASCII letters, digits and _ . + - < > =, other than its own keywords"
    ),
    needs_tables=True,
    takes_identifiers=True,
)
DSC = Format(
    parse=partial(_parse, is_dsc=True),
    render=None,
    opening=r"belief\s+network\b",
    needs_tables=True,
)
