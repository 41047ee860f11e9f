"""The term by which one parent's effect depends on another."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnscore.core.scales import Scale
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Cells, Kind, Variable
from bnscore.glm.terms.curve import line_type
from bnscore.glm.terms.term import Change, Readable, Rows, Term
from bnscore.graph.annotations import TermChoice

LEVEL = 1
MAX_COLUMNS = 16


@dataclass(frozen=True, eq=False)
class Interaction(Term):
    """The products of two parents' lines. Those are centred, so that each parent's own term still
    gives its effect where the other is at its average."""

    lines: tuple[Term, ...]

    name = "interaction"
    n_parents = 2

    @classmethod
    def offers(cls, rows: Encoded, present: Sequence[TermChoice]) -> list[TermChoice]:
        choice = cls.of(*present)
        variables = map(rows.variable, choice.parents)
        width = math.prod(len(v.states) - 1 for v in variables if v.kind is Kind.LABEL)
        return [choice] if 0 < width <= MAX_COLUMNS else []

    @classmethod
    def of(cls, *present: TermChoice) -> TermChoice:
        """That of two parents, each on the scale of its own term."""
        parents = tuple(choice.parents[0] for choice in present)
        scales = tuple((*choice.scales, Scale.name)[0] for choice in present)
        return TermChoice(cls.name, parents, LEVEL, () if set(scales) == {Scale.name} else scales)

    @classmethod
    def fitted(cls, rows: Rows, variables: tuple[Variable, ...]) -> Self:
        return cls(variables, tuple(map(rows.line_of, variables)))

    @cached_property
    def levels(self) -> np.ndarray:
        return np.full(math.prod(len(line.levels) for line in self.lines), LEVEL)

    def columns(self, cells: Cells) -> np.ndarray:
        first, second = (line.columns(cells) for line in self.lines)
        return np.asarray((first[:, None] * second).reshape(len(self.levels), -1))

    @property
    def in_words(self) -> str:
        return "with an interaction in"

    def changes(self) -> list[Change]:
        """How much the first parent's coefficient changes with the second."""
        other = self.variables[1].name
        return [
            Change(
                f"{a.words} × {other} ({f'per {b.per}' if b.words == 'slope' else b.words})",
                np.kron(a.columns, b.columns),
                a.per,
                a.to_standard * b.to_standard,
                a.note or b.note,
            )
            for a, b in itertools.product(*(line.changes() for line in self.lines))
        ]

    def readable(self, weights: np.ndarray) -> Readable:
        name = " × ".join(variable.modelled_name for variable in self.variables)
        if len(self.levels) == 1:
            return Readable(0.0, {f"{name} (standardised)": weights[:, 0]})
        numbered = enumerate(weights.T, 1)
        return Readable(0.0, {f"{name} (contrast {k})": column for k, column in numbered})

    def to_json(self) -> dict[str, Any]:
        return {"lines": [line.to_json() for line in self.lines]}

    @classmethod
    def from_json(cls, variables: tuple[Variable, ...], entry: Any) -> Self:
        pairs = zip(variables, entry["lines"], strict=True)
        return cls(variables, tuple(line_type(v).from_json((v,), line) for v, line in pairs))
