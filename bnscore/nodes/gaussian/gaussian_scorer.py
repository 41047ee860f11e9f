"""`GaussianScorer`: the scores of measurements in batches, from their moments.

Where all variables are measurements, a compiled kernel scores each family's neighbours. Otherwise
NumPy scores together the parent sets that have the same factors and as many inputs, and
also those that add one of many labels to a family.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from bnscore.data.cluster.distributed_table import DistributedTable
from bnscore.data.moments import Moments
from bnscore.graph.constraints import Parents
from bnscore.nodes.criterion import Method, Size
from bnscore.nodes.form import FormScorer
from bnscore.nodes.gaussian import gaussian_scores
from bnscore.nodes.gaussian.label_splitter import LabelSplitter
from bnscore.scorer import closed_form
from bnscore.scorer.cache import BoundedCache
from bnscore.scorer.closed_form import ClosedForm, Factor
from bnscore.scorer.scorer import FamilyKey, mask_of, members, toggled

MAX_INPUTS = 200  # for the kernels; a larger family is scored in NumPy
MAX_PRODUCTS = 100_000_000  # for the kernels, over all the sets of rows that experiments make
NUMBERS_PER_BATCH = 1 << 20

# As timed.
WORK_PER_KERNEL_CALL = 1e-5
WORK_PER_BATCH = 1.5e-4
WORK_PER_SET = 2e-6
WORK_PER_SPLIT = 7.5e-4
WORK_PER_INDICATOR = 4e-9  # of one state in one row
WORK_PER_GROUP = 1.5e-4


class GaussianScorer(FormScorer):
    """A density has no upper bound, so this scorer has no ceilings."""

    @cached_property
    def closed_form(self) -> ClosedForm | None:
        """Under Laplace at the MLE, this is the score at the MAP: near enough to guide a search."""
        data = self._data
        keys = [data.rows_key(child) for child in range(self.n)]
        example_children = {key: child for child, key in enumerate(keys)}
        if data.discrete or len(example_children) * self.n**2 > MAX_PRODUCTS:
            return None
        if max(map(len, self.constraints.required)) >= MAX_INPUTS:
            return None
        by_rows = [
            data.moments.by_group(child, (), np.arange(self.n)).moments
            for child in example_children.values()
        ]
        if not all(len(moments.counts) for moments in by_rows):  # a variable is set in every row
            return None
        rows_of = np.array(list(map(list(example_children).index, keys)))
        return self._closed_form_of(Moments.stacked(by_rows), rows_of)

    def _closed_form_of(self, moments: Moments, rows_of: np.ndarray) -> ClosedForm:
        """`moments` has a group for each set of rows, and `rows_of` gives each child's."""
        method = self._criterion.method
        m = moments.counts[:, None]
        p = np.arange(min(self.n, MAX_INPUTS) + 2)
        constants, det_power, powers = gaussian_scores.score_coefficients(
            method, m, p, self._strength
        )
        constants = constants - [self._criterion.penalty(p + 2.0, n) for n in moments.counts]
        if method is Method.LIKELIHOOD:
            constants = np.where(m <= p + 1, -np.inf, constants)  # too few rows for a maximum
            products = moments.scatter
            floors = moments.floors
        else:
            products = gaussian_scores.products_with_prior(moments, self._strength)
            floors = np.zeros(moments.means.shape)
        log_scales = np.log(self._data.moments.standard.scales)
        constants = constants[rows_of] - m[rows_of] * log_scales[:, None]
        constants[:, -1] = -np.inf  # more parents than the kernels have room for
        return ClosedForm(products, rows_of, constants, powers[rows_of], det_power, floors)

    @property
    def _strength(self) -> float:
        return gaussian_scores.strength_of(self._criterion.prior)

    @cached_property
    def _is_compiled(self) -> bool:
        if self.is_small or self._criterion.method is Method.LAPLACE_MLE:
            return False
        return self.closed_form is not None

    @cached_property
    def _rows(self) -> BoundedCache[np.ndarray]:
        return BoundedCache(8 * self.n)

    @cached_property
    def _kernel(self) -> tuple[Callable[..., None], Factor]:
        assert self.closed_form is not None
        factor = Factor.for_scores(self.closed_form)
        example = (self.closed_form, factor, 0, np.empty(0, int), self.constraints.optional[0])
        return closed_form.neighbours.fixed_to(*example), factor

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        return [self._neighbours_of(child, parents) for child, parents in families]

    def _neighbours_of(self, child: int, parents: Parents) -> np.ndarray:
        row = self._rows.get((child, parents))
        if row is not None:
            return row
        self.work += self.neighbours_cost(child, parents)
        can_toggle = self.constraints.optional[child]
        if len(parents) >= self.constraints.max_parents:
            can_toggle = can_toggle & np.isin(np.arange(self.n), parents)
        if self._is_compiled and len(parents) < MAX_INPUTS:
            kernel, factor = self._kernel
            kernel(self.closed_form, factor, child, np.array(parents, int), can_toggle)
            row = factor.scores.copy()
        else:
            self.monitor.check_time()
            row = np.full(self.n, -math.inf)
            row[can_toggle] = np.nan
            if self._is_splitting_quicker(child):
                row[can_toggle] = self._scores_with_each_label(child, parents)[can_toggle]
            others = np.flatnonzero(np.isnan(row)).tolist()
            sets = [*(toggled(parents, other) for other in others), parents]
            row[[*others, child]] = self._score_sets(child, sets)
        self._rows.put((child, parents), row)
        return row

    @cached_property
    def _work_of_splitting(self) -> float:
        n_states = self._n_states - len(self._data.continuous)
        return WORK_PER_SPLIT + WORK_PER_INDICATOR * n_states * self._data.n_rows

    def _is_splitting_quicker(self, child: int) -> bool:
        """It passes over the rows for each family, where a batch for each label reuses moments."""
        has_rows = not isinstance(self._data, DistributedTable)
        return has_rows and self._work_of_splitting < WORK_PER_BATCH * self._n_labels[child]

    @cached_property
    def _n_labels(self) -> list[int]:
        """Among each child's optional parents."""
        is_label = np.array([variable.is_discrete for variable in self._data.variables])
        return list(np.count_nonzero(self.constraints.optional & is_label, axis=1).tolist())

    @cached_property
    def _splitter(self) -> LabelSplitter:
        return LabelSplitter(self._distinct)

    def _scores_with_each_label(self, child: int, parents: Parents) -> np.ndarray:
        """[variable]: the score with that label added, or NaN where the splitter gives none."""
        scores = np.full(self.n, np.nan)
        cache = self._data.moments
        factors = tuple(parent for parent in parents if parent not in cache.columns)
        columns = [cache.columns[member] for member in (*parents, child) if member not in factors]
        q = self._joint_size(factors)
        if not self._splitter.has_room(q, len(columns)):
            return scores
        moments, labels = self._splitter.split(child, factors, columns)
        by_cell = gaussian_scores.group_scores(self._criterion.method, moments, self._strength)
        m = float(np.bincount(labels, moments.counts, self.n).max())
        n_parameters = q * np.array(self._sizes) * (len(columns) + 1)
        fits = np.bincount(labels, by_cell, self.n)
        scores[labels] = (fits - self._deduction(child, n_parameters, m))[labels]
        scores[list(factors)] = np.nan  # to toggle one of these is to remove it
        return scores

    def _score_sets(self, child: int, sets: Sequence[Parents]) -> np.ndarray:
        columns = self._data.moments.columns
        batches: dict[tuple[Parents, int], dict[int, list[int]]] = defaultdict(dict)
        for number, parents in enumerate(sets):
            factors = tuple(parent for parent in parents if parent not in columns)
            inputs = [columns[parent] for parent in parents if parent in columns]
            batches[factors, len(inputs)][number] = inputs
        self._data.moments.prefetch(factors for factors, _ in batches)
        scores = np.empty(len(sets))
        for (factors, _), batch in batches.items():
            input_columns = np.array(list(batch.values()), int)
            scores[list(batch)] = self._score_batch(child, factors, input_columns)
        return scores

    def _score_batch(self, child: int, factors: Parents, inputs: np.ndarray) -> np.ndarray:
        """Score sets with the same factors. `inputs` is [set, place], of measurements' columns."""
        cache = self._data.moments
        child_column = cache.columns[child]
        columns = np.column_stack([inputs, np.full(len(inputs), child_column)])
        q = self._joint_size(factors)
        n_groups = min(q, self._data.n_rows)
        size = max(1, int(NUMBERS_PER_BATCH / n_groups / columns.shape[1] ** 2))
        fits = []
        for start in range(0, len(columns), size):
            moments = cache.by_group(child, factors, columns[start : start + size]).moments
            by_group = gaussian_scores.group_scores(self._criterion.method, moments, self._strength)
            fits.append(by_group.sum(axis=-1))
        m = float(moments.counts.sum())
        deduction = self._deduction(child, q * (inputs.shape[1] + 2), m)
        return np.asarray(np.concatenate(fits) - deduction)

    def _deduction(self, child: int, n_parameters: Size, m: float) -> np.ndarray:
        """What turns a fit to m rows in standard units into a score."""
        cache = self._data.moments
        penalty = self._criterion.penalty(n_parameters, m) if m else 0
        return np.asarray(penalty + m * math.log(cache.standard.scales[cache.columns[child]]))

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        scores = []
        for child, child_masks in enumerate(masks):
            self.monitor.report("Scoring parent sets", child / self.n)
            self.work += self.parent_sets_cost(len(child_masks))
            scores.append(self._score_masks(child, child_masks))
        return scores

    def _score_masks(self, child: int, masks: np.ndarray) -> np.ndarray:
        measurements = tuple(self._data.moments.columns)
        discrete_parents = masks & ~mask_of(measurements)
        n_parents = np.bitwise_count(masks)
        order = np.lexsort((n_parents, discrete_parents))
        starts_batch = (np.diff(discrete_parents[order]) != 0) | (np.diff(n_parents[order]) != 0)
        self._data.moments.prefetch(map(members, map(int, np.unique(discrete_parents))))
        scores = np.empty(len(masks))
        for batch in np.split(order, np.flatnonzero(starts_batch) + 1):
            if len(batch):
                has_input = (masks[batch, None] >> np.array(measurements)) & 1
                inputs = np.nonzero(has_input)[1].reshape(len(batch), -1)
                factors = members(int(discrete_parents[batch[0]]))
                scores[batch] = self._score_batch(child, factors, inputs)
        return scores

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        if self._is_compiled:
            return WORK_PER_KERNEL_CALL + 1e-9 * self.n * (20 + len(parents) ** 2 / 4)
        n_groups = min(self._joint_size(parents), self._data.n_rows)
        of_labels = WORK_PER_BATCH * self._n_labels[child]
        if self._is_splitting_quicker(child):
            of_labels = self._work_of_splitting + WORK_PER_GROUP * n_groups
        return 3 * WORK_PER_BATCH + of_labels + WORK_PER_SET * self.n * (2 + n_groups / 4)

    def neighbours_size(self, child: int, parents: Parents) -> float:
        """Where a table has one count, a group of rows also has means and products."""
        n_cells = super().neighbours_size(child, parents)
        if self._is_compiled:  # all families share one matrix of products
            return n_cells
        n_columns = sum(member in self._data.moments.columns for member in (*parents, child))
        return n_cells * (1 + n_columns + n_columns**2)

    def parent_sets_cost(self, count: float) -> float:
        data = self._data
        n_batches = min(count, len(data.continuous) ** 2 * 2.0 ** min(len(data.discrete), 60))
        n_groups = min(self._joint_size(tuple(range(self.n))) ** 0.5, data.n_rows)
        return WORK_PER_BATCH * n_batches + WORK_PER_SET * count * n_groups
