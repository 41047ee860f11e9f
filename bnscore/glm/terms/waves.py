"""The term of a season that rises and falls smoothly, which needs fewer columns than a factor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnscore.core.context import CYCLES
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Cells, Variable
from bnscore.glm.terms.term import Change, Rows, Term
from bnscore.graph.annotations import TermChoice

N_HARMONICS = 3


@dataclass(frozen=True, eq=False)
class Waves(Term):
    """A cosine and a sine of the place in a cycle. Each level adds the next harmonic."""

    level: int = N_HARMONICS - 1

    name = "waves"

    @classmethod
    def offers(cls, rows: Encoded, present: Sequence[TermChoice]) -> list[TermChoice]:
        parents = present[0].parents
        is_long = parents[0] in rows.context and len(CYCLES.get(parents[0], ())) > 2 * N_HARMONICS
        return [TermChoice(cls.name, parents, level) for level in range(N_HARMONICS) if is_long]

    @classmethod
    def fitted(cls, rows: Rows, variables: tuple[Variable, ...]) -> Self:
        return cls(variables)

    def at(self, level: int) -> Self:
        return replace(self, level=level)

    @cached_property
    def levels(self) -> np.ndarray:
        return np.arange(self.level + 1).repeat(2)

    def columns(self, cells: Cells) -> np.ndarray:
        (cycle,) = self.variables
        turns = np.outer(self.levels + 1, cells[cycle.name] / len(cycle.states))
        turns[1::2] -= 0.25
        return np.asarray(math.sqrt(2) * np.cos(2 * np.pi * turns))

    def changes(self) -> list[Change]:
        return []

    def to_json(self) -> dict[str, Any]:
        return {"level": self.level}

    @classmethod
    def from_json(cls, variables: tuple[Variable, ...], entry: Any) -> Self:
        return cls(variables, range(N_HARMONICS).index(entry["level"]))
