"""The scorer for the built-in scores of continuous children, from their moments."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from bnscore.batches import closed_form
from bnscore.batches.cache import BoundedCache
from bnscore.batches.closed_form import ClosedForm, Factor
from bnscore.batches.plain_scorer import PlainScorer
from bnscore.batches.scorer import FamilyKey, mask_of, members, toggled
from bnscore.data.moments import NO_VARIANCE, Moments
from bnscore.graph.constraints import Parents
from bnscore.nodes.criterion import LAPLACE_MLE, LIKELIHOOD
from bnscore.nodes.gaussian import gaussian_scores
from bnscore.scores.base import CountScore

MAX_INPUTS = 200  # for the kernels; a larger family is scored in NumPy
MAX_PRODUCTS = 100_000_000  # for the kernels, over all the sets of rows that experiments make
NUMBERS_PER_BATCH = 1 << 20
# Work, as timed: of a call of the kernel, of a batch in NumPy, and of one set in a batch.
PER_CALL, PER_BATCH, PER_SET = 1e-5, 1.5e-4, 2e-6


class GaussianScorer(PlainScorer):
    _score: CountScore

    @cached_property
    def closed_form(self) -> ClosedForm | None:
        """Under Laplace at the MLE, this is the score at the MAP: near enough to guide a search."""
        data, (form, prior) = self._data, self._score.formula
        keys = list(map(data.rows_key, range(self.n)))
        examples = {key: child for child, key in enumerate(keys)}
        if len(data.measured) < self.n or len(examples) * self.n**2 > MAX_PRODUCTS:
            return None
        if max(map(len, self.constraints.required)) >= MAX_INPUTS:
            return None
        every, stats = np.arange(self.n), data.measurements
        found = [stats.moments(child, (), every)[0] for child in examples.values()]
        if not all(len(own.counts) for own in found):
            return None
        moments = Moments(*map(np.concatenate, zip(*found, strict=True)))
        rows_of = np.array(list(map(list(examples).index, keys)))
        m, p = moments.counts[:, None], np.arange(min(self.n, MAX_INPUTS) + 2)
        constants, det_power, powers = gaussian_scores.curve(form, m, p, prior.strength)
        # A line with p inputs pays as a binary table with as many parameters: one of p + 2 rows.
        charges = [self._score.charge(np.array(p + 2.0), 2, count) for count in moments.counts]
        constants = np.where((form == LIKELIHOOD) & (m <= p + 1), -np.inf, constants - charges)
        constants = constants[rows_of] - m[rows_of] * np.log(stats.standard.scales)[:, None]
        constants[:, -1] = -np.inf
        if form == LIKELIHOOD:
            products, floor = moments.scatter, NO_VARIANCE * float(m.max())
        else:
            products, floor = gaussian_scores.with_prior(moments, prior.strength), 0.0
        return ClosedForm(products, rows_of, constants, powers[rows_of], det_power, floor)

    @cached_property
    def _is_compiled(self) -> bool:
        is_exact = self._score.formula.form != LAPLACE_MLE
        return is_exact and not self.is_small and self.closed_form is not None

    @cached_property
    def _rows(self) -> BoundedCache[np.ndarray]:
        return BoundedCache(8 * self.n)

    @cached_property
    def _kernel(self) -> tuple[Callable[..., None], Factor]:
        assert self.closed_form is not None
        factor = Factor.for_scores(self.closed_form)
        example = self.closed_form, factor, 0, np.empty(0, int), self.constraints.optional[0]
        return closed_form.neighbours.fixed_to(*example), factor

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        return [self._neighbours_of(*family) for family in families]

    def _neighbours_of(self, child: int, parents: Parents) -> np.ndarray:
        if (row := self._rows.get((child, parents))) is not None:
            return row
        self.work += self.neighbours_cost(child, parents)
        is_open = self.constraints.optional[child]
        if len(parents) >= self.constraints.max_parents:
            is_open = is_open & np.isin(np.arange(self.n), parents)
        if self._is_compiled and len(parents) < MAX_INPUTS:
            score, factor = self._kernel
            score(self.closed_form, factor, child, np.array(parents, int), is_open)
            row = factor.scores.copy()
        else:
            self.monitor.check_time()
            others, row = np.flatnonzero(is_open).tolist(), np.full(self.n, -math.inf)
            sets = [*(toggled(parents, other) for other in others), parents]
            row[[*others, child]] = self._of_sets(child, sets)
        self._rows.put((child, parents), row)
        return row

    def _of_sets(self, child: int, sets: Sequence[Parents]) -> np.ndarray:
        columns, scores = self._data.measurements.columns, np.empty(len(sets))
        alike: dict[tuple[Parents, int], dict[int, list[int]]] = defaultdict(dict)
        for at, parents in enumerate(sets):
            factors = tuple(parent for parent in parents if parent not in columns)
            alike[factors, len(parents)][at] = [columns[v] for v in parents if v in columns]
        for (factors, _), inputs in alike.items():
            batch = np.array(list(inputs.values()), int)
            scores[list(inputs)] = self._of_batch(child, factors, batch)
        return scores

    def _of_batch(self, child: int, factors: Parents, inputs: np.ndarray) -> np.ndarray:
        """Sets with the same factors, and as many inputs: [set, place], by their columns."""
        stats = self._data.measurements
        form, prior = self._score.formula
        q = self._joint_size(factors)
        own = stats.columns[child]
        columns = np.column_stack([inputs, np.full(len(inputs), own)])
        size = max(1, int(NUMBERS_PER_BATCH / min(q, self._data.n_rows) / columns.shape[1] ** 2))
        fits = []
        for start in range(0, len(columns), size):
            moments, _ = stats.moments(child, factors, columns[start : start + size])
            fits.append(gaussian_scores.group_scores(form, moments, prior.strength).sum(axis=-1))
        m = float(moments.counts.sum())
        charge = self._score.charge_for(q, inputs.shape[1] + 2, m) if m else 0
        return np.asarray(np.concatenate(fits) - charge - m * math.log(stats.standard.scales[own]))

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        measured = np.array(list(self._data.measurements.columns))
        discrete, scores = ~mask_of(tuple(measured.tolist())), []
        for child, own in enumerate(masks):
            self.monitor.report("Scoring parent sets", child / self.n)
            self.work += self.parent_sets_cost(len(own))
            kinds, found = (own & discrete) << 6 | np.bitwise_count(own), np.empty(len(own))
            order = np.argsort(kinds, kind="stable")
            batches = np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1)
            for alike in filter(len, batches):
                inputs = np.nonzero(own[alike, None] >> measured & 1)[1].reshape(len(alike), -1)
                found[alike] = self._of_batch(child, members(int(own[alike[0]]) & discrete), inputs)
            scores.append(found)
        return scores

    def _ceilings(self, child: int, q: np.ndarray) -> np.ndarray:
        """A density has no upper bound."""
        return np.full(np.shape(q), np.inf)

    @cached_property
    def _n_discrete(self) -> int:
        return self.n - len(self._data.measured)

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        if self._is_compiled:
            return PER_CALL + 1e-9 * self.n * (20 + len(parents) ** 2 / 4)
        groups = min(self._joint_size(parents), self._data.n_rows)
        return PER_BATCH * (3 + self._n_discrete) + PER_SET * self.n * (2 + groups / 4)

    def parent_sets_cost(self, count: float) -> float:
        batches = min(count, len(self._data.measured) ** 2 * 2.0 ** min(self._n_discrete, 60))
        groups = min(self._joint_size(tuple(range(self.n))) ** 0.5, self._data.n_rows)
        return PER_BATCH * batches + PER_SET * count * groups
