"""`Term`: what one parent, or a pair of them, adds to a linear predictor."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from bnscore.core.context import CONTEXT
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Cells, Variable
from bnscore.graph.annotations import TermChoice


class Change(NamedTuple):
    """A change in a parent, which a coefficient is given for."""

    words: str
    columns: np.ndarray  # what it adds to each of the term's columns
    per: str = ""
    to_standard: float = 1.0
    note: str = ""


class Readable(NamedTuple):
    """A term's weights in its parents' own units. Each array has a number for each predictor."""

    constant: np.ndarray | float  # what moves to the intercept
    weights: dict[str, np.ndarray]


class Rows(Protocol):
    """What a term is fitted to."""

    table: Encoded

    def line_of(self, variable: Variable) -> Term:
        """Its term of level 0, on its scale."""


@dataclass(frozen=True, eq=False)
class Term(ABC):
    """A family has one term for each parent, and may have one for each pair of parents.

    A term is fitted to some weighted rows, so that its columns have a known size there, and then
    serves any rows. The prior of a column of level ℓ is 2^ℓ times as narrow as that of a line.

    Attributes:
        variables: its parents, each on the scale on which it enters.
    """

    variables: tuple[Variable, ...]

    name: ClassVar[str]
    n_parents: ClassVar[int] = 1
    is_by_subject: ClassVar[bool] = False  # whether its second parent is the subject

    @cached_property
    def needs_context(self) -> bool:
        return any(variable.name in CONTEXT for variable in self.variables)

    @classmethod
    @abstractmethod
    def offers(cls, rows: Encoded, present: Sequence[TermChoice]) -> list[TermChoice]:
        """Those that are worth trying for some parents. `present` has each one's own term."""

    @classmethod
    @abstractmethod
    def fitted(cls, rows: Rows, variables: tuple[Variable, ...]) -> Self:
        """With all the columns that any of its levels has."""

    def at(self, level: int) -> Self:
        """Its columns are the leading ones of this term."""
        return self

    @property
    @abstractmethod
    def levels(self) -> np.ndarray:
        """That of each column."""

    @property
    def log_prior(self) -> float:
        """Of its odds against a line or a factor."""
        return 0.0

    @abstractmethod
    def columns(self, cells: Cells) -> np.ndarray:
        """[column, row]"""

    def held_columns(self, cells: Cells, ranges: Cells) -> np.ndarray:
        """The same, except that beyond its parents' ranges only a line goes on."""
        columns = self.columns(cells)
        if ranges and self.levels.any():
            names = [variable.name for variable in self.variables]
            held = {n: cells[n].clip(*ranges[n]) if n in ranges else cells[n] for n in names}
            return np.where(self.levels[:, None] > 0, self.columns(held), columns)
        return columns

    @property
    def usual_cell(self) -> np.ndarray:
        """A value of its first parent that it surely serves."""
        return np.zeros(1, self.variables[0].empty_cells(0).dtype)

    @property
    def in_words(self) -> str:
        """What sets it apart from a line or a factor, to be followed by its parents' names."""
        return ""

    @abstractmethod
    def changes(self) -> list[Change]: ...

    def readable(self, weights: np.ndarray) -> Readable:
        """`weights` is [predictor, column]."""
        name = f"{self.name} of {' and '.join(v.modelled_name for v in self.variables)}"
        return Readable(0.0, {f"{name} ({k})": column for k, column in enumerate(weights.T, 1)})

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """All but its name and its variables."""

    @classmethod
    @abstractmethod
    def from_json(cls, variables: tuple[Variable, ...], entry: Any) -> Self:
        """What is not sound raises one of the errors that `malformed_means` takes."""
