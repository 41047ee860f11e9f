"""Our own labels, of bins and of missing cells, in the formats whose states are identifiers.

`(-1.5, 2]` is written as `bin_m1p5_to_2`, with every digit of its cuts, and is read back as it was.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bnscore.data.bins import bin_labels
from bnscore.data.variable import Variable
from bnscore.formats.graph_record import GraphRecord
from bnscore.tables.sourced_frame import MISSING_STATE

_MISSING = "bnscore_missing"
_NUMBER = re.compile(r"(?<=_)m?\d+(?:p\d+)?(?:em?\d{1,3})?(?=_|\Z)")


def with_identifiers(record: GraphRecord) -> GraphRecord:
    """Respell the states, before writing BIF, XDSL or NET."""
    spelled = {name: _identifiers(points) for name, points in record.cuts.items()}
    return _respelled(record, spelled, {MISSING_STATE: _MISSING})


def with_labels(record: GraphRecord) -> GraphRecord:
    """Undo that after reading, and recover the cuts from the bins' identifiers."""
    spelled = {}
    cuts = {}
    for name, table in record.tables.items():
        ends = (end for state in table.states for end in _NUMBER.findall(state))
        points = sorted({float(end.replace("m", "-").replace("p", ".")) for end in ends})
        labels = {word: label for label, word in _identifiers(points).items()}
        if points and set(table.states) <= {*labels, _MISSING}:
            spelled[name] = labels
            cuts[name] = points
    return replace(_respelled(record, spelled, {_MISSING: MISSING_STATE}), cuts=cuts)


def _identifiers(points: Sequence[float]) -> dict[str, str]:
    if not points:
        return {}
    digits = (repr(point).removesuffix(".0").replace("+", "") for point in points)
    ends = [text.replace("-", "m").replace(".", "p") for text in digits]
    between = (f"bin_{a}_to_{b}" for a, b in itertools.pairwise(ends))
    words = [f"bin_upto_{ends[0]}", *between, f"bin_above_{ends[-1]}"]
    return dict(zip(bin_labels(points), words, strict=True))


def _respelled(
    record: GraphRecord, by_node: Mapping[str, dict[str, str]], for_all: dict[str, str]
) -> GraphRecord:
    variables = {}
    for name, table in record.tables.items():
        spelling = by_node.get(name, {}) | for_all
        variables[name] = Variable.label(name, (spelling.get(s, s) for s in table.states))
    tables = {
        name: replace(
            table,
            variable=variables[name],
            parent_variables=tuple(variables[parent] for parent in table.parents),
        )
        for name, table in record.tables.items()
    }
    return replace(record, distributions=tables)
