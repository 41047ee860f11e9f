"""The form `TABLE`: a label has its own distribution for each joint state of its parents."""

from __future__ import annotations

from collections.abc import Sequence

from bnscore.core.errors import BnscoreError
from bnscore.data.cluster.distributed_table import DistributedTable
from bnscore.data.encoded import Encoded
from bnscore.data.variable import DISCRETE
from bnscore.nodes.criterion import Criterion
from bnscore.nodes.form import Form, ScoringJob, check_table_size
from bnscore.nodes.table.multinomial import Family
from bnscore.nodes.table.probability_table import ProbabilityTable
from bnscore.nodes.table.table_scorer import TableScorer
from bnscore.scorer.scorer import Scorer

MAX_COPIED_CELLS = 1_000_000_000


class TableForm(Form):
    name = "table"
    child_kinds = DISCRETE
    parent_kinds = DISCRETE
    distribution_type = ProbabilityTable

    def fit(self, data: Encoded, child: int, parents: Sequence[int]) -> Family:
        check_table_size(data, child, parents)
        rows = data.rows_for(child)
        parent_variables = tuple(data.variables[parent] for parent in parents)
        occupied = rows.occupied_cells([*parents, child])
        return Family(data.variables[child], parent_variables, rows.n_samples, occupied)

    def supports(self, criterion: Criterion) -> bool:
        return True

    def scorers(self, job: ScoringJob, children: Sequence[int]) -> dict[int, Scorer]:
        """One scorer for each set of rows: a child that experiments set has its own."""
        data = job.data
        if len(data.set_by_hand.intersection(data.discrete)) * data.codes.size > MAX_COPIED_CELLS:
            raise BnscoreError(
                "Each discrete variable that an experiment sets needs a copy of the table, and "
                f"those would pass {MAX_COPIED_CELLS:,} cells, the limit. Use fewer rows."
            )
        keys = {child: data.rows_key(child) for child in children}
        examples = {key: child for child, key in keys.items()}
        by_key = {
            key: self._scorer(job._replace(data=data.rows_for(child).codes_only()))
            for key, child in examples.items()
        }
        return {child: by_key[key] for child, key in keys.items()}

    def _scorer(self, job: ScoringJob) -> Scorer:
        if job.is_small or not job.data.n_rows:  # a cluster's distinct rows are then few to fetch
            return TableScorer(self, job._replace(data=job.data.gathered(), is_small=True))
        from bnscore.nodes.table.cluster_scorer import ClusterScorer  # these load Numba
        from bnscore.nodes.table.count_scorer import CountScorer

        if isinstance(job.data, DistributedTable):
            return ClusterScorer(self, job)
        return CountScorer(self, job)


TABLE = TableForm()
