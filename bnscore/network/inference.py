"""Queries with unobserved variables, which pgmpy's variable elimination answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bnscore.errors import BnscoreError
from bnscore.formats.bif import to_pgmpy
from bnscore.formats.record import GraphRecord
from bnscore.network.rows import UNOBSERVED

Codes = Mapping[str, np.ndarray]


def log_conditionals(record: GraphRecord, codes: Codes, target: str) -> np.ndarray:
    """ln p(target | the observed cells), a row for each row."""
    query = _Query(record)
    return _for_distinct_rows(codes, lambda seen: query.log_distribution(target, seen))


def log_probabilities(record: GraphRecord, codes: Codes) -> np.ndarray:
    """ln p(the observed cells) of each row, by the chain rule in topological order."""
    query = _Query(record)

    def chain(seen: dict[str, int]) -> float:
        total = 0.0
        given: dict[str, int] = {}
        for name in record.tables:
            if name in seen and total > -np.inf:
                total += query.log_distribution(name, given, is_last=True)[seen[name]]
                given[name] = seen[name]
        return total

    return _for_distinct_rows(codes, chain)


def _for_distinct_rows(codes: Codes, answer: Callable[[dict[str, int]], Any]) -> np.ndarray:
    distinct, inverse = np.unique(np.column_stack([*codes.values()]), axis=0, return_inverse=True)
    answers = [
        answer({name: code for name, code in zip(codes, row, strict=True) if code != UNOBSERVED})
        for row in distinct.tolist()
    ]
    return np.array(answers)[inverse.ravel()]


class _Query:
    def __init__(self, record: GraphRecord) -> None:
        from pgmpy.inference import VariableElimination

        self._tables = record.tables
        self._engine = VariableElimination(to_pgmpy(record))

    def log_distribution(
        self, name: str, seen: dict[str, int], is_last: bool = False
    ) -> np.ndarray:
        """`is_last` promises that nothing seen descends from the variable."""
        table = self._tables[name]
        with np.errstate(divide="ignore", invalid="ignore"):
            if is_last and all(parent in seen for parent in table.parents):
                sizes = [len(self._tables[parent].states) for parent in table.parents]
                return np.log(
                    table.probabilities.reshape(*sizes, -1)[*map(seen.get, table.parents)]
                )
            evidence = {other: self._tables[other].states[code] for other, code in seen.items()}
            try:
                return np.log(self._engine.query([name], evidence, show_progress=False).values)
            except MemoryError:
                raise BnscoreError(
                    f"Exact inference for {name!r} does not fit in memory. Observe more variables, "
                    "or use a sparser graph."
                ) from None
