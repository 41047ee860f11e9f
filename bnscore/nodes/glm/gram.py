"""`Gram`: the weighted products of a design's columns, each worked out when first needed.

Once they are, a normal regression takes no longer on many rows than on few.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy

from bnscore.core.context import SUBJECT
from bnscore.graph.annotations import TermChoice
from bnscore.nodes.glm.design import Block, Design, row_blocks

MAX_COLUMNS_OF_PAIRS = 1_500  # beyond so many, those of all pairs of parents are forgotten


class Gram:
    """Column 0 is the constant. A product that is not known yet is NaN."""

    def __init__(self, design: Design, weights: np.ndarray) -> None:
        self._design = design
        self.roots = np.sqrt(weights)
        self.n_samples = float(weights.sum())
        self._matrix = np.array([[self.n_samples]])
        self._places: dict[TermChoice, list[int]] = {}
        self._sums: dict[TermChoice, np.ndarray] = {}
        self._size = 1
        self._size_of_pairs = 0

    @classmethod
    def of(cls, design: Design, child: int, *, omits_heaps: bool = False) -> Gram:
        """On the rows that count for a child."""
        table = design.table
        omits_heaps = omits_heaps and table.variables[child].heaps is not None
        key = (child, "rest") if omits_heaps else table.rows_key(child)
        if key not in design.grams:
            is_counted = table.has_density(table.names[child]) if omits_heaps else True
            design.grams[key] = cls(design, design.weights_for(child) * is_counted)
        return design.grams[key]

    def products(self, blocks: Sequence[Block]) -> np.ndarray:
        """Of the constant, and then these terms' columns."""
        if self._size_of_pairs > MAX_COLUMNS_OF_PAIRS:
            self._forget_pairs()
        numbers = [0]
        for block in blocks:
            of_basis = self._places.get(block.basis)
            numbers += (of_basis or self._add(block.basis))[: len(block.levels)]
        places = np.array(numbers)
        products = self._among(places)
        if math.isnan(products.sum()):
            is_wanted = np.isnan(products).any(axis=0)
            wanted = set(places[is_wanted].tolist())
            bases = dict.fromkeys(block.basis for block in blocks if block.levels)
            self._work_out([basis for basis in bases if self._places[basis][0] in wanted])
            products = self._among(places)
        return products

    def subject_sums(self, blocks: Sequence[Block]) -> np.ndarray:
        """[subject, column], of the same columns."""
        for block in blocks:
            if block.basis not in self._sums:
                fullest = self._design.fullest(block.basis)
                columns = self._design.columns_of(block.basis, fullest, slice(None))
                self._sums[block.basis] = self._by_subject @ columns.T
        sums = (self._sums[block.basis][:, : len(block.levels)] for block in blocks)
        return np.hstack([self._sizes[:, None], *sums])

    @cached_property
    def _by_subject(self) -> scipy.sparse.csr_array:
        subjects = self._design.table.context[SUBJECT]
        return scipy.sparse.csr_array((self.roots**2, (subjects, np.arange(len(subjects)))))

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.asarray(self._by_subject.sum(axis=1))

    @cached_property
    def subjects_by_size(self) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """The sizes that subjects have, how many have each, and which."""
        sizes, places, counts = np.unique(
            self._sizes.round(9), return_inverse=True, return_counts=True
        )
        return sizes, counts, np.split(np.argsort(places, kind="stable"), counts.cumsum()[:-1])

    def _among(self, places: np.ndarray) -> np.ndarray:
        return np.asarray(self._matrix.take(places[:, None] * len(self._matrix) + places))

    def _add(self, basis: TermChoice) -> list[int]:
        start, width = self._size, len(self._design.fullest(basis).levels)
        self._size += width
        self._size_of_pairs += width * (len(basis.parents) > 1)
        if (lacking := self._size - len(self._matrix)) > 0:
            self._matrix = np.pad(self._matrix, (0, lacking + start // 4), constant_values=np.nan)
        self._places[basis] = list(range(start, self._size))
        return self._places[basis]

    def _work_out(self, bases: Sequence[TermChoice]) -> None:
        design = self._design
        places = [0, *(place for basis in bases for place in self._places[basis])]
        products = np.zeros((len(places),) * 2)
        for rows in row_blocks(design.table.n_rows):
            roots = self.roots[rows]
            columns = (design.columns_of(basis, design.fullest(basis), rows) for basis in bases)
            x = np.vstack([np.ones(len(roots)), *columns])
            x *= roots
            products += x @ x.T
        self._matrix[np.ix_(places, places)] = products

    def _forget_pairs(self) -> None:
        kept = [0]
        for basis, places in list(self._places.items()):
            del self._places[basis]
            if len(basis.parents) == 1:
                self._places[basis] = list(range(len(kept), len(kept) + len(places)))
                kept += places
        self._matrix = self._matrix[np.ix_(kept, kept)]
        self._size, self._size_of_pairs = len(kept), 0
