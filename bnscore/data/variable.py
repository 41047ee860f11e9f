"""`Variable`: a name, a kind, and the states of a label."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

UNOBSERVED = -1  # the cell of a discrete variable that a row does not show

# For each variable, its cell in each of some rows: the number of a state, or a measured value.
Cells: TypeAlias = Mapping[str, np.ndarray]


class Kind(enum.StrEnum):
    LABEL = "label"
    ORDERED = "ordered"  # a label whose states stand in their order
    COUNT = "count"
    MEASUREMENT = "measurement"


DISCRETE = frozenset({Kind.LABEL, Kind.ORDERED})


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind
    states: tuple[str, ...] = ()

    @classmethod
    def label(cls, name: str, states: Iterable[str]) -> Variable:
        return cls(name, Kind.LABEL, tuple(states))

    @property
    def is_discrete(self) -> bool:
        """Whether its cells are numbers of states. Otherwise they are values, as floats."""
        return self.kind in DISCRETE

    @property
    def n_groups(self) -> int:
        """Into how many groups it splits a table's rows. A measurement leaves them in one."""
        return len(self.states) or 1

    def is_observed(self, cells: np.ndarray) -> np.ndarray:
        return np.asarray(cells != UNOBSERVED if self.is_discrete else ~np.isnan(cells))

    def empty_cells(self, n_rows: int) -> np.ndarray:
        if self.is_discrete:
            return np.full(n_rows, UNOBSERVED, np.int32)
        return np.full(n_rows, np.nan)
