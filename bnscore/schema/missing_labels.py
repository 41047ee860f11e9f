"""Which labels of a table mean that a cell is missing."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from bnscore.core.phrases import listing
from bnscore.tables.column import Column
from bnscore.tables.label_warnings import are_numbers
from bnscore.tables.labels import MISSING_MARKERS
from bnscore.tables.missing_codes import missing_codes
from bnscore.tables.numbers import parse_numbers, proven_marks


class MissingLabels(NamedTuple):
    """`na` applies to all columns. So a label is safe only if it means missing wherever it is."""

    safe: list[str]
    doubts: list[str]

    @classmethod
    def of(cls, columns: Mapping[str, Column]) -> MissingLabels:
        suspects = {name: _suspects(column) for name, column in columns.items()}
        safe = []
        doubts = []
        for label in sorted(set().union(*suspects.values())):
            where = [name for name in columns if label in suspects[name]]
            others = [
                n for n, column in columns.items() if n not in where and label in column.labels
            ]
            if others:
                doubts.append(
                    f"{label!r} seems to mean missing in {listing(where)}, but not in "
                    f"{listing(others)}. Empty the cells that are missing, in the file."
                )
            else:
                safe.append(label)
        return cls(safe, doubts)


def _suspects(column: Column) -> set[str]:
    markers = {label for label in column.labels if label.lower() in MISSING_MARKERS}
    rest = [label for label in column.labels if label not in markers]
    if len(rest) > 2 and all(re.fullmatch("[A-Z]{2}", label) for label in rest):
        markers.discard("NA")  # Namibia, or North America
    if rest and are_numbers(rest):
        numbers = parse_numbers(rest, "," if proven_marks(rest) == {","} else ".")
        codes = missing_codes(numbers)
        markers |= {label for label, number in zip(rest, numbers, strict=True) if number in codes}
    return markers
