"""`StandInScorer`: a cheap score that takes every column as normal, to find candidate edges.

A child's columns of level 0 are regressed together on its parents' (Andrews, Ramsey and Cooper,
2019). With R their residual cross-products, it scores −(m/2) ln|R| less a light penalty. Parents
have all their columns up to one level, or an effect that is U-shaped would be missed.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.glm.terms.factor import Factor
from bnscore.graph.constraints import Constraints, Parents
from bnscore.nodes.glm.background import absorbed_products, background_of
from bnscore.nodes.glm.compiled.batch import NONE
from bnscore.nodes.glm.compiled.stand_in import StandInChild, score_stand_ins
from bnscore.nodes.glm.design import Design
from bnscore.nodes.glm.gram import Gram
from bnscore.nodes.glm.long_tables import all_products
from bnscore.nodes.glm.regression_scorer import STOPGAPS
from bnscore.scorer.cache import BoundedCache
from bnscore.scorer.plain_scorer import PlainScorer
from bnscore.scorer.scorer import FamilyKey, may_toggle

# Both were chosen on simulated tables of 20 and 50 variables, other than the benchmark's.
PENALTY = 0.75  # for each weight, times BIC's
EDGE_PENALTY = 1.0  # for each parent, times ln n, since more variables offer more false ones
RIDGE = 1e-6  # for each row; it keeps collinear columns and exact fits finite

MAX_SMALL = 10  # variables, whose search needs no compiled moves

# As timed.
WORK_PER_ROW_OF_NEIGHBOURS = 3e-4
WORK_PER_VARIABLE = 3e-6
WORK_PER_FAMILY = 4e-5

_STOPGAP = STOPGAPS[score_stand_ins]


class StandInScorer(PlainScorer):
    def __init__(
        self,
        data: Encoded,
        level: int,
        constraints: Constraints,
        monitor: Monitor,
        *,
        is_guide: bool = False,
    ) -> None:
        """One that `is_guide` charges each weight only what it would gain by chance."""
        is_small = len(data.names) <= MAX_SMALL
        super().__init__(data, self._score_one, constraints, monitor, is_small=is_small)
        self._is_guide = is_guide
        self._design = Design.of(data.choosing_rows or data)
        self._edge_price = 0.0 if is_guide else EDGE_PENALTY * math.log(self.n)
        lines = [self._design.line(name).choice for name in data.names]
        self._blocks = [
            self._design.block(line._replace(level=level * (line.name != Factor.name)))
            for line in lines
        ]
        starts = np.cumsum([1, *(len(block.levels) for block in self._blocks)]).tolist()
        self._places = [list(range(*ends)) for ends in itertools.pairwise(starts)]
        self._outputs = [
            places[: block.levels.count(0)]
            for places, block in zip(self._places, self._blocks, strict=True)
        ]
        self._starts, widths = np.array(starts), np.diff(starts)
        self._widest = int(widths.max())
        # The variables of each width, and their columns: those are extended together.
        self._groups = [
            (variables, np.array([self._places[variable] for variable in variables], int))
            for variables in (np.flatnonzero(widths == width) for width in np.unique(widths))
        ]
        self._rows: BoundedCache[np.ndarray] = BoundedCache(8 * self.n)
        self._ridged: dict[Hashable, np.ndarray] = {}
        self._children: dict[int, StandInChild] = {}
        self._kernel = score_stand_ins.fixed_by_first_call()

    @cached_property
    def _distinct(self) -> Encoded:
        """No family needs the rows."""
        return self._data

    def _child(self, child: int) -> StandInChild:
        if child not in self._children:
            m, n_outputs = self._data.rows_for(child).n_samples, len(self._outputs[child])
            price = 0.5 if self._is_guide else PENALTY * math.log(max(1, m)) / 2
            prices = (price * n_outputs, self._edge_price)
            self._children[child] = StandInChild(
                child, n_outputs, float(m), *prices, self._products(child, m), self._starts
            )
        return self._children[child]

    def _products(self, child: int, n_samples: float) -> np.ndarray:
        """Less what the child's subjects, seasons and trend would take up, if they matter to it."""
        spread, context = background_of(self._design, child)
        key = (self._data.rows_key(child), spread, *(block.choice for block in context))
        if key not in self._ridged:
            if self._data.choosing_rows:
                products = all_products(self._data, child, self._blocks)
            else:
                gram = Gram.of(self._design, child)
                products = absorbed_products(gram, self._blocks, spread, context)
            ridged = products + RIDGE * max(1, n_samples) * np.eye(len(products))
            self._ridged[key] = np.ascontiguousarray(ridged)
        return self._ridged[key]

    def _inputs(self, parents: Parents) -> list[int]:
        return [0, *(place for parent in parents for place in self._places[parent])]

    def _of_residuals(
        self, child: int, roots: np.ndarray, n_inputs: int | np.ndarray
    ) -> np.ndarray:
        """The score from the diagonal of a Cholesky factor of R, which is its last axis."""
        of = self._child(child)
        return np.asarray(-of.n_samples * np.log(roots).sum(axis=-1) - of.column_price * n_inputs)

    def _score_one(self, _: Encoded, child: int, parents: Parents) -> float:
        inputs = self._inputs(parents)
        places = [*inputs, *self._outputs[child]]
        root = np.linalg.cholesky(self._child(child).products[np.ix_(places, places)])
        score = self._of_residuals(child, root.diagonal()[len(inputs) :], len(inputs))
        return float(score) - self._edge_price * len(parents)

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        return [self._neighbours_of(child, parents) for child, parents in families]

    def _neighbours_of(self, child: int, parents: Parents) -> np.ndarray:
        row = self._rows.get((child, parents))
        if row is None:
            self.monitor.check_time()
            self.work += self.neighbours_cost(child, parents)
            self.work += (len(parents) + 1) * WORK_PER_FAMILY / 2
            has_score = may_toggle(self.constraints, child, parents)
            row = np.where(has_score, self._toggled_scores(child, parents), -math.inf)
            self._rows.put((child, parents), row)
        return row

    def _toggled_scores(self, child: int, parents: Parents) -> np.ndarray:
        if not _STOPGAP.takes():
            sets = np.empty((self.n, len(parents) + 1), int)
            sets[:, :-1], sets[:, -1] = parents, np.arange(self.n)
            sets[child, -1] = NONE
            for place, parent in enumerate(parents):
                sets[parent, place] = sets[parent, -1] = NONE
            return self._by_kernel(child, sets)
        with _STOPGAP.timed():
            scores = self._with_one_more(child, parents)
            for other in (*parents, child):
                fewer = tuple(parent for parent in parents if parent != other)
                scores[other] = self._score_one(self._data, child, fewer)
        return scores

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        if _STOPGAP.takes():
            with _STOPGAP.timed():
                return super().parent_sets(masks)
        self.work += self.parent_sets_cost(sum(map(len, masks)))
        variables = np.arange(self.n)[::-1]  # neighbouring masks then share their first parents
        sets = (np.where(own[:, None] >> variables & 1, variables, NONE) for own in masks)
        return list(itertools.starmap(self._by_kernel, enumerate(sets)))

    def _by_kernel(self, child: int, sets: np.ndarray) -> np.ndarray:
        size = 1 + min(self._widest * (sets.shape[1] + 1), self._starts[-1])
        space, scores = (np.empty((size, size)), np.empty(size, int)), np.empty(len(sets))
        self._kernel(self._child(child), np.ascontiguousarray(sets), *space, scores)
        return scores

    def _with_one_more(self, child: int, parents: Parents) -> np.ndarray:
        """The parents are partialled out once. Each variable then needs one small factorisation."""
        products = self._child(child).products
        inputs = self._inputs(parents)
        of_inputs = products[inputs]
        explained = np.linalg.inv(np.linalg.cholesky(of_inputs[:, inputs])) @ of_inputs
        outputs = np.array(self._outputs[child], int)
        is_member = np.zeros(self.n, bool)
        is_member[[child, *parents]] = True
        scores = np.empty(self.n)
        for variables, columns in self._groups:
            width = columns.shape[1]
            places = np.hstack([columns, np.broadcast_to(outputs, (len(columns), len(outputs)))])
            parts = explained.T[places]
            left = products[places[:, :, None], places[:, None]] - parts @ parts.swapaxes(1, 2)
            # The child and the parents are in these batches too, and have nothing left.
            left[is_member[variables]] = np.eye(places.shape[1])
            roots = np.linalg.cholesky(left).diagonal(axis1=1, axis2=2)[:, width:]
            scores[variables] = self._of_residuals(child, roots, len(inputs) + width)
        return scores - self._edge_price * (len(parents) + 1)

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        return WORK_PER_ROW_OF_NEIGHBOURS + WORK_PER_VARIABLE * self.n

    def neighbours_size(self, child: int, parents: Parents) -> float:
        return math.inf  # a sum of terms shows no pair of parents that help only together

    def _family_cost(self) -> float:
        return WORK_PER_FAMILY
