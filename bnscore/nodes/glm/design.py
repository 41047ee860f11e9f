"""`Design`: every variable's columns as a parent, worked out once for a table."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from bnscore.core.choices import FULL_TABLES
from bnscore.core.errors import BnscoreError, Remedy
from bnscore.core.phrases import listing
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind, Variable
from bnscore.glm.bases import MAX_LEVEL, Contrasts, Spline, Term
from bnscore.scorer.cache import BoundedCache

MAX_STATES = 100  # of a label; a softmax of r states has r − 1 weights for each column
MAX_COLUMNS = 10_000
MAX_NUMBERS = 500_000_000
MAX_KEPT_NUMBERS = 30_000_000
ROWS_PER_BLOCK = 8_192  # so that what is worked out from them stays in the processor's cache

RowChoice = np.ndarray | slice

_OF_TABLES: weakref.WeakKeyDictionary[Encoded, Design] = weakref.WeakKeyDictionary()


def row_blocks(n_rows: int) -> list[slice]:
    return [slice(start, start + ROWS_PER_BLOCK) for start in range(0, n_rows, ROWS_PER_BLOCK)]


def as_input(variable: Variable, cells: np.ndarray) -> np.ndarray:
    """An ordered label enters as its rank, a count as ln(1 + x), and the others as they are."""
    return np.log1p(cells.clip(0)) if variable.kind is Kind.COUNT else cells


class Design:
    """The columns of all the variables, at all their levels, on the table's distinct rows.

    Attributes:
        rows: those rows, in an order that the user's cannot sway.
        levels: the level of each column. Column 0 is the constant.
        scores: those of the families that were fitted so far, by form and criterion.
    """

    def __init__(self, data: Encoded) -> None:
        if refusal := too_large(data):
            raise refusal
        self.rows = data.distinct()
        self._weights = self.rows.row_weights.astype(float)
        self._cells = self.rows.cells()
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
    def of(cls, data: Encoded) -> Design:
        if data not in _OF_TABLES:
            _OF_TABLES[data] = cls(data)
        return _OF_TABLES[data]

    def _term(self, variable: Variable) -> Term:
        cells = as_input(variable, self._cells[variable.name])
        if variable.kind is Kind.LABEL:
            return Contrasts.fitted(cells, len(variable.states), self._weights)
        return Spline.fitted(cells.astype(float), self._weights, MAX_LEVEL)

    @cached_property
    def _matrix(self) -> np.ndarray:
        return self._worked_out(range(len(self.terms)), [MAX_LEVEL] * len(self.terms), slice(None))

    def _worked_out(
        self, variables: Sequence[int], levels: Sequence[int], rows: RowChoice
    ) -> np.ndarray:
        """[column, row]"""
        blocks = [np.empty((0, len(self._weights[rows])))]
        for number, level in zip(variables, levels, strict=True):
            variable = self.rows.variables[number]
            cells = as_input(variable, self._cells[variable.name][rows])
            blocks.append(self.terms[number].up_to(level).columns(cells))
        return np.vstack(blocks)

    def of_variables(
        self, variables: Sequence[int], levels: Sequence[int], rows: RowChoice
    ) -> np.ndarray:
        """[column, row]. A long table's columns are worked out when needed, and not kept."""
        if len(self.levels) * self.rows.n_rows > MAX_KEPT_NUMBERS:
            return self._worked_out(variables, levels, rows)
        places = np.array(self.places_of(variables, levels), int) - 1  # it has no constant
        if isinstance(rows, slice):
            return np.asarray(self._matrix[places, rows])
        return np.asarray(self._matrix[np.ix_(places, rows)])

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
            every_variable = range(len(self.terms))
            roots = np.sqrt(self.weights_for(child))
            products = np.zeros((len(self.levels),) * 2)
            for rows in row_blocks(self.rows.n_rows):
                x = self.of_variables(every_variable, [MAX_LEVEL] * len(self.terms), rows)
                scaled = np.vstack([np.ones(x.shape[1]), x]) * roots[rows]
                products += scaled @ scaled.T
            self._products[key] = products
        return self._products[key]


def too_large(data: Encoded) -> BnscoreError | None:
    crowded = [variable.name for variable in data.variables if len(variable.states) > MAX_STATES]
    if crowded:
        return BnscoreError(
            f"A regression takes at most {MAX_STATES} states, and {listing(crowded)} has more.",
            Remedy("leave that out", "drop", crowded),
        )
    n_columns = sum(len(v.states) if v.kind is Kind.LABEL else 8 for v in data.variables)
    if n_columns > MAX_COLUMNS or n_columns * data.n_rows > MAX_NUMBERS:
        return BnscoreError(
            f"The regressions would need {n_columns:,} columns of {data.n_rows:,} rows; the limits "
            f"are {MAX_COLUMNS:,} columns and {MAX_NUMBERS:,} numbers.",
            Remedy("take full tables", "model", FULL_TABLES),
        )
    return None
