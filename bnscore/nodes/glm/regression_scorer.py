"""`RegressionScorer`: the scores of regression nodes, each with its best terms."""

from __future__ import annotations

import math
from functools import cached_property

from bnscore.data.encoded import Encoded
from bnscore.nodes.form import Form, FormScorer, ScoringJob
from bnscore.nodes.glm.design import Design
from bnscore.scorer.cache import BoundedCache
from bnscore.scorer.scorer import toggled

# The work of one family, as timed: a normal one's, and a generalised one's with so many rows.
NORMAL_WORK = 3e-4
GENERALISED_WORK = 1e-3
WORK_PER_ROW = 1e-6
WORK_OF_INTERCEPTS = 3
WORK_OF_SHAPES = 5  # times as much, where numbers' scales, codes and interactions are tried too


class RegressionScorer(FormScorer):
    """No bound on larger parent sets is known, so it lets no search prune.

    The scorers of one table share their scores, since a search makes several of them. The work is
    counted alike whether a score was known or not, so that no earlier call can sway a search.
    """

    def __init__(self, form: Form, job: ScoringJob) -> None:
        super().__init__(form, job)
        self._design = Design.of(job.data)
        shared = self._design.scores.setdefault((form, job.criterion), BoundedCache())
        fit_and_score = self._score_family

        def score_family(data: Encoded, child: int, parents: tuple[int, ...]) -> float:
            for parent in set(parents).difference(job.constraints.required[child]):
                if loss := form.sure_loss(data, child, parent):
                    return score_family(data, child, toggled(parents, parent)) - loss
            score = shared.get((child, parents))
            if score is None:
                family = (data, child, parents)
                is_worth_it = form.serves(*family) and form.is_worth_fitting(*family)
                score = fit_and_score(*family) if is_worth_it else -math.inf
                shared.put((child, parents), score)
            return score

        self._score_family = score_family

    @cached_property
    def _distinct(self) -> Encoded:
        """The table as it was given, by which its columns are found. They merge its rows."""
        return self._data

    def _family_cost(self) -> float:
        if self._form.has_exact_evidence(self._criterion.prior):
            work = NORMAL_WORK
        else:
            work = GENERALISED_WORK + WORK_PER_ROW * self._design.table.n_rows
        work *= WORK_OF_INTERCEPTS if self._data.n_subjects else 1
        return work * (WORK_OF_SHAPES if self._data.shapes and self._data.continuous else 1)
