"""`TableScorer`: the plain scorer for tables, with the bound that lets a search prune."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.nodes.criterion import Method
from bnscore.nodes.form import FormScorer
from bnscore.nodes.table.count_terms import LIKELIHOOD, TERM_OF
from bnscore.nodes.table.regret import table_regret

_BITS_PER_LOOKUP = 12


class TableScorer(FormScorer):
    """A log-likelihood of counts is at most 0, and a table's penalty grows with its parents.

    So minus the penalty bounds a parent set and all its supersets (de Campos and Ji, 2011). No
    such bound is used for the evidence.
    """

    def ceilings(self, child: int, masks: np.ndarray) -> np.ndarray:
        return self._ceilings(child, self._joint_sizes(masks))

    def ceiling_above(self, child: int, parents: Parents) -> float:
        # A further parent that makes any difference has two states or more.
        return float(self._ceilings(child, np.array(2 * self._joint_size(parents))))

    def _ceilings(self, child: int, q: np.ndarray) -> np.ndarray:
        if TERM_OF[self._criterion.method] != LIKELIHOOD:
            return np.full(np.shape(q), np.inf)
        return np.asarray(-self._penalties(q, self._data.sizes[child]))

    def _penalties(self, q: np.ndarray, r: int) -> np.ndarray:
        """What tables of q rows and r columns pay, beside the sum over their counts."""
        penalties = self._criterion.penalty(q * (r - 1), self.n_samples)
        if self._criterion.method is Method.NORMALISED_LIKELIHOOD:
            sizes = np.unique(q)
            regrets = np.array([table_regret(self.n_samples, size, r) for size in sizes.tolist()])
            return np.asarray(penalties + regrets.take(sizes.searchsorted(q)))
        return np.asarray(penalties)

    def _joint_sizes(self, masks: np.ndarray) -> np.ndarray:
        """The number of joint states of each set of variables."""
        product = np.ones(len(masks))
        for first, table in self._size_tables.items():
            product *= table[(masks >> first) & (len(table) - 1)]
        return product

    @cached_property
    def _size_tables(self) -> dict[int, np.ndarray]:
        """For each run of variables, by its first: the joint size of every subset of the run."""
        tables = {}
        for first in range(0, self.n, _BITS_PER_LOOKUP):
            table = np.ones(1)
            for size in self._sizes[first : first + _BITS_PER_LOOKUP]:
                table = np.append(table, table * size)
            tables[first] = table
        return tables
