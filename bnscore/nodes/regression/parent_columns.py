"""`ParentColumns`: every variable's columns as a parent, worked out once for a table."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from bnscore.batches.cache import BoundedCache
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind, Variable
from bnscore.regression.terms import MAX_LEVEL, CurveTerm, FactorTerm, Term

MAX_STATES = 100  # of a label; a softmax of r states has r − 1 weights for each column
MAX_COLUMNS = 10_000
MAX_NUMBERS = 500_000_000

_OF_TABLES: weakref.WeakKeyDictionary[Encoded, ParentColumns] = weakref.WeakKeyDictionary()


def as_input(variable: Variable, cells: np.ndarray) -> np.ndarray:
    """An ordered label enters as its rank, a count as ln(1 + x), and the others as they are."""
    return np.log1p(cells.clip(0)) if variable.kind is Kind.COUNT else cells


class ParentColumns:
    """The columns of all the variables, at all their levels, on the table's distinct rows.

    Attributes:
        rows: those rows, in an order that the user's cannot sway.
        matrix: [column, row]. Column 0 is the constant.
        levels: the level of each column.
        scores: those of the families that were fitted so far, by form and criterion.
    """

    def __init__(self, data: Encoded) -> None:
        _check_size(data)
        self.rows = data.distinct()
        self._weights = self.rows.row_weights.astype(float)
        self.terms = [self._term(variable) for variable in data.variables]
        self.levels = [0, *(int(level) for term in self.terms for level in term.levels)]
        self._starts = np.cumsum([1, *(len(term.levels) for term in self.terms)]).tolist()
        self._widths = [
            np.bincount(term.levels, minlength=MAX_LEVEL + 1).cumsum().tolist()
            for term in self.terms
        ]
        self.scores: dict[Hashable, BoundedCache[float]] = {}
        self._products: dict[int | None, np.ndarray] = {}

    @classmethod
    def of(cls, data: Encoded) -> ParentColumns:
        if data not in _OF_TABLES:
            _OF_TABLES[data] = cls(data)
        return _OF_TABLES[data]

    def _term(self, variable: Variable) -> Term:
        cells = as_input(variable, self.rows.column(variable.name))
        if variable.kind is Kind.LABEL:
            return FactorTerm.fitted(cells, len(variable.states), self._weights)
        return CurveTerm.fitted(cells.astype(float), self._weights, MAX_LEVEL)

    @cached_property
    def matrix(self) -> np.ndarray:
        matrix = np.ones((len(self.levels), self.rows.n_rows))
        for number, (variable, term) in enumerate(
            zip(self.rows.variables, self.terms, strict=True)
        ):
            cells = as_input(variable, self.rows.column(variable.name))
            matrix[self.places(number, MAX_LEVEL)] = term.columns(cells)
        return matrix

    def places(self, variable: int, level: int) -> range:
        """The numbers of a variable's columns, up to a level."""
        start = self._starts[variable]
        return range(start, start + self._widths[variable][level])

    def places_of(self, parents: Sequence[int], levels: Sequence[int]) -> list[int]:
        pairs = zip(parents, levels, strict=True)
        return [place for parent, level in pairs for place in self.places(parent, level)]

    def curved_levels(self, variable: int, max_level: int) -> list[int]:
        """The levels that give the variable a further column."""
        widths = self._widths[variable]
        return [level for level in range(1, max_level + 1) if widths[level] > widths[level - 1]]

    def weights_for(self, child: int) -> np.ndarray:
        """Each row's weight in the child's family: 0 where it is set by hand."""
        if self.rows.rows_key(child) is None:
            return self._weights
        return np.where(self.rows.is_left_alone(self.rows.names[child]), self._weights, 0)

    def products_for(self, child: int) -> np.ndarray:
        """The Gram matrix of all the columns, in the rows that count for a child."""
        key = self.rows.rows_key(child)
        if key not in self._products:
            scaled = self.matrix * np.sqrt(self.weights_for(child))
            self._products[key] = scaled @ scaled.T
        return self._products[key]


def _check_size(data: Encoded) -> None:
    crowded = [variable.name for variable in data.variables if len(variable.states) > MAX_STATES]
    if crowded:
        raise BnscoreError(
            f"A regression takes labels of at most {MAX_STATES} states. Take columns of numbers as "
            f"measurements, with {option('continuous', 'auto')}, or give {option('drop', crowded)}."
        )
    n_columns = sum(len(v.states) if v.kind is Kind.LABEL else 8 for v in data.variables)
    if n_columns > MAX_COLUMNS or n_columns * data.n_rows > MAX_NUMBERS:
        raise BnscoreError(
            f"The regressions would need {n_columns:,} columns of {data.n_rows:,} rows; the limits "
            f"are {MAX_COLUMNS:,} columns and {MAX_NUMBERS:,} numbers. Use fewer variables or rows."
        )
