"""`Design`: the terms of a table's regressions, each fitted once, and their columns."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnscore.core.choices import FULL_TABLES
from bnscore.core.context import CYCLES, STEP, SUBJECT, TIME, WEIGHT
from bnscore.core.errors import BnscoreError, Remedy
from bnscore.core.phrases import listing
from bnscore.core.scales import OWN_UNITS, Scale
from bnscore.core.series import Lagged
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind, Variable
from bnscore.glm.terms.curve import line_type
from bnscore.glm.terms.registry import term_named
from bnscore.glm.terms.term import Term
from bnscore.graph.annotations import TermChoice
from bnscore.scorer.cache import BoundedCache

if TYPE_CHECKING:
    from bnscore.nodes.glm.compiled.bank import Bank
    from bnscore.nodes.glm.compiled.batch import Batch
    from bnscore.nodes.glm.gram import Gram

MAX_STATES = 100  # of a label; a softmax of r states has r − 1 weights for each column
MAX_COLUMNS = 10_000
MAX_NUMBERS = 500_000_000
MAX_KEPT_NUMBERS = 30_000_000
ROWS_PER_BLOCK = 8_192  # so that what is worked out from them stays in the processor's cache

RowChoice = np.ndarray | slice
TermTypes = tuple[type[Term], ...]

_OF_TABLES: weakref.WeakKeyDictionary[Encoded, Design] = weakref.WeakKeyDictionary()


def row_blocks(n_rows: int) -> list[slice]:
    return [slice(start, start + ROWS_PER_BLOCK) for start in range(0, n_rows, ROWS_PER_BLOCK)]


class Block(NamedTuple):
    """A fitted term, and what a fit asks of it again and again."""

    choice: TermChoice
    term: Term
    basis: TermChoice  # equal for terms whose columns begin alike
    levels: list[int]


class Design:
    """All the regressions of one table share it.

    Attributes:
        table: the distinct rows, in an order that the user's cannot sway.
        grams: for each set of rows that some child's family has.
        scores: those of the families that were fitted so far, by form and criterion.
        losses: those of `Form.sure_loss`.
        banks, batches: what the kernels work with, by the types of term, and by form and child.
    """

    def __init__(self, data: Encoded) -> None:
        if refusal := too_large(data):
            raise refusal
        self.table = data.distinct()
        self.grams: dict[Hashable, Gram] = {}
        self.scores: dict[Hashable, BoundedCache[float]] = {}
        self.losses: dict[Hashable, float] = {}
        self.banks: dict[TermTypes, Bank | None] = {}
        self.batches: dict[Hashable, Batch | None] = {}
        self._weights = self.table.row_weights.astype(float)
        self._cells = {**self.table.cells(), **self.table.context, WEIGHT: self._weights}
        self._fullest: dict[TermChoice, Term] = {}
        self._blocks: dict[TermChoice, Block] = {}
        self._offers: dict[Hashable, list[Block]] = {}
        self._columns: dict[TermChoice, np.ndarray] = {}
        self._room = MAX_KEPT_NUMBERS

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"banks": {}, "batches": {}}

    @classmethod
    def of(cls, data: Encoded) -> Design:
        if data not in _OF_TABLES:
            _OF_TABLES[data] = cls(data)
        return _OF_TABLES[data]

    @staticmethod
    def scores_kept_for(data: Encoded) -> dict[Hashable, BoundedCache[float]]:
        """Its `scores`, without making a design for a table that has none."""
        return _OF_TABLES[data].scores if data in _OF_TABLES else {}

    def weights_for(self, child: int) -> np.ndarray:
        """Each row's weight in the child's family: 0 where it is set by hand."""
        if self.table.rows_key(child) is None:
            return self._weights
        return np.where(self.table.is_left_alone(self.table.names[child]), self._weights, 0)

    def has_intercepts(self, child: int) -> bool:
        """Whether the child may have one for each subject."""
        is_constant = len(self.table.variables[child].states) == 1
        return bool(self.table.n_subjects) and self._heeds_context(child) and not is_constant

    def _heeds_context(self, child: int) -> bool:
        """An earlier step has only a margin, for the rows that do not reach back to it."""
        name = self.table.names[child]
        is_earlier = STEP in self.table.context and Lagged.of(name).lag
        return name not in self.table.between and not is_earlier

    @cached_property
    def by_subject(self) -> np.ndarray:
        """The rows, sorted by it."""
        return np.argsort(self.table.context[SUBJECT], kind="stable")

    # Terms

    def context_lines(self, child: int | None = None) -> list[Block]:
        """Those of the seasons, and then of the time itself, if the child heeds them."""
        names = [name for name in (*CYCLES, TIME) if name in self.table.context]
        return list(map(self.line, names)) if child is None or self._heeds_context(child) else []

    def line(self, name: str, scale: Scale | None = None) -> Block:
        """A variable's term of level 0, by default on the scale that is best for it alone."""
        scale = scale or self.table.shape(name).scales[0]
        scales = () if scale.name == OWN_UNITS.name else (scale.name,)
        return self.block(TermChoice(line_type(self.table.variable(name)).name, (name,), 0, scales))

    def line_of(self, variable: Variable) -> Term:
        return self.line(variable.name, variable.scale).term

    def block(self, choice: TermChoice) -> Block:
        block = self._blocks.get(choice)
        if block is None:
            basis = choice._replace(level=0)
            term = self.fullest(basis).at(choice.level)
            block = self._blocks[choice] = Block(choice, term, basis, term.levels.tolist())
        return block

    def fullest(self, basis: TermChoice) -> Term:
        if basis not in self._fullest:
            scales = basis.scales or (OWN_UNITS.name,) * len(basis.parents)
            variables = tuple(map(self._on_scale, basis.parents, scales))
            self._fullest[basis] = term_named(basis.name).fitted(self, variables)
        return self._fullest[basis]

    def _on_scale(self, name: str, scale: str) -> Variable:
        variable, shape = self.table.variable(name), self.table.shape(name)
        return variable if scale == OWN_UNITS.name else variable.on(shape.scale_named(scale))

    def offers(self, types: TermTypes, present: tuple[TermChoice, ...]) -> list[Block]:
        """For one parent or two, given their own terms. Levels that add nothing are left out."""
        key = (types, present)
        if key not in self._offers:
            is_by_subject = present[-1].parents == (SUBJECT,)
            fitting = (
                k for k in types if (k.n_parents, k.is_by_subject) == (len(present), is_by_subject)
            )
            choices = (choice for kind in fitting for choice in kind.offers(self.table, present))
            distinct: dict[Hashable, Block] = {}
            for block in map(self.block, choices):
                distinct.setdefault((block.basis, *block.levels), block)
            self._offers[key] = [block for block in distinct.values() if block.levels]
        return self._offers[key]

    def offers_beside(self, types: TermTypes, *present: TermChoice) -> list[Block]:
        return [new for new in self.offers(types, present) if new.choice != present[0]]

    # Columns

    def columns(self, blocks: Sequence[Block], rows: RowChoice) -> np.ndarray:
        """[column, row], after a constant."""
        widths = [len(block.levels) for block in blocks]
        x = np.empty((1 + sum(widths), len(self._weights[rows])))
        x[0] = 1
        end = 1
        for block, width in zip(blocks, widths, strict=True):
            x[end : end + width] = self.columns_of(block.basis, block.term, rows)
            end += width
        return x

    def columns_of(self, basis: TermChoice, term: Term, rows: RowChoice) -> np.ndarray:
        """A long table's are worked out when needed, and not kept."""
        kept = self._columns.get(basis)
        if kept is None:
            fullest = self.fullest(basis)
            size = len(fullest.levels) * self.table.n_rows
            if size > self._room and not term.is_by_subject:
                return term.columns({name: self._cells[name][rows] for name in basis.parents})
            self._room -= size
            kept = self._columns[basis] = fullest.columns(self._cells)
        return np.asarray(kept[: len(term.levels), rows])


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
