"""`RegressionScorer`: the scores of regression nodes, each with its best curves."""

from __future__ import annotations

from functools import cached_property

from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.nodes.form import Form, FormScorer, ScoringJob
from bnscore.nodes.glm.design import Design
from bnscore.scorer.cache import BoundedCache

# The work of one family, as timed: a normal one's, and a generalised one's with so many rows.
NORMAL_WORK = 3e-4
GENERALISED_WORK = 1e-3
WORK_PER_ROW = 1e-6


class RegressionScorer(FormScorer):
    """No bound on larger parent sets is known, so it lets no search prune.

    The scorers of one table share their scores, since a search makes several of them. The work is
    counted alike whether a score was known or not, so that no earlier call can sway a search.
    """

    def __init__(self, form: Form, job: ScoringJob) -> None:
        super().__init__(form, job)
        self._columns = Design.of(job.data)
        shared = self._columns.scores.setdefault((form, job.criterion), BoundedCache())
        fit_and_score = self._score_family

        def score_family(data: Encoded, child: int, parents: tuple[int, ...]) -> float:
            score = shared.get((child, parents))
            if score is None:
                score = fit_and_score(data, child, parents)
                shared.put((child, parents), score)
            return score

        self._score_family = score_family

    @cached_property
    def _distinct(self) -> Encoded:
        """The table as it was given, by which its columns are found. They merge its rows."""
        return self._data

    def _family_cost(self) -> float:
        if Kind.MEASUREMENT in self._form.child_kinds:
            return NORMAL_WORK
        return GENERALISED_WORK + WORK_PER_ROW * self._columns.rows.n_rows
