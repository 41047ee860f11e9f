"""`RegressionScorer`: the scores of regression nodes, each with its best terms."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bnscore.core.jit import Kernel, Stopgap
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.graph.constraints import Parents
from bnscore.nodes.form import FamilyScore, Form, FormScorer, ScoringJob
from bnscore.nodes.glm.compiled.bank import is_evidence
from bnscore.nodes.glm.compiled.batch import Batch
from bnscore.nodes.glm.compiled.generalised_scores import (
    score_generalised_families,
    score_mixed_families,
)
from bnscore.nodes.glm.compiled.normal_scores import score_normal_families
from bnscore.nodes.glm.compiled.separate_lines import score_separate_lines
from bnscore.nodes.glm.compiled.stand_in import score_stand_ins
from bnscore.nodes.glm.design import Design
from bnscore.scorer.cache import BoundedCache
from bnscore.scorer.scorer import FamilyKey, may_toggle, members, toggled

# The work of one family, as timed.
WORK_PER_PAIR = 1e-5  # of its members
WORK_PER_ROW = 1e-8
WORK_PER_PRODUCT = 2e-8  # of two of a generalised family's members in one row
WORK_OF_INTERCEPTS = 3  # times as much
WORK_OF_NUMPY = 10
WEIGHTS_PER_MEMBER = 3  # about, once its terms have been tried
USUAL_PARENTS = 3
WORK_PER_CALL = 0.02  # of a kernel

# How long NumPy stands in for each: as long as it takes to compile, and enough for a small table.
_SECONDS: dict[Kernel[..., None], float] = {
    score_stand_ins: 1,
    score_separate_lines: 5,
    score_normal_families: 15,
    score_generalised_families: 20,
    score_mixed_families: 35,
}
STOPGAPS = {k: Stopgap(k, seconds=s, unasked=0.5) for k, s in _SECONDS.items()}


def expect_fits(work: float) -> None:
    """A job for which NumPy would soon give way to the kernels had better compile them at once."""
    for stopgap in STOPGAPS.values():
        stopgap.takes(WORK_OF_NUMPY * work)


def known_scores(
    data: Encoded, forms: Sequence[Form], family: FamilyKey, score: FamilyScore
) -> dict[Form, float]:
    """Those that a search of this table has left."""
    caches, criterion = Design.scores_kept_for(data), getattr(score, "criterion", None)
    found = {f: caches[f, criterion].get(family) for f in forms if (f, criterion) in caches}
    return {form: value for form, value in found.items() if value is not None}


class RegressionScorer(FormScorer):
    """No bound on larger parent sets is known, so it lets no search prune.

    The scorers of one table share their scores, since a search makes several of them. The work is
    counted alike whether a score was known or not, so that no earlier call can sway a search.
    """

    def __init__(self, form: Form, job: ScoringJob) -> None:
        super().__init__(form, job)
        self._design = Design.of(job.data)
        self._widths = [
            len(v.states) - 1 if v.kind is Kind.LABEL else 1 for v in job.data.variables
        ]
        self._shared = self._design.scores.setdefault((form, job.criterion), BoundedCache())

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        is_wanted = np.array([may_toggle(self.constraints, *family) for family in families])
        wanted = [
            (child, parents if other == child else toggled(parents, other))
            for (child, parents), row in zip(families, is_wanted, strict=True)
            for other in np.flatnonzero(row).tolist()
        ]
        scores = np.full(is_wanted.shape, -math.inf)
        scores[is_wanted] = self.scores_of(wanted)
        return list(scores)

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        wanted = [(child, members(m)) for child, own in enumerate(masks) for m in own.tolist()]
        scores = np.array(self.scores_of(wanted, "Scoring parent sets"))
        return np.split(scores, np.cumsum(list(map(len, masks)))[:-1])

    def scores_of(self, families: Sequence[FamilyKey], stage: str = "") -> list[float]:
        scores = {family: self._scores.get(family) for family in families}
        new = {family: self._cheapened(family) for family, s in scores.items() if s is None}
        self.work += math.fsum(self._cost_of(*family) for family in new)
        fitted = self._fitted([cheaper for cheaper, _ in new.values()], stage)
        for family, (cheaper, loss) in new.items():
            scores[family] = fitted[cheaper] - loss
            self._scores.put(family, fitted[cheaper] - loss)
        return [scores[family] or 0.0 for family in families]

    def _cheapened(self, family: FamilyKey) -> tuple[FamilyKey, float]:
        """Without the parents that are too dear to be worth a fit, and with what those lose."""
        child, parents = family
        optional = (p for p in parents if p not in self.constraints.required[child])
        losses = {parent: self._form.sure_loss(self._data, child, parent) for parent in optional}
        return (child, tuple(p for p in parents if not losses.get(p))), sum(losses.values())

    def _fitted(self, families: Sequence[FamilyKey], stage: str) -> dict[FamilyKey, float]:
        scores: dict[FamilyKey, float] = {}
        unknown: dict[int, list[Parents]] = defaultdict(list)
        for number, family in enumerate(dict.fromkeys(families)):
            if (score := self._shared.get(family)) is None:
                self.monitor.report(
                    stage or "Fitting regressions", number / len(families) if stage else None
                )
                score = self._at_once(family)
            scores[family] = score
            if math.isnan(score):
                unknown[family[0]].append(family[1])
        for family, score in self._by_kernels(unknown, stage).items():
            scores[family] = self._by_numpy(family) if math.isnan(score) else score
            self._shared.put(family, scores[family])
        return scores

    def _at_once(self, family: FamilyKey) -> float:
        """NaN for a family that is left to the kernels."""
        form, data = self._form, self._data
        if not (form.serves(data, *family) and form.is_worth_fitting(data, *family)):
            score = -math.inf
        elif (kernel := form.kernel(data, family[0])) and STOPGAPS[kernel].takes():
            with STOPGAPS[kernel].timed():
                score = self._by_numpy(family)
        elif self._batch(family[0]):
            return math.nan
        else:
            score = self._by_numpy(family)
        self._shared.put(family, score)
        return score

    def _by_numpy(self, family: FamilyKey) -> float:
        self.monitor.check_time()
        return self._score_family(self._data, *family)

    def _batch(self, child: int) -> Batch | None:
        design, key = self._design, (self._form, self._criterion, child)
        if key not in design.batches:
            design.batches[key] = self._form.batch(self._data, child, self._criterion)
        return design.batches[key]

    def _by_kernels(self, sets: dict[int, list[Parents]], stage: str) -> dict[FamilyKey, float]:
        per_thread = math.ceil(sum(map(len, sets.values())) / self.monitor.threads / 2)
        size = max(1, min(per_thread, int(WORK_PER_CALL / self._family_cost())))
        calls = [
            (child, batch, of_child[start : start + size])
            for child, of_child in sets.items()
            if (batch := self._batch(child))
            for start in range(0, len(of_child), size)
        ]
        scored = self.monitor.map(lambda call: call[1](call[2]).tolist(), calls, stage)
        return {
            (child, parents): score
            for (child, _, of_call), scores in zip(calls, scored, strict=True)
            for parents, score in zip(of_call, scores, strict=True)
        }

    def _family_cost(self) -> float:
        return self._cost(USUAL_PARENTS, math.inf)

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        n_neighbours = np.count_nonzero(may_toggle(self.constraints, child, parents))
        return float(n_neighbours * self._cost_of(child, parents))

    def _cost_of(self, child: int, parents: Parents) -> float:
        is_discrete = all(self._data.variables[v].is_discrete for v in (child, *parents))
        n_cells = self._joint_size((child, *parents)) if is_discrete else math.inf
        n_weights = self._widths[child] * sum(self._widths[parent] for parent in parents)
        return self._cost(len(parents), n_cells, n_weights)

    def _cost(self, n_parents: int, n_cells: float, n_weights: int = 0) -> float:
        """It does not depend on whether the kernels are compiled yet, or a search would."""
        n_rows = self._design.table.n_rows
        work = WORK_PER_ROW * n_rows
        work += WORK_PER_PAIR * max(4, (n_parents + 1) ** 2 * self._form.is_costly)
        has_kernel = is_evidence(self._criterion)
        if not self._form.has_exact_evidence(self._criterion.prior):
            n_products = max((n_parents + 1) ** 2, n_weights**2 / WEIGHTS_PER_MEMBER**2)
            work += WORK_PER_PRODUCT * min(n_rows, n_cells) * n_products
        work *= WORK_OF_INTERCEPTS if self._data.n_subjects else 1
        return work if has_kernel else work * WORK_OF_NUMPY
