"""The terms that give each state, or each code, a weight of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.data.variable import Cells, Kind, Variable
from bnscore.glm.bases import Contrasts
from bnscore.glm.coefficient import contrasts_of
from bnscore.glm.terms.term import Change, Readable, Rows, Term
from bnscore.graph.annotations import TermChoice

MANY_STATES = 6  # from so many, their weights may be shrunk together
LEVELS = range(4)


@dataclass(frozen=True, eq=False)
class Factor(Term):
    """That of a categorical parent. At a higher level, its weights are shrunk more."""

    contrasts: Contrasts
    level: int = 0

    name = "factor"

    @classmethod
    def offers(cls, rows: Encoded, present: Sequence[TermChoice]) -> list[TermChoice]:
        parents = present[0].parents
        variable = rows.variable(parents[0])
        if variable.kind is not Kind.LABEL or len(variable.states) < MANY_STATES:
            return []
        return [TermChoice(cls.name, parents, level) for level in LEVELS[1:]]

    @classmethod
    def fitted(cls, rows: Rows, variables: tuple[Variable, ...]) -> Self:
        (variable,) = variables
        states = rows.table.column(variable.name)
        return cls(
            variables, Contrasts.fitted(states, len(variable.states), rows.table.row_weights)
        )

    def at(self, level: int) -> Self:
        return replace(self, level=level)

    @cached_property
    def levels(self) -> np.ndarray:
        return np.full(len(self.contrasts.shares) - 1, self.level)

    @property
    def log_prior(self) -> float:
        return -math.log(len(LEVELS)) if self.level else 0.0

    def columns(self, cells: Cells) -> np.ndarray:
        return self.contrasts.columns(cells[self.variables[0].name])

    @property
    def in_words(self) -> str:
        return "shrunk in" if self.level else ""

    @property
    def _label(self) -> Variable:
        return self.variables[0]

    @property
    def _by_state(self) -> np.ndarray:
        """[state, column]"""
        return self.contrasts.columns(np.arange(len(self.contrasts.shares))).T

    def changes(self) -> list[Change]:
        by_state = self._by_state
        pairs = contrasts_of(self._label, self.contrasts.shares)
        return [Change(words, by_state[state] - by_state[first]) for state, first, words in pairs]

    def readable(self, weights: np.ndarray) -> Readable:
        """The effect of each state against the first."""
        first, *others = self._by_state @ weights.T
        names = (f"{self._label.name} = {state}" for state in self._label.states[1:])
        return Readable(first, {n: effect - first for n, effect in zip(names, others, strict=True)})

    def to_json(self) -> dict[str, Any]:
        shares = self.contrasts.shares
        return {"shares": shares.tolist(), "levels": self.levels.tolist()}

    @classmethod
    def from_json(cls, variables: tuple[Variable, ...], entry: Any) -> Self:
        shares = np.array(entry["shares"], float).reshape(len(variables[0].states))
        return cls(variables, Contrasts(shares), int(max(entry.get("levels", []), default=0)))


@dataclass(frozen=True, eq=False)
class Codes(Factor):
    """Whole numbers as a factor, for they may name things, as clinics' numbers do."""

    codes: tuple[float, ...] = ()

    name = "codes"

    @classmethod
    def offers(cls, rows: Encoded, present: Sequence[TermChoice]) -> list[TermChoice]:
        parents = present[0].parents
        has_codes = rows.shape(parents[0]).codes
        return [TermChoice(cls.name, parents, level) for level in LEVELS if has_codes]

    @classmethod
    def fitted(cls, rows: Rows, variables: tuple[Variable, ...]) -> Self:
        name = variables[0].name
        codes = rows.table.shape(name).codes
        contrasts = Contrasts.fitted(
            _nearest(codes, rows.table.column(name)), len(codes), rows.table.row_weights
        )
        return cls(variables, contrasts, codes=codes)

    @property
    def log_prior(self) -> float:
        return -math.log(2 * len(LEVELS))

    def columns(self, cells: Cells) -> np.ndarray:
        """A new code has the average weight. A drawn value, which is not whole, has the nearest."""
        values = cells[self.variables[0].name]
        places = _nearest(self.codes, values)
        is_new = (values % 1 == 0) & (values != np.take(self.codes, places))
        return np.asarray(self.contrasts.columns(places) * ~is_new)

    @property
    def in_words(self) -> str:
        return "with codes in"

    @property
    def _label(self) -> Variable:
        variable = self.variables[0]
        return Variable.label(variable.name, variable.states or (f"{c:.0f}" for c in self.codes))

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"codes": self.codes}

    @classmethod
    def from_json(cls, variables: tuple[Variable, ...], entry: Any) -> Self:
        codes = tuple(map(float, entry["codes"]))
        shares = np.array(entry["shares"], float).reshape(len(codes))
        return cls(variables, Contrasts(shares), int(max(entry["levels"])), codes)


def _nearest(codes: Sequence[float], values: np.ndarray) -> np.ndarray:
    halves = np.array(codes) / 2
    return np.asarray(np.searchsorted(halves[:-1] + halves[1:], values))
